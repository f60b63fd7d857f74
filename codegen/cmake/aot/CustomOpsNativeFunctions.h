// Support code of aten-codegen: declares the custom operators' kernels, for gen_custom_ops_aot_lib.
#pragma once

#define ATEN_CODEGEN_KERNEL // Not hidden, because the kernels may be in another shared library.
#include "aot/CustomOpsNativeFunctions.h"
