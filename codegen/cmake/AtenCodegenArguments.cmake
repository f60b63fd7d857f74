# Turns the keywords of aten_codegen_library() into the generator's flags.

# The next three functions change the variable `item`, one value of a keyword, in the calling scope.

# Makes `item` an absolute path, unless `may_be_name` is set and it is an operator's name. If it is
# a file, appends it to the caller's `inputs`, or to `built_inputs` if the build generates it.
function(_aten_codegen_resolve_path may_be_name)
  cmake_path(ABSOLUTE_PATH item NORMALIZE OUTPUT_VARIABLE in_source)
  cmake_path(ABSOLUTE_PATH item BASE_DIRECTORY "${CMAKE_CURRENT_BINARY_DIR}" NORMALIZE
             OUTPUT_VARIABLE in_binary)
  get_source_file_property(is_built "${in_binary}" GENERATED)
  cmake_path(IS_PREFIX CMAKE_BINARY_DIR "${item}" is_in_build)
  if(is_built OR (is_in_build AND NOT EXISTS "${item}"))
    set(built_inputs ${built_inputs} "${in_binary}" PARENT_SCOPE)
    set(item "${in_binary}" PARENT_SCOPE)
    return()
  elseif(EXISTS "${in_source}" AND NOT IS_DIRECTORY "${in_source}")
    set(inputs ${inputs} "${in_source}" PARENT_SCOPE)
  elseif(may_be_name AND item MATCHES "::")
    return()
  elseif(may_be_name AND NOT item MATCHES "[/*?]")
    # A bare word is an operator's name, unless a folder of that name holds models.
    file(GLOB_RECURSE models "${in_source}/*.pt" "${in_source}/*.pt?" "${in_source}/*.bpte"
         "${in_source}/*.ff")
    if(NOT models)
      return()
    endif()
  endif()
  set(item "${in_source}" PARENT_SCOPE)
endfunction()

# Makes the path of a NAME=PATH item absolute.
function(_aten_codegen_resolve_named_path)
  if(item MATCHES "^([^=]*)=(.+)$")
    set(label "${CMAKE_MATCH_1}")
    set(item "${CMAKE_MATCH_2}")
    _aten_codegen_resolve_path(FALSE)
    set(item "${label}=${item}" PARENT_SCOPE)
  endif()
endfunction()

# Makes `item` absolute if it names an existing path inside `folders`. A glob pattern stays as it is.
function(_aten_codegen_resolve_pattern folders)
  cmake_path(ABSOLUTE_PATH item NORMALIZE OUTPUT_VARIABLE path)
  foreach(folder IN LISTS folders)
    cmake_path(ABSOLUTE_PATH folder NORMALIZE)
    cmake_path(IS_PREFIX folder "${path}" is_inside)
    if(is_inside AND EXISTS "${path}")
      set(item "${path}" PARENT_SCOPE)
    endif()
  endforeach()
endfunction()

# Appends a flag to the list `flags` for each keyword that the user passed, and makes the paths in
# `arg_KEYWORD` absolute. Each further argument is KEYWORD:COUNT:KIND. COUNT (none, one or many) is
# how many values the keyword takes, and KIND picks one of the functions above, or none for `text`.
macro(_aten_codegen_append_flags flags)
  foreach(description ${ARGN})
    string(REPLACE ":" ";" description "${description}")
    list(POP_FRONT description keyword count kind)
    string(TOLOWER "--${keyword}" flag)
    if(count STREQUAL "none")
      if(arg_${keyword})
        list(APPEND ${flags} ${flag})
      endif()
    elseif(DEFINED arg_${keyword} OR keyword IN_LIST arg_KEYWORDS_MISSING_VALUES)
      set(values "")
      foreach(item IN LISTS arg_${keyword})
        if(kind STREQUAL "path")
          _aten_codegen_resolve_path(FALSE)
        elseif(kind STREQUAL "path_or_name")
          _aten_codegen_resolve_path(TRUE)
        elseif(kind STREQUAL "named_path")
          _aten_codegen_resolve_named_path()
        elseif(kind STREQUAL "pattern")
          _aten_codegen_resolve_pattern("${arg_KERNEL_SOURCES}")
        endif()
        list(APPEND values "${item}")
      endforeach()
      set(arg_${keyword} "${values}")
      list(APPEND ${flags} ${flag} ${arg_${keyword}})
    endif()
  endforeach()
endmacro()
