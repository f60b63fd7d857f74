// What an app sees of an instance. Each check that fails prints its line.
#include <cstdio>
#include <memory>
#include <thread>
#include <vector>

#include "NativeFunctions.h"
#include "conventions.h"
#include "dynamic.h"
#include "dynamic_unplanned.h"
#include "in_python.h"
#include "own_backend.h"
#include "passing_through.h"
#include "repointing.h"
#include "shared_state.h"
#include "state.h"
#include "temporary.h"

using namespace executorch::runtime;
using executorch::aten::Device, executorch::aten::Layout, executorch::aten::MemoryFormat;
using executorch::aten::Scalar, executorch::aten::ScalarType, executorch::aten::Tensor;
using executorch::aten::TensorImpl, executorch::aten::TensorList;

static int failures;
#define EXPECT(condition) (void)((condition) || (std::printf("line %d\n", __LINE__), ++failures))

static void fill(const Tensor& tensor, float value) {
  std::fill_n(tensor.mutable_data_ptr<float>(), tensor.numel(), value);
}

static float first(const Tensor& tensor) {
  return tensor.const_data_ptr<float>()[0];
}

static float step(state::Forward& model) {
  fill(model.input(0), 1);
  model.input(1).mutable_data_ptr<int64_t>()[0] = 1;
  return model.execute() == Error::Ok ? first(model.output(0)) : -1;
}

static void instances_have_their_own_state() {
  static state::Forward one, other;
  const float start = step(one);
  EXPECT(step(one) != start);
  EXPECT(step(other) == start);
  one.reset();
  EXPECT(step(one) == start);
  static_assert(sizeof one >= state::Forward::kArenaBytes);
}

static void two_run_on_two_threads() {
  const auto many_steps = [](float* result) {
    const auto model = std::make_unique<state::Forward>();
    for (int i = 0; i < 3000; ++i) {
      *result = step(*model);
    }
  };
  float results[3];
  many_steps(results);
  std::thread a(many_steps, results + 1), b(many_steps, results + 2);
  a.join();
  b.join();
  EXPECT(results[0] == results[1] && results[0] == results[2]);
}

static void state_is_shared_only_on_request() {
  shared_state::Put put;
  shared_state::Get alone;
  shared_state::Get::WithoutState sharing;
  static_assert(sharing.kArenaBytes + put.kSharedBytes == alone.kArenaBytes);
  EXPECT(sharing.execute() == Error::InvalidState && put.share_state_with(sharing) != Error::Ok);
  EXPECT(sharing.share_state_with(put) == Error::Ok);
  EXPECT(put.share_state_with(alone) == Error::InvalidState);
  EXPECT(alone.execute() == Error::InvalidState);
  alone.keep_own_state();
  fill(put.input(0), 5);
  fill(alone.input(0), 1);
  fill(sharing.input(0), 1);
  EXPECT(
      put.execute() == Error::Ok && alone.execute() == Error::Ok && sharing.execute() == Error::Ok);
  EXPECT(first(alone.output(0)) == 0 && first(sharing.output(0)) == 5);
}

static void a_failure_names_its_call() {
  in_python::Forward model;
  EXPECT(model.failed_call() == -1);
  model.input(1).mutable_data_ptr<int64_t>()[0] = 3;
  EXPECT(model.execute() == Error::InvalidArgument);
  EXPECT(
      model.failed_call() == 1 && std::string_view(model.failed_operator()) == "direct::pick.out");
  std::fill_n(model.input(1).mutable_data_ptr<int64_t>(), 3, 0);
  EXPECT(model.execute() == Error::Ok && model.failed_call() == -1 && !*model.failed_operator());
}

