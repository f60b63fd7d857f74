# aten_codegen_library(<name> [SELECT item...] [SOURCE_PATH dir] [SHARDS n] ...)
#
# Adds a library of generated wrappers. Each keyword is a flag of the generator, in capitals.
# docs/cmake.md describes them.

# Makes the items that are files absolute. Reads and sets the caller's variables.
macro(_aten_codegen_resolve keyword)
  set(values "")
  foreach(item IN LISTS arg_${keyword})
    cmake_path(ABSOLUTE_PATH item NORMALIZE OUTPUT_VARIABLE in_source)
    cmake_path(ABSOLUTE_PATH item BASE_DIRECTORY "${CMAKE_CURRENT_BINARY_DIR}" NORMALIZE
               OUTPUT_VARIABLE in_binary)
    get_source_file_property(is_built "${in_binary}" GENERATED)
    cmake_path(IS_PREFIX CMAKE_BINARY_DIR "${item}" is_in_build)
    if(is_built OR (is_in_build AND NOT EXISTS "${item}"))
      list(APPEND built_inputs "${in_binary}")
      set(item "${in_binary}")
    elseif(EXISTS "${in_source}" AND NOT IS_DIRECTORY "${in_source}")
      list(APPEND inputs "${in_source}")
      set(item "${in_source}")
    elseif(NOT "${keyword}" MATCHES "^(SELECT|PROVIDED|OP_REGISTRATION_ALLOWLIST)$")
      set(item "${in_source}")
    elseif(NOT item MATCHES "::")
      # A folder or pattern of models. A bare word is an operator unless its folder has some.
      set(models "")
      if(IS_DIRECTORY "${in_source}")
        file(GLOB_RECURSE models "${in_source}/*.pt" "${in_source}/*.pt?" "${in_source}/*.bpte"
             "${in_source}/*.ff")
      endif()
      if(models OR item MATCHES "[/*?]")
        set(item "${in_source}")
      endif()
    endif()
    list(APPEND values "${item}")
  endforeach()
endmacro()

# Runs a command as a dry run, and sets the caller's `outputs` and `backends`.
function(_aten_codegen_list_outputs)
  execute_process(
    COMMAND ${ARGN} --dry-run -o "${arg_OUTPUT_DEPENDENCIES}"
    WORKING_DIRECTORY "${work}" RESULT_VARIABLE status ERROR_VARIABLE messages)
  if(NOT status EQUAL 0)
    message(NOTICE "${messages}")
    message(FATAL_ERROR "aten_codegen_library: cannot generate ${name}; see the errors above")
  endif()
  cmake_path(GET arg_OUTPUT_DEPENDENCIES STEM LAST_ONLY variable)
  set("${variable}_backends" "")
  set("${variable}_searched" "")
  include("${arg_OUTPUT_DEPENDENCIES}")
  # A new model in a selected folder may change the outputs.
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${${variable}_searched})
  set(outputs "${${variable}}" PARENT_SCOPE)
  set(backends "${${variable}_backends}" PARENT_SCOPE)
endfunction()

