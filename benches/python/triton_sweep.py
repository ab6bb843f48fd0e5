"""Times a Triton autotune sweep with and without Wavesmith, and prints Markdown.

    python benches/python/triton_sweep.py target/release .tools/triton-*/bin/python

Each time is that of a whole process with an empty Triton cache. The server is running, and for
the cold job its caches are empty. Its engines are LLVM 22 and those in
WAVESMITH_LLVM_LIBRARY.
"""

import argparse
import contextlib
import json
import os
import re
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
PACKAGE = HERE.parents[1] / "client/python/src"
ALONE, COLD, SECOND = "Triton alone", "Wavesmith, cold", "Wavesmith, second process"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("programs", type=Path, help="the folder that holds wavesmithd")
    parser.add_argument(
        "interpreters",
        nargs="+",
        help="Pythons that have Triton and the client's needs",
    )
    parser.add_argument("--runs", type=int, default=3)
    parser.add_argument("--configurations", type=int, default=20)
    parser.add_argument(
        "--keep-optimizer", action="store_true", help="run Triton's optimiser"
    )
    arguments = parser.parse_args()
    if arguments.runs < 1 or not 1 <= arguments.configurations <= 20:
        parser.error("it takes at least one run, and 1 to 20 configurations")

    seconds: dict[tuple[str, str], list[float]] = defaultdict(list)
    results: dict[tuple[str, str], Any] = {}
    for python in arguments.interpreters:
        # Brings Triton's libraries into the page cache, which the first job would else pay for.
        sweep(python, ["--configurations=1"])
    for run in range(arguments.runs):
        for python in arguments.interpreters:
            with server(arguments.programs) as url:
                # Triton alone goes first and last in turn, so that drift favours neither.
                for job in (COLD, SECOND, ALONE) if run % 2 else (ALONE, COLD, SECOND):
                    flags = [f"--configurations={arguments.configurations}"]
                    flags += [f"--server={url}"] * (job != ALONE)
                    flags += ["--keep-optimizer"] * arguments.keep_optimizer
                    elapsed, results[python, job] = sweep(python, flags)
                    seconds[python, job].append(elapsed)
                    print(f"{python}: {job}: {elapsed:.2f} s", file=sys.stderr)

    versions = {
        python: results[python, ALONE]["version"] for python in arguments.interpreters
    }
    print(
        f"{arguments.configurations} configurations for gfx942, median of {arguments.runs}.\n"
    )
    print_times(versions, seconds)
    print("\nVGPRs, with spills in brackets.\n")
    print_registers(versions, results)


def sweep(python: str, flags: list[str]) -> tuple[float, Any]:
    with tempfile.TemporaryDirectory() as cache:
        environment = os.environ | {
            "TRITON_CACHE_DIR": cache,
            "PYTHONPATH": str(PACKAGE),
        }
        command = [python, str(HERE / "matmul_sweep.py"), *flags]
        started = time.perf_counter()
        done = subprocess.run(
            command, env=environment, stdout=subprocess.PIPE, check=True
        )
        return time.perf_counter() - started, json.loads(done.stdout)


@contextlib.contextmanager
def server(programs: Path) -> Iterator[str]:
    with tempfile.TemporaryDirectory() as folder:
        log = Path(folder, "log")
        command = [
            programs / "wavesmithd",
            "--listen",
            "127.0.0.1:0",
            "--cache-dir",
            folder,
        ]
        with log.open("w") as sink:
            environment = os.environ | {
                "WAVESMITH_LOG": "info",
                "WAVESMITH_FIND_LLVM": "22",
            }
            process = subprocess.Popen(
                [str(part) for part in command], stderr=sink, env=environment
            )
        try:
            deadline = time.monotonic() + 60
            while not (
                address := re.search(
                    r"listening.*?(127\.0\.0\.1:\d+)\D", log.read_text()
                )
            ):
                if process.poll() is not None or time.monotonic() > deadline:
                    sys.exit(f"the server did not start:\n{log.read_text()}")
                time.sleep(0.05)
            yield f"http://{address[1]}"
        finally:
            process.terminate()
            process.wait()


def print_times(
    versions: dict[str, str], seconds: dict[tuple[str, str], list[float]]
) -> None:
    rows = []
    for python, version in versions.items():
        alone, *others = (
            statistics.median(seconds[python, job]) for job in (ALONE, COLD, SECOND)
        )
        cells = [f"{median:.2f} s ({alone / median:.2f}×)" for median in others]
        rows.append([version, f"{alone:.2f} s", *cells])
    print_table(["Triton", ALONE, COLD, SECOND], rows)


def print_registers(
    versions: dict[str, str], results: dict[tuple[str, str], Any]
) -> None:
    columns = {
        f"{version}{label}": results[python, job]["registers"]
        for python, version in versions.items()
        for job, label in ((ALONE, " alone"), (COLD, " with Wavesmith"))
    }
    rows = [
        [name, *("{} ({})".format(*column[name]) for column in columns.values())]
        for name in next(iter(columns.values()))
    ]
    print_table(["Configuration", *columns], rows)


def print_table(header: list[str], rows: list[list[str]]) -> None:
    for row in (header, ["---"] * len(header), *rows):
        print(f"| {' | '.join(row)} |")


if __name__ == "__main__":
    main()
