// Support code of aten-codegen: runs a compiled method's delegates through their backends.
#ifndef ATEN_CODEGEN_DIRECT_DELEGATES_H // Not `#pragma once`: each output folder has a copy.
#define ATEN_CODEGEN_DIRECT_DELEGATES_H

#include "DirectInstance.h"

#include <cstdlib>

#if defined(__GNUC__)
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wunused-parameter" // The next header has unused parameters.
#endif
#include <executorch/runtime/backend/interface.h>
#if defined(__GNUC__)
#pragma GCC diagnostic pop
#endif

namespace aten_codegen::direct {

using ::executorch::runtime::CompileSpec;
using ::executorch::runtime::FreeableBuffer;
using ::executorch::runtime::Result;

// A named range of bytes in the weights.
struct Blob {
  const char* name;
  uint32_t offset; // From the start of the weights.
  uint32_t bytes;
};

struct DelegateRow {
  Blob processed; // The data that the backend produced at export, under the backend's name.
  uint32_t first_spec;
  uint32_t spec_count;
};

struct DelegatePlan {
  const char* method;
  const DelegateRow* delegates;
  const Blob* specs;
  const Blob* named_data;
  uint32_t named_data_count;
};

// The data that backends ask for by name, such as XNNPACK's weights.
class NamedBlobs final : public ::executorch::runtime::NamedDataMap {
 public:
  NamedBlobs(ArrayRef<Blob> blobs, const uint8_t* weights) : blobs_(blobs), weights_(weights) {}
  static void operator delete(void*) {} // So that the virtual destructor does not link the heap.

  Result<const ::executorch::runtime::TensorLayout> get_tensor_layout(
      std::string_view) const override {
    return Error::NotImplemented; // A .pte stores no layouts for named data.
  }

  Result<FreeableBuffer> get_data(std::string_view key) const override {
    for (const Blob& blob : blobs_) {
      if (key == blob.name) {
        return FreeableBuffer(weights_ + blob.offset, blob.bytes, nullptr);
      }
    }
    ET_LOG(Error, "A back end asks for data that the .pte lacks; export without a .ptd file");
    return Error::NotFound;
  }

  Error load_data_into(std::string_view key, void* buffer, size_t size) const override {
    const auto data = get_data(key);
    if (!data.ok() || size > data->size()) {
      return data.ok() ? Error::InvalidArgument : data.error();
    }
    std::memcpy(buffer, data->data(), size);
    return Error::Ok;
  }

  Result<uint32_t> get_num_keys() const override {
    return static_cast<uint32_t>(blobs_.size());
  }

  Result<const char*> get_key(uint32_t index) const override {
    if (index >= blobs_.size()) {
      return Error::InvalidArgument;
    }
    return blobs_[index].name;
  }

 private:
  ArrayRef<Blob> blobs_;
  const uint8_t* weights_;
};

// A loaded delegate. A backend may keep pointers into it, so it lives as long as the instance.
struct Delegate {
  ::executorch::runtime::BackendInterface* backend;
  ::executorch::runtime::DelegateHandle* handle;
  Room<FreeableBuffer> processed;
};

struct Delegates {
  const char* method;
  Delegate* rows;
  MemoryAllocator* temp;
};

template <size_t Count>
void call_delegate(
    Context& context, Frame& frame, uint32_t index, EValue (&values)[Count], size_t count) {
  EValue* pointers[Count];
  for (size_t i = 0; i < Count; ++i) {
    pointers[i] = &values[i];
  }
  const auto& delegates = *static_cast<Delegates*>(frame.delegates());
  ::executorch::runtime::BackendExecutionContext own(nullptr, delegates.temp, delegates.method);
  const Delegate& delegate = delegates.rows[index];
  context.fail(delegate.backend->execute(own, delegate.handle, {pointers, count}));
}

// A backend returns its results by changing its arguments. These two functions copy an argument
// back, and fail the call if its type has changed.
inline void take_tensor(Context& context, Tensor& tensor, const EValue& value) {
  if (value.isTensor()) {
    tensor = value.toTensor();
  } else {
    context.fail(Error::InvalidType);
  }
}

inline void take_number(Context& context, Frame& frame, uint32_t index, const EValue& value) {
  if (value.tag == EValue(frame.number(index)).tag) {
    frame.set_number(index, value.toScalar());
  } else {
    context.fail(Error::InvalidType);
  }
}

// Unloads the instances of one class at exit. Their destructors may run too late: a static instance
// that is constructed before its backend is destroyed after it. The first load registers an exit
// handler, which therefore runs while the instance and the backend both still exist.
template <class Loaded>
class LoadedInstances {
 public:
  static void add(Loaded& instance) {
    const Lock lock{};
    instance.next_loaded_ = first_;
    first_ = &instance;
    has_handler_ = has_handler_ || std::atexit(unload_all) == 0;
  }

