cmake_minimum_required(VERSION 3.24)
project(small_binary CXX)

find_package(AtenCodegen REQUIRED)
aten_codegen_library(
  app_ops TARGET executorch SELECT model.pte KERNELS kernels/kernels.yaml KERNEL_SOURCES kernels
  NARROW_DTYPES *)

add_executable(app main.cpp)
target_link_libraries(app PRIVATE app_ops)
