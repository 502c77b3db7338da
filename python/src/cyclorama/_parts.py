"""The named parts of items, and hiding them."""

from __future__ import annotations

import abc
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from numbers import Integral
from typing import Any, TypeAlias

from ._errors import EditError

RunTool: TypeAlias = Callable[[Any], Any]
"""Has the tools carry out a command of crates/cyclorama/src/tools/command.rs, and returns their status."""


@dataclass(frozen=True)
class Part:
    """A part of a model, which stands for all parts below it too."""

    name: str
    index: int
    """Its place in its item's `parts`."""
    parent: int | None
    """The index of the part above it."""


class SceneItem(abc.ABC):
    """An item whose parts can be hidden. Each call shows at once.

    A part is given as a `Part`, by its index, or by a name, which stands for all parts that have it. Without any, the
    whole item is meant.
    """

    id: int

    @abc.abstractmethod
    def _run_tool(self, command: Any) -> Any: ...

    @property
    def parts(self) -> list[Part]:
        """Its tree of parts, in which a parent comes first. It is empty if the file names none."""
        items = self._run_tool("list_parts")["items"]
        tree = next((item["parts"] for item in items if item["id"] == self.id), None)
        if tree is None:
            raise EditError(f"the scene has no item {self.id}")
        return [Part(part["name"], index, part["parent"]) for index, part in enumerate(tree)]

    def hide(self, *parts: Part | int | str) -> None:
        self._apply("hide", self._indices(parts))

    def ghost(self, *parts: Part | int | str) -> None:
        """Makes them translucent. A pick then passes through them."""
        self._apply("ghost", self._indices(parts))

    def isolate(self, *parts: Part | int | str) -> None:
        """Hides all else in the scene."""
        first, *others = self._indices(parts)
        self._apply("isolate", [first])
        self._apply("show", others)

    def show(self, *parts: Part | int | str) -> None:
        """Makes them neither hidden nor ghosted."""
        self._apply("show", self._indices(parts))

    def _apply(self, action: str, indices: Iterable[int | None]) -> None:
        for index in indices:
            self._run_tool({action: {"item": self.id, "part": index}})

    def _indices(self, given: tuple[Part | int | str, ...]) -> list[int | None]:
        """The whole item is `None`."""
        tree = self.parts if any(isinstance(part, str) for part in given) else []
        indices: list[int | None] = []
        for part in given:
            if isinstance(part, Part):
                indices.append(part.index)
            elif isinstance(part, str):
                namesakes = [other.index for other in tree if other.name == part]
                if not namesakes:
                    raise EditError(f"the item has no part {part!r}; `parts` lists its {len(tree)}")
                indices += namesakes
            elif isinstance(part, Integral) and 0 <= int(part) < 2**32:
                indices.append(int(part))
            else:
                raise EditError(f"expected a part, its name or its index, not {part!r}")
        return indices or [None]
