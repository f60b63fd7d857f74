// Stand-ins for kernels, which check and write all the memory that their arguments cover.
#include <sys/wait.h>
#include <unistd.h>

#include <cstdio>
#include <cstdlib>
#include <memory>
#include <vector>

#include "DirectInstance.h"

using namespace executorch::aten;
using executorch::runtime::Error;

constexpr int kOutside = 99;
struct Range {
  const uint8_t* start;
  size_t size;
  bool is_writable;
};
inline std::vector<Range> ranges;
inline int calls;

inline void check(const Tensor& tensor, bool writes) {
  const auto* data = tensor.const_data_ptr<uint8_t>();
  const auto holds = [&](const Range& range) {
    return data >= range.start && data + tensor.nbytes() <= range.start + range.size &&
        (range.is_writable || !writes);
  };
  if (tensor.numel() != 0 && std::none_of(ranges.begin(), ranges.end(), holds)) {
    _exit(kOutside);
  }
}

template <class T>
void touch(const T&) {}

inline void touch(const Tensor& tensor) {
  check(tensor, false);
}

// Resizes an out argument to its capacity, and then restores its sizes.
inline void touch(Tensor& out) {
  const std::vector<int32_t> sizes(out.sizes().begin(), out.sizes().end());
  const auto resize = [&](const std::vector<int32_t>& to) {
    return executorch::runtime::resize_tensor(out, ArrayRef<int32_t>(to.data(), to.size())) ==
        Error::Ok;
  };
  check(out, true);
  for (auto larger = sizes; !sizes.empty() && larger[0]++ < 100 && resize(larger);) {
    check(out, true);
  }
  resize(sizes);
  std::fill_n(out.mutable_data_ptr<uint8_t>(), out.nbytes(), calls % 2); // So both branches run.
}

template <class T>
void touch(const std::optional<T>& value) {
  value ? touch(*value) : void();
}

template <class T>
void touch(ArrayRef<T> items) {
  std::for_each(items.begin(), items.end(), [](const T& item) { touch(item); });
}

template <class... Arguments>
void touch_all(Arguments&... arguments) {
  (touch(arguments), ...);
  if (++calls > 1000) {
    _exit(0); // A damaged loop need not end.
  }
}

// Runs a method in a process of its own, and prints how that ended.
template <class Method>
void try_method(const char* name, const uint8_t* weights, size_t weight_bytes) {
  std::fflush(stdout);
  if (fork() == 0) {
    alarm(2);
    Method* method = new Method(); // A std::unique_ptr for each class would compile slowly.
    ranges = {
        {reinterpret_cast<uint8_t*>(method), Method::kArenaBytes, true},
        {weights, weight_bytes, false}};
    for (size_t i = 0; i != Method::kInputs + Method::kOutputs; ++i) {
      const bool is_input = i + 1 <= Method::kInputs;
      const auto value =
          is_input ? method->input_value(i) : method->output_value(i - Method::kInputs);
      if (value.isTensor() && !value.toTensor().const_data_ptr()) {
        const Tensor& tensor = value.toTensor();
        std::vector<int32_t> sizes(tensor.sizes().begin(), tensor.sizes().end());
        if (is_input && tensor.shape_dynamism() != TensorShapeDynamism::STATIC && !sizes.empty()) {
          sizes[0] /= 2; // The buffer is then smaller than the bound.
        }
        TensorImpl given(
            tensor.scalar_type(), sizes.size(), sizes.data(), nullptr,
            const_cast<uint8_t*>(tensor.dim_order().data()));
        given.set_data(std::calloc(given.nbytes() + 1, 1));
        ranges.push_back({given.data<uint8_t>(), given.nbytes(), true});
        (void)(is_input
                   ? method->set_input(i, Tensor(&given))
                   : method->set_output(i - Method::kInputs, given.mutable_data(), given.nbytes()));
      }
    }
    for (int run = 0; run < 3 && method->execute() == Error::Ok; ++run) {
      for (size_t i = 0; i != Method::kOutputs; ++i) {
        const auto value = method->output_value(i);
        value.isTensor() ? touch(value.toTensor()) : void();
      }
    }
    _exit(0);
  }
  int status;
  wait(&status);
  const bool is_fine = status == 0 || (WIFSIGNALED(status) && WTERMSIG(status) == SIGALRM);
  std::printf("%s %s\n", name, is_fine ? "inside" : "FAILED");
}
