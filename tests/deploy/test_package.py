"""The Debian package, alone and under systemd."""

import base64
import json
from collections.abc import Iterator
from pathlib import Path

import pytest
from support import DEBIAN, MICROMAMBA, ROOT, Container, container, wait_for

CONFIG = "/etc/wavesmith/wavesmith.toml"
SOCKET = "/run/wavesmith/server.sock"
SERVER = ("--server", f"unix:{SOCKET}")
EXAMPLE = "/usr/share/doc/wavesmith/examples/saxpy.ll"
MODULE = b"define amdgpu_kernel void @secret() { ret void }"
# Its BLAKE3 digest, in base 64.
DIGEST = "i4uHt73y+uf03Ardhlp/Ewsxs9rfftLwfCtd36lYWfU="
# A mirror may have an authority that only this machine knows.
HOST_AUTHORITIES = (
    *("--volume", "/etc/ssl/certs/ca-certificates.crt:/host.crt:ro"),
    *("--env", "MAMBA_SSL_VERIFY=/host.crt"),
)


def install(host: Container, *packages: str) -> None:
    host.run(
        "apt-get", "install", "-y", "--reinstall", "--no-install-recommends", *packages
    )


def compile_example(host: Container, engine: int, *flags: str) -> None:
    command = ("wavesmith", "compile", EXAMPLE, "--gpu", "gfx942", "-o", "/out")
    report = json.loads(host.run(*command, "--report", "-", *flags))
    assert report["kernels"][0]["name"] == "saxpy"
    assert report["compiler"]["llvm_major"] == engine
    assert host.run("head", "-c4", "/out") == "\x7fELF"
    host.run("rm", "/out")


def test_it_installs_with_only_its_dependencies_and_keeps_an_edited_file(
    package: Path,
) -> None:
    with container("-v", f"{package}:/it.deb:ro", DEBIAN, "sleep", "infinity") as host:
        host.run("apt-get", "update")
        install(host, "/it.deb")
        assert host.run("dpkg", "--verify", "wavesmith") == ""
        compile_example(host, 22)
        host.run("wavesmith", "stop")
        assert "wavesmith cc" in host.run("wavesmith-cc", "--help")
        host.run("wavesmithd", "--config", CONFIG, "--check-config")

        def upgraded(text: str) -> str:
            host.run("sh", "-c", f'echo "$0" >{CONFIG}', text)
            host.run("dpkg", "--install", "/it.deb")
            host.run("wavesmithd", "--config", CONFIG, "--check-config")
            return host.run("cat", CONFIG)

        port = 'listen = ["127.0.0.1:50942"]\n'
        guarded = port + 'tenants.a.tokens = ["0123456789abcdef"]'
        assert upgraded(guarded) == guarded
        assert upgraded(port + "# [tenants.a]\nworkers = 3").startswith(
            f'listen = ["unix:{SOCKET}"]\nlocal-users = "separate"\n'
        )
        host.run("dpkg", "--remove", "wavesmith")
        assert host.run("tail", "-n1", CONFIG) == "workers = 3"
        host.run("dpkg", "--purge", "wavesmith")
        assert (
            host.run("find", "/etc", "/usr", "/var/cache", "-name", "wavesmith*") == ""
        )


@pytest.fixture(scope="module")
def host(package: Path) -> Iterator[Container]:
    """A machine with systemd, the package and LLVM 23. The tests leave the service running."""
    boot = "apt-get update && apt-get install -y --no-install-recommends systemd dbus"
    # Docker's cgroup mounts are read-only, so systemd makes its own, of this container's groups.
    boot += " && umount -R /sys/fs/cgroup && exec /lib/systemd/systemd"
    flags = [
        "--cap-add",
        "SYS_ADMIN",
        "--cgroupns",
        "private",
        "--env",
        "container=docker",
    ]
    flags += ["--tmpfs", "/run", "--volume", f"{package}:/it.deb:ro"]
    flags += ["--volume", f"{ROOT}/.tools/grpcurl/bin/grpcurl:/usr/bin/grpcurl:ro"]
    with container(*flags, *HOST_AUTHORITIES, MICROMAMBA, "sh", "-c", boot) as host:
        wait_for(
            "systemd",
            lambda: (
                host.attempt("systemctl", "is-active", "dbus.socket").returncode == 0
            ),
        )
        settings = "WAVESMITH_METRICS_LISTEN=127.0.0.1:9464"
        host.run("sh", "-c", f"echo {settings} >/etc/default/wavesmith")
        install(host, "/it.deb")
        host.run("wavesmith-install-llvm", "--system")
        host.run("systemctl", "restart", "wavesmith")
        wait_for("the server", lambda: " 200 " in host.get("/ready"))
        yield host


