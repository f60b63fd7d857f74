// Support code of aten-codegen: the headers that ExecuTorch's kernels start with.
//
// It is the same for every selection, so it can be precompiled once. That halves the compile time.
#ifndef ATEN_CODEGEN_KERNEL_HEADERS_H
#define ATEN_CODEGEN_KERNEL_HEADERS_H

#include <stdio.h> // Must come first. DtypePruning.h says why.

#include <executorch/runtime/kernel/kernel_includes.h>

#endif
