"""What `Wall.add` does besides editing the graph: it places what is new, frames it, and commits."""

import contextlib
import warnings
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from . import _arrays, _framing, _pictures
from ._content import Content, File, is_opacity_function
from ._errors import EditError
from ._frame import Frame
from ._framing import Pose
from ._graph import HIDDEN, ROOT
from ._items import AddOptions, item_fields
from ._placing import shown_corners
from ._scenery import WallScenery, turning_y_to
from ._session import Session

# An added item keeps these beside the fields that are sent, so that they are taken back with those.
CONTENT = "_content"
OPTIONS = "_options"
"""All options that the user has given it."""
PLACED = "_placed"
"""The fields that were chosen for it here."""

X, Y, Z = np.eye(3)
NOTEBOOK_SIDE = 2048
# About what a legend takes at the wall's right edge, in halves of the wall's height.
LEGEND_WIDTH = 0.5


class Plot:
    def __init__(self, session: Session) -> None:
        self.session = session
        self.graph = session.graph
        self.graph.run_tool = self.run_tool
        self.is_closed = False
        self.has_used_tools = False
        self._scenery = WallScenery(self.graph)
        self._batches = 0
        # The items whose data the renderer has yet to describe, and whether the camera is to take in each.
        self._newcomers: dict[int, bool] = {}
        self.forget_camera()

    def forget_camera(self) -> None:
        # Whether the script has placed the camera, which then stays as things are added.
        self._is_camera_placed = False
        # Whether the side from which the scene is seen is settled. Pictures alone do not settle it.
        self._has_side = False
        # The up direction that the camera was last given.
        self._camera_up: NDArray[np.float64] | None = None
        # The up axis and the units that the first item has given the scene.
        self._up: str | None = None
        self._units: float | None = None

    @contextlib.contextmanager
    def batch(self) -> Iterator[None]:
        self._batches += 1
        try:
            yield
        finally:
            self._batches -= 1
        self.update()

    def update(self) -> None:
        """Shows the edits so far, unless a batch is open."""
        if self._batches == 0 and (self.session.has_unsent() or self._newcomers):
            self.commit(wait=True)

    def commit(self, wait: bool) -> Frame:
        self.is_closed = False
        frame = self._place_newcomers()
        return self.session.commit(wait) if frame is None or self.session.has_unsent() else frame

    def screenshot(self, display: str | None) -> NDArray[np.uint8]:
        self.update()
        return self.session.screenshot(display)

    def run_tool(self, command: Any) -> Any:
        """The tools know only what has been committed, so this commits even while a batch is open."""
        if self.session.has_unsent() or self._newcomers:
            self.commit(wait=True)
        self.has_used_tools = True
        return self.session.run_tool(command)

    def set_scenery(self, options: dict[str, Any]) -> None:
        self._scenery.set(options, self._up)
        self.update()

    def png(self) -> bytes | None:
        """For a notebook, which must not bring a closed wall back merely by showing it."""
        return None if self.is_closed else _pictures.encode_png(_pictures.shrink(self.screenshot(None), NOTEBOOK_SIDE))

    def info(self, id: int) -> Any:
        """What the renderer says of an item's data."""
        self.graph.entry(id)
        if id in self._newcomers:
            self._place_newcomers()
        return self.session.infos[id]

    def add(self, content: Content, name: str, options: dict[str, Any]) -> int:
        defaults = content.defaults()
        if {"color", "texture"} & options.keys():
            defaults.pop("scalars", None)
        fields = _fields(content, defaults | options, {})
        old_id = next((id for id, entry in self.graph.entries.items() if name and entry.name == name), None)
        if old_id is not None and CONTENT in (old := self.graph.entries[old_id].fields):
            # It keeps the old one's place until its own is known, so that an animation does not flicker.
            placed = old.get(PLACED, {}) if type(old[CONTENT]) is type(content) else {}
            return self._replace(old_id, placed | fields | {PLACED: placed, HIDDEN: old[HIDDEN]})

        # It stays hidden until it has its place, and the camera has taken it in.
        id = self.graph.add(ROOT, name, "item", fields | {HIDDEN: True})
        self._newcomers[id] = True
        try:
            self.update()
        except BaseException:
            # The caller gets no item, so none may be left. An interrupted one would be loaded again by the next commit.
            if id in self.graph.entries:
                self.graph.remove(id)
            raise
        return id

    def _replace(self, id: int, fields: dict[str, Any]) -> int:
        entry = self.graph.entries[id]
        if isinstance(fields[CONTENT], File) and fields["source"] == entry.fields["source"]:
            # The file may have changed, and only an item that is new reads it again.
            self.graph.remove(id)
            id = self.graph.add(ROOT, entry.name, "item", fields)
        else:
            self.graph.replace(id, fields)
        self._newcomers[id] = fields[HIDDEN]
        self.update()
        return id

    def change(self, id: int, content: Content | None, options: dict[str, Any]) -> None:
        self.graph.set(id, _fields(content, options, self.graph.entry(id).fields))
        if content is not None:
            self._newcomers.setdefault(id, False)
        self.update()

    def _place_newcomers(self) -> Frame | None:
        """The renderer must load them first, since only that knows what is in a file. Returns the frame of that."""
        self._newcomers = {id: is_new for id, is_new in self._newcomers.items() if id in self.graph.entries}
        if not self._newcomers:
            return None
        frame = self.session.commit(wait=True)
        camera = self.session.camera()
        newcomers = self._newcomers
        for id, is_new in newcomers.items():
            self._fit_to_scene(id, is_true_size=camera["units"] is not None)
            if is_new:
                self.graph.set(id, {HIDDEN: False})
        self._newcomers = {}
        self._scenery.follow_up_axis(self._up)

        pictures = self._loose_pictures()
        objects = shown_corners(self.graph, self.session.infos, camera["units"] or 1.0, left_out=pictures)
        if self._has_side:
            pose = self._pose_in(camera)
            backward = pose.position - pose.focal_point
            up = pose.up
        else:
            backward, up = self._first_view(newcomers, objects)
            self._has_side = len(objects) > 0
        if any(newcomers.values()) or any(not self.graph.entries[id].fields.get(PLACED) for id in pictures):
            self._lay_out(pictures, objects, _framing.camera_axes(backward, up), camera["aspect"])
        if any(newcomers.values()) and not self._is_camera_placed:
            self._frame(backward, up, camera)

        for id in (id for id, is_new in newcomers.items() if is_new):
            for warning in self.session.infos[id]["warnings"]:
                warnings.warn(warning, stacklevel=6)
        return frame

    def _fit_to_scene(self, id: int, is_true_size: bool) -> None:
        """The first item keeps its coordinates, so that arrays line up with it. Later files are turned and scaled to
        agree with it, where both name their up axis and their units."""
        info = self.session.infos[id]
        fields = self.graph.entries[id].fields
        if info["picture"]:
            return
        options = fields[OPTIONS]
        if info["kind"] == "sky":
            return self._place(id, {} if "up" in options else {"up": turning_y_to(self._up)})
        if self._up is None:
            is_z_up = info["up"] == "z" or not isinstance(fields[CONTENT], File)
            self._up = "z" if is_z_up and "up" not in options else "y"
        placed: dict[str, Any] = {}
        if info["up"] and "up" not in options and self._up == "z":
            # An item's up axis is turned to Y, so naming Y turns nothing, and naming -Z turns Y to Z.
            placed["up"] = {"z": "y", "y": "-z"}.get(info["up"], info["up"])
        if info["units"] and "units" not in options and not is_true_size:
            self._units = self._units or info["units"]
            placed["units"] = info["units"] / self._units
        self._place(id, placed)

    def _place(self, id: int, placed: dict[str, Any]) -> None:
        fields = self.graph.entries[id].fields
        if placed != (old := fields.get(PLACED, {})):
            undone = {name: None for name in ("up", "units") if name in old and name not in fields[OPTIONS]}
            self.graph.set(id, undone | placed | {PLACED: placed})

    def _loose_pictures(self) -> list[int]:
        """The flat pictures and films to which the user has given no place."""
        return [
            id
            for id, info in self.session.infos.items()
            if info["picture"] == "flat"
            and id in self.graph.entries
            and OPTIONS in (fields := self.graph.entries[id].fields)
            and not {"matrix", "fixed_to", "units", "up"} & fields[OPTIONS].keys()
        ]

    def _lay_out(self, pictures: list[int], objects: Any, axes: Any, wall_aspect: float) -> None:
        if not pictures:
            return
        sizes = [np.ptp(self.session.infos[id]["bounds"], axis=0) for id in pictures]
        matrices = _framing.lay_out([size[0] / size[1] for size in sizes], objects, axes, wall_aspect)
        for id, matrix in zip(pictures, matrices, strict=True):
            self._place(id, {"matrix": _arrays.FIELDS["matrix"](matrix)})

    def _first_view(self, newcomers: Mapping[int, bool], objects: Any) -> tuple[Any, Any]:
        """The side from which the scene is first seen, and what is up there."""
        if len(objects) == 0 or self._up != "z" or np.ptp(objects[:, 2]) == 0:
            return Z, Y
        if all(isinstance(self.graph.entries[id].fields[CONTENT], File) for id in newcomers):
            return -Y, Z
        return X + Y + Z, Z

    def pose(self) -> Pose:
        """Where the camera is, or will be after the next commit."""
        if any(self._newcomers.values()) and not self._is_camera_placed:
            self._place_newcomers()
        return self._pose_in(self.session.camera())

    def _pose_in(self, camera: Mapping[str, Any]) -> Pose:
        sent = self.session.unsent_camera or camera["pose"]
        pose = Pose(np.array(sent["position"]), np.array(sent["focal_point"]), np.array(sent["up"]))
        # The renderer knows only the part of the up direction that lies across the line of sight.
        if self._camera_up is not None:
            given = Pose(pose.position, pose.focal_point, self._camera_up)
            if np.allclose(given.axes()[1], pose.up, atol=1e-6):
                return given
        return pose

    def move_camera(self, pose: Pose) -> None:
        if not np.isfinite([pose.position, pose.focal_point, pose.up]).all() or not pose.up.any():
            raise EditError("a camera's position, focal point and up direction must be finite, and the last not zero")
        if np.array_equal(pose.position, pose.focal_point):
            raise EditError("a camera's position and focal point must differ")
        self._aim(pose)
        self._is_camera_placed = True
        self._has_side = True
        self.update()

    def frame_all(self, backward: Any, up: Any) -> None:
        self._place_newcomers()
        self._frame(backward, up, self.session.camera())
        self._is_camera_placed = False
        self._has_side = True
        self.update()

    def _frame(self, backward: Any, up: Any, camera: Mapping[str, Any]) -> None:
        corners = shown_corners(self.graph, self.session.infos, camera["units"] or 1.0)
        if len(corners) == 0:
            corners = np.array([-X - Y - Z, X + Y + Z])
        is_close = bool(self._loose_pictures())
        aspect = camera["aspect"]
        if any(self._has_legend(id) for id in self.session.infos if id in self.graph.entries):
            aspect = max(aspect - LEGEND_WIDTH, aspect / 2)
        self._aim(_framing.fit(corners, backward, up, camera["view_angle"], aspect, is_close))

    def _has_legend(self, id: int) -> bool:
        info = self.session.infos[id]
        coloring = self.graph.entries[id].fields.get("coloring", {})
        by_default = info["kind"] == "model" or coloring.get("map") is not None
        return info["field"] is not None and bool(by_default if coloring.get("legend") is None else coloring["legend"])

    def _aim(self, pose: Pose) -> None:
        self.session.unsent_camera = pose.wire()
        self._camera_up = pose.up


def _fields(content: Content | None, options: dict[str, Any], old: dict[str, Any]) -> dict[str, Any]:
    """The fields of an added item that change. Without `content`, it keeps that which is among its `old` fields."""
    for name in options.keys() - AddOptions.__annotations__.keys():
        raise EditError(f"there is no option {name!r}; there are {', '.join(sorted(AddOptions.__annotations__))}")
    all_options = old.get(OPTIONS, {}) | options
    left = dict(options)
    try:
        styled = (content or old[CONTENT]).styled(left)
        if is_opacity_function(left.get("opacity")):
            left["opacity"] = 1.0
        source = None if styled is old.get(CONTENT) else styled.source()
        # `finish` may add to the volume's look, so it must find the whole of that.
        fields = {"volume": old["volume"]} if "volume" in old else {}
        fields |= item_fields(source, left, old)
        styled.finish(fields, all_options)
    except EditError:
        raise
    except (TypeError, ValueError) as error:
        raise EditError(str(error)) from error
    return fields | {CONTENT: styled, OPTIONS: all_options}
