"""The application's copy of the graph, from which a restarted renderer is sent all of it again.

The renderer checks that nodes agree with each other, so edits can be taken back until it has accepted them.
"""

import itertools
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

from numpy.typing import ArrayLike

from . import _arrays
from ._errors import EditError
from ._parts import RunTool

ROOT = 0
HIDDEN = "_hidden"
"""An item that has this field set is sent as hidden. No field whose name begins so is sent itself."""


@dataclass
class Entry:
    parent: int
    name: str
    kind: str
    fields: dict[str, Any]
    children: set[int] = field(default_factory=set)

    def wire(self) -> dict[str, Any]:
        sent = {name: _arrays.wire(value) for name, value in self.fields.items() if not name.startswith("_")}
        return {self.kind: sent | {"visible": False} if self.fields.get(HIDDEN) else sent}

    def reading(self) -> dict[str, Any]:
        """An item is loaded again when this changes. The choice of a field loads nothing."""
        return {name: value for name, value in self.fields.get("reading", {}).items() if name != "field"}

    def film(self) -> tuple[Any, Any]:
        """An item's film starts again when this changes."""
        return self.fields.get("source", {}).get("file"), self.reading()

    def is_paused(self) -> bool:
        return bool(self.fields.get("playback", {}).get("paused"))


class Graph:
    run_tool: RunTool
    """Commits, and gives the renderer's tools a command. The graph's owner provides it."""

    def __init__(self) -> None:
        self.entries = {ROOT: Entry(ROOT, "root", "root", {"background": [0, 0, 0, 255]})}
        self.unsent: list[dict[str, Any]] = []
        self._undo: list[Callable[[], object]] = []
        # Where films are known to be, by their items' ids: after a seek that is unsent, or with a pause ever since one.
        self._film_times: dict[int, float] = {}
        self._settled_film_times: dict[int, float] = {}
        # None is used twice, so a child's is greater than its parent's, and a removed node stays unknown.
        self._ids = itertools.count(ROOT + 1)

    def entry(self, id: int) -> Entry:
        if id not in self.entries:
            raise EditError(f"no node has the id {id}")
        return self.entries[id]

    def add(self, parent: int, name: str, kind: str, fields: dict[str, Any]) -> int:
        self.entry(parent)
        for value in (name, *(value for value in fields.values() if isinstance(value, str))):
            _arrays.text(value)
        id = next(self._ids)
        self._attach(id, {id: Entry(parent, name, kind, fields)})
        self._record(self._addition(id), partial(self._detach, id))
        return id

    def set(self, id: int, fields: dict[str, Any]) -> None:
        """Changes these fields, and keeps the others."""
        self.replace(id, self.entry(id).fields | fields)

    def replace(self, id: int, fields: dict[str, Any]) -> None:
        entry = self.entry(id)
        for value in (value for value in fields.values() if isinstance(value, str)):
            _arrays.text(value)
        old_film = entry.film()
        old_reading = entry.reading()
        old = entry.fields
        entry.fields = fields
        if id in self._film_times and entry.film() != old_film:
            # The renderer would apply an unsent seek to the new film.
            del self._film_times[id]
            self.unsent = [edit for edit in self.unsent if edit.get("seek", {}).get("id") != id]
        # An item's source may be a large array, which the renderer has already.
        is_loaded = "source" in old and fields.get("source") is old["source"] and entry.reading() == old_reading
        sent = replace(entry, fields=entry.fields | {"source": {"unchanged": {}}}) if is_loaded else entry
        self._record({"set": {"id": id, "node": sent.wire()}}, partial(setattr, entry, "fields", old))

    def change(self, id: int, name: str, ids: ArrayLike, values: ArrayLike) -> None:
        array, new = self.entry(id).fields[name], _arrays.FIELDS[name](values)
        at = _arrays.indices(ids, 1, "ids").ravel()
        new = new.repeat(len(at), axis=0) if len(new) == 1 else new
        if len(new) != len(at):
            raise EditError(f"node {id}: {len(at)} ids came with {len(new)} {name}")
        if len(at) > 0 and at.max() >= len(array):
            raise EditError(f"node {id}: the index {at.max()} is out of range, since there are {len(array)} {name}")
        old, array[at] = array[at], new
        edit = {"change": {"id": id, "ids": _arrays.wire(at), "values": {name: _arrays.wire(new)}}}
        self._record(edit, partial(array.__setitem__, at, old))

    def seek(self, id: int, seconds: float) -> None:
        self.entry(id)
        self._film_times[id] = seconds
        self.unsent.append({"seek": {"id": id, "seconds": seconds}})

    def remove(self, id: int) -> None:
        if id == ROOT:
            raise EditError("the root cannot be removed")
        self._record({"remove": {"id": id}}, partial(self._attach, id, self._detach(id)))

    def whole(self) -> list[dict[str, Any]]:
        """What turns any graph into this one. A film that has played since its last seek begins at its start."""
        root = {"set": {"id": ROOT, "node": self.entries[ROOT].wire()}}
        additions = [self._addition(id) for id in sorted(self.entries) if id != ROOT]
        seeks = [{"seek": {"id": id, "seconds": time}} for id, time in self._film_times.items() if id in self.entries]
        return [{"clear": {}}, root, *additions, *seeks]

    def settle(self, are_accepted: bool) -> None:
        """Keeps the unsent edits for good, or takes them back."""
        if are_accepted:
            self._settled_film_times = {
                id: time for id, time in self._film_times.items() if id in self.entries and self.entries[id].is_paused()
            }
        else:
            for undo in reversed(self._undo):
                undo()
        self._film_times = dict(self._settled_film_times)
        self.unsent, self._undo = [], []

    def _attach(self, id: int, subtree: dict[int, Entry]) -> None:
        self.entries.update(subtree)
        self.entries[subtree[id].parent].children.add(id)

    def _detach(self, id: int) -> dict[int, Entry]:
        self.entries[self.entry(id).parent].children.remove(id)
        subtree, pending = {}, [id]
        while pending:
            next_id = pending.pop()
            subtree[next_id] = self.entries.pop(next_id)
            pending.extend(subtree[next_id].children)
        return subtree

    def _addition(self, id: int) -> dict[str, Any]:
        entry = self.entries[id]
        return {"add": {"id": id, "parent": entry.parent, "name": entry.name, "node": entry.wire()}}

    def _record(self, edit: dict[str, Any], undo: Callable[[], object]) -> None:
        self.unsent.append(edit)
        self._undo.append(undo)
