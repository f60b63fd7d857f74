// lite_costs load LIBRARY: milliseconds to load and register.
// lite_costs calls LIBRARY...: nanoseconds for each call, through libtorch's own boxed path
// (contender 0) and through each library.
#include "idle_calls.h"

#include <dlfcn.h>
#include <torch/csrc/jit/runtime/operator.h>

#include <chrono>
#include <iostream>

using torch::jit::getAllOperatorsFor;

template <class Action>
static double seconds(Action action) {
  const auto start = std::chrono::steady_clock::now();
  action();
  return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
}

// Runs the contenders alternately, so that noise affects them equally. Filling and emptying the
// stacks is not timed, and is done in batches that fit in the CPU cache.
static void time_calls(const idle::Call& call) {
  std::vector<torch::jit::Operation> contenders;
  for (const auto& op : getAllOperatorsFor(c10::Symbol::fromQualString(call.name.name))) {
    if (op->schema().operator_name() == call.name) {
      contenders.push_back(op->getOperation());
    }
  }
  const c10::impl::IncludeDispatchKeyGuard guard(idle::kKey);
  std::vector<torch::jit::Stack> stacks(100);
  std::vector<std::vector<double>> times(contenders.size());
  for (size_t turn = 0; turn < 1500 * contenders.size(); ++turn) {
    auto& operation = contenders[turn % contenders.size()];
    std::fill(stacks.begin(), stacks.end(), call.arguments);
    times[turn % contenders.size()].push_back(seconds([&] {
      for (auto& stack : stacks) {
        operation(stack);
      }
    }));
  }
  for (size_t i = 0; i < times.size(); ++i) {
    std::sort(times[i].begin(), times[i].end());
    const double median = times[i][times[i].size() / 2];
    std::cout << i << " " << call.name << " " << median / stacks.size() * 1e9 << "\n";
  }
}

int main(int argc, char** argv) {
  torch::jit::getAllOperators(); // Completes libtorch's pending registrations before timing.
  const double load = seconds([&] {
    for (int i = 2; i < argc; ++i) {
      TORCH_CHECK(dlopen(argv[i], RTLD_LAZY | RTLD_LOCAL), dlerror());
    }
  });
  if (std::string(argv[1]) == "load") {
    std::cout << "load " << load * 1e3 << "\n";
    return 0;
  }
  for (const auto& call : idle::common_calls()) {
    time_calls(call);
  }
}
