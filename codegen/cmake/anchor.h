// The linker is asked for this symbol, so that it takes the registrations out of an archive.
#pragma once

extern "C" {
#ifdef __GNUC__
__attribute__((visibility("default")))
#endif
extern char ATEN_CODEGEN_ANCHOR;
char ATEN_CODEGEN_ANCHOR = 0;
}
