// Support code of aten-codegen: the version checks and export macros that all generated files use.
#pragma once

#if !__has_include(<c10/core/SymBool.h>) && __has_include(<c10/core/TensorImpl.h>)
#error "aten-codegen's code needs the headers of torch 2.0 or later"
#include <stopping, because more errors would only hide that one>
#endif

#include <c10/macros/Export.h>

// An IValue can hold a SymBool from torch 2.1 on, which also brought this header.
#if __has_include(<c10/core/ConstantSymNodeImpl.h>)
#define ATEN_CODEGEN_BOXES_SYM_BOOL
#endif

// Not TORCH_API: outside libtorch, that is dllimport on Windows, which a definition cannot have.
#ifndef ATEN_CODEGEN_EXPORT
#define ATEN_CODEGEN_EXPORT C10_EXPORT
#endif

// For declarations. On Windows, a plain declaration works for both a static library and a DLL.
#ifdef _WIN32
#define ATEN_CODEGEN_API
#else
#define ATEN_CODEGEN_API ATEN_CODEGEN_EXPORT
#endif
