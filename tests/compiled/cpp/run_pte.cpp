// run_pte MODEL: reads raw tensors from MODEL.in0 and so on, and writes MODEL.out0 and so on.
#include <executorch/extension/module/module.h>
#include <executorch/extension/tensor/tensor.h>

#include <cstdio>
#include <fstream>

using namespace executorch;

int main(int, char** argv) {
  const std::string path = argv[1];
  extension::Module model(path);
  if (const auto error = model.load_method("forward"); error != runtime::Error::Ok) {
    std::fprintf(stderr, "load failed: 0x%x\n", unsigned(error));
    return 1;
  }
  const auto meta = model.method_meta("forward");
  std::vector<extension::TensorPtr> tensors;
  std::vector<runtime::EValue> inputs;
  for (size_t i = 0; i < meta->num_inputs(); ++i) {
    const auto info = meta->input_tensor_meta(i);
    const auto& tensor = tensors.emplace_back(
        extension::empty({info->sizes().begin(), info->sizes().end()}, info->scalar_type()));
    std::ifstream(path + ".in" + std::to_string(i), std::ios::binary)
        .read(tensor->mutable_data_ptr<char>(), tensor->nbytes());
    inputs.emplace_back(*tensor);
  }
  const auto outputs = model.forward(inputs);
  if (!outputs.ok()) {
    std::fprintf(stderr, "run failed: 0x%x\n", unsigned(outputs.error()));
    return 1;
  }
  for (size_t i = 0; i < outputs->size(); ++i) {
    const auto& tensor = outputs->at(i).toTensor();
    std::ofstream(path + ".out" + std::to_string(i), std::ios::binary)
        .write(tensor.const_data_ptr<char>(), tensor.nbytes());
  }
}
