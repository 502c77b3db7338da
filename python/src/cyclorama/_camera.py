"""The camera, as PyVista's users know it."""

from dataclasses import replace
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from . import _arrays
from ._errors import EditError
from ._framing import Pose, Vector, turned
from ._plot import Plot

Triple: TypeAlias = tuple[float, float, float]

# For each of PyVista's views, the side from which the scene is seen, and what is up.
VIEWS = {
    "xy": ((0, 0, 1), (0, 1, 0)),
    "yx": ((0, 0, -1), (1, 0, 0)),
    "xz": ((0, -1, 0), (0, 0, 1)),
    "zx": ((0, 1, 0), (1, 0, 0)),
    "yz": ((1, 0, 0), (0, 0, 1)),
    "zy": ((-1, 0, 0), (0, 1, 0)),
    "iso": ((1, 1, 1), (0, 0, 1)),
}


class CameraPosition(NamedTuple):
    """Where the camera is, what it looks at, and what is up, in the scene's coordinates."""

    position: Triple
    focal_point: Triple
    up: Triple


def vector(given: Any) -> Vector:
    return np.array(_arrays.finite(given, 3))


def direction(given: Any) -> Vector:
    if not (numbers := vector(given)).any():
        raise EditError("a direction cannot be zero")
    return numbers


def triple(numbers: Vector) -> Triple:
    x, y, z = numbers.tolist()
    return x, y, z


class Camera:
    """The people before a wall stand still, so this moves the scene. The focal point comes to lie in the middle of the
    front wall, and the user then orbits it. Each change shows at once, and what is read includes the user's moves."""

    __slots__ = ("_azimuth", "_elevation", "_plot")

    def __init__(self, plot: Plot) -> None:
        self._plot = plot
        self._azimuth = 0.0
        self._elevation = 0.0

    def __repr__(self) -> str:
        return f"Camera(position={self.position}, focal_point={self.focal_point}, up={self.up})"

    @property
    def position(self) -> Triple:
        return triple(self._plot.pose().position)

    @position.setter
    def position(self, position: ArrayLike) -> None:
        self._plot.move_camera(replace(self._plot.pose(), position=vector(position)))
        self._azimuth = self._elevation = 0.0

    @property
    def focal_point(self) -> Triple:
        return triple(self._plot.pose().focal_point)

    @focal_point.setter
    def focal_point(self, focal_point: ArrayLike) -> None:
        self._plot.move_camera(replace(self._plot.pose(), focal_point=vector(focal_point)))

    @property
    def up(self) -> Triple:
        return triple(self._plot.pose().up)

    @up.setter
    def up(self, up: ArrayLike) -> None:
        self._plot.move_camera(replace(self._plot.pose(), up=direction(up)))

    @property
    def view_angle(self) -> float:
        """The degrees from the bottom of the front wall to its top. The room decides them."""
        return float(self._plot.session.camera()["view_angle"])

    @property
    def azimuth(self) -> float:
        """The degrees that this has turned the camera to the right, around the up direction at the focal point."""
        return self._azimuth

    @azimuth.setter
    def azimuth(self, degrees: float) -> None:
        pose = self._plot.pose()
        offset = turned(pose.position - pose.focal_point, pose.up, degrees - self._azimuth)
        self._plot.move_camera(replace(pose, position=pose.focal_point + offset))
        self._azimuth = degrees

    @property
    def elevation(self) -> float:
        """The degrees that this has raised the camera, around the focal point."""
        return self._elevation

    @elevation.setter
    def elevation(self, degrees: float) -> None:
        pose = self._plot.pose()
        offset = turned(pose.position - pose.focal_point, pose.axes()[0], self._elevation - degrees)
        self._plot.move_camera(replace(pose, position=pose.focal_point + offset))
        self._elevation = degrees

    def zoom(self, factor: float) -> None:
        """Makes what lies at the focal point that many times as large, by moving towards it."""
        if not 0 < factor < np.inf:
            raise EditError(f"a zoom must be above 0, not {factor!r}")
        pose = self._plot.pose()
        self._plot.move_camera(replace(pose, position=pose.focal_point + (pose.position - pose.focal_point) / factor))

    def _place(self, pose: Pose) -> None:
        self._plot.move_camera(pose)
        self._azimuth = self._elevation = 0.0

    def _frame_all(self, backward: Any, up: Any) -> None:
        self._plot.frame_all(direction(backward), direction(up))
        self._azimuth = self._elevation = 0.0
