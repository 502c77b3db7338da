"""A program's link to the generic renderer."""

import contextlib
import importlib
import operator
import os
import re
import sys
from collections.abc import Callable, Sequence
from typing import Any, Self, Unpack

import numpy as np
from numpy.typing import ArrayLike, NDArray

from . import _camera, _dial, _local, _pictures
from ._actor import Actor
from ._camera import VIEWS, Camera, CameraPosition
from ._errors import EditError, Unreachable
from ._frame import Frame
from ._framing import Pose
from ._graph import ROOT
from ._items import AddOptions, WallSceneryOptions
from ._link import Absent, Link
from ._nodes import Item, Node, Root, handle
from ._plot import CONTENT, Plot
from ._recognising import Kind, content_of
from ._session import Session
from ._tools import Tools


class Wall(Tools[Item]):
    """A scene graph that a generic renderer shows. Get one from `connect` or `start`, and use it from one thread at a
    time."""

    root: Root
    """The top of the graph. The cube from -1 to 1 is placed in full view, and the user can move it."""

    def __init__(self, name: str, dial: Callable[[], Link], timeout: float | None) -> None:
        self._session = Session(name, dial, timeout)
        self._graph = self._session.graph
        self._plot = Plot(self._session)
        self._camera = Camera(self._plot)
        # The renderer that `start` has given it, until a later call gives that to another wall.
        self._own_renderer: _local.LocalRenderer | None = None
        self.root = Root(self._graph, ROOT)

    @property
    def timeout(self) -> float | None:
        """The seconds that a call waits for a renderer to appear, and then for its answer."""
        return self._session.timeout

    @timeout.setter
    def timeout(self, seconds: float | None) -> None:
        self._session.timeout = seconds

    def add(self, data: Any, *, name: str = "", kind: Kind | None = None, **options: Unpack[AddOptions]) -> Actor:
        """Shows a PyVista or trimesh object, an array, a picture, a Matplotlib figure or a file, and commits. The
        camera takes it in, unless the script has placed the camera.

        An array of the shape (N, 3) is points, one of (rows, columns) or (rows, columns, 3 or 4) is a picture, and any
        other with three axes is a volume. `kind` says otherwise. What was added under the same `name` is replaced.
        """
        given = {option: value for option, value in options.items() if value is not None}
        return Actor(self._plot, self._plot.add(content_of(data, kind, given.get("scalars")), name, given))

    def clear(self) -> None:
        """Removes all that is below the root and what the script has done with the tools, and commits. What is added
        next is framed anew."""
        for id in list(self._graph.entries[ROOT].children):
            self._graph.remove(id)
        self._plot.forget_camera()
        if self._plot.has_used_tools:
            self.clear_tools()
            self._plot.has_used_tools = False
        self._plot.update()

    def set_scenery(self, **options: Unpack[WallSceneryOptions]) -> None:
        """Changes the background, the ground, the sun, the exposure or the sky's file, and commits."""
        self._plot.set_scenery(dict(options))

    def batch(self) -> contextlib.AbstractContextManager[None]:
        """Within `with wall.batch():`, what would show at once waits for the end of the block."""
        return self._plot.batch()

    def find(self, name: str) -> Node:
        """The node with that name. Raises `KeyError` if there is none."""
        for id, entry in self._graph.entries.items():
            if name and entry.name == name:
                return Actor(self._plot, id) if CONTENT in entry.fields else handle(self._graph, id)
        raise KeyError(name)

    def commit(self, *, wait: bool = True) -> Frame:
        """Sends the edits since the last commit, and returns the frame in which they all appear. So a loop of edits and
        commits runs at the wall's pace.

        Without `wait`, it returns once they are queued, with the latest frame. A frame takes all that are queued, and
        the call waits only while 64 commits or 16 MiB are.

        If the renderer refuses an edit, all of them are taken back, and `EditError` says why. A renderer that has been
        restarted is sent the whole graph.
        """
        return self._session.with_inputs(self._plot.commit(wait))

    @property
    def camera(self) -> Camera:
        return self._camera

    @property
    def camera_position(self) -> CameraPosition:
        """The camera's position, focal point and up direction. It can also be set to a view, such as "xy" or "iso"."""
        pose = self._plot.pose()
        return CameraPosition(*map(_camera.triple, (pose.position, pose.focal_point, pose.up)))

    @camera_position.setter
    def camera_position(self, given: str | Sequence[ArrayLike]) -> None:
        if isinstance(given, str):
            if given not in VIEWS:
                raise EditError(f"expected one of {', '.join(VIEWS)}, not {given!r}")
            self.view_vector(*VIEWS[given])
        elif np.ndim(given[0]) == 0:
            self.view_vector(np.asarray(given))
        else:
            self._camera._place(Pose(_camera.vector(given[0]), _camera.vector(given[1]), _camera.direction(given[2])))

    def reset_camera(self) -> None:
        """Takes everything into view, from the present side."""
        pose = self._plot.pose()
        self.view_vector(pose.position - pose.focal_point, pose.up)

    def view_vector(self, vector: ArrayLike, viewup: ArrayLike = (0, 0, 1)) -> None:
        """Takes everything into view, from the side to which `vector` points."""
        self._camera._frame_all(vector, viewup)

    def view_xy(self, negative: bool = False) -> None:
        self._view("xy", negative)

    def view_xz(self, negative: bool = False) -> None:
        self._view("xz", negative)

    def view_yz(self, negative: bool = False) -> None:
        self._view("yz", negative)

    def view_isometric(self, negative: bool = False) -> None:
        self._view("iso", negative)

    def _view(self, name: str, is_negative: bool) -> None:
        vector, up = VIEWS[name]
        self.view_vector(np.negative(vector) if is_negative else vector, up)

    def screenshot(
        self, path: str | os.PathLike[str] | None = None, *, display: str | None = None
    ) -> NDArray[np.uint8]:
        """Commits any edits, and returns what the wall then shows, as rows of red, green and blue from the top. The
        displays lie side by side, unless one is named. With a `path`, the picture is saved too."""
        picture = self._plot.screenshot(display)
        if path is not None:
            _pictures.save(picture, path)
        return picture

    def show(self) -> None:
        """In a notebook, shows a screenshot. Elsewhere, waits until the user closes the window that `start` has opened,
        if there is one, since that would close with the program."""
        self._plot.update()
        ipython = sys.modules.get("IPython")
        if ipython and hasattr(ipython.get_ipython(), "kernel"):
            importlib.import_module("IPython.display").display(self)
        elif self._own_renderer and self._own_renderer.settings.has_windows:
            self._own_renderer.wait()

    def _repr_png_(self) -> bytes | None:
        return self._plot.png()

    def parameters(self, group: str, *, host: str | None = None) -> dict[str, str]:
        """A group of the cluster's parameters, over those of the renderer's `--parameter`. Without a `host`, they are
        those of the renderer's host."""
        return dict(self._session.query({"parameters": {"host": host, "group": group}})["values"])

    def close(self) -> None:
        """Leaves. The renderer shows what was last committed until the next application comes, or ends if `start` has
        started it."""
        self._session.disconnect()
        self._plot.is_closed = True
        if self._own_renderer:
            self._own_renderer.stop()

    def _run_tool(self, command: Any) -> Any:
        return self._plot.run_tool(command)

    def _item(self, status: Any) -> Item:
        id = status["id"]
        return Actor(self._plot, id) if CONTENT in self._graph.entry(id).fields else Item(self._graph, id)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


