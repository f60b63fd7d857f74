// Runs the model `net` on a board of QEMU's. It reads the file "input", and writes "output" and
// "costs": the ticks of the Cortex-M4's timer, and the stack's bytes.
#include <stddef.h>

#include "board.h"
#include "net.h"

enum { kOpen = 1, kWrite = 5, kRead = 6 };
#ifndef WATCHED_STACK_BYTES
#define WATCHED_STACK_BYTES 4096
#endif
static _Alignas(16) unsigned char arena[NET_ARENA_BYTES];

static void transfer(int operation, const char* name, size_t length, void* data, size_t size) {
  const uintptr_t file[] = {(uintptr_t)name, operation == kRead ? 1 : 5, length};
  const uintptr_t block[] = {(uintptr_t)board_semihost(kOpen, file), (uintptr_t)data, size};
  board_semihost(operation, block);
}

int main(void) {
  net_init(arena);
  void *input = net_forward_input_0(arena), *output = net_forward_output_0(arena);
  transfer(kRead, "input", 5, input, NET_FORWARD_INPUT_0_COUNT * sizeof *net_forward_input_0(arena));

  volatile uint32_t* stack;
  __asm__ volatile("mov %0, sp" : "=r"(stack));
  stack -= WATCHED_STACK_BYTES / 4;
  for (int i = 0; i < WATCHED_STACK_BYTES / 4; ++i) stack[i] = 0xdeadbeef;
#ifdef __ARM_ARCH_7EM__
  volatile uint32_t* timer = (volatile uint32_t*)0x40000000;
#else
  static uint32_t timer[3];
#endif
  timer[1] = timer[2] = ~0u;
  timer[0] = 1;
  const uint32_t start = timer[1];
  const int status = net_forward(arena, input, output);
  uint32_t costs[] = {start - timer[1], WATCHED_STACK_BYTES};
  while (costs[1] && *stack++ == 0xdeadbeef) costs[1] -= 4;

  transfer(kWrite, "costs", 5, costs, sizeof costs);
  transfer(kWrite, "output", 6, output, NET_FORWARD_OUTPUT_0_COUNT * sizeof *net_forward_output_0(arena));
  return status;
}
