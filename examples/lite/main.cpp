#include <ATen/ops/ones.h>
#include <torch/csrc/jit/mobile/import.h>
#include <torch/csrc/jit/runtime/operator.h>

#include <cstdio>

// A stock libtorch registers every operator itself, and the interpreter would prefer those entries.
// A build with USE_LIGHTWEIGHT_DISPATCH does not need this function.
static void prefer_generated_wrappers() {
  for (const auto& op : torch::jit::getAllOperators()) {
    const auto name = op->schema().operator_name();
    if (!op->isC10Op() && c10::Dispatcher::singleton().findSchema(name)) {
      torch::jit::deregisterOperator(op->schema()); // Removes the first match, which is libtorch's.
      TORCH_CHECK(torch::jit::findOperatorFor(name) == op);
      std::printf("generated wrapper: %s\n", c10::toString(name).c_str());
    }
  }
}

int main(int argc, char** argv) {
  if (argc != 2) {
    std::fprintf(stderr, "usage: %s MODEL\n", argv[0]);
    return 2;
  }
  prefer_generated_wrappers();
  const c10::InferenceMode inference;
  auto model = torch::jit::_load_for_mobile(argv[1]);
  const at::Tensor result = model.forward({at::ones({1, 1, 4, 4})}).toTensor();
  const float* values = result.const_data_ptr<float>();
  std::printf("result: %.4f %.4f %.4f\n", values[0], values[1], values[2]);
}
