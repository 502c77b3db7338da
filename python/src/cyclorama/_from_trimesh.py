"""trimesh's geometry and scenes as content."""

from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from . import _arrays
from ._errors import EditError
from ._foreign import is_instance
from ._mesh import Block, Mesh, Part, cloud, numeric_fields


def is_geometry(value: object) -> bool:
    return is_instance(value, "trimesh", "Trimesh", "Scene", "PointCloud", "Path")


def content_of(geometry: Any, kind: str | None) -> Mesh:
    if kind not in (None, "mesh", "points"):
        raise EditError(f"trimesh's geometry cannot be a {kind}")
    converter = _Converter(is_cloud=kind == "points")
    if not is_instance(geometry, "trimesh", "Scene"):
        return Mesh([converter.block(geometry)])

    places: dict[str, list[NDArray[np.float64]]] = {}
    for node in geometry.graph.nodes_geometry:
        matrix, name = geometry.graph[node]
        # A scale of zero is how files hide a part.
        if np.linalg.det(matrix) != 0:
            places.setdefault(name, []).append(np.array(matrix, float))
    return Mesh([replace(converter.block(geometry.geometry[name]), matrices=places[name]) for name in places])


class _Converter:
    def __init__(self, is_cloud: bool) -> None:
        self._is_cloud = is_cloud
        # The parts of a scene often share a picture, which is then sent once.
        self._textures: dict[tuple[int, bool], NDArray[np.uint8]] = {}

    def block(self, geometry: Any) -> Block:
        if is_instance(geometry, "trimesh", "Path"):
            return _path(geometry)
        if is_instance(geometry, "trimesh", "PointCloud"):
            colors = geometry.colors
            has_colors = colors is not None and len(colors) == len(geometry.vertices)
            return replace(cloud(geometry.vertices), colors=_arrays.colors(colors) if has_colors else None)
        if is_instance(geometry, "trimesh", "Trimesh"):
            return self._mesh(geometry)
        raise EditError(f"trimesh's {type(geometry).__name__} cannot be shown")

    def _mesh(self, mesh: Any) -> Block:
        fields = numeric_fields(mesh.vertex_attributes.items(), len(mesh.vertices), by_cell=False)
        is_cloud = self._is_cloud or len(mesh.faces) == 0
        if is_cloud:
            block = replace(cloud(mesh.vertices), fields=fields)
        else:
            fields |= numeric_fields(mesh.face_attributes.items(), len(mesh.faces), by_cell=True)
            parts = [Part.of(mesh.vertices, mesh.faces)]
            block = Block(parts=parts, point_count=len(mesh.vertices), cell_count=len(mesh.faces), fields=fields)

        visual = mesh.visual
        if visual.kind == "texture":
            has_coordinates = visual.uv is not None and len(visual.uv) == len(mesh.vertices)
            block = replace(block, coordinates=np.array(visual.uv)[:, :2] if has_coordinates else None)
            return self._with_material(block, visual.material)
        if visual.kind == "face" and not is_cloud:
            colors = _arrays.colors(visual.face_colors)
            # One colour for all faces needs no points of their own.
            if (colors == colors[0]).all():
                return replace(block, color=colors[0].tolist())
            return replace(block, colors=colors, are_colors_by_cell=True)
        if visual.kind is not None:
            return replace(block, colors=_arrays.colors(visual.vertex_colors))
        return block

    def _with_material(self, block: Block, material: Any) -> Block:
        color = None
        is_opaque = False
        if is_instance(material, "trimesh", "PBRMaterial"):
            image = material.baseColorTexture
            is_opaque = material.alphaMode in (None, "OPAQUE")
            if material.baseColorFactor is not None:
                *linear, alpha = material.baseColorFactor.tolist()
                color = [*map(_srgb, linear), 255 if is_opaque else alpha]
        else:
            image = getattr(material, "image", None)
            if image is None:
                color = _arrays.colors(material.main_color)[0].tolist()
        if image is None or block.coordinates is None:
            return replace(block, color=color)

        key = (id(image), is_opaque)
        if key not in self._textures:
            self._textures[key] = np.array(image.convert("RGB" if is_opaque else "RGBA"))
        return replace(block, color=color, texture=self._textures[key])


def _srgb(linear_byte: int) -> int:
    """glTF's factors are linear."""
    linear = linear_byte / 255
    return round(255 * float(12.92 * linear if linear <= 0.0031308 else 1.055 * linear ** (1 / 2.4) - 0.055))


def _path(path: Any) -> Block:
    """Its entities are its cells, and the points along them are its points."""
    curves = [np.reshape(entity.discrete(path.vertices), (-1, path.vertices.shape[1])) for entity in path.entities]
    points = np.concatenate([np.empty((0, path.vertices.shape[1])), *curves])
    points = np.pad(points, ((0, 0), (0, 3 - points.shape[1])))
    entities = np.repeat(np.arange(len(curves)), [len(curve) for curve in curves])
    starts = np.flatnonzero(entities[:-1] == entities[1:])
    part = Part.of(points, np.stack([starts, starts + 1], axis=1), cell_ids=entities[starts])
    colors = None if path.colors is None else _arrays.colors(path.colors)
    return Block(parts=[part], point_count=len(points), cell_count=len(curves), colors=colors, are_colors_by_cell=True)
