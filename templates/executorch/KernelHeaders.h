// Support code of aten-codegen: the headers that ExecuTorch's kernels start with.
//
// It is the same for every selection, so it can be precompiled once. That halves the compile time.
#ifndef ATEN_CODEGEN_KERNEL_HEADERS_H
#define ATEN_CODEGEN_KERNEL_HEADERS_H

#include <stdio.h> // First, for the reason in DtypePruning.h.

#include <executorch/runtime/kernel/kernel_includes.h>

#endif
