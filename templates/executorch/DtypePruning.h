// Support code of aten-codegen: leaves the dtypes that no model needs out of ExecuTorch's switches.
//
// Include it before any other header of a kernel's file: `-include DtypePruning.h`. It replaces the
// two macros that every ET_SWITCH_ is made of, so a dropped case costs no compile time either.
#pragma once

#ifdef __cplusplus

#if !__has_include(<torch/headeronly/util/Half.h>) && __has_include(<c10/util/Half.h>)
#error "aten-codegen's code needs the headers of ExecuTorch 1.0 or later"
#include <stopping, because more errors would only hide that one>
#endif

#ifndef EXECUTORCH_SELECTIVE_BUILD_DTYPE
#define EXECUTORCH_SELECTIVE_BUILD_DTYPE // Makes ExecuTorch use our should_include_kernel_dtype.
#endif

// newlib defines PRIi64 only if its own <stdint.h> was included before <inttypes.h>. Debian's cross
// compiler finds a different <stdint.h>, so include <stdio.h>, which has newlib's definitions too.
#include <stdio.h>

#include <executorch/runtime/core/exec_aten/util/scalar_type_util.h>
#include <executorch/runtime/platform/abort.h>
#include <executorch/runtime/platform/log.h>

#include "selected_op_variants.h"

#ifdef ATEN_CODEGEN_PRUNES_DTYPES

#if defined(__GNUC__)
// The bit mask of the dtypes that are kept for a switch's label, such as "add.out". A label that is
// known only at run time gets the dtypes of all operators.
#define ATEN_CODEGEN_DTYPES_OF(label)                                                       \
  (__builtin_constant_p(::aten_codegen::kept_dtypes(label)) ? ::aten_codegen::kept_dtypes(label) \
                                                            : ::aten_codegen::kKeptDtypes)
// Dropping cases leaves some code unused and switches incomplete, so turn those warnings off.
#pragma GCC diagnostic ignored "-Wswitch-enum"
#pragma GCC diagnostic ignored "-Wunused-function"
#pragma GCC diagnostic ignored "-Wunused-local-typedefs"
#pragma GCC diagnostic ignored "-Wunused-parameter"
#pragma GCC diagnostic ignored "-Wunused-variable"
#pragma GCC diagnostic ignored "-Wunused-const-variable"
#if !defined(__clang__) || __clang_major__ >= 13
#pragma GCC diagnostic ignored "-Wunused-but-set-parameter"
#pragma GCC diagnostic ignored "-Wunused-but-set-variable"
#endif
#if defined(__clang__)
#pragma GCC diagnostic ignored "-Wunneeded-internal-declaration"
#pragma GCC diagnostic ignored "-Wunused-lambda-capture"
#endif
#else
#define ATEN_CODEGEN_DTYPES_OF(label) ::aten_codegen::kKeptDtypes
#endif

// A pruned dtype aborts, as with ExecuTorch's own check, because some helpers would otherwise call
// a null pointer. A dtype that the kernel never supported only fails the call.
#undef ET_INTERNAL_SWITCH
#define ET_INTERNAL_SWITCH(TYPE, CONTEXT, NAME, ...)                                       \
  [&] {                                                                                    \
    const ::executorch::aten::ScalarType _st = TYPE;                                       \
    constexpr unsigned long long et_kept_dtypes = ATEN_CODEGEN_DTYPES_OF(NAME);            \
    [[maybe_unused]] const char* et_switch_name = NAME;                                    \
    switch (_st) {                                                                         \
      __VA_ARGS__                                                                          \
      default:                                                                             \
        break;                                                                             \
    }                                                                                      \
    if (!(et_kept_dtypes >> static_cast<int>(_st) & 1)) {                                  \
      ET_LOG(                                                                              \
          Error, "%s was built without the dtype %s; see aten-codegen's --keep-dtypes",    \
          et_switch_name, ::executorch::runtime::toString(_st));                           \
      ::executorch::runtime::runtime_abort();                                              \
    }                                                                                      \
    ET_LOG(Error, "%s does not take %s", et_switch_name, ::executorch::runtime::toString(_st)); \
    CONTEXT.fail(::executorch::runtime::Error::InvalidArgument);                           \
  }()

#define ATEN_CODEGEN_DROP_CASE(...)
#define ATEN_CODEGEN_KEEP_CASE(DTYPE, ALIAS, ...)                                        \
  case DTYPE:                                                                            \
    if constexpr (et_kept_dtypes >> static_cast<int>(DTYPE) & 1) {                       \
      using ALIAS [[maybe_unused]] =                                                     \
          typename ::executorch::runtime::ScalarTypeToCppType<DTYPE>::type;              \
      return __VA_ARGS__();                                                              \
    }                                                                                    \
    break;

// Picks DROP_CASE or KEEP_CASE for a dtype. For a dropped dtype, <dtype>_ATEN_CODEGEN_IS_DROPPED
// expands to a comma. That adds an argument, so the third is DROP_CASE instead of KEEP_CASE.
#define ATEN_CODEGEN_THIRD(first, second, third, ...) third
#define ATEN_CODEGEN_CASE_FOR(...) \
  ATEN_CODEGEN_THIRD(__VA_ARGS__, ATEN_CODEGEN_DROP_CASE, ATEN_CODEGEN_KEEP_CASE, )
#undef ET_INTERNAL_SWITCH_CASE
#define ET_INTERNAL_SWITCH_CASE(DTYPE, ALIAS, ...) \
  ATEN_CODEGEN_CASE_FOR(DTYPE##_ATEN_CODEGEN_IS_DROPPED)(DTYPE, ALIAS, __VA_ARGS__)

#endif // ATEN_CODEGEN_PRUNES_DTYPES
#endif // __cplusplus
