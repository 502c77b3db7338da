"""`Wall.add` with the objects of PyVista and trimesh."""

import cbor2
import numpy as np
import pytest
import pyvista as pv
import trimesh
from conftest import color_at, hue_at
from matplotlib import colormaps
from matplotlib.colors import LogNorm, Normalize
from PIL import Image

import cyclorama
from cyclorama._link import Link

RED, GREEN, BLUE = [255, 0, 0], [0, 255, 0], [0, 0, 255]
MIDDLES = [(x, 0, 0) for x in (-2, -1, 0, 1, 2)]
STRESS = np.array([1.0, 7.0, 33.0, 62.0, 100.0])

pytestmark = pytest.mark.filterwarnings("error")


def strip():
    """Five squares in a row, which face along Z."""
    plane = pv.Plane(i_size=5, j_size=1, i_resolution=5, j_resolution=1)
    plane.cell_data["stress"] = STRESS
    plane.point_data["velocity"] = plane.points * (-1, 0, 0)
    plane.set_active_scalars("stress")
    return plane


def assert_colors(wall, cmap, shares):
    picture = wall.screenshot()
    found = np.array([color_at(wall, point, picture) for point in MIDDLES])
    assert np.abs(found - 255 * cmap(shares)[:, :3]).max() <= 2


def test_a_field_has_matplotlibs_colours_and_they_change_without_the_mesh_being_sent_again(wall, monkeypatch):
    actor = wall.add(strip(), show_scalar_bar=False)
    assert (actor.scalars, actor.clim) == ("stress", (1, 100))
    assert {"stress", "velocity"} <= set(actor.fields)
    assert_colors(wall, colormaps["viridis"], Normalize(1, 100)(STRESS))

    sent = []
    ask = Link.ask
    monkeypatch.setattr(Link, "ask", lambda link, message, timeout: sent.append(message) or ask(link, message, timeout))
    actor.cmap = "cubehelix"
    actor.clim = (5, 70)
    assert_colors(wall, colormaps["cubehelix"], Normalize(5, 70)(STRESS))
    actor.cmap = colormaps["tab10"]
    actor.log_scale = True
    assert_colors(wall, colormaps["tab10"], LogNorm(5, 70)(STRESS))
    actor.set(scalars="velocity:x", cmap="gray", clim=(-10, 10), log_scale=False)
    assert_colors(wall, colormaps["gray"], Normalize(-10, 10)([2, 1, 0, -1, -2]))

    without_legend = wall.screenshot()
    actor.show_scalar_bar = True
    assert (wall.screenshot() != without_legend).any()
    with pytest.raises(cyclorama.EditError, match="stress"):
        actor.scalars = "strain"
    assert actor.scalars == "velocity:x"
    assert not any(b"positions" in cbor2.dumps(message) for message in sent)


def test_scalars_may_be_an_array_and_a_colour_takes_their_place(wall):
    plane = strip()
    actor = wall.add(plane, scalars=[0, 1, 2, 1, 0], cmap=["red", (0, 1, 0), "#0000ff"], show_scalar_bar=False)
    assert [hue_at(wall, point) for point in MIDDLES] == list("rgbgr")
    actor.scalars = plane.points[:, 0]
    assert [hue_at(wall, point) for point in MIDDLES[::2]] == list("rgb")
    actor.color = "tab:orange"
    assert {hue_at(wall, point) for point in MIDDLES} == {"r"} and actor.scalars is None
    actor.scalars = "stress"
    assert color_at(wall, MIDDLES[-1]).tolist() == BLUE
    assert plane.array_names == strip().array_names and plane.active_scalars_name == "stress"


def test_faces_lines_and_points_of_one_data_set_each_keep_their_cell():
    points = [(0, 0, 0), (1, 0, 0), (1, 1, 0), (0, 1, 0), (5, 0, 0), (6, 0, 0), (7, 1, 0), (9, 9, 9), (np.nan, 0, 0)]
    data = pv.PolyData(points, verts=[2, 7, 8], lines=[3, 4, 5, 6], faces=[4, 0, 1, 2, 3], strips=[3, 4, 5, 6])
    data.cell_data["number"] = [10, 20, 30, 40]
    data.cell_data["word"] = list("abcd")
    source = cyclorama._recognising.content_of(data, None, None).source()["mesh"]
    assert source["fields"] == [{"name": "number", "by_cell": True, "components": 1}]
    assert [part["values"][0].ravel().tolist() for part in source["parts"]] == [[10], [20, 20], [30, 30, 40]]
    dots, lines, _ = source["parts"]
    assert (dots["positions"] + dots["origin"]).tolist() == [[9, 9, 9]]
    assert lines["positions"][lines["lines"]][..., 0].tolist() == [[5, 6], [6, 7]]


def test_an_image_of_one_row_is_a_line():
    [part] = cyclorama._recognising.content_of(pv.ImageData(dimensions=(1, 3, 1)), None, None).source()["mesh"]["parts"]
    assert part["lines"].tolist() == [[0, 1], [1, 2]]


