"""Which indices need no check, and which loops get threads."""

import warnings

import pytest

from tests.support.kernel_text import kernel

PARAMETERS = """x: V, k: "uint8[n]", m: "float32[4, 8]", w: "float32[d]", a: int, *,
    out: V, flat: "float32[n*d]", wide: "float32[2*n]", grid: "float32[4, 8]"
"""


@pytest.mark.parametrize(
    ("body", "checks"),
    [
        ("if 0 <= a < n: v = x[a]", 0),
        ("if 0 <= a <= n: v = x[a]", 1),
        ("if a < n: v = x[a]", 1),
        ("if a < 0 or a >= n: return\nv = x[a]", 0),
        ("if a < 0 and a >= n: return\nv = x[a]", 1),
        ("v = x[a] if 0 <= a < n else 0.0", 0),
        ("assert 0 <= a < 4\nv = m[a, 2 * a + 1]", 0),
        ("v = x[a] + x[a]", 1),
        ("for i in range(32): v += m[i // 8, i % 8]", 0),
        ("for i in range(33): v += m[i // 8, i % 8]", 1),
        ("for i in range(n): v += m[k[i] >> 6, k[i] & 7]", 0),
        ("for i in range(n): v += m[k[i] >> 5, 0]", 1),
        ("for i in range(n): v += x[min(i + 1, n - 1)] + x[max(i - 1, 0)]", 0),
        ("for i in range(0, n - 1, 2): v += x[i + 1]", 0),
        ("for i in range(0, n, 2): v += x[i + 1]", 1),
        ("for i in range(n):\n  for j in range(d): v += flat[i * d + j]", 0),
        ("for i in range(n):\n  j = i + a\n  if 0 <= j < n: v += x[j]", 0),
        ("j = a\nif 0 <= j < n:\n  j += 1\n  v = x[j]", 1),
        ("j = 0\nwhile 0 <= j < n:\n  v += x[j]\n  j += a", 0),
        ("if a >= 0 and a + 1 <= n: v = x[a]", 1),  # `a + 1` may wrap.
    ],
)
def test_checks_that_remain(tmp_path, body, checks):
    text = kernel(tmp_path, f"v = 0.0\n{body}\ngrid[0, 0] = v", parameters=PARAMETERS).ir
    assert text.count("out of range") == checks, text


@pytest.mark.parametrize(
    ("loop", "reason"),
    [
        ("prange(n): out[i] += x[i - 1]", None),
        ("prange(n): out[n - 1 - i] = x[i]", None),
        ("prange(n): wide[2 * i] = wide[2 * i + 1] = x[i]", None),
        ("prange(n): wide[n + i] = wide[i]", None),
        ("prange(0, n - 1, 2): out[i] = out[i + 1]", None),
        ("prange(n):\n  for j in range(d): flat[i * d + j] = w[j]", None),
        ("prange(32): grid[i // 8, i % 8] = i", None),
        ("prange(n):\n  own = [0.0] * 2\n  own[k[i]] = x[i]\n  out[i] = own[0]", None),
        ("prange(n): v += x[i]", None),
        ("prange(n): v *= x[i]", None),
        ("prange(n): v = min(v, x[i])", None),
        ("prange(n):\n  if x[i] > v: v = x[i]", None),
        ("prange(n): out[k[i]] += 1", "may write the same element of 'out'"),
        ("prange(n): out[0] += x[i]", "may write the same element of 'out'"),
        ("prange(n): out[i // 2] = x[i]", "may write the same element of 'out'"),
        ("prange(-n, n): out[i] = i", "may write the same element of 'out'"),
        ("prange(n): out[i * a] = i", "may write the same element of 'out'"),
        ("prange(n):\n  for j in range(d + 1): flat[i * d + j] = j", "the same element of 'flat'"),
        ("prange(1, n): out[i] = out[i - 1] + x[i]", "read an element of 'out' that another"),
        ("prange(n): v = x[i]", "share 'v'"),
        ("prange(n): v = v * 2 + x[i]", "share 'v'"),
        ("prange(n): v = max(x[i], v)", "share 'v'"),
        ("prange(n):\n  v += x[i]\n  out[i] = v", "share 'v'"),
        ("prange(n): both[0] += x[i]", "share the array 'both'"),
        ("prange(n):\n  if x[i] > 0: break", "it can end early"),
        ("prange(0, n, a): out[i] = 1.0", "step is not a positive constant"),
    ],
)
def test_a_prange_gets_threads_or_says_why_not(tmp_path, loop, reason):
    body = f"v = 0.0\nboth = [0.0] * 2\nfor i in codegen.{loop}\ngrid[0, 0] = v + both[0]"
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        text = kernel(tmp_path, body, parameters=PARAMETERS).ir
    assert ("prange" in text) == (not reason) and len(caught) == bool(reason)
    for warning in caught:
        assert reason in str(warning.message) and "acme::k runs on one" in str(warning.message)
        assert "prange" in (tmp_path / "k.py").read_text().splitlines()[warning.lineno - 1]
