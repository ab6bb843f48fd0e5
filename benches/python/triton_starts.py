"""Times Triton jobs alone, with Wavesmith and with Triton's Redis cache, and prints Markdown.

    python benches/python/triton_starts.py target/release .tools/triton-*/bin/python

Each job is a new process with an empty Triton cache, timed from the end of its imports.
"""

import argparse
import contextlib
import json
import os
import socket
import statistics
import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import Any

HERE = Path(__file__).resolve().parent
RANKS = 8
# Each with the job that it is held against, and its target.
ROWS = {
    "cold": ("alone", "≥ 0.95×"),
    "warm, moved": ("alone", "≥ 10×"),
    "Redis, warm": ("alone", ""),
    "Redis, warm, moved": ("alone", ""),
    "sweep, cold": ("sweep, alone", "≥ 1.7×"),
    "sweep, warm, moved": ("sweep, alone", "≥ 10×"),
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("programs", type=Path, help="the folder of a build")
    parser.add_argument(
        "interpreters", nargs="+", help="Pythons that have Triton and redis"
    )
    parser.add_argument("--runs", type=int, default=3)
    arguments = parser.parse_args()
    for python in arguments.interpreters:
        with tempfile.TemporaryDirectory() as folder:
            bench = Bench(python, arguments.programs.resolve(), Path(folder))
            for run in range(arguments.runs):
                bench.run(alone_first=run % 2 == 0)
            bench.print()


class Bench:
    def __init__(self, python: str, programs: Path, folder: Path) -> None:
        self.python, self.programs, self.folder = python, programs, folder
        self.figures: dict[str, list[Any]] = defaultdict(list)
        (folder / "wavesmith").mkdir()
        (folder / "wavesmith/_native.abi3.so").symlink_to(
            programs / "libwavesmith_python.so"
        )
        (folder / "moved").mkdir()
        (folder / "moved/kernels.py").write_text(
            "# Moved.\n" + (HERE / "kernels.py").read_text()
        )
        # This brings Triton's libraries into the page cache, and notes their digest.
        with self.wavesmith() as on:
            self.job(None, "small", on)

    def run(self, alone_first: bool) -> None:
        def alone() -> None:
            self.job("alone", "model", {})
            self.job("sweep, alone", "sweep", {})

        # Triton alone goes first and last in turn, so that drift favours neither.
        if alone_first:
            alone()
        for prefix, name in [("", "model"), ("sweep, ", "sweep")]:
            with self.wavesmith() as on:
                self.job(f"{prefix}cold", name, on, expect="miss")
                self.job(f"{prefix}warm, moved", name, on, moved=True, expect="hit")
        if not alone_first:
            alone()
        with self.wavesmith() as on:
            self.job("ranks", "model", on, processes=RANKS)
        with self.redis() as on:
            self.job(None, "model", on)
            self.job("Redis, warm", "model", on)
            self.job("Redis, warm, moved", "model", on, moved=True)

    def job(
        self,
        label: str | None,
        name: str,
        variables: dict[str, str],
        moved: bool = False,
        expect: str | None = None,
        processes: int = 1,
    ) -> None:
        command = [
            self.python,
            HERE / "triton_job.py",
            self.folder / "moved" if moved else HERE,
            name,
        ]
        common = (
            os.environ
            | variables
            | {"PYTHONPATH": str(self.folder), "PYTHONWARNINGS": "ignore"}
        )
        jobs: list[Any] = [
            subprocess.Popen(
                command,
                env=common | {"TRITON_CACHE_DIR": tempfile.mkdtemp(dir=self.folder)},
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
            )
            for _ in range(processes)
        ]
        for job in jobs:
            job.stdout.readline()
        for job in jobs:
            job.stdin.close()
        results = [json.loads(job.stdout.read()) for job in jobs]
        outcomes = [outcome for result in results for outcome in result["outcomes"]]
        if any(job.wait() for job in jobs) or (expect and set(outcomes) != {expect}):
            sys.exit(f"{label} went wrong: {outcomes}")
        figure = results[0] | {
            "wall": max(result["wall"] for result in results),
            "cpu": sum(result["cpu"] for result in results),
            "misses": outcomes.count("miss"),
        }
        if label:
            self.figures[label].append(figure)
            print(
                f"{figure['version']}: {label}: {figure['wall']:.2f} s", file=sys.stderr
            )

    @contextlib.contextmanager
    def wavesmith(self) -> Iterator[dict[str, str]]:
        """The user's own server, which is running and has nothing stored."""
        folder = tempfile.mkdtemp(dir=self.folder)
        variables = {
            "WAVESMITH_COMMAND": str(self.programs / "wavesmith"),
            "WAVESMITH_RUNTIME_DIR": f"{folder}/run",
            "WAVESMITH_SERVER": "",
            "WAVESMITH_STRICT": "1",
            "WAVESMITH_TRITON": "1",
        }
        environment = os.environ | variables | {"WAVESMITH_CACHE_DIR": folder}

        def command(word: str) -> None:
            subprocess.run(
                [self.programs / "wavesmith", word],
                env=environment,
                check=True,
                capture_output=True,
            )

        command("start")
        try:
            yield variables | {"WAVESMITH_CACHE_DIR": f"{self.folder}/cache"}
        finally:
            command("stop")

    @contextlib.contextmanager
    def redis(self) -> Iterator[dict[str, str]]:
        with socket.create_server(("127.0.0.1", 0)) as free:
            address = free.getsockname()
        command = [
            "redis-server",
            "--bind",
            address[0],
            "--port",
            str(address[1]),
            "--save",
            "",
        ]
        with subprocess.Popen(
            command, stdout=subprocess.DEVNULL, cwd=self.folder
        ) as process:
            try:
                while process.poll() is None:
                    with (
                        contextlib.suppress(ConnectionError),
                        socket.create_connection(address),
                    ):
                        break
                    time.sleep(0.05)
                yield {
                    "TRITON_CACHE_MANAGER": "triton.runtime.cache:RemoteCacheManager",
                    "TRITON_REMOTE_CACHE_BACKEND": "triton.runtime.cache:RedisRemoteCacheBackend",
                    "TRITON_REDIS_HOST": address[0],
                    "TRITON_REDIS_PORT": str(address[1]),
                }
            finally:
                process.terminate()

    def print(self) -> None:
        def median(label: str, measure: str = "wall") -> float:
            return float(
                statistics.median(each[measure] for each in self.figures[label])
            )

        print(f"\nTriton {self.figures['alone'][0]['version']}:\n")
        print(
            "| job | Triton alone | time | speed-up | target |\n|---|---|---|---|---|"
        )
        for label, (peer, target) in ROWS.items():
            alone, time = median(peer), median(label)
            print(
                f"| {label} | {alone:.2f} s | {time:.2f} s | {alone / time:.2f}× | {target} |"
            )
        together, one = median("ranks", "misses"), median("cold", "misses")
        cpu, wall = (
            median("ranks", it) / median("alone", it) for it in ("cpu", "wall")
        )
        print(
            f"\n{RANKS} processes together compile {together:.0f} kernels, and one {one:.0f}."
        )
        print(
            f"They take {cpu:.2f}× the CPU time of Triton alone, and {wall:.2f}× its time."
        )


if __name__ == "__main__":
    main()
