"""What surrounds the things that `Wall.add` shows. Its nodes are turned so that the sky is above a scene with Z up."""

from typing import Any

from . import _arrays
from ._graph import ROOT, Graph
from ._items import FilePath, file_source, scenery_fields
from ._placing import upright_from_item

# The wall's own nodes have this field, whose value is their role.
ROLE = "_scenery"


def turning_y_to(scene_up: str | None) -> str:
    """The `up` that turns an item's Y axis to the scene's up axis."""
    return "-z" if scene_up == "z" else "y"


class WallScenery:
    """It keeps nothing outside the graph, so an edit that is taken back leaves no trace."""

    def __init__(self, graph: Graph) -> None:
        self._graph = graph

    def set(self, options: dict[str, Any], up: str | None) -> None:
        """Takes the options of a `Scenery`, and `sky`."""
        has_sky = "sky" in options
        path: FilePath | None = options.pop("sky", None)
        source = file_source(path)
        fields = scenery_fields(options)

        frame = self._frame(up)
        if (scenery := self._find("scenery")) is None:
            self._graph.add(frame, "", "scenery", fields | {ROLE: "scenery"})
        else:
            self._graph.set(scenery, fields)
        if has_sky and (sky := self._find("sky")) is not None:
            self._graph.remove(sky)
        if source is not None:
            self._graph.add(ROOT, "", "item", {"source": source, "up": turning_y_to(up), ROLE: "sky"})

    def follow_up_axis(self, up: str | None) -> None:
        """A script that has made a scenery node of its own has turned that itself."""
        if (sky := self._find("sky")) is not None and self._graph.entries[sky].fields["up"] != turning_y_to(up):
            self._graph.set(sky, {"up": turning_y_to(up)})
        if self._find("frame") is not None:
            self._frame(up)
        elif up == "z" and all(entry.kind != "scenery" for entry in self._graph.entries.values()):
            self.set({}, up)

    def _frame(self, up: str | None) -> int:
        """The transform that the scenery node is below. A sky's item does not follow its parent."""
        fields = _arrays.fields(matrix=upright_from_item(turning_y_to(up), 1.0)) | {ROLE: "frame"}
        if (frame := self._find("frame")) is None:
            return self._graph.add(ROOT, "", "transform", fields)
        if self._graph.entries[frame].fields != fields:
            self._graph.set(frame, fields)
        return frame

    def _find(self, role: str) -> int | None:
        return next((id for id, entry in self._graph.entries.items() if entry.fields.get(ROLE) == role), None)
