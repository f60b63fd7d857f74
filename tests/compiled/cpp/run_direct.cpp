// Does what run_pte.cpp does, for the direct target's `model.h`.
#include <fstream>
#include <string>

#include "model.h"

int main(int, char** argv) {
  executorch::runtime::runtime_init();
  const std::string path = argv[1];
  static model::Forward forward;
  for (size_t i = 0; i < forward.kInputs; ++i) {
    auto tensor = forward.input(i);
    std::ifstream(path + ".in" + std::to_string(i), std::ios::binary)
        .read(tensor.mutable_data_ptr<char>(), tensor.nbytes());
  }
  if (forward.execute() != executorch::runtime::Error::Ok) {
    return 1;
  }
  for (size_t i = 0; i < forward.kOutputs; ++i) {
    const auto tensor = forward.output(i);
    std::ofstream(path + ".out" + std::to_string(i), std::ios::binary)
        .write(tensor.const_data_ptr<char>(), tensor.nbytes());
  }
}
