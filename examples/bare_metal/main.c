// Scores three frames of made-up audio features, and prints each score in four digits.
#include "board.h"
#include "wake.h"

static _Alignas(16) unsigned char arena[WAKE_ARENA_BYTES];

static void print_digits(int number, int power) {
  for (; power; power /= 10) board_print((char[]){(char)('0' + number / power % 10), 0});
}

int main(void) {
  wake_init(arena);
  // The input and the output stay in the arena, so the app needs no buffers of its own.
  float* features = wake_forward_input_0(arena);
  float* scores = wake_forward_output_0(arena);
  for (int frame = 0; frame < 3; ++frame) {
    for (int i = 0; i < WAKE_FORWARD_INPUT_0_COUNT; ++i) {
      features[i] = (float)(i * (frame + 1) % 23 * 4 * frame);
    }
    if (wake_forward(arena, features, scores) != 0) return 1;
    board_print("result ");
    print_digits(frame, 1);
    board_print(":");
    for (int i = 0; i < WAKE_FORWARD_OUTPUT_0_COUNT; ++i) {
      board_print(" ");
      print_digits((int)(scores[i] * 9999), 1000);
    }
    board_print("\n");
  }
  return 0;
}
