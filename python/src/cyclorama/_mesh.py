"""Triangles, lines and points with their fields, as `Wall.add` keeps and sends them."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from . import _arrays, _color_maps
from ._content import ARRAY_NAME, Content, is_opacity_function
from ._errors import EditError
from ._pictures import pixels_of

OWN_COLORS = "none"
"""The choice of a field that stands for none."""


class FieldKey(NamedTuple):
    name: str
    by_cell: bool


@dataclass(frozen=True, eq=False, kw_only=True)
class Part:
    """Cells of one kind. Make one with `Part.of`."""

    positions: NDArray[np.float32]
    """From the origin."""
    origin: NDArray[np.float64]
    cells: NDArray[np.uint32]
    """The ids of its own points: three for each triangle, two for each line, or one for each point of a cloud."""
    point_ids: NDArray[np.intp]
    """Which of its block's points each of its own is."""
    cell_ids: NDArray[np.intp]
    """Which of its block's cells each of its own is, or is a piece of."""

    @classmethod
    def of(cls, points: Any, cells: Any, point_ids: Any = None, cell_ids: Any = None) -> Part:
        """Leaves out the cells that touch a point which is not finite, and the points that no cell uses."""
        points = np.asarray(points)
        cells = np.asarray(cells)
        if cells.size and not 0 <= cells.min() <= cells.max() < len(points):
            raise EditError(f"a cell names a point that is not among the {len(points)} of its mesh")
        kept_cells = np.flatnonzero(np.isfinite(points).all(axis=1)[cells].all(axis=1))
        cells = cells[kept_cells]
        if cells.shape[1] == 1:
            kept_points = cells[:, 0]
            cells = np.arange(len(cells))[:, None]
        else:
            is_used = np.zeros(len(points), bool)
            is_used[cells] = True
            kept_points = np.flatnonzero(is_used)
            cells = (np.cumsum(is_used) - 1)[cells]

        positions = points[kept_points].astype(float)
        origin = _origin(positions)
        return cls(
            positions=(positions - origin).astype("<f4"),
            origin=origin,
            cells=cells.astype("<u4"),
            point_ids=kept_points if point_ids is None else np.asarray(point_ids)[kept_points],
            cell_ids=kept_cells if cell_ids is None else np.asarray(cell_ids)[kept_cells],
        )

    def unshared(self) -> Part:
        """The same, with points of its own for each cell."""
        ids = self.cells.ravel()
        cells = np.arange(len(ids), dtype="<u4").reshape(self.cells.shape)
        return replace(self, positions=self.positions[ids], point_ids=self.point_ids[ids], cells=cells)


def _origin(positions: NDArray[np.float64]) -> NDArray[np.float64]:
    """Only what lies far from zero needs one. Other parts keep their very numbers, so their shared edges still meet."""
    if len(positions) == 0:
        return np.zeros(3)
    low = positions.min(axis=0)
    high = positions.max(axis=0)
    middle: NDArray[np.float64] = (low + high) / 2
    return middle if np.abs(middle).max() > 10 * (high - low).max() else np.zeros(3)


@dataclass(frozen=True, eq=False, kw_only=True)
class Block:
    """One of the user's data sets. Its arrays are by that data set's points and cells, and are copies."""

    parts: list[Part]
    point_count: int
    cell_count: int
    fields: Mapping[FieldKey, NDArray[Any]] = field(default_factory=dict)
    """Each has a row for each value."""
    colors: NDArray[np.uint8] | None = None
    are_colors_by_cell: bool = False
    color: list[int] | None = None
    texture: NDArray[Any] | None = None
    coordinates: NDArray[Any] | None = None
    """Of the texture, from its bottom left."""
    matrices: list[NDArray[np.float64]] = field(default_factory=list)
    """The places where it is drawn, unless that is once and as it is."""

    def colored_by(self, key: FieldKey) -> Block:
        """Takes a field's values for its colours."""
        if key not in self.fields:
            return self
        return replace(self, colors=_arrays.colors(self.fields[key]), are_colors_by_cell=key.by_cell, texture=None)

    def wire(self, part: Part, components: Mapping[FieldKey, int]) -> dict[str, Any]:
        if self.colors is not None and self.are_colors_by_cell:
            part = part.unshared()
        corners = part.cells.shape[1]
        sent: dict[str, Any] = {"origin": part.origin.tolist(), "positions": part.positions, "color": self.color}
        if corners > 1:
            sent["triangles" if corners == 3 else "lines"] = part.cells
        if self.colors is not None:
            sent["colors"] = self.colors[part.cell_ids.repeat(corners) if self.are_colors_by_cell else part.point_ids]
        if self.texture is not None and self.coordinates is not None:
            sent["coordinates"] = np.nan_to_num(self.coordinates[part.point_ids] * (1, -1) + (0, 1)).astype("<f4")
        if self.matrices:
            sent["matrices"] = np.array([matrix.T for matrix in self.matrices], "<f8")

        sent["values"] = []
        for key, count in components.items():
            values = self.fields.get(key)
            if values is None or values.shape[1] != count:
                sent["values"].append(np.empty(0, "<f4"))
            else:
                with np.errstate(over="ignore"):
                    sent["values"].append(values[part.cell_ids if key.by_cell else part.point_ids].astype("<f4"))
        return sent