def connect(
    name: str = "graph", *, cluster: str | os.PathLike[str] | None = None, timeout: float | None = 60.0
) -> Wall:
    """Waits for the generic renderer with that `--name`, and returns its wall, with an empty graph.

    `cluster` is a folder of credentials. Without one, the renderer is this user's on this machine or, failing that, in
    the cluster that `CYCLORAMA_CLUSTER` names. The first commit takes the wall over from any other application.
    """
    if not re.fullmatch(r"[A-Za-z0-9_-]{1,40}", name):
        raise ValueError(f"a name has 1 to 40 letters, digits, - or _, unlike {name!r}")
    folder = os.environ.get("CYCLORAMA_CLUSTER") if cluster is None else cluster
    credentials = _dial.Cluster(folder) if folder else None

    def dial() -> Link:
        if credentials and cluster is not None:
            return credentials.dial(name)
        try:
            return _dial.local(name)
        except Absent:
            if credentials:
                return credentials.dial(name)
            raise

    wall = Wall(name, dial, timeout)
    wall._session.ask(None)
    return wall


# The wall that `start` has last returned for each name.
_started_walls: dict[str, Wall] = {}


def start(
    name: str = "",
    *,
    size: tuple[int, int] = (1280, 720),
    off_screen: bool | None = None,
    site: str | os.PathLike[str] | None = None,
    arguments: Sequence[str] = (),
) -> Wall:
    """Starts a renderer on this machine for this program alone, and returns its wall. It ends with the program, or
    when the wall is closed.

    It has a window of that `size` if there is a display, unless `off_screen` says otherwise. A `site` file gives it
    other displays, and `arguments` are further options of `cyclorama graph`.

    Another call with the same `name` empties that renderer and uses it again, so a notebook's cell can be run twice.
    """
    width, height = map(operator.index, size)
    if min(width, height) < 1:
        raise ValueError(f"a size is a width and a height in pixels, unlike {size!r}")
    site_path = None if site is None else os.path.abspath(site)
    words = tuple(arguments.split() if isinstance(arguments, str) else map(str, arguments))

    def settings(has_windows: bool) -> _local.Settings:
        return _local.Settings((width, height), site_path, has_windows, words)

    if off_screen is None and _local.has_display():
        # The environment may name a display that cannot be opened, as that of a remote login often does.
        with contextlib.suppress(Unreachable):
            return _start(name, settings(has_windows=True))
    return _start(name, settings(has_windows=off_screen is not None and not off_screen))


def _start(name: str, settings: _local.Settings) -> Wall:
    renderer = _local.LocalRenderer(settings)
    if (earlier := _started_walls.pop(name, None)) and (earlier_renderer := earlier._own_renderer):
        if earlier_renderer.settings == settings and earlier_renderer.is_running():
            renderer = earlier_renderer
            earlier._own_renderer = None
        earlier.close()

    # A renderer on this machine cannot fail in silence, so a file may take as long to load as it needs.
    wall = Wall(renderer.name, renderer.dial, None)
    wall._own_renderer = renderer
    try:
        wall.commit()
    except BaseException:
        wall.close()
        raise
    _started_walls[name] = wall
    return wall
