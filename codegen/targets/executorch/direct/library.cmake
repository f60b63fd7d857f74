# Completes the library of the direct target. It runs inside aten_codegen_library().

# Prefer `executorch_core`, because the target `executorch` also links the registry and the prim ops.
set(preferred_runtime executorch_core)

# This target registers nothing, but kernel sources may have static initialisers that must be linked.
if(arg_KERNEL_SOURCES OR arg_KERNEL_TARGETS)
  _aten_codegen_keep_registrations(${name} "${outputs}")
endif()

# Large weights use the assembler's `.incbin`. LTO would miss their symbol and lose the include path.
set(weights "${outputs}")
list(FILTER weights INCLUDE REGEX "[.]weights[.]cpp$")
if(weights)
  _aten_codegen_gnu_options(option -fno-lto)
  set_property(SOURCE ${weights} APPEND PROPERTY COMPILE_OPTIONS "${option}")
endif()
