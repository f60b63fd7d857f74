// Gives the function of emx-onnx-cgen the interface of a generated model. It is copied to net.h.
// The compiler's command line defines INPUT_BYTES.
void emx(const void* input, void* output);
#define net_init(arena)
#define net_forward(arena, input, output) (emx(input, output), 0)
#define net_forward_input_0(arena) (arena)
#define net_forward_output_0(arena) (arena + INPUT_BYTES)
