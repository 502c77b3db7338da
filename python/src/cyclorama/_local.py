"""A renderer that this program has started for itself."""

import contextlib
import math
import os
import secrets
import shutil
import subprocess
import sys
import tempfile
import weakref
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import IO

from . import _dial
from ._errors import Error, Unreachable
from ._link import Link

# PyVista's, so that a camera gives the same picture here as there.
VIEW_ANGLE = 30.0
# A renderer takes at most half as long to end by itself.
END_SECONDS = 10.0
LOG_BYTES = 2000

_SITE = """version = 1

[[node]]
name = "python"

[[display]]
name = "python"
node = "python"
size = [{width}, {height}]
screen.lower_left = [{left}, {bottom}, -1]
screen.lower_right = [{right}, {bottom}, -1]
screen.upper_left = [{left}, {top}, -1]
"""


@dataclass(frozen=True)
class Settings:
    size: tuple[int, int]
    site: str | None
    has_windows: bool
    arguments: Sequence[str]


def has_display() -> bool:
    return bool(os.environ.get("DISPLAY") or os.environ.get("WAYLAND_DISPLAY"))


def find_program() -> str:
    if named := os.environ.get("CYCLORAMA_PROGRAM"):
        if program := shutil.which(named):
            return os.path.abspath(program)
        raise Error(f"CYCLORAMA_PROGRAM is {named!r}, which is no program")
    # A notebook's kernel often lacks the PATH of the user's shell.
    cargo = Path(os.environ.get("CARGO_HOME") or os.path.expanduser("~/.cargo"), "bin")
    if program := shutil.which(
        "cyclorama", path=os.pathsep.join([*os.get_exec_path(), f"{sys.prefix}/bin", str(cargo)])
    ):
        return os.path.abspath(program)
    raise Error(
        'the program "cyclorama" is not installed, and this package draws with it. Install its Debian package, or run '
        '"cargo install --locked --path crates/cli" in a clone of Cyclorama; docs/installing.md there has the details. '
        "If it is installed, set CYCLORAMA_PROGRAM to its path"
    )


def _end(process: subprocess.Popen[bytes], log: IO[bytes]) -> None:
    if process.stdin:
        process.stdin.close()
    try:
        process.wait(END_SECONDS)
    except subprocess.TimeoutExpired:
        process.kill()
        process.wait()
    log.close()


class LocalRenderer:
    """Its process starts when it is first dialled. That process ends when its standard input is closed, which the
    system does however this program ends."""

    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        # No other program finds it by chance.
        self.name = f"python-{secrets.token_hex(6)}"
        self._process: subprocess.Popen[bytes] | None = None

    def dial(self) -> Link:
        """Says once that the process has ended. The next call starts another."""
        process = self._process or self._start()
        if (code := process.poll()) is None:
            return _dial.local(self.name)
        start = max(0, os.fstat(self._log.fileno()).st_size - LOG_BYTES)
        log = os.pread(self._log.fileno(), LOG_BYTES, start).decode(errors="replace").strip()
        self.stop()
        raise Unreachable("its window was closed" if code == 0 else f"it has ended with the code {code}:\n{log}")

    def is_running(self) -> bool:
        return self._process is not None and self._process.poll() is None

    def wait(self) -> None:
        """Waits until the user has closed its window."""
        if self._process and self._process.wait() == 0:
            self.stop()

    def stop(self) -> None:
        if self._process:
            self._process = None
            self._finalizer()

    def _start(self) -> subprocess.Popen[bytes]:
        settings = self.settings
        # Without windows, it draws one frame for each commit, and takes no processor time in between.
        mode = ["view"] if settings.has_windows else ["render", "--frames", str(2**62)]
        command = [find_program(), "graph", *mode, "--name", self.name, "--end-with-stdin", *settings.arguments]
        self._log = tempfile.TemporaryFile()  # noqa: SIM115
        with tempfile.TemporaryFile("w") as site:
            site.write(_site_text(*settings.size))
            site.flush()
            self._process = subprocess.Popen(
                [*command, "--site", settings.site or f"/dev/fd/{site.fileno()}"],
                stdin=subprocess.PIPE,
                stdout=self._log,
                stderr=self._log,
                pass_fds=[site.fileno()],
                env={name: value for name, value in os.environ.items() if name != "CYCLORAMA_CLUSTER"},
                # Ctrl-C and a notebook's interrupt go to a whole group of processes, and are not meant for this one.
                start_new_session=True,
            )
        self._finalizer = weakref.finalize(self, _end, self._process, self._log)
        _started.add(self)
        return self._process

    def _forget(self) -> None:
        if self._process and self._process.stdin:
            self._finalizer.detach()
            with contextlib.suppress(OSError):
                self._process.stdin.close()
        self._process = None


def _site_text(width: int, height: int) -> str:
    top = math.tan(math.radians(VIEW_ANGLE / 2))
    right = top * width / height
    return _SITE.format(width=width, height=height, left=-right, right=right, bottom=-top, top=top)


_started: weakref.WeakSet[LocalRenderer] = weakref.WeakSet()


def _forget_all() -> None:
    """A forked worker must neither keep its parent's renderers alive, nor end them."""
    for renderer in _started:
        renderer._forget()


os.register_at_fork(after_in_child=_forget_all)
