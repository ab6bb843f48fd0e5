"""Runs programs and containers."""

import os
import re
import subprocess
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
DEPLOY = ROOT / "deploy"
EXAMPLE = ROOT / "examples/saxpy.ll"
CORPUS = (ROOT.parent / "shared/corpus").resolve()

# From make-base-images.
DEBIAN = "wavesmith-test-debian"
MICROMAMBA = "wavesmith-test-micromamba"
PYTHON = "wavesmith-test-python"
SERVICES = "wavesmith-test-services"

Word = str | Path
Result = subprocess.CompletedProcess[str]


def attempt(*command: Word, env: Mapping[str, Word] | None = None) -> Result:
    inherited = {
        name: text for name, text in os.environ.items() if "WAVESMITH_" not in name
    }
    added = {name: str(value) for name, value in (env or {}).items()}
    return subprocess.run(
        command, env=inherited | added, capture_output=True, text=True, timeout=900
    )


def run(*command: Word, env: Mapping[str, Word] | None = None) -> str:
    result = attempt(*command, env=env)
    assert result.returncode == 0, f"{command}\n{result.stdout}\n{result.stderr}"
    return result.stdout.strip()


def wait_for(what: str, is_done: Callable[[], object]) -> None:
    deadline = time.monotonic() + 120
    while not is_done():
        assert time.monotonic() < deadline, f"waited in vain for {what}"
        time.sleep(0.25)


def make_certificate(stem: Path, names: str = "IP:127.0.0.1") -> None:
    """Writes STEM.crt and STEM.key for the names, signed by a new authority in STEM.ca."""
    new = ("openssl", "req", "-x509", "-nodes", "-days", "2", "-newkey", "rsa:2048")
    authority, its_key, key = (
        stem.with_suffix(end) for end in (".ca", ".ca-key", ".key")
    )
    run(
        *new,
        "-subj",
        f"/CN={stem.name} authority",
        "-keyout",
        its_key,
        "-out",
        authority,
    )
    run(
        *(*new, "-subj", f"/CN={stem.name}", "-CA", authority, "-CAkey", its_key),
        *(
            "-addext",
            f"subjectAltName={names}",
            "-addext",
            "basicConstraints=CA:FALSE",
        ),
        *("-keyout", key, "-out", stem.with_suffix(".crt")),
    )
    key.chmod(0o644)


@dataclass(frozen=True)
class Container:
    id: str

    def attempt(self, *command: Word) -> Result:
        return attempt("docker", "exec", self.id, *command)

    def run(self, *command: Word) -> str:
        return run("docker", "exec", self.id, *command)

    def inspect(self, field: str) -> str:
        return run("docker", "inspect", "--format", "{{" + field + "}}", self.id)

    def log(self) -> str:
        result = attempt("docker", "logs", self.id)
        return result.stdout + result.stderr

    def address(self) -> str:
        """Where its gRPC port is published."""
        return run("docker", "port", self.id, "50942")

    def get(self, path: str, port: int = 9464) -> str:
        """The whole HTTP response from its own loopback, or nothing."""
        script = r'exec 3<>/dev/tcp/127.0.0.1/$1; printf "GET $0 HTTP/1.0\r\n\r\n" >&3; cat <&3'
        return self.attempt("bash", "-ec", script, path, str(port)).stdout

    def metrics(self) -> dict[str, float]:
        samples = re.findall(
            r"^(\w+(?:\{.*\})?) (\S+)$", self.get("/metrics"), re.MULTILINE
        )
        return {name: float(value) for name, value in samples}

    def sandbox(self) -> set[str]:
        metrics = self.metrics()
        layers = ("seccomp", "landlock")
        return {
            layer
            for layer in layers
            if metrics[f'wavesmith_sandbox{{layer="{layer}"}}']
        }

    def replicas_up(self) -> float | None:
        """As HAProxy counts them."""
        return self.metrics().get('haproxy_backend_active_servers{proxy="replicas"}')


@contextmanager
def container(*arguments: Word) -> Iterator[Container]:
    started = Container(run("docker", "run", "--detach", *arguments))
    try:
        yield started
    finally:
        print(started.log()[-4000:])
        run("docker", "rm", "--force", "--volumes", started.id)
