// The wheel's kernel library registers wrappers of its own when it is loaded, and registering
// an operator twice aborts. This function overrides the runtime's, and ignores that library's calls.
// A build of ExecuTorch from source links kernels without wrappers, and does not need this file.
#include <dlfcn.h>
#include <executorch/runtime/kernel/operator_registry.h>

#include <cstring>

namespace executorch::runtime {

Error register_kernels(const Span<const Kernel> kernels) {
  Dl_info owner, self;
  if (!kernels.empty() && dladdr(reinterpret_cast<void*>(kernels[0].op_), &owner) &&
      std::strstr(owner.dli_fname, "libexecutorch_kernels_")) {
    return Error::Ok;
  }
  dladdr(reinterpret_cast<void*>(&register_kernels), &self);
  return reinterpret_cast<decltype(&register_kernels)>(dlsym(RTLD_NEXT, self.dli_sname))(kernels);
}

} // namespace executorch::runtime
