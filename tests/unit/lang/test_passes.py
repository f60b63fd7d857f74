"""Each pass, with the IR's text before and after it."""

from functools import partial
from textwrap import dedent

import pytest

from codegen.lang.passes.hoisting import with_hoisted_checks
from codegen.lang.passes.independence import with_independent_loops
from codegen.lang.passes.narrowing import with_machine_integers
from codegen.lang.passes.optimising import with_slices, with_small_powers
from codegen.lang.passes.reductions import with_reductions
from codegen.lang.passes.simplifying import simplified
from codegen.lang.passes.threads import with_threads, without_unproved_pranges
from codegen.lang.passes.unswitching import unswitched
from codegen.lang.passes.zeroing import with_zeroed_outputs
from tests.support.kernel_text import body_text, kernel, lowered

UNCHANGED = None


@pytest.fixture
def check(tmp_path):
    def run(rewrite, body, before, after, **options):
        function = lowered(kernel(tmp_path, body, **options))
        if rewrite is not simplified:  # That pass runs before all others.
            function.body = simplified(function)
        assert body_text(function) == dedent(before).strip()
        function.body = rewrite(function)
        assert body_text(function) == dedent(after or before).strip()

    return run


def test_drops_the_checks_that_an_if_proves(check):
    check(
        simplified,
        """
        if 0 <= a < 16:
            out[0] = x[a]
        out[1] = x[a]
        """,
        before="""
        if ((0 <= a) and (a < 16)):
            check is_index(a, 16)
            out[0] = x[from_end(a, 16)]
        check is_index(a, 16)
        out[1] = x[from_end(a, 16)]
        """,
        after="""
        if ((0 <= a) and (a < 16)):
            out[0] = x[a]
        check is_index(a, 16)
        out[1] = x[from_end(a, 16)]
        """,
        parameters='x: "float32[16]", a: int, *, out: "float32[2]"',
    )


def test_knows_quotients_and_remainders(check):
    check(
        simplified,
        """
        for i in range(32):
            row = i // 8
            out[i] = x[row, i % 8] + x[i // 4, 0]
        """,
        before="""
        for i in range(0, 32, 1):
            row: int = (i // 8)
            check is_index(row, 4)
            check is_index((i // 4), 4)
            out[i] = (x[from_end(row, 4), (i % 8)] + x[from_end((i // 4), 4), 0])
        """,
        after="""
        for i in range(0, 32, 1):
            row: int = (i // 8)
            check is_index((i // 4), 4)
            out[i] = (x[row, (i % 8)] + x[(i // 4), 0])
        """,
        parameters='x: "float32[4, 8]", *, out: "float32[32]"',
    )


def test_drops_a_branch_and_finds_a_maximum(check):
    check(
        simplified,
        """
        top = 0.0
        for i in range(n):
            if i < n and x[i] > top:
                top = x[i]
        out[-1] = top
        """,
        before="""
        top: float = 0.0
        for i in range(0, n, 1):
            if ((i < n) and (x[i] > top)):
                top: float = x[i]
        check is_index(-1, n)
        out[from_end(-1, n)] = top
        """,
        after="""
        top: float = 0.0
        for i in range(0, n, 1):
            top: float = max(top, x[i])
        check is_index(-1, n)
        out[(n - 1)] = top
        """,
    )


def test_an_output_is_zeroed_unless_it_is_fully_written(check):
    check(
        with_zeroed_outputs,
        """
        for i in range(n):
            whole[i] = x[i]
        for i in range(1, n):
            rest[i] = x[i]
        """,
        before="""
        for i in range(0, n, 1):
            whole[i] = x[i]
        for i_2 in range(1, n, 1):
            rest[i_2] = x[i_2]
        """,
        after="""
        rest[:] = 0
        for i in range(0, n, 1):
            whole[i] = x[i]
        for i_2 in range(1, n, 1):
            rest[i_2] = x[i_2]
        """,
        parameters="x: V, *, whole: V, rest: V",
    )


