"""Where the graph's nodes lie in the scene. It is the twin of crates/scene/src/walk.rs."""

import itertools
from collections.abc import Container, Mapping
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from ._graph import ROOT, Graph

Matrix: TypeAlias = NDArray[np.float64]

# For each up axis, where an item's X, Y and Z point once it is upright.
_UPRIGHT = {
    "x": [(0, 1, 0), (-1, 0, 0), (0, 0, 1)],
    "y": [(1, 0, 0), (0, 1, 0), (0, 0, 1)],
    "z": [(1, 0, 0), (0, 0, -1), (0, 1, 0)],
    "-x": [(0, -1, 0), (1, 0, 0), (0, 0, 1)],
    "-y": [(1, 0, 0), (0, -1, 0), (0, 0, -1)],
    "-z": [(1, 0, 0), (0, 0, 1), (0, -1, 0)],
}


def upright_from_item(up: str | None, scale: float) -> Matrix:
    matrix = np.eye(4)
    matrix[:3, :3] = scale * np.transpose(_UPRIGHT[up or "y"])
    return matrix


def matrix_of(fields: Mapping[str, Any]) -> Matrix:
    return np.reshape(fields["matrix"], (4, 4)).T if "matrix" in fields else np.eye(4)


def box_corners(low: Any, high: Any, matrix: Matrix) -> NDArray[np.float64]:
    corners = np.array(list(itertools.product(*zip(low, high, strict=True))), float)
    placed: NDArray[np.float64] = corners @ matrix[:3, :3].T + matrix[:3, 3]
    return placed


def shown_corners(
    graph: Graph, infos: Mapping[int, Any], scene_units: float, left_out: Container[int] = ()
) -> NDArray[np.float64]:
    """The corners of the box around each visible item and each array of points that moves with the scene."""
    corners = [np.empty((0, 3))]
    pending = [(ROOT, np.eye(4), scene_units, True)]
    while pending:
        id, matrix, units, is_in_scene = pending.pop()
        entry = graph.entries[id]
        if not entry.fields.get("visible", True) or id in left_out:
            continue
        info = infos.get(id) or {}
        anchor = "room" if entry.kind == "room" else entry.fields.get("fixed_to") or info.get("fixed_to")
        if anchor:
            matrix = np.eye(4)
            units = scene_units
            is_in_scene = anchor == "scene"
        own_units = entry.fields.get("units") or info.get("units")
        upright = upright_from_item(entry.fields.get("up") or info.get("up"), (own_units or units) / units)
        matrix = matrix @ matrix_of(entry.fields) @ upright
        pending += [(child, matrix, own_units or units, is_in_scene) for child in entry.children]

        box = _box(entry.fields, info, has_units=bool(own_units))
        if is_in_scene and box is not None and info.get("kind") != "sky":
            corners.append(box_corners(box[0], box[1], matrix))
    return np.concatenate(corners)


def _box(fields: Mapping[str, Any], info: Mapping[str, Any], has_units: bool) -> NDArray[np.float64] | None:
    if info:
        box = np.array(info["bounds"], float)
        # A flat picture without units reaches from -1 to 1 along its longer side.
        return box * 2 / (box[1] - box[0]).max() if info["picture"] and not has_units else box
    if "positions" in fields:
        finite = fields["positions"][np.isfinite(fields["positions"]).all(axis=1)]
        return np.array([finite.min(axis=0), finite.max(axis=0)], float) if len(finite) else None
    return None
