#include <executorch/runtime/kernel/operator_registry.h>

using namespace executorch::runtime;

static void by_call(KernelRuntimeContext&, Span<EValue*> stack) {
  *stack[0]->toTensor().mutable_data_ptr<float>() = BY_CALL;
}

static const auto registered = register_kernel(Kernel("llm::by_call.out", by_call));
