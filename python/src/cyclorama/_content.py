"""What `Wall.add` has been given, in a form that depends on no other library: a file, a volume or a picture. Meshes
have a module of their own."""

from __future__ import annotations

import abc
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from . import _arrays, _color_maps, _items, _volume_look
from ._errors import EditError
from ._placing import upright_from_item

ARRAY_NAME = "Data"
"""The name of a field that is given as an array. It is PyVista's."""
_VALUES_SIDE = 512
PICTURE_COLORING: tuple[str, ...] = ("cmap", "clim", "log_scale")


class Content(abc.ABC):
    """It never changes, so that an edit can be taken back."""

    @abc.abstractmethod
    def source(self) -> dict[str, Any]:
        """The source of its item."""

    @abc.abstractmethod
    def styled(self, options: dict[str, Any]) -> Self:
        """Takes out of `options` those that change the source, and leaves only options of items. Returns itself if the
        source need not be sent again."""

    def defaults(self) -> dict[str, Any]:
        """The options that it has unless the user gives others."""
        return {}

    def finish(self, fields: dict[str, Any], options: Mapping[str, Any]) -> None:  # noqa: B027
        """Corrects the fields of its item that are about to be sent. `options` are all that the user has given."""


def refuse(options: Mapping[str, Any], what: str, *names: str) -> None:
    for name in names:
        if options.get(name) is not None:
            raise EditError(f"{what} takes no {name}")


def is_opacity_function(opacity: Any) -> bool:
    return isinstance(opacity, str) or np.ndim(opacity) > 0


@dataclass(frozen=True, eq=False)
class File(Content):
    path: _items.FilePath

    def source(self) -> dict[str, Any]:
        return {"file": _items.absolute_path(self.path)}

    def styled(self, options: dict[str, Any]) -> Self:
        for name in ("color", "rgb", "texture"):
            if options.pop(name, None) is not None:
                raise EditError(f"a file takes no {name}; read it with PyVista or trimesh, and add that")
        if not isinstance(options.get("scalars"), str | None):
            raise EditError("the scalars of a file are the name of one of its fields")
        return self

    def finish(self, fields: dict[str, Any], options: Mapping[str, Any]) -> None:
        _finish_opacities(fields, options, unit=1 / 128)


def _finish_opacities(fields: dict[str, Any], options: Mapping[str, Any], unit: float) -> None:
    if is_opacity_function(function := options.get("opacity")):
        fields["volume"] = fields.get("volume", {}) | {"opacities": _volume_look.opacities(function, unit)}


