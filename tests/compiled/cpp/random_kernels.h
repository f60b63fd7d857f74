// Runs kernel bodies without a runtime. Reads one call a line, and prints its error or outputs.
#pragma once

#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <initializer_list>
#include <vector>

enum class Dtype { Float, Double, Half, BFloat16, Int, Long, Byte, Char, Short, Bool };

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
  Tensor() : sizes_(read_int()) {
    for (int64_t& size : sizes_) {
      size = read_int();
      strides_.push_back(read_int());
    }
    bytes.resize(read_int());
    for (unsigned char& byte : bytes) byte = read_int();
  }
  void print() const {
    std::printf(" ");
    for (unsigned char byte : bytes) std::printf("%02x", byte);
  }

  int64_t dim() const { return sizes_.size(); }
  const std::vector<int64_t>& sizes() const { return sizes_; }
  const std::vector<int64_t>& strides() const { return strides_; }
  const void* const_data_ptr() const { return bytes.data(); }
  void* mutable_data_ptr() const { return bytes.data(); }

  std::vector<int64_t> sizes_, strides_;
  mutable std::vector<unsigned char> bytes;
};

// The test gives only arguments of the right layout, so every check passes.
struct Runtime {
  using Tensor = ::Tensor;
  using Dtype = ::Dtype;
  using Size = int64_t;
  using Others = std::initializer_list<const Tensor*>;
  using Name = const char*;
  static constexpr aten_codegen::py::Threads threads = nullptr;

  static Size size(const Tensor& t, int d) { return t.sizes()[d < 0 ? t.dim() + d : d]; }
  static int64_t number(Size size) { return size; }
  static int leading(const Tensor&, int) { return 0; }
  bool has_layout(Name, const Tensor&, int, bool, std::initializer_list<Dtype>, Name) const {
    return true;
  }
  bool has_leading(Name, int, Name, int) const { return true; }
  bool has_size(Name, const Tensor&, int, Size, Name) const { return true; }
  bool is_apart(Name, const Tensor&, Others) const { return true; }
  bool prepare(Name, Tensor&, Dtype, int, std::initializer_list<Size>, bool, Others) const {
    return true;
  }
  void shorten(Tensor&, int64_t own) const { length = own; }
  bool finish(const char* message) const { return !(error = message); }

  bool computes = true;
  mutable const char* error = "the body did not run";
  mutable long long length = -1;
};

template <class Kernel>
void call_once() {
  Tensor x, k, mask, bias, out, res, flags;
  const int64_t a = read_int();
  const double f = read_float();
  const bool p = read_int();
  Runtime runtime;
  Kernel::call(runtime, x, k, mask, bias.dim() ? &bias : nullptr, a, f, p, out, res, flags);
  std::printf("%s", runtime.error ? runtime.error : "ok");
  if (!runtime.error) std::printf(" %lld", runtime.length), out.print(), res.print(), flags.print();
  std::printf("\n");
  std::fflush(stdout); // So that a sanitizer's abort can be traced to its call.
}

template <class... Kernels>
[[noreturn]] void serve() {
  void (*const kernels[])() = {&call_once<Kernels>...};
  while (true) kernels[read_int()]();
}
