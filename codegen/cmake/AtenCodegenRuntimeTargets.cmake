# RUNTIME_TARGETS: fits the project's own build of ExecuTorch's runtime to its generated libraries.

# Lets the linker drop each function and variable that nothing uses.
function(_aten_codegen_split_sections target)
  target_compile_options(
    ${target} PRIVATE
    "$<$<COMPILE_LANG_AND_ID:CXX,GNU,Clang,AppleClang,ARMClang>:-ffunction-sections;-fdata-sections>")
endfunction()

# Notes a library, whose kernels take slots whether or not it names runtime targets itself.
function(_aten_codegen_note_library name folder runtime_targets)
  get_property(earlier GLOBAL PROPERTY _ATEN_CODEGEN_LIBRARIES)
  if(NOT earlier)
    cmake_language(DEFER DIRECTORY "${CMAKE_SOURCE_DIR}" CALL _aten_codegen_fit_runtime)
  endif()
  set_property(GLOBAL APPEND PROPERTY _ATEN_CODEGEN_LIBRARIES ${name})
  set_property(GLOBAL APPEND PROPERTY _ATEN_CODEGEN_FOLDERS "${folder}")
  set_property(GLOBAL APPEND PROPERTY _ATEN_CODEGEN_RUNTIME_TARGETS ${runtime_targets})
  target_compile_definitions(${name} INTERFACE ATEN_CODEGEN_PROJECT_SIZES_REGISTRY)
endfunction()

# Runs at the end of the project, when all libraries and runtime targets exist.
function(_aten_codegen_fit_runtime)
  get_property(libraries GLOBAL PROPERTY _ATEN_CODEGEN_LIBRARIES)
  get_property(folders GLOBAL PROPERTY _ATEN_CODEGEN_FOLDERS)
  get_property(names GLOBAL PROPERTY _ATEN_CODEGEN_RUNTIME_TARGETS)
  set(targets "")
  set(sources "")
  foreach(target IN LISTS names)
    if(NOT TARGET ${target})
      message(FATAL_ERROR "aten_codegen_library: RUNTIME_TARGETS names '${target}', which is no target")
    endif()
    get_target_property(aliased ${target} ALIASED_TARGET)
    if(aliased)
      set(target ${aliased})
    endif()
    get_target_property(is_imported ${target} IMPORTED)
    get_target_property(own_sources ${target} SOURCES)
    if(is_imported OR NOT own_sources)
      message(FATAL_ERROR "aten_codegen_library: RUNTIME_TARGETS names '${target}', which this \
project does not compile. Name the targets that hold operator_registry.cpp and register_prim_ops.cpp.")
    endif()
    list(APPEND targets ${target})
    list(APPEND sources ${own_sources})
  endforeach()
  if(NOT targets)
    return()
  endif()
  list(REMOVE_DUPLICATES targets)

  set(definitions ET_PRIM_OPS_SELECTIVE_BUILD EXECUTORCH_ENABLE_PRIM_OPS_SELECTIVE_BUILD)
  if(sources MATCHES "operator_registry" AND NOT sources MATCHES "register_prim_ops")
    # Some other target may then register all prim ops, and they need their slots.
    message(STATUS "aten-codegen: no RUNTIME_TARGETS holds register_prim_ops.cpp, so all prim ops stay")
    set(definitions "")
  endif()
  set(output "${CMAKE_BINARY_DIR}/aten_codegen_runtime")
  add_custom_target(
    aten_codegen_runtime_headers
    COMMAND "${CMAKE_COMMAND}" "-DFOLDERS=${folders}" "-DOUTPUT=${output}"
            -P "${CMAKE_CURRENT_FUNCTION_LIST_DIR}/AtenCodegenRuntimeHeaders.cmake"
    BYPRODUCTS "${output}/selected_prim_ops.h"
               "${output}/executorch/runtime/kernel/selected_max_kernel_num.h"
    COMMENT "Sizing the ExecuTorch runtime" VERBATIM)
  list(TRANSFORM libraries APPEND _generate)
  add_dependencies(aten_codegen_runtime_headers ${libraries})
  foreach(target IN LISTS targets)
    add_dependencies(${target} aten_codegen_runtime_headers)
    target_include_directories(${target} BEFORE PRIVATE "${output}")
    target_compile_definitions(${target} PRIVATE ${definitions})
    # The helpers of prim ops that are left out are now unused.
    target_compile_options(
      ${target} PRIVATE "$<$<COMPILE_LANG_AND_ID:CXX,GNU,Clang,AppleClang>:-Wno-unused-function>")
    _aten_codegen_split_sections(${target})
  endforeach()
endfunction()

# A runtime target may also be the program itself, which links the library and not the reverse.
function(_aten_codegen_link_runtime_targets name)
  foreach(target IN LISTS ARGN)
    if(TARGET ${target})
      get_target_property(type ${target} TYPE)
      if(NOT type STREQUAL "EXECUTABLE")
        target_link_libraries(${name} PUBLIC ${target})
      endif()
    endif()
  endforeach()
endfunction()
