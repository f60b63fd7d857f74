// compare direct|interpreter SCRIPT: makes the calls that the script lists, and prints each output.
// With ATEN_CODEGEN_KEEP_ALL_TENSORS=0, each call gets a new arena that is full of garbage.
//
// A line is `MODEL METHOD`, then for each input `tensor DTYPE RANK SIZES DIM_ORDER HEX`, `int N`,
// `string WORD` or `none`. The test writes compiled_methods.h, with a METHOD() for each compiled
// class and a CONSTANT() for each constant. A model with "reusing" in its name may change its inputs.
#include "DirectDelegates.h" // First, because it quietens the warnings of a header below.

#include <executorch/extension/module/module.h>
#include <executorch/extension/tensor/tensor.h>

#include <fstream>
#include <functional>
#include <iostream>
#include <list>
#include <map>
#include <random>
#include <sstream>

using namespace executorch;
using runtime::Error;
using runtime::EValue;
using Values = std::vector<EValue>;

static std::list<extension::TensorPtr> tensors;
static std::list<std::vector<uint8_t>> buffers;
static std::list<std::string> texts;
static std::list<aten::ArrayRef<char>> spans;

template <class T>
static std::vector<T> numbers(std::istream& line, size_t count) {
  std::vector<T> result;
  for (long number; result.size() < count && line >> number;) {
    result.push_back(static_cast<T>(number));
  }
  return result;
}

static EValue read_tensor(std::istream& line) {
  const auto head = numbers<int>(line, 2);
  const auto sizes = numbers<int32_t>(line, head[1]);
  const auto dim_order = numbers<uint8_t>(line, head[1]);
  std::string hex;
  line >> hex;
  auto& data = buffers.emplace_back(hex.size() / 2); // The exact size, for the sanitiser.
  for (size_t i = 0; i < data.size(); ++i) {
    data[i] = std::stoi(hex.substr(2 * i, 2), nullptr, 16);
  }
  const auto dtype = aten::ScalarType(head[0]);
  return *tensors.emplace_back(
      extension::make_tensor_ptr(sizes, data.data(), dim_order, {}, dtype));
}

static Values read_inputs(std::istream& line) {
  Values inputs;
  for (std::string kind; line >> kind;) {
    if (kind == "string") {
      line >> texts.emplace_back();
      inputs.emplace_back(&spans.emplace_back(texts.back().data(), texts.back().size()));
    } else {
      inputs.push_back(
          kind == "tensor"    ? read_tensor(line)
              : kind == "int" ? EValue(numbers<int64_t>(line, 1)[0])
                              : EValue());
    }
  }
  return inputs;
}

static void print_bytes(const void* data, size_t count) {
  for (size_t i = 0; i < count; ++i) {
    std::printf("%02x", static_cast<const uint8_t*>(data)[i]);
  }
}

static void print(const EValue& value) {
  std::printf(" | tag %d ", int(value.tag));
  if (value.isTensor()) {
    const auto& tensor = value.toTensor();
    std::printf("dtype %d ", int(tensor.scalar_type()));
    for (ssize_t i = 0; i < tensor.dim(); ++i) {
      std::printf("%d:%d:%d ", tensor.sizes()[i], tensor.strides()[i], tensor.dim_order()[i]);
    }
    print_bytes(tensor.const_data_ptr(), tensor.nbytes());
  } else if (value.isString()) {
    print_bytes(value.toString().data(), value.toString().size());
  } else if (!value.isNone()) {
    print_bytes(&value.payload.copyable_union, value.isBool() ? 1 : 8);
  }
}

template <class Method>
static Method& instance() {
  // ASan guards the heap. A std::unique_ptr for each class would take seconds to compile.
  static const struct Owner {
    Method* method = new Method();
    ~Owner() { delete method; }
  } owner;
  return *owner.method;
}

// Returns new memory with random bytes. It has the exact size, for the sanitiser.
static void* garbage(size_t bytes) {
  static std::minstd_rand random;
  static std::list<std::unique_ptr<void, void (*)(void*)>> blocks;
  void* memory = nullptr;
  ET_CHECK(posix_memalign(&memory, 128, bytes) == 0);
  std::generate_n(static_cast<uint8_t*>(memory), bytes, std::ref(random));
  return blocks.emplace_back(memory, std::free).get();
}

static bool has_same_data(const EValue& a, const EValue& b) {
  return !a.isTensor() || a.toTensor().nbytes() == 0 ||
      !std::memcmp(a.toTensor().const_data_ptr(), b.toTensor().const_data_ptr(), a.toTensor().nbytes());
}

