"""Tests of derivatives, devices and written views, for the dispatcher and the stable target.

A module that imports these tests defines the fixture `ops`: its library's torch.ops namespace.
"""

import warnings
from contextlib import nullcontext

import pytest
import torch
import torch._inductor.config
from torch._subclasses import FakeTensorMode
from torch.autograd import forward_ad
from torch.func import hessian, jacfwd, jvp, vmap
from torch.testing import assert_close

VALUES = torch.tensor([1.0, 2.0, 4.0])
IN_PYTHON = torch.ops.behaviour
NO_FORWARD_MODE = "forward AD with .* that does not support it"
NO_DERIVATIVE = "derivative for .* is not implemented"
MIXED = "Expected all tensors to be on the same device"


def leaf():
    return VALUES.clone().requires_grad_()


def written_by(write):
    def call(ops, x):
        write(ops, into := torch.zeros_like(x), x)
        return into

    return call


def in_each_argument(name):
    """Returns calls of the operator `name`, each with its input in another kind of argument."""
    arguments = {
        "tensor": lambda x, c: (x, None, [], [], []),
        "optional": lambda x, c: (c, x, [], [], []),
        "list": lambda x, c: (c, None, [c, x], [], []),
        "list with None": lambda x, c: (c, None, [], [None, x], []),
        "nested list": lambda x, c: (c, None, [], [], [[x]]),
    }
    return {
        f"{name}, {kind}": lambda ops, x, c=VALUES, make=make: getattr(ops, name)(*make(x, c))
        for kind, make in arguments.items()
    }


WITHOUT_DERIVATIVE = {
    **in_each_argument("multiply"),
    "beside a composite kernel": lambda ops, x: ops.squared_by_both(x),
    "for every backend": lambda ops, x: ops.squared_anywhere(x),
    "only an optional list": lambda ops, x: ops.first_squared([x])[0],
    "write": written_by(lambda ops, into, x: ops.put(into, x)),
    "write to a view": written_by(lambda ops, into, x: ops.put(into[1:], x[1:])),
    "in place": written_by(lambda ops, into, x: ops.assign_(into, x)),
    "in place, a view": written_by(lambda ops, into, x: ops.assign_(into[1:], x[1:])),
    "write to a list": written_by(lambda ops, into, x: ops.put_each([into], x)),
    "out": written_by(lambda ops, into, x: ops.multiply.out(x, None, [], [], [], out=into)),
    "in Python": lambda ops, x: IN_PYTHON.cube_backward(x, x),
    "in Python, write": written_by(lambda ops, into, x: IN_PYTHON.store(into[None], x[None])),
    "in Python, out": written_by(lambda ops, into, x: IN_PYTHON.cube.out(x, out=into)),
}
WITH_BACKWARD_ONLY = {
    **in_each_argument("multiply_with_backward"),
    "backward= a kernel": lambda ops, x: IN_PYTHON.cube(x),
    "backward= a function": lambda ops, x: IN_PYTHON.scale(x, VALUES),
}
WITHOUT_FORWARD_MODE = {**WITHOUT_DERIVATIVE, **WITH_BACKWARD_ONLY}


@pytest.fixture(scope="module")
def completed(ops):
    """Returns `ops`, after the registrations in Python that the manual tells users to make."""

    def save(ctx, inputs, output):
        ctx.save_for_backward(inputs[0])

    def backward(ctx, grad):
        return 2 * ctx.saved_tensors[0] * grad

    def with_lists(ctx, grad):
        return backward(ctx, grad), None, [], [], []

    with warnings.catch_warnings():
        warnings.simplefilter("error")
        for op, function in (
            (ops.squared_with_backward, backward),
            (ops.multiply_with_backward, with_lists),
        ):
            torch.library.register_autograd(op.default, function, setup_context=save)
    for op in (ops.multiply, ops.multiply_with_backward, ops.squared, ops.squared_with_backward):
        torch.library.register_fake(op.default, lambda x, *_: torch.empty_like(x))
    for op in (ops.put.default, ops.put_each.default):
        torch.library.register_fake(op, lambda *_: None)
    torch.library.impl(
        ops.squared_elsewhere.default.name(), "CompositeImplicitAutograd", torch.square
    )
    return ops


