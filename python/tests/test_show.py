import socket
import subprocess
from pathlib import Path

import pytest
from conftest import until
from PIL import Image

import cyclorama

SHOW = """version = 1
[[cue]]
name = "Red"
item = [{ file = "red.png" }]
[[cue]]
item = [{ file = "absent.png" }]
[[cue]]
name = "Café"
seconds = 1000
title = "Open day"
"""


@pytest.fixture
def day(room):
    Image.new("RGB", (8, 8), "red").save("red.png")
    Path("day.show.toml").write_text(SHOW)
    return room


def test_a_script_steps_through_a_show_on_this_machine(day, monkeypatch):
    with pytest.raises(cyclorama.Unreachable, match="no such show"):
        cyclorama.connect_show()
    server = day.spawn("-displayfd 1 -nolisten tcp -noreset -screen 0 200x200x24", "Xvfb", stdout=subprocess.PIPE)
    monkeypatch.setenv("DISPLAY", f":{int(server.stdout.readline())}")
    viewer = day.spawn("view day.show.toml --site site.toml --stats live.jsonl")
    until(lambda: day.stats("live"))

    with cyclorama.connect_show() as show:
        until(lambda: show.status().cue == 1)
        with pytest.raises(cyclorama.Error, match="first cue"):
            show.back()
        show.pause()
        show.next()
        until(lambda: show.status().cue == 3)
        status = show.status()
        assert (status.paused, status.seconds_left, status.blackout) == (True, 1000, False)
        assert [cue.name for cue in status.cues] == ["Red", "absent.png", "Café"]
        assert "absent.png" in status.cues[1].failure
        show.resume()
        until(lambda: show.status().seconds_left < 1000)
        show.go_to("Red")
        show.blackout()
        until(lambda: show.status().cue == 1)
        assert show.status().blackout
        with pytest.raises(cyclorama.Error, match="no cue"):
            show.go_to(4)

        viewer.kill()
        viewer.wait()
        with pytest.raises(cyclorama.Unreachable):
            show.next()
    with pytest.raises(cyclorama.Unreachable, match="no such show"):
        cyclorama.connect_show()


def test_a_member_of_the_cluster_reaches_a_show_on_another_machine(day, monkeypatch):
    with socket.socket(type=socket.SOCK_DGRAM) as probe:
        probe.bind(("127.0.0.1", 0))
        day.run(f"cluster init ours --hub 127.0.0.1:{probe.getsockname()[1]}")
    day.spawn("hub --cluster ours")
    day.spawn("render day.show.toml --site site.toml --frames 100000000 --cluster ours")
    # The show's own socket is out of sight.
    monkeypatch.setenv("XDG_RUNTIME_DIR", "elsewhere")
    shows = []

    def has_connected():
        try:
            shows.append(cyclorama.connect_show(cluster="ours"))
        except cyclorama.Unreachable:
            return False
        return True

    until(has_connected)
    with shows[0] as show:
        show.go_to("Café")
        until(lambda: show.status().cue == 3)
