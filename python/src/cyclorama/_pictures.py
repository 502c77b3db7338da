"""From the pictures of other libraries to arrays, and from arrays to picture files."""

import importlib
import io
import os
import struct
import zlib
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from . import _arrays
from ._errors import EditError, Error
from ._foreign import is_instance

# A figure is drawn with at least this many pixels along its longer side, since a wall has more than a page.
FIGURE_SIDE = 2048


def is_picture(value: object) -> bool:
    return (
        is_instance(value, "PIL", "Image")
        or is_instance(value, "matplotlib", "Figure", "Axes")
        or is_instance(value, "pyvista", "Texture")
    )


def pixels_of(picture: Any) -> NDArray[Any]:
    """A copy, as rows of values or of colours, from the top."""
    if is_instance(picture, "matplotlib", "Figure", "Axes"):
        picture = _draw(picture)
    if is_instance(picture, "PIL", "Image"):
        has_values = picture.mode in ("L", "I", "F") or picture.mode.startswith("I;")
        picture = picture if has_values else picture.convert("RGBA")
    elif is_instance(picture, "pyvista", "Texture"):
        picture = picture.to_array()

    pixels = np.array(_arrays.numbers(picture, "biuf", "a picture"))
    if pixels.ndim == 3 and pixels.shape[2] == 1:
        pixels = pixels[..., 0]
    if pixels.size == 0 or not (pixels.ndim == 2 or pixels.shape[2:] in ((3,), (4,))):
        raise EditError(f"a picture has the shape (rows, columns) or (rows, columns, 3 or 4), not {pixels.shape}")
    return pixels


def _draw(figure: Any) -> Any:
    while not is_instance(figure, "matplotlib", "Figure"):
        figure = figure.figure
    png = io.BytesIO()
    figure.savefig(png, format="png", dpi=max(figure.dpi, FIGURE_SIDE / max(figure.get_size_inches())))
    # Matplotlib needs Pillow, so that is there.
    return importlib.import_module("PIL.Image").open(png)


def encode_png(rgb: NDArray[np.uint8]) -> bytes:
    def chunk(kind: bytes, data: bytes) -> bytes:
        return struct.pack(">I", len(data)) + kind + data + struct.pack(">I", zlib.crc32(kind + data))

    height, width, _ = rgb.shape
    # Each row begins with its filter, which is none.
    rows = np.pad(rgb.reshape(height, -1), ((0, 0), (1, 0)))
    header = struct.pack(">IIBBBBB", width, height, 8, 2, 0, 0, 0)
    chunks = [chunk(b"IHDR", header), chunk(b"IDAT", zlib.compress(rows.tobytes(), 3)), chunk(b"IEND", b"")]
    return b"".join([b"\x89PNG\r\n\x1a\n", *chunks])


def save(rgb: NDArray[np.uint8], path: str | os.PathLike[str]) -> None:
    """Writes the format that the name's ending says, or else PNG."""
    if Path(path).suffix.lower() in ("", ".png"):
        Path(path).write_bytes(encode_png(rgb))
        return
    try:
        pillow = importlib.import_module("PIL.Image")
    except ImportError:
        raise Error(f"only Pillow can write {os.fspath(path)}; install that, or end the name in .png") from None
    pillow.fromarray(rgb).save(path)


def shrink(rgb: NDArray[np.uint8], max_side: int) -> NDArray[np.uint8]:
    """Averages squares of pixels, as large as they need to be."""
    factor = min(-(-max(rgb.shape[:2]) // max_side), *rgb.shape[:2])
    height, width = (side // factor for side in rgb.shape[:2])
    squares = rgb[: height * factor, : width * factor].reshape(height, factor, width, factor, 3)
    small: NDArray[np.uint8] = np.rint(squares.mean(axis=(1, 3), dtype=np.float32)).astype(np.uint8)
    return small
