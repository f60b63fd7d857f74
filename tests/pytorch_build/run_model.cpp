// Runs a lite model on the floats of a file, and prints the result: run_model MODEL INPUT SIZE...
#include <ATen/ATen.h>
#include <torch/csrc/jit/mobile/import.h>

#include <cstdio>
#include <fstream>
#include <optional>

int main(int argc, char** argv) {
  std::optional<torch::jit::mobile::Module> module;
  try {
    module = torch::jit::_load_for_mobile(argv[1]);
  } catch (const c10::Error& error) {
    std::puts(error.what_without_backtrace());
    return 3;
  }
  std::vector<int64_t> sizes;
  for (int i = 3; i < argc; ++i) {
    sizes.push_back(std::stoll(argv[i]));
  }
  at::Tensor input = at::empty(sizes);
  std::ifstream(argv[2], std::ios::binary).read(static_cast<char*>(input.data_ptr()), input.nbytes());
  at::Tensor output = module->forward({input}).toTensor().contiguous();
  for (int64_t i = 0; i < output.numel(); ++i) {
    std::printf("%.9g\n", output.data_ptr<float>()[i]);
  }
}
