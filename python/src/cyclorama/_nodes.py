"""The kinds of node. Each is made by a method of its parent.

`set` replaces the fields that it is given, and sends the whole node. `change` sends only the elements with these ids,
which are their rows in the array; a single value stands for all of them.
"""

from __future__ import annotations

import os
from dataclasses import dataclass, field
from typing import Any, Unpack

from numpy.typing import ArrayLike

from ._arrays import Colors, fields, picture
from ._graph import Graph
from ._items import (
    FilePath,
    ItemOptions,
    LabelOptions,
    SceneryOptions,
    file_source,
    film_time,
    item_fields,
    label_fields,
    picture_source,
    scenery_fields,
    volume_source,
)
from ._parts import SceneItem
from ._sections import Normal, box_fields, plane_fields

WHITE = "#ffffff"


@dataclass(frozen=True)
class Node:
    """A node of a wall's graph. One that draws takes its points, triangles, normals, colours of points and texture each
    from its nearest ancestor of that kind. A `name` must be unique, or empty."""

    _graph: Graph = field(repr=False)
    id: int

    @property
    def name(self) -> str:
        """What `Wall.find` knows it by."""
        return self._graph.entry(self.id).name

    def remove(self) -> None:
        """Removes it and all that is below it."""
        self._graph.remove(self.id)

    def _add(self, kind: str, name: str, values: dict[str, Any]) -> tuple[Graph, int]:
        return self._graph, self._graph.add(self.id, name, kind, values)

    def _set(self, **given: Any) -> None:
        self._graph.set(self.id, fields(**given))

    def transform(self, matrix: ArrayLike, *, name: str = "") -> Transform:
        """Moves all that is below it by an affine 4 by 4 matrix, whose last column is the translation."""
        return Transform(*self._add("transform", name, fields(matrix=matrix)))

    def room(self, *, name: str = "") -> Node:
        """All that is below it is in the room's coordinates, in metres, wherever the user moves the scene."""
        return Node(*self._add("room", name, {}))

    def visibility(self, visible: bool = True, *, name: str = "") -> Visibility:
        """Shows or hides all that is below it."""
        return Visibility(*self._add("visibility", name, fields(visible=visible)))

    def bounding_sphere(self, center: ArrayLike, radius: float, *, name: str = "") -> BoundingSphere:
        """All that is below it is left out of each view that cannot see this sphere."""
        return BoundingSphere(*self._add("bounding_sphere", name, fields(center=center, radius=radius)))

    def points(self, positions: ArrayLike, *, name: str = "") -> Points:
        """Positions of shape (N, 3) for the nodes below it. What touches one that is not finite is not drawn."""
        return Points(*self._add("points", name, fields(positions=positions)))

    def triangles(self, corners: ArrayLike, *, name: str = "") -> Triangles:
        """Point ids of shape (N, 3) for the nodes below it. Needs points."""
        return Triangles(*self._add("triangles", name, fields(corners=corners)))

    def normals(self, normals: ArrayLike, *, name: str = "") -> Normals:
        """One for each triangle, (N, 3), or for each corner, (N, 3, 3). Without any, triangles are flat."""
        return Normals(*self._add("normals", name, fields(normals=normals)))

    def point_normals(self, normals: ArrayLike, *, name: str = "") -> PointNormals:
        """One for each point, (N, 3), in place of `normals`."""
        return PointNormals(*self._add("point_normals", name, fields(normals=normals)))

    def point_colors(self, colors: Colors, *, name: str = "") -> PointColors:
        """One for each point. They multiply the colours of the points, lines and triangles below it."""
        return PointColors(*self._add("point_colors", name, fields(colors=colors)))

    def texture(self, image: ArrayLike, *, name: str = "") -> Texture:
        """A picture for the nodes below it: rows of greys or of colours, from the top."""
        return Texture(*self._add("texture", name, picture(image)))

    def colored_points(self, colors: Colors = WHITE, *, width: float = 1.0, name: str = "") -> ColoredPoints:
        """Draws every point as a disc of `width` pixels, with one colour for all or one for each. Needs points."""
        return ColoredPoints(*self._add("colored_points", name, fields(colors=colors, width=width)))

    def colored_lines(
        self, ends: ArrayLike, colors: Colors = WHITE, *, width: float = 1.0, name: str = ""
    ) -> ColoredLines:
        """Draws lines of `width` pixels between point ids of shape (N, 2), with one colour for all, one for each, or
        two. Needs points."""
        return ColoredLines(*self._add("colored_lines", name, fields(ends=ends, colors=colors, width=width)))

    def colored_triangles(
        self, colors: Colors = WHITE, *, triangles: ArrayLike | None = None, lit: bool = True, name: str = ""
    ) -> ColoredTriangles:
        """Draws all triangles, or those with these ids, with one colour for all, one for each, or three. Needs
        triangles."""
        values = fields(triangles=triangles, colors=colors, lit=lit)
        return ColoredTriangles(*self._add("colored_triangles", name, values))

    def textured_triangles(
        self, coordinates: ArrayLike, *, triangles: ArrayLike | None = None, lit: bool = True, name: str = ""
    ) -> TexturedTriangles:
        """Draws all triangles, or those with these ids, with coordinates of shape (N, 3, 2) from (0, 0) at the
        texture's top left to (1, 1) at its bottom right. Needs triangles and a texture."""
        values = fields(triangles=triangles, coordinates=coordinates, lit=lit)
        return TexturedTriangles(*self._add("textured_triangles", name, values))

    def billboard(
        self,
        text: str,
        position: ArrayLike = (0, 0, 0),
        *,
        height: float = 0.1,
        color: Colors = WHITE,
        background: Colors = "#00000000",
        name: str = "",
    ) -> Billboard:
        """Draws upright text that faces the viewer, centred on `position`, with lines of that `height`."""
        values = fields(text=text, position=position, height=height, color=color, background=background)
        return Billboard(*self._add("billboard", name, values))

    def model(self, path: str | os.PathLike[str], *, name: str = "") -> Model:
        """Draws a model file in its own coordinates. The machine that runs `cyclorama graph` reads it."""
        return Model(*self._add("model", name, {"path": os.path.abspath(path)}))

    def item(self, path: FilePath | None = None, *, name: str = "", **options: Unpack[ItemOptions]) -> Item:
        """Draws a file of any kind: a model, a volume, a picture or a film. The machine that runs `cyclorama graph`
        reads it. Its place and its opacity hold for the nodes below it too, which is all that an item without a file is
        for."""
        return Item(*self._add("item", name, item_fields(file_source(path), options, {})))

    def volume(self, values: ArrayLike, *, name: str = "", **options: Unpack[ItemOptions]) -> Item:
        """Draws an array whose axes are Z, Y and X as a volume, with its first voxel at the origin."""
        return Item(*self._add("item", name, item_fields(volume_source(values), options, {})))

    def picture(self, image: ArrayLike, *, name: str = "", **options: Unpack[ItemOptions]) -> Item:
        """Draws rows of greys or of colours, from the top, as a picture around the origin."""
        return Item(*self._add("item", name, item_fields(picture_source(image), options, {})))

    def label(
        self, text: str, position: ArrayLike = (0, 0, 0), *, name: str = "", **options: Unpack[LabelOptions]
    ) -> Label:
        """Draws text in any script. At first it is white, centred and 0.1 high, and faces the viewer."""
        return Label(*self._add("label", name, label_fields(text, position, options)))

    def section(self, normal: Normal = "x", origin: ArrayLike = (0, 0, 0), *, name: str = "") -> Section:
        """Hides the side of a plane that its normal points to, which may be an axis such as "z" or "-x". The plane is
        in this node's coordinates, and cuts the whole scene."""
        return Section(*self._add("section", name, plane_fields(normal, origin)))

    def section_box(self, low: ArrayLike, high: ArrayLike, *, name: str = "") -> Section:
        """Hides all of the scene that is outside the box with these two corners."""
        return Section(*self._add("section", name, box_fields(low, high)))

    def scenery(self, *, name: str = "", **options: Unpack[SceneryOptions]) -> Scenery:
        """Chooses the background, the ground, the sun and the exposure. This node's Y axis points to the zenith. Of
        several that are shown, the last counts."""
        return Scenery(*self._add("scenery", name, scenery_fields(options)))


