"""The geometry of the camera: its axes, a pose that has everything in view, and places for pictures."""

import math
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from ._placing import Matrix

Vector: TypeAlias = NDArray[np.float64]

# The gap between pictures, as a share of their height.
_GAP = 0.04
# How much more than it needs a close fit takes in.
_MARGIN = 1.04


@dataclass(frozen=True, eq=False)
class Pose:
    position: Vector
    focal_point: Vector
    up: Vector
    """It need not be at a right angle to the line of sight."""

    def axes(self) -> Matrix:
        return camera_axes(self.position - self.focal_point, self.up)

    def wire(self) -> dict[str, Any]:
        up = self.axes()[1]
        return {"position": self.position.tolist(), "focal_point": self.focal_point.tolist(), "up": up.tolist()}


def camera_axes(backward: Any, up: Any) -> Matrix:
    """The rows are the camera's right, up and backward. If `up` lies along the line of sight, Y or Z stands in."""
    backward = np.divide(backward, np.linalg.norm(backward))
    rights = (np.cross(np.divide(choice, np.linalg.norm(choice)), backward) for choice in (up, (0, 1, 0), (0, 0, 1)))
    right = next(right for right in rights if np.linalg.norm(right) > 1e-6)
    right /= np.linalg.norm(right)
    return np.array([right, np.cross(backward, right), backward])


def turned(vector: Vector, axis: Vector, degrees: float) -> Vector:
    """Rodrigues's formula."""
    axis = axis / np.linalg.norm(axis)
    angle = math.radians(degrees)
    along = axis * np.dot(axis, vector)
    result: Vector = along + (vector - along) * math.cos(angle) + np.cross(axis, vector) * math.sin(angle)
    return result


def fit(corners: Matrix, backward: Any, up: Any, view_angle: float, aspect: float, is_close: bool) -> Pose:
    """Looks at the corners from that side. As in PyVista, the sphere around their box is in view, so that it stays in
    view while it is turned. A fit that `is_close`, or one of a plane seen from the front, takes in only the corners."""
    axes = camera_axes(backward, up)
    tangents = math.tan(math.radians(view_angle / 2)) * np.array([aspect, 1])
    seen = corners @ axes.T
    radius = float(np.linalg.norm(np.ptp(corners, axis=0))) / 2
    if radius > 0 and (is_close or np.ptp(seen[:, 2]) <= 1e-6 * radius):
        middle = (seen.min(axis=0) + seen.max(axis=0)) / 2
        offsets = seen - middle
        focal_point = middle @ axes
        distance = ((_MARGIN * np.abs(offsets[:, :2]) / tangents).max(axis=1) + offsets[:, 2]).max()
    else:
        focal_point = (corners.min(axis=0) + corners.max(axis=0)) / 2
        distance = (radius or 1.0) / math.sin(math.atan(tangents.min()))
    return Pose(focal_point + distance * axes[2], focal_point, np.array(up, float))


def lay_out(aspects: list[float], objects: Matrix, axes: Matrix, wall_aspect: float) -> list[Matrix]:
    """The matrix of each picture, which reaches from -1 to 1 along its longer side. They stand in rows that face a
    camera with these axes, to the right of the corners of `objects` if there are any."""
    free_aspect = wall_aspect / 2 if len(objects) else wall_aspect

    def size_of(rows: list[list[float]]) -> Vector:
        return np.array([max(sum(row) + _GAP * (len(row) - 1) for row in rows), len(rows) * (1 + _GAP) - _GAP])

    lengths = range(len(aspects), 0, -1)
    choices = ([aspects[start : start + length] for start in range(0, len(aspects), length)] for length in lengths)
    rows = min(choices, key=lambda rows: max(size_of(rows) / (free_aspect, 1)))
    width, height = size_of(rows)

    scale = 2 / max(width, height)
    top_left = np.array([-width, height, 0]) * scale / 2
    if len(objects):
        seen = objects @ axes.T
        middle = (seen.min(axis=0) + seen.max(axis=0)) / 2
        side = float(np.ptp(seen, axis=0)[:2].max()) or 1.0
        scale = side * min(1 / height, 1.5 / width)
        top_left = np.array([seen[:, 0].max() + _GAP * side, middle[1] + height * scale / 2, middle[2]])

    matrices = []
    for number, row in enumerate(rows):
        left = 0.0
        for aspect in row:
            matrix = np.eye(4)
            matrix[:3, :3] = axes.T * scale * max(aspect, 1) / 2
            matrix[:3, 3] = (top_left + scale * np.array([left + aspect / 2, -number * (1 + _GAP) - 0.5, 0])) @ axes
            matrices.append(matrix)
            left += aspect + _GAP
    return matrices
