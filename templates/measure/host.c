// The platform of a measured program on a POSIX host.
#define _POSIX_C_SOURCE 200809L
#include <fcntl.h>
#include <time.h>
#include <unistd.h>

#include "platform.h"

int platform_open(const char* name, int writes) {
  return open(name, writes ? O_WRONLY | O_CREAT | O_TRUNC : O_RDONLY, 0600);
}

size_t platform_read(int file, void* data, size_t size) { return (size_t)read(file, data, size); }

size_t platform_write(int file, const void* data, size_t size) {
  return (size_t)write(file, data, size);
}

static uint64_t start;

static uint64_t now(void) {
  struct timespec time;
  clock_gettime(CLOCK_MONOTONIC, &time);
  return (uint64_t)time.tv_sec * 1000000000u + (uint64_t)time.tv_nsec;
}

void platform_set_up_clock(void) {}
void platform_start_clock(void) { start = now(); }
uint64_t platform_stop_clock(void) { return now() - start; }