class Root(Node):
    """The top of the tree."""

    def set(self, background: Colors) -> None:
        self._set(background=background)


class Transform(Node):
    """Made by `Node.transform`."""

    def set(self, matrix: ArrayLike) -> None:
        self._set(matrix=matrix)


class Visibility(Node):
    """Made by `Node.visibility`."""

    def set(self, visible: bool) -> None:
        self._set(visible=visible)


class BoundingSphere(Node):
    """Made by `Node.bounding_sphere`."""

    def set(self, center: ArrayLike | None = None, radius: float | None = None) -> None:
        self._set(center=center, radius=radius)


class Points(Node):
    """Made by `Node.points`."""

    def set(self, positions: ArrayLike) -> None:
        self._set(positions=positions)

    def change(self, ids: ArrayLike, positions: ArrayLike) -> None:
        self._graph.change(self.id, "positions", ids, positions)


class Triangles(Node):
    """Made by `Node.triangles`."""

    def set(self, corners: ArrayLike) -> None:
        self._set(corners=corners)

    def change(self, ids: ArrayLike, corners: ArrayLike) -> None:
        self._graph.change(self.id, "corners", ids, corners)


class Normals(Node):
    """Made by `Node.normals`."""

    def set(self, normals: ArrayLike) -> None:
        self._set(normals=normals)

    def change(self, ids: ArrayLike, normals: ArrayLike) -> None:
        self._graph.change(self.id, "normals", ids, normals)


