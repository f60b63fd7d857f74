// Support code of aten-codegen: adapts an instance to ExecuTorch's releases, and to bare metal.
#ifndef ATEN_CODEGEN_DIRECT_PLATFORM_H // Not `#pragma once`: each output folder has a copy.
#define ATEN_CODEGEN_DIRECT_PLATFORM_H

#include "DirectFrame.h"

#include <executorch/runtime/core/evalue.h>
#include <executorch/runtime/platform/runtime.h>

#include <atomic>
#include <type_traits>

namespace aten_codegen::direct {

using ::executorch::runtime::EValue;

// A MemoryAllocator that does not pull malloc and free into the program. A virtual destructor
// refers to `operator delete`, so this class defines an empty one. `valid` lets the optimiser remove
// the checks in the base class's constructor, and with them the base class's vtable and destructor.
struct FixedAllocator final : MemoryAllocator {
#if defined(__GNUC__)
  [[gnu::flatten]] FixedAllocator(uint32_t size, uint8_t* memory)
      : MemoryAllocator(size, valid(memory, size)) {}

  static uint8_t* valid(uint8_t* memory, uint32_t size) {
    if (!memory || UINTPTR_MAX - reinterpret_cast<uintptr_t>(memory) < size) {
      __builtin_unreachable();
    }
    return memory;
  }
#else
  using MemoryAllocator::MemoryAllocator;
#endif
  static void operator delete(void*) {}
};

// Returns a string as an EValue. ExecuTorch 1.0 takes a pointer and a size, later releases an
// ArrayRef.
template <class Value = EValue>
Value string_value(const ArrayRef<char>& text) {
  if constexpr (std::is_constructible_v<Value, const char*, size_t>) {
    return Value(text.data(), text.size());
  } else {
    return Value(const_cast<ArrayRef<char>*>(&text));
  }
}

// Calls runtime_init once; with the interpreter, registering kernels does that. It uses a flag,
// because a local static with a dynamic initialiser would link the code that throws exceptions.
inline void init_platform_for_logging() {
#if ET_LOG_ENABLED
  static std::atomic<bool> is_done;
  if (!is_done.load(std::memory_order_relaxed)) {
    is_done.store(true, std::memory_order_relaxed);
    ::executorch::runtime::runtime_init();
  }
#endif
}

// Records which instances of one class have been used since start-up. An instance may be in RAM
// that start-up does not clear, and so look initialised after a restart. This record is in ordinary
// static memory, which start-up does clear, so it shows that the instance must be initialised again.
class StartedInstances {
 public:
  // Returns whether `instance` is recorded. If all slots are taken it may have been left out, so
  // this returns true, and the caller relies on the instance's `self_` pointer alone.
  bool may_have(const void* instance) const {
    for (const auto& slot : slots_) {
      if (const void* other = slot.load(std::memory_order_relaxed); !other || other == instance) {
        return other;
      }
    }
    return true;
  }

  void add(const void* instance) {
    for (auto& slot : slots_) {
      const void* other = nullptr;
#if ATOMIC_POINTER_LOCK_FREE == 2
      slot.compare_exchange_strong(other, instance, std::memory_order_relaxed);
#else // A core without atomic instructions.
      other = slot.load(std::memory_order_relaxed);
      slot.store(other ? other : instance, std::memory_order_relaxed);
#endif
      if (!other || other == instance) {
        return;
      }
    }
  }

 private:
  std::atomic<const void*> slots_[8] = {};
};

} // namespace aten_codegen::direct

#endif
