#include <stdint.h>

// Asks the debugger, or QEMU, to do one of Arm's semihosting operations.
int board_semihost(int operation, const void* argument);
void board_print(const char* text);
