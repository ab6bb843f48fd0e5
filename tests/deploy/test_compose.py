"""The Compose stack, as its clients see it. The tests share one stack, and leave it healthy."""

import csv
import json
import os
import socket
import ssl
import struct
import time
from collections.abc import Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import pytest
from support import (
    CORPUS,
    DEPLOY,
    EXAMPLE,
    SERVICES,
    Container,
    Result,
    Word,
    attempt,
    container,
    run,
    wait_for,
)

REPLICAS = ("replica-1", "replica-2")
GIB = 1 << 30


@dataclass(frozen=True)
class Stack:
    programs: Path
    image: str
    secrets: Path

    def compose(self, *arguments: Word) -> str:
        has_plugin = attempt("docker", "compose", "version").returncode == 0
        settings: dict[str, Word] = {
            "COMPOSE_PROJECT_NAME": f"wavesmith-test-{os.getpid()}",
            "COMPOSE_HTTP_TIMEOUT": "300",
            "WAVESMITH_IMAGE": self.image,
            "HAPROXY_IMAGE": SERVICES,
            "VALKEY_IMAGE": SERVICES,
            "SECRETS": self.secrets,
            "PUBLISH": "127.0.0.1:",
            "REPLICA_CPUS": "1",
            "REPLICA_MEMORY": "3g",
        }
        program = ["docker", "compose"] if has_plugin else ["docker-compose"]
        return run(
            *program, "-f", DEPLOY / "compose/compose.yaml", *arguments, env=settings
        )

    def __getitem__(self, service: str) -> Container:
        project = f"label=com.docker.compose.project=wavesmith-test-{os.getpid()}"
        name = f"label=com.docker.compose.service={service}"
        return Container(
            run("docker", "ps", "-aq", "--filter", project, "--filter", name)
        )

    def settle(self) -> None:
        for name in REPLICAS:
            health = self[name].inspect
            wait_for(name, lambda: health(".State.Health.Status") == "healthy")  # noqa: B023
        wait_for(
            "the proxy to see both replicas", lambda: self["proxy"].replicas_up() == 2
        )

    def compile(
        self, *arguments: Word, tenant: str = "alpha", scheme: str = "https"
    ) -> Result:
        server = ("--server", f"{scheme}://{self['proxy'].address()}")
        trust = ("--tls-ca", self.secrets / "tls.crt") if scheme == "https" else ()
        token = ("--token-file", self.secrets / "tokens" / tenant)
        return attempt(
            self.programs / "wavesmith", "compile", *server, *trust, *token, *arguments
        )

    def stats(self, module: Path, tenant: str = "alpha") -> dict[str, int]:
        outputs = ("-o", module.with_suffix(".hsaco"), "--report", "-", "-q")
        result = self.compile(module, "--gpu", "gfx942", *outputs, tenant=tenant)
        assert result.returncode == 0, result.stderr
        stats: dict[str, int] = json.loads(result.stdout)["stats"]
        return stats

    def units_compiled(self) -> list[float]:
        return [
            self[name].metrics()["wavesmith_units_compiled_total"] for name in REPLICAS
        ]


@pytest.fixture(scope="module")
def stack(
    programs: Path, image: str, tmp_path_factory: pytest.TempPathFactory
) -> Iterator[Stack]:
    stack = Stack(programs, image, tmp_path_factory.mktemp("compose") / "secrets")
    run(DEPLOY / "compose/make-secrets", "stranger", env={"SECRETS": stack.secrets})
    try:
        stack.compose("up", "--detach")
        stack.settle()
        yield stack
    finally:
        print(stack.compose("logs", "--no-color", "--tail", "20"))
        stack.compose("down", "--volumes", "--timeout", "10")


def write_kernels(path: Path, *values: int) -> Path:
    """A kernel for each value, named after the file so that no other module has it."""
    path.write_text(
        "".join(
            f"define amdgpu_kernel void @{path.stem}_{index}(ptr addrspace(1) %out) {{\n"
            f"  store i32 {value}, ptr addrspace(1) %out\n  ret void\n}}\n"
            for index, value in enumerate(values)
        )
    )
    return path


