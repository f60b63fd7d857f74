target_compile_definitions(${name} PRIVATE TOY_PREFIX="toy")
