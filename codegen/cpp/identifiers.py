"""Makes and checks C++ identifiers."""

from codegen.model.schema import OperatorName

KEYWORDS = frozenset(
    """alignas alignof and and_eq asm auto bitand bitor bool break case catch char char8_t
    char16_t char32_t class co_await co_return co_yield compl concept const const_cast consteval
    constexpr constinit continue decltype default delete do double dynamic_cast else enum explicit
    export extern false float for friend goto if inline int long mutable namespace new noexcept not
    not_eq nullptr operator or or_eq private protected public register reinterpret_cast requires
    return short signed sizeof static static_assert static_cast struct switch template this
    thread_local throw true try typedef typeid typename typeof union unsigned using virtual void
    volatile wchar_t while xor xor_eq""".split()  # noqa: SIM905
)
_MATH = """acos acosh asin asinh atan atan2 atanh cbrt ceil copysign cos cosh drem erf erfc exp
exp10 exp2 expm1 fabs fdim finite floor fma fmax fmin fmod frexp gamma hypot ilogb isinf isnan j0
j1 jn ldexp lgamma llrint llround log log10 log1p log2 logb lrint lround modf nan nearbyint
nextafter pow remainder rint round scalb significand sin sincos sinh sqrt tan tanh tgamma trunc y0
y1 yn"""
_LIBRARY = """abort abs access alarm atexit basename brk calloc clock clone close crypt ctime daemon
div dup exit ffs fork free getc index labs link main malloc nice pause pipe printf putc puts qsort
rand random read realloc remove rename revoke rewind rindex select sleep srand swab sync system
time tm truncate unlink write"""
# Common headers declare these at global scope, so no namespace can have their names.
C_LIBRARY_NAMES = frozenset(
    [*_LIBRARY.split(), *(name + suffix for name in _MATH.split() for suffix in ("", "f", "l"))]
)


def struct_name(name: OperatorName) -> str:
    """Returns an operator's name as in `at::_ops`: `add_Tensor` for `add.Tensor`."""
    return f"{name.name}_{name.overload}" if name.overload else name.name


def cpp_namespace(namespace: str) -> str:
    """Returns an operator's namespace for C++, with `_` appended if the C library uses the name."""
    return f"{namespace}_" if namespace in C_LIBRARY_NAMES else namespace


def is_function_name(text: str) -> bool:
    """Whether `text` is an identifier, with or without namespaces."""
    parts = text.split("::")
    return text.isascii() and all(part.isidentifier() and part not in KEYWORDS for part in parts)


def split_namespace(qualified: str) -> tuple[str, str]:
    namespace, _, name = qualified.rpartition("::")
    return namespace, name
