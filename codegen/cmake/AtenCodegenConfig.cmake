# find_package(AtenCodegen) provides aten_codegen_library(). The component ExecuTorchFunctions adds
# replacements for the functions of ExecuTorch's own generator.
if(CMAKE_VERSION VERSION_LESS 3.24)
  set(AtenCodegen_FOUND FALSE)
  set(AtenCodegen_NOT_FOUND_MESSAGE "AtenCodegen needs CMake 3.24 or later.")
  return()
endif()

if(Python_EXECUTABLE)
  set(_aten_codegen_pythons "${Python_EXECUTABLE}")
else()
  # Try the interpreter whose site-packages holds this file first, because other packages may have
  # set Python3_EXECUTABLE or PYTHON_EXECUTABLE to another one.
  unset(_aten_codegen_own)
  unset(_aten_codegen_on_path)
  if(CMAKE_CURRENT_LIST_DIR MATCHES "^(.*)/[Ll]ib(64)?/(python[^/]*/)?site-packages/")
    find_program(_aten_codegen_own NAMES python3 python NO_CACHE NO_DEFAULT_PATH
                 NO_CMAKE_FIND_ROOT_PATH PATHS "${CMAKE_MATCH_1}" PATH_SUFFIXES bin Scripts)
  endif()
  # The generator runs on the host, so ignore a cross toolchain's search root.
  find_program(_aten_codegen_on_path NAMES python3 python NAMES_PER_DIR NO_CACHE
               NO_CMAKE_FIND_ROOT_PATH)
  get_property(_aten_codegen_given CACHE PYTHON_EXECUTABLE PROPERTY VALUE)
  set(_aten_codegen_pythons ${_aten_codegen_own} ${Python3_EXECUTABLE} ${PYTHON_EXECUTABLE}
                            ${_aten_codegen_given} ${_aten_codegen_on_path})
  list(FILTER _aten_codegen_pythons EXCLUDE REGEX "-NOTFOUND$")
endif()

set(_aten_codegen_status "not run")
foreach(_aten_codegen_candidate IN LISTS _aten_codegen_pythons)
  set(_aten_codegen_python "${_aten_codegen_candidate}")
  # Run Python outside the project's folder: ExecuTorch's checkout has a `codegen` package too.
  execute_process(
    COMMAND "${_aten_codegen_python}" -m codegen cmake-dir --keywords
    WORKING_DIRECTORY "${CMAKE_CURRENT_LIST_DIR}"
    RESULT_VARIABLE _aten_codegen_status ERROR_QUIET
    OUTPUT_VARIABLE _aten_codegen_keywords)
  if(_aten_codegen_status EQUAL 0)
    break()
  endif()
endforeach()
if(NOT _aten_codegen_status EQUAL 0)
  list(JOIN _aten_codegen_pythons "' and '" _aten_codegen_pythons)
  set(AtenCodegen_FOUND FALSE)
  set(AtenCodegen_NOT_FOUND_MESSAGE "'${_aten_codegen_pythons}' cannot run aten-codegen. \
Set Python_EXECUTABLE to the interpreter that it is installed in.")
  return()
endif()
set_property(GLOBAL PROPERTY ATEN_CODEGEN_PYTHON "${_aten_codegen_python}")
# A script that wraps Python may print other text too.
string(REGEX MATCHALL "[A-Z0-9_]+:(none|one|many):[a-z_]+" _aten_codegen_keywords "${_aten_codegen_keywords}")
set_property(GLOBAL PROPERTY _ATEN_CODEGEN_TARGET_KEYWORDS "${_aten_codegen_keywords}")

cmake_policy(PUSH)
cmake_policy(VERSION 3.24)
foreach(_aten_codegen_module Arguments Compilers Runtime Linking TargetSources Library)
  include("${CMAKE_CURRENT_LIST_DIR}/AtenCodegen${_aten_codegen_module}.cmake")
endforeach()
foreach(_aten_codegen_component IN LISTS AtenCodegen_FIND_COMPONENTS)
  if(_aten_codegen_component STREQUAL "ExecuTorchFunctions")
    include("${CMAKE_CURRENT_LIST_DIR}/AtenCodegenExecuTorchFunctions.cmake")
    set(AtenCodegen_ExecuTorchFunctions_FOUND TRUE)
  elseif(AtenCodegen_FIND_REQUIRED_${_aten_codegen_component})
    set(AtenCodegen_FOUND FALSE)
    set(AtenCodegen_NOT_FOUND_MESSAGE "AtenCodegen has no component '${_aten_codegen_component}'. \
Its only component is ExecuTorchFunctions.")
  endif()
endforeach()
cmake_policy(POP)