static void the_caller_must_give_what_the_plan_leaves_out() {
  dynamic_unplanned::Forward model;
  float x[8] = {0.5f}, sines[36], doubled[36];
  int32_t sizes[] = {2, 4}, larger[] = {3, 4};
  TensorImpl input(ScalarType::Float, 2, sizes, x);
  EXPECT(model.execute() == Error::InvalidState && model.failed_call() == -1);
  EXPECT(model.set_input(0, Tensor(&input)) == Error::Ok && model.input(0).const_data_ptr() == x);
  EXPECT(model.set_output(0, sines, sizeof sines) == Error::Ok);
  EXPECT(model.execute() == Error::InvalidState);
  EXPECT(model.set_output(1, doubled, sizeof doubled - 1) == Error::InvalidArgument);
  EXPECT(model.set_output(2, doubled, sizeof doubled) == Error::InvalidArgument);
  EXPECT(model.set_input(1, Tensor(&input)) == Error::InvalidArgument);
  EXPECT(model.set_output(1, doubled, sizeof doubled) == Error::Ok && model.execute() == Error::Ok);
  EXPECT(doubled[0] == 1 && model.output(1).size(0) == 2);
  EXPECT(resize_tensor(model.input(0), ArrayRef<int32_t>(larger)) != Error::Ok); // Beyond `x`.
}

static void an_output_that_is_an_input_takes_no_buffer() {
  passing_through::Forward model;
  float x[2], buffer[2];
  int32_t sizes[] = {2};
  TensorImpl input(ScalarType::Float, 1, sizes, x);
  EXPECT(model.set_input(0, Tensor(&input)) == Error::Ok);
  EXPECT(model.set_output(0, buffer, sizeof buffer) == Error::InvalidState);
  EXPECT(model.execute() == Error::Ok && model.output(0).const_data_ptr() == x);
}

static void a_dynamic_input_is_resized_in_place() {
  dynamic::Forward model;
  const int32_t sizes[] = {3, 4};
  EXPECT(
      model.input(0).size(0) == 9 &&
      resize_tensor(model.input(0), ArrayRef<int32_t>(sizes)) == Error::Ok);
  EXPECT(model.execute() == Error::Ok && model.output(0).size(0) == 6);
  EXPECT(model.output_value(model.kOutputs - 1).toInt() == 3);
  float buffer[99];
  EXPECT(model.set_output(0, buffer, sizeof buffer) == Error::InvalidState);
}

static void temporary_memory_may_come_from_the_caller() {
  temporary::Forward model;
  alignas(16) uint8_t memory[800];
  MemoryAllocator enough(sizeof memory, memory), too_little(sizeof memory - 1, memory);
  EXPECT(model.execute(enough) == Error::Ok);
  EXPECT(model.execute(too_little) == Error::MemoryAllocationFailed);
  EXPECT(std::string_view(model.failed_operator()) == "aten::topk.values");
}

namespace lab::native {

Tensor& required(
    KernelRuntimeContext&,
    const Tensor& x,
    const Scalar& scalar,
    int64_t n,
    double real,
    bool flag,
    std::string_view text,
    ScalarType dtype,
    MemoryFormat format,
    Layout layout,
    Device device,
    ArrayRef<int64_t> ints,
    ArrayRef<double> floats,
    ArrayRef<bool> bools,
    TensorList tensors,
    ArrayRef<std::optional<Tensor>> holes,
    ArrayRef<Scalar> scalars,
    Tensor& out) {
  EXPECT(scalar.to<int64_t>() == 42 && n == 42 && std::isnan(real) && flag);
  EXPECT(text == std::string_view("a\0b", 3) && dtype == ScalarType::Half && int(format) == 2);
  EXPECT(int(layout) == 0 && device.is_cpu() && ints.size() == 2 && ints[1] == 42);
  EXPECT(floats[0] == 0.5 && bools[1] && !holes[0] && scalars[0].to<int64_t>() == 7);
  EXPECT(tensors[0].unsafeGetTensorImpl() == x.unsafeGetTensorImpl());
  return out;
}

int64_t optionals(
    KernelRuntimeContext&,
    const std::optional<Tensor>&,
    const std::optional<Scalar>&,
    std::optional<int64_t> n,
    std::optional<ScalarType>,
    std::optional<ArrayRef<int64_t>>) {
  return *n + 1;
}

Tensor& same(KernelRuntimeContext&, Tensor& x) {
  fill(x, 3);
  return x;
}

Tensor& repoint(KernelRuntimeContext&, const Tensor& x, Tensor& out) {
  out.unsafeGetTensorImpl()->set_data(x.mutable_data_ptr());
  return out;
}

} // namespace lab::native

