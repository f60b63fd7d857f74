// Support code of aten-codegen: the registry's size, under the path where ExecuTorch looks for it.
#pragma once

// aten_codegen_library defines this: there each program gets a header of its own.
#ifndef ATEN_CODEGEN_PROJECT_SIZES_REGISTRY
#include "../../../selected_max_kernel_num.h"
#endif