@dataclass(frozen=True, eq=False)
class Volume(Content):
    shape: tuple[int, ...]
    """Along Z, Y and X."""
    arrays: Mapping[str, NDArray[Any]]
    """Its fields, with the voxels along the first axis. Only the one that is shown is copied, when it is chosen."""
    shown: str
    spacing: tuple[float, ...] = (1.0, 1.0, 1.0)
    data_from_grid: NDArray[np.float64] = field(default_factory=lambda: np.eye(4))
    """Takes the first voxel to its origin, and turns the axes."""

    def defaults(self) -> dict[str, Any]:
        return {"spacing": self.spacing, "scalars": self.shown}

    def source(self) -> dict[str, Any]:
        return _items.volume_source(self._values(self.shown).reshape(self.shape))

    def styled(self, options: dict[str, Any]) -> Self:
        refuse(options, "a volume", "rgb", "texture")
        if (color := options.pop("color", None)) is not None:
            options["cmap"] = [color]
        scalars = options.pop("scalars", None)
        if scalars is None:
            return self
        if isinstance(scalars, str):
            return replace(self, shown=scalars)
        values = _arrays.numbers(scalars, "biuf", "scalars")
        if values.shape == self.shape:
            values = values.ravel()
        if values.ndim not in (1, 2) or len(values) != np.prod(self.shape):
            raise EditError(f"scalars of the shape {values.shape} do not fit a volume of the shape {self.shape}")
        return replace(self, arrays={**self.arrays, ARRAY_NAME: values}, shown=ARRAY_NAME)

    def finish(self, fields: dict[str, Any], options: Mapping[str, Any]) -> None:
        # PyVista's opacities are those of a layer as thick as the diagonal of an average voxel.
        cells = np.maximum(np.array(self.shape[::-1]) - 1, 1)
        sides = np.abs(cells * (1.0 if (spacing := options.get("spacing")) is None else np.array(spacing, float)))
        unit = float(np.linalg.norm(sides) / cells.mean() / sides.max())
        _finish_opacities(fields, options, unit)

        # The renderer applies an item's matrix last, but the grid must be placed before it is turned upright.
        upright = upright_from_item(options.get("up"), options.get("units") or 1.0)
        placed = np.asarray(options.get("matrix", np.eye(4)), float) @ upright @ self.data_from_grid
        fields["matrix"] = _arrays.FIELDS["matrix"](placed @ np.linalg.inv(upright))

        def in_grid(plane: dict[str, Any]) -> dict[str, Any]:
            moved = plane | {"normal": (self.data_from_grid[:3, :3].T @ plane["normal"]).tolist()}
            if "point" in plane:
                moved["point"] = np.linalg.solve(self.data_from_grid, [*plane["point"], 1])[:3].tolist()
            return moved

        if planes := _volume_look.slices(options.get("slices")):
            fields["volume"] = fields.get("volume", {}) | {"slices": [in_grid(plane) for plane in planes]}

    def _values(self, choice: str) -> NDArray[Any]:
        """A field's values, its vectors' lengths, or one component as in `velocity:x`."""
        name, _, suffix = (choice, "", "") if choice in self.arrays else choice.rpartition(":")
        if name in self.arrays:
            columns = self.arrays[name].reshape(len(self.arrays[name]), -1)
            if not suffix:
                return columns[:, 0] if columns.shape[1] == 1 else np.linalg.norm(columns, axis=1)
            component = {"x": "0", "y": "1", "z": "2"}.get(suffix, suffix)
            if component.isdigit() and int(component) < columns.shape[1]:
                return columns[:, int(component)]
        raise EditError(f"the volume has no field {choice!r}; it has {', '.join(map(repr, self.arrays))}")


@dataclass(frozen=True, eq=False)
class Picture(Content):
    pixels: NDArray[Any]
    """Rows of values or of colours, from the top."""
    coloring: Mapping[str, Any] = field(default_factory=dict)
    """The options by which values become colours."""

    def source(self) -> dict[str, Any]:
        if self.pixels.ndim == 3:
            return _items.picture_source(self.pixels)
        cmap = self.coloring.get("cmap")
        is_log = bool(self.coloring.get("log_scale"))
        clim = None if (given := self.coloring.get("clim")) is None else _arrays.reals(given, 2)
        is_plain = cmap is None and clim is None and not is_log and self.pixels.dtype == np.uint8
        pixels = (
            self.pixels if is_plain else _color_maps.paint(self.pixels, "gray" if cmap is None else cmap, clim, is_log)
        )
        return _items.picture_source(pixels.repeat(self._repeats(), axis=0).repeat(self._repeats(), axis=1))

    def _repeats(self) -> int:
        """The renderer blurs what it magnifies, so each value of a small array is sent as a square of pixels."""
        return max(1, _VALUES_SIDE // int(max(self.pixels.shape))) if self.pixels.ndim == 2 else 1

    def finish(self, fields: dict[str, Any], options: Mapping[str, Any]) -> None:
        if options.get("units") is not None:
            fields["units"] = float(options["units"]) / self._repeats()

    def styled(self, options: dict[str, Any]) -> Self:
        refuse(options, "a picture", "scalars", "color", "rgb", "texture")
        if self.pixels.ndim == 3:
            refuse(options, "a picture in colour", "cmap", "clim")
        if is_opacity_function(options.get("opacity")):
            raise EditError("the opacity of a picture is one number")
        coloring = {name: options.pop(name) for name in PICTURE_COLORING if name in options}
        return replace(self, coloring={**self.coloring, **coloring}) if coloring else self
