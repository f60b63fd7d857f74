# Completes the library of the C target. It runs inside aten_codegen_library().

# The files are also valid C++, for a project that has not enabled C.
if(CMAKE_C_COMPILER_LOADED)
  set(features c_std_99)
else()
  set(features cxx_std_11)
  set(c_files "${outputs}")
  list(FILTER c_files INCLUDE REGEX "[.]c$")
  set_source_files_properties(${c_files} PROPERTIES LANGUAGE CXX)
endif()
if(NOT outputs MATCHES "[.]c(;|$)")
  message(FATAL_ERROR "aten_codegen_library: TARGET c needs a .pte file under SELECT")
endif()

# Zephyr keeps the flags for the core in this target, and links the C library itself. Without those
# flags the code is for another processor, and may still link.
if(TARGET zephyr_interface)
  target_link_libraries(${name} PRIVATE zephyr_interface)
  add_dependencies(${name} zephyr_generated_headers)
elseif(NOT MSVC AND NOT has_link_libraries)
  target_link_libraries(${name} PUBLIC m)
endif()
