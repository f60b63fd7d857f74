// Loads a generated library into a libtorch whose own entries for c10 operators are gone.
#pragma once

#include <dlfcn.h>
#include <torch/csrc/jit/runtime/operator.h>

#include <set>

using Operators = std::vector<std::shared_ptr<torch::jit::Operator>>;

// Returns the operators that the library registers.
inline Operators load_generated(const char* path) {
  const Operators stock = torch::jit::getAllOperators();
  for (const auto& op : stock) {
    if (op->isC10Op()) {
      torch::jit::deregisterOperator(op->schema());
    }
  }
  TORCH_CHECK(dlopen(path, RTLD_NOW), dlerror());
  const std::set<Operators::value_type> known(stock.begin(), stock.end());
  Operators added;
  for (const auto& op : torch::jit::getAllOperators()) {
    TORCH_CHECK(!op->isC10Op(), "the wheel still has ", op->schema());
    if (!known.count(op)) {
      added.push_back(op);
    }
  }
  return added;
}
