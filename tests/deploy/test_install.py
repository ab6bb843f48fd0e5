"""The script that installs LLVM 23 for one user."""

import json
import sys
from pathlib import Path

from support import EXAMPLE, ROOT, run

TOOLS = ("bash", "mkdir", "mktemp", "mv", "rm")


def test_it_needs_no_conda_program_and_the_server_finds_the_result(
    programs: Path, tmp_path: Path
) -> None:
    path = tmp_path / "bin"
    path.mkdir()
    for tool in TOOLS:
        (path / tool).symlink_to(run("which", tool))
    (path / "python3").symlink_to(Path(sys.executable).resolve())
    env = {"XDG_DATA_HOME": tmp_path / "data", "PATH": path}
    run(ROOT / "scripts/install-llvm", env=env)
    assert [each.name for each in (tmp_path / "data/wavesmith").iterdir()] == ["llvm23"]

    env |= {"HOME": tmp_path, "WAVESMITH_RUNTIME_DIR": tmp_path / "run"}
    env["WAVESMITH_CACHE_DIR"] = tmp_path / "cache"
    command = (programs / "wavesmith", "compile", EXAMPLE, "--gpu", "gfx942")
    try:
        report = run(*command, "-o", tmp_path / "out", "--report", "-", env=env)
    finally:
        run(programs / "wavesmith", "stop", env=env)
    assert json.loads(report)["compiler"]["llvm_major"] == 23
