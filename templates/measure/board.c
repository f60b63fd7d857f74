// The platform of a measured program on QEMU's Cortex-M boards: start-up, files and a clock.
#include <string.h>

#include "platform.h"

extern char data_start[], data_end[], data_in_flash[], bss_start[], bss_end[], stack_top[];
int main(void);

enum { kOpen = 1, kWrite = 5, kRead = 6, kExit = 0x18 };  // Operations of Arm's semihosting.

static size_t semihost(int operation, uintptr_t argument) {
  register uintptr_t r0 __asm__("r0") = (uintptr_t)operation;
  register uintptr_t r1 __asm__("r1") = argument;
  __asm__ volatile("bkpt 0xab" : "+r"(r0) : "r"(r1) : "memory");
  return r0;
}

static __attribute__((noinline)) size_t request(uintptr_t a, uintptr_t b, size_t c, int operation) {
  const uintptr_t block[] = {a, b, c};
  return semihost(operation, (uintptr_t)block);
}

int platform_open(const char* name, int writes) {
  size_t length = 0;
  while (((const volatile char*)name)[length]) ++length;  // newlib's strlen would be far larger.
  return (int)request((uintptr_t)name, writes ? 5 : 1, length, kOpen);
}

size_t platform_read(int file, void* data, size_t size) {
  return size - request((uintptr_t)file, (uintptr_t)data, size, kRead);
}

size_t platform_write(int file, const void* data, size_t size) {
  return size - request((uintptr_t)file, (uintptr_t)data, size, kWrite);
}

static void stop(int status) {
  for (;;) semihost(kExit, status ? 0x20023 : 0x20026);
}

static void on_fault(void) { stop(1); }

void on_reset(void);
void on_reset(void) {
#ifdef __ARM_FP
  *(volatile uint32_t*)0xE000ED88 |= 0xFu << 20;  // Turns the floating-point unit on.
#endif
  memcpy(data_start, data_in_flash, (size_t)(data_end - data_start));
  memset(bss_start, 0, (size_t)(bss_end - bss_start));
  stop(main());
}

#ifdef TIMED
// With `-icount shift=7` an instruction takes 128 ns, which is at least two ticks of SysTick on
// each board. So the ticks, rounded, give the exact number of instructions.
#define SYSTICK ((volatile uint32_t*)0xE000E010)
enum { kControl, kReload, kValue };
enum { kStopped = 6, kRunning = 7, kPeriod = 1 << 24, kNanoseconds = 128 };
enum { kInstructionsOfAWrap = 5, kLoops = 20000 };
static volatile uint32_t wraps __attribute__((used));
static uint32_t megahertz;

__attribute__((naked)) static void on_wrap(void) {
  __asm__(".syntax unified\n ldr r0, =wraps\n ldr r1, [r0]\n adds r1, #1\n str r1, [r0]\n bx lr\n .ltorg");
}

void platform_start_clock(void) {
  wraps = 0;
  SYSTICK[kValue] = 0;
  SYSTICK[kControl] = kRunning;
}

static uint64_t ticks(void) {
  SYSTICK[kControl] = kStopped;
  const uint32_t rest = (kPeriod - SYSTICK[kValue]) % kPeriod;
  return (uint64_t)wraps * kPeriod + rest;
}

void platform_set_up_clock(void) {
  SYSTICK[kReload] = kPeriod - 1;
  uint32_t left = kLoops;
  platform_start_clock();
  __asm__ volatile(".syntax unified\n 1: subs %0, #1\n bne 1b" : "+l"(left) : : "cc");
  const uint32_t microseconds = 2 * kLoops * kNanoseconds / 1000;
  megahertz = ((uint32_t)ticks() + microseconds / 2) / microseconds;
}

uint64_t platform_stop_clock(void) {
  const uint64_t count = ticks(), in_a_thousand = megahertz * kNanoseconds;
  return (count * 1000 + in_a_thousand / 2) / in_a_thousand - kInstructionsOfAWrap * wraps;
}
#endif

__attribute__((section(".vectors"), used)) static const struct {
  void* stack;
#ifdef TIMED
  void (*handlers[15])(void);
} vectors = {stack_top, {on_reset, on_fault, on_fault, [14] = on_wrap}};
#else
  void (*handlers[3])(void);
} vectors = {stack_top, {on_reset, on_fault, on_fault}};
#endif
