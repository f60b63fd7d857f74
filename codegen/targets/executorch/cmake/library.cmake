# Completes the library of either ExecuTorch target. It runs inside aten_codegen_library().

foreach(module Backends Capabilities CopySettings ExactFlags KernelLinks KernelSources KernelTargets
               OwnObjects Programs RuntimeTargets)
  include("${CMAKE_CURRENT_LIST_DIR}/${module}.cmake")
endforeach()

set(runtime executorch)
set(wheel_libraries executorch)
set(wheel_includes include include/executorch/runtime/core/portable_type/c10)
set(wheel_definitions C10_USING_CUSTOM_GENERATED_MACROS ET_EVENT_TRACER_ENABLED)

if(arg_KERNEL_SOURCES OR arg_KERNEL_TARGETS)
  _aten_codegen_compile_kernels(${name} "${arg_KERNEL_SOURCES}")
endif()
if(arg_KERNEL_TARGETS)
  _aten_codegen_compile_kernel_targets(${name} "${arg_KERNEL_TARGETS}" "${prebuilt}")
endif()
if(arg_KERNEL_SOURCES)
  cmake_language(EVAL CODE "cmake_language(DEFER CALL _aten_codegen_precompile ${name}
    [==[${arg_INSTALL_DIR}/KernelHeaders.h]==] [==[${precompiled}]==])")
endif()

set(severity SEND_ERROR)
if(arg_NO_STRICT)
  set(severity WARNING)
endif()
set_property(TARGET ${name} PROPERTY _ATEN_CODEGEN_SEVERITY ${severity})
string(REPLACE "," ";" named_backends "${arg_BACKENDS}")
list(APPEND named_backends ${backends})
list(REMOVE_DUPLICATES named_backends)
set_property(TARGET ${name} PROPERTY _ATEN_CODEGEN_CHECKED_BACKENDS ${named_backends})
_aten_codegen_record_library(${name})
