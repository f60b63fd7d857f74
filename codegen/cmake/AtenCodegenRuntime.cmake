# Links a generated library to its runtime: PyTorch or ExecuTorch, from the project or a pip wheel.

# Links `name` to its runtime once CMake has read the current directory, and so knows its targets.
# Reads these variables of the caller:
#   runtime            "torch", say: the name of the runtime's CMake target and of its wheel
#   preferred_runtime  CMake targets to try before `runtime`
#   wheel_*            the wheel's libraries, its include folders and the definitions they need
function(_aten_codegen_link_runtime_later name)
  list(TRANSFORM wheel_includes PREPEND "${target_wheel_folder}/")
  set_target_properties(
    ${name} PROPERTIES
    _ATEN_CODEGEN_WHEEL_root "${target_wheel_folder}" _ATEN_CODEGEN_WHEEL_names "${wheel_libraries}"
    _ATEN_CODEGEN_WHEEL_includes "${wheel_includes}"
    _ATEN_CODEGEN_WHEEL_definitions "${wheel_definitions}")
  cmake_language(EVAL CODE
    "cmake_language(DEFER CALL _aten_codegen_link_runtime ${name} ${runtime} ${preferred_runtime})")
endfunction()

# Defines the target AtenCodegen::PACKAGE for the wheel that the library `owner` needs, if installed.
function(_aten_codegen_import_wheel owner package)
  foreach(variable root names includes definitions)
    get_property(${variable} TARGET ${owner} PROPERTY _ATEN_CODEGEN_WHEEL_${variable})
  endforeach()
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

# Stops a cross build, which cannot use the wheel, unless the project supplies the headers itself.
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

# Links the project's own runtime, or else the wheel. Further arguments are targets to try first.
function(_aten_codegen_link_runtime name package)
  foreach(candidate ${ARGN} ${package} ${package}::runtime ${package}_core ${package}_cpu)
    if(TARGET ${candidate})
      target_link_libraries(${name} PUBLIC ${candidate})
      return()
    endif()
  endforeach()
  # Do nothing if the project has already linked a runtime to the library.
  get_target_property(linked ${name} LINK_LIBRARIES)
  if("${linked}" MATCHES "(^|;|/lib|-l)${package}(_cpu|_core)?(\\.[a-z]+)?(;|$)")
    return()
  endif()
  if(CMAKE_CROSSCOMPILING)
    _aten_codegen_require_headers(${name} ${package})
    return()
  endif()
  if(NOT TARGET AtenCodegen::${package})
    _aten_codegen_import_wheel(${name} ${package})
  endif()
  if(TARGET AtenCodegen::${package})
    target_link_libraries(${name} PUBLIC "$<BUILD_INTERFACE:AtenCodegen::${package}>")
    # A project that imports the installed library lacks that target, so copy its properties over.
    foreach(property INCLUDE_DIRECTORIES COMPILE_DEFINITIONS LINK_LIBRARIES)
      get_property(items TARGET AtenCodegen::${package} PROPERTY INTERFACE_${property})
      foreach(item IN LISTS items)
        # CMake refuses to export a path in the source tree, such as a venv's. `$<1:>` hides the path.
        set_property(TARGET ${name} APPEND PROPERTY INTERFACE_${property}
                     "$<INSTALL_INTERFACE:$<1:${item}>>")
      endforeach()
    endforeach()
  else()
    message(STATUS "aten-codegen: found no ${package} for ${name}; name its target under LINK_LIBRARIES")
  endif()
endfunction()
