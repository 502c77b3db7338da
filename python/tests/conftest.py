"""Real renderers in a folder of their own. `CYCLORAMA_PROGRAM` is the command's path."""

import json
import os
import subprocess
import time
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

import cyclorama

PROGRAM = os.environ["CYCLORAMA_PROGRAM"]
# One display, on which the root's origin is in the middle.
SITE = """version = 1
[[node]]
name = "only"
[[display]]
name = "only"
node = "only"
size = [96, 96]
screen = { lower_left = [-1, -1, -2], lower_right = [1, -1, -2], upper_left = [-1, 1, -2] }
"""


def until(is_so):
    """The limit only keeps a broken test from hanging."""
    begun = time.monotonic()
    while not is_so():
        assert time.monotonic() - begun < 120
        time.sleep(0.005)


class Room:
    def __init__(self):
        self.processes = []

    def run(self, arguments):
        return subprocess.run([PROGRAM, *arguments.split()], check=True, stdout=subprocess.PIPE, text=True).stdout

    def spawn(self, arguments, program=PROGRAM, **options):
        self.processes.append(subprocess.Popen([program, *arguments.split()], **options))
        return self.processes[-1]

    def render(self, out, options="--site site.toml --frames 100000"):
        return self.spawn(f"graph render --out {out} --stats {out}.jsonl {options}")

    def stats(self, out):
        """The file appears with the first frame, which can begin just after its commit has returned."""
        path = Path(f"{out}.jsonl")
        lines = path.read_text().splitlines(keepends=True) if path.exists() else []
        return [json.loads(line) for line in lines if line.endswith("\n")]

    def picture(self, out, frame):
        until(lambda: len(self.stats(out)) > frame.number)
        return np.asarray(Image.open(f"{out}/only/{frame.number:05}.png"))

    def middle(self, out, frame):
        return self.picture(out, frame)[48, 48].tolist()


@pytest.fixture
def room(tmp_path, tmp_path_factory, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in ["XDG_RUNTIME_DIR", "XDG_CACHE_HOME", "TMPDIR"]:
        monkeypatch.setenv(name, str(tmp_path))
    monkeypatch.setenv("MESA_SHADER_CACHE_DIR", str(tmp_path_factory.getbasetemp()))
    monkeypatch.setenv("CYCLORAMA_LOOK", "plain")
    monkeypatch.setenv("LP_NUM_THREADS", "0")
    monkeypatch.setenv("NODEVICE_SELECT", "1")
    for name in ["DISPLAY", "WAYLAND_DISPLAY", "CYCLORAMA_CLUSTER"]:
        monkeypatch.delenv(name, raising=False)
    Path("site.toml").write_text(SITE)
    room = Room()
    yield room
    for process in reversed(room.processes):
        process.terminate()
        process.wait()


@pytest.fixture
def wall(room):
    """A renderer of the test's own, with one small display."""
    with cyclorama.start(size=(160, 120)) as wall:
        yield wall


def color_at(wall, point, picture=None):
    """The colour at a point of the scene, on a wall whose viewer stands before its middle."""
    picture = wall.screenshot() if picture is None else picture
    position, focal_point, up = map(np.array, wall.camera_position)
    forward = (focal_point - position) / np.linalg.norm(focal_point - position)
    right = np.cross(forward, up) / np.linalg.norm(np.cross(forward, up))
    x, y, depth = np.array([right, np.cross(right, forward), forward]) @ (point - position)
    rows, columns, _ = picture.shape
    pixels_per_unit = rows / 2 / np.tan(np.radians(wall.camera.view_angle / 2)) / depth
    row, column = int(rows / 2 - y * pixels_per_unit), int(columns / 2 + x * pixels_per_unit)
    assert 0 <= row < rows and 0 <= column < columns
    return picture[row, column].astype(int)


def hue_at(wall, point):
    """The letters of the channels that stand out there, whatever the lighting. Black has none."""
    color = color_at(wall, point)
    return "".join(letter for letter, value in zip("rgb", color, strict=True) if value > max(0.7 * color.max(), 20))
