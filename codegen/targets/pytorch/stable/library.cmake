# Completes the library of the stable target. This file runs inside aten_codegen_library().

set_property(TARGET ${name} PROPERTY _ATEN_CODEGEN_NEEDS_NO_HEADERS TRUE)
target_link_libraries(${name} PUBLIC ${CMAKE_DL_LIBS})
