"""The tools, sections and scenery, on a wall and in a show."""

import base64
import json
import subprocess
from pathlib import Path

import numpy as np
import pytest
import trimesh
from conftest import color_at, hue_at, until

import cyclorama

CUBES = [("Bolt", -2), ("Bolt", 0), ("Lid", 2)]


def write_cubes():
    """Green cubes whose sides are 1 long, along X. The variant Red makes them red, and two animations move the last."""
    cube = trimesh.creation.box()
    arrays = [cube.vertices.astype("<f4"), cube.faces.astype("<u4"), np.float32([0, 1])]
    arrays += [np.float32([place] * 2) for place in [(2, 0, 0), (2, 1, 0)]]
    starts = np.cumsum([0] + [array.nbytes for array in arrays]).tolist()
    kinds = [(5126, "VEC3", 8), (5125, "SCALAR", 36), (5126, "SCALAR", 2), (5126, "VEC3", 2), (5126, "VEC3", 2)]
    accessors = [
        {"bufferView": 0, "byteOffset": start, "componentType": component, "type": kind, "count": count}
        for start, (component, kind, count) in zip(starts, kinds, strict=False)
    ]
    accessors[0] |= {"min": [-0.5] * 3, "max": [0.5] * 3}
    accessors[2] |= {"min": [0], "max": [1]}
    red = {"KHR_materials_variants": {"mappings": [{"material": 1, "variants": [0]}]}}
    channels = [{"sampler": 0, "target": {"node": 2, "path": "translation"}}]
    data = base64.b64encode(b"".join(array.tobytes() for array in arrays)).decode()
    gltf = {
        "asset": {"version": "2.0"},
        "extensionsUsed": ["KHR_materials_variants"],
        "extensions": {"KHR_materials_variants": {"variants": [{"name": "Red"}]}},
        "scenes": [{"nodes": [0, 1, 2]}],
        "nodes": [{"name": name, "mesh": 0, "translation": [x, 0, 0]} for name, x in CUBES],
        "meshes": [{"primitives": [{"attributes": {"POSITION": 0}, "indices": 1, "material": 0, "extensions": red}]}],
        "materials": [
            {"pbrMetallicRoughness": {"baseColorFactor": color, "metallicFactor": 0}}
            for color in ([0, 1, 0, 1], [1, 0, 0, 1])
        ],
        "accessors": accessors,
        "bufferViews": [{"buffer": 0, "byteLength": starts[-1]}],
        "buffers": [{"uri": f"data:application/octet-stream;base64,{data}", "byteLength": starts[-1]}],
    }
    Path("cubes.gltf").write_text(json.dumps(gltf))
    gltf["animations"] = [
        {"name": name, "channels": channels, "samplers": [{"input": 2, "output": output}]}
        for name, output in [("Shut", 3), ("Open", 4)]
    ]
    Path("moving.gltf").write_text(json.dumps(gltf))


@pytest.fixture
def cubes(wall):
    write_cubes()
    return wall.add("cubes.gltf")


def hues(wall):
    return [hue_at(wall, (x, 0, 0.5)) for _, x in CUBES]


def test_a_pick_gives_the_item_the_part_and_the_point(wall, cubes):
    before = wall.screenshot()
    middle = wall.pick(0.5, 0.5)
    assert (middle.item, middle.part, middle.name) == (cubes, 1, "Bolt")
    assert middle.position == pytest.approx((0, 0, 0.5), abs=1e-3)
    assert wall.pick(0.5, 0.01) is None and wall.picked is None
    assert np.array_equal(wall.screenshot(), before)

    lid = wall.pick_ray((9, 0.25, 0), (-1, 0, 0), highlight=True)
    assert lid.name == "Lid" and lid.position == pytest.approx((2.5, 0.25, 0), abs=1e-3)
    assert wall.picked == lid and not np.array_equal(wall.screenshot(), before)
    with pytest.raises(cyclorama.Error, match='no display "roof"'):
        wall.pick(0.5, 0.5, display="roof")
    with pytest.raises(cyclorama.EditError, match="finite"):
        wall.pick(np.nan, 0)


