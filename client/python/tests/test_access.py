"""Both clients as users of a shared service: tokens, TLS and a load balancer."""

import asyncio
import contextlib
import logging
import random
import re
import shutil
import socket
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from wavesmith import (
    Access,
    AsyncClient,
    Client,
    HandshakeFailed,
    Job,
    Module,
    Options,
    ServerError,
    ServerUnavailable,
)
from wavesmith._fallback import Fallback, Settings

ELF = b"\x7fELF"
TOKEN = "0123456789abcdef"
BY_ROUTE = "balance hdr(wavesmith-route)\nhash-type consistent"


@pytest.fixture(scope="session")
def pki(tmp_path_factory):
    """A folder with `NAME.pem` and `NAME.key`. `ca` signs `server` and `client`, not `stranger`."""
    folder = tmp_path_factory.mktemp("pki")
    leaf = "-addext basicConstraints=CA:FALSE -addext subjectAltName=IP:127.0.0.1"
    signed = f"{leaf} -CA ca.pem -CAkey ca.key"
    for name, extra in dict(ca="", server=signed, client=signed, stranger=leaf).items():
        command = (
            "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 1 "
            f"-subj /CN={name} -keyout {name}.key -out {name}.pem {extra}"
        )
        subprocess.run(command.split(), cwd=folder, check=True, capture_output=True)
    return folder


@pytest.fixture
def start_tenant(start_server, tmp_path):
    """Starts a server whose one tenant has `TOKEN` and the given limits."""

    def start(*arguments, limits=""):
        config = tmp_path / "wavesmith.toml"
        config.write_text(f'[tenants.alpha]\ntokens = ["{TOKEN}"]\n{limits}')
        return start_server("--config", config, "--workers", 1, *arguments)

    return start


@pytest.fixture
def secure(start_tenant, pki):
    return start_tenant(
        *("--tls-cert", pki / "server.pem", "--tls-key", pki / "server.key"),
        *("--tls-client-ca", pki / "ca.pem"),
    )


@pytest.fixture
def start_proxy(tmp_path):
    """Starts HAProxy with its stock error pages. It logs each call's route to `calls.log`."""
    with contextlib.ExitStack() as cleanup:

        def start(replicas, balance):
            config = tmp_path / "haproxy.cfg"
            config.write_text(
                "global\nmaxconn 100\nlog stdout format raw local0\n"
                "listen farm\nmode http\nbind fd@0 proto h2\nlog global\n"
                "timeout connect 1s\ntimeout client 300s\ntimeout server 300s\n"
                "http-request set-var(txn.route) req.hdr(wavesmith-route)\n"
                'log-format "route=%[var(txn.route)]"\n'
                f"retries 1\noption redispatch 1\n{balance}\n"
                + "".join(
                    f"server replica{number} {each.url.removeprefix('http://')} proto h2\n"
                    for number, each in enumerate(replicas)
                )
            )
            program = shutil.which("haproxy") or "/usr/sbin/haproxy"
            with (
                socket.create_server(("127.0.0.1", 0)) as listener,
                (tmp_path / "calls.log").open("w") as log,
            ):
                command = [program, "-db", "-f", config]
                process = subprocess.Popen(command, stdin=listener, stdout=log)
                cleanup.callback(process.wait)
                cleanup.callback(process.kill)
                return f"http://127.0.0.1:{listener.getsockname()[1]}"

        yield start


def files(saxpy, count, **settings):
    sources = (saxpy.replace("@saxpy", f"@k{i}") for i in range(count))
    return [
        Job(Module(source, f"{i} é\r\n\0.ll"), "gfx942", **settings)
        for i, source in enumerate(sources)
    ]


def compile_all(client, jobs):
    results = sorted(client.compile_batch(jobs), key=lambda result: result.index)
    kernels = [result.result().report.kernels[0].name for result in results]
    assert kernels == [f"k{i}" for i in range(len(jobs))]


def wait_until(is_so):
    deadline = time.monotonic() + 120
    while not is_so():
        assert time.monotonic() < deadline
        time.sleep(0.01)


def test_mutual_tls_and_a_token_from_the_environment(
    secure, pki, saxpy, tmp_path, monkeypatch
):
    def from_notepad(name, text):
        (tmp_path / name).write_text(text, encoding="utf-8-sig", newline="\r\n")
        monkeypatch.setenv(f"WAVESMITH_{name}", str(tmp_path / name))

    from_notepad("TOKEN_FILE", f"{TOKEN}\n")
    from_notepad("TLS_CA", (pki / "ca.pem").read_text())
    from_notepad("CLIENT_CERT", (pki / "client.pem").read_text())
    from_notepad("CLIENT_KEY", (pki / "client.key").read_text())
    monkeypatch.setenv("WAVESMITH_SERVER", secure.url)

    text = random.Random(1).randbytes(2 << 20).hex()
    module = f'{saxpy}\n@big = addrspace(1) constant [{len(text)} x i8] c"{text}"'
    compiled = Client().compile(
        module, "gfx942", emit="llvm", options=Options(open_world=True)
    )
    assert text.encode() in compiled.output
    compile_all(Client(), files(saxpy, 10))
    assert asyncio.run(AsyncClient().compile(saxpy, "gfx942")).output.startswith(ELF)
    hook = Fallback("a runtime", Settings.resolve(None, True, 60))
    assert hook.attempt(
        lambda client: client.compile(saxpy, "gfx942")
    ).report.stats.cached


