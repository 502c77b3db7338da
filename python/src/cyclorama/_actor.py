"""The items that `Wall.add` makes."""

from __future__ import annotations

import operator
from dataclasses import replace
from typing import Any, Unpack

from numpy.typing import ArrayLike

from ._content import PICTURE_COLORING, Content, File, Picture, Volume
from ._errors import EditError
from ._items import AddOptions, FilePath
from ._mesh import OWN_COLORS
from ._nodes import Item
from ._pictures import pixels_of
from ._plot import CONTENT, OPTIONS, Plot
from ._recognising import content_of


class _Option:
    """An attribute that stands for the option of the same name."""

    def __init__(self, default: Any = None) -> None:
        self._default = default

    def __set_name__(self, owner: type, name: str) -> None:
        self._name = name

    def __get__(self, actor: Actor | None, owner: type) -> Any:
        return self if actor is None else actor._options().get(self._name, self._default)

    def __set__(self, actor: Actor, value: Any) -> None:
        actor.set(**{self._name: value})


class Actor(Item):
    """An item that `Wall.add` has made. Each change shows at once, unless it is made within `Wall.batch`.

    These options are attributes too. Of a mesh, only `color` and an array of `scalars` send the data again.
    """

    cmap = _Option()
    color = _Option()
    log_scale = _Option(False)
    show_scalar_bar = _Option()
    opacity = _Option(1.0)
    visible = _Option(True)
    matrix = _Option()
    slices = _Option()
    isosurfaces = _Option()
    cloud = _Option()
    paused = _Option(False)
    speed = _Option(1.0)
    loop = _Option(True)
    animation = _Option()
    variant = _Option()
    shading = _Option()
    _plot: Plot

    def __init__(self, plot: Plot, id: int) -> None:
        super().__init__(plot.graph, id)
        self._plot = plot

    def __setattr__(self, name: str, value: Any) -> None:
        # A name that is misspelt would otherwise change nothing, and say nothing.
        if name != "_plot" and not hasattr(getattr(type(self), name, None), "__set__"):
            raise AttributeError(f"an actor has no attribute {name!r} that can be set; `set` takes every option")
        super().__setattr__(name, value)

    @property
    def scalars(self) -> str | None:
        """The name of the field that colours it. It can be set to a name or an array, or to `None` for no field."""
        if isinstance(content := self._content(), Volume):
            return content.shown
        chosen = self._graph.entry(self.id).fields.get("reading", {}).get("field")
        name: str | None = chosen or self._info()["field"]
        return None if name == OWN_COLORS else name or None

    @scalars.setter
    def scalars(self, scalars: ArrayLike | None) -> None:
        self.set(scalars=OWN_COLORS if scalars is None and self._info()["kind"] == "model" else scalars)

    @property
    def clim(self) -> tuple[float, float] | None:
        """The values at the two ends of the colour map. Setting it to `None` returns to the field's own range."""
        given = self._options().get("clim")
        clim = self._info()["range"] if given is None else given
        return None if clim is None else (float(clim[0]), float(clim[1]))

    @clim.setter
    def clim(self, clim: ArrayLike | None) -> None:
        self.set(clim=clim)

    @property
    def fields(self) -> list[str]:
        """The names that `scalars` can take."""
        if isinstance(content := self._content(), Volume):
            return list(content.arrays)
        return list(dict.fromkeys(field["name"] for field in self._info()["fields"]))

    @property
    def duration(self) -> float | None:
        """The seconds that it lasts, if it is a film or has time steps."""
        duration: float | None = self._info()["duration"]
        return duration

    @property
    def steps(self) -> int:
        """How many time steps it has, or else 0."""
        return int(self._info()["steps"])

    def set(self, path: FilePath | None = None, **options: Unpack[AddOptions]) -> None:
        self._plot.change(self.id, None if path is None else File(path), dict(options))

    def set_volume(self, values: ArrayLike, **options: Unpack[AddOptions]) -> None:
        volume = content_of(values, "volume", None)
        if isinstance(old := self._content(), Volume) and isinstance(volume, Volume):
            volume = replace(volume, data_from_grid=old.data_from_grid)
        self._plot.change(self.id, volume, dict(options))

    def set_picture(self, image: ArrayLike, **options: Unpack[AddOptions]) -> None:
        kept = {name: value for name, value in self._options().items() if name in PICTURE_COLORING}
        self._plot.change(self.id, Picture(pixels_of(image), kept), dict(options))

    def seek(self, seconds: float) -> None:
        super().seek(seconds)
        self._plot.update()

    def go_to_step(self, step: int) -> None:
        """Pauses at that time step, counted from 0, or from the end if it is negative."""
        if not -self.steps <= operator.index(step) < self.steps or self.duration is None:
            raise EditError(f"there is no time step {step}, since there are {self.steps}")
        with self._plot.batch():
            self.seek((step % self.steps + 0.5) * self.duration / self.steps)
            self.paused = True

    def remove(self) -> None:
        super().remove()
        self._plot.update()

    def _repr_png_(self) -> bytes | None:
        """A notebook shows the wall below a cell that ends by adding to it."""
        return self._plot.png()

    def _content(self) -> Content:
        content: Content = self._graph.entry(self.id).fields[CONTENT]
        return content

    def _options(self) -> dict[str, Any]:
        options: dict[str, Any] = self._graph.entry(self.id).fields[OPTIONS]
        return options

    def _info(self) -> Any:
        return self._plot.info(self.id)
