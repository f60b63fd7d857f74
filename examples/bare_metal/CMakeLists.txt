cmake_minimum_required(VERSION 3.24)
project(bare_metal C)

find_package(AtenCodegen REQUIRED)
aten_codegen_library(wake TARGET c SELECT wake.pte)

add_executable(app main.c board.c)
target_link_libraries(app PRIVATE wake)
target_link_options(app PRIVATE "-T${CMAKE_CURRENT_SOURCE_DIR}/board.ld")
