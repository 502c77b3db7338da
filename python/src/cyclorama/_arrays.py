"""From whatever numpy accepts to the values of nodes' fields. Arrays are copied, and have one row per element."""

from collections.abc import Callable
from typing import Any, TypeAlias

import cbor2
import numpy as np
from numpy.typing import ArrayLike, NDArray

from ._errors import EditError

Colors: TypeAlias = ArrayLike
"""In sRGB: "#rrggbb", or an array whose last axis has red, green, blue and perhaps alpha, as integers from 0 to 255 or
as floats from 0 to 1. What has less than full alpha is blended with what lies behind it."""

# RFC 8746, little-endian.
_TAGS = {"|u1": 64, "<u2": 69, "<u4": 70, "<i2": 77, "<f4": 85, "<f8": 86}


def wire(value: Any) -> Any:
    """A field's value as it is sent. It no longer follows changes to an array."""
    if isinstance(value, dict):
        return {name: wire(part) for name, part in value.items()}
    if isinstance(value, list):
        return [wire(part) for part in value]
    return cbor2.CBORTag(_TAGS[value.dtype.str], value.tobytes()) if isinstance(value, np.ndarray) else value


def _rows(array: NDArray[Any], width: int, dtype: str, what: str) -> NDArray[Any]:
    if array.size > 0 and array.shape[-1:] != (width,):
        raise EditError(f"{what} must have the shape (..., {width}), not {array.shape}")
    return np.array(array, dtype=dtype, order="C").reshape(-1, width)


def numbers(values: ArrayLike, kinds: str, what: str) -> NDArray[Any]:
    try:
        # What is masked is left out of the picture, as what is not a number is.
        is_masked = isinstance(values, np.ma.MaskedArray) and np.ma.is_masked(values)
        array = np.ma.filled(np.ma.asarray(values, float), np.nan) if is_masked else np.asarray(values)
    except ValueError as error:
        raise EditError(f"{what} must be an array: {error}") from None
    if array.size > 0 and array.dtype.kind not in kinds:
        raise EditError(f"{what} must be {'real numbers' if 'f' in kinds else 'integers'}, not {array.dtype}")
    return array


def reals(values: Any, count: int) -> list[float]:
    array = np.asarray(values, float)
    if array.shape != (count,):
        raise EditError(f"expected {count} numbers, not {values!r}")
    return [float(value) for value in array]


def finite(values: Any, count: int) -> list[float]:
    try:
        given = reals(values, count)
    except (TypeError, ValueError):
        raise EditError(f"expected {count} numbers, not {values!r}") from None
    if not np.isfinite(given).all():
        raise EditError(f"expected finite numbers, not {values!r}")
    return given


def floats(values: ArrayLike, width: int, what: str) -> NDArray[np.float32]:
    return _rows(numbers(values, "iuf", what), width, "<f4", what)


def indices(values: ArrayLike, width: int, what: str) -> NDArray[np.uint32]:
    array = numbers(values, "iu", what)
    for extreme in (array.min(initial=0), array.max(initial=0)):
        if not 0 <= extreme < 2**32:
            raise EditError(f"{what}: the index {extreme} is out of range")
    return _rows(array[..., None] if width == 1 else array, width, "<u4", what)


def colors(values: Colors) -> NDArray[np.uint8]:
    if isinstance(values, str):
        try:
            values = list(bytes.fromhex(values.removeprefix("#")))
        except ValueError:
            raise EditError(f"a colour is written '#rrggbb', not {values!r}") from None
    array = numbers(values, "iuf", "colours")
    scale = 255 if array.dtype.kind == "f" else 1
    # Sums of floats may stray by less than a step.
    array = np.rint(array * np.float32(scale)) if scale > 1 else array
    if not (array.min(initial=0) >= 0 and array.max(initial=0) <= 255):
        raise EditError("colours must be integers from 0 to 255, or floats from 0 to 1")
    if array.shape[-1:] == (3,):
        array = np.concatenate([array.astype(np.uint8), np.full((*array.shape[:-1], 1), 255, np.uint8)], axis=-1)
    elif array.size > 0 and array.shape[-1:] != (4,):
        raise EditError(f"colours must have the shape (..., 3) or (..., 4), not {array.shape}")
    return _rows(array, 4, "u1", "colours")


def picture(image: ArrayLike) -> dict[str, Any]:
    array = numbers(image, "iuf", "an image")
    if array.ndim not in (2, 3):
        raise EditError(f"an image must have the shape (rows, columns) or (rows, columns, 3 or 4), not {array.shape}")
    pixels = colors(np.stack([array] * 3, axis=-1) if array.ndim == 2 else array)
    return {"width": array.shape[1], "height": array.shape[0], "pixels": pixels}


def _one(rows: NDArray[Any], what: str) -> Any:
    if len(rows) != 1:
        raise EditError(f"expected one {what}, not {len(rows)}")
    return rows[0].tolist()


def _matrix(values: ArrayLike) -> Any:
    array = numbers(values, "iuf", "a matrix")
    if array.shape != (4, 4):
        raise EditError(f"a matrix must have the shape (4, 4), not {array.shape}")
    return array.astype(float).ravel(order="F").tolist()


FIELDS: dict[str, Callable[[Any], Any]] = {
    "background": lambda value: _one(colors(value), "colour"),
    "center": lambda value: _one(floats(value, 3, "a centre"), "centre"),
    "color": lambda value: _one(colors(value), "colour"),
    "colors": colors,
    "coordinates": lambda value: floats(value, 2, "coordinates"),
    "corners": lambda value: indices(value, 3, "corners"),
    "ends": lambda value: indices(value, 2, "ends"),
    "height": float,
    "lit": bool,
    "matrix": _matrix,
    "normals": lambda value: floats(value, 3, "normals"),
    "position": lambda value: _one(floats(value, 3, "a position"), "position"),
    "positions": lambda value: floats(value, 3, "positions"),
    "radius": float,
    "text": lambda value: text(str(value)),
    "triangles": lambda value: indices(value, 1, "triangles"),
    "visible": bool,
    "width": float,
}


def fields(**given: Any) -> dict[str, Any]:
    """Those that are not `None`, each in its own form."""
    try:
        return {name: FIELDS[name](value) for name, value in given.items() if value is not None}
    except EditError:
        raise
    except (TypeError, ValueError) as error:
        raise EditError(str(error)) from error


def text(value: object) -> str:
    """One that cannot be sent would make every later commit fail."""
    if not isinstance(value, str) or value.encode(errors="replace").decode() != value:
        raise EditError(f"{value!r} is not a string of Unicode")
    return value
