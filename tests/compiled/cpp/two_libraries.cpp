// After each call, prints the arguments of the generated operators that are registered.
#include <torch/csrc/jit/runtime/operator.h>

#include <iostream>

void register_first();
namespace app::ops {
void second();
}

static void show() {
  for (const char* name : {"aten::relu", "aten::_test_string_default"}) {
    for (const auto& op : torch::jit::getAllOperatorsFor(c10::Symbol::fromQualString(name))) {
      if (op->isC10Op()) {
        continue;
      }
      for (const auto& argument : op->schema().arguments()) {
        const auto& value = argument.default_value();
        std::cout << argument.name() << (value ? "=" + value->toStringRef() : "") << ";";
      }
    }
  }
  std::cout << "|";
}

int main() {
  show();
  register_first();
  register_first();
  show();
  app::ops::second();
  show();
}
