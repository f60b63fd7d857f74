// Gives the function of emx-onnx-cgen the interface that c_on_m4.c calls. It is copied to net.h.
// The compiler's command line defines the two counts.
#define NET_ARENA_BYTES (4 * (NET_FORWARD_INPUT_0_COUNT + NET_FORWARD_OUTPUT_0_COUNT))
void emx(const void* input, void* output);
#define net_init(arena)
#define net_forward(arena, input, output) (emx(input, output), 0)
#define net_forward_input_0(arena) ((float*)arena)
#define net_forward_output_0(arena) ((float*)arena + NET_FORWARD_INPUT_0_COUNT)
