// Gives newlib a heap, and the files "0", "1" and "2" as its standard streams, through semihosting.
#include <stddef.h>

#include "board.h"

extern char bss_end[];

static int transfer(int operation, int stream, const void* data, size_t size) {
  static int handles[3];
  const char name[] = {(char)('0' + stream), 0};
  const uintptr_t file[] = {(uintptr_t)name, stream ? 5 : 1, 1};
  if (!handles[stream]) handles[stream] = board_semihost(1, file);
  const uintptr_t block[] = {(uintptr_t)handles[stream], (uintptr_t)data, size};
  return (int)size - board_semihost(operation, block);
}

int _read(int stream, void* data, size_t size) { return transfer(6, stream, data, size); }
int _write(int stream, const void* data, size_t size) { return transfer(5, stream, data, size); }

void* _sbrk(ptrdiff_t size) {
  static char* end = bss_end;
  return (end += size) - size;
}
