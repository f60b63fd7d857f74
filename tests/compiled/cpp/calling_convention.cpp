// Calls wrappers with stacks made by hand. A failed check aborts with its line.
#include "Functions.h"
#include "RegisterKernels.h"

#include <executorch/extension/tensor/tensor.h>
#include <executorch/runtime/kernel/operator_registry.h>
#include <executorch/runtime/platform/runtime.h>

#include <cassert>
#include <stdexcept>
#include <string>

using executorch::aten::Device, executorch::aten::Layout, executorch::aten::MemoryFormat;
using executorch::aten::Scalar, executorch::aten::ScalarType;
using executorch::aten::Tensor, executorch::aten::TensorList;
using namespace executorch::runtime;

static std::string events;

struct Tracer : EventTracer {
  EventTracerEntry start_profiling(const char* name, ChainID, DebugHandle) override {
    events += std::string(name) + "(";
    return {};
  }
  void end_profiling(EventTracerEntry) override {
    events += ")";
  }
  Result<bool> log_evalue(const EValue& value, LoggedEValueType) override {
    events += " " + std::to_string(value.isTensor() ? value.toTensor().numel() : value.toInt());
    return true;
  }
  // clang-format off
  using Name = const char*;
  using Id = DelegateDebugIntId;
  void create_event_block(Name) override {}
  EventTracerEntry start_profiling_delegate(Name, Id) override { return {}; }
  void end_profiling_delegate(EventTracerEntry, const void*, size_t) override {}
  void log_profiling_delegate(Name, Id, et_timestamp_t, et_timestamp_t, const void*, size_t) override {}
  void track_allocation(AllocatorID, size_t) override {}
  AllocatorID track_allocator(Name) override { return 0; }
  Result<bool> log_intermediate_output_delegate(Name, Id, const Tensor&) override { return true; }
  Result<bool> log_intermediate_output_delegate(Name, Id, const TensorList) override { return true; }
  Result<bool> log_intermediate_output_delegate(Name, Id, const int&) override { return true; }
  Result<bool> log_intermediate_output_delegate(Name, Id, const bool&) override { return true; }
  Result<bool> log_intermediate_output_delegate(Name, Id, const double&) override { return true; }
  void set_delegation_intermediate_output_filter(EventTracerFilterBase*) override {}
  // clang-format on
};

namespace lab::native {

using std::optional;

Tensor& required(
    KernelRuntimeContext&,
    const Tensor& x,
    const Scalar& s,
    int64_t i,
    double f,
    bool b,
    std::string_view text,
    ScalarType dtype,
    MemoryFormat format,
    Layout layout,
    Device device,
    ArrayRef<int64_t> ints,
    ArrayRef<double> floats,
    ArrayRef<bool> bools,
    TensorList tensors,
    ArrayRef<optional<Tensor>> holes,
    ArrayRef<Scalar> scalars,
    Tensor& out) {
  assert(x.numel() == 1 && s.to<double>() == 2.5 && i == 3 && f == 2.5 && b && text == "hi");
  assert(dtype == ScalarType::Int && format == MemoryFormat::Preserve);
  assert(layout == Layout::Strided && device.is_cpu());
  assert(ints[0] == 3 && floats[0] == 0.5 && bools[0] && tensors[0].numel() == 1);
  assert(!holes[0] && holes[1]->numel() == 1 && scalars[0].to<int64_t>() == 3);
  return out;
}

int64_t optionals(
    KernelRuntimeContext&,
    const optional<Tensor>& x,
    const optional<Scalar>& s,
    optional<int64_t> i,
    optional<ScalarType> dtype,
    optional<ArrayRef<int64_t>> ints) {
  return (x ? x->numel() : 0) + (s ? 10 * s->to<int64_t>() : 0) + 100 * i.value_or(0) +
      (dtype ? 1000 * int(*dtype) : 0) + (ints ? 10000 * ints->at(0) : 0);
}

std::tuple<Tensor&, Tensor&> two_outs(KernelRuntimeContext&, Tensor& a, Tensor& b) {
  return {a, b};
}

void no_result(KernelRuntimeContext&, int64_t, Tensor&) {}

Tensor& throws(KernelRuntimeContext&, Tensor&) {
  throw std::runtime_error("on purpose");
}

} // namespace lab::native

