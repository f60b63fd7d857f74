#include <executorch/extension/module/module.h>
#include <executorch/extension/tensor/tensor.h>

#include <cstdio>

int main(int argc, char** argv) {
  if (argc != 2) {
    std::fprintf(stderr, "usage: %s MODEL\n", argv[0]);
    return 2;
  }
  float x[] = {-1.0f, 0.5f, 1.0f};
  executorch::extension::Module model(argv[1]);
  const auto outputs = model.forward(executorch::extension::from_blob(x, {3}));
  if (!outputs.ok()) {
    std::fprintf(stderr, "the model failed with error 0x%x\n", unsigned(outputs.error()));
    return 1;
  }
  const float* values = outputs->at(0).toTensor().const_data_ptr<float>();
  std::printf("result: %.4f %.4f %.4f\n", values[0], values[1], values[2]);
}
