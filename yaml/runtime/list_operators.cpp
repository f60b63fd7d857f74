// Prints what libtorch itself registers, and what each of its mobile upgraders calls.
#include <torch/csrc/jit/mobile/upgrader_mobile.h>
#include <torch/csrc/jit/runtime/operator.h>

#include <iostream>

int main() {
  for (const auto& op : torch::jit::getAllOperators()) {
    std::cout << "operator " << op->schema().operator_name() << "\n";
  }
  for (const auto& [name, upgraders] : torch::jit::getOperatorVersionMapForMobile()) {
    for (const auto& upgrader : upgraders) {
      std::cout << "upgrader " << name << " " << upgrader.min_version << " "
                << upgrader.max_version;
      for (const auto& op : torch::jit::getUpgraderBytecodeList()[upgrader.index].operators) {
        std::cout << " " << c10::OperatorName(op.name, op.overload_name);
      }
      std::cout << "\n";
    }
  }
}
