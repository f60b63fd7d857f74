// CMake passes this symbol to the linker's -u, so that it keeps this object file from an archive.
#pragma once

extern "C" {
#ifdef __GNUC__
__attribute__((visibility("default")))
#endif
extern char ATEN_CODEGEN_ANCHOR;
char ATEN_CODEGEN_ANCHOR = 0;
}
