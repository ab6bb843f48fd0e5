"""The summary at exit. The first process to want one keeps a file, to which its children add."""

import atexit
import collections
import contextlib
import os
import sys
import tempfile
from typing import Literal

_VARIABLE = "WAVESMITH_TRITON_TALLY"


class Tally:
    def __init__(self, is_wanted: bool) -> None:
        self._path = _find_or_make() if is_wanted else None

    def add(
        self, event: Literal["hit", "miss", "fallback"], saved: float = 0.0
    ) -> None:
        if self._path is not None:
            # Once the first process has gone, so has the file.
            with contextlib.suppress(OSError):
                descriptor = os.open(self._path, os.O_WRONLY | os.O_APPEND)
                with open(descriptor, "w") as file:
                    file.write(f"{event} {saved}\n")


def _find_or_make() -> str:
    path = os.environ.get(_VARIABLE, "")
    if not os.path.exists(path):
        descriptor, path = tempfile.mkstemp(prefix="wavesmith-")
        os.close(descriptor)
        os.environ[_VARIABLE] = path
        atexit.register(_print, path, os.getpid())
    return path


def _print(path: str, owner: int) -> None:
    if os.getpid() != owner:
        return
    with contextlib.suppress(OSError):
        with open(path) as file:
            events = [line.split() for line in file]
        os.unlink(path)
        counts = collections.Counter(event for event, _ in events)
        saved = sum(float(seconds) for _, seconds in events)
        print(
            f"wavesmith: Triton kernels: {counts['hit']} hits, {counts['miss']} misses, "
            f"{counts['fallback']} fall-backs, {saved:.1f} seconds saved",
            file=sys.stderr,
        )
