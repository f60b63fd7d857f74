// Support code of aten-codegen: registers custom operators through the stable ABI.
#pragma once

#include "StableBoxing.h"

namespace aten_codegen {
namespace boxing ATEN_CODEGEN_HIDDEN {

// Keeps a library, and so its registrations, alive until the shared library is unloaded.
[[gnu::cold]] inline TorchLibraryHandle kept(TorchLibraryHandle library) {
  struct Libraries : std::vector<TorchLibraryHandle> {
    ~Libraries() {
      std::for_each(rbegin(), rend(), aoti_torch_delete_library_object);
    }
  };
  static Libraries all;
  return all.emplace_back(library);
}

// Defines an operator. Releases before torch 2.12 have no shims for tags, so they get no tags.
[[gnu::cold]] inline void define(
    const char* space, const char* schema, std::initializer_list<const char*> tags) {
  TorchLibraryHandle library;
  check(aoti_torch_library_init_fragment(space, __FILE__, __LINE__, &library));
  std::vector<int32_t> known;
  for (const char* tag : tags) {
    if (const auto number = newer_shim<int32_t()>((std::string("torch_tag_") + tag).c_str())) {
      known.push_back(number());
    }
  }
  using Define = AOTITorchError(TorchLibraryHandle, const char*, const int32_t*, int32_t);
  const auto with_tags =
      known.empty() ? nullptr : newer_shim<Define>("torch_library_def_with_tags");
  check(
      with_tags ? with_tags(kept(library), schema, known.data(), int32_t(known.size()))
                : aoti_torch_library_def(kept(library), schema));
}

using BoxedKernel = void(StableIValue*, uint64_t, uint64_t);

inline void implement(const char* space, const char* name, const char* key, BoxedKernel* kernel) {
  TorchLibraryHandle library;
  check(aoti_torch_library_init_impl(space, key, __FILE__, __LINE__, &library));
  check(torch_library_impl(kept(library), name, kernel, TORCH_ABI_VERSION));
}

using DeviceGuard = std::optional<torch::stable::accelerator::DeviceGuard>;

// Switches to the device of `value`. Returns false if the value has no device, or is on the CPU.
template <class T>
bool enter_device(DeviceGuard&, const T&) {
  return false;
}
inline bool enter_device(DeviceGuard& guard, const Tensor& tensor) {
  const bool has_device = tensor.defined() && !tensor.is_cpu() && tensor.get_device_index() >= 0;
  return has_device && (guard.emplace(tensor.get_device_index()), true);
}
template <class T>
bool enter_device(DeviceGuard& guard, const std::optional<T>& value) {
  return value && enter_device(guard, *value);
}
template <class T>
bool enter_device(DeviceGuard& guard, const std::vector<T>& items) {
  return std::any_of(
      items.begin(), items.end(), [&](const T& v) { return enter_device(guard, v); });
}

// Checks that all tensors passed to `add` are on one device, and throws ATen's message if not.
class SameDevice {
 public:
  explicit SameDevice(const char* op) : op_(op) {}

  template <class T>
  void add(const T&) {}
  template <class T>
  void add(const std::optional<T>& value) {
    if (value) {
      add(*value);
    }
  }
  template <class T>
  void add(const std::vector<T>& items) {
    for (const T& item : items) {
      add(item);
    }
  }
  void add(const Tensor& tensor) {
    if (!tensor.defined()) {
      return;
    }
    // Avoids torch::stable::Device, which throws for a device type that has no shim.
    TypeAndIndex device;
    check(aoti_torch_get_device_type(tensor.get(), &device.first));
    check(aoti_torch_get_device_index(tensor.get(), &device.second));
    if (common_ && *common_ != device) {
      throw std::runtime_error(
          "Expected all tensors to be on the same device, but found at least two devices, " +
          name_of(*common_) + " and " + name_of(device) + "! (when checking " + op_ + ")");
    }
    common_ = device;
  }

 private:
  using TypeAndIndex = std::pair<int32_t, int32_t>;

  [[gnu::cold]] static std::string name_of(TypeAndIndex device) {
    const auto [type, index] = device;
    const std::string name = type == aoti_torch_device_type_cpu() ? "cpu"
        : type == aoti_torch_device_type_cuda()                   ? "cuda"
        : type == aoti_torch_device_type_meta()                   ? "meta"
                                                                  : "type " + std::to_string(type);
    return index < 0 ? name : name + ":" + std::to_string(index);
  }

  const char* op_;
  std::optional<TypeAndIndex> common_;
};

// Rethrows a failed shim's error with libtorch's own message added. torch's headers omit that
// message if TORCH_TARGET_VERSION is below 2.13.
[[noreturn, gnu::cold]] inline void rethrow_with_reason(const std::runtime_error& error) {
  const std::string what = error.what();
  if (what.find(" API call failed at ") == what.npos || what.find(last_error()) != what.npos) {
    throw;
  }
  throw std::runtime_error(last_error() + " (" + what + ")");
}

// Maps the type of a parameter or result to the type that owns its value.
template <class T>
struct Held {
  using type = T;
};
template <class T>
using HeldAs = typename Held<std::decay_t<T>>::type;
template <>
struct Held<std::string_view> : Held<std::string> {};
template <class T>
struct Held<torch::headeronly::HeaderOnlyArrayRef<T>> : Held<std::vector<T>> {};
template <class T>
struct Held<std::optional<T>> {
  using type = std::optional<HeldAs<T>>;
};
template <class... T>
struct Held<std::tuple<T...>> {
  using type = std::tuple<HeldAs<T>...>;
};

// Checks the types of a kernel that has no generated declaration against its schema.
template <class Schema, class Result, class... Parameters>
auto fitting(Result (*function)(Parameters...)) {
  static_assert(
      std::is_same_v<Schema, HeldAs<Result>(HeldAs<Parameters>...)>,
      "this function's types do not fit its schema; an int is an int64_t, and a float a double");
  return function;
}

// Calls a kernel with the arguments on the stack, and puts its results there. `Schema` is the
// operator's function type.
template <class Schema>
struct Served;

template <class Result, class... Arguments>
struct Served<Result(Arguments...)> {
  template <bool IsOnItsDevice = false, class Kernel>
  static void by(Kernel kernel, StableIValue* stack, std::optional<SameDevice> same = {}) try {
    auto arguments = Values<std::tuple<Arguments...>>::take(stack);
    if (same) {
      std::apply([&](const auto&... all) { (same->add(all), ...); }, arguments);
    }
    [[maybe_unused]] std::conditional_t<IsOnItsDevice, DeviceGuard, bool> guard{};
    if constexpr (IsOnItsDevice) {
      std::apply([&](const auto&... all) { return (enter_device(guard, all) || ...); }, arguments);
    }
    if constexpr (std::is_void_v<Result>) {
      std::apply(kernel, arguments);
    } else {
      Values<Result>::put(stack, std::apply(kernel, arguments));
    }
  } catch (const std::runtime_error& error) {
    rethrow_with_reason(error);
  }
};

} // namespace boxing ATEN_CODEGEN_HIDDEN
} // namespace aten_codegen
