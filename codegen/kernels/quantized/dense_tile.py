"""The assembly that computes all channels of three pixels, or of one, two channels at a time.

    void tile(int32_t* columns, const int32_t* weights, void* out, const int8_t* const* runs);

`runs` has, for each run of inputs, its start for each pixel. The tile first widens them into
`columns`; `dense.py` describes those and the weights. It is assembly because it needs all 14
registers, which no compiler gives it at every `-O` level. It reads its sizes and its zero point
from the start of the weights, so that different layers can share it.
"""

from collections.abc import Sequence
from typing import NamedTuple

from codegen.kernels.quantized.forms import Form
from codegen.kernels.quantized.thumb import Assembly

Sums = Sequence[tuple[str, str]]  # The registers of each pixel's two channels.
# The stack has the four arguments, and then the words of the header. The two sizes become ends.
_RUNS, _RUN_SIZE, _COLUMNS_END, _OUT_END, _PITCH, _SHARED = 12, 16, 20, 24, 28, 36


class Unrolling(NamedTuple):
    first: int  # The steps before the loop. Each step has four inputs of each pixel.
    length: int  # The steps in the loop, or 0 for no loop.


class Sizes(NamedTuple):
    runs: int
    steps: int  # Of all runs.
    channels: int  # It is even.
    pitch: int  # The elements from one pixel's results to the next.


