#ifndef MAY_BUILD_ALL
#error "No model calls this kernel, so its target must not be built."

EXECUTORCH_LIBRARY(llm, "never.out", never);
#endif
