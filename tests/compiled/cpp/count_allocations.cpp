// count_allocations LIBRARY: prints how often each boxed call to an idle kernel allocates.
#include "../../../benchmarks/cpp/idle_calls.h"
#include "generated_library.h"

#include <iostream>

// operator new and c10::SmallVector allocate through these two functions.
static size_t allocations;
extern "C" void* __libc_malloc(size_t);
extern "C" void* malloc(size_t size) noexcept {
  ++allocations;
  return __libc_malloc(size);
}
extern "C" void* __libc_memalign(size_t, size_t);
extern "C" void* aligned_alloc(size_t alignment, size_t size) noexcept {
  ++allocations;
  return __libc_memalign(alignment, size);
}

static at::Tensor& add_out(
    const at::Tensor&, const at::Tensor&, const at::Scalar&, at::Tensor& out) {
  return out;
}

static std::tuple<at::Tensor, at::Tensor> max_dim(const at::Tensor& self, int64_t, bool) {
  return {self, self};
}

TORCH_LIBRARY_IMPL(aten, TESTING_ONLY_GenericWrapper, library) {
  IDLE_KERNEL(library, "clamp", clamp);
  IDLE_KERNEL(library, "div.Tensor_mode", div_Tensor_mode);
  IDLE_KERNEL(library, "sum.dim_IntList", sum_dim_IntList);
  IDLE_KERNEL(library, "index.Tensor", index_Tensor);
  IDLE_KERNEL(library, "as_strided", as_strided);
  IDLE_KERNEL(library, "permute", permute);
  library.impl("add.out", TORCH_FN(add_out));
  library.impl("max.dim", TORCH_FN(max_dim));
}

int main(int, char** argv) {
  using idle::ints, idle::tensor;
  load_generated(argv[1]);
  const c10::IValue eight = ints({1, 2, 3, 4, 5, 6, 7, 8}), none;
  const c10::List<std::optional<at::Tensor>> indices({std::nullopt, tensor()});
  std::vector<idle::Call> calls = {
      {{"aten::clamp", ""}, {tensor(), 0.5, none}},
      {{"aten::div", "Tensor_mode"}, {tensor(), tensor(), std::string(100, 'x')}},
      {{"aten::sum", "dim_IntList"}, {tensor(), eight, true, at::kFloat}},
      {{"aten::index", "Tensor"}, {tensor(), indices}},
      {{"aten::as_strided", ""}, {tensor(), eight, eight, 1}},
      {{"aten::add", "out"}, {tensor(), tensor(), 1, tensor()}},
      {{"aten::max", "dim"}, {tensor(), 0, false}},
      {{"aten::permute", ""}, {tensor(), ints(std::vector<int64_t>(500))}}};
  for (auto& call : idle::common_calls()) {
    calls.push_back(call);
  }
  const c10::impl::IncludeDispatchKeyGuard guard(idle::kKey);
  for (const auto& [name, arguments] : calls) {
    auto operation = torch::jit::findOperatorFor(name)->getOperation();
    torch::jit::Stack first = arguments, second = arguments;
    operation(first); // The dispatcher sets itself up in the first call.
    const size_t before = allocations;
    operation(second);
    const size_t count = allocations - before;
    std::cout << name << " " << count << "\n";
  }
}
