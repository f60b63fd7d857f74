# find_package(AtenCodegen) provides aten_codegen_library().
if(CMAKE_VERSION VERSION_LESS 3.24)
  set(AtenCodegen_FOUND FALSE)
  set(AtenCodegen_NOT_FOUND_MESSAGE "AtenCodegen needs CMake 3.24 or later.")
  return()
endif()

if(Python_EXECUTABLE OR Python3_EXECUTABLE OR PYTHON_EXECUTABLE)
  set(_aten_codegen_python ${Python_EXECUTABLE} ${Python3_EXECUTABLE} ${PYTHON_EXECUTABLE})
  list(GET _aten_codegen_python 0 _aten_codegen_python)
else()
  # The interpreter whose site-packages holds this file, or else the one on the PATH.
  unset(_aten_codegen_python)
  string(REGEX MATCH "^(.*)/[Ll]ib(64)?/(python[^/]*/)?site-packages/" _aten_codegen_status
         "${CMAKE_CURRENT_LIST_DIR}")
  if(_aten_codegen_status)
    find_program(_aten_codegen_python NAMES python3 python NO_CACHE NO_DEFAULT_PATH
                 NO_CMAKE_FIND_ROOT_PATH PATHS "${CMAKE_MATCH_1}" PATH_SUFFIXES bin Scripts)
  endif()
  # The generator runs on the host, whatever root a cross toolchain searches.
  find_program(_aten_codegen_python NAMES python3 python NAMES_PER_DIR NO_CACHE
               NO_CMAKE_FIND_ROOT_PATH)
endif()

# Not from the project's folder: ExecuTorch's checkout has a `codegen` package too.
execute_process(
  COMMAND "${_aten_codegen_python}" -m codegen cmake-dir
  WORKING_DIRECTORY "${CMAKE_CURRENT_LIST_DIR}"
  RESULT_VARIABLE _aten_codegen_status OUTPUT_QUIET ERROR_QUIET)
if(NOT _aten_codegen_status EQUAL 0)
  set(AtenCodegen_FOUND FALSE)
  set(AtenCodegen_NOT_FOUND_MESSAGE "'${_aten_codegen_python}' cannot run aten-codegen. \
Set Python_EXECUTABLE to the interpreter that it is installed in.")
  return()
endif()
set_property(GLOBAL PROPERTY ATEN_CODEGEN_PYTHON "${_aten_codegen_python}")

cmake_policy(PUSH)
cmake_policy(VERSION 3.24)
include("${CMAKE_CURRENT_LIST_DIR}/AtenCodegenRuntime.cmake")
include("${CMAKE_CURRENT_LIST_DIR}/AtenCodegenLinking.cmake")
include("${CMAKE_CURRENT_LIST_DIR}/AtenCodegenRuntimeTargets.cmake")
include("${CMAKE_CURRENT_LIST_DIR}/AtenCodegenKernelSources.cmake")
include("${CMAKE_CURRENT_LIST_DIR}/AtenCodegenDirect.cmake")
include("${CMAKE_CURRENT_LIST_DIR}/AtenCodegenLibrary.cmake")
cmake_policy(POP)
