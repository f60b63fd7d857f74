cmake_minimum_required(VERSION 3.24)
project(executorch_example CXX)

find_package(Python REQUIRED COMPONENTS Interpreter)
find_package(AtenCodegen REQUIRED)
execute_process(
  COMMAND "${Python_EXECUTABLE}" -c "import executorch; print(*executorch.__path__)"
  OUTPUT_VARIABLE wheel OUTPUT_STRIP_TRAILING_WHITESPACE COMMAND_ERROR_IS_FATAL ANY)

add_custom_command(
  OUTPUT model.pte
  COMMAND Python::Interpreter "${CMAKE_CURRENT_SOURCE_DIR}/export.py" model.pte
  DEPENDS export.py VERBATIM)

aten_codegen_library(
  app_ops TARGET executorch
  KERNELS wheel_kernels.yaml "${wheel}/kernels/portable/functions.yaml"
  SELECT model.pte)
target_link_libraries(app_ops PUBLIC "${wheel}/lib/libexecutorch_kernels_optimized.so")

add_executable(app main.cpp only_our_wrappers.cpp)
target_link_libraries(app PRIVATE app_ops ${CMAKE_DL_LIBS})
