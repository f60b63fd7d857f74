// run_lite_model LIBRARY MODEL INPUTS OUTPUT: runs a model on generated wrappers alone.
#include "generated_library.h"

#include <torch/csrc/jit/mobile/import.h>
#include <torch/csrc/jit/serialization/pickle.h>

#include <fstream>
#include <iostream>

// The interpreter falls back on the dispatcher, which a lightweight build leaves empty. Here
// it is full, so each operator without a wrapper gets an entry that fails.
static void block_the_dispatcher() {
  auto& dispatcher = c10::Dispatcher::singleton();
  std::vector<c10::FunctionSchema> missing;
  for (const auto& name : dispatcher.getAllOpNames()) {
    const auto op = dispatcher.findSchema(name);
    if (op && !torch::jit::findOperatorFor(name)) {
      missing.push_back(op->schema());
    }
  }
  for (const auto& schema : missing) {
    const auto fail = [name = schema.operator_name()](torch::jit::Stack&) {
      TORCH_CHECK(false, "no wrapper for ", name);
    };
    torch::jit::registerOperator(
        torch::jit::Operator(
            schema.name(), schema.overload_name(), schema.arguments(), schema.returns(), fail,
            c10::AliasAnalysisKind::FROM_SCHEMA));
  }
}

int main(int, char** argv) try {
  load_generated(argv[1]);
  block_the_dispatcher();
  std::ifstream in(argv[3], std::ios::binary);
  const auto inputs = torch::jit::pickle_load({std::istreambuf_iterator<char>(in), {}});
  const c10::InferenceMode inference;
  auto model = torch::jit::_load_for_mobile(argv[2]);
  const auto bytes = torch::jit::pickle_save(model.forward(inputs.toTupleRef().elements().vec()));
  std::ofstream(argv[4], std::ios::binary).write(bytes.data(), bytes.size());
} catch (const c10::Error& error) {
  std::cerr << error.what_without_backtrace() << "\n";
  return 1;
}
