"""The Debian package, alone and under systemd."""

import json
from pathlib import Path

from support import DEBIAN, MICROMAMBA, Container, container, wait_for

CONFIG = "/etc/wavesmith/wavesmith.toml"
SERVER = ("--server", "http://127.0.0.1:50942")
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
    example = "/usr/share/doc/wavesmith/examples/saxpy.ll"
    command = ("wavesmith", "compile", example, "--gpu", "gfx942", "-o", "/out")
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
        host.run("wavesmithd", "--config", CONFIG, "--check-config")

        host.run("sed", "-i", "$a workers = 3", CONFIG)
        host.run("dpkg", "--install", "/it.deb")
        host.run("dpkg", "--remove", "wavesmith")
        assert host.run("tail", "-n1", CONFIG) == "workers = 3"
        host.run("dpkg", "--purge", "wavesmith")
        assert (
            host.run("find", "/etc", "/usr", "/var/cache", "-name", "wavesmith*") == ""
        )


def test_the_sandbox_is_enforced_under_the_hardened_unit(package: Path) -> None:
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
        verdict = host.attempt("systemd-analyze", "verify", "wavesmith.service")
        assert (verdict.returncode, verdict.stderr) == (0, "")
        host.run("systemd-analyze", "security", "--threshold=20", "wavesmith.service")
        assert host.run("systemctl", "is-enabled", "wavesmith") == "enabled"

        def unit(name: str) -> str:
            return host.run(
                "systemctl", "show", "--value", "--property", name, "wavesmith"
            )

        wait_for("the server", lambda: " 200 " in host.get("/ready"))
        assert host.sandbox() == {"seccomp", "landlock"}
        compile_example(host, 23, *SERVER)
        assert host.run(
            "find", "/var/cache/wavesmith", "-type", "f", "-user", "wavesmith"
        )
        # systemd skips what a container does not allow, so see that it confined the server.
        server = f"/proc/{unit('MainPID')}"
        assert host.run("stat", "--format=%U", server) == "wavesmith"
        assert "CapBnd:\t0000000000000000" in host.run("cat", f"{server}/status")
        assert (
            host.run("findmnt", "-F", f"{server}/mountinfo", "-no", "VFS-OPTIONS", "/")[
                :2
            ]
            == "ro"
        )

        host.run("systemctl", "set-property", "wavesmith", "MemoryMax=2G")
        host.run("systemctl", "restart", "wavesmith")
        wait_for("the server", lambda: " 200 " in host.get("/ready"))
        assert host.metrics()["wavesmith_memory_limit_bytes"] == 2 << 30

        host.run("systemctl", "stop", "wavesmith")
        assert (unit("Result"), unit("ExecMainStatus")) == ("success", "0")
