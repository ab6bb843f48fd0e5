"""The wheel, in a container that has only Python and no network."""

import json
from pathlib import Path

from support import PYTHON, ROOT, container, run


def test_the_command_and_the_triton_example_work_from_the_wheel_alone(
    programs: Path,
) -> None:
    wheel = run(ROOT / "scripts/wheel", env={"WAVESMITH_PROGRAMS": programs})
    name = wheel.rpartition("/")[2]
    (triton,) = ROOT.glob(".tools/triton-latest/lib/*/site-packages/triton")
    flags = ["--network", "none", "--env", "PATH=/venv/bin:/usr/bin:/bin"]
    flags += ["-v", f"{wheel}:/{name}:ro", "-v", f"{ROOT}/examples:/examples:ro"]
    # Triton finds its backends through its package's metadata.
    for folder in triton.parent.glob("triton*"):
        flags += ["-v", f"{folder}:/triton/{folder.name}:ro"]
    with container(*flags, PYTHON, "sleep", "infinity") as host:
        host.run("python3", "-m", "venv", "/venv")
        host.run("pip", "install", "--no-index", f"/{name}")

        command = (
            "wavesmith",
            "compile",
            "/examples/saxpy.ll",
            "--gpu=gfx942",
            "-o",
            "/out",
        )
        for engine, choice in [(23, []), (22, ["--llvm=22"])]:
            report = json.loads(host.run(*command, "--report=-", *choice))
            assert report["compiler"]["llvm_major"] == engine
        host.run("wavesmith", "stop")

        # The package finds the command although the environment is not active.
        example = ("/venv/bin/python", "/examples/triton/softmax.py")
        variables = (
            "env",
            "PATH=/usr/bin:/bin",
            "PYTHONPATH=/triton",
            "WAVESMITH_STRICT=1",
        )
        first = host.run(*variables, "TRITON_CACHE_DIR=/first", *example)
        second = host.run(*variables, "TRITON_CACHE_DIR=/second", *example)
        assert ": miss" in first and ": hit" in second and "VGPRs" in second

        check = "import sys, triton; print('wavesmith.triton' in sys.modules)"
        assert (
            host.run(*variables, "WAVESMITH_TRITON=1", example[0], "-c", check)
            == "True"
        )
