# Completes the library of each PyTorch target. This file runs inside aten_codegen_library().

set(runtime torch)
set(wheel_libraries torch_cpu c10)
set(wheel_includes include)

_aten_codegen_keep_registrations(${name} "${outputs}")
if(arg_SOURCES AND arg_CUSTOM_OPS)
  # The linker cannot detect a wrong return type, so each kernel is compiled with its declaration.
  _aten_codegen_include_first(CustomOpsNativeFunctions.h options)
  set_property(SOURCE ${arg_SOURCES} APPEND PROPERTY COMPILE_OPTIONS "${options}")
endif()
