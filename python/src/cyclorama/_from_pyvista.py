"""PyVista's data sets as content. Only their own methods are used, and the user's objects are left as they are."""

import inspect
from collections.abc import Iterator
from typing import Any

import numpy as np

from ._content import Content, Volume
from ._errors import EditError
from ._foreign import is_instance
from ._mesh import Block, FieldKey, Mesh, Part, cloud, numeric_fields

# These arrays follow a data set's points and cells through the filters.
_POINT_IDS = "cyclorama point"
_CELL_IDS = "cyclorama cell"
# VTK's own record of the points and cells that are hidden.
_GHOSTS = "vtkGhostType"


def is_data_set(value: object) -> bool:
    return is_instance(value, "pyvista", "DataSet", "MultiBlock", "PartitionedDataSet")


def content_of(data: Any, kind: str | None, scalars: Any) -> Content:
    is_image = is_instance(data, "pyvista", "ImageData")
    has_values = is_image and (scalars is not None or len(data.point_data) + len(data.cell_data) > 0)
    if kind == "volume" or (kind is None and has_values and min(data.dimensions) > 1):
        if not is_image:
            raise EditError("of PyVista's data sets only ImageData can be a volume; sample this one onto such a grid")
        return _volume(data, scalars)
    if kind == "picture":
        raise EditError("a data set cannot be a picture")

    blocks = []
    active = None
    for leaf in _leaves(data):
        block = _block(leaf, is_cloud=kind == "points")
        key = _active_field(leaf)
        if key in block.fields and block.fields[key].dtype == np.uint8 and block.fields[key].shape[1] in (3, 4):
            block = block.colored_by(key)
        elif key in block.fields and active is None:
            is_ambiguous = key.by_cell and FieldKey(key.name, False) in block.fields
            active = f"{key.name}:cells" if is_ambiguous else key.name
        blocks.append(block)
    return Mesh(blocks, active)


def _leaves(data: Any) -> Iterator[Any]:
    if is_instance(data, "pyvista", "MultiBlock", "PartitionedDataSet"):
        for child in data:
            yield from _leaves(child)
    elif is_instance(data, "pyvista", "DataSet") and data.n_points > 0:
        yield data


def _active_field(data: Any) -> FieldKey:
    association, name = data.active_scalars_info
    return FieldKey(name or "", association.name == "CELL")


def _arrays_of(attributes: Any) -> list[tuple[str, Any]]:
    return [(name, values) for name, values in attributes.items() if name != _GHOSTS]


def _block(data: Any, is_cloud: bool) -> Block:
    fields = numeric_fields(_arrays_of(data.point_data), data.n_points, by_cell=False)
    if is_cloud or data.n_cells == 0:
        parts = cloud(data.points).parts
        cell_count = data.n_points
    else:
        parts = _surface_parts(data)
        cell_count = data.n_cells
        fields |= numeric_fields(_arrays_of(data.cell_data), data.n_cells, by_cell=True)
    coordinates = data.point_data.active_texture_coordinates
    return Block(
        parts=parts,
        point_count=data.n_points,
        cell_count=cell_count,
        fields=fields,
        coordinates=None if coordinates is None else np.array(coordinates)[:, :2],
    )


def _surface_parts(data: Any) -> list[Part]:
    surface = data.copy(deep=False)
    surface.point_data[_POINT_IDS] = np.arange(data.n_points)
    surface.cell_data[_CELL_IDS] = np.arange(data.n_cells)
    if is_instance(surface, "pyvista", "ImageData") and sorted(surface.dimensions)[1] == 1:
        # VTK finds no surface in an image of one row.
        surface = surface.cast_to_unstructured_grid()
    if not is_instance(surface, "pyvista", "PolyData"):
        # Later releases of PyVista have several algorithms, and warn unless one is named.
        has_algorithms = "algorithm" in inspect.signature(surface.extract_surface).parameters
        surface = surface.extract_surface(**({"algorithm": "dataset_surface"} if has_algorithms else {}))
    if surface.n_cells == 0:
        return []
    surface = surface.triangulate(pass_verts=True, pass_lines=True)

    # Each cell now has its count of points and then one, two or three ids, and the kinds are numbered in this order.
    parts = []
    first = 0
    for corners, padded in enumerate([surface.verts, surface.lines, surface.faces], start=1):
        cells = np.asarray(padded).reshape(-1, corners + 1)[:, 1:]
        if len(cells) > 0:
            cell_ids = surface.cell_data[_CELL_IDS][first : first + len(cells)]
            parts.append(Part.of(surface.points, cells, surface.point_data[_POINT_IDS], cell_ids))
        first += len(cells)
    return parts


def _volume(image: Any, scalars: Any) -> Volume:
    """The voxels are the image's points or its cells, whichever have the field that is shown first."""
    active = _active_field(image)
    if scalars is None:
        by_cell = active.by_cell if active.name else len(image.point_data) == 0
    elif isinstance(scalars, str):
        names = {scalars, scalars.rpartition(":")[0]}
        by_cell = not names & set(image.point_data) and bool(names & set(image.cell_data))
    else:
        by_cell = image.n_cells in (np.size(scalars), len(scalars))
    attributes = image.cell_data if by_cell else image.point_data
    arrays = {name: np.asarray(values) for name, values in _arrays_of(attributes) if values.dtype.kind in "biuf"}

    data_from_grid = np.eye(4)
    data_from_grid[:3, :3] = getattr(image, "direction_matrix", np.eye(3))
    first_voxel = (np.array(image.extent[::2]) + (0.5 if by_cell else 0)) * image.spacing
    data_from_grid[:3, 3] = image.origin + data_from_grid[:3, :3] @ first_voxel
    shape = tuple(max(side - by_cell, 1) for side in image.dimensions[::-1])
    shown = active.name if active.name in arrays else next(iter(arrays), "")
    return Volume(shape, arrays, shown, tuple(image.spacing), data_from_grid)
