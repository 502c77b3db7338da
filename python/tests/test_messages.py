"""The package against the frozen messages, which the renderer's own tests read too."""

from pathlib import Path

import cbor2
import numpy as np
import pytest

import cyclorama

SAMPLES = Path(__file__).parents[2] / "crates/cyclorama/src/graph/samples"


def sample(name):
    return cbor2.loads((SAMPLES / f"{name}-v1.cbor").read_bytes())


class Recording:
    """A link that answers with these samples, each with a field that this release does not know."""

    def __init__(self, *names):
        self.answers, self.asked = [sample(name) for name in names], []

    def ask(self, message, timeout):
        self.asked.append(cbor2.loads(cbor2.dumps(message)))
        answer = self.answers.pop(0)
        return answer | {"later": 1, "body": {kind: fields | {"later": 1} for kind, fields in answer["body"].items()}}


def build(wall):
    wall.root.set((0, 0, 1.0))
    moved = wall.root.transform([[1, 0, 0, 2], [0, 1, 0, 0], [0, 0, 1, 0], [0, 0, 0, 1]], name="moved")
    # Column-major and big-endian, which makes no difference.
    points = moved.room().visibility().bounding_sphere((0, 0, 0), 2).points(np.eye(3, dtype=">f8", order="F"))
    triangles = points.triangles([(0, 1, 2)])
    normals = triangles.normals([(0, 0, 1)])
    texture = normals.texture([[255, 0]])
    dots = texture.colored_points("#ff0000", width=2)
    lines = dots.colored_lines([(0, 1)], (255, 0, 0))
    colored = lines.colored_triangles((1.0, 0, 0), triangles=[0])
    textured = colored.textured_triangles([[(0, 0), (1, 0), (0, 1)]], triangles=[0], lit=False)
    model = textured.billboard("π", (1, 0, 0), height=0.5, color="#ff0000").model("/rock.ply")

    def edit():
        points.change([2], (1, 0, 0))
        triangles.change([0], (2, 1, 0))
        normals.change([0], (1, 0, 0))
        lines.change_ends([0], (1, 2))
        lines.change_colors([0], "#ffffff")
        textured.change_coordinates([1], (1, 1))
        model.remove()

    return edit


def test_the_camera_and_screenshots_are_as_frozen():
    link = Recording("accepted", "camera", "screenshot")
    wall = cyclorama.Wall("graph", lambda: link, 1)
    wall._session._has_graph = True
    wall.camera_position = [(0, 0, 5), (0, 0, 0), (0, 1, 1)]
    assert wall.camera_position == ((0, 0, 5), (0, 0, 0), (0, 1, 1))
    assert wall.screenshot().tolist() == [[[0, 0, 0], [255, 0, 0]]]
    assert link.asked == [sample(name) for name in ["move-camera", "ask-camera", "ask-screenshot"]]


def test_what_is_sent_and_read_is_as_frozen():
    link = Recording("accepted", "refused", "values", "displaced")
    wall = cyclorama.Wall("graph", lambda: link, 1)
    edit = build(wall)
    frame = wall.commit()
    assert (frame.number, frame.seconds, frame.buttons, frame.stick) == (30, 0.5, 5, (0, 1))
    assert [matrix[0, 3] for matrix in (frame.room_from_scene, frame.room_from_wand, *frame.room_from_heads)] == [2] * 3
    keys = [cyclorama.Key("a"), cyclorama.Release("a")]
    assert frame.inputs == [*keys, cyclorama.Drag("Primary", 1, 0), cyclorama.Scroll(-1)]
    edit()
    with pytest.raises(cyclorama.EditError, match="no node has the id 9"):
        wall.commit(wait=False)
    assert wall.parameters("plot", host="desk") == {"tone": "2.5"}
    assert link.asked == [sample(name) for name in ["graph", "changes", "parameters"]]
    with pytest.raises(cyclorama.Displaced):
        wall.commit()