def test_a_mesh_far_from_the_origin_is_picked_and_measured_in_its_own_coordinates(wall):
    wall.add(trimesh.creation.box().apply_translation((5e5, 6e6, 0)))
    top = wall.pick_ray((5e5 + 0.25, 6e6, 9), (0, 0, -1))
    assert top.position == pytest.approx((5e5 + 0.25, 6e6, 0.5), abs=1e-3, rel=0)
    assert wall.measure(top, (5e5 + 0.25, 6e6, -0.5)).length == pytest.approx(1, abs=1e-3)


def test_parts_are_hidden_isolated_ghosted_and_shown(wall, cubes):
    assert cubes.parts == [cyclorama.Part(name, index, None) for index, (name, _) in enumerate(CUBES)]
    cubes.hide("Bolt")
    assert hues(wall) == ["", "", "g"]
    cubes.opacity = 1
    cubes.show(cubes.parts[0])
    assert hues(wall) == ["g", "", "g"]
    cubes.isolate(1, "Lid")
    assert hues(wall) == ["", "g", "g"]
    solid = color_at(wall, (2, 0, 0.5))[1]
    cubes.ghost("Lid")
    assert 0 < color_at(wall, (2, 0, 0.5))[1] < 0.8 * solid
    cubes.hide()
    assert hues(wall) == ["", "", ""]
    wall.show_all()
    for wrong, cause in [("Nut", "no part 'Nut'"), (None, "expected a part")]:
        with pytest.raises(cyclorama.EditError, match=cause):
            cubes.hide("Lid", wrong)
    assert hues(wall) == ["g", "g", "g"]


def test_sections_cut_by_the_tools_and_as_nodes(wall, cubes):
    plane = wall.section("x", (1, 0, 0))
    assert hues(wall) == ["g", "g", ""]
    plane.slide(-2)
    assert hues(wall) == ["g", "", ""]
    plane.flip()
    assert hues(wall) == ["", "g", "g"]
    box = wall.section_box((1, 1, 1), (-3, -1, -1))
    assert hues(wall) == ["", "g", ""]
    with pytest.raises(cyclorama.Error, match="8 planes in all"):
        wall.section_box((0, 0, 0), (1, 1, 1))
    plane.remove()
    box.remove()
    wall.section("-y")
    assert [hue_at(wall, (0, y, 0.5)) for y in (-0.3, 0.3)] == ["", "g"]

    wall.clear()
    node = wall.add("cubes.gltf").section((-2, 0, 0), (-1, 0, 0), name="cut")
    assert [hue_at(wall, (x, -0.3, 0.5)) for _, x in CUBES] == ["", "g", "g"]
    wall.find("cut").set_box((1, -1, -1), (3, 1, 1))
    assert hues(wall) == ["", "", "g"]
    node.remove()
    for normal, cause in [("w", "one of x"), ((0, 0, 0), "cannot be zero"), ((1, 2), "3 numbers")]:
        with pytest.raises(cyclorama.EditError, match=cause):
            wall.section(normal)
    assert hues(wall) == ["g", "g", "g"]


def test_rulers_and_labels_are_drawn_and_removed(wall, cubes):
    before = wall.screenshot()
    lid = wall.pick_ray((2, 0, 9), (0, 0, -1))
    ruler = wall.measure(lid, (-1, 4, 0.5))
    assert (round(ruler.length, 3), round(ruler.metres, 3), ruler.text) == (5, 5, "5.000 m")
    assert wall.rulers == [ruler] and not np.array_equal(wall.screenshot(), before)
    ruler.remove()
    label = wall.label("I", lid)
    short = wall.screenshot()
    label.set("A longer text")
    assert not np.array_equal(short, before) and not np.array_equal(wall.screenshot(), short)
    label.remove()
    assert np.array_equal(wall.screenshot(), before)

    wall.add(np.zeros((5, 3)) + np.arange(5)[:, None])
    with pytest.raises(cyclorama.EditError, match="2 items"):
        wall.label("Whose?", (0, 0, 0))
    assert wall.measure((0, 0, 0), (0, 0, 2), item=cubes).length == 2


