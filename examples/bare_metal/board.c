// Starts a Cortex-M4 on QEMU's mps2-an386 board, and talks to the host through semihosting.
#include "board.h"

#include <string.h>

extern char data_start[], data_end[], data_in_flash[], bss_start[], bss_end[], stack_top[];
int main(void);

int board_semihost(int operation, const void* argument) {
  register int r0 __asm__("r0") = operation;
  register const void* r1 __asm__("r1") = argument;
  __asm__ volatile("bkpt 0xab" : "+r"(r0) : "r"(r1) : "memory");
  return r0;
}

void board_print(const char* text) { board_semihost(0x04, text); }

static void stop(int status) {
  const uint32_t exit_with_status[] = {0x20026, (uint32_t)status};
  for (;;) board_semihost(0x20, exit_with_status);
}

static void on_fault(void) { stop(128); }

void on_reset(void) {
  *(volatile uint32_t*)0xE000ED88 |= 0xFu << 20;  // Turns the floating-point unit on.
  memcpy(data_start, data_in_flash, (size_t)(data_end - data_start));
  memset(bss_start, 0, (size_t)(bss_end - bss_start));
  stop(main());
}

__attribute__((section(".vectors"), used)) static const struct {
  void* stack;
  void (*handlers[3])(void);
} vectors = {stack_top, {on_reset, on_fault, on_fault}};
