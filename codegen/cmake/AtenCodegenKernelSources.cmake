# KERNEL_SOURCES: what a library needs to compile the kernels that the generator has picked.

function(_aten_codegen_compile_kernels name folders)
  target_include_directories(${name} PRIVATE ${folders})
  foreach(folder IN LISTS folders)
    # ExecuTorch's kernels include their helpers by the checkout's name. It comes last, so that
    # the runtime's headers are still those of the runtime that is linked.
    if("${folder}/" MATCHES "^(.*)/executorch/")
      target_compile_options(
        ${name} PRIVATE
        "$<$<COMPILE_LANG_AND_ID:CXX,GNU,Clang,AppleClang,ARMClang>:-idirafter${CMAKE_MATCH_1}/>")
    endif()
  endforeach()
  # A kernel's file also holds its other overloads, and helpers that nothing calls.
  _aten_codegen_split_sections(${name})
  if(APPLE)
    target_link_options(${name} INTERFACE "LINKER:-dead_strip")
  elseif(CMAKE_CXX_COMPILER_ID MATCHES "^(GNU|Clang)$" AND NOT MSVC)
    target_link_options(${name} INTERFACE "LINKER:--gc-sections")
  endif()
endfunction()
