cmake_minimum_required(VERSION 3.24)
project(direct CXX)

find_package(AtenCodegen REQUIRED)
aten_codegen_library(
  gate TARGET direct SELECT gate.pte
  KERNELS ../small_binary/kernels/kernels.yaml KERNEL_SOURCES ../small_binary/kernels
  NARROW_DTYPES *)

add_executable(app main.cpp)
target_link_libraries(app PRIVATE gate)