def test_small_powers_need_no_pow(check):
    check(
        with_small_powers,
        """
        for i in range(n):
            out[i] = x[i] ** 2 + x[i] ** -0.5 + x[i] ** 7
        """,
        before="""
        for i in range(0, n, 1):
            out[i] = (((x[i] ** 2.0) + (x[i] ** -0.5)) + (x[i] ** 7.0))
        """,
        after="""
        for i in range(0, n, 1):
            out[i] = ((small_power(x[i], 2) + (1.0 / half_power(x[i]))) + (x[i] ** 7.0))
        """,
    )


def test_a_return_ends_one_slice(check):
    check(
        with_slices,
        """
        if x[()] < 0:
            return
        out[()] = x[()]
        """,
        before="""
        if (x[] < 0.0):
            return
        out[] = x[]
        """,
        after="""
        for slice in range(first_slice(), end_slice(), 1):
            block next_slice:
                if (x[] < 0.0):
                    leave next_slice
                out[] = x[]
        """,
        parameters='x: "float32[...]", *, out: "float32[...]"',
    )


@pytest.mark.filterwarnings("ignore:this prange")
def test_only_a_proved_prange_is_kept(check):
    check(
        partial(without_unproved_pranges, reasons={}),
        """
        for i in codegen.prange(n):
            out[i] = x[i]
        for i in codegen.prange(1, n):
            out[i] += out[i - 1]
        """,
        before="""
        for i in prange(0, n, 1):
            out[i] = x[i]
        for i_2 in prange(1, n, 1):
            out[i_2] = (out[i_2] + out[(i_2 - 1)])
        """,
        after="""
        for i in prange(0, n, 1):
            out[i] = x[i]
        for i_2 in range(1, n, 1):
            out[i_2] = (out[i_2] + out[(i_2 - 1)])
        """,
        parameters="x: V, *, out: V",
    )


def test_a_prange_is_cut_into_pieces(check):
    check(
        with_threads,
        """
        total = 0.0
        for i in codegen.prange(n):
            total += x[i]
        out[()] = total
        """,
        before="""
        total: float = 0.0
        for i in prange(0, n, 1):
            total: float = (total + x[i])
        out[] = total
        """,
        after="""
        total: float = 0.0
        parallel first, end in pieces(0, n, 1), reducing total by +:
            for i in range(first, end, 1):
                total: float = (total + x[i])
        out[] = total
        """,
        parameters='x: V, *, out: "float32[]"',
    )


def test_a_test_that_never_changes_leaves_its_loop(check):
    check(
        unswitched,
        """
        for i in range(n):
            out[i] = x[i]
            if bias is not None:
                out[i] += bias[i]
        """,
        before="""
        for i in range(0, n, 1):
            out[i] = x[i]
            if has_bias:
                out[i] = (out[i] + bias[i])
        """,
        after="""
        if is_contiguous():
            if has_bias:
                for i in range(0, n, 1):
                    out[i] = x[i]
                    out[i] = (out[i] + bias[i])
            else:
                for i in range(0, n, 1):
                    out[i] = x[i]
        else:
            for i in range(0, n, 1):
                out[i] = x[i]
                if has_bias:
                    out[i] = (out[i] + bias[i])
        """,
        parameters="x: V, bias: V | None, *, out: V",
    )


def test_a_test_that_changes_stays(check):
    check(
        unswitched,
        """
        for i in range(n):
            if out[0] < 1:
                out[i] = x[i]
        """,
        before="""
        for i in range(0, n, 1):
            if (out[0] < 1.0):
                out[i] = x[i]
        """,
        after=UNCHANGED,
    )


def test_checks_are_made_once_before_their_loop(check):
    check(
        with_hoisted_checks,
        """
        for i in range(8):
            out[i] = x[a + i]
        """,
        before="""
        for i in range(0, 8, 1):
            index: int = (a + i)
            check is_index(index, n)
            check is_index(i, n)
            out[i] = x[from_end(index, n)]
        """,
        after="""
        if ((((is_contiguous() and is_index(a, 1099511627776)) and (0 <= a)) and ((a + 8) <= n)) and (8 <= n)):
            for i in range(0, 8, 1):
                index_2: int = (a + i)
                out[i] = x[index_2]
        else:
            for i in range(0, 8, 1):
                index: int = (a + i)
                check is_index(index, n)
                check is_index(i, n)
                out[i] = x[from_end(index, n)]
        """,  # noqa: E501
    )


