"""`Wall.add` with arrays, pictures, figures and files."""

import struct
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from conftest import color_at, hue_at
from matplotlib import colormaps
from matplotlib.colors import LogNorm
from matplotlib.figure import Figure
from PIL import Image

import cyclorama
from cyclorama._content import Picture, Volume
from cyclorama._mesh import Mesh
from cyclorama._recognising import content_of

RED, GREEN, BLUE = [255, 0, 0], [0, 255, 0], [0, 0, 255]


def filled(color, rows=40, columns=40):
    return np.full((rows, columns, 3), color, np.uint8)


def share_of(picture, color):
    return (picture == color).all(axis=2).mean()


def test_an_array_is_told_by_its_shape_unless_a_kind_is_given():
    kinds = {(9, 3): Mesh, (3, 3): Mesh, (9, 4): Picture, (9, 9, 3): Picture, (9, 9, 4): Picture, (9, 9, 5): Volume}
    for shape, kind in kinds.items():
        assert type(content_of(np.zeros(shape), None, None)) is kind
    for name, kind in {"points": Mesh, "picture": Picture, "volume": Volume}.items():
        assert type(content_of(np.zeros((9, 9, 3)), name, None)) is kind
    for shape in [(9,), (9, 2), (0, 3), (2, 2, 2, 2), (0, 5, 5)]:
        with pytest.raises(cyclorama.EditError, match="points are"):
            content_of(np.zeros(shape), None, None)


def test_no_other_library_is_imported_for_arrays(room):
    program = """
import sys, numpy, cyclorama
with cyclorama.start(size=(32, 32)) as wall:
    wall.add(numpy.eye(3), color="red")
    wall.add(numpy.eye(5), cmap="plasma")
    wall.screenshot("out.png")
assert not {"PIL", "matplotlib", "pyvista", "trimesh", "IPython"} & sys.modules.keys()
"""
    subprocess.run([sys.executable, "-c", program], check=True, timeout=120)
    assert Image.open("out.png").size == (32, 32)


def test_a_picture_fills_the_wall_upright_and_further_ones_stand_beside_it(wall):
    picture = filled(RED, 30, 40)
    picture[15:] = GREEN
    wall.add(Image.fromarray(picture))
    shot = wall.screenshot()
    assert [shot[10, 80].tolist(), shot[110, 80].tolist()] == [RED, GREEN]
    assert share_of(shot, 0) < 0.1

    figure = Figure(figsize=(2, 2), facecolor="#0000ff")
    wall.add(figure, name="figure")
    shot = wall.screenshot()
    assert [shot[50, 30].tolist(), shot[50, 130].tolist()] == [RED, BLUE]
    blue_share = share_of(shot, BLUE)

    figure.set_facecolor("#ffffff")
    wall.add(figure, name="figure")
    assert share_of(wall.screenshot(), 255) == blue_share


def test_a_picture_hides_nothing_of_a_cloud_that_is_added_after_it(wall):
    wall.add(filled(BLUE))
    cloud = np.random.default_rng(1).uniform(1000, 1010, (20_000, 3))
    cloud[0] = np.nan
    points = wall.add(cloud, color="white")
    assert hue_at(wall, (1005, 1005, 1010)) == "rgb"
    points.set(scalars=np.tile(np.uint8(RED), (len(cloud), 1)), rgb=True)
    assert hue_at(wall, (1005, 1005, 1005)) == "r"
    shot = wall.screenshot()
    is_red = shot[..., 0] > 100
    assert share_of(shot, BLUE) > 0.1
    assert np.nonzero(is_red)[1].max() < np.nonzero((shot == BLUE).all(axis=2))[1].min()


def test_a_picture_of_values_has_the_colours_of_imshow(wall):
    values = np.array([[1.0, 30.0, 200.0, np.nan]] * 4)
    picture = wall.add(values, cmap="magma", clim=(0, 100))

    def stripes():
        return np.array([color_at(wall, (x, 0, 0)) for x in (-0.55, -0.45, 0.45, 0.55)])

    assert np.abs(stripes() - colormaps["magma"](values[0] / 100, bytes=True)[:, :3]).max() <= 2
    picture.set(cmap="PuOr", clim=None, log_scale=True)
    assert np.abs(stripes() - colormaps["PuOr"](LogNorm(1, 200)(values[0]), bytes=True)[:, :3]).max() <= 2


def test_a_volume_has_its_axes_as_z_y_and_x_and_takes_a_look(wall):
    values = np.zeros((8, 16, 32), np.float32)
    values[:, 8:, 16:] = 1
    volume = wall.add(values, cmap=["blue", "red"], opacity="linear", show_scalar_bar=False)
    wall.view_xy()
    assert [hue_at(wall, point) for point in [(24, 12, 4), (8, 12, 4), (24, 4, 4)]] == ["r", "", ""]
    volume.opacity = [1, 1, 0, 0]
    assert hue_at(wall, (6, 3, 4)) == "b"
    volume.slices = "z"
    assert [color_at(wall, point).tolist() for point in [(24, 12, 3.5), (8, 12, 3.5)]] == [RED, BLUE]
    volume.set(slices=None, isosurfaces={"value": 0.5, "color": "#00ff00"})
    wall.view_xz()
    assert [hue_at(wall, point) for point in [(24, 7.5, 4), (6, 7.5, 4)]] == ["g", ""]