static Error call(const char* name, std::vector<EValue*>& stack) {
  Tracer tracer;
  tracer.set_event_tracer_debug_level(EventTracerDebugLogLevel::kIntermediateOutputs);
  uint8_t memory[256];
  MemoryAllocator allocator(sizeof memory, memory);
  KernelRuntimeContext context(&tracer, &allocator);
  events.clear();
  (*get_op_function_from_registry(name))(context, {stack.data(), stack.size()});
  return context.failure_state();
}

int main() {
  runtime_init();
  assert(!registry_has_op_function("lab::required.out"));
  assert(app::register_ops() == Error::Ok && app::register_ops() == Error::Ok);

  const auto small = executorch::extension::ones({1}), large = executorch::extension::ones({2});
  EValue one(*small), two(*large), none, real(2.5), yes(true);
  EValue zero(int64_t{0}), first(int64_t{1}), three(int64_t{3}), huge(int64_t{300});
  ArrayRef<char> text_data("hi", 2);
  const double half = 0.5;
  const bool truth = true;
  ArrayRef<double> floats_data(half);
  ArrayRef<bool> bools_data(truth);
  EValue *int_items[] = {&three}, *tensor_items[] = {&one}, *hole_items[] = {nullptr, &one};
  int64_t int_room[1];
  Tensor tensor_room[] = {*small};
  std::optional<Tensor> hole_room[2];
  BoxedEvalueList<int64_t> int_list(int_items, int_room, 1);
  BoxedEvalueList<Tensor> tensor_list(tensor_items, tensor_room, 1);
  BoxedEvalueList<std::optional<Tensor>> hole_list(hole_items, hole_room, 2);
  EValue text(&text_data), ints(&int_list), floats(&floats_data), bools(&bools_data);
  EValue tensors(&tensor_list), holes(&hole_list), result;

  std::vector<EValue*> stack = {&one,   &real,    &three, &real, &yes,  &text,
                                &three, &first,   &zero,  &zero, &ints, &floats,
                                &bools, &tensors, &holes, &ints, &two,  &two};
  assert(call("lab::required.out", stack) == Error::Ok && events == "native_call_required.out( 2)");
  for (size_t i = 0; i + 1 < stack.size(); ++i) {
    auto wrong = stack;
    wrong[i] = &none;
    assert(call("lab::required.out", wrong) == Error::InvalidType && events.empty());
  }
  EValue twenty(int64_t{20}); // A dtype, but neither a memory format nor a layout.
  for (const size_t i : {7, 8}) {
    auto wrong = stack;
    wrong[i] = &twenty;
    assert(call("lab::required.out", wrong) == Error::InvalidType);
  }
  int_items[0] = &text;
  assert(call("lab::required.out", stack) == Error::InvalidType);
  int_items[0] = &three;
  stack.pop_back();
  assert(call("lab::required.out", stack) == Error::InvalidProgram);

  stack = {&none, &none, &none, &none, &none, &result};
  assert(call("lab::optionals", stack) == Error::Ok && result.toInt() == 0);
  stack = {&two, &first, &three, &first, &ints, &result};
  assert(call("lab::optionals", stack) == Error::Ok && events == "native_call_optionals( 31312)");
  stack[3] = &huge;
  assert(call("lab::optionals", stack) == Error::InvalidType);

  stack = {&one, &two, &tensors};
  assert(call("lab::two.out", stack) == Error::Ok && events == "native_call_two.out( 1 2)");
  assert(stack[2] == &tensors && tensors.isTensorList());
  stack = {&three, &two, &none};
  assert(call("lab::no_result.out", stack) == Error::Ok && stack[2] == &two && none.isNone());
  stack = {&one, &one};
  assert(call("lab::throws.out", stack) == Error::Internal);

  KernelRuntimeContext context;
  assert(&std::get<1>(torch::executor::lab::two_outf(context, *small, *large)) == large.get());
}
