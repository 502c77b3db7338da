"""Films, in real shows and renderers."""

import shutil
import subprocess
from pathlib import Path

import numpy as np
import pytest
from conftest import until
from PIL import Image

import cyclorama

COLORS = {"red": (255, 0, 0), "lime": (0, 255, 0), "blue": (0, 0, 255)}
SHOW = """version = 1
[[cue]]
seconds = "film"
item = [{ file = "film.mp4" }]
[[cue]]
title = "The end"
"""


@pytest.fixture
def cinema(room):
    """A room with `film.mp4`, which has each of the colours for 200 seconds."""
    if not shutil.which("ffmpeg"):
        pytest.skip("ffmpeg is not installed")
    parts = "".join(f"color={name}:size=32x32:rate=1:duration=200[{name}];" for name in COLORS)
    graph = f"{parts}[red][lime][blue]concat=n=3"
    subprocess.run(["ffmpeg", "-v", "error", "-f", "lavfi", "-i", graph, "-g", "10", "film.mp4"], check=True)
    return room


def color(room, out, frame):
    """The name of the colour in the middle of a frame."""
    pixel = room.middle(out, frame)
    return next((name for name, rgb in COLORS.items() if np.allclose(pixel, rgb, atol=8)), pixel)


def test_a_script_steers_the_film_of_a_show(cinema, monkeypatch):
    Path("day.show.toml").write_text(SHOW)
    server = cinema.spawn("-displayfd 1 -nolisten tcp -noreset -screen 0 200x200x24", "Xvfb", stdout=subprocess.PIPE)
    monkeypatch.setenv("DISPLAY", f":{int(server.stdout.readline())}")
    cinema.spawn("view day.show.toml --site site.toml --stats live.jsonl")
    until(lambda: cinema.stats("live"))

    with cyclorama.connect_show() as show:
        until(lambda: show.status().film)
        show.pause()
        show.seek(np.int64(250))
        show.skip(-50)
        show.set_speed(2)
        show.set_volume(0.5, fade=1)
        until(lambda: show.status().film == cyclorama.FilmStatus(seconds=200, duration=600, speed=2))
        assert (show.status().volume, show.status().seconds_left) == (0.5, 200)
        with pytest.raises(cyclorama.Error, match="speed must be from"):
            show.set_speed(0)
        with pytest.raises(cyclorama.Error, match="finite"):
            show.seek(float("nan"))

        show.seek(599.5)
        show.resume()
        until(lambda: show.status().cue == 2)
        assert (show.status().film, show.status().volume) == (None, 0.5)
        with pytest.raises(cyclorama.Error, match="no film"):
            show.skip(1)


def test_a_film_is_sought_and_a_graph_that_is_sent_anew_repeats_only_a_seek_that_still_holds(cinema):
    cinema.render("out")
    with cyclorama.connect() as wall:

        def shown():
            return color(cinema, "out", wall.commit())

        def shown_anew():
            wall.close()
            with cyclorama.connect() as other:
                other.commit()
            return shown()

        film = wall.root.item("film.mp4", paused=True, volume=0)
        film.seek(250)
        assert shown() == "lime"
        film.set(speed=2)
        assert [shown(), shown_anew()] == ["lime", "lime"]

        film.seek(450)
        film.set(speed=100)
        with pytest.raises(cyclorama.EditError, match="speed must be from"):
            wall.commit()
        assert [shown(), shown_anew()] == ["lime", "lime"]

        film.seek(450)
        film.set(paused=False)
        assert [shown(), shown_anew()] == ["blue", "red"]

        # A seek is not meant for the next film, nor for an item that is gone.
        shutil.copy("film.mp4", "next.mp4")
        film.seek(450)
        film.set("next.mp4")
        assert shown() == "red"
        with pytest.raises(cyclorama.EditError, match="time in seconds"):
            film.seek(float("inf"))
        film.seek(450)
        film.remove()
        assert shown_anew() == [0, 0, 0]


def test_numbered_pictures_are_a_film_with_its_own_rate_and_sound_which_may_loop(cinema):
    for number, name in enumerate(COLORS):
        Image.new("RGB", (32, 32), name).save(f"frame_{number:03}.png")
    subprocess.run(["ffmpeg", "-v", "error", "-f", "lavfi", "-i", "sine=duration=1", "tone.wav"], check=True)
    cinema.render("out")
    with cyclorama.connect() as wall:
        wall.root.item("frame_%03d.png", fps=2, sound="absent.wav")
        with pytest.raises(cyclorama.EditError, match="absent"):
            wall.commit()
        film = wall.root.item("frame_%03d.png", fps=2, sound="tone.wav", paused=True, loop=False, volume=0)
        film.seek(0.75)
        assert color(cinema, "out", wall.commit()) == "lime"
        film.set(paused=False, speed=16)
        begun = wall.commit()
        until(lambda: wall.commit().seconds > begun.seconds + 0.2)
        assert {color(cinema, "out", wall.commit()) for _ in range(8)} == {"blue"}
        film.set(loop=True)
        until(lambda: color(cinema, "out", wall.commit()) == "red")