def corpus_jobs() -> Iterator[list[str]]:
    for folder in (CORPUS, CORPUS / "newer-llvm"):
        with (folder / "MANIFEST.tsv").open() as manifest:
            for row in csv.DictReader(manifest, delimiter="\t", quoting=csv.QUOTE_NONE):
                stage = [] if row.get("stage") == "frontend" else ["--no-opt"]
                yield [
                    str(folder / row["file"]),
                    "--gpu",
                    row["gpu"],
                    "--timeout",
                    "600",
                    *stage,
                ]


def test_the_corpus_compiles_to_the_bytes_of_a_lone_server(
    stack: Stack, tmp_path: Path
) -> None:
    tmp_path.chmod(0o777)
    mounts = ("-v", f"{CORPUS}:{CORPUS}:ro", "-v", f"{tmp_path}:{tmp_path}")
    with container("--read-only", "--network", "none", *mounts, stack.image) as lone:
        wait_for("the lone server", lambda: "wavesmith::listening" in lone.log())

        def compare(number: int, job: list[str]) -> str:
            """Returns the engine, or the code of a refusal that the two agree on."""
            ours, theirs = tmp_path / f"{number}.proxied", tmp_path / f"{number}.direct"
            job = [*job, "-q", "--report", "-", "-o"]
            proxied = stack.compile(*job, ours)
            server = ("--server", "http://127.0.0.1:50942")
            direct = lone.attempt("wavesmith", "compile", *server, *job, theirs)
            assert proxied.returncode == direct.returncode <= 1, (
                proxied.stderr + direct.stderr
            )
            report = json.loads(proxied.stdout)
            if report["refused"]:
                assert proxied.stderr == direct.stderr
                assert Path(job[0]).parent.name == "newer-llvm", proxied.stderr
                return str(report["diagnostics"][0]["code"])
            assert ours.read_bytes() == theirs.read_bytes(), job[0]
            return f"LLVM {report['compiler']['llvm_major']}"

        jobs, before = list(corpus_jobs()), stack.units_compiled()
        with ThreadPoolExecutor(4) as pool:
            outcomes = list(pool.map(compare, range(len(jobs)), jobs))

    # Some of the corpus comes from an LLVM later than 23.
    assert set(outcomes) == {"LLVM 23", "too-new"}
    assert all(
        now > then for now, then in zip(stack.units_compiled(), before, strict=True)
    )


def test_an_edited_module_returns_to_its_replica(stack: Stack, tmp_path: Path) -> None:
    homes = set()
    # With 16 modules, a replica gets none once in some thousands of runs.
    for number in range(16):
        module = tmp_path / f"edited{number}.ll"
        before = stack.units_compiled()
        assert stack.stats(write_kernels(module, 1, 2, 3))["units_compiled"] == 3
        assert stack.stats(write_kernels(module, 1, 2, 4))["units_compiled"] == 1
        work = [
            now - then for now, then in zip(stack.units_compiled(), before, strict=True)
        ]
        assert sorted(work) == [0, 4]
        homes.add(work.index(4))
    assert homes == {0, 1}


def test_one_replica_serves_what_the_other_compiled(
    stack: Stack, tmp_path: Path
) -> None:
    module, before = write_kernels(tmp_path / "moved.ll", 5), stack.units_compiled()
    assert not stack.stats(module)["cached"]
    home, other = REPLICAS if stack.units_compiled()[0] > before[0] else REPLICAS[::-1]
    stack.compose("stop", home)
    try:
        assert stack[home].inspect(".State.ExitCode") == "0"
        assert stack.stats(module)["cached"]
        assert (
            stack[other].metrics()[
                'wavesmith_cache_hits_total{kind="reply",tier="shared"}'
            ]
            > 0
        )
    finally:
        stack.compose("start", home)
        stack.settle()