def numeric_fields(arrays: Iterable[tuple[Any, Any]], count: int, by_cell: bool) -> dict[FieldKey, NDArray[Any]]:
    """Copies of those named arrays that have numbers for each of `count` points or cells."""
    fields = {}
    for name, values in arrays:
        array = np.asarray(values)
        if array.dtype.kind in "biuf" and array.size > 0 and array.shape[:1] == (count,):
            fields[FieldKey(_arrays.text(str(name)), by_cell)] = np.array(array).reshape(count, -1)
    return fields


def cloud(points: Any) -> Block:
    """Each point is a cell too."""
    count = len(points)
    return Block(parts=[Part.of(points, np.arange(count)[:, None])], point_count=count, cell_count=count)


@dataclass(frozen=True, eq=False)
class Mesh(Content):
    blocks: list[Block]
    active: str | None = None
    """The field that colours it unless the user chooses otherwise."""

    def defaults(self) -> dict[str, Any]:
        return {} if self.active is None else {"scalars": self.active}

    def source(self) -> dict[str, Any]:
        # Where points and cells each have a field of one name, that name means the first of the two.
        components: dict[FieldKey, int] = {}
        for by_cell in (False, True):
            for block in self.blocks:
                for key in (key for key in block.fields if key.by_cell == by_cell):
                    components.setdefault(key, block.fields[key].shape[1])

        parts = []
        textures: list[dict[str, Any]] = []
        texture_places: dict[int, int] = {}
        for block in self.blocks:
            if block.texture is not None and id(block.texture) not in texture_places:
                texture_places[id(block.texture)] = len(textures)
                textures.append(_arrays.picture(block.texture))
            texture = texture_places.get(id(block.texture)) if block.coordinates is not None else None
            parts += [block.wire(part, components) | {"texture": texture} for part in block.parts if len(part.cells)]
        if not parts:
            raise EditError("the mesh has no triangles, lines or points")
        fields = [{**key._asdict(), "components": count} for key, count in components.items()]
        return {"mesh": {"parts": parts, "fields": fields, "textures": textures}}

    def styled(self, options: dict[str, Any]) -> Self:
        if is_opacity_function(options.get("opacity")):
            raise EditError("the opacity of a mesh is one number")
        mesh = self
        if (color := options.pop("color", None)) is not None:
            mesh = mesh._with_all(color=_color_maps.color(color), colors=None, texture=None)
            options.setdefault("scalars", OWN_COLORS)
        if (texture := options.pop("texture", None)) is not None:
            if all(block.coordinates is None for block in mesh.blocks):
                raise EditError("the mesh has no texture coordinates")
            mesh = mesh._with_all(texture=pixels_of(texture), colors=None)
            options.setdefault("scalars", OWN_COLORS)
        if not isinstance(options.get("scalars"), str | None):
            mesh = mesh._with_array(_arrays.numbers(options["scalars"], "biuf", "scalars"))
            options["scalars"] = ARRAY_NAME
        if options.pop("rgb", None):
            mesh = mesh._colored_by(options.get("scalars"))
            options["scalars"] = OWN_COLORS
        return mesh

    def _with_all(self, **changes: Any) -> Self:
        return replace(self, blocks=[replace(block, **changes) for block in self.blocks])

    def _with_array(self, values: NDArray[Any]) -> Self:
        """The values are those of all blocks' points, or else of their cells, one block after another."""
        point_counts = [block.point_count for block in self.blocks]
        cell_counts = [block.cell_count for block in self.blocks]
        totals = (sum(point_counts), sum(cell_counts))
        if values.shape[:1] not in [(total,) for total in totals] and values.size in totals:
            # The values of a structured grid, whose first axis runs fastest.
            values = values.ravel(order="F")
        if values.ndim not in (1, 2) or len(values) not in totals or values.size == 0:
            raise EditError(
                f"scalars of the shape {values.shape} fit neither the {totals[0]} points nor the {totals[1]} cells"
            )
        by_cell = len(values) != totals[0]
        pieces = np.split(
            np.array(values).reshape(len(values), -1), np.cumsum(cell_counts if by_cell else point_counts)
        )
        blocks = []
        for block, piece in zip(self.blocks, pieces, strict=False):
            others = {key: array for key, array in block.fields.items() if key.name != ARRAY_NAME}
            blocks.append(replace(block, fields=others | {FieldKey(ARRAY_NAME, by_cell): piece}))
        return replace(self, blocks=blocks)

    def _colored_by(self, name: str | None) -> Self:
        keys = sorted({key for block in self.blocks for key in block.fields if key.name == name})
        if not keys:
            raise EditError(f"rgb needs scalars that are colours, and the mesh has no field {name!r}")
        return replace(self, blocks=[replace(block.colored_by(keys[0]), color=None) for block in self.blocks])
