"""Colours and colour maps, as users of Matplotlib and PyVista write them."""

import functools
import importlib
import importlib.resources
import re
from typing import Any

import numpy as np
from numpy.typing import NDArray

from . import _arrays
from ._errors import EditError
from ._foreign import is_instance

ENTRIES = 256
# The colours that have a name without Matplotlib too. Their values are those of CSS.
_BASIC_COLORS = {
    "black": "#000000",
    "blue": "#0000ff",
    "cyan": "#00ffff",
    "gray": "#808080",
    "green": "#008000",
    "grey": "#808080",
    "magenta": "#ff00ff",
    "orange": "#ffa500",
    "red": "#ff0000",
    "white": "#ffffff",
    "yellow": "#ffff00",
}


def _matplotlib(module: str, needed_for: str) -> Any:
    try:
        return importlib.import_module(module)
    except ImportError:
        raise EditError(f"{needed_for}, which is not installed") from None


def color(value: Any) -> list[int]:
    """One colour, with its alpha. Unlike in the arrays of nodes, integers that are all 0 or 1 count as floats."""
    if is_instance(value, "pyvista", "Color"):
        value = value.hex_rgba
    if isinstance(value, str):
        value = _BASIC_COLORS.get(value.lower(), value)
        if not re.fullmatch(r"#([0-9a-fA-F]{2}){3,4}", value):
            colors = _matplotlib("matplotlib.colors", f"the colour {value!r} is not '#rrggbb', and needs Matplotlib")
            if not colors.is_color_like(value):
                raise EditError(f"there is no colour {value!r}")
            value = colors.to_rgba(value)
    elif not isinstance(value, np.ndarray) and (array := _arrays.numbers(value, "iuf", "a colour")).max(initial=0) <= 1:
        value = array.astype(float)
    rgba: list[int] = _arrays.FIELDS["color"](value)
    return rgba


@functools.cache
def _built_in_maps() -> dict[str, list[str]]:
    """The stops of each map that the renderer knows, as in `255:fde725`. The file is a link to the renderer's own."""
    text = importlib.resources.files(__package__).joinpath("color_maps.txt").read_text(encoding="utf-8")
    lines = [line.split() for line in text.splitlines() if line and not line.startswith("#")]
    return {name.lower(): stops for name, *stops in lines}


def _built_in_table(name: str) -> NDArray[np.uint8] | None:
    name = name.lower().replace("grey", "gray")
    stops = _built_in_maps().get(name.removesuffix("_r"))
    if stops is None:
        return None
    entries = [int(stop.partition(":")[0]) for stop in stops]
    colors = np.array([list(bytes.fromhex(stop.partition(":")[2])) for stop in stops])
    channels = [np.interp(np.arange(ENTRIES), entries, channel) for channel in colors.T]
    table: NDArray[np.uint8] = np.rint(np.stack(channels, axis=1)).astype(np.uint8)
    return table[::-1] if name.endswith("_r") else table


def color_map(cmap: Any) -> str | list[list[int]]:
    """As it is sent: a name that the renderer knows, or colours that each stand for an equal part of the range."""
    if isinstance(cmap, str):
        if _built_in_table(cmap) is not None:
            return cmap
        built_in = ", ".join(_built_in_maps())
        matplotlib = _matplotlib("matplotlib", f"the colour map {cmap!r} is none of {built_in}, and needs Matplotlib")
        if cmap not in matplotlib.colormaps:
            raise EditError(f"there is no colour map {cmap!r}; there are {built_in}, and all of Matplotlib's")
        cmap = matplotlib.colormaps[cmap]
    if is_instance(cmap, "matplotlib", "Colormap"):
        colors = _arrays.colors(cmap(np.arange(cmap.N))).tolist()
    else:
        colors = [color(one) for one in cmap]
    if not colors:
        raise EditError("a colour map needs a colour")
    count = min(len(colors), ENTRIES)
    return [colors[int((entry + 0.5) * len(colors) / count)][:3] for entry in range(count)]


def paint(values: NDArray[Any], cmap: Any, clim: list[float] | None, is_log: bool) -> NDArray[np.uint8]:
    """The colour of each value, as Matplotlib's `imshow` gives it. What is not a number is black."""
    sent = color_map(cmap)
    table = np.array(_built_in_table(sent) if isinstance(sent, str) else sent, np.uint8)
    shown = values[np.isfinite(values) & (values > 0 if is_log else True)]
    low, high = clim or ((float(shown.min()), float(shown.max())) if shown.size else (1.0, 1.0))
    if clim and not (low < high and (low > 0 or not is_log)):
        raise EditError(f"clim must be two rising numbers, and above zero on a logarithmic scale, not {clim}")
    scaled = values.astype(float)
    if is_log:
        scaled = np.log(np.maximum(scaled, low))
        low, high = np.log([low, high])
    shares = np.clip(np.nan_to_num((scaled - low) / (high - low or 1.0)), 0, 1)
    colors: NDArray[np.uint8] = table[np.minimum((shares * len(table)).astype(int), len(table) - 1)]
    colors[np.isnan(scaled)] = 0
    return colors
