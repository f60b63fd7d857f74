# Completes the library of the direct target. It runs inside aten_codegen_library().

# ExecuTorch's CMake target `executorch` would also link the registry and the prim ops.
set(preferred_runtime executorch_core)

# Without kernel sources nothing registers itself, so an ordinary static library is enough.
if(arg_KERNEL_SOURCES)
  _aten_codegen_keep_registrations(${name} "${outputs}")
endif()

# Link-time optimisation would hide the symbol of `.incbin`, and assemble it without the include path.
set(weights "${outputs}")
list(FILTER weights INCLUDE REGEX "[.]weights[.]cpp$")
if(weights)
  _aten_codegen_gnu_options(option -fno-lto)
  set_property(SOURCE ${weights} APPEND PROPERTY COMPILE_OPTIONS "${option}")
endif()
