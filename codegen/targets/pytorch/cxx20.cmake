# The headers of recent torch releases need C++20. This file runs inside aten_codegen_library().

if(NOT DEFINED CMAKE_CXX_STANDARD)
  target_compile_features(${name} PUBLIC cxx_std_20)
endif()
