# Completes the library of the ExecuTorch target. It runs inside aten_codegen_library().

_aten_codegen_keep_registrations(${name} "${outputs}")
set_property(TARGET ${name} PROPERTY _ATEN_CODEGEN_REGISTERS_FROM "${arg_INSTALL_DIR}")
set_property(TARGET ${name} PROPERTY _ATEN_CODEGEN_RUNTIME_TARGETS ${arg_RUNTIME_TARGETS})
if(arg_OTHERS_MAY_PROVIDE)
  set_property(TARGET ${name} PROPERTY _ATEN_CODEGEN_FROM_OTHERS "${arg_INSTALL_DIR}/operators_from_others.txt")
endif()
target_compile_definitions(${name} INTERFACE ATEN_CODEGEN_PROJECT_SIZES_REGISTRY)

if(arg_RUNTIME_TARGETS AND NOT has_link_libraries)
  set(runtime "") # Link RUNTIME_TARGETS instead of the default runtime.
  cmake_language(EVAL CODE "cmake_language(DEFER DIRECTORY [==[${CMAKE_SOURCE_DIR}]==]
    CALL _aten_codegen_link_runtime_targets ${name} ${arg_RUNTIME_TARGETS})")
endif()