@pytest.mark.parametrize("case", WITHOUT_FORWARD_MODE)
def test_forward_mode_raises(completed, case):
    def call(x):
        return WITHOUT_FORWARD_MODE[case](completed, x)

    if case != "only an optional list":  # torch.func does not look into an optional list.
        with pytest.raises(NotImplementedError, match=NO_FORWARD_MODE):
            jvp(call, (VALUES,), (VALUES,))
    for mode in (nullcontext(), torch.no_grad()):
        with (
            mode,
            forward_ad.dual_level(),
            pytest.raises(NotImplementedError, match=NO_FORWARD_MODE),
        ):
            call(forward_ad.make_dual(VALUES.clone(), VALUES.clone()))


TRANSFORMS = {
    "jacfwd": lambda f: jacfwd(f)(VALUES),
    "jvp of vmap": lambda f: jvp(vmap(f), (VALUES[None],), (VALUES[None],))[1],
    "outer jvp": lambda f: jacfwd(lambda x: jvp(lambda y: f(x) * y, (VALUES,), (VALUES,))[1])(
        VALUES
    ),
    "hessian": lambda f: hessian(lambda x: f(x).sum())(VALUES),
    "compiled jvp": lambda f: torch.compile(
        lambda x: jvp(f, (x,), (x + 1,))[1], backend="aot_eager"
    )(VALUES),
}


@pytest.mark.filterwarnings("ignore:There is a performance drop")
@pytest.mark.parametrize("transform", TRANSFORMS)
def test_nested_and_compiled_transforms_raise_or_are_right(completed, transform):
    apply = TRANSFORMS[transform]
    for op in (completed.squared, completed.squared_with_backward, IN_PYTHON.cube):
        torch.compiler.reset()
        with pytest.raises(RuntimeError, match=f"{NO_FORWARD_MODE}|{NO_DERIVATIVE}|functorch"):
            apply(lambda x, op=op: op(x))
    torch.compiler.reset()
    for name in ("squared_by_composite", "squared_by_autograd", "squared_elsewhere"):
        op = getattr(completed, name)
        assert_close(apply(lambda x, op=op: op(x)), apply(lambda x: x * x))


def test_forward_mode_passes_constants_and_integer_results(completed):
    def call(x):
        return x * completed.squared(VALUES) * completed.largest(x) * IN_PYTHON.cube(x.detach())

    assert_close(jvp(call, (VALUES,), (torch.ones(3),))[1], 2 * VALUES**5)


def test_an_autograd_function_gives_both_modes(completed):
    class Squared(torch.autograd.Function):
        @staticmethod
        def forward(x):
            return completed.squared(x)

        @staticmethod
        def setup_context(ctx, inputs, output):
            ctx.slope = 2 * inputs[0]

        @staticmethod
        def backward(ctx, change):
            return ctx.slope * change

        jvp = backward

    assert_close(jvp(Squared.apply, (VALUES,), (torch.ones(3),))[1], 2 * VALUES)
    assert torch.autograd.gradcheck(Squared.apply, leaf().double(), check_forward_ad=True)


@pytest.mark.parametrize("case", WITHOUT_DERIVATIVE)
def test_backward_raises(completed, case):
    call, x = WITHOUT_DERIVATIVE[case], leaf()
    result = call(completed, x)
    assert_close(result, call(completed, VALUES))
    with pytest.raises(RuntimeError, match=NO_DERIVATIVE):
        torch.autograd.grad(result.add_(x).sum(), x)


