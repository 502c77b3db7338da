"""The tools of a wall or of a show: picking, sections, rulers, labels and teleporting."""

from __future__ import annotations

import abc
from dataclasses import dataclass, field
from typing import Any, Generic, TypeVar

from numpy.typing import ArrayLike

from . import _arrays, _sections
from ._errors import EditError, Error
from ._parts import RunTool, SceneItem
from ._sections import Normal

ItemT = TypeVar("ItemT", bound=SceneItem, covariant=True)

# How the tools refuse a pick that hits nothing.
_NO_HIT = "the ray hits nothing"


@dataclass(frozen=True)
class Pick(Generic[ItemT]):
    """What a ray has hit."""

    item: ItemT
    part: int | None
    """An index into the item's `parts`. It is `None` if the item has no parts, or if the user has picked all of it."""
    name: str
    """The part's, or else the item's."""
    position: tuple[float, float, float] | None
    """In the coordinates of the item's file or array. A part that the user has chosen from a list has none."""


@dataclass(frozen=True)
class Cut:
    """A section plane or box of the tools, which the user can move too."""

    _run_tool: RunTool = field(repr=False, compare=False)
    id: int

    def slide(self, length: float) -> None:
        """Moves a plane along its normal, or all faces of a box outwards. A positive length leaves more."""
        self._run_tool({"slide_section": {"section": self.id, "by": _arrays.finite([length], 1)[0]}})

    def flip(self) -> None:
        """Has a plane hide its other side."""
        self._run_tool({"flip_section": self.id})

    def remove(self) -> None:
        self._run_tool({"remove_section": self.id})


@dataclass(frozen=True)
class Ruler:
    """A distance, as it was when it was asked for."""

    _run_tool: RunTool = field(repr=False, compare=False)
    id: int
    length: float
    """In the units of the first point's item."""
    metres: float | None
    """The same in metres, if those units are known."""
    text: str
    """As the wall shows it, such as "12.50 mm"."""

    def remove(self) -> None:
        self._run_tool({"remove_ruler": self.id})


@dataclass(frozen=True)
class PointLabel:
    """A text with a leader line to a point of an item."""

    _run_tool: RunTool = field(repr=False, compare=False)
    id: int

    def set(self, text: str) -> None:
        self._run_tool({"set_label": {"label": self.id, "text": _arrays.text(text)}})

    def remove(self) -> None:
        self._run_tool({"remove_label": self.id})


