"""Show meshes, volumes, pictures and numpy arrays on a display wall, a CAVE or a dome.

    import cyclorama
    import pyvista

    wall = cyclorama.start()
    wall.add(pyvista.ParametricTorus().elevation(), cmap="plasma")
    wall.screenshot("torus.png")

Or start the generic renderer with `cyclorama graph view`, and then build its scene graph:

    import numpy as np
    import cyclorama

    with cyclorama.connect() as wall:
        points = wall.root.points(np.random.uniform(-1, 1, (1000, 3)))
        points.colored_points("#ffc040", width=4)
        wall.commit()
"""

from ._actor import Actor
from ._arrays import Colors
from ._camera import Camera, CameraPosition
from ._errors import Displaced, EditError, Error, Unreachable
from ._frame import Drag, Frame, Input, Key, Release, Scroll
from ._items import AddOptions, ItemOptions, LabelOptions, SceneryOptions
from ._nodes import (
    Billboard,
    BoundingSphere,
    ColoredLines,
    ColoredPoints,
    ColoredTriangles,
    Item,
    Label,
    Model,
    Node,
    Normals,
    PointColors,
    PointNormals,
    Points,
    Root,
    Scenery,
    Section,
    Texture,
    TexturedTriangles,
    Transform,
    Triangles,
    Visibility,
)
from ._parts import Part
from ._show import Cue, FilmStatus, Show, ShowItem, ShowStatus, connect_show
from ._tools import Cut, Pick, PointLabel, Ruler
from ._wall import Wall, connect, start

__all__ = [
    "Actor",
    "AddOptions",
    "Billboard",
    "BoundingSphere",
    "Camera",
    "CameraPosition",
    "ColoredLines",
    "ColoredPoints",
    "ColoredTriangles",
    "Colors",
    "Cue",
    "Cut",
    "Displaced",
    "Drag",
    "EditError",
    "Error",
    "FilmStatus",
    "Frame",
    "Input",
    "Item",
    "ItemOptions",
    "Key",
    "Label",
    "LabelOptions",
    "Model",
    "Node",
    "Normals",
    "Part",
    "Pick",
    "PointColors",
    "PointLabel",
    "PointNormals",
    "Points",
    "Release",
    "Root",
    "Ruler",
    "Scenery",
    "SceneryOptions",
    "Scroll",
    "Section",
    "Show",
    "ShowItem",
    "ShowStatus",
    "Texture",
    "TexturedTriangles",
    "Transform",
    "Triangles",
    "Unreachable",
    "Visibility",
    "Wall",
    "connect",
    "connect_show",
    "start",
]
