"""Writes the Thumb-2 assembly that the dense and the depthwise tiles have in common."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from zlib import crc32

from codegen.kernels.quantized.forms import Form

_LARGEST_OFFSETS = {"ldrd": 1020, "ldr": 4095, "strb": 4095}


class Assembly:
    """The instructions of a function that may use every register."""

    def __init__(self) -> None:
        self.lines = ["push {r4-r11, lr}"]
        self._moved: dict[str, int] = {}  # How far `access` has moved each pointer.
        self._labels = 0

    @property
    def name(self) -> str:
        """A name for the function, which equal functions share."""
        return f"py_tile_{crc32(' '.join(self.lines).encode()):08x}"

    def emit(self, *lines: str) -> None:
        self.lines += lines

    def finish(self) -> None:
        self.emit("pop {r4-r11, pc}")

    @contextmanager
    def loop(self, is_needed: bool = True) -> Iterator[None]:
        """Repeats the instructions inside until their last comparison is equal."""
        self._labels = label = self._labels + 1
        self.emit(*[f"{label}:"] * is_needed)
        yield
        self.emit(*[f"bne {label}b"] * is_needed)

    def add(self, register: str, number: int, source: str = "") -> None:
        """Adds a number to the register or to `source`, in the pieces that an instruction holds."""
        word, rest = "sub" if number < 0 else "add", abs(number)
        while rest:
            dropped = rest.bit_length() - 8 if rest > 4095 else 0
            piece = rest >> dropped << dropped
            self.emit(f"{word} {register}, {source or register}, #{piece}")
            rest, source = rest - piece, ""

    def access(self, word: str, registers: str, pointer: str, offset: int) -> None:
        """Loads or stores. If the offset is too large, it moves the pointer until `advance`."""
        offset -= self._moved.get(pointer, 0)
        if not 0 <= offset <= _LARGEST_OFFSETS[word]:
            self.add(pointer, offset)
            self._moved[pointer], offset = self._moved.get(pointer, 0) + offset, 0
        self.emit(f"{word} {registers}, [{pointer}, #{offset}]")

    def advance(self, pointer: str, size: int) -> None:
        self.add(pointer, size - self._moved.pop(pointer, 0))

    def finish_fitted(self, form: Form, total: str, multiplier: str) -> None:
        """Turns `sum * factor + bias` into an int8."""
        self.emit(f"smmul {total}, {total}, {multiplier}")
        self.emit(f"ssat {total}, #8, {total}, asr #{form.shift}")

    def start_rounded(self, total: str, bias: str, multiplier: str, places: str) -> None:
        """Rescales a sum to half steps. It then lacks `2 * zero_point + 1`, and the halving."""
        self.emit(
            f"add {total}, {bias}, {total}, lsl #1",
            f"smmulr {total}, {total}, {multiplier}",
            f"add {total}, {total}, {total}, asr #31",  # So that a negative half rounds down.
            f"asr {total}, {total}, {places}",
        )

    def clamp(self, form: Form, results: Sequence[str]) -> None:
        """Applies the bounds that are tighter than int8's. It uses r2 and r3."""
        for bound, is_low in ((form.low, True), (form.high, False)):
            if bound != (-128 if is_low else 127):
                self.emit(f"mov r2, #{bound & 255}")
                for each in results:
                    order = f"{each}, r2" if is_low else f"r2, {each}"
                    self.emit(f"ssub8 r3, {order}", f"sel {each}, {each}, r2")
