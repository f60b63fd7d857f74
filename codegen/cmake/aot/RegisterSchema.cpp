// Support code of aten-codegen. gen_custom_ops_aot_lib compiles this file, but it is empty:
// RegisterCPUCustomOps.cpp defines the schemas too.
