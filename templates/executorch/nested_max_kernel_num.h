// Support code of aten-codegen: the registry's size, under the path where ExecuTorch looks for it.
#pragma once

// This folder may be on the include path for other reasons, so the size applies only if the build
// opts in with the first macro below. aten_codegen_library defines the second macro, because it
// writes a separate header for each program.
#if defined(EXECUTORCH_ENABLE_PRIM_OPS_SELECTIVE_BUILD) && !defined(ATEN_CODEGEN_PROJECT_SIZES_REGISTRY)
#include "../../../selected_max_kernel_num.h"
#endif
