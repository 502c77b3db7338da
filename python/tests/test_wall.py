"""The package against real renderers."""

import os
import signal
import socket
import subprocess
import sys
from pathlib import Path

import cbor2
import live_plot
import numpy as np
import pytest
from conftest import until
from PIL import Image

import cyclorama

RED, GREEN, BLACK = [255, 0, 0], [0, 255, 0], [0, 0, 0]


def dot(wall, color):
    points = wall.root.points([(0, 0, 0), (9, 9, 9)], name="dot")
    points.colored_points(color, width=10)
    return points


def test_a_bad_edit_raises_and_changes_nothing(room):
    room.render("out")
    with cyclorama.connect() as wall:
        points, gone = dot(wall, RED), wall.root.visibility()
        gone.remove()
        before = room.picture("out", wall.commit())
        at_once = {
            "no node has the id": lambda: gone.set(False),
            "index 2 is out of range": lambda: points.change([0, 2], np.ones((2, 3))),
            "index -1 is out of range": lambda: points.change([-1], (1, 1, 1)),
            "must be integers": lambda: points.change([True, False], (1, 1, 1)),
            r"shape \(\.\.\., 3\)": lambda: points.set(np.ones((3, 2))),
            "floats from 0 to 1": lambda: points.colored_points([255.0, 0.0, 0.0]),
            "not a string of Unicode": lambda: points.billboard("caf\udce9"),
            "7 is not a string": lambda: points.room(name=7),
            "there is no option 'colour'": lambda: points.label("a", colour=RED),
            "up: expected one of x, y, z": lambda: points.item("a.ply", up="Z"),
            r"\(slices, rows, columns\)": lambda: points.volume(np.ones((2, 2))),
            "an array is given to": lambda: points.item(np.ones((2, 2))),
            "could not convert": lambda: points.colored_points(width="wide"),
        }
        for cause, edit in at_once.items():
            with pytest.raises(cyclorama.EditError, match=cause):
                edit()
        at_commit = {
            "index 2 is out of range": lambda: points.colored_lines([(0, 2)]),
            'needs a "triangles" node': points.colored_triangles,
            "its name is taken": lambda: points.room(name="dot"),
            "absent.ply": lambda: points.model("absent.ply"),
            "its opacity is 2": lambda: points.item(opacity=2),
            "neither a file nor one of": lambda: points.volume(np.ones((2, 2, 2)), transfer="rainbow"),
            "at most 8 volumes": lambda: [points.volume(np.ones((2, 2, 2))) for _ in range(9)],
            "no node has the id 99": lambda: wall._graph.unsent.append({"remove": {"id": 99}}),
            "cannot be read": lambda: wall._graph.unsent.append({"paint": {}}),
        }
        for cause, edit in at_commit.items():
            points.change([0], (0.5, 0.5, 0))
            wall.root.set(GREEN)
            edit()
            with pytest.raises(cyclorama.EditError, match=cause):
                wall.commit()
        assert np.array_equal(room.picture("out", wall.commit()), before) and before.any()
        # Its own copy is as it was, too.
        wall.close()
        assert np.array_equal(room.picture("out", wall.commit()), before) and wall.find("dot") == points
    assert len(room.stats("out")) == 3


def test_a_stereo_picture_shows_its_left_eye_and_a_page_counts_from_one(room):
    room.render("out")
    with cyclorama.connect() as wall:
        picture = wall.root.picture([[RED], [GREEN]], stereo="top_bottom")
        assert room.middle("out", wall.commit()) == RED
        with pytest.raises(cyclorama.EditError, match="page"):
            picture.set(page=0)


def test_arrays_and_files_are_items_that_move_without_being_sent_again(room):
    room.render("out")
    Image.new("RGB", (8, 8), (0, 0, 255)).save("blue.png")
    with cyclorama.connect() as wall:
        back = np.eye(4)
        back[2, 3] = -0.5
        wall.root.item("blue.png", matrix=back)
        picture = wall.root.picture(np.full((200, 300, 3), RED), name="red")
        assert room.middle("out", wall.commit()) == RED
        wall.find("red").set(opacity=0.5)
        assert len(cbor2.dumps(wall._graph.unsent)) < 200
        assert room.middle("out", wall.commit()) == pytest.approx([188, 0, 188], abs=1)
        picture.set_picture([[GREEN]], opacity=1)
        assert room.middle("out", wall.commit()) == GREEN

        # Only the half with the greater X has anything in it.
        for dtype in (bool, ">u2", np.int16, int, float):
            values = np.zeros((4, 4, 40), dtype)
            values[:, :, 20:] = 1
            corner = np.eye(4)
            corner[:3, 3] = (-0.975, -0.3, 0.1)
            volume = wall.root.volume(values, spacing=(0.05, 0.2, 0.1), matrix=corner, maximum=True)
            assert room.picture("out", wall.commit())[48, [38, 58]].tolist() == [GREEN, [255, 255, 255]]
            volume.set(window=(2, 3))
            assert room.picture("out", wall.commit())[48, 58].tolist() == GREEN
            volume.remove()

        label = wall.root.label("█", (-0.9, 0.9, 0), facing="wall", align="left", vertical_align="top", height=0.5)
        label.set(color=RED)
        frame = wall.commit()
        assert room.picture("out", frame)[[2, 10, 10], [8, 2, 8]].tolist() == [BLACK, BLACK, RED]
        # A renderer that has lost the graph is sent the arrays again.
        wall.close()
        assert np.array_equal(room.picture("out", wall.commit()), room.picture("out", frame))