def test_backward_through_the_written_view_itself_raises(completed):
    for write in (completed.put, completed.assign_):
        for base in (torch.zeros(4), torch.zeros(4, requires_grad=True).clone()):
            write(view := base[1:], x := leaf())
            with pytest.raises(RuntimeError, match=NO_DERIVATIVE):
                torch.autograd.grad((view + x).sum(), x)


@pytest.mark.filterwarnings("ignore:Error detected in")
def test_backward_raises_on_other_devices_and_under_transforms(completed):
    with pytest.raises(RuntimeError, match=NO_DERIVATIVE):
        completed.squared_anywhere(leaf().to("meta")).sum().backward()
    for function in (
        torch.func.grad(lambda x: completed.squared(x).sum()),
        torch.compile(lambda x: completed.squared(x).sum(), backend="aot_eager"),
    ):
        with pytest.raises(RuntimeError, match=NO_DERIVATIVE):
            function(leaf()).backward()


@pytest.mark.parametrize("name", ["multiply", "multiply_with_backward"])
@pytest.mark.parametrize("kind", ["list with None", "nested list"])
def test_an_input_that_autograd_overlooks_beside_a_plain_input(completed, name, kind):
    hidden = leaf()
    result = WITHOUT_FORWARD_MODE[f"{name}, {kind}"](completed, hidden, leaf())
    with pytest.raises(RuntimeError, match=NO_DERIVATIVE):
        torch.autograd.grad((result + hidden).sum(), hidden)


def test_derivatives_that_users_give(completed):
    x = leaf()
    results = [completed.multiply_with_backward(x, None, [], [], [])]
    results += [completed.squared_by_autograd(x), completed.squared_elsewhere(x)]
    results += [completed.squared_with_backward(x)]
    for result in results:
        assert_close(torch.autograd.grad(result.sum(), x)[0], 2 * VALUES)


def test_a_second_derivative_through_a_backward_kernel_raises(completed):
    x = leaf()
    (first,) = torch.autograd.grad(IN_PYTHON.cube(x).sum(), x, create_graph=True)
    assert_close(first, 3 * VALUES**2)
    with pytest.raises(RuntimeError, match=r"derivative for .*cube_backward is not implemented"):
        (first + x).sum().backward()


def test_none_is_no_gradient(completed):
    IN_PYTHON.scale(x := leaf(), VALUES).sum().backward()
    assert_close(x.grad, VALUES)
    with pytest.raises(RuntimeError, match="gives no gradient for 'weight'"):
        IN_PYTHON.scale(VALUES, leaf()).sum().backward()


def test_opcheck_refuses_a_written_leaf_as_it_does_for_aten(completed):
    def problem(op):
        tests = torch.library.opcheck(op, (leaf(), leaf()), raise_exception=False)
        return {name: "leaf Variable" in str(outcome) for name, outcome in tests.items()}

    assert problem(completed.put.default) == problem(torch.ops.aten.copy_.default)
    assert any(problem(completed.put.default).values())
    torch.library.opcheck(completed.put.default, (VALUES.clone(), VALUES))


ON_TWO_DEVICES = {
    **{
        case: call
        for name in ("multiply", "multiply_with_backward")
        for case, call in in_each_argument(name).items()
        if not case.endswith("tensor")
    },
    "a Meta kernel": lambda ops, x, c: ops.checked(c, x),
    "no dimensions": lambda ops, x, c: ops.checked(c[0], x),
    "write": lambda ops, x, c: ops.put(c, x),
    "write to a list": lambda ops, x, c: ops.put_each([c, x], c),
    "out": lambda ops, x, c: ops.multiply.out(c, None, [], [], [], out=x),
    "in Python": lambda ops, x, c: IN_PYTHON.scale(c, x),
    "in Python, write": lambda ops, x, c: IN_PYTHON.store(c[None], x[None]),
    "in Python, out": lambda ops, x, c: IN_PYTHON.cube.out(x, out=c),
}