def test_clients_wait_out_a_time_without_replicas(stack: Stack, tmp_path: Path) -> None:
    stack.compose("kill", *REPLICAS)
    try:
        wait_for("the proxy to notice", lambda: stack["proxy"].replicas_up() == 0)
        result = stack.compile(
            EXAMPLE, "--gpu", "gfx942", "-o", tmp_path, "--retries", "0"
        )
        assert result.returncode == 3 and "no replica answered" in result.stderr
        with ThreadPoolExecutor() as pool:
            job = (EXAMPLE, "--gpu", "gfx942", "-o", tmp_path, "--retries", "60")
            refusals = stack["proxy"].log().count("end=SC")
            waiting = pool.submit(stack.compile, *job)
            wait_for(
                "a retry", lambda: stack["proxy"].log().count("end=SC") > refusals + 1
            )
            stack.compose("start", *REPLICAS)
        assert waiting.result().returncode == 0, waiting.result().stderr
    finally:
        stack.compose("start", *REPLICAS)
        stack.settle()


@contextmanager
def held_call(
    stack: Stack, module: Path, *flags: str
) -> Iterator[tuple[str, Future[Result]]]:
    """A call that waits in a replica whose workers are stopped, and that replica's name."""
    before = stack.units_compiled()
    stack.stats(write_kernels(module, 1))
    home = REPLICAS[stack.units_compiled()[1] > before[1]]
    job = (
        write_kernels(module, 2),
        "--gpu",
        "gfx942",
        "-o",
        module.parent,
        "--timeout",
        "90",
    )
    signal_workers(stack[home], "STOP")
    with ThreadPoolExecutor() as pool:
        call = pool.submit(stack.compile, *job, *flags)
        wait_for("the call", lambda: stack[home].metrics()["wavesmith_queue_depth"])
        yield home, call


def signal_workers(replica: Container, signal: str) -> None:
    script = "cd /proc; kill -$0 $(grep -sl ^wavesmith-llvm [0-9]*/comm | cut -d/ -f1)"
    replica.run("bash", "-ec", script, signal)


def test_a_call_leaves_a_frozen_replica(stack: Stack, tmp_path: Path) -> None:
    with held_call(stack, tmp_path / "frozen.ll") as (home, call):
        run("docker", "pause", stack[home].id)
        try:
            result = call.result(timeout=30)
            assert result.returncode == 0, result.stderr
            assert "end=D" in stack["proxy"].log()
        finally:
            run("docker", "unpause", stack[home].id)
            stack.compose("restart", "--timeout", "0", home)
            stack.settle()


def test_a_draining_replica_keeps_its_calls(stack: Stack, tmp_path: Path) -> None:
    with (
        held_call(stack, tmp_path / "drained.ll", "--retries", "0") as (home, call),
        ThreadPoolExecutor() as pool,
    ):
        stopped = pool.submit(stack.compose, "stop", "--timeout", "60", home)
        try:
            wait_for("the proxy to notice", lambda: stack["proxy"].replicas_up() == 1)
            wait_for(
                "the delay",
                lambda: (
                    '"event":"closed"'
                    in stack[home].log().rpartition('"event":"starting"')[2]
                ),
            )
            # Time for three more checks.
            time.sleep(3)
            assert not call.done(), call.result().stderr
            signal_workers(stack[home], "CONT")
            assert call.result().returncode == 0, call.result().stderr
        finally:
            stopped.result()
            stack.compose("start", home)
            stack.settle()


def test_the_proxy_offers_a_wide_window(stack: Stack) -> None:
    settings, initial_window_size = 4, 4
    context = ssl.create_default_context(cafile=stack.secrets / "tls.crt")
    context.set_alpn_protocols(["h2"])
    host, port = stack["proxy"].address().split(":")
    plain = socket.create_connection((host, int(port)), timeout=30)
    with (
        context.wrap_socket(plain, server_hostname=host) as peer,
        peer.makefile("rb") as frames,
    ):
        peer.sendall(
            b"PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n" + struct.pack(">3xB5x", settings)
        )
        header = frames.read(9)
        assert header[3] == settings
        offered = dict(
            struct.iter_unpack(">HI", frames.read(int.from_bytes(header[:3])))
        )
    assert offered[initial_window_size] == 8 << 20


def test_a_replaced_token_file_needs_no_restart(stack: Stack, tmp_path: Path) -> None:
    tokens, job = stack.secrets / "tokens", (EXAMPLE, "--gpu", "gfx942", "-o", tmp_path)
    (tokens / "beta").rename(tokens / "revoked")
    run(DEPLOY / "compose/make-secrets", env={"SECRETS": stack.secrets})
    wait_for(
        "the new token", lambda: stack.compile(*job, tenant="beta").returncode == 0
    )
    wait_for(
        "a refusal",
        lambda: "Unauthenticated" in stack.compile(*job, tenant="revoked").stderr,
    )


