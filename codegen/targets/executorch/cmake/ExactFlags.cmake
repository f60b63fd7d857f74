# KERNEL_TARGETS: runs exact_flags.py, which gives each chosen source the very flags that it has in
# its own target, the `owner`.

# Adds a rule that saves the owner's compile commands, if this CMake generator lists them.
function(_aten_codegen_record_flags name owner)
  if(MSVC OR CMAKE_HOST_WIN32 OR NOT CMAKE_GENERATOR MATCHES "Ninja|Makefiles")
    return()
  endif()
  set(record "${work}/${owner}.json")
  set(database "${CMAKE_BINARY_DIR}/compile_commands.json")
  set(script "${python}" "${CMAKE_CURRENT_FUNCTION_LIST_DIR}/exact_flags.py")
  set_property(TARGET ${owner} PROPERTY EXPORT_COMPILE_COMMANDS ON)
  add_custom_command(
    OUTPUT "${record}.stamp" BYPRODUCTS "${record}" "${record}.h" DEPENDS "${database}"
    COMMAND ${script} record "${database}" ${owner} "${record}"
    COMMAND "${CMAKE_COMMAND}" -E touch "${record}.stamp" COMMENT "Reading the flags of ${owner}" VERBATIM)
  add_custom_target(${name}_${owner}_flags DEPENDS "${record}.stamp")
  set_property(TARGET ${name}_${owner}_flags PROPERTY _ATEN_CODEGEN_LAUNCHER ${script} compile "${record}")
endfunction()

# Makes `objects` compile through exact_flags.py.
function(_aten_codegen_use_recorded_flags objects)
  get_property(launcher TARGET ${objects}_flags PROPERTY _ATEN_CODEGEN_LAUNCHER)
  add_dependencies(${objects} ${objects}_flags)
  foreach(language C CXX)
    get_property(own TARGET ${objects} PROPERTY ${language}_COMPILER_LAUNCHER)
    set_property(TARGET ${objects} PROPERTY ${language}_COMPILER_LAUNCHER ${launcher} ${own})
  endforeach()
endfunction()
