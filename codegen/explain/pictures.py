"""Draws a method as SVG: the place and lifetime of each tensor, and the cost of each layer."""

from collections.abc import Sequence
from xml.etree.ElementTree import Element, SubElement, indent, tostring

from codegen.diagnostics import printable
from codegen.explain.facts import CostFacts, TensorFacts
from codegen.explain.layer_table import costliest, peak_layer, shortened

_WIDTH, _CHARACTER, _LINE = 960, 6.7, 18  # In pixels, for a monospace font of 11.
_COLOURS = {"input": "#e69f00", "temporary": "#56b4e9", "output": "#009e73", "state": "#cc79a7"}
_COLOURS["scratch"] = "#999999"
_PEAK, _GRID = "#d55e00", "#dddddd"
_MOST_BARS = 80


class _Picture:
    def __init__(self, title: str, height: float) -> None:
        size = {
            "width": str(_WIDTH),
            "height": f"{height:g}",
            "viewBox": f"0 0 {_WIDTH} {height:g}",
        }
        font = {"font-family": "monospace", "font-size": "11"}
        self._root = Element("svg", {"xmlns": "http://www.w3.org/2000/svg", **size, **font})
        self.box(0, 0, _WIDTH, height, fill="white")  # So that it also shows on a dark page.
        self.text(12, 22, shortened(title, 110), font_size=14, font_weight="bold")

    def _add(self, tag: str, **attributes: float | str) -> Element:
        texts = {
            name.replace("_", "-"): each if isinstance(each, str) else f"{round(each, 2):g}"
            for name, each in attributes.items()
        }
        return SubElement(self._root, tag, texts)

    def box(
        self, x: float, y: float, width: float, height: float, tip: str = "", **style: float | str
    ) -> None:
        element = self._add("rect", x=x, y=y, width=width, height=height, **style)
        if tip:
            SubElement(element, "title").text = printable(tip)

    def text(self, x: float, y: float, text: str, **style: float | str) -> None:
        self._add("text", x=x, y=y, **style).text = printable(text)

    def data(self) -> bytes:
        indent(self._root)
        return (tostring(self._root, encoding="unicode") + "\n").encode()


def _steps(end: int, most: int) -> range:
    """Returns at most about `most` round numbers from 0 to `end`."""
    sizes = (digit * 10**power for power in range(19) for digit in (1, 2, 5))
    return range(0, end + 1, next(size for size in sizes if size * most >= end))


def memory_picture(title: str, method: CostFacts) -> bytes:
    """Time runs to the right, and the arena's addresses upwards."""
    layers, tensors = method["layers"], method["tensors"]
    left, top, width, height = 96, 64, _WIDTH - 116, 380
    bottom, picture = top + height, _Picture(f"{title}: the arena", top + height + 44)
    size = max((each["offset"] + each["bytes"] for each in tensors), default=1)
    column, scale = width / len(layers), height / size
    starts = {each["number"]: left + index * column for index, each in enumerate(layers)}

    x = float(left)
    for role in (role for role in _COLOURS if any(each["role"] == role for each in tensors)):
        picture.box(x, 36, 12, 12, fill=_COLOURS[role], fill_opacity=0.7)
        picture.text(x + 16, 46, role)
        x += 36 + len(role) * _CHARACTER
    picture.text(left - 8, 46, "bytes", text_anchor="end")
    for offset in _steps(size, 8):
        picture.box(left, bottom - offset * scale, width, 0.5, fill=_GRID)
        picture.text(left - 8, bottom - offset * scale + 4, f"{offset:,}", text_anchor="end")
    for index in (each for each in _steps(len(layers), 32) if each < len(layers)):
        middle = left + (index + 0.5) * column
        picture.text(middle, bottom + 16, str(layers[index]["number"]), text_anchor="middle")
    picture.text(
        left + width / 2,
        bottom + 34,
        "layer; a darker part is one that the layer reads and then writes over",
        text_anchor="middle",
    )

    def frame(tensor: TensorFacts) -> tuple[float, float, float, float]:
        start, stop = starts[tensor["first_layer"]], starts[tensor["last_layer"]] + column
        upper = bottom - (tensor["offset"] + tensor["bytes"]) * scale
        return start, upper, stop - start, max(tensor["bytes"] * scale, 1)

    for each in tensors:
        tip = f"{each['name']}, {each['shape']}: {each['bytes']:,} bytes at {each['offset']:,}, "
        tip += f"layers {each['first_layer']} to {each['last_layer']}"
        outline = min(0.7, column / 8)
        colour = _COLOURS[each["role"]]
        picture.box(
            *frame(each), tip, fill=colour, fill_opacity=0.45, stroke="#333", stroke_width=outline
        )
    for each in tensors:  # In the column of the layer that writes it, where no edge crosses it.
        x, y, _, tall = frame(each)
        _label(picture, each["shape"], x + column / 2, y + tall / 2, column, tall)

    peak = peak_layer(method)
    picture.box(starts[peak["number"]], top - 10, max(column, 3), 6, fill=_PEAK)
    text = f"peak: {peak['live_bytes']:,} bytes in layer {peak['number']}"
    picture.text(left + width, 46, text, text_anchor="end", fill=_PEAK)
    return picture.data()


def _label(picture: _Picture, shape: str, x: float, y: float, width: float, height: float) -> None:
    """Centres a shape on a point, across or upwards, and without its dtype if room is short."""
    for text in (shape, shape.partition("[")[2][:-1]):
        length = len(text) * _CHARACTER + 4
        if length <= width and height >= 12:
            return picture.text(x, y + 4, text, text_anchor="middle")
        if length <= height and width >= 12:
            turn = f"rotate(-90 {x:.1f} {y:.1f})"
            return picture.text(x, y + 4, text, text_anchor="middle", transform=turn)


def cost_picture(title: str, method: CostFacts) -> bytes:
    """Has a row for each layer, with a bar for each kind of cost."""
    layers = method["layers"]
    shown = costliest(layers, _MOST_BARS)
    part = (
        f" of the {len(shown)} costliest of {len(layers):,} layers" if layers[_MOST_BARS:] else ""
    )
    top, left, pitch, longest = 56, 330, 210, 100
    picture = _Picture(f"{title}: the cost{part or ' by layer'}", top + len(shown) * _LINE + 12)
    for row, index in enumerate(shown):
        layer, y = layers[index], top + row * _LINE
        if row % 2 == 0:
            picture.box(0, y, _WIDTH, _LINE, fill="#f4f4f4")
        picture.text(44, y + 13, str(layer["number"]), text_anchor="end")
        picture.text(52, y + 13, shortened(layer["name"], 40))
    columns: dict[str, tuple[Sequence[int | None], str]] = {
        "multiply-adds": ([each["multiply_adds"] for each in layers], "#0072b2"),
        "weights, bytes": ([each["weight_bytes"] for each in layers], "#e69f00"),
        "arena in use, bytes": ([each["live_bytes"] for each in layers], "#56b4e9"),
    }
    for number, (heading, (values, colour)) in enumerate(columns.items()):
        x, known = left + number * pitch, [each or 0 for each in values]
        picture.text(x, top - 8, heading, font_weight="bold")
        for row, index in enumerate(shown):
            value, y = values[index], top + row * _LINE
            length = longest * known[index] / (max(known) or 1)
            picture.box(x, y + 3, length, _LINE - 6, fill=colour)
            text = "?" if value is None else f"{value:,}" if value else ""
            if value and "arena" not in heading:
                text += f" {value / sum(known):.0%}"
            picture.text(x + length + 4, y + 13, text)
    return picture.data()