def test_a_teleport_takes_the_viewer_to_a_point(room):
    write_cubes()
    with cyclorama.start(size=(80, 60), arguments="--navigate fly") as wall:
        wall.add("cubes.gltf")
        wall.teleport((2, 0.5, 0))
        x, y, z = wall.camera.position
        assert (x, z) == pytest.approx((2, 0), abs=1e-3) and y > 0.5


def test_an_item_takes_a_variant_a_shading_and_an_animation(wall):
    write_cubes()
    cubes = wall.add("moving.gltf", variant="Red", shading="unlit")
    assert color_at(wall, (0, 0, 0.5)).tolist() == [255, 0, 0]
    for animation, is_open in [("Open", True), ("none", False), (2, True), (None, False)]:
        cubes.animation = animation
        assert hue_at(wall, (2, 1, 0.5)) == ("r" if is_open else ""), animation
    cubes.variant = None
    assert hue_at(wall, (0, 0, 0.5)) == "g"
    with pytest.raises(cyclorama.EditError, match="from 1"):
        cubes.animation = 0


def test_the_scenery_stands_upright_around_a_scene_with_z_up(room):
    with cyclorama.start(size=(80, 60), arguments="--look full --no-occlusion") as wall:
        wall.add(trimesh.creation.box())
        wall.camera_position = [(0, -8, 0), (0, 0, 0), (0, 0, 1)]
        picture = wall.screenshot().astype(int)
        assert picture[0, 0, 2] > picture[0, 0, 0] + 20, "the sky is blue above"
        assert np.ptp(picture[-1, 0]) < 20, "and grey below"

        wall.set_scenery(background="white", sun=(-90, 45))
        wall.camera_position = [(0, -8, 6), (0, 0, 0), (0, 0, 1)]
        assert color_at(wall, (1, 0, -0.5)).tolist() == [255] * 3
        wall.set_scenery(ground=True)
        assert color_at(wall, (1, 0, -0.5)).max() < color_at(wall, (-1, 0, -0.5)).min() - 30, "a shadow falls right"
        lit = color_at(wall, (0, 0, 0.5)).sum()
        wall.set_scenery(exposure=-2)
        assert color_at(wall, (0, 0, 0.5)).sum() < 0.7 * lit

        for wrong, cause in [({"sun": (0, -5)}, "from 0 to 90"), ({"sky": "absent.hdr"}, "absent.hdr")]:
            with pytest.raises(cyclorama.EditError, match=cause):
                wall.set_scenery(**wrong)
        node = wall.root.scenery(background="#0000ff")
        assert wall.screenshot()[0, 0].tolist() == [0, 0, 255]
        node.set(background=(255, 0, 0))
        assert wall.screenshot()[0, 0].tolist() == [255, 0, 0]


def test_a_script_works_with_the_tools_of_a_show_and_saves_their_markup(room, monkeypatch):
    write_cubes()
    Path("day.show.toml").write_text(
        "version = 1\n[[cue]] # the cubes\n[[cue.item]]\nfile = 'cubes.gltf'\nunits = 'cm'\n"
    )
    server = room.spawn("-displayfd 1 -nolisten tcp -noreset -screen 0 200x200x24", "Xvfb", stdout=subprocess.PIPE)
    monkeypatch.setenv("DISPLAY", f":{int(server.stdout.readline())}")
    room.spawn("view day.show.toml --site site.toml --stats live.jsonl")
    until(lambda: room.stats("live"))
    with cyclorama.connect_show() as show:
        until(lambda: show.items)
        [cubes] = show.items
        middle = show.pick(0.5, 0.5)
        assert (cubes.name, middle.item, middle.part) == ("cubes.gltf", cubes, 1)
        cubes.hide(middle.part)
        assert show.pick(0.5, 0.5) is None
        cubes.move((0.02, 0, 0))
        assert show.pick(0.5, 0.5).part == 0
        cubes.put_back()
        assert show.measure(middle, (0, 2, 0.5)).text == "2.000 cm"
        show.label("Crack", middle)
        show.section("-z", (0, 0, 0))
        assert Path(show.save()).name == "day.show.toml"
    saved = Path("day.show.toml").read_text()
    for text in ["# the cubes", '"Bolt#2"', '"Crack"', "normal = [0, 0, -1]"]:
        assert text in saved
