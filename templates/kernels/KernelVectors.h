// Support code of aten-codegen: compiles a kernel written in Python for the vector instructions
// that ATEN_CODEGEN_VECTORS names. Without that macro, it is portable C++.
#pragma once

#include <cstdlib>
#include <cstring>

#if !defined(ATEN_CODEGEN_VECTORS) || !defined(__x86_64__) || !defined(__GNUC__)
#undef ATEN_CODEGEN_VECTORS
#endif

namespace aten_codegen::py {

// The variants in which a kernel's body is compiled. kStrided takes any strides. The others need
// each tensor's last stride to be 1, and differ in their vector instructions.
enum class Path { kStrided, kPortable, kAvx2, kAvx512 };

// Calls `work`, compiled without extra instruction sets. It is never inlined: in one function with
// the argument checks, the body's loops would have fewer registers.
template <class Work, class... Arguments>
[[gnu::noinline, gnu::flatten]] const char* portably(Work work, Arguments... arguments) {
  return work(arguments...);
}

#ifdef ATEN_CODEGEN_VECTORS
enum class Vectors { kPortable, kAvx2, kAvx512, kChosenAtRunTime };

#define ATEN_CODEGEN_WITH(name, features)                                  \
  template <class Work, class... Arguments>                                \
  [[gnu::noinline, gnu::flatten, gnu::target(features)]] const char* name( \
      Work work, Arguments... arguments) {                                 \
    return work(arguments...);                                             \
  }
// Fused multiply-add rounds differently from Python, and AVX-512 implies it. So a kernel without
// `fastmath=True` uses neither, and runs through `with_exact_avx2`.
ATEN_CODEGEN_WITH(with_exact_avx2, "avx2,f16c")
ATEN_CODEGEN_WITH(with_avx2, "avx2,f16c,fma")
ATEN_CODEGEN_WITH(with_avx512, "avx512f,avx512bw,avx512dq,avx512vl,f16c,fma")
#undef ATEN_CODEGEN_WITH

// Returns the widest instructions that the processor has and ATEN_CPU_CAPABILITY allows. Like
// PyTorch, it assumes that a processor with AVX2 has F16C.
inline Vectors available_vectors() {
  static const Vectors found = [] {
    const char* limit = std::getenv("ATEN_CPU_CAPABILITY");
    const auto is = [&](const char* name) { return limit && !std::strcmp(limit, name); };
    if (is("default") || !__builtin_cpu_supports("avx2") || !__builtin_cpu_supports("fma")) {
      return Vectors::kPortable;
    }
    const bool has_avx512 = __builtin_cpu_supports("avx512bw") &&
        __builtin_cpu_supports("avx512dq") && __builtin_cpu_supports("avx512vl");
    return has_avx512 && !is("avx2") ? Vectors::kAvx512 : Vectors::kAvx2;
  }();
  return found;
}
#endif

// Calls the first argument with the others, compiled with the vector instructions of `P`.
template <bool Fastmath, Path P, class... Call>
const char* on_path(const Call&... call) {
#ifdef ATEN_CODEGEN_VECTORS
  if constexpr (P == Path::kAvx512) {
    return with_avx512(call...);
  } else if constexpr (P == Path::kAvx2 && Fastmath) {
    return with_avx2(call...);
  } else if constexpr (P == Path::kAvx2) {
    return with_exact_avx2(call...);
  } else
#endif
    return portably(call...);
}

} // namespace aten_codegen::py
