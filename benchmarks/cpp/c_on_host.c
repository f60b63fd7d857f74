// Prints the best time of the model `net` in microseconds. usage: c_on_host INPUT OUTPUT
#include <stdio.h>
#include <time.h>

#include "net.h"

static _Alignas(16) unsigned char arena[NET_ARENA_BYTES];
static float input[NET_FORWARD_INPUT_0_COUNT], output[NET_FORWARD_OUTPUT_0_COUNT];

static double now(void) {
  struct timespec time;
  clock_gettime(CLOCK_MONOTONIC, &time);
  return (double)time.tv_sec * 1e6 + (double)time.tv_nsec / 1e3;
}

int main(int count, char** paths) {
  FILE* file = count == 3 ? fopen(paths[1], "rb") : NULL;
  if (!file || fread(input, sizeof input, 1, file) != 1) return 1;
  net_init(arena);
  double best = 1e18;
  for (const double end = now() + 3e5; now() < end;) {
    const double start = now();
    if (net_forward(arena, input, output)) return 1;
    const double taken = now() - start;
    best = taken < best ? taken : best;
  }
  printf("time %f\n", best);
  file = fopen(paths[2], "wb");
  return !file || fwrite(output, sizeof output, 1, file) != 1 || fclose(file);
}
