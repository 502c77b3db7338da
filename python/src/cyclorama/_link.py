"""The calling end of a link: ordered CBOR messages, and word of the other end's death.

It is the twin of crates/cluster/src/link, which gives the reasons for its settings.
"""

import contextlib
import json
import queue
import re
import secrets
import threading
import weakref
from typing import Any

import cbor2
import zenoh

from . import _proof
from ._errors import Unreachable

VERSION = 1
PATIENCE = 3.5
PART_BYTES = 63_000
SETTINGS = {
    "mode": "client",
    "scouting/multicast/enabled": False,
    "scouting/gossip/enabled": False,
    "open/return_conditions/connect_scouted": False,
    "open/return_conditions/declares": False,
    "connect/timeout_ms": 0,
    "transport/shared_memory/enabled": False,
    "transport/unicast/qos/enabled": False,
    "transport/unicast/open_timeout": int(PATIENCE * 1000),
    "transport/link/tx/lease": 1000,
    "transport/link/tx/keep_alive": 4,
    "transport/link/tx/queue/congestion_control/block/wait_before_close": 500_000,
    "transport/link/tx/queue/size/data": 16,
    "transport/link/tls/enable_mtls": True,
    "transport/link/tls/verify_name_on_connect": True,
}


class Absent(Unreachable):
    """Nobody answers there now, but may later."""


class Rejected(Absent):
    """No link came about with that endpoint."""


class Unproven(Rejected):
    """What answers there has not proved that it is a member."""


def _close(session: zenoh.Session) -> None:
    with contextlib.suppress(zenoh.ZError):
        session.close()  # type: ignore[no-untyped-call]


def _cause(error: zenoh.ZError) -> str:
    """Without the places in Zenoh's source, and the system's numbers."""
    return re.sub(r" at (?:(?! at ).)*?\.rs:\d+\.?| \(os error \d+\)", "", str(error))


class Link:
    def __init__(self, endpoint: str, word: str, settings: dict[str, str], verifier: _proof.Verifier | None) -> None:
        """Returns once the door has said its `word` and satisfied the `verifier`, so a false one is told nothing."""
        config = zenoh.Config()
        for key, value in {**SETTINGS, **settings, "connect/endpoints": [endpoint]}.items():
            config.insert_json5(key, json.dumps(value))
        try:
            self._session = zenoh.open(config)
        except zenoh.ZError as error:
            raise Rejected(_cause(error)) from None
        self.close = weakref.finalize(self, _close, self._session)
        caller = secrets.randbits(64)
        self._key = f"in/{caller}"
        # `None` says that the door has gone.
        messages: queue.SimpleQueue[bytes | None] = queue.SimpleQueue()
        doors: queue.SimpleQueue[bool] = queue.SimpleQueue()
        parts: list[bytes] = []
        # Zenoh calls again by itself when a link is lost, and whoever answers then has proved nothing.
        self._is_gone = is_gone = threading.Event()
        is_trusted = threading.Event()

        def hear(sample: zenoh.Sample) -> None:
            if is_trusted.is_set() and not is_gone.is_set() and str(sample.key_expr) == f"out/{caller}/{word}":
                parts.append(sample.payload.to_bytes())
                if sample.attachment is None:
                    messages.put(b"".join(parts))
                    parts.clear()

        def watch(sample: zenoh.Sample) -> None:
            if sample.kind == zenoh.SampleKind.PUT:
                doors.put(str(sample.key_expr) == f"door/{VERSION}/{word}")
            else:
                is_gone.set()
                messages.put(None)

        # They only enqueue, so they need no threads of their own, which would keep the program from ending.
        on_message, on_door = (zenoh.handlers.Callback(callback, indirect=False) for callback in (hear, watch))
        self._messages = messages
        self._declared = (
            self._session.declare_subscriber(f"out/{caller}/*", on_message),
            self._session.liveliness().declare_token(f"caller/{caller}"),
            self._session.liveliness().declare_subscriber("door/*/*", on_door, history=True),
        )
        try:
            is_right_door = doors.get(timeout=PATIENCE)
        except queue.Empty:
            is_right_door = False
        if not is_right_door:
            self.close()
            raise Absent("another process, or another release of Cyclorama, answers there")
        if verifier and not verifier.accepts(self._ask_for_proof(verifier.challenge)):
            self.close()
            raise Unproven("does not prove that it is of this cluster; it is an impostor, or an older release")
        is_trusted.set()

    def _ask_for_proof(self, challenge: bytes) -> bytes:
        """The door's answer, which is empty if none comes."""
        with contextlib.suppress(zenoh.ZError):
            unmerged = zenoh.ConsolidationMode.NONE
            reply = self._session.get(_proof.KEY, payload=challenge, consolidation=unmerged, timeout=PATIENCE).recv()
            if reply.ok:
                return reply.ok.payload.to_bytes()
        return b""

    def ask(self, message: Any, timeout: float | None) -> Any:
        """Sends a message, and returns the next that comes."""
        data = cbor2.dumps(message)
        try:
            for start in range(0, len(data), PART_BYTES):
                if self._is_gone.is_set():
                    raise Absent("it has gone away")
                part, more = data[start : start + PART_BYTES], b"+" if start + PART_BYTES < len(data) else None
                block = zenoh.CongestionControl.BLOCK
                self._session.put(self._key, part, congestion_control=block, express=True, attachment=more)
            answer = self._messages.get(timeout=timeout)
        except zenoh.ZError as error:
            raise Absent(f"its link failed: {_cause(error)}") from None
        except queue.Empty:
            raise Unreachable(f"it did not answer within {timeout} s") from None
        if answer is None:
            raise Absent("it has gone away")
        return cbor2.loads(answer)
