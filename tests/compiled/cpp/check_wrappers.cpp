// check_wrappers CHECK LIBRARY: runs one check on every operator that the library registers.
// Prints a line for each failure, then the number of operators.
#include "generated_library.h"

#include <ATen/CPUGeneratorImpl.h>
#include <ATen/EmptyTensor.h>
#include <ATen/record_function.h>

#include <iostream>

using c10::IValue;
using c10::TypeKind;
using torch::jit::Operator;
using torch::jit::Stack;

namespace {

// Makes values that differ from each other, so that a swap of two arguments shows.
struct Values {
  bool with_none;
  size_t list_length;
  int64_t counter;
  std::vector<at::Tensor> tensors = {};

  IValue make(const c10::TypePtr& type, size_t fixed_length = 0) {
    const int64_t n = ++counter;
    switch (type->kind()) {
      case TypeKind::OptionalType:
        return with_none ? IValue() : make(type->containedType(0), fixed_length);
      case TypeKind::ListType:
        return list_of(type->containedType(0), fixed_length);
      case TypeKind::TensorType:
        return tensors.emplace_back(at::detail::empty_cpu({1}, at::kFloat));
      case TypeKind::NumberType: {
        const IValue kinds[] = {n, n + 0.5, true, c10::complex<double>(n, 1)};
        return kinds[n % 4];
      }
      case TypeKind::IntType: // A DeviceIndex is an int too, so the value stays small.
        return n % 100;
      case TypeKind::SymIntType: // A very negative SymInt is stored on the heap.
        return n % 7 ? n : std::numeric_limits<int64_t>::min() + n;
      case TypeKind::FloatType:
        return n + 0.25;
      case TypeKind::BoolType:
      case TypeKind::SymBoolType:
        return (n * n / 3) % 2 == 0;
      case TypeKind::StringType:
        return "a string too long for the small buffer " + std::to_string(n);
      case TypeKind::ScalarTypeType:
      case TypeKind::LayoutType:
      case TypeKind::MemoryFormatType:
      case TypeKind::QSchemeType:
        return n % 4;
      case TypeKind::DeviceObjType:
        return c10::Device(c10::kCUDA, n % 8);
      case TypeKind::GeneratorType:
        return at::detail::createCPUGenerator(n);
      case TypeKind::StorageType:
        return at::detail::empty_cpu({1}, at::kFloat).storage();
      case TypeKind::StreamObjType:
        return c10::Stream(c10::Stream::UNSAFE, c10::Device(c10::kCPU), n);
      default:
        TORCH_CHECK(false, "no value for ", type->str());
    }
  }

  IValue list_of(const c10::TypePtr& element, size_t fixed_length) {
    const bool is_sym = element->kind() == TypeKind::SymIntType;
    c10::impl::GenericList list(is_sym ? c10::TypePtr(c10::IntType::get()) : element);
    const size_t length = element->kind() == TypeKind::BoolType ? fixed_length : list_length;
    for (size_t i = 0; i < length; ++i) {
      const bool is_hole = element->kind() == TypeKind::OptionalType && i % 2;
      list.push_back(is_hole ? IValue() : make(element));
    }
    return list;
  }

