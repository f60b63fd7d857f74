"""Bounds on input, far above real use. docs/inputs.md lists them."""

MEBIBYTE = 1024 * 1024

TEXT_FILE_BYTES = 32 * MEBIBYTE
LIST_CHARACTERS = 8 * MEBIBYTE  # Of a list, log or selector.
LIST_WORDS = 100_000  # A line that is repeated counts once.
LIST_NAMES = 20_000  # Distinct ones.
JOINED_FILES = 10_000  # Selectors or documents in one file.
C_ARRAYS = 1000  # In one source file.
ENTRIES = 30_000  # Of a schema or kernel file.
NESTING_DEPTH = 64
YAML_NODES = 1_000_000  # With aliases expanded.
LIST_SIZE = 1024  # The N of `int[N]`.
SCHEMA_ITEMS = 1024  # Arguments, returns, or elements of a default.
KEYS_OF_A_KERNEL = 10_000  # Of one kernel, with its aliases combined.
KERNELS_OF_A_FILE = 100_000  # With a key for each combination.
BYTECODE_BYTES = 16 * MEBIBYTE  # A lite model's bytecode.pkl, unpacked.
GRAPH_BYTES = 128 * MEBIBYTE  # A .pt2's JSON graphs, unpacked.
PICKLE_INSTRUCTIONS = 3_000_000
FLATBUFFER_ITEMS = 5_000_000  # Numbers and name bytes that are looked at. A table counts as ten.
