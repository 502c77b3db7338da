"""From the options of a volume to its look: its opacities, its slices and its isosurfaces."""

import re
from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from . import _arrays, _color_maps
from ._errors import EditError

# The renderer's opacities are those of a layer with this share of the volume's longest side for its thickness.
_LAYER = 1 / 256
_POINTS = 256
_AXES = {"x": [1.0, 0.0, 0.0], "y": [0.0, 1.0, 0.0], "z": [0.0, 0.0, 1.0]}


def _named_opacities(name: str) -> NDArray[np.float64]:
    """The functions that PyVista has under these names."""
    shares = np.linspace(0, 1, _POINTS)
    forward = name.removesuffix("_r")
    if forward == "linear":
        values = shares
    elif forward == "geom":
        values = np.geomspace(1e-6, 255, _POINTS) / 255
    elif forward == "foreground":
        values = np.ceil(shares)
    elif sigmoid := re.fullmatch(r"sigmoid(?:_([0-9]{1,2}))?", forward):
        values = 1 / (1 + np.exp(int(sigmoid[1] or 10) * (1 - 2 * shares)))
    else:
        raise EditError(f"opacity: expected numbers, or linear, geom, sigmoid, sigmoid_N or foreground, not {name!r}")
    # PyVista keeps them as bytes, which makes the faintest values clear.
    values = np.floor(values * 255 + 1e-9) / 255
    return values if forward == name else values[::-1]


def opacities(function: Any, unit: float) -> list[list[float]]:
    """A name, or opacities at even steps across the window. Each is that of a layer whose thickness is the share `unit`
    of the volume's longest side."""
    values = _named_opacities(function) if isinstance(function, str) else _arrays.numbers(function, "biuf", "opacity")
    if values.ndim != 1 or not 2 <= len(values) <= _POINTS or not ((values >= 0) & (values <= 1)).all():
        raise EditError(f"opacity: expected from 2 to {_POINTS} numbers from 0 to 1")
    # The change of thickness is not linear, so it needs the values between the given ones too.
    shares = np.linspace(0, 1, _POINTS)
    fine = np.interp(shares, np.linspace(0, 1, len(values)), values.astype(float))
    points: list[list[float]] = np.stack([shares, 1 - (1 - fine) ** (_LAYER / unit)], axis=1).tolist()
    return points


def _several(given: Any) -> list[Any]:
    if given is None:
        return []
    return [given] if isinstance(given, Mapping) or np.isscalar(given) else list(given)


def _check_keys(given: Mapping[str, Any], needed: str, *others: str) -> None:
    if needed not in given or given.keys() - {needed, *others}:
        raise EditError(f"expected the key {needed}, and perhaps {' and '.join(others)}, not {', '.join(given)}")


def _slice(given: Any) -> dict[str, Any]:
    plane = given if isinstance(given, Mapping) else {"normal": given}
    _check_keys(plane, "normal", "origin", "share")
    normal = plane["normal"]
    if isinstance(normal, str) and normal not in _AXES:
        raise EditError(f"a normal is x, y, z or three numbers, not {normal!r}")
    sent: dict[str, Any] = {"normal": _AXES[normal] if isinstance(normal, str) else _arrays.reals(normal, 3)}
    if "origin" in plane:
        sent["point"] = _arrays.reals(plane["origin"], 3)
    if "share" in plane:
        sent["share"] = float(plane["share"])
    return sent


def slices(given: Any) -> list[dict[str, Any]]:
    """Letters such as "xyz", or normals, or mappings with a `normal` and an `origin` or a `share`."""
    return [_slice(plane) for plane in (given if isinstance(given, str) else _several(given))]


def _isosurface(given: Any) -> dict[str, Any]:
    surface = given if isinstance(given, Mapping) else {"value": given}
    _check_keys(surface, "value", "color", "opacity")
    sent: dict[str, Any] = {name: float(surface[name]) for name in ("value", "opacity") if name in surface}
    if "color" in surface:
        sent["color"] = _color_maps.color(surface["color"])[:3]
    return sent


def isosurfaces(given: Any) -> list[dict[str, Any]]:
    """Values, or mappings with a `value` and perhaps a `color` and an `opacity`."""
    return [_isosurface(surface) for surface in _several(given)]
