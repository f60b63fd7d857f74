# Options that compilers spell differently. clang-cl has the ID Clang, and the options of MSVC.

# Sets `result` to the further arguments, as options that apply only to g++-style C++ compilers.
function(_aten_codegen_gnu_options result)
  set(${result} "" PARENT_SCOPE)
  if(NOT MSVC)
    set(${result} "$<$<COMPILE_LANG_AND_ID:CXX,GNU,Clang,AppleClang,ARMClang>:${ARGN}>" PARENT_SCOPE)
  endif()
endfunction()

# Sets `result` to the options that include `header` before a C++ file's first line.
function(_aten_codegen_include_first header result)
  _aten_codegen_gnu_options(options -include "${header}")
  if(MSVC)
    set(options "$<$<COMPILE_LANGUAGE:CXX>:/FI${header}>")
  endif()
  set(${result} "${options}" PARENT_SCOPE)
endfunction()

# Lets the linker drop each function and variable that nothing uses.
function(_aten_codegen_split_sections target)
  _aten_codegen_gnu_options(options -ffunction-sections -fdata-sections)
  string(REPLACE "_ID:CXX," "_ID:C," for_c "${options}")
  target_compile_options(${target} PRIVATE "${options}" "${for_c}")
endfunction()
