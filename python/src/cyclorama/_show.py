"""A remote control for a show that runs. It is the twin of crates/cyclorama/src/remote."""

import math
import os
from dataclasses import dataclass, field
from typing import Any, Self

from numpy.typing import ArrayLike

from . import _arrays, _dial
from ._errors import Error, Unreachable
from ._link import Link
from ._parts import RunTool, SceneItem
from ._tools import Tools

ANSWER_SECONDS = 10.0


@dataclass(frozen=True)
class Cue:
    name: str
    seconds: float | None
    """How long it lasts, unless it waits for the operator or ends with its film."""
    failure: str | None
    """Why it was skipped when it was last tried."""


@dataclass(frozen=True)
class FilmStatus:
    seconds: float
    """Where it is, from its start."""
    duration: float
    speed: float
    """What the speed that its cue gives it is multiplied by."""


@dataclass(frozen=True)
class ShowStatus:
    """Cues and pages count from 1."""

    cues: tuple[Cue, ...]
    cue: int | None
    """The cue on the wall."""
    page: int | None
    next: int | None
    seconds_left: float | None
    paused: bool
    closed: bool
    """Whether the wall is dark because of the opening hours."""
    blackout: bool
    film: FilmStatus | None
    """The longest film of the cue on the wall."""
    volume: float
    """What all sound's own volume is multiplied by."""


@dataclass(frozen=True)
class ShowItem(SceneItem):
    """An item of the cue on the wall. It is gone once the cue has changed."""

    _run: RunTool = field(repr=False, compare=False)
    id: int
    name: str
    """That of its file."""

    def move(self, by: ArrayLike) -> None:
        """Moves it from where it is, in the scene's coordinates."""
        self._run({"move": {"item": self.id, "by": _arrays.finite(by, 3)}})

    def put_back(self) -> None:
        self._run({"put_back": self.id})

    def _run_tool(self, command: Any) -> Any:
        return self._run(command)


class Show(Tools[ShowItem]):
    """A show that runs. Get one from `connect_show`, and use it from one thread at a time.

    A call returns once the show has taken the command. The cue appears as soon as it is loaded.
    """

    def __init__(self, link: Link) -> None:
        self._link: Link | None = link

    def next(self) -> None:
        """Goes on to the next cue or page."""
        self._ask({"application": "next"})

    def back(self) -> None:
        self._ask({"application": "back"})

    def go_to(self, cue: int | str) -> None:
        """Goes to the cue with that name, or with that number from 1."""
        self._ask({"application": {"go_to": str(cue)}})

    def pause(self) -> None:
        """Stops the cue's clock, its motion and its films."""
        self._ask({"application": "pause"})

    def resume(self) -> None:
        self._ask({"application": "resume"})

    def blackout(self, on: bool = True) -> None:
        self._ask({"blackout": bool(on)})

    def seek(self, seconds: float) -> None:
        """Sends the cue's films to that many seconds after their start. A time beyond their ends means that end."""
        self._steer_film({"seek": _finite(seconds)})

    def skip(self, seconds: float) -> None:
        """Sends the cue's films that many seconds on, or back if the number is negative."""
        self._steer_film({"skip": _finite(seconds)})

    def set_speed(self, factor: float) -> None:
        """Plays the cue's films at this many times their own speed, until the cue ends."""
        self._steer_film({"speed": _finite(factor)})

    def set_volume(self, level: float, fade: float = 0) -> None:
        """Plays all sound, in later cues too, at this many times its own volume. The change takes `fade` seconds."""
        self._steer_film({"volume": {"level": _finite(level), "fade": _finite(fade)}})

    def status(self) -> ShowStatus:
        summary = self._ask("status")
        player = summary["application"] or {}
        current = player.get("current")
        upcoming = player.get("next")
        film = player.get("film")
        return ShowStatus(
            cues=tuple(Cue(cue["name"], cue["seconds"], cue["failure"]) for cue in player.get("cues", [])),
            cue=current["cue"] + 1 if current else None,
            page=current["page"] if current else None,
            next=None if upcoming is None else upcoming + 1,
            seconds_left=player.get("seconds_left"),
            paused=player.get("is_paused", False),
            closed=player.get("is_closed", False),
            blackout=summary["blackout"],
            film=FilmStatus(film["seconds"], film["duration"], film["speed"]) if film else None,
            volume=player.get("volume", 1.0),
        )

    @property
    def items(self) -> list[ShowItem]:
        """Those of the cue on the wall, in its order."""
        return [self._item(item) for item in self._run_tool("status")["items"]]

    def save(self) -> str:
        """Writes the labels, the sections and the hidden and ghosted parts to the show file, or else to a new one.
        Returns its path, on the show's machine."""
        return str(self._run_tool("save")["saved_to"])

    def close(self) -> None:
        """Leaves. The show goes on."""
        link, self._link = self._link, None
        if link:
            link.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _run_tool(self, command: Any) -> Any:
        return self._ask({"application": {"tools": command}})

    def _item(self, status: Any) -> ShowItem:
        return ShowItem(self._run_tool, status["id"], status["name"])

    def _steer_film(self, command: dict[str, Any]) -> None:
        self._ask({"application": {"film": command}})

    def _ask(self, request: Any) -> Any:
        if not self._link:
            raise Unreachable("the link to the show is closed; call connect_show again")
        try:
            answer = self._link.ask({"id": 1, "request": request}, ANSWER_SECONDS)
        except BaseException as error:
            # A late answer could be taken for that of the next request.
            self.close()
            if isinstance(error, Unreachable):
                raise Unreachable(f"cannot reach the show: {error}") from None
            raise
        match answer:
            case {"Answer": {"outcome": {"Ok": value}}}:
                return value
            case {"Answer": {"outcome": {"Err": message}}}:
                raise Error(message)
        raise Error("the show answered another question")


def _finite(number: float) -> float:
    """The show takes its commands as JSON, which has no other numbers."""
    if not math.isfinite(number):
        raise Error(f"expected a finite number, not {number}")
    return float(number)


def connect_show(*, cluster: str | os.PathLike[str] | None = None, pid: int | None = None) -> Show:
    """Returns the show that runs: this user's on this machine or, failing that, the one in the cluster.

    `cluster` is a folder of credentials, by default `CYCLORAMA_CLUSTER`. If several shows run, `pid` chooses one by its
    coordinator's process.
    """
    shows = [show for show in _dial.local_shows() if pid in (None, show.pid)]
    folder = os.environ.get("CYCLORAMA_CLUSTER") if cluster is None else cluster
    if folder and not shows:
        shows = [show for show in _dial.Cluster(folder).shows() if pid in (None, show.pid)]
    if not shows:
        raise Unreachable('no such show runs; "cyclorama view" starts one')
    if len(shows) > 1:
        pids = ", ".join(str(show.pid) for show in shows)
        raise Error(f"several shows run, as the processes {pids}; choose one with pid")
    return Show(shows[0].dial())
