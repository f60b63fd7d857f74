# A directory with the same compiler flags as that of the target `owner`, which CMake has finished
# reading. KernelTargets.cmake adds it once for each such target, to hold the library `objects`.

get_property(folder TARGET ${owner} PROPERTY BINARY_DIR)
get_directory_property(CMAKE_BUILD_TYPE DIRECTORY "${folder}" DEFINITION CMAKE_BUILD_TYPE)
string(TOUPPER "${CMAKE_BUILD_TYPE};${CMAKE_CONFIGURATION_TYPES}" configurations)
list(TRANSFORM configurations PREPEND FLAGS_)
foreach(language C CXX ASM OBJC OBJCXX CUDA)
  get_directory_property(is_enabled DIRECTORY "${folder}" DEFINITION CMAKE_${language}_COMPILER_LOADED)
  if(is_enabled AND NOT CMAKE_${language}_COMPILER_LOADED)
    enable_language(${language})
  endif()
  foreach(flags FLAGS ${configurations})
    set(variable CMAKE_${language}_${flags})
    get_directory_property(${variable} DIRECTORY "${folder}" DEFINITION ${variable})
  endforeach()
endforeach()
get_property(definitions DIRECTORY "${folder}" PROPERTY COMPILE_DEFINITIONS)
set_property(DIRECTORY PROPERTY COMPILE_DEFINITIONS "${definitions}")

_aten_codegen_add_kernel_objects(${objects} ${owner} "${units}")
