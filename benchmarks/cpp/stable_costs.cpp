// Times a call made in three ways: through StableOps.h, boxed with torch's conversions, and unboxed.
#include "StableOps.h"

#include <torch/csrc/stable/ops.h>

#include <chrono>
#include <cstdio>
#include <functional>

namespace aten = aten_codegen::stable;
using torch::headeronly::IntHeaderOnlyArrayRef;
using torch::stable::Tensor;

void call_unboxed(int which);

template <class Result, class... Slots>
Result by_hand(const char* name, const char* overload, Slots... slots) {
  std::array<StableIValue, sizeof...(slots)> stack{slots...};
  TORCH_ERROR_CODE_CHECK(torch_call_dispatcher(name, overload, stack.data(), TORCH_ABI_VERSION));
  return torch::stable::detail::to<Result>(stack[0]);
}

// Runs the variants alternately in short bursts, and prints the best time of each.
void compare(const char* name, std::function<void()> generated, std::function<void()> boxed) {
  static int which = 0;
  const std::function<void()> ways[] = {generated, boxed, [] { call_unboxed(which); }};
  double best[] = {1e9, 1e9, 1e9};
  for (int burst = 0; burst < 300; ++burst) {
    const auto start = std::chrono::steady_clock::now();
    for (int call = 0; call < 500; ++call) ways[burst % 3]();
    const std::chrono::duration<double, std::nano> time = std::chrono::steady_clock::now() - start;
    best[burst % 3] = std::min(best[burst % 3], time.count() / 500);
  }
  std::printf("%s generated %f\n%s boxed by hand %f\n", name, best[0], name, best[1]);
  std::printf("%s at::_ops %f\n", name, best[2]);
  ++which;
}

int main() {
  namespace box = torch::stable::detail;
  const Tensor x = torch::stable::full({4}, 1.0);
  const std::vector<Tensor> pair{x, x};
  const std::array<int64_t, 2> square{2, 2};
  const std::array<int64_t, 1> first{0};
  compare(
      "is_same_size", [&] { aten::is_same_size(x, x); },
      [&] { by_hand<bool>("aten::is_same_size", "", box::from(x), box::from(x)); });
  compare(
      "view", [&] { aten::view(x, square); },
      [&] { by_hand<Tensor>("aten::view", "", box::from(x), box::from(IntHeaderOnlyArrayRef(square))); });
  compare(
      "mul.Tensor", [&] { aten::mul_Tensor(x, x); },
      [&] { by_hand<Tensor>("aten::mul", "Tensor", box::from(x), box::from(x)); });
  compare(
      "cat", [&] { aten::cat(pair); },
      [&] {
        const torch::headeronly::HeaderOnlyArrayRef<Tensor> list(pair);
        by_hand<Tensor>("aten::cat", "", box::from(list), box::from(int64_t(0)));
      });
  compare(
      "sum.dim_IntList", [&] { aten::sum_dim_IntList(x, first); },
      [&] {
        const std::optional<IntHeaderOnlyArrayRef> dims(first);
        by_hand<Tensor>(
            "aten::sum", "dim_IntList", box::from(x), box::from(dims), box::from(false),
            box::from(std::nullopt));
      });
}