class Tools(abc.ABC, Generic[ItemT]):
    """The tools that the user has too. Each call shows at once, and raises `Error` with the cause if it is refused.

    A point is a `Pick`, or three coordinates of the file or the array of an `item`. That may be left out if the scene
    has only one.
    """

    @abc.abstractmethod
    def _run_tool(self, command: Any) -> Any: ...

    @abc.abstractmethod
    def _item(self, status: Any) -> ItemT:
        """The item of which the tools have given this status."""

    def pick(self, x: float, y: float, *, display: str = "", highlight: bool = False) -> Pick[ItemT] | None:
        """What is seen at a point of a display, by default of the first. The point is in shares of its width and its
        height, from the top left. With `highlight` the part stays picked, as after a click."""
        return self._pick({"display": {"name": _arrays.text(display), "at": _arrays.finite((x, y), 2)}}, highlight)

    def pick_ray(self, origin: ArrayLike, direction: ArrayLike, *, highlight: bool = False) -> Pick[ItemT] | None:
        """What a ray in the scene's coordinates hits first."""
        ray = {"origin": _arrays.finite(origin, 3), "direction": _arrays.finite(direction, 3)}
        return self._pick({"scene": ray}, highlight)

    @property
    def picked(self) -> Pick[ItemT] | None:
        """What is picked now, by the user or with `highlight`."""
        return self._read_pick(self._run_tool("status"))

    def show_all(self) -> None:
        """Takes back all hiding, isolating and ghosting."""
        self._run_tool("show_all")

    def section(self, normal: Normal = "x", origin: ArrayLike | None = None) -> Cut:
        """Hides the side of a plane that its normal points to, which may be an axis such as "z" or "-x". The plane goes
        through `origin`, in the scene's coordinates, or else through the scene's middle."""
        direction = _sections.normal_of(normal)
        if origin is None:
            low, high = self._run_tool("status").get("bounds", [(0, 0, 0)] * 2)
            origin = [(least + most) / 2 for least, most in zip(low, high, strict=True)]
        return self._add_cut({"plane": {"point": _arrays.finite(origin, 3), "normal": direction}})

    def section_box(self, low: ArrayLike, high: ArrayLike) -> Cut:
        """Hides all outside the box with these two corners, in the scene's coordinates."""
        least, most = _sections.corners_of(low, high)
        return self._add_cut({"box": {"center": ((least + most) / 2).tolist(), "size": (most - least).tolist()}})

    def measure(
        self, a: Pick[SceneItem] | ArrayLike, b: Pick[SceneItem] | ArrayLike, *, item: SceneItem | None = None
    ) -> Ruler:
        """Draws a ruler between two points."""
        status = self._run_tool({"add_ruler": {"from": self._point(a, item), "to": self._point(b, item)}})
        return self._read_rulers(status)[-1]

    @property
    def rulers(self) -> list[Ruler]:
        """The script's and the user's, from the oldest on."""
        return self._read_rulers(self._run_tool("status"))

    def label(self, text: str, point: Pick[SceneItem] | ArrayLike, *, item: SceneItem | None = None) -> PointLabel:
        """Draws a text with a leader line to a point. It stays on its item, and in front of it."""
        status = self._run_tool({"add_label": {"at": self._point(point, item), "text": _arrays.text(text)}})
        return PointLabel(self._run_tool, status["labels"][-1]["id"])

    def teleport(self, point: Pick[SceneItem] | ArrayLike, *, item: SceneItem | None = None) -> None:
        """Takes a viewer who walks or flies to a point. While the scene is orbited, it then turns around that point."""
        self._run_tool({"teleport_to": self._point(point, item)})
        # The camera moves between frames, and whatever the script asks next must find it there.
        self._run_tool("status")

    def clear_tools(self) -> None:
        """Undoes all that the script and the user have done with the tools."""
        self._run_tool("clear")

    def _pick(self, aim: dict[str, Any], highlight: bool) -> Pick[ItemT] | None:
        try:
            status = self._run_tool({"pick": aim})
        except Error as error:
            if str(error) == _NO_HIT:
                return None
            raise
        if not highlight:
            self._run_tool("unpick")
        return self._read_pick(status)

    def _read_pick(self, status: Any) -> Pick[ItemT] | None:
        if not (pick := status["pick"]):
            return None
        item = self._item(next(item for item in status["items"] if item["id"] == pick["item"]))
        return Pick(item, pick["part"], pick["name"], pick["position"] and tuple(pick["position"]))

    def _read_rulers(self, status: Any) -> list[Ruler]:
        return [Ruler(self._run_tool, it["id"], it["length"], it["metres"], it["text"]) for it in status["rulers"]]

    def _add_cut(self, cut: dict[str, Any]) -> Cut:
        return Cut(self._run_tool, self._run_tool({"add_section": cut})["selected_section"])

    def _point(self, given: Pick[SceneItem] | ArrayLike, item: SceneItem | None) -> dict[str, Any]:
        if isinstance(given, Pick):
            if given.position is None:
                raise EditError("that pick was chosen from a list, so it has no point")
            return {"item": given.item.id, "position": list(given.position)}
        position = _arrays.finite(given, 3)
        if item is not None:
            return {"item": item.id, "position": position}
        items = self._run_tool("status")["items"]
        if len(items) != 1:
            raise EditError(f"the scene has {len(items)} items; say with `item` whose coordinates these are")
        return {"item": items[0]["id"], "position": position}