@pytest.mark.parametrize("mode", [nullcontext, torch.inference_mode])
@pytest.mark.parametrize("tensors", [nullcontext, FakeTensorMode])
@pytest.mark.parametrize("case", ON_TWO_DEVICES)
def test_tensors_on_two_devices_are_refused(completed, case, tensors, mode):
    with tensors(), mode(), pytest.raises(RuntimeError, match=MIXED):
        ON_TWO_DEVICES[case](completed, torch.ones(3, device="meta"), torch.ones(3))


def test_compile_and_export_refuse_two_devices(completed):
    class Model(torch.nn.Module):
        def forward(self, x, y):
            completed.put(x, y)
            return x + 1

    inputs = torch.ones(3), torch.ones(3, device="meta")
    with pytest.raises(RuntimeError, match=MIXED):
        torch.export.export(Model(), inputs)
    with pytest.raises(RuntimeError, match=MIXED):
        torch.compile(Model(), fullgraph=True, backend="aot_eager")(*inputs)


def test_no_check_allows_two_devices(completed):
    x = VALUES.to("meta")
    assert completed.checked(x, x).is_meta and completed.unchecked(x, VALUES).is_meta
    assert completed.unchecked.out(x, VALUES, out=torch.empty_like(x)).is_meta


WRITES = {
    "no result": lambda ops, into, v: ops.put(into, v),
    "in place": lambda ops, into, v: ops.assign_(into, v),
    "a list": lambda ops, into, v: ops.put_each([torch.zeros(3), into], v),
    "out": lambda ops, into, v: ops.multiply.out(v, torch.ones(3), [], [], [], out=into),
    "in Python": lambda ops, into, v: IN_PYTHON.store(into[None], v[None]),
}


@pytest.mark.parametrize("mode", [nullcontext, torch.inference_mode])
@pytest.mark.parametrize("case", WRITES)
def test_negated_views_are_read_and_written(completed, case, mode):
    with mode():
        WRITES[case](completed, expected := torch.zeros(3), -VALUES)
        base = torch.zeros(3, dtype=torch.complex64)
        into, v = base.conj().imag, torch.complex(VALUES, VALUES).conj().imag
        assert into.is_neg() and v.is_neg()
        result = WRITES[case](completed, into, v)
    assert result is None or result is into
    assert expected.all() and base.equal(-1j * expected)


def test_a_conjugated_view_is_written(completed):
    base = torch.zeros(3, dtype=torch.complex64)
    completed.put(base.conj(), 1j * VALUES)
    assert base.equal(-1j * VALUES)


@pytest.mark.filterwarnings("ignore:Error detected in")
def test_a_derivative_that_captures_a_tensor_runs_but_does_not_compile(completed):
    IN_PYTHON.weigh(x := leaf()).sum().backward()
    assert_close(x.grad, torch.tensor([3.0, 5.0, 7.0]))
    # A compiled graph would contain the captured tensor, which its cache key does not cover.
    torch.compiler.reset()
    compiled = torch.compile(IN_PYTHON.weigh, fullgraph=True, backend="aot_eager")
    with pytest.raises(RuntimeError, match="FakeTensor"):
        compiled(leaf()).sum().backward()


@pytest.mark.parametrize("in_inference_mode", [False, True])
def test_inductor_writes_the_view_that_it_is_given(completed, in_inference_mode):
    def update(cache, v):
        completed.put(cache[1], v)
        completed.put_each([cache[2], cache[3]], v)
        IN_PYTHON.store(cache[4], v)
        return cache

    @torch.inference_mode()
    def update_a_copy(cache, v):
        return update(cache.clone(), v)

    torch.compiler.reset()
    compiled = torch.compile(update_a_copy if in_inference_mode else update, fullgraph=True)
    with torch._inductor.config.patch(fx_graph_cache=False):
        for rows in (3, 4, 7):
            cache, v = torch.zeros(6, rows, 2), torch.rand(rows, 2)
            assert_close(compiled(cache, v), torch.stack([0 * v, v, v, v, v, 0 * v]))
