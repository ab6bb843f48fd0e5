"""The real server and command, from target/debug or the folder in WAVESMITH_TEST_PROGRAMS."""

import contextlib
import os
import re
import signal
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import pytest
from grpc_tools import protoc

ROOT = Path(__file__).resolve().parents[3]
PROGRAMS = Path(
    os.environ.get("WAVESMITH_TEST_PROGRAMS", ROOT / "target/debug")
).resolve()

# Stubs as a user generates them. They are on the path before the package is imported.
STUBS = tempfile.TemporaryDirectory(prefix="wavesmith-")
protos = map(str, ROOT.glob("proto/wavesmith/v1/*.proto"))
assert (
    protoc.main(["protoc", f"-I{ROOT}/proto", f"--python_out={STUBS.name}", *protos])
    == 0
)
sys.path.append(STUBS.name)


class Server:
    """A `wavesmithd` with a cache of its own. `url` is on loopback, and `unix_url` a socket."""

    programs = PROGRAMS

    def __init__(self, folder, arguments):
        self.folder = folder
        self.arguments = [str(argument) for argument in arguments]
        self.url = "http://127.0.0.1:0"
        self.unix_url = f"unix:{folder}/server.sock"

    def start(self):
        """Also starts it again after `kill`, at the same addresses."""
        log = self.folder / "server.log"
        command = [
            PROGRAMS / "wavesmithd",
            "--cache-dir",
            self.folder / "cache",
            *self.arguments,
        ]
        command += [
            "--listen",
            self.unix_url,
            "--listen",
            self.url.partition("://")[2],
        ]
        with log.open("w") as output:
            self.process = subprocess.Popen(
                command, stdin=subprocess.DEVNULL, stdout=output, stderr=output
            )
        deadline = time.monotonic() + 60
        while not (
            found := re.search(
                r"wavesmith::listening.*(https?://[\d.:]+)\D", log.read_text()
            )
        ):
            assert self.process.poll() is None and time.monotonic() < deadline, (
                log.read_text()
            )
            time.sleep(0.01)
        self.url = found[1]

    def kill(self):
        self.process.kill()
        self.process.wait()

    @contextlib.contextmanager
    def frozen(self):
        """The system still accepts connections for it, but it answers nothing."""
        self.process.send_signal(signal.SIGSTOP)
        os.waitpid(self.process.pid, os.WUNTRACED)
        try:
            yield
        finally:
            self.process.send_signal(signal.SIGCONT)


@pytest.fixture(scope="session")
def root():
    """The top of the repository."""
    return ROOT


@pytest.fixture(scope="session")
def programs():
    """The folder of `wavesmith` and `wavesmithd`."""
    assert (PROGRAMS / "wavesmithd").exists(), "run `cargo build` first"
    return PROGRAMS


@pytest.fixture(scope="session")
def saxpy():
    return (ROOT / "examples/saxpy.ll").read_text()


@pytest.fixture(autouse=True)
def runtime_dir(programs, monkeypatch):
    """Keeps every test, and its subprocesses, away from the user's own server, cache and LLVMs."""
    for name in [name for name in os.environ if name.startswith("WAVESMITH_")]:
        monkeypatch.delenv(name)
    monkeypatch.setenv("WAVESMITH_FIND_LLVM", "22")
    monkeypatch.setenv("RUSTUP_HOME", "/absent")
    # Not under tmp_path, which can be too long for a socket.
    with tempfile.TemporaryDirectory(prefix="wavesmith-") as folder:
        runtime = Path(folder, "run")
        monkeypatch.setenv("WAVESMITH_RUNTIME_DIR", str(runtime))
        monkeypatch.setenv("WAVESMITH_CACHE_DIR", f"{folder}/cache")
        monkeypatch.setenv("WAVESMITH_COMMAND", str(programs / "wavesmith"))
        yield runtime
        if runtime.exists():
            stop = [programs / "wavesmith", "stop"]
            environment = {"WAVESMITH_RUNTIME_DIR": str(runtime)}
            subprocess.run(stop, env=environment, capture_output=True, timeout=60)


@pytest.fixture
def start_server(runtime_dir):
    """Starts a server with the given flags, for the length of the test."""
    with contextlib.ExitStack() as cleanup:

        def start(*arguments):
            server = Server(Path(tempfile.mkdtemp(dir=runtime_dir.parent)), arguments)
            cleanup.callback(server.kill)
            server.start()
            return server

        yield start


@pytest.fixture
def engine():
    """The major version of the server's default engine. A test may parametrize it."""
    return 22


@pytest.fixture
def server(start_server, engine):
    newer = ["--llvm-library", ROOT / ".tools/llvm23/lib/libLLVM.so.23.1"]
    return start_server("--allow-client-stores", *(newer if engine == 23 else []))
