// What a measured program needs of the machine that it runs on. board.c and host.c define it.
#ifndef ATEN_CODEGEN_PLATFORM_H
#define ATEN_CODEGEN_PLATFORM_H

#include <stddef.h>
#include <stdint.h>

int platform_open(const char* name, int writes);
// Both return the number of bytes.
size_t platform_read(int file, void* data, size_t size);
size_t platform_write(int file, const void* data, size_t size);

// Only with TIMED. The clock counts instructions on a board, and nanoseconds on the host.
void platform_set_up_clock(void);
void platform_start_clock(void);
uint64_t platform_stop_clock(void);

// Returns the caller's stack pointer.
static inline __attribute__((always_inline)) char* platform_stack_pointer(void) {
  char* pointer;
#if defined(__x86_64__)
  __asm__ volatile("mov %%rsp, %0" : "=r"(pointer));
#elif defined(__arm__) || defined(__aarch64__)
  __asm__ volatile("mov %0, sp" : "=r"(pointer));
#elif defined(__riscv)
  __asm__ volatile("mv %0, sp" : "=r"(pointer));
#else
#error "measure runs on x86-64, Arm and RISC-V hosts"
#endif
  return pointer;
}

#endif
