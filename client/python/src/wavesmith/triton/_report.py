"""The report on a compiled kernel. The `wavesmith` command makes it, and words it."""

import html
import os
import subprocess
import tempfile
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from wavesmith import Refused, Report, ServerUnavailable, _children, _messages
from wavesmith._endpoint import command


@dataclass(frozen=True, kw_only=True, repr=False)
class KernelReport(Report):
    """A `Report` that prints as `text`, and shows as the page `html` in a notebook."""

    text: str
    html: str = field(compare=False)

    @property
    def occupancy(self) -> int:
        """The waves on one SIMD, with the launch's LDS counted."""
        return self.kernels[0].occupancy

    def __repr__(self) -> str:
        return self.text

    def _repr_html_(self) -> str:
        style = "width: 100%; height: 80vh; border: 0"
        page = html.escape(self.html)
        return (
            f'<iframe sandbox="allow-scripts" style="{style}" srcdoc="{page}"></iframe>'
        )


def report(kernel: Any) -> KernelReport:
    """The findings and the occupancy of a compiled kernel's own code, whoever generated it.

    `kernel` is what a launch, `warmup` or `triton.compile` returns. The server is that of `enable`,
    or else as for `Client`.
    """
    if "hsaco" not in getattr(kernel, "asm", ()):
        raise TypeError(
            "expected a compiled kernel for an AMD GPU, as a launch returns"
        )
    if "llir" not in kernel.asm:
        raise ValueError("the kernel has no IR, since TRITON_STORE_BINARY_ONLY is set")
    metadata = kernel.metadata
    # Only the server's own backend keeps the IR from before the optimiser.
    is_optimised = getattr(metadata, "wavesmith", "hit") in ("hit", "miss")
    flags = [
        f"--gpu={metadata.arch}",
        f"--wavefront-size={metadata.warp_size}",
        f"--dynamic-lds={metadata.shared}",
        "--inline-all",
        *["--no-opt"] * is_optimised,
        *(f"--source-root={folder}" for folder in _source_folders(kernel)),
    ]
    if server := (_children.inherited("TRITON") or {}).get("server"):
        flags.append(f"--server={server}")
    with tempfile.TemporaryDirectory(prefix="wavesmith-") as folder:
        code, facts, page = (Path(folder, name) for name in ("code", "facts", "page"))
        code.write_bytes(kernel.asm["hsaco"])
        flags += [
            f"--code-object={code}",
            f"--report={facts}",
            f"--html={page}",
            "--html-gpus=",
        ]
        try:
            done = subprocess.run(
                [command(), "analyze", "-", "--color=never", *flags],
                input=kernel.asm["llir"].encode(),
                capture_output=True,
                check=False,
            )
        except OSError as error:
            raise ServerUnavailable(
                f"a report needs the `wavesmith` command: {error}"
            ) from None
        text = (done.stderr + done.stdout).decode(errors="replace").rstrip()
        if done.returncode not in (0, 1):
            raise ServerUnavailable(text)
        found = _messages.parse(Report, facts.read_bytes())
        if found.refused:
            raise Refused(found)
        return KernelReport(
            **vars(found), text=text, html=page.read_text(encoding="utf-8")
        )


def _source_folders(kernel: Any) -> list[str]:
    """Where the lines to quote are, if the kernel still knows its function."""
    function = getattr(getattr(kernel.src, "fn", None), "fn", None)
    folder = os.path.dirname(function.__code__.co_filename) if function else ""
    return [folder] if os.path.isdir(folder) else []
