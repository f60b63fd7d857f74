// Prints the kernels that ExecuTorch's runtime registers itself.
#include <executorch/runtime/kernel/operator_registry.h>

#include <cstdio>

int main() {
  for (const auto& kernel : executorch::runtime::get_registered_kernels()) {
    std::puts(kernel.name_);
  }
}
