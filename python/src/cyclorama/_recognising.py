"""Telling what `Wall.add` has been given."""

import os
from typing import Any, Literal, TypeAlias, get_args

from . import _arrays, _from_pyvista, _from_trimesh, _pictures
from ._content import ARRAY_NAME, Content, File, Picture, Volume
from ._errors import EditError
from ._foreign import is_instance
from ._mesh import Mesh, cloud

Kind: TypeAlias = Literal["mesh", "points", "volume", "picture"]


def content_of(data: Any, kind: Kind | None, scalars: Any) -> Content:
    if kind is not None and kind not in get_args(Kind):
        raise EditError(f"kind: expected one of {', '.join(get_args(Kind))}, not {kind!r}")
    if _from_pyvista.is_data_set(data):
        return _from_pyvista.content_of(data, kind, scalars)
    if _from_trimesh.is_geometry(data):
        return _from_trimesh.content_of(data, kind)
    if isinstance(data, str | os.PathLike):
        if kind is not None:
            raise EditError("a file takes no kind, since it has its own")
        return File(data)
    if _pictures.is_picture(data):
        if kind not in (None, "picture"):
            raise EditError(f"a picture cannot have the kind {kind!r}")
        return Picture(_pictures.pixels_of(data))
    if is_instance(data, "vtkmodules", "vtkDataObject"):
        raise EditError(f"give pyvista.wrap(...) of a {type(data).__name__}")
    if not isinstance(data, list | tuple) and not hasattr(data, "__array__"):
        raise EditError(
            f"a {type(data).__name__} cannot be added; give a PyVista or trimesh object, an array, a picture, "
            "a Matplotlib figure or a path"
        )
    return _content_of_array(data, kind)


def _content_of_array(data: Any, kind: Kind | None) -> Content:
    array = _arrays.numbers(data, "biuf", "an array")
    match kind, array.shape:
        case (None, (_, 3)) | ("points", (*_, 3)) if array.size > 0:
            return Mesh([cloud(array.reshape(-1, 3))])
        case (None, (_, 1 | 2 | 3)):
            pass
        case (None, (_, _) | (_, _, 1 | 3 | 4)) | ("picture", _):
            return Picture(_pictures.pixels_of(array))
        case (None | "volume", (_, _, _)) if array.size > 0:
            return Volume(array.shape, {ARRAY_NAME: array.reshape(-1)}, ARRAY_NAME)
    raise EditError(
        f"an array of the shape {array.shape} cannot be shown{f' as {kind!r}' if kind else ''}; points are (N, 3), a "
        "picture is (rows, columns) or (rows, columns, 3 or 4), and a volume is (slices, rows, columns)"
    )
