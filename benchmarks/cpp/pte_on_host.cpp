// Prints the best time of a program on the wheel's runtime, with one thread, in microseconds.
// usage: pte_on_host MODEL INPUT OUTPUT
#include <executorch/extension/module/module.h>
#include <executorch/extension/tensor/tensor.h>
#include <executorch/extension/threadpool/threadpool_guard.h>

#include <algorithm>
#include <chrono>
#include <cstdio>
#include <fstream>

using namespace executorch;
using Clock = std::chrono::steady_clock;

int main(int, char** paths) {
  extension::threadpool::NoThreadPoolGuard one_thread;
  extension::Module model(paths[1]);
  const auto sizes = model.method_meta("forward")->input_tensor_meta(0)->sizes();
  const auto input = extension::empty({sizes.begin(), sizes.end()});
  std::ifstream(paths[2], std::ios::binary).read(input->mutable_data_ptr<char>(), input->nbytes());
  Clock::duration best = std::chrono::hours(1);
  for (const auto end = Clock::now() + std::chrono::milliseconds(300);;) {
    const auto start = Clock::now();
    const auto outputs = model.forward(*input);
    best = std::min(best, Clock::now() - start);
    if (!outputs.ok()) return 1;
    if (Clock::now() > end) {
      const auto& output = outputs->at(0).toTensor();
      std::ofstream(paths[3], std::ios::binary).write(output.const_data_ptr<char>(), output.nbytes());
      std::printf("time %f\n", std::chrono::duration<double, std::micro>(best).count());
      return 0;
    }
  }
}