def test_grids_in_nested_blocks_show_their_surfaces_with_their_colours(wall):
    def colored(grid, color):
        grid.cell_data["RGB"] = np.tile(np.uint8(color), (grid.n_cells, 1))
        return grid

    def grid(x):
        return pv.RectilinearGrid([x, x + 0.5, x + 2], [0, 2], [0, 1, 2])

    structured = colored(grid(3).cast_to_structured_grid(), GREEN)
    unstructured = colored(grid(6).cast_to_unstructured_grid(), BLUE)
    wall.add(pv.MultiBlock([colored(grid(0), RED), None, pv.MultiBlock([structured, unstructured, pv.PolyData()])]))
    assert np.allclose(wall.camera.focal_point, (4, 1, 1)) and wall.camera.up == (0, 0, 1)
    assert [hue_at(wall, (x, 1, 2)) for x in (1, 4, 7)] == list("rgb")


def test_image_data_is_a_volume_in_its_own_place(wall):
    image = pv.ImageData(dimensions=(21, 11, 6), spacing=(1, 2, 4), origin=(100, 0, 0))
    image.direction_matrix = [[0, -1, 0], [1, 0, 0], [0, 0, 1]]
    centers = image.cell_centers().points
    image.cell_data["north"] = (centers[:, 1] > 10).astype(np.uint8)
    image.cell_data["east"] = (centers[:, 0] > 90).astype(np.uint8)
    volume = wall.add(image)
    assert np.allclose(wall.camera.focal_point, image.center)
    wall.view_xy()
    corners = [(85, 15, 10), (95, 5, 10)]
    assert volume.scalars == "north" and [bool(hue_at(wall, point)) for point in corners] == [True, False]
    volume.scalars = "east"
    assert [bool(hue_at(wall, point)) for point in corners] == [False, True]


def test_a_slice_of_image_data_is_placed_in_the_data_sets_coordinates(wall):
    image = pv.ImageData(dimensions=(9, 9, 9), origin=(100, 0, 50))
    image.direction_matrix = [[1, 0, 0], [0, 0, -1], [0, 1, 0]]
    image["height"] = image.points[:, 2]
    look = {"cmap": "gray", "clim": (50, 58), "show_scalar_bar": False}
    wall.add(image, slices={"normal": "z", "origin": (0, 0, 56)}, **look)
    wall.view_xy()
    assert np.abs(color_at(wall, (104, -4, 56)) - 192).max() <= 2


def square():
    return trimesh.Trimesh([(-1, -1, 0), (1, -1, 0), (1, 1, 0), (-1, 1, 0)], [(0, 1, 2), (0, 2, 3)], process=False)


def test_a_trimesh_has_the_colours_of_its_vertices_its_faces_or_its_texture(wall):
    mesh = square()
    lower_right, upper_left = (0.8, -0.8, 0), (-0.8, 0.8, 0)
    picture = Image.fromarray(np.uint8([[BLUE], [GREEN]]).repeat(8, axis=0))
    coordinates = (mesh.vertices[:, :2] + 1) / 2
    material = trimesh.visual.material.PBRMaterial(baseColorTexture=picture)
    visuals = [
        (trimesh.visual.ColorVisuals(vertex_colors=[RED, RED, GREEN, GREEN]), ["r", "g"]),
        (trimesh.visual.ColorVisuals(face_colors=[BLUE, RED]), ["b", "r"]),
        (trimesh.visual.TextureVisuals(uv=coordinates, image=picture), ["g", "b"]),
        (trimesh.visual.TextureVisuals(uv=coordinates, material=material), ["g", "b"]),
    ]
    for mesh.visual, hues in visuals:
        wall.add(mesh, name="square")
        assert [hue_at(wall, lower_right), hue_at(wall, upper_left)] == hues

    plane = pv.Plane(i_size=2, j_size=2)
    wall.add(plane, name="square", texture=pv.Texture(np.asarray(picture)))
    assert [hue_at(wall, lower_right), hue_at(wall, upper_left)] == ["g", "b"]


def test_a_trimesh_scene_places_its_meshes_clouds_and_paths(wall):
    mesh = square()
    mesh.visual.face_colors = RED
    scene = trimesh.Scene()
    scene.add_geometry(mesh, geom_name="square")
    scene.graph.update("again", matrix=trimesh.transformations.translation_matrix((6, 0, 0)), geometry="square")
    dots = np.random.default_rng(1).uniform((2, -1, 0), (4, 1, 0), (5000, 3))
    scene.add_geometry(trimesh.PointCloud(dots, colors=GREEN))
    path = trimesh.path.Path2D([trimesh.path.entities.Line([0, 1, 2])], [(-1, 2), (3, 2), (7, 2)], colors=[BLUE])
    scene.add_geometry(path)
    wall.add(scene)
    assert [hue_at(wall, (x, 0, 0)) for x in (0, 3, 6)] == list("rgr")
    blues = wall.screenshot()[:45, 30:130, 2]
    assert (blues.max(axis=0) > 100).all()
