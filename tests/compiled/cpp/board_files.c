// Gives newlib a heap, and the files "0", "1" and "2" as its standard streams.
#include "platform.h"

extern char bss_end[];

static int file_of(int stream) {
  static int files[3];
  const char name[] = {(char)('0' + stream), 0};
  return files[stream] ? files[stream] : (files[stream] = platform_open(name, stream));
}

int _read(int stream, void* data, size_t size) {
  return (int)platform_read(file_of(stream), data, size);
}

int _write(int stream, const void* data, size_t size) {
  return (int)platform_write(file_of(stream), data, size);
}

void* _sbrk(ptrdiff_t size) {
  static char* end = bss_end;
  return (end += size) - size;
}