class PointNormals(Normals):
    """Made by `Node.point_normals`."""


class PointColors(Node):
    """Made by `Node.point_colors`."""

    def set(self, colors: Colors) -> None:
        self._set(colors=colors)

    def change(self, ids: ArrayLike, colors: Colors) -> None:
        self._graph.change(self.id, "colors", ids, colors)


class Texture(Node):
    """Made by `Node.texture`."""

    def set(self, image: ArrayLike) -> None:
        self._graph.set(self.id, picture(image))


class _Colored(Node):
    def change_colors(self, ids: ArrayLike, colors: Colors) -> None:
        self._graph.change(self.id, "colors", ids, colors)


class ColoredPoints(_Colored):
    """Made by `Node.colored_points`."""

    def set(self, colors: Colors | None = None, *, width: float | None = None) -> None:
        self._set(colors=colors, width=width)


class ColoredLines(_Colored):
    """Made by `Node.colored_lines`."""

    def set(self, ends: ArrayLike | None = None, colors: Colors | None = None, *, width: float | None = None) -> None:
        self._set(ends=ends, colors=colors, width=width)

    def change_ends(self, ids: ArrayLike, ends: ArrayLike) -> None:
        self._graph.change(self.id, "ends", ids, ends)


class ColoredTriangles(_Colored):
    """Made by `Node.colored_triangles`."""

    def set(self, colors: Colors | None = None, *, triangles: ArrayLike | None = None, lit: bool | None = None) -> None:
        self._set(colors=colors, triangles=triangles, lit=lit)


class TexturedTriangles(Node):
    """Made by `Node.textured_triangles`."""

    def set(
        self, coordinates: ArrayLike | None = None, *, triangles: ArrayLike | None = None, lit: bool | None = None
    ) -> None:
        self._set(coordinates=coordinates, triangles=triangles, lit=lit)

    def change_coordinates(self, ids: ArrayLike, coordinates: ArrayLike) -> None:
        self._graph.change(self.id, "coordinates", ids, coordinates)


class Billboard(Node):
    """Made by `Node.billboard`."""

    def set(
        self,
        text: str | None = None,
        position: ArrayLike | None = None,
        *,
        height: float | None = None,
        color: Colors | None = None,
        background: Colors | None = None,
    ) -> None:
        self._set(text=text, position=position, height=height, color=color, background=background)


class Model(Node):
    """Made by `Node.model`."""

    def set(self, path: str | os.PathLike[str]) -> None:
        self._graph.set(self.id, {"path": os.path.abspath(path)})


class Item(Node, SceneItem):
    """Made by `Node.item`, `Node.volume` or `Node.picture`. It is loaded again only if it is given another file or an
    array, or an option that says how it is read."""

    def set(self, path: FilePath | None = None, **options: Unpack[ItemOptions]) -> None:
        self._set_item(file_source(path), options)

    def set_volume(self, values: ArrayLike, **options: Unpack[ItemOptions]) -> None:
        self._set_item(volume_source(values), options)

    def set_picture(self, image: ArrayLike, **options: Unpack[ItemOptions]) -> None:
        self._set_item(picture_source(image), options)

    def seek(self, seconds: float) -> None:
        """Has its film go on from that many seconds after its start. A time beyond its ends means that end."""
        self._graph.seek(self.id, film_time(seconds))

    def _run_tool(self, command: Any) -> Any:
        return self._graph.run_tool(command)

    def _set_item(self, source: dict[str, Any] | None, options: ItemOptions) -> None:
        self._graph.set(self.id, item_fields(source, options, self._graph.entry(self.id).fields))


class Label(Node):
    """Made by `Node.label`."""

    def set(self, text: str | None = None, position: ArrayLike | None = None, **options: Unpack[LabelOptions]) -> None:
        self._graph.set(self.id, label_fields(text, position, options))


class Section(Node):
    """Made by `Node.section` or `Node.section_box`."""

    def set(self, normal: Normal, origin: ArrayLike) -> None:
        self._graph.set(self.id, plane_fields(normal, origin))

    def set_box(self, low: ArrayLike, high: ArrayLike) -> None:
        self._graph.set(self.id, box_fields(low, high))


class Scenery(Node):
    """Made by `Node.scenery`."""

    def set(self, **options: Unpack[SceneryOptions]) -> None:
        self._graph.set(self.id, scenery_fields(options))


def handle(graph: Graph, id: int) -> Node:
    """Of the class for its kind."""
    kind: type[Node] = globals().get(graph.entry(id).kind.title().replace("_", ""), Node)
    return kind(graph, id)
