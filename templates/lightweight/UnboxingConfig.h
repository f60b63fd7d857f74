// Support code of aten-codegen: what every generated file needs to know of its surroundings.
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

// TORCH_API would not do: outside libtorch it is dllimport on Windows, which no definition may be.
#ifndef ATEN_CODEGEN_EXPORT
#define ATEN_CODEGEN_EXPORT C10_EXPORT
#endif

// For callers. On Windows a plain declaration reaches a static library and a DLL alike.
#ifdef _WIN32
#define ATEN_CODEGEN_API
#else
#define ATEN_CODEGEN_API ATEN_CODEGEN_EXPORT
#endif
