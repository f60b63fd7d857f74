#include <algorithm>
#include <cstdio>

#include "gate.h"

static gate::Forward model;

int main() {
  const float x[] = {-1.0f, 0.5f, 1.0f};
  std::copy_n(x, 3, model.input(0).mutable_data_ptr<float>());
  if (const auto error = model.execute(); error != executorch::runtime::Error::Ok) {
    std::fprintf(stderr, "%s failed with error 0x%x\n", model.failed_operator(), unsigned(error));
    return 1;
  }
  const float* y = model.output(0).const_data_ptr<float>();
  std::printf("result: %.4f %.4f %.4f\n", y[0], y[1], y[2]);
  std::printf("RAM: %zu bytes, weights: %zu bytes\n", sizeof model, gate::kWeightBytes);
}
