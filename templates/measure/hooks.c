// Times each layer. This is a file of its own, so that every call of a hook costs the same.
#include "platform.h"

void end_of_layer(int layer, uint64_t time);

void aten_codegen_before_layer(const char* method, int layer, const char* name);
void aten_codegen_before_layer(const char* method, int layer, const char* name) {
  (void)method, (void)layer, (void)name;
  platform_start_clock();
}

void aten_codegen_after_layer(const char* method, int layer, const char* name);
void aten_codegen_after_layer(const char* method, int layer, const char* name) {
  (void)method, (void)name;
  end_of_layer(layer, platform_stop_clock());
}