template <class Method, class Owner>
static Error run_direct(const Values& inputs, bool keeps_inputs) {
  Method& method = instance<Method>();
  if constexpr (Method::kSharedBytes != 0) {
    [[maybe_unused]] static bool once = method.share_state_with(instance<Owner>()) == Error::Ok;
  }
  if constexpr (!Method::kOwnsArena) {
    for (size_t id = 1; id < std::size(Method::kMemoryBytes); ++id) {
      const size_t bytes = Method::kMemoryBytes[id];
      ET_CHECK_OK_OR_RETURN_ERROR(method.set_memory(id, garbage(bytes), bytes));
    }
  }
  for (size_t i = 0; i < inputs.size(); ++i) {
    ET_CHECK_OK_OR_RETURN_ERROR(method.set_input(i, inputs[i]));
  }
  for (size_t i = 0; i != Method::kOutputs; ++i) {
    const EValue output = method.output_value(i);
    if (output.isTensor() && !output.toTensor().const_data_ptr()) { // An alias refuses the buffer.
      auto& buffer = buffers.emplace_back(output.toTensor().nbytes());
      (void)method.set_output(i, buffer.data(), buffer.size());
    }
  }
  ET_CHECK_OK_OR_RETURN_ERROR(method.execute());
  for (size_t i = 0; i != Method::kOutputs; ++i) {
    print(method.output_value(i));
  }
  for (size_t i = 0; i < inputs.size() && keeps_inputs; ++i) {
    std::printf("%s", has_same_data(inputs[i], method.input_value(i)) ? "" : " | an input changed");
  }
  return Error::Ok;
}

template <class T>
static void print_constant(const T& value) {
  if constexpr (std::is_same_v<T, std::string_view>) {
    print(EValue(&spans.emplace_back(value.data(), value.size())));
  } else if constexpr (std::is_arithmetic_v<T>) {
    print(EValue(value));
  } else {
    std::apply([](const auto&... items) { (print_constant(items), ...); }, value);
  }
}

static Error run_interpreter(
    const std::string& model, const std::string& name, const Values& inputs) {
  static std::map<std::string, extension::Module> modules;
  const bool shares_state = model.find("shared") == 0;
  auto& module = modules
                     .try_emplace(
                         model, model + ".pte", extension::Module::LoadMode::File, nullptr, nullptr,
                         nullptr, shares_state)
                     .first->second;
  ET_CHECK_OK_OR_RETURN_ERROR(module.load_method(name));
  const auto meta = module.method_meta(name);
  for (size_t i = 0; i < meta->num_outputs(); ++i) {
    if (*meta->output_tag(i) == runtime::Tag::Tensor &&
        !meta->output_tensor_meta(i)->is_memory_planned()) {
      auto& buffer = buffers.emplace_back(meta->output_tensor_meta(i)->nbytes());
      ET_CHECK_OK_OR_RETURN_ERROR(
          (*module.method(name))->set_output_data_ptr(buffer.data(), buffer.size(), i));
    }
  }
  const auto outputs = module.execute(name, inputs);
  ET_CHECK_OK_OR_RETURN_ERROR(outputs.error());
  std::for_each(outputs->begin(), outputs->end(), print);
  return Error::Ok;
}

static std::map<std::pair<std::string, std::string>, Error (*)(const Values&, bool)> compiled;
#if ATEN_CODEGEN_KEEP_ALL_TENSORS // Each of the two builds has one kind of class, to compile faster.
#define CLASS(name) name
#else
#define CLASS(name) name::WithoutArena
#endif
#define METHOD(model, name, Class, Owner)                        \
  static const auto model##_##Class = compiled[{#model, name}] = \
      run_direct<CLASS(model::Class), CLASS(model::Owner)>;
#define CONSTANT(model, name, constant)                             \
  static const auto model##_##constant = compiled[{#model, name}] = \
      [](const Values&, bool) { return print_constant(model::constant), Error::Ok; };
#include "compiled_methods.h"

int main(int, char** argv) {
  std::ifstream script(argv[2]);
  for (std::string text; std::getline(script, text);) {
    std::istringstream line(text);
    std::string model, name;
    line >> model >> name;
    const Values inputs = read_inputs(line);
    std::printf("%s %s", model.c_str(), name.c_str());
    const bool is_direct = std::string(argv[1]) == "direct";
    const bool keeps_inputs = model.find("reusing") == std::string::npos;
    const Error error =
        is_direct ? compiled.at({model, name})(inputs, keeps_inputs) : run_interpreter(model, name, inputs);
    std::printf(" | error 0x%x\n", unsigned(error));
  }
}
