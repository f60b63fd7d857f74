// Support code of aten-codegen: the version checks and export macros that all generated files use.
#pragma once

#if !__has_include(<c10/core/SymBool.h>) && __has_include(<c10/core/TensorImpl.h>)
#error "aten-codegen's code needs the headers of torch 2.0 or later"
#include <stopping, because more errors would only hide that one>
#endif

#include <c10/macros/Export.h>

// Defined for torch 2.1 or later, where an IValue can hold a SymBool. The header tested for here
// was added in the same release.
#if __has_include(<c10/core/ConstantSymNodeImpl.h>)
#define ATEN_CODEGEN_BOXES_SYM_BOOL
#endif

// For definitions. TORCH_API would not do: outside libtorch it means dllimport on Windows.
#ifndef ATEN_CODEGEN_EXPORT
#define ATEN_CODEGEN_EXPORT C10_EXPORT
#endif

// For declarations. On Windows, a plain declaration works for both a static library and a DLL.
#ifdef _WIN32
#define ATEN_CODEGEN_API
#else
#define ATEN_CODEGEN_API ATEN_CODEGEN_EXPORT
#endif
