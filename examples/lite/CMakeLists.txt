cmake_minimum_required(VERSION 3.24)
project(lite_example CXX)

find_package(Python REQUIRED COMPONENTS Interpreter)
find_package(AtenCodegen REQUIRED)

add_custom_command(
  OUTPUT model.ptl
  COMMAND Python::Interpreter "${CMAKE_CURRENT_SOURCE_DIR}/export.py" model.ptl
  DEPENDS export.py VERBATIM)

aten_codegen_library(app_ops SELECT model.ptl)

add_executable(app main.cpp)
target_link_libraries(app PRIVATE app_ops)
