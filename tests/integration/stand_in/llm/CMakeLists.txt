# Kernels that have no kernel file, and register themselves.
add_library(llm_kernels STATIC by_macro.cpp by_call.cpp never.cpp)
target_compile_definitions(llm_kernels PRIVATE BY_MACRO=21 BY_CALL=22)
target_link_libraries(llm_kernels PUBLIC executorch)
target_link_options(llm_kernels INTERFACE
  "SHELL:LINKER:--whole-archive \"$<TARGET_FILE:llm_kernels>\" LINKER:--no-whole-archive")
