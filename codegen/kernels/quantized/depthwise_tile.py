"""The assembly that computes some rows of one channel of a depthwise convolution.

    void tile(const int16_t* plane, int32_t* taps, int8_t* out, int32_t size);

`plane` has padded rows of the input. The rows of results start in its first `size` bytes. `taps`
has the form's second and third constant, two spare words, and the bias. Then it has two words for
each run of up to three taps in a kernel row: its first two weights, and its last two.

With the fitted form the plane has 256 times the input, and the taps the rest of the factor, so
that the sums need not be multiplied. Here r0, r1 and lr point at the first three arguments.
"""

from collections.abc import Iterator
from typing import NamedTuple

from codegen.kernels.quantized.forms import Form
from codegen.kernels.quantized.thumb import Assembly

FIRST_TAP = 5
_MOST_SUMS = 6
Pair = tuple[int, int]


class DepthwiseTile(NamedTuple):
    size: Pair
    stride: Pair
    dilation: Pair
    pitch: int  # The elements in a row of the plane. It is even.
    width: int  # The results in a row.
    out_strides: Pair
    form: Form

    def runs(self) -> Iterator[tuple[int, range]]:
        """Yields the kernel row and the kernel columns of each run."""
        for row in range(self.size[0]):
            for first in range(0, self.size[1], 3):
                yield row, range(first, min(first + 3, self.size[1]))

    def assembly(self) -> Assembly:
        code = Assembly()
        code.emit("mov lr, r2", "add r3, r0", "str r3, [r1, #12]", "ldr r6, [r1, #16]")
        repeats, last = divmod(self.width - 1, _MOST_SUMS)
        if last + 1 == _MOST_SUMS and repeats:
            repeats, last = repeats + 1, -1
        step, out_step = 2 * _MOST_SUMS * self.stride[1], _MOST_SUMS * self.out_strides[1]
        to_next_row = 2 * self.stride[0] * self.pitch - repeats * step
        out_to_next_row = self.out_strides[0] - repeats * out_step
        with code.loop():
            if repeats:
                code.add("r2", repeats * step, "r0")
                code.emit("str r2, [r1, #8]")
                with code.loop():
                    self._results(code, _MOST_SUMS, step, out_step)
                    code.emit("cmp r0, r4")
            self._results(code, last + 1, to_next_row, out_to_next_row)
            code.emit("cmp r0, r5")
        code.finish()
        return code

    def _results(self, code: Assembly, count: int, step: int, out_step: int) -> None:
        """Computes adjacent results, and advances the pointers. It leaves the spare words, which
        have the ends of the two loops, in r4 and r5."""
        sums, started = [f"r{7 + index}" for index in range(count)], set[str]()
        is_fitted = self.form.name == "fitted"
        for number, (row, columns) in enumerate(self.runs() if count else ()):
            code.access("ldrd", "r2, r3", "r1", 4 * (FIRST_TAP + 2 * number))
            start = 2 * row * self.dilation[0] * self.pitch
            products = sorted(self._products(count, columns))
            words, loaded = {word for word, *_ in products}, dict[int, str]()
            for word, index, halves, weights in products:
                if word not in loaded:
                    has_next, offset = word + 1 in words, start + 4 * word
                    loaded = {word: "r4", word + 1: "r5"} if has_next else {word: "r4"}
                    registers = ", ".join(loaded.values())
                    code.access("ldrd" if has_next else "ldr", registers, "r0", offset)
                total = sums[index]
                operands = f"{total}, {loaded[word]}, {weights}"
                if total in started or is_fitted:
                    code.emit(
                        f"smla{halves or 'd'} {operands}, {total if total in started else 'r6'}"
                    )
                else:
                    code.emit(f"{f'smul{halves}' if halves else 'smuad'} {operands}")
                started.add(total)
        code.advance("r0", step)
        code.advance("r1", 0)
        if not count:
            code.advance("lr", out_step)
            return
        code.emit("ldm r1, {r2-r5}")
        for total in sums:
            if is_fitted:
                code.finish_fitted(self.form, total, "r2")
            else:
                code.start_rounded(total, "r6", "r2", "r3")
                code.add(total, 2 * self.form.zero_point + 1)
                code.emit(f"ssat {total}, #8, {total}, asr #1")
        code.clamp(self.form, sums)
        store_advances = 0 < out_step < 256 and (count - 1) * self.out_strides[1] < 4096
        for index in range(store_advances, count):
            code.access("strb", sums[index], "lr", index * self.out_strides[1])
        if store_advances:
            code.emit(f"strb {sums[0]}, [lr], #{out_step}")
        else:
            code.advance("lr", out_step)

    def _products(self, count: int, columns: range) -> Iterator[tuple[int, int, str, str]]:
        """Yields a word of the row, a sum, the halves to multiply or "" for both, and weights."""
        for index in range(count):
            tap = 0
            while tap < len(columns):
                word, half = divmod(index * self.stride[1] + columns[tap] * self.dilation[1], 2)
                if not half and self.dilation[1] == 1 and tap + 1 < len(columns):
                    yield word, index, "", f"r{2 + tap}"
                    tap += 2
                else:
                    yield word, index, "bt"[half] + "btt"[tap], "r3" if tap == 2 else "r2"
                    tap += 1