def test_a_file_is_framed_wherever_it_lies_and_one_that_fails_leaves_nothing(wall, room):
    room.run("generate rock.ply --triangles 2000")
    far_and_large = [[100, 0, 0, 5e6], [0, 100, 0, 0], [0, 0, 100, 0], [0, 0, 0, 1]]
    rock = wall.add("rock.ply", matrix=far_and_large, name="rock")
    shown = wall.screenshot().any(axis=2)
    assert shown[60, 80] and shown.mean() > 0.1 and not shown[[0, -1]].any()
    assert wall.find("rock") == rock and rock.duration is None and rock.steps == 0

    refusals = {"absent.ply": {"data": "absent.ply"}, "no option 'edges'": {"data": "rock.ply", "edges": 1}}
    refusals |= {"no colour map": {"data": "rock.ply", "cmap": "nope"}, "dict cannot be added": {"data": {}}}
    refusals |= {"two rising": {"data": np.eye(3), "clim": (2, 1)}, "neither": {"data": np.eye(3), "scalars": [1]}}
    for words, arguments in refusals.items():
        with pytest.raises(cyclorama.EditError, match=words):
            wall.add(**arguments)
    with pytest.raises(cyclorama.EditError, match="opacity"):
        rock.opacity = 2
    with pytest.raises(AttributeError, match="colormap"):
        rock.colormap = "jet"
    assert rock.opacity == 1 and np.array_equal(wall.screenshot().any(axis=2), shown)
    rock.remove()
    assert not wall.screenshot().any()


def write_square(path, x):
    Path(path).write_text(f"v {x} 0 0\nv {x + 1} 0 0\nv {x + 1} 1 0\nv {x} 1 0\nf 1 2 3 4\n")


def places_with_squares(wall):
    picture = wall.screenshot()
    return [x for x in range(3) if color_at(wall, (x + 0.5, 0.5, 0), picture).any()]


def test_time_steps_are_framed_together_and_are_controlled_like_a_film(wall):
    for x in range(3):
        write_square(f"step_{x}.obj", x)
    series = wall.add("step_%d.obj", fps=2, paused=True)
    assert (series.steps, series.duration) == (3, 1.5) and places_with_squares(wall) == [0]
    series.go_to_step(-1)
    assert places_with_squares(wall) == [2]
    series.seek(0.6)
    assert places_with_squares(wall) == [1]
    series.set(paused=False, speed=16, loop=False)
    for _ in range(4):
        wall.commit()
    assert places_with_squares(wall) == [2]
    with pytest.raises(cyclorama.EditError, match="there are 3"):
        series.go_to_step(3)


def test_a_file_that_is_added_again_under_its_name_is_read_again(wall):
    wall.camera_position = [(1.5, 0.5, 6), (1.5, 0.5, 0), (0, 1, 0)]
    for x in (0, 2):
        write_square("square.obj", x)
        wall.add("square.obj", name="square")
        assert places_with_squares(wall) == [x]


def write_nifti(path, spacing, unit_code):
    """A cube of three voxels along each side."""
    header = bytearray(352)
    struct.pack_into("<i", header, 0, 348)
    struct.pack_into("<8h", header, 40, 3, 3, 3, 3, 1, 1, 1, 1)
    struct.pack_into("<3h4f", header, 70, 2, 8, 0, 1, spacing, spacing, spacing)
    struct.pack_into("<f", header, 108, 352)
    header[123] = unit_code
    struct.pack_into("<h", header, 254, 1)
    struct.pack_into("<12f", header, 280, *(np.diag([-spacing, -spacing, spacing, 0])[:3].ravel()))
    header[344:347] = b"n+1"
    Path(path).write_bytes(header + bytes(range(27)))


def test_the_first_file_keeps_its_coordinates_and_a_later_one_is_scaled_to_them(wall):
    write_nifti("millimetres.nii", 10, unit_code=2)
    write_nifti("metres.nii", 0.03, unit_code=1)
    first = wall.add("millimetres.nii")
    assert np.allclose(wall.camera.focal_point, 10) and wall.camera.up == (0, 0, 1) and wall.camera.position[1] < 0
    assert wall.screenshot()[60, 80].any()
    first.remove()
    wall.add("metres.nii")
    assert np.allclose(wall.camera.focal_point, 30) and wall.screenshot()[60, 80].any()


def test_a_batch_takes_two_frames_and_nothing_is_seen_before_it_is_framed(room):
    room.render("out")
    with cyclorama.connect() as wall:
        with wall.batch():
            for color in (RED, GREEN, BLUE):
                wall.add(filled(color))
        frame = wall.commit()
        assert frame.number == 2
        assert all(share_of(room.picture("out", frame), color) > 0.1 for color in (RED, GREEN, BLUE))
        assert not np.asarray(Image.open("out/only/00000.png")).any()