static void results_of_kernels_without_outs_are_kept() {
  conventions::Forward model;
  EXPECT(model.execute() == Error::Ok && model.output_value(0).toInt() == 42);
  EXPECT(first(model.output(1)) == 3);
}

static void a_kernel_that_replaces_memory_fails_the_call() {
  repointing::Forward model;
  EXPECT(model.execute() == Error::NotSupported && model.failed_call() == 0);
}

// Fills its tensor with the first byte of its blob, and returns the first of its compile spec.
static int live_handles;
struct OwnBackend : BackendInterface {
  bool is_available() const override {
    return true;
  }
  Result<DelegateHandle*> init(
      BackendInitContext& context,
      FreeableBuffer* blob,
      ArrayRef<CompileSpec> specs) const override {
    EXPECT(specs.size() == 1 && std::string_view(specs[0].key) == "key");
    EXPECT(reinterpret_cast<uintptr_t>(blob->data()) % 128 == 0);
    EXPECT(context.get_named_data_map()->get_data("elsewhere").error() == Error::NotFound);
    auto* bytes = context.get_runtime_allocator()->allocateList<uint8_t>(2);
    if (!bytes) {
      return Error::MemoryAllocationFailed;
    }
    bytes[0] = *static_cast<const uint8_t*>(blob->data());
    bytes[1] = *static_cast<const uint8_t*>(specs[0].value.buffer);
    ++live_handles;
    return bytes;
  }
  Error execute(BackendExecutionContext& context, DelegateHandle* handle, Span<EValue*> values)
      const override {
    fill(values[0]->toTensor(), static_cast<uint8_t*>(handle)[0]);
    *values[1] = EValue(int64_t{static_cast<uint8_t*>(handle)[1]});
    return context.allocate(8) ? Error::Ok : Error::MemoryAllocationFailed;
  }
  void destroy(DelegateHandle*) const override {
    --live_handles;
  }
};

static void delegates_go_through_their_back_end() {
  static OwnBackend backend;
  {
    own_backend::Forward model;
    EXPECT(model.execute() == Error::NotFound);
    EXPECT(register_backend({"Own", &backend}) == Error::Ok);
    uint8_t memory[8];
    MemoryAllocator for_one(2, memory), no_temp(0, nullptr);
    EXPECT(model.load(for_one) == Error::MemoryAllocationFailed && live_handles == 0);
    EXPECT(model.execute() == Error::Ok && model.execute() == Error::Ok && live_handles == 2);
    EXPECT(first(model.output(0)) == 'c' && model.output_value(1).toInt() == 'd');
    EXPECT(model.execute(no_temp) == Error::MemoryAllocationFailed);
    EXPECT(std::string_view(model.failed_operator()) == "Own");
  }
  EXPECT(live_handles == 0);
}

int main() {
  instances_have_their_own_state();
  two_run_on_two_threads();
  state_is_shared_only_on_request();
  a_failure_names_its_call();
  the_caller_must_give_what_the_plan_leaves_out();
  an_output_that_is_an_input_takes_no_buffer();
  a_dynamic_input_is_resized_in_place();
  temporary_memory_may_come_from_the_caller();
  results_of_kernels_without_outs_are_kept();
  a_kernel_that_replaces_memory_fails_the_call();
  delegates_go_through_their_back_end();
  std::printf("%d failures\n", failures);
}