def test_tenants_need_their_tokens_and_share_nothing(
    stack: Stack, tmp_path: Path
) -> None:
    module = write_kernels(tmp_path / "private.ll", 6)
    for tenant in ("alpha", "beta"):
        assert stack.stats(module, tenant)["units_compiled"] == 1
    refused = stack.compile(
        module, "--gpu", "gfx942", "-o", tmp_path, tenant="stranger"
    )
    assert refused.returncode != 0 and "Unauthenticated" in refused.stderr


def test_the_logs_share_request_ids_and_hold_no_secret(
    stack: Stack, tmp_path: Path
) -> None:
    stack.stats(write_kernels(tmp_path / "logged.ll", 7))
    last = stack["proxy"].log().rpartition("request_id=")[2]
    fields = dict(field.split("=") for field in f"id={last.splitlines()[0]}".split())
    assert fields["id"] in stack[fields["replica"]].log()

    everything = stack.compose("logs", "--no-color")
    everything += run("docker", "inspect", *stack.compose("ps", "-q").split())
    for secret in filter(Path.is_file, stack.secrets.rglob("*")):
        assert secret.read_text().strip() not in everything, secret.name


def test_a_module_cannot_read_a_token(stack: Stack, tmp_path: Path) -> None:
    token = (stack.secrets / "tokens/beta").read_text().strip()
    for name in REPLICAS:
        assert stack[name].sandbox() == {"seccomp", "landlock"}
        assert stack[name].run("cat", "/run/tokens/beta") == token
    module = write_kernels(tmp_path / "including.ll", 8)
    module.write_text(
        'module asm ".incbin \\22/run/tokens/beta\\22"\n' + module.read_text()
    )
    result = stack.compile(module, "--gpu", "gfx942", "-o", "-")
    assert result.returncode == 1 and "/run/tokens/beta" in result.stderr
    assert token not in result.stdout + result.stderr


@pytest.mark.parametrize("service", [*REPLICAS, "proxy", "valkey"])
def test_a_container_is_unprivileged_and_read_only(stack: Stack, service: str) -> None:
    lines = stack[service].run("cat", "/proc/1/status").splitlines()
    status = {
        name: value.split()
        for name, _, value in (line.partition(":") for line in lines)
    }
    assert "0" not in status["Uid"] + status["Gid"]
    assert (int(status["CapBnd"][0], 16), status["NoNewPrivs"]) == (0, ["1"])
    assert (
        "Read-only file system" in stack[service].attempt("touch", "/tmp/file").stderr
    )


def test_a_replica_fits_its_containers_limits(stack: Stack) -> None:
    for name in REPLICAS:
        metrics = stack[name].metrics()
        assert metrics["wavesmith_workers"] == 1
        assert metrics["wavesmith_memory_limit_bytes"] == 3 * GIB


def test_valkey_is_bounded_and_wants_its_password(stack: Stack) -> None:
    valkey, password = (
        stack["valkey"],
        (stack.secrets / "valkey-password").read_text().strip(),
    )
    assert "NOAUTH" in valkey.attempt("valkey-cli", "dbsize").stdout
    memory = valkey.run("valkey-cli", "-a", password, "info", "memory").split()
    assert {f"maxmemory:{GIB}", "maxmemory_policy:allkeys-lru"} <= set(memory)


def test_plain_text_takes_an_override(stack: Stack, tmp_path: Path) -> None:
    job = (EXAMPLE, "--gpu", "gfx942", "-o", tmp_path, "--retries", "0")
    assert stack.compile(*job, scheme="http").returncode == 3
    stack.compose(
        "-f", DEPLOY / "compose/plaintext.yaml", "up", "--detach", "--no-deps", "proxy"
    )
    try:
        stack.settle()
        result = stack.compile(*job, scheme="http")
        assert result.returncode == 0, result.stderr
    finally:
        stack.compose("up", "--detach", "--no-deps", "proxy")
        stack.settle()