function(aten_codegen_library name)
  set(switches FORMAT ADD_EXCEPTION_BOUNDARY)
  set(words TARGET SHARDS MANUAL_REGISTRATION TEMP_BYTES WEIGHTS_SECTION OLDEST_TORCH)
  set(word_lists KEEP_DTYPES BACKENDS)
  set(files ATEN_YAML_PATH TAGS_PATH FUNCTIONS_YAML_PATH CUSTOM_OPS_YAML_PATH)
  set(file_lists CUSTOM_OPS KERNELS KERNEL_SOURCES PROVIDED)
  set(selection_files OP_SELECTION_YAML_PATH TEST_ONLY_OP_REGISTRATION_ALLOWLIST_YAML_PATH)
  set(selection_lists SELECT OP_REGISTRATION_ALLOWLIST)
  cmake_parse_arguments(
    PARSE_ARGV 1 arg "${switches};STRICT;NO_STRICT;CHECK"
    "${words};${files};${selection_files};SOURCE_PATH;INSTALL_DIR;DEPFILE;OUTPUT_DEPENDENCIES"
    "${word_lists};${file_lists};${selection_lists};SOURCES;LINK_LIBRARIES;RUNTIME_TARGETS")
  if(DEFINED arg_UNPARSED_ARGUMENTS)
    message(FATAL_ERROR "aten_codegen_library: unknown arguments: ${arg_UNPARSED_ARGUMENTS}")
  endif()

  if(NOT DEFINED arg_TARGET AND (arg_KERNELS OR arg_FUNCTIONS_YAML_PATH OR arg_CUSTOM_OPS_YAML_PATH))
    set(arg_TARGET executorch)
  endif()

  set(package torch)
  if(arg_TARGET MATCHES "^(executorch|direct)$")
    set(package executorch)
  endif()

  if(arg_RUNTIME_TARGETS AND NOT arg_TARGET STREQUAL "executorch")
    message(FATAL_ERROR "aten_codegen_library: RUNTIME_TARGETS is for TARGET executorch")
  endif()

  set(work "${CMAKE_CURRENT_BINARY_DIR}/${name}.generated")
  set(defaults INSTALL_DIR DEPFILE OUTPUT_DEPENDENCIES)
  set(default_paths "${work}/${name}/ATen" "${work}/inputs.d" "${work}/outputs.cmake")
  if(package STREQUAL "executorch")
    list(TRANSFORM default_paths REPLACE "/ATen$" "")
  endif()
  foreach(keyword path IN ZIP_LISTS defaults default_paths)
    if(NOT DEFINED arg_${keyword})
      set(arg_${keyword} "${path}")
    endif()
    if(arg_CHECK AND keyword STREQUAL "INSTALL_DIR") # Committed output is among the sources.
      cmake_path(ABSOLUTE_PATH arg_INSTALL_DIR)
    endif()
    cmake_path(ABSOLUTE_PATH arg_${keyword} BASE_DIRECTORY "${CMAKE_CURRENT_BINARY_DIR}")
  endforeach()

  get_property(python GLOBAL PROPERTY ATEN_CODEGEN_PYTHON)
  set(command "${python}" -m codegen generate "--install-dir=${arg_INSTALL_DIR}")
  set(selection "")
  set(inputs "")
  set(built_inputs "")
  if(NOT arg_NO_STRICT)
    list(APPEND command --strict)
  endif()
  if(NOT DEFINED arg_SOURCE_PATH AND IS_DIRECTORY "${CMAKE_CURRENT_SOURCE_DIR}/aten/src/ATen")
    set(arg_SOURCE_PATH aten/src/ATen)
  endif()
  if(DEFINED arg_SOURCE_PATH)
    cmake_path(ABSOLUTE_PATH arg_SOURCE_PATH)
    list(APPEND command "--source-path=${arg_SOURCE_PATH}")
  endif()
  foreach(keyword IN LISTS switches words word_lists files file_lists selection_files
                           selection_lists)
    string(TOLOWER "--${keyword}" flag)
    if(keyword IN_LIST switches)
      if(arg_${keyword})
        list(APPEND command ${flag})
      endif()
    elseif(DEFINED arg_${keyword} OR keyword IN_LIST arg_KEYWORDS_MISSING_VALUES)
      set(values "${arg_${keyword}}")
      if(NOT keyword IN_LIST words AND NOT keyword IN_LIST word_lists)
        _aten_codegen_resolve(${keyword})
        set(arg_${keyword} "${values}")
      endif()
      if(keyword IN_LIST selection_files OR keyword IN_LIST selection_lists)
        list(APPEND selection ${flag} ${values})
      else()
        list(APPEND command ${flag} ${values})
      endif()
    endif()
  endforeach()

  # The generator reads from these which of two signatures a kernel has.
  foreach(source IN LISTS arg_SOURCES)
    cmake_path(ABSOLUTE_PATH source NORMALIZE)
    if(EXISTS "${source}" AND NOT IS_DIRECTORY "${source}")
      list(APPEND command --sources "${source}")
    endif()
  endforeach()

  # CMake must know the outputs now, and their number follows the selection. If the build itself
  # makes the selection, the number is fixed instead.
  set(probe ${command} ${selection})
  if(built_inputs)
    set(probe ${command})
    list(REMOVE_ITEM probe --strict)
    if(NOT arg_KERNEL_SOURCES) # Else all kernels, which need the most files.
      list(APPEND probe --select)
    endif()
  elseif(NOT DEFINED arg_SHARDS OR package STREQUAL "executorch")
    set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${inputs})
  endif()
  file(MAKE_DIRECTORY "${work}")
  _aten_codegen_list_outputs(${probe})
  if(DEFINED arg_SHARDS)
  elseif(arg_KERNEL_SOURCES AND NOT arg_CHECK)
    # With spare files, which cost nothing, an edited kernel need not run CMake again.
    list(FILTER outputs INCLUDE REGEX "/SelectedKernels_[0-9]+[.]cpp$")
    list(LENGTH outputs count)
    math(EXPR count "${count} + 8")
    list(APPEND command --shards ${count})
    _aten_codegen_list_outputs(${probe} --shards ${count})
  elseif(built_inputs)
    list(APPEND command --shards 1)
  endif()

  if(arg_TARGET STREQUAL "direct")
    _aten_codegen_add_model_outputs("${arg_SELECT}" "${built_inputs}" "${arg_INSTALL_DIR}")
  endif()

  if(arg_CHECK)
    add_custom_target(
      ${name}_generate COMMAND ${command} ${selection} --check DEPENDS ${built_inputs}
      WORKING_DIRECTORY "${work}" COMMENT "Checking the generated sources of ${name}" VERBATIM)
  else()
    # Unchanged outputs keep their times, so the rule hangs on a stamp.
    add_custom_command(
      OUTPUT "${work}/stamp" BYPRODUCTS ${outputs}
      COMMAND ${command} ${selection} --stamp "${work}/stamp" --depfile "${arg_DEPFILE}"
      DEPENDS ${inputs} ${built_inputs} DEPFILE "${arg_DEPFILE}"
      WORKING_DIRECTORY "${work}" COMMENT "Generating the sources of ${name}" VERBATIM)
    add_custom_target(${name}_generate DEPENDS "${work}/stamp")
    if(CMAKE_GENERATOR MATCHES "Makefiles") # Make has no rule for a byproduct that is gone.
      add_custom_target(
        ${name}_find_outputs
        COMMAND "${CMAKE_COMMAND}" "-DLIST=${arg_OUTPUT_DEPENDENCIES}" "-DSTAMP=${work}/stamp"
                -P "${CMAKE_CURRENT_FUNCTION_LIST_DIR}/AtenCodegenFindOutputs.cmake" VERBATIM)
      add_dependencies(${name}_generate ${name}_find_outputs)
    endif()
  endif()

  add_library(${name} STATIC ${outputs} ${arg_SOURCES})
  set_property(TARGET ${name} PROPERTY ATEN_CODEGEN_BACKENDS "${backends}")
  # Each generated file has private names of its own, and is a unity build already.
  set_source_files_properties(${outputs} PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
  if(arg_TARGET STREQUAL "direct")
    _aten_codegen_compile_weights("${outputs}")
  else()
    _aten_codegen_keep_registrations(${name} "${outputs}")
  endif()
  add_dependencies(${name} ${name}_generate)
  cmake_path(GET arg_INSTALL_DIR PARENT_PATH parent)
  target_include_directories(
    ${name} PUBLIC "$<BUILD_INTERFACE:${arg_INSTALL_DIR};${parent};${work}>")
  target_compile_features(${name} PUBLIC cxx_std_17)
  if(arg_SOURCES AND arg_CUSTOM_OPS AND package STREQUAL "torch")
    # A linker cannot see a wrong return type, so each kernel must meet its declaration.
    set_property(
      SOURCE ${arg_SOURCES} APPEND PROPERTY COMPILE_OPTIONS
      "$<$<COMPILE_LANG_AND_ID:CXX,GNU,Clang,AppleClang>:-include;CustomOpsNativeFunctions.h>")
  endif()

  if(arg_KERNEL_SOURCES)
    _aten_codegen_compile_kernels(${name} "${arg_KERNEL_SOURCES}")
  endif()

  if(arg_TARGET STREQUAL "executorch")
    _aten_codegen_note_library(${name} "${arg_INSTALL_DIR}" "${arg_RUNTIME_TARGETS}")
  elseif(arg_TARGET STREQUAL "stable")
    target_link_libraries(${name} PUBLIC ${CMAKE_DL_LIBS})
  elseif(package STREQUAL "torch" AND NOT DEFINED CMAKE_CXX_STANDARD)
    target_compile_features(${name} PUBLIC cxx_std_20)
  endif()
  if(NOT DEFINED CMAKE_POSITION_INDEPENDENT_CODE AND NOT CMAKE_SYSTEM_NAME STREQUAL "Generic")
    set_target_properties(${name} PROPERTIES POSITION_INDEPENDENT_CODE ON)
  endif()
  if(DEFINED arg_LINK_LIBRARIES OR "LINK_LIBRARIES" IN_LIST arg_KEYWORDS_MISSING_VALUES)
    target_link_libraries(${name} PUBLIC ${arg_LINK_LIBRARIES})
  elseif(arg_RUNTIME_TARGETS)
    cmake_language(EVAL CODE "cmake_language(DEFER DIRECTORY [==[${CMAKE_SOURCE_DIR}]==]
      CALL _aten_codegen_link_runtime_targets ${name} ${arg_RUNTIME_TARGETS})")
  else()
    if(arg_TARGET STREQUAL "direct") # ExecuTorch's `executorch` would add the registry and prim ops.
      set(preferred executorch_core)
    else()
      set(preferred "")
    endif()
    cmake_language(EVAL CODE
      "cmake_language(DEFER CALL _aten_codegen_link_runtime ${name} ${package} ${preferred})")
  endif()
endfunction()
