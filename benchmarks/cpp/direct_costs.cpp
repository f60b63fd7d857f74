// direct_costs MODEL: times small.pte on the interpreter and on the direct target, in ns.
//
// The interpreter starts with its file and buffers in memory. Both call the wheel's kernels.
#include <executorch/extension/data_loader/buffer_data_loader.h>
#include <executorch/runtime/executor/program.h>

#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <fstream>

#include "small.h"

using namespace executorch::runtime;

alignas(128) static uint8_t file[1 << 16], pool[1 << 16], arena[1 << 12];

static void require(bool holds) {
  if (!holds) {
    std::abort();
  }
}

template <class Action>
static double time_of(Action action) {
  constexpr int kRepeats = 50;
  const auto start = std::chrono::steady_clock::now();
  for (int i = 0; i < kRepeats; ++i) {
    action();
    asm volatile("" ::: "memory");
  }
  return std::chrono::duration<double, std::nano>(std::chrono::steady_clock::now() - start)
             .count() /
      kRepeats;
}

// Runs the two alternately, so that noise on the machine affects them equally.
template <class Theirs, class Ours>
static void compare(const char* name, Theirs theirs, Ours ours) {
  for (int turn = 0; turn < 100; ++turn) {
    const double their_time = time_of(theirs), our_time = time_of(ours);
    std::printf("theirs: %s %f\nours: %s %f\n", name, their_time, name, our_time);
  }
}

template <class Action>
static void with_loaded_method(size_t size, Action action) {
  executorch::extension::BufferDataLoader loader(file, size);
  const auto program = Program::load(&loader);
  MemoryAllocator allocator(sizeof pool, pool);
  Span<uint8_t> buffer(arena, sizeof arena);
  HierarchicalAllocator planned({&buffer, 1});
  MemoryManager memory(&allocator, &planned);
  auto method = program->load_method("forward", &memory);
  require(method.ok());
  action(*method);
}

int main(int, char** argv) {
  runtime_init();
  const size_t size = std::ifstream(argv[1], std::ios::binary)
                          .read(reinterpret_cast<char*>(file), sizeof file)
                          .gcount();
  float x[8] = {1, -2, 3, -4, 5, -6, 7, -8};
  int32_t sizes[] = {1, 8};
  executorch::aten::TensorImpl impl(executorch::aten::ScalarType::Float, 2, sizes, x);
  const executorch::aten::Tensor input(&impl);

  alignas(small::Forward) static uint8_t room[sizeof(small::Forward)];
  small::Forward* model = nullptr;
  compare(
      "ready", [&] { with_loaded_method(size, [](Method&) {}); },
      [&] { require((model = new (room) small::Forward)->input(0).numel() == 8); });
  with_loaded_method(size, [&](Method& method) {
    compare(
        "inference",
        [&] { require(method.set_input(input, 0) == Error::Ok && method.execute() == Error::Ok); },
        [&] { require(model->set_input(0, input) == Error::Ok && model->execute() == Error::Ok); });
    const void* theirs = method.get_output(0).toTensor().const_data_ptr();
    require(std::memcmp(theirs, model->output(0).const_data_ptr(), sizeof x) == 0);
  });
}
