# Sets up a library to compile the kernels that the generator has picked, from folders or targets.

function(_aten_codegen_compile_kernels name folders)
  set_property(TARGET ${name} PROPERTY _ATEN_CODEGEN_HAS_KERNEL_SOURCES TRUE)
  target_include_directories(${name} PRIVATE ${folders})
  foreach(folder IN LISTS folders)
    # ExecuTorch's kernels include their helpers as <executorch/...>. The checkout is searched
    # last, so that the runtime's headers still come from the runtime that is linked.
    if("${folder}/" MATCHES "^(.*)/executorch/")
      _aten_codegen_gnu_options(option "-idirafter${CMAKE_MATCH_1}/")
      if(MSVC)
        set(option "/I${CMAKE_MATCH_1}/")
      endif()
      target_compile_options(${name} PRIVATE "${option}")
    endif()
  endforeach()
  # Let the linker drop the overloads and helpers in a kernel's file that nothing calls.
  _aten_codegen_split_sections(${name})
  if(APPLE)
    target_link_options(${name} INTERFACE "LINKER:-dead_strip")
  elseif(CMAKE_CXX_COMPILER_ID MATCHES "^(GNU|Clang)$" AND NOT MSVC)
    target_link_options(${name} INTERFACE "LINKER:--gc-sections")
  endif()
endfunction()

# Precompiles `header` for those sources of `name` that are among `files`, which include it first.
# Deferred until all sources are added.
function(_aten_codegen_precompile name header files)
  get_property(own TARGET ${name} PROPERTY PRECOMPILE_HEADERS)
  get_property(sources TARGET ${name} PROPERTY SOURCES)
  set(others "${sources}")
  list(REMOVE_ITEM others "" ${files})
  list(REMOVE_ITEM sources "" ${others})
  list(LENGTH sources count)
  if(count LESS 3 OR own) # Too few files to gain time, or the user has a precompiled header.
    return()
  endif()
  list(FILTER others EXCLUDE REGEX "[<>]")
  set_source_files_properties(${others} TARGET_DIRECTORY ${name} PROPERTIES SKIP_PRECOMPILE_HEADERS ON)
  target_precompile_headers(${name} PRIVATE "$<$<COMPILE_LANGUAGE:CXX>:${header}>")
endfunction()

# Keeps all dtypes if a program links several libraries that compile kernels. Each might compile
# the same inline helper for different dtypes, and the linker would keep only one version.
function(_aten_codegen_keep_dtypes_of_several program libraries)
  set(compiling "")
  foreach(library IN LISTS libraries)
    get_property(has_sources TARGET ${library} PROPERTY _ATEN_CODEGEN_HAS_KERNEL_SOURCES)
    if(has_sources)
      list(APPEND compiling ${library})
    endif()
  endforeach()
  list(LENGTH compiling count)
  if(count GREATER 1)
    list(JOIN compiling " and " names)
    message(STATUS "aten-codegen: ${program} links ${names}, so they keep all dtypes, and must not "
                   "need the same kernel source. To avoid both limits, use one library for all models.")
    set_property(TARGET ${compiling} APPEND PROPERTY COMPILE_DEFINITIONS ATEN_CODEGEN_KEEP_ALL_DTYPES)
  endif()
endfunction()