def test_colors_and_normals_can_be_given_for_each_point(room):
    room.render("out")
    with cyclorama.connect() as wall:
        colors = wall.root.points([(-1, -1, 0), (1, -1, 0), (0, 1, 0)]).point_colors([RED] * 3)
        normals = colors.point_normals([(0, 0, 1)] * 3)
        normals.triangles([(0, 1, 2)]).colored_triangles()
        facing = room.middle("out", wall.commit())
        colors.change([0, 1, 2], GREEN)
        normals.change([0, 1, 2], (1, -1, 0.2))
        turned = room.middle("out", wall.commit())
        assert np.argmax(facing) == 0 and np.argmax(turned) == 1 and max(turned) < max(facing) - 30


def test_a_renderer_serves_one_application_after_another_and_a_restarted_one_is_sent_the_graph(room):
    with pytest.raises(cyclorama.Unreachable, match="does not run on this machine"):
        cyclorama.connect(timeout=0)
    renderer = room.render("out")
    code = "import cyclorama; wall = cyclorama.connect(); wall.root.set('#0000ff'); wall.commit()"
    subprocess.run([sys.executable, "-c", code], check=True, timeout=120)
    with cyclorama.connect() as first, cyclorama.connect() as second:
        points = dot(first, RED)
        assert room.picture("out", first.commit())[48, [0, 48]].tolist() == [BLACK, RED]
        dot(second, GREEN)
        assert room.middle("out", second.commit()) == GREEN
        points.change([0, 1], [(9, 9, 9), (0, 0, 0)])
        with pytest.raises(cyclorama.Displaced):
            first.commit()
        before = room.picture("out", first.commit())
        assert before[48, 48].tolist() == RED
        renderer.kill()
        renderer.wait()
        room.render("again")
        assert np.array_equal(room.picture("again", first.commit()), before)


def test_a_slow_renderer_holds_back_a_sender_that_does_not_wait(room):
    room.render("out")
    with cyclorama.connect() as wall:
        cloud = np.random.default_rng(1).uniform(-1, 1, (100_000, 3))
        points = wall.root.points(cloud)
        points.colored_points()
        sent = wall.commit().number
        for size, commits, most in [(1, 100, 64), (100_000, 30, 10)]:
            leads = []
            for _ in range(commits):
                points.change(np.arange(size), cloud[:size])
                sent += 1
                leads.append(sent - wall.commit(wait=False).number)
            assert most // 2 < max(leads[-10:]) <= most + (size > 1)
            sent += 1
            assert wall.commit().number == sent


def test_a_model_file_is_drawn_wherever_it_is_placed(room):
    room.run("generate rock.ply --triangles 2000")
    room.render("out")
    with cyclorama.connect() as wall:
        places = [wall.root.transform([[0.4, 0, 0, x], [0, 0.4, 0, 0], [0, 0, 0.4, 0], [0, 0, 0, 1]]) for x in (-1, 1)]
        for place in places:
            place.model("rock.ply")
        row = room.picture("out", wall.commit())[48].any(axis=1)
        assert row[[23, 48, 73]].tolist() == [True, False, True]
        places[0].remove()
        assert room.picture("out", wall.commit())[48].any(axis=1)[[23, 73]].tolist() == [False, True]