def test_a_refused_handshake_names_its_cause(secure, server, pki, snapshot):
    ca = pki / "ca.pem"
    stranger = Access(
        tls_ca=ca, client_cert=pki / "stranger.pem", client_key=pki / "stranger.key"
    )
    said = []
    for url, access in [
        (secure.url, Access()),
        (secure.url, Access(tls_ca=ca)),
        (secure.url, stranger),
        (secure.url.replace("127.0.0.1", "localhost"), Access(tls_ca=ca)),
        (secure.url.replace("https", "http"), Access()),
        (server.url.replace("http", "https"), Access()),
    ]:
        with pytest.raises(HandshakeFailed) as caught:
            Client(url, access=access).status()
        said.append(str(caught.value).replace(url, "URL"))
    assert said == snapshot


def test_a_wrong_token_is_final_and_never_shown(start_tenant, caplog, snapshot):
    caplog.set_level(logging.DEBUG)
    server = start_tenant()
    for token in [None, "a-wrong-secret-token"]:
        access = Access(token=token)
        with pytest.raises(ServerError, match="WAVESMITH_TOKEN") as caught:
            Client(server.url, access=access).status()
        error = caught.value
        assert (error.code, error.retry_after) == (16, None)
        assert error.request_id and error.request_id in str(error)
        assert error.message == snapshot
        assert "secret" not in f"{access!r} {error} {error!r} {caplog.text}"


def test_unusable_credentials_are_wrong_arguments(pki, tmp_path, snapshot):
    said = []
    for access in [
        Access(token="a secret"),
        Access(token="\r\n"),
        Access(token_file=tmp_path / "absent"),
        Access(tls_ca=pki / "ca.key"),
        Access(client_cert=pki / "client.pem", client_key=pki / "ca.key"),
        Access(client_key=pki / "client.key"),
    ]:
        with pytest.raises(ValueError) as caught:
            Client("https://127.0.0.1", access=access)
        assert "secret" not in str(caught.value)
        said.append(re.sub(r'"/[^"]*/', '"', str(caught.value)))
    assert said == snapshot


def test_beyond_loopback_a_token_needs_tls_or_the_users_word(start_tenant, monkeypatch):
    # It is no loopback address, but leads to the same listener.
    url = start_tenant().url.replace("127.0.0.1", "0.0.0.0")
    with pytest.raises(ValueError, match="allow.plaintext.token"):
        Client(url, access=Access(token=TOKEN))
    allowed = Access(token=TOKEN, allow_plaintext_token=True)
    assert Client(url, access=allowed).capabilities().engines

    monkeypatch.setenv("WAVESMITH_ALLOW_PLAINTEXT_TOKEN", "1")
    assert Client(url, access=Access(token=TOKEN)).capabilities().engines
    with pytest.raises(ValueError, match="allow.plaintext.token"):
        Client(url, access=Access(token=TOKEN, allow_plaintext_token=False))


def test_the_local_server_needs_no_credentials(monkeypatch):
    monkeypatch.setenv("WAVESMITH_TOKEN_FILE", "absent")
    assert Client().status().workers > 0


def test_a_rate_limited_batch_finishes(start_tenant, saxpy):
    server = start_tenant(limits="requests-per-second = 4\nburst = 1")
    client = Client(server.url, access=Access(token=TOKEN))
    compile_all(client, files(saxpy, 10))
    assert client.compile(saxpy, "gfx942").output.startswith(ELF)


def test_a_batch_spreads_and_each_module_returns(
    start_server, start_proxy, saxpy, tmp_path
):
    replicas = [start_server("--workers", 1) for _ in range(2)]
    client = Client(start_proxy(replicas, BY_ROUTE), access=Access(tenant="alpha"))
    client.compile(Module(saxpy, "saxpy.ll"), "gfx942")
    client.analyze(Module(saxpy + "\n", "saxpy.ll"), "gfx942")

    def routes():
        return re.findall(r"route=(.*)\n", (tmp_path / "calls.log").read_text())

    wait_until(lambda: len(routes()) == 4)
    assert set(routes()) == {"a37104cfe14bb11d"}

    jobs = files(saxpy, 20)
    compile_all(client, jobs)
    assert all(Client(each.url).status().units_compiled > 2 for each in replicas)
    assert all(client.compile(job.module, "gfx942").report.stats.cached for job in jobs)


@pytest.mark.parametrize("end", ["kill", "terminate"])
def test_a_replica_that_ends_fails_no_request(start_server, start_proxy, saxpy, end):
    leaving, staying = (start_server("--workers", 1) for _ in range(2))
    client = Client(start_proxy([leaving, staying], "balance roundrobin"))
    results = client.compile_batch(files(saxpy, 24))
    next(results).result()
    getattr(leaving.process, end)()
    assert [result.result().output[:4] for result in results] == [ELF] * 23


def test_a_proxy_without_replicas_is_waited_for(server, start_proxy, saxpy, tmp_path):
    client = Client(start_proxy([server], BY_ROUTE))
    server.kill()
    with ThreadPoolExecutor(2) as pool:
        alone = pool.submit(client.compile, saxpy, "gfx942")
        batch = pool.submit(compile_all, client, files(saxpy, 1))
        wait_until(lambda: (tmp_path / "calls.log").read_text().count("route=") >= 8)
        server.start()
        assert alone.result().output.startswith(ELF)
        batch.result()


def test_a_large_batch_gives_up_on_a_dead_server_once(server, saxpy):
    server.kill()
    results = list(Client(server.url).compile_batch(files(saxpy, 2000)))
    assert sorted(result.index for result in results) == list(range(2000))
    assert {type(result.outcome) for result in results} == {ServerUnavailable}
    assert len({id(result.outcome) for result in results}) <= 8
