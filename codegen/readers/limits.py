"""Bounds on input, far above real use. docs/inputs.md lists them."""

MEBIBYTE = 1024 * 1024

TEXT_FILE_BYTES = 32 * MEBIBYTE
NESTING_DEPTH = 64
YAML_NODES = 2_000_000  # With aliases expanded.
LIST_SIZE = 1024  # The N of `int[N]`.
SCHEMA_ITEMS = 1024  # Arguments, returns, or elements of a default.
KEYS_OF_A_KERNEL = 10_000  # Of one kernel, with its aliases combined.
BYTECODE_BYTES = 16 * MEBIBYTE  # A lite model's bytecode.pkl, unpacked.
GRAPH_BYTES = 128 * MEBIBYTE  # A .pt2's JSON graphs, unpacked.
FLATBUFFER_ITEMS = 5_000_000  # Table entries and name bytes that are looked at.
