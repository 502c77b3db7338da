"""From the arguments of sections to their planes."""

from typing import Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

from . import _arrays
from ._errors import EditError

Normal: TypeAlias = ArrayLike
"""Three numbers, or an axis such as "z" or "-x"."""

_AXES = {"x": (1, 0, 0), "y": (0, 1, 0), "z": (0, 0, 1), "-x": (-1, 0, 0), "-y": (0, -1, 0), "-z": (0, 0, -1)}


def normal_of(given: Normal) -> list[float]:
    if isinstance(given, str) and given not in _AXES:
        raise EditError(f"expected three numbers or one of {', '.join(_AXES)}, not {given!r}")
    normal = _arrays.finite(_AXES[given] if isinstance(given, str) else given, 3)
    if not any(normal):
        raise EditError("a plane's normal cannot be zero")
    return normal


def corners_of(low: ArrayLike, high: ArrayLike) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    """The least and the greatest corner of the box that has these two."""
    least, most = np.sort([_arrays.finite(low, 3), _arrays.finite(high, 3)], axis=0)
    if (least == most).any():
        raise EditError("a box's corners must differ along every axis")
    return least, most


def _plane(normal: Any, origin: Any) -> list[float]:
    """As `Section::plane` of crates/scene makes it."""
    return [*(-float(part) for part in normal), float(np.dot(normal, origin))]


def plane_fields(normal: Normal, origin: ArrayLike) -> dict[str, Any]:
    return {"planes": [_plane(normal_of(normal), _arrays.finite(origin, 3))]}


def box_fields(low: ArrayLike, high: ArrayLike) -> dict[str, Any]:
    least, most = corners_of(low, high)
    return {"planes": [plane for axis in np.eye(3) for plane in (_plane(-axis, least), _plane(axis, most))]}
