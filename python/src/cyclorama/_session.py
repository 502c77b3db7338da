"""The conversation with the generic renderer, which outlasts any one link to it."""

import time
import zlib
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from . import _frame
from ._errors import Displaced, EditError, Error, Unreachable
from ._frame import Frame, Input
from ._graph import Graph
from ._link import Absent, Link, Rejected

VERSION = 1
RETRY = 0.1
# Credentials that fail this often in a row will not work later either.
REJECTIONS = 3
MAX_INPUTS = 1000
REMEDY = '; "cyclorama graph view" starts one, and so does cyclorama.start()'


class Session:
    def __init__(self, name: str, dial: Callable[[], Link], timeout: float | None) -> None:
        self.graph = Graph()
        self.timeout = timeout
        self.infos: dict[int, Any] = {}
        """What the renderer has said of each item's data, by its id."""
        self.unsent_camera: dict[str, Any] | None = None
        self._sent_camera: dict[str, Any] | None = None
        self._name = name
        self._dial = dial
        self._link: Link | None = None
        # Whether the renderer shows what was last committed.
        self._has_graph = False
        self._has_committed = False
        # The input from commits that the user has not made.
        self._inputs: list[Input] = []

    def has_unsent(self) -> bool:
        return bool(self.graph.unsent or self.unsent_camera) or (self._has_committed and not self._has_graph)

    def commit(self, wait: bool) -> Frame:
        """The frame has no inputs until it has gone through `with_inputs`."""

        def request() -> Any:
            commit = {"edits": self.graph.unsent if self._has_graph else self.graph.whole(), "wait": wait}
            camera = self.unsent_camera or (None if self._has_graph else self._sent_camera)
            return {"commit": commit | {"camera": camera} if camera else commit}

        match self.ask(request):
            case {"accepted": {"frame": sent} as accepted}:
                self._has_graph = self._has_committed = True
                self.graph.settle(True)
                self._sent_camera = self.unsent_camera or self._sent_camera
                self.unsent_camera = None
                infos = self.infos | {info["id"]: info for info in accepted.get("items", [])}
                self.infos = {id: info for id, info in infos.items() if id in self.graph.entries}
                frame = _frame.read(sent)
                self._inputs = (self._inputs + frame.inputs)[-MAX_INPUTS:]
                return replace(frame, inputs=[])
            case {"refused": {"message": message}}:
                self.graph.settle(False)
                self.unsent_camera = None
                raise EditError(message)
            case {"displaced": _}:
                self._has_graph = False
                raise Displaced("another application has taken the wall over")
        raise Error("the renderer answered another question")

    def with_inputs(self, frame: Frame) -> Frame:
        """Gives the frame all input since this was last called."""
        inputs = self._inputs
        self._inputs = []
        return replace(frame, inputs=inputs)

    def camera(self) -> dict[str, Any]:
        """The camera in the latest frame. A renderer that has drawn none yet is sent a commit."""
        while (camera := self._look({"camera": {}})["camera"]) is None:
            self.commit(wait=True)
        return dict(camera)

    def screenshot(self, display: str | None) -> NDArray[np.uint8]:
        displays = self._look({"screenshot": {}})["displays"]
        if display is not None:
            names = ", ".join(shown["name"] for shown in displays)
            displays = [shown | {"position": [0, 0]} for shown in displays if shown["name"] == display]
            if not displays:
                raise Error(f"the wall has no display {display!r}; it has {names}")
        width, height = np.max([np.add(shown["position"], shown["size"]) for shown in displays], axis=0)
        picture = np.zeros((height, width, 3), np.uint8)
        for shown in displays:
            left, top = shown["position"]
            columns, rows = shown["size"]
            pixels = np.frombuffer(zlib.decompress(shown["pixels"]), np.uint8)
            picture[top : top + rows, left : left + columns] = pixels.reshape(rows, columns, 3)
        return picture

    def run_tool(self, command: Any) -> Any:
        return self._look({"tools": {"command": command}})["status"]

    def _look(self, request: dict[str, Any]) -> Any:
        """Asks about what the renderer shows. One that has lost the graph is sent it again."""
        answer = self.query(request)
        if self._has_committed and not self._has_graph:
            self.commit(wait=True)
            answer = self.query(request)
        return answer

    def query(self, request: dict[str, Any]) -> Any:
        """For a request whose answer is of the same name."""
        [kind] = request
        answer = self.ask(lambda: request)
        if "refused" in answer:
            raise Error(answer["refused"]["message"])
        if kind not in answer:
            raise Error("the renderer answered another question")
        return answer[kind]

    def disconnect(self) -> None:
        link = self._link
        self._link = None
        self._has_graph = False
        if link:
            link.close()

    def ask(self, request: Callable[[], Any] | None) -> Any:
        """Without a request, it only dials."""
        begun = time.monotonic()
        rejections = 0
        while True:
            try:
                self._link = self._link or self._dial()
                if request is None:
                    return None
                answer = self._link.ask({"version": VERSION, "body": request()}, self.timeout)
            except Unreachable as error:
                self.disconnect()
                rejections = rejections + 1 if isinstance(error, Rejected) else 0
                is_late = self.timeout is not None and time.monotonic() - begun >= self.timeout
                if is_late or rejections == REJECTIONS or not isinstance(error, Absent):
                    remedy = REMEDY if type(error) is Absent else ""
                    raise Unreachable(f'cannot reach the renderer "{self._name}": {error}{remedy}') from None
                time.sleep(RETRY)
            except BaseException:
                # After an interruption, a late answer could be taken for that of the next request.
                self.disconnect()
                raise
            else:
                if answer["version"] != VERSION:
                    raise Error(f"the renderer speaks version {answer['version']}, and this package {VERSION}")
                return answer["body"]