class DenseTile(NamedTuple):
    pixels: int
    has_many_runs: bool
    widening: Unrolling  # Of a run.
    summing: Unrolling
    form: Form

    @property
    def header_words(self) -> int:
        return 7 if self.form.name == "rounded" and self.form.width == 1 else 5

    def header(self, sizes: Sizes, shared: Sequence[int]) -> list[int]:
        """Returns the words that the weights start with. `shared` are the form's constants."""
        element, step = 1 if self.form.has_assembly else 4, 8 * self.pixels
        words = [sizes.steps // sizes.runs * step, sizes.steps * step]
        words += [sizes.channels * element, sizes.pitch * element]
        last = shared if self.form.name == "fitted" else [2 * self.form.zero_point + 1, *shared]
        return [*words, *last][: self.header_words]

    def assembly(self) -> Assembly:
        code, pixels = Assembly(), self.pixels
        sums = [(f"r{10 - pixels + p}", f"r{13 - pixels + p}") for p in range(pixels)]
        sums = sums if pixels > 1 else [("r11", "r12")]
        starts = ", ".join(second for _, second in sums)
        last = 3 + self.header_words
        code.emit(f"ldm r1!, {{r4-r{last}}}", "add r5, r0", "add r6, r2", f"push {{r0-r{last}}}")
        self._widen(code, [second for _, second in sums])
        # From here on r0, r1 and lr point at the columns, the weights and `out`. The stack starts
        # with what each pair of channels starts from.
        code.emit("ldm sp, {r0, r1, lr}", f"ldr r2, [sp, #{_OUT_END}]")
        code.emit(f"stm sp, {{r0, r2, {starts}}}")
        with code.loop():
            self._add_steps(code, sums, self.summing.first, is_first=True)
            code.emit(*(f"mov {total}, {start}" for total, start in sums if not self.summing.first))
            if self.summing.length:
                with code.loop():
                    self._add_steps(code, sums, self.summing.length, is_first=False)
                    code.emit(f"ldr r2, [sp, #{_COLUMNS_END}]", "cmp r0, r2")
            self._store(code, sums)
            code.emit(f"ldm sp, {{r0, r2, {starts}}}", "cmp lr, r2")
        code.emit(f"add sp, #{4 * last + 4}")
        code.finish()
        return code

    def _widen(self, code: Assembly, starts: Sequence[str]) -> None:
        count, is_a_loop = self.pixels, bool(self.widening.length)
        sources = ["r7", "r8", "r9"][:count]
        odd, even = ([f"r{first + p}" for p in range(count)] for first in (1, 1 + count))
        code.emit("movw lr, #0xff80", "movt lr, #0xff80", *(f"mov {each}, #0" for each in starts))
        has_run_end = self.has_many_runs and is_a_loop
        code.emit(*["push {r0}"] * has_run_end)
        run_end = "[sp]" if has_run_end else f"[sp, #{_COLUMNS_END}]"
        runs, run_size, end = (
            f"[sp, #{each + 4 * has_run_end}]" for each in (_RUNS, _RUN_SIZE, _COLUMNS_END)
        )

        def widen(steps: int) -> None:
            for _ in range(steps):
                code.emit(*(f"ldr {x}, [{at}], #4" for x, at in zip(even, sources, strict=True)))
                for x, y, start in zip(odd, even, starts, strict=True):
                    code.emit(f"sxtb16 {x}, {y}, ror #8", f"eor {y}, {y}, lr")
                    code.emit(f"smlad {start}, {x}, lr, {start}")
                code.emit(f"stm r0!, {{r1-{even[-1]}}}")

        with code.loop(is_needed=self.has_many_runs):
            code.emit(f"ldm r3!, {{{', '.join(sources)}}}" if count > 1 else "ldr r7, [r3], #4")
            code.emit(*[f"str r3, {runs}"] * self.has_many_runs)
            code.emit(*[f"ldr r1, {run_size}", "add r1, r0", "str r1, [sp]"] * has_run_end)
            widen(self.widening.first)
            with code.loop(is_needed=is_a_loop):
                widen(self.widening.length)
                code.emit(*[f"ldr r1, {run_end}", "cmp r0, r1"] * is_a_loop)
            code.emit(*[f"ldr r1, {end}", f"ldr r3, {runs}", "cmp r0, r1"] * self.has_many_runs)
        code.emit(*["add sp, #4"] * has_run_end)

    def _add_steps(self, code: Assembly, sums: Sums, count: int, is_first: bool) -> None:
        def add(inputs: Sequence[str], weights: Sequence[str]) -> None:
            nonlocal is_first
            for x, pair in zip(inputs, sums, strict=True):
                for total, weight in zip(pair, weights, strict=True):
                    code.emit(f"smlad {total}, {x}, {weight}, {pair[1] if is_first else total}")
            is_first = False

        def keep_high_bytes(weights: Sequence[str]) -> None:
            code.emit(*(f"sxtb16 {each}, {each}, ror #8" for each in weights))

        if self.pixels == 3:
            for _ in range(count):
                code.emit("ldm r1!, {r5, r6}", "ldm r0!, {r2-r4}")
                add(("r2", "r3", "r4"), ("r5", "r6"))
                keep_high_bytes(("r5", "r6"))
                code.emit("ldm r0!, {r2-r4}")
                add(("r2", "r3", "r4"), ("r5", "r6"))
            return
        for done in range(0, count, 2):  # One pixel leaves the registers for two steps at once.
            words = 2 * min(2, count - done)
            code.emit(f"ldm r1!, {{r6-r{5 + words}}}", f"ldm r0!, {{r2-r{1 + words}}}")
            for at in range(0, words, 2):
                weights = f"r{6 + at}", f"r{7 + at}"
                add([f"r{2 + at}"], weights)
                keep_high_bytes(weights)
                add([f"r{3 + at}"], weights)

    def _store(self, code: Assembly, sums: Sums) -> None:
        form, totals = self.form, [total for pair in sums for total in pair]
        load_header = f"ldrd r0, r6, [sp, #{_PITCH}]"
        if form.name == "fitted":
            code.emit("ldm r1!, {r2-r5}", load_header)
            for index, total in enumerate(totals):
                code.emit(f"mla {total}, {total}, r6, r{2 + index % 2 * 2}")
                code.finish_fitted(form, total, f"r{3 + index % 2 * 2}")
        elif form.name == "rounded":
            if form.width == 1:
                code.emit("ldm r1!, {r2, r3}", f"ldrd r4, r5, [sp, #{_SHARED}]")
                constants = ("r2", "r4", "r5"), ("r3", "r4", "r5")
            else:
                code.emit("ldm r1!, {r0, r2-r6}")
                constants = ("r0", "r2", "r3"), ("r4", "r5", "r6")
            for index, total in enumerate(totals):
                code.start_rounded(total, *constants[index % 2])
            code.emit(load_header)
            for total in totals:
                code.emit(f"add {total}, r6", f"ssat {total}, #8, {total}, asr #1")
        else:
            code.emit(load_header)
        if form.has_assembly:
            code.clamp(form, totals)
        word, size = ("strb", 1) if form.has_assembly else ("str", 4)
        for first, *others in zip(*sums, strict=True):
            code.emit(*(f"{word} {each}, [lr, r0, lsl #{p}]" for p, each in enumerate(others)))
            code.emit(f"{word} {first}, [lr], #{size}")
