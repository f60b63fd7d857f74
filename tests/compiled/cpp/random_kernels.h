// Runs kernel bodies without a runtime. Reads one call a line, and prints its error or outputs.
#pragma once

#include <cstdint>
#include <cstdio>
#include <cstdlib>

enum class Dtype { Float, Double, Int, Long, Byte, Char, Bool };

inline int64_t read_int() {
  long long value;
  if (std::scanf("%lld", &value) != 1) std::exit(std::feof(stdin) ? 0 : 1);
  return value;
}

inline double read_float() {
  double value;
  if (std::scanf("%lf", &value) != 1) std::exit(1);
  return value;
}

struct Tensor {
  Tensor() : rank(read_int()) {
    for (int d = 0; d < rank; ++d) {
      sizes_[d] = read_int();
      strides_[d] = read_int();
    }
    length = read_int();
    for (int i = 0; i < length; ++i) bytes[i] = read_int();
  }
  void print() const {
    std::printf(" ");
    for (int i = 0; i < length; ++i) std::printf("%02x", bytes[i]);
  }

  int64_t dim() const { return rank; }
  const int64_t* sizes() const { return sizes_; }
  const int64_t* strides() const { return strides_; }
  const void* const_data_ptr() const { return bytes; }
  void* mutable_data_ptr() const { return bytes; }

  int64_t rank, length, sizes_[2], strides_[2];
  alignas(8) mutable unsigned char bytes[1024];
};

// The test gives only arguments of the right layout, so every check passes.
struct Runtime {
  using Tensor = ::Tensor;
  using Dtype = ::Dtype;
  template <class T>
  using List = const T (&)[8];
  using Name = const char*;

  static int64_t size(const Tensor& tensor, int d) { return tensor.sizes()[d]; }
  bool has_layout(Name, const Tensor&, int, List<Dtype>, Name) const { return true; }
  bool has_size(Name, const Tensor&, int, int64_t, Name) const { return true; }
  bool prepare(Name, Tensor&, Dtype, List<int64_t>, List<const Tensor*>) const { return true; }
  void finish(const char* message) const { error = message; }

  bool computes = true;
  mutable const char* error = "the body did not run";
};

template <class... Kernels>
[[noreturn]] void serve() {
  using In = const Tensor&;
  using Call = void(const Runtime&, In, In, In, int64_t, double, bool, Tensor&, Tensor&, Tensor&);
  Call* const kernels[] = {&Kernels::template call<Runtime>...};
  while (true) {
    const auto kernel = kernels[read_int()];
    Tensor x, k, mask, out, res, flags;
    const int64_t a = read_int();
    const double f = read_float();
    const bool p = read_int();
    Runtime runtime;
    kernel(runtime, x, k, mask, a, f, p, out, res, flags);
    std::printf("%s", runtime.error ? runtime.error : "ok");
    if (!runtime.error) out.print(), res.print(), flags.print();
    std::printf("\n");
    std::fflush(stdout); // So that a sanitizer's abort can be traced to its call.
  }
}
