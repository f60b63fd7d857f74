"""Limits on the size of inputs, far above real use. docs/inputs.md lists them."""

MEBIBYTE = 1024 * 1024

TEXT_FILE_BYTES = 32 * MEBIBYTE
LIST_CHARACTERS = 8 * MEBIBYTE  # In an operator list, log or selector.
LIST_WORDS = 100_000  # In an operator list. A repeated line counts once.
LIST_NAMES = 20_000  # Distinct names in an operator list.
JOINED_FILES = 10_000  # Selectors or documents that are concatenated in one file.
C_ARRAYS = 1000  # Byte arrays in one C file that embeds models.
ENTRIES = 30_000  # In a schema or kernel file.
NESTING_DEPTH = 64
YAML_NODES = 1_000_000  # Values in a YAML file, with aliases expanded.
LIST_SIZE = 1024  # The N of `int[N]`.
SCHEMA_ITEMS = 1024  # Arguments, returns, or elements of a default.
KEYS_OF_A_KERNEL = 10_000  # The kernel keys that one kernel's `type_alias` dtypes expand to.
KERNELS_OF_A_FILE = 100_000  # In a kernel file. A kernel counts once for each of its kernel keys.
BYTECODE_BYTES = 16 * MEBIBYTE  # A lite model's bytecode.pkl, unpacked.
GRAPH_BYTES = 128 * MEBIBYTE  # A .pt2's JSON graphs, unpacked.
PICKLE_INSTRUCTIONS = 3_000_000
FLATBUFFER_ITEMS = 5_000_000  # A model's numbers and string bytes; a FlatBuffers table is ten.