def test_a_check_of_a_loaded_index_stays(check):
    check(
        with_hoisted_checks,
        """
        for i in range(n):
            out[i] = x[places[i]]
        """,
        before="""
        for i in range(0, n, 1):
            index: int = places[i]
            check is_index(index, n)
            out[i] = x[from_end(index, n)]
        """,
        after=UNCHANGED,
        parameters='x: V, places: "int64[n]", *, out: V',
    )


def test_a_check_stays_if_its_bound_could_wrap_outside_the_loop(check):
    check(
        with_hoisted_checks,
        """
        for i in range(-3, n % 9 - 4, 2147483647):
            out[i] = 1.0
        """,
        before="""
        for i in range(-3, ((n % 9) - 4), 2147483647):
            check is_index(i, n)
            out[(n + i)] = 1.0
        """,
        after=UNCHANGED,
    )


def test_a_float_sum_moves_into_a_variable(check):
    check(
        partial(with_reductions, may_reorder=True),
        """
        for i in range(n):
            out[()] += x[i]
        """,
        before="""
        for i in range(0, n, 1):
            out[] = (out[] + x[i])
        """,
        after="""
        if (0 < n):
            total: float = out[]
            for i in range(0, n, 1), reducing total by +:
                total: float = (total + x[i])
            out[] = total
        """,
        parameters='x: V, *, out: "float32[]"',
    )


def test_only_integer_sums_are_reordered_without_fastmath(check):
    check(
        partial(with_reductions, may_reorder=False),
        """
        real, whole = 0.0, 0
        for i in range(n):
            real += x[i]
        for i in range(n):
            whole += k[i]
        out[()] = real + whole
        """,
        before="""
        real: float = 0.0
        whole: int = 0
        for i in range(0, n, 1):
            real: float = (real + x[i])
        for i_2 in range(0, n, 1):
            whole: int = (whole + k[i_2])
        out[] = (real + float(whole))
        """,
        after="""
        real: float = 0.0
        whole: int = 0
        for i in range(0, n, 1):
            real: float = (real + x[i])
        for first in range(0, n, 8388608):
            end: int = advance(first, n, 8388608)
            whole_part: int = 0
            for i_2 in range(first, end, 1):
                whole_part: int = add_narrow(whole_part, k[i_2])
            whole: int = (whole + whole_part)
        out[] = (real + float(whole))
        """,
        parameters='x: V, k: "int8[n]", *, out: "float32[]"',
    )


def test_a_loop_is_independent_if_no_iteration_reads_another(check):
    check(
        with_independent_loops,
        """
        for i in range(n):
            out[n + i] = out[i] + x[i]
        for i in range(n):
            out[i + 1] = out[i] + x[i]
        """,
        before="""
        for i in range(0, n, 1):
            out[(n + i)] = (out[i] + x[i])
        for i_2 in range(0, n, 1):
            out[(i_2 + 1)] = (out[i_2] + x[i_2])
        """,
        after="""
        for i in range(0, n, 1), independent:
            out[(n + i)] = (out[i] + x[i])
        for i_2 in range(0, n, 1):
            out[(i_2 + 1)] = (out[i_2] + x[i_2])
        """,
        parameters='x: V, *, out: "float32[2*n]"',
    )


def test_operators_are_native_where_nothing_wraps(check):
    check(
        partial(with_machine_integers, may_round=False),
        """
        for i in range(n):
            out[i] = k[i // 2] + 1
            out[i] += (a + 1) // 2
        """,
        before="""
        for i in range(0, n, 1):
            out[i] = float((k[(i // 2)] + 1))
            out[i] = (out[i] + float(((a + 1) // 2)))
        """,
        after="""
        for i in range(0, n, 1):
            out[i] = float(narrow((k[(i //! 2)] +! 1)))
            out[i] = (out[i] + float(((a + 1) // 2)))
        """,
        parameters='k: "int8[n]", a: int, *, out: V',
    )