  Stack arguments(const c10::FunctionSchema& schema) {
    Stack values;
    for (const auto& argument : schema.arguments()) {
      values.push_back(make(argument.real_type(), argument.N().value_or(0)));
    }
    return values;
  }
};

bool same(const IValue& a, const IValue& b);

bool all_same(c10::ArrayRef<IValue> a, c10::ArrayRef<IValue> b) {
  return std::equal(a.begin(), a.end(), b.begin(), b.end(), same);
}

bool same(const IValue& a, const IValue& b) {
  if (a.tagKind() != b.tagKind()) {
    return false;
  }
  if (a.isList()) {
    return all_same(a.toListRef(), b.toListRef());
  }
  return a.isTensor() || a.isStorage() || a.isGenerator() ? a.is(b) : a == b;
}

// What the recording kernel saw, and what it answers.
std::string called;
Stack received, answer;

void record(const c10::OperatorHandle& op, Stack* stack) {
  called = c10::toString(op.operator_name());
  received = torch::jit::pop(*stack, op.schema().arguments().size());
  stack->insert(stack->end(), answer.begin(), answer.end());
}

IValue result_for(
    const c10::Argument& result, const Operator& op, const Stack& arguments, Values& values) {
  const auto& schema = op.schema();
  if (!result.alias_info() || !result.alias_info()->isWrite()) {
    return values.make(result.real_type());
  }
  // Behind a boxed kernel, libtorch returns `self` from the out variants of resize.
  if (schema.name().find("resize") != std::string::npos &&
      schema.name() != "aten::_copy_from_and_resize") {
    return arguments[0];
  }
  for (size_t i = 0; i < arguments.size(); ++i) {
    const auto* alias = schema.arguments()[i].alias_info();
    if (alias && *alias == *result.alias_info()) {
      return arguments[i];
    }
  }
  TORCH_CHECK(false, "the result aliases no argument");
}

void check_one_call(const Operator& op, Values& values) {
  const Stack arguments = values.arguments(op.schema());
  for (const auto& result : op.schema().returns()) {
    answer.push_back(result_for(result, op, arguments, values));
  }
  Stack stack = {"below", values.make(c10::TensorType::get())};
  Stack expected = stack;
  stack.insert(stack.end(), arguments.begin(), arguments.end());
  expected.insert(expected.end(), answer.begin(), answer.end());
  {
    const c10::impl::IncludeDispatchKeyGuard guard(c10::DispatchKey::TESTING_ONLY_GenericMode);
    op.getOperation()(stack);
  }
  TORCH_CHECK(called == c10::toString(op.schema().operator_name()), "called ", called);
  TORCH_CHECK(all_same(received, arguments), "the kernel got other arguments");
  TORCH_CHECK(all_same(stack, expected), "the stack is wrong afterwards");
}

void check_references(const Values& values) {
  received.clear();
  answer.clear();
  for (const auto& tensor : values.tensors) {
    TORCH_CHECK(tensor.use_count() == 1, "a tensor is left with ", tensor.use_count(), " owners");
  }
}

void check_calls(const Operator& op) {
  for (Values values : {Values{false, 3, 0}, {true, 0, 1}, {true, 2, 2}, {false, 150, 3}}) {
    answer.clear();
    check_one_call(op, values);
    check_references(values);
  }
}

void expect_refusal(const Operator& op, Stack stack, const std::string& what) {
  const Stack before = stack;
  try {
    const c10::impl::IncludeDispatchKeyGuard guard(c10::DispatchKey::TESTING_ONLY_GenericMode);
    op.getOperation()(stack);
  } catch (const c10::Error& error) {
    TORCH_CHECK(error.msg().rfind("Expected ", 0) == 0, what, ": ", error.msg());
    TORCH_CHECK(all_same(stack, before), what, " changed the stack");
    return;
  }
  TORCH_CHECK(false, what, " was accepted");
}

void check_bad_stacks(const Operator& op) {
  Values values{false, 2, 0};
  const IValue wrong = c10::ivalue::Tuple::create(1);
  for (size_t i = 0; i < op.schema().arguments().size(); ++i) {
    Stack stack = values.arguments(op.schema());
    expect_refusal(op, Stack(stack.begin(), stack.begin() + i), "a short stack");
    if (stack[i].isList()) {
      stack[i].toList().set(1, wrong);
      expect_refusal(op, stack, c10::str("a wrong element in argument ", i));
    }
    stack[i] = wrong;
    expect_refusal(op, stack, c10::str("a wrong argument ", i));
  }
  check_references(values);
}

void check_schema(const Operator& op) {
  const auto& ours = op.schema();
  const auto& theirs = c10::Dispatcher::singleton().findSchema(ours.operator_name())->schema();
  // Printing shows the real types, and distinguishes the defaults 1 and 1.0.
  TORCH_CHECK(ours == theirs && c10::str(ours) == c10::str(theirs), ours, " is not ", theirs);
  for (size_t i = 0; i < ours.arguments().size(); ++i) {
    const auto &a = ours.arguments()[i], &b = theirs.arguments()[i];
    TORCH_CHECK(a.is_out() == b.is_out() && *a.real_type() == *b.real_type(), a, " differs");
    TORCH_CHECK(!a.default_value() || *a.default_value()->type() == *b.default_value()->type(), a);
  }
  TORCH_CHECK(op.aliasAnalysisKind() == c10::AliasAnalysisKind::FROM_SCHEMA);
}

void check_profiler(const Operator& op) {
  static std::vector<std::string> events;
  events.clear();
  const auto handle = at::addThreadLocalCallback(
      at::RecordFunctionCallback(
          [](const at::RecordFunction& event) -> std::unique_ptr<at::ObserverContext> {
            events.emplace_back(event.name());
            return nullptr;
          },
          [](const at::RecordFunction& event, at::ObserverContext*) {
            events.push_back(c10::str("end of ", event.name()));
          }));
  Values values{true, 1, 0};
  answer.clear();
  check_one_call(op, values);
  at::removeCallback(handle);
  const std::string name = op.schema().name().substr(sizeof "aten::" - 1);
  TORCH_CHECK(!events.empty() && events.front() == name && events.back() == "end of " + name);
}

} // namespace

TORCH_LIBRARY_IMPL(_, TESTING_ONLY_GenericMode, library) {
  library.fallback(torch::CppFunction::makeFromBoxedFunction<&record>());
}

int main(int, char** argv) {
  const std::map<std::string, void (*)(const Operator&)> checks = {
      {"schemas", check_schema},
      {"calls", check_calls},
      {"bad-stacks", check_bad_stacks},
      {"profiler", check_profiler}};
  const Operators operators = load_generated(argv[2]);
  for (const auto& op : operators) {
    try {
      checks.at(argv[1])(*op);
    } catch (const c10::Error& error) {
      std::cout << op->schema().operator_name() << ": " << error.msg() << "\n";
    }
  }
  std::cout << operators.size() << " operators\n";
}
