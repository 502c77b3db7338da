"""The camera, screenshots, and the renderer that a program starts for itself."""

import io
import os
import signal
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import pyvista as pv
from conftest import hue_at, until
from PIL import Image

import cyclorama


def add_balls(wall):
    """A red one on X, a green one on Y and a blue one on Z."""
    with wall.batch():
        for center, color in zip(10 * np.eye(3), ["#ff0000", "#00ff00", "#0000ff"], strict=True):
            wall.add(pv.Sphere(radius=2, center=center, theta_resolution=8, phi_resolution=8), color=color)


def test_the_camera_moves_as_vtks_does_and_is_read_back(wall):
    add_balls(wall)
    assert [hue_at(wall, center) for center in 10 * np.eye(3)] == list("rgb")
    theirs = pv.Camera()
    for camera in (wall.camera, theirs):
        camera.position = (40, 30, 20)
        camera.focal_point = (2, 3, 4)
        camera.up = (0, 0, 1)
        camera.azimuth += 50
        camera.elevation = 20
        camera.azimuth += 10
    assert np.allclose(wall.camera_position, [theirs.position, theirs.focal_point, theirs.up])
    assert wall.camera.view_angle == pytest.approx(theirs.view_angle)
    assert [hue_at(wall, center) for center in 10 * np.eye(3)] == list("rgb")

    wall.camera_position = [(10, 0, 50), (10, 0, 0), (1, 0, 0)]
    wall.camera.zoom(5)
    wall.add(pv.Cube(center=(0, 0, 100)))
    assert np.allclose(wall.camera.position, (10, 0, 10))
    assert wall.screenshot()[60, 80].argmax() == 0
    with pytest.raises(cyclorama.EditError, match="differ"):
        wall.camera.position = wall.camera.focal_point
    wall.reset_camera()
    assert wall.camera.position[2] > 100 and wall.camera.up == (1, 0, 0)


def test_a_screenshot_has_all_displays_and_the_camera_goes_with_the_graph(room):
    renderer = room.render("out", "--scale 0.1 --frames 100000")
    with cyclorama.connect() as wall:
        add_balls(wall)
        wall.root.set("#202020")
        picture = wall.screenshot("shot.png")
        number = wall.commit().number - 1
        until(lambda: len(room.stats("out")) > number)
        halves = [np.asarray(Image.open(f"out/{side}/{number:05}.png")) for side in ("left", "right")]
        assert picture.shape == (72, 128, 3) and picture[0, 0].tolist() == [32] * 3
        assert np.array_equal(picture, np.hstack(halves))
        assert np.array_equal(picture, Image.open("shot.png"))
        assert np.array_equal(wall.screenshot(display="right"), halves[1])
        assert np.array_equal(Image.open(io.BytesIO(wall._repr_png_())), picture)
        with pytest.raises(cyclorama.Error, match="left, right"):
            wall.screenshot(display="floor")

        renderer.kill()
        renderer.wait()
        room.render("again", "--scale 0.1 --frames 100000")
        assert np.array_equal(wall.screenshot(), picture)

    with cyclorama.connect() as next_program:
        assert np.allclose(next_program.commit().room_from_scene[:3, 3], (0, 0, -1))


def test_a_second_start_uses_the_renderer_again_and_one_that_dies_is_replaced(wall):
    add_balls(wall)
    with cyclorama.start(size=(160, 120)) as again:
        assert again.commit().number > 2 and not again.screenshot().any()
        add_balls(again)
        picture = again.screenshot()
        again._own_renderer._process.kill()
        with pytest.raises(cyclorama.Unreachable, match="has ended"):
            again.commit()
        assert np.array_equal(again.screenshot(), picture)
        process = again._own_renderer._process
    assert process.poll() is not None and again._repr_png_() is None


def test_a_renderer_that_cannot_start_says_why(room, monkeypatch, tmp_path):
    with pytest.raises(cyclorama.Unreachable, match=r"absent\.toml"):
        cyclorama.start(site="absent.toml")
    monkeypatch.delenv("CYCLORAMA_PROGRAM")
    for name in ("PATH", "CARGO_HOME"):
        monkeypatch.setenv(name, str(tmp_path))
    with pytest.raises(cyclorama.Error, match="cargo install"):
        cyclorama.start()


def has_ended(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[0] == "Z"
    except (FileNotFoundError, ProcessLookupError):
        return True


def test_the_renderer_outlasts_an_interrupt_but_not_its_program(room):
    Path("program.py").write_text("""
import os, sys, numpy, cyclorama
wall = cyclorama.start(size=(32, 32))
wall.add(numpy.full((8, 8, 3), 255, numpy.uint8))
try:
    print(wall._own_renderer._process.pid, flush=True)
    while True:
        wall.commit()
except KeyboardInterrupt:
    shade = wall.screenshot()[16, 16, 0]
if os.fork():
    print(wall._own_renderer._process.pid, shade, flush=True)
sys.stdin.read()
os._exit(0)
""")
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    program = room.spawn("program.py", sys.executable, **pipes, text=True, start_new_session=True)
    pid = program.stdout.readline().strip()
    os.killpg(program.pid, signal.SIGINT)
    assert program.stdout.readline().split() == [pid, "255"]
    program.kill()
    # The forked child lives on until its input is closed.
    until(lambda: has_ended(pid))
    program.stdin.close()


def test_with_a_display_it_opens_a_window_in_which_the_user_moves_the_camera(room, monkeypatch):
    server = room.spawn("-displayfd 1 -nolisten tcp -noreset -screen 0 400x400x24", "Xvfb", stdout=subprocess.PIPE)
    monkeypatch.setenv("DISPLAY", f":{int(server.stdout.readline())}")
    with cyclorama.start(size=(160, 120)) as wall:
        add_balls(wall)
        assert [hue_at(wall, center) for center in 10 * np.eye(3)] == list("rgb")
        position, focal_point, _ = wall.camera_position
        window = ["xdotool", "search", "--sync", "--onlyvisible", "--name", "python"]
        subprocess.run([*window, "mousemove", "--window", "%1", "9", "9", "click", "4"], check=True, timeout=120)
        until(lambda: not np.allclose(wall.camera.position, position))
        assert np.allclose(wall.camera.focal_point, focal_point)
        wall.reset_camera()
        assert any(isinstance(one, cyclorama.Scroll) for one in wall.commit().inputs)
        subprocess.run([*window, "windowfocus", "--sync", "key", "q"], check=True, timeout=120)
        wall.show()
        assert not wall._own_renderer.is_running()

    server.terminate()
    server.wait()
    with cyclorama.start(size=(160, 120)) as wall:
        assert wall.screenshot().shape == (120, 160, 3)