def test_the_live_plot_is_the_same_on_six_nodes_as_on_one_also_after_a_node_has_rejoined(room):
    six = room.render("six", "--scale 0.3 --frames 100000 --local 6 --balance estimate")
    with cyclorama.connect() as wall:
        plot, victim, rejoined = live_plot.Plot(wall), None, 0
        while rejoined < 4:
            plot.advance()
            count = wall.commit().number + 1
            until(lambda count=count: len(room.stats("six")) == count)
            pids = [node["pid"] for node in room.stats("six")[-1]["nodes"]]
            if count == 4:
                os.kill(victim := pids[1], signal.SIGKILL)
            rejoined += count > 4 and len(pids) == 6 and victim not in pids
            assert count < 2000
    six.terminate()
    six.wait()
    one = room.render("one", f"--scale 0.3 --frames {count} --local 1")
    subprocess.run([sys.executable, live_plot.__file__, "--frames", str(count)], check=True, timeout=120)
    assert one.wait() == 0
    pictures = {path.relative_to("six"): path.read_bytes() for path in Path("six").glob("*/*.png")}
    assert all(Path("one", name).read_bytes() == picture for name, picture in pictures.items())
    assert sum(name.stem == f"{count - 1:05}" for name in pictures) == 2 and len(set(pictures.values())) > count
    assert any(frame["bytes_sent"] for frame in room.stats("six")[-4:])
    for alone, together in zip(room.stats("one"), room.stats("six"), strict=True):
        assert len({node["state_hash"] for node in alone["nodes"] + together["nodes"]}) == 1


def test_a_secured_cluster_serves_its_members_only_and_gives_them_parameters(room, monkeypatch):
    with socket.socket(type=socket.SOCK_DGRAM) as probe:
        probe.bind(("127.0.0.1", 0))
        hub = f"127.0.0.1:{probe.getsockname()[1]}"
    for folder in ["ours", "theirs"]:
        room.run(f"cluster init {folder} --hub {hub}")
    room.run("cluster enrol desk --address 127.0.0.1 --out desk --cluster ours")
    room.run("cluster enrol laptop --out laptop --cluster ours")
    room.spawn("hub --cluster ours")
    room.render("out", "--site site.toml --frames 9 --cluster desk --parameter plot.tone=1 --parameter plot.unit=kHz")
    # The renderer's own socket is out of sight.
    monkeypatch.setenv("XDG_RUNTIME_DIR", "elsewhere")
    monkeypatch.setenv("CYCLORAMA_CLUSTER", "laptop")
    with cyclorama.connect() as wall:
        wall.root.points(np.zeros((1_000_000, 3)))
        dot(wall, GREEN)
        assert room.middle("out", wall.commit()) == GREEN
        assert wall.screenshot()[48, 48].tolist() == GREEN
        room.run("set desk plot tone 2.5")
        room.run("set laptop plot tone 3")
        assert wall.parameters("plot") == {"tone": "2.5", "unit": "kHz"}
        assert wall.parameters("plot", host="laptop")["tone"] == "3" and wall.parameters("other") == {}
    with pytest.raises(cyclorama.Unreachable, match="another cluster's"):
        cyclorama.connect(cluster="theirs")
    with pytest.raises(cyclorama.Error, match="cluster init"):
        cyclorama.connect(cluster="absent")


def test_a_listener_that_only_zenoh_trusts_cannot_pose_as_the_hub(room):
    with socket.socket(type=socket.SOCK_DGRAM) as probe:
        probe.bind(("127.0.0.1", 0))
        hub = f"127.0.0.1:{probe.getsockname()[1]}"
    for folder in ["ours", "public"]:
        room.run(f"cluster init {folder} --hub {hub}")
    # Zenoh trusts a second authority in the file as it trusts the public web's.
    ours, public = (Path(folder, "authority.pem").read_text() for folder in ["ours", "public"])
    Path("ours/authority.pem").write_text(ours + public)
    Path("public/authority.pem").write_text(public + ours)
    Path("public/cluster.toml").write_text(Path("ours/cluster.toml").read_text())
    room.spawn("hub --cluster public")
    with pytest.raises(cyclorama.Unreachable, match="does not prove"):
        cyclorama.connect(cluster="ours", timeout=20)

    Path("ours/cluster.toml").unlink()
    os.mkfifo("ours/cluster.toml")
    with pytest.raises(cyclorama.Error, match="a pipe"):
        cyclorama.connect(cluster="ours")


def test_a_key_in_a_window_reaches_the_application(room, monkeypatch):
    server = room.spawn("-displayfd 1 -nolisten tcp -noreset -screen 0 200x200x24", "Xvfb", stdout=subprocess.PIPE)
    monkeypatch.setenv("DISPLAY", f":{int(server.stdout.readline())}")
    room.spawn("graph view --site site.toml --no-controls")
    with cyclorama.connect() as wall:
        frame = wall.commit()
        assert frame.room_from_scene[:3, 3].tolist() == [0, 0, -2] and len(frame.room_from_heads) == 1
        focus = "search --sync --onlyvisible --name only windowfocus --sync key q space"
        subprocess.run(["xdotool", *focus.split()], check=True, timeout=120)
        until(lambda: cyclorama.Key("Space") in wall.commit().inputs)
        assert cyclorama.Key("Space") not in wall.commit().inputs
