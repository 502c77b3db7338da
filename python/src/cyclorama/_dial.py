"""Finding a renderer or a show on this machine or in a cluster. It is the twin of crates/cluster/src/service.rs."""

import base64
import contextlib
import fcntl
import os
import re
import socket
import ssl
import stat
import tomllib
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import blake3

from ._errors import Error
from ._link import PATIENCE, Absent, Link, Rejected, Unproven
from ._proof import Verifier

HUB_PORT = 7440
KNOCKS = 14


class RunningShow(NamedTuple):
    pid: int
    dial: Callable[[], Link]


def _private_folder() -> Path:
    parent = os.environ.get("XDG_RUNTIME_DIR") or os.environ.get("TMPDIR") or "/tmp"
    return Path(parent, f"cyclorama-{os.geteuid()}")


def local_shows() -> list[RunningShow]:
    """A show keeps the claim to its socket locked for as long as it lives."""
    shows = []
    for claim in sorted(_private_folder().glob("control-*.claim")):
        if (pid := re.fullmatch(r"control-([0-9]+)", claim.stem)) and claim.with_suffix("").exists():
            with contextlib.suppress(FileNotFoundError), claim.open("rb") as file:
                try:
                    fcntl.flock(file, fcntl.LOCK_SH | fcntl.LOCK_NB)
                except BlockingIOError:
                    shows.append(RunningShow(int(pid[1]), partial(local, claim.stem)))
    return shows


def local(name: str) -> Link:
    path = _private_folder()
    with contextlib.suppress(FileNotFoundError, Rejected), contextlib.ExitStack() as stack:
        folder = os.open(path, os.O_RDONLY | os.O_DIRECTORY)
        stack.callback(os.close, folder)
        status = os.fstat(folder)
        if status.st_uid != os.geteuid() or status.st_mode & 0o077:
            raise Error(f"{path} is not this user's alone; remove it")
        return Link(f"unixsock-stream//proc/self/fd/{folder}/{name}", "local", {}, None)
    raise Absent("it does not run on this machine, for this user")


class Cluster:
    """A folder of credentials. Its certificate is read anew for each link, so a renewal needs no restart."""

    def __init__(self, folder: str | os.PathLike[str]) -> None:
        self._folder = Path(folder).absolute()
        try:
            settings = tomllib.loads(self._read("cluster.toml").decode("utf-8-sig"))
            version, hub, self._secret = settings["version"], settings["hub"].strip(), settings["secret"]
        except (ValueError, KeyError, AttributeError) as error:
            raise Error(f"{self._folder / 'cluster.toml'} is damaged: {error!r}") from None
        if version != 1:
            raise Error(f"{self._folder / 'cluster.toml'}: this release reads version 1, not {version}")
        self._hub = hub if ":" in hub else f"{hub}:{HUB_PORT}"

    def shows(self) -> list[RunningShow]:
        match self._ask_hub("List"):
            case {"Reply": [_, {"Ok": {"Components": [running, _]}}]}:
                return [
                    RunningShow(component["pid"], partial(self._dial, "the show", "control", component["control"]))
                    for _, component in running
                    if component.get("control")
                ]
        raise Error("the hub answered another question")

    def dial(self, name: str) -> Link:
        match self._ask_hub({"Get": ["*", "services", name]}):
            case {"Reply": [_, {"Ok": {"Parameters": [{"value": str(address)}]}}]}:
                return self._dial("it", f"service/{name}", address)
        raise Absent("the hub has never heard of it")

    def _ask_hub(self, request: Any) -> Any:
        hub = self._dial("the hub", "hub", self._hub)
        try:
            return hub.ask({"Request": [0, request]}, PATIENCE)
        finally:
            hub.close()

    def _dial(self, peer: str, role: str, address: str) -> Link:
        try:
            _knock(address)
        except (OSError, ValueError, OverflowError) as error:
            raise Absent(
                f"{peer} does not answer at {address}, by UDP ({getattr(error, 'strerror', None) or error})"
            ) from None
        authority, member = (base64.b64encode(self._read(name)).decode() for name in ("authority.pem", "member.pem"))
        files = {"root_ca_certificate": authority, "connect_certificate": member, "connect_private_key": member}
        settings = {f"transport/link/tls/{key}_base64": pem for key, pem in files.items()}
        word = blake3.blake3(f"{self._secret}/{role}".encode()).hexdigest()[:32]
        try:
            verifier = Verifier(self._read("authority.pem").decode("utf-8-sig"), address.split(":")[0].lower())
        except (ssl.SSLError, ValueError):
            raise Error(f"{self._folder / 'authority.pem'} is damaged; copy it from another member's folder") from None
        try:
            return Link(f"quic/{address}?multistream=0", word, settings, verifier)
        except Unproven as error:
            raise Rejected(f"what answers at {address} for {peer} {error}") from None
        except Rejected:
            cause = f"{peer} answers at {address}, but no link comes about with the credentials in {self._folder}"
            raise Rejected(f"{cause}, which may be another cluster's or have expired") from None

    def _read(self, name: str) -> bytes:
        path = self._folder / name
        remedy = 'credentials come from "cyclorama cluster init" or "cluster enrol"'
        try:
            # Reading a pipe would wait for a writer.
            if not stat.S_ISREG(path.stat().st_mode):
                raise Error(f"{path} is a folder, a pipe or a device, not a file; {remedy}")
            return path.read_bytes()
        except OSError as error:
            raise Error(f"{path}: {error.strerror}; {remedy}") from None


def _knock(address: str) -> None:
    """Asks for a version of QUIC that does not exist, which any listener answers (RFC 9000, section 6).

    A handshake that is begun with nobody takes long to fail, and may arrive later and hold the door shut.
    """
    host, port = address.split(":")
    family, kind, _, _, far = socket.getaddrinfo(host, int(port), type=socket.SOCK_DGRAM)[0]
    with socket.socket(family, kind) as knocker:
        knocker.connect(far)
        knocker.settimeout(PATIENCE / KNOCKS)
        for _ in range(KNOCKS):
            knocker.send(bytes([0xC0, 0x1A, 0x2A, 0x3A, 0x4A, 8]).ljust(1200, b"\0"))
            with contextlib.suppress(TimeoutError):
                knocker.recv(1500)
                return
    raise TimeoutError("timed out")
