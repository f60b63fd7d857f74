# Links a generated library to its runtime.

# Sets `result` to a Python package's folder, or to nothing. It imports nothing heavy.
function(_aten_codegen_find_wheel package result)
  get_property(python GLOBAL PROPERTY ATEN_CODEGEN_PYTHON)
  execute_process(
    COMMAND "${python}" -c
            "from codegen.resources import installed_package as f; print(f('${package}') or '')"
    WORKING_DIRECTORY "${CMAKE_CURRENT_FUNCTION_LIST_DIR}"
    OUTPUT_VARIABLE folder OUTPUT_STRIP_TRAILING_WHITESPACE)
  cmake_path(SET folder "${folder}")
  set(${result} "${folder}" PARENT_SCOPE)
endfunction()

function(_aten_codegen_import_wheel package)
  _aten_codegen_find_wheel(${package} root)
  if(package STREQUAL "torch")
    set(names torch_cpu c10)
    set(includes "${root}/include")
    set(definitions "")
  else()
    set(names executorch)
    set(includes "${root}/include" "${root}/include/executorch/runtime/core/portable_type/c10")
    set(definitions C10_USING_CUSTOM_GENERATED_MACROS ET_EVENT_TRACER_ENABLED)
  endif()
  set(libraries "")
  foreach(name IN LISTS names)
    unset(library)
    find_library(library ${name} PATHS "${root}/lib" NO_DEFAULT_PATH NO_CACHE
                 NO_CMAKE_FIND_ROOT_PATH)
    if(NOT root OR NOT library)
      return()
    endif()
    list(APPEND libraries "${library}")
  endforeach()
  message(STATUS "aten-codegen: building against the ${package} wheel in ${root}")
  add_library(AtenCodegen::${package} INTERFACE IMPORTED GLOBAL)
  target_include_directories(AtenCodegen::${package} INTERFACE ${includes})
  target_compile_definitions(AtenCodegen::${package} INTERFACE ${definitions})
  target_link_libraries(AtenCodegen::${package} INTERFACE ${libraries})
endfunction()

# A cross build cannot use the wheel. The project may still have brought the headers in its own way.
function(_aten_codegen_require_headers name package)
  get_property(linked TARGET ${name} PROPERTY LINK_LIBRARIES)
  get_property(needs_none TARGET ${name} PROPERTY _ATEN_CODEGEN_NEEDS_NO_HEADERS)
  get_property(folders TARGET ${name} PROPERTY INCLUDE_DIRECTORIES)
  get_property(options TARGET ${name} PROPERTY COMPILE_OPTIONS)
  foreach(folder IN LISTS folders CMAKE_CXX_IMPLICIT_INCLUDE_DIRECTORIES
                          CMAKE_CXX_STANDARD_INCLUDE_DIRECTORIES)
    string(REGEX REPLACE "^[$]<BUILD_INTERFACE:|>$" "" folder "${folder}")
    if(EXISTS "${folder}/c10")
      return()
    endif()
  endforeach()
  if(NOT linked AND NOT needs_none AND NOT "${CMAKE_CXX_FLAGS};${options}" MATCHES "(^|[ ;])(-I|-isystem)")
    message(FATAL_ERROR "aten_codegen_library: this is a cross build, and the project has no target \
'${package}' for ${name} to build against. Add the runtime with add_subdirectory or find_package, or \
name the target that has its headers under LINK_LIBRARIES.")
  endif()
endfunction()

# Runs at the end of the directory, when the project has said all that it has to say.
# Further arguments are targets that it prefers.
function(_aten_codegen_link_runtime name package)
  foreach(candidate ${ARGN} ${package} ${package}::runtime ${package}_core ${package}_cpu)
    if(TARGET ${candidate})
      target_link_libraries(${name} PUBLIC ${candidate})
      return()
    endif()
  endforeach()
  # The project may have linked a runtime of its own by hand.
  get_target_property(linked ${name} LINK_LIBRARIES)
  if("${linked}" MATCHES "(^|;|/lib|-l)${package}(_cpu|_core)?(\\.[a-z]+)?(;|$)")
    return()
  endif()
  if(CMAKE_CROSSCOMPILING)
    _aten_codegen_require_headers(${name} ${package})
    return()
  endif()
  if(NOT TARGET AtenCodegen::${package})
    _aten_codegen_import_wheel(${package})
  endif()
  if(TARGET AtenCodegen::${package})
    target_link_libraries(${name} PUBLIC "$<BUILD_INTERFACE:AtenCodegen::${package}>")
    # Whoever imports an installed copy does not have that target, and gets what it stands for.
    foreach(property INCLUDE_DIRECTORIES COMPILE_DEFINITIONS LINK_LIBRARIES)
      get_property(items TARGET AtenCodegen::${package} PROPERTY INTERFACE_${property})
      foreach(item IN LISTS items)
        # `$<1:>` gets a venv inside the project past CMake's check for paths of the source tree.
        set_property(TARGET ${name} APPEND PROPERTY INTERFACE_${property}
                     "$<INSTALL_INTERFACE:$<1:${item}>>")
      endforeach()
    endforeach()
  else()
    message(STATUS "aten-codegen: found no ${package} for ${name}; see LINK_LIBRARIES")
  endif()
endfunction()
