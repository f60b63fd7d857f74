// run_renamed MODEL NAMESPACE...: runs a model with each kernel from the first namespace that
// has the operator. `a7::aten__add.out` stands for `aten::add.out`. Prints the error.
#include <executorch/extension/module/module.h>
#include <executorch/extension/tensor/tensor.h>
#include <executorch/runtime/kernel/operator_registry.h>

#include <cstdio>
#include <map>

using namespace executorch;

int main(int argc, char** argv) {
  static std::map<std::string, runtime::OpFunction> served;
  for (int i = 2; i < argc; ++i) {
    const std::string prefix = std::string(argv[i]) + "::";
    for (const auto& kernel : runtime::get_registered_kernels()) {
      if (std::string name = kernel.name_; name.rfind(prefix, 0) == 0) {
        name.erase(0, prefix.size());
        served.emplace(name.replace(name.find("__"), 2, "::"), kernel.op_);
      }
    }
  }
  for (const auto& [name, function] : served) {
    (void)runtime::register_kernel(runtime::Kernel(name.c_str(), function));
  }
  extension::Module model(argv[1]);
  const auto outputs = model.forward(extension::ones({2, 4, 4, 4}));
  std::printf("%x", unsigned(outputs.ok() ? runtime::Error::Ok : outputs.error()));
}