  static void remove(Loaded& instance) {
    const Lock lock{};
    for (Loaded** link = &first_; *link; link = &(*link)->next_loaded_) {
      if (*link == &instance) {
        *link = instance.next_loaded_;
        return;
      }
    }
  }

 private:
  struct Lock {
#if ATOMIC_BOOL_LOCK_FREE == 2 // Otherwise the core has no atomic instructions; assume one thread.
    Lock() {
      while (is_locked_.exchange(true, std::memory_order_acquire)) {
      }
    }
#endif
    ~Lock() {
      is_locked_.store(false, std::memory_order_release);
    }
  };

  static void unload_all() {
    while (first_) {
      first_->unload();
    }
  }

  static inline Loaded* first_;
  static inline bool has_handler_;
  static inline std::atomic<bool> is_locked_;
};

// An Instance of a method that calls delegates.
template <class Needs>
class DelegatingInstance : public Instance<Needs> {
 public:
  constexpr DelegatingInstance() = default;

  ~DelegatingInstance() {
    unload();
  }

  // Initialises each delegate. The first `execute` calls this if the app has not.
  Error load() {
    return is_loaded()
        ? Error::Ok
        : load(*::new (allocator_.bytes) FixedAllocator(sizeof backend_memory_, backend_memory_));
  }

  // Like `load()`, for backends that need more memory than `kBackendBytes`. The allocator must
  // outlive the instance.
  Error load(MemoryAllocator& allocator) {
    unload();
    this->frame(); // Initialises logging, which a backend may use.
    delegates_ = {Needs::kDelegatePlan.method, rows_, nullptr};
    const DelegatePlan& plan = Needs::kDelegatePlan;
    ::new (named_.bytes) NamedBlobs({plan.named_data, plan.named_data_count}, Needs::kPlan.weights);
    for (size_t i = 0; i < Needs::kDelegates; ++i) {
      if (const Error error = load_one(plan.delegates[i], rows_[i], allocator); error != Error::Ok) {
        destroy_first(i);
        return error;
      }
    }
    this->frame().set_delegates(&delegates_);
    LoadedInstances<DelegatingInstance>::add(*this);
    return Error::Ok;
  }

  Error execute() {
    static_assert(
        Needs::kTempBytes >= Needs::kKnownTempBytes, "Raise --temp-bytes, or call execute(temp)");
    FixedAllocator temp(Needs::kTempBytes, this->temp_memory());
    return execute(temp);
  }

  Error execute(MemoryAllocator& temp) {
    const Error error = load();
    delegates_.temp = &temp;
    return error == Error::Ok ? Instance<Needs>::execute(temp) : error;
  }

 private:
  friend class LoadedInstances<DelegatingInstance>;

  bool is_loaded() {
    return this->is_started() && this->frame().delegates();
  }

  Error load_one(const DelegateRow& row, Delegate& delegate, MemoryAllocator& allocator) {
    const DelegatePlan& plan = Needs::kDelegatePlan;
    uint8_t* weights = const_cast<uint8_t*>(Needs::kPlan.weights);
    delegate.backend = ::executorch::runtime::get_backend_class(row.processed.name);
    ET_CHECK_OR_RETURN_ERROR(
        delegate.backend && delegate.backend->is_available(), NotFound,
        "The back end %s is not linked, or not available", row.processed.name);
    for (uint32_t i = row.first_spec; i < row.first_spec + row.spec_count; ++i) {
      specs_[i] = {plan.specs[i].name, {weights + plan.specs[i].offset, plan.specs[i].bytes}};
    }
    auto* processed = ::new (delegate.processed.bytes)
        FreeableBuffer(weights + row.processed.offset, row.processed.bytes, nullptr);
    ::executorch::runtime::BackendInitContext context(
        &allocator, nullptr, plan.method, &named_.get());
    const auto handle =
        delegate.backend->init(context, processed, {specs_ + row.first_spec, row.spec_count});
    delegate.handle = handle.ok() ? *handle : nullptr;
    return handle.error();
  }

  void destroy_first(size_t count) {
    while (count-- > 0) {
      rows_[count].backend->destroy(rows_[count].handle);
    }
  }

  void unload() {
    LoadedInstances<DelegatingInstance>::remove(*this);
    if (is_loaded()) {
      this->frame().set_delegates(nullptr);
      destroy_first(Needs::kDelegates);
    }
  }

  alignas(16) uint8_t backend_memory_[Needs::kBackendBytes] = {};
  Room<FixedAllocator> allocator_ = {};
  Room<NamedBlobs> named_ = {};
  Delegates delegates_ = {};
  Delegate rows_[Needs::kDelegates] = {};
  CompileSpec specs_[Needs::kCompileSpecs + 1] = {};
  DelegatingInstance* next_loaded_ = nullptr;
};

} // namespace aten_codegen::direct

#endif
