"""A program's link to the generic renderer."""

import os
import re
import time
from collections.abc import Callable
from typing import Any, Self

from . import _dial, _frame
from ._errors import Displaced, EditError, Error, Unreachable
from ._frame import Frame
from ._graph import ROOT, Graph
from ._link import Absent, Link, Rejected
from ._nodes import Node, Root, handle

VERSION = 1
RETRY = 0.1
# Credentials that fail this often in a row will not work later either.
REJECTIONS = 3


class Wall:
    """A scene graph that a generic renderer shows. Get one from `connect`, and use it from one thread at a time."""

    root: Root
    """The top of the graph. The cube from -1 to 1 is placed in full view, and the user can move it."""
    timeout: float | None
    """The seconds that a call waits for a renderer to appear, and then for its answer."""

    def __init__(self, name: str, dial: Callable[[], Link], timeout: float | None) -> None:
        self._name, self._dial, self._graph = name, dial, Graph()
        self._link: Link | None = None
        # Whether the renderer shows what was last committed.
        self._has_graph = False
        self.root, self.timeout = Root(self._graph, ROOT), timeout

    def find(self, name: str) -> Node:
        """The node with that name. Raises `KeyError` if there is none."""
        for id, entry in self._graph.entries.items():
            if name and entry.name == name:
                return handle(self._graph, id)
        raise KeyError(name)

    def commit(self, *, wait: bool = True) -> Frame:
        """Sends the edits since the last commit, and returns the frame in which they all appear. So a loop of edits and
        commits runs at the wall's pace.

        Without `wait`, it returns once they are queued, with the latest frame. A frame takes all that are queued, and
        the call waits only while 64 commits or 16 MiB are.

        If the renderer refuses an edit, all of them are taken back, and `EditError` says why. A renderer that has been
        restarted is sent the whole graph.
        """

        def request() -> Any:
            return {"commit": {"edits": self._graph.unsent if self._has_graph else self._graph.whole(), "wait": wait}}

        match self._ask(request):
            case {"accepted": {"frame": frame}}:
                self._has_graph = True
                self._graph.settle(True)
                return _frame.read(frame)
            case {"refused": {"message": message}}:
                self._graph.settle(False)
                raise EditError(message)
            case {"displaced": _}:
                self._has_graph = False
                raise Displaced("another application has taken the wall over")
        raise Error("the renderer answered another question")

    def parameters(self, group: str, *, host: str | None = None) -> dict[str, str]:
        """A group of the cluster's parameters, over those of the renderer's `--parameter`. Without a `host`, they are
        those of the renderer's host."""
        match self._ask(lambda: {"parameters": {"host": host, "group": group}}):
            case {"parameters": {"values": values}}:
                return dict(values)
            case {"refused": {"message": message}}:
                raise Error(message)
        raise Error("the renderer answered another question")

    def close(self) -> None:
        """Leaves. The renderer shows what was last committed until the next application comes."""
        link, self._link, self._has_graph = self._link, None, False
        if link:
            link.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _ask(self, request: Callable[[], Any] | None) -> Any:
        """Without a request, it only dials."""
        begun, rejections = time.monotonic(), 0
        while True:
            try:
                self._link = self._link or self._dial()
                if request is None:
                    return None
                answer = self._link.ask({"version": VERSION, "body": request()}, self.timeout)
            except Unreachable as error:
                self.close()
                rejections = rejections + 1 if isinstance(error, Rejected) else 0
                is_late = self.timeout is not None and time.monotonic() - begun >= self.timeout
                if is_late or rejections == REJECTIONS or not isinstance(error, Absent):
                    remedy = '; "cyclorama graph view" starts one' if type(error) is Absent else ""
                    raise Unreachable(f'cannot reach the renderer "{self._name}": {error}{remedy}') from None
                time.sleep(RETRY)
            except BaseException:
                # After an interruption, a late answer could be taken for that of the next request.
                self.close()
                raise
            else:
                if answer["version"] != VERSION:
                    raise Error(f"the renderer speaks version {answer['version']}, and this package {VERSION}")
                return answer["body"]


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
    wall._ask(None)
    return wall
