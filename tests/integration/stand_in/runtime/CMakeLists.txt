# The runtime is the ExecuTorch wheel in WHEEL, under the name that ExecuTorch's own CMake gives it.
add_library(executorch INTERFACE)
target_include_directories(executorch INTERFACE
  "$<BUILD_INTERFACE:${WHEEL}/include;${WHEEL}/include/executorch/runtime/core/portable_type/c10>")
target_compile_definitions(executorch INTERFACE C10_USING_CUSTOM_GENERATED_MACROS)
target_link_libraries(executorch INTERFACE "${WHEEL}/lib/libexecutorch.so")
