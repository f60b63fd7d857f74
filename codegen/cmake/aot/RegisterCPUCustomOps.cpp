// Support code of aten-codegen: registers the custom operators with PyTorch, for
// gen_custom_ops_aot_lib.
#include "CustomOpsNativeFunctions.h"
#include "aot/RegisterCustomOps.cpp"