def test_a_user_can_neither_probe_for_nor_fetch_anothers_module(
    host: Container,
) -> None:
    def is_hit(user: str) -> bool:
        job = (EXAMPLE, "--gpu", "gfx90a", "-o", "/dev/null", "--report", "-")
        report = host.run(
            "runuser", "-u", user, "--", "wavesmith", "compile", *SERVER, *job
        )
        stats = json.loads(report)["stats"]
        return bool(stats["cached"] or not stats["units_compiled"])

    def reply(user: str, **module: str) -> dict[str, object]:
        request = json.dumps({"target": "gfx942", "module": module})
        call = ("-d", request, f"unix://{SOCKET}", "wavesmith.v1.Compiler/Compile")
        return dict(
            json.loads(
                host.run("runuser", "-u", user, "--", "grpcurl", "-plaintext", *call)
            )
        )

    for user in ("first", "second"):
        host.run("useradd", "--create-home", user)
    assert [is_hit(user) for user in ("first", "first", "second")] == [
        False,
        True,
        False,
    ]

    output = reply("first", data=base64.b64encode(MODULE).decode())["output"]
    assert reply("first", digest=DIGEST)["output"] == output
    refused = reply("second", digest=DIGEST)
    assert refused["missing"] == [DIGEST] and "output" not in refused
    assert host.attempt("bash", "-c", ": </dev/tcp/127.0.0.1/50942").returncode


def test_a_server_without_flags_keeps_users_apart_on_loopback(host: Container) -> None:
    def is_hit(user: str) -> bool:
        job = (EXAMPLE, "--gpu", "gfx90a", "-o", "/dev/null", "--report", "-")
        server = ("--server", "http://127.0.0.1:50942")
        report = host.run(
            "runuser", "-u", user, "--", "wavesmith", "compile", *server, *job
        )
        return not json.loads(report)["stats"]["units_compiled"]

    def may_store(user: str, address: str) -> bool:
        call = ("-d", "{}", address, "wavesmith.v1.Compiler/Store")
        tried = host.attempt(
            "runuser", "-u", user, "--", "grpcurl", "-plaintext", *call
        )
        assert not tried.returncode or "PermissionDenied" in tried.stderr
        return not tried.returncode

    for user in ("owner", "guest", "other"):
        host.run("useradd", "--create-home", user)
    host.run("systemd-run", "--unit=bare", "--uid=owner", "wavesmithd")
    try:
        probe = ("bash", "-c", ": </dev/tcp/127.0.0.1/50942")
        wait_for("the port", lambda: not host.attempt(*probe).returncode)
        users = ("owner", "root", "guest", "guest", "other")
        assert [is_hit(user) for user in users] == [False, True, False, True, False]
        # At a port, the user may be a proxy's.
        assert not may_store("guest", "127.0.0.1:50942")
        assert may_store("guest", f"unix://{SOCKET}")
    finally:
        host.run("systemctl", "stop", "bare")


def test_the_sandbox_is_enforced_under_the_hardened_unit(host: Container) -> None:
    verdict = host.attempt("systemd-analyze", "verify", "wavesmith.service")
    assert (verdict.returncode, verdict.stderr) == (0, "")
    host.run("systemd-analyze", "security", "--threshold=20", "wavesmith.service")
    assert host.run("systemctl", "is-enabled", "wavesmith") == "enabled"

    def unit(name: str) -> str:
        return host.run("systemctl", "show", "--value", "--property", name, "wavesmith")

    assert host.sandbox() == {"seccomp", "landlock"}
    compile_example(host, 23, *SERVER)
    assert host.run("find", "/var/cache/wavesmith", "-type", "f", "-user", "wavesmith")
    # systemd skips what a container does not allow, so see that it confined the server.
    server = f"/proc/{unit('MainPID')}"
    assert host.run("stat", "--format=%U", server) == "wavesmith"
    assert "CapBnd:\t0000000000000000" in host.run("cat", f"{server}/status")
    assert (
        host.run("findmnt", "-F", f"{server}/mountinfo", "-no", "VFS-OPTIONS", "/")[:2]
        == "ro"
    )

    host.run("systemctl", "set-property", "wavesmith", "MemoryMax=2G")
    host.run("systemctl", "restart", "wavesmith")
    wait_for("the server", lambda: " 200 " in host.get("/ready"))
    assert host.metrics()["wavesmith_memory_limit_bytes"] == 2 << 30

    host.run("systemctl", "stop", "wavesmith")
    assert (unit("Result"), unit("ExecMainStatus")) == ("success", "0")
    host.run("systemctl", "start", "wavesmith")
    wait_for("the server", lambda: " 200 " in host.get("/ready"))
