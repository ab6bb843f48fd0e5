"""Both clients against the real server."""

import asyncio
import contextlib
import multiprocessing
import os
import pickle
import random
import re
import shutil
import signal
import socket
import subprocess
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

import wavesmith
from wavesmith import AsyncClient, Client, Job, Module, Options, RegisterLimit

ELF = b"\x7fELF"


def test_compiles_what_the_command_does(server, saxpy, programs, snapshot):
    command = [
        programs / "wavesmith",
        "compile",
        "-",
        "--gpu=gfx942",
        "-o",
        "-",
        "--no-cache",
    ]
    expected = subprocess.check_output(
        [*command, "--server", server.url], input=saxpy.encode()
    )
    with Client(server.url) as client:
        first = client.compile(saxpy, "gfx942")
    again = Client(server.unix_url).compile(saxpy.encode(), "gfx942")
    assert first.output == again.output == expected
    assert [kernel.name for kernel in first.report.kernels] == ["saxpy"]
    assert again.report.stats.cached and not first.report.stats.cached
    with pytest.raises(ValueError) as caught:
        client.status()
    assert str(caught.value) == snapshot


def test_options_and_libraries(server, saxpy):
    client = Client(server.url)
    limits = [RegisterLimit("saxpy", vgprs=32)]
    options = Options(
        wavefront_size=64, register_limits=limits, priority="batch", no_cache=True
    )
    compiled = client.compile(saxpy, "gfx1100", emit="asm", options=options)
    assert b"s_endpgm" in compiled.output
    assert compiled.report.kernels[0].wavefront_size == 64
    assert compiled.report.register_limits[0].requested == 32

    triple = 'target triple = "amdgcn-amd-amdhsa"\n'
    caller = "declare void @f()\ndefine amdgpu_kernel void @k() {\ncall void @f()\nret void\n}"
    library = triple + "define void @f() {\nret void\n}"
    assert client.compile(
        triple + caller, "gfx942", libraries=[library]
    ).output.startswith(ELF)


def test_a_refusal_carries_its_report(server):
    with pytest.raises(wavesmith.Refused) as caught:
        Client(server.url).compile("not IR", "gfx942")
    error = pickle.loads(pickle.dumps(caught.value))
    assert error.report.refused and error.report.diagnostics[0].code in str(error)


def test_a_finding_shows_its_causes(server, root, snapshot):
    ir = (root / "tests/cases/analyses/divergent-branch.ll").read_text()
    options = wavesmith.Options(details=True)
    report = Client(server.url).compile(ir, "gfx942", options=options).report
    (finding,) = report.diagnostics
    assert finding.weight > 0 and finding.instruction.startswith("br i1 %c")
    assert str(finding) == snapshot
    _, value, argument, _ = (cause.subjects for cause in finding.typed_causes)
    assert value[0].value == wavesmith.Local(name="%i")
    assert (argument[0].number, argument[1].function) == (2, "stage")
    assert finding.causes[2][argument[1].start : argument[1].end] == "@stage"
    assert [(n.help, n.phrase.kind) for n in finding.typed_notes] == [
        (True, "choose_by_wave")
    ]
    (listing,) = next(f for f in report.functions if f.name == "stage").listings
    assert listing.blocks[0].lines[-1].divergence


def test_questions(server, saxpy):
    client = Client(server.url)
    assert (
        "%item"
        in client.analyze(saxpy, "gfx942", values=True).functions[0].divergent_values
    )
    assert client.analyze("not IR", "gfx942").refused
    assert client.check_legality("gfx942", feature="mai-insts")
    assert not client.check_legality("gfx1100", feature="mai-insts")
    assert "gfx942" in [gpu.name for gpu in client.capabilities().gpus]
    assert client.status().pid == server.process.pid


@pytest.mark.parametrize("address", ["url", "unix_url"])
def test_messages_larger_than_the_windows(server, saxpy, address):
    text = random.Random(1).randbytes(9 << 20).hex()
    module = f'{saxpy}\n@big = addrspace(1) constant [{len(text)} x i8] c"{text}"'
    client = Client(getattr(server, address))
    compiled = client.compile(
        module, "gfx942", emit="llvm", options=Options(open_world=True)
    )
    assert text.encode() in compiled.output


def test_jobs_of_a_batch_fail_alone(server, saxpy):
    jobs = [Job(saxpy, "gfx942"), Job("not IR", "gfx942"), Job(saxpy, "gfx0")]
    jobs += [
        Job(Module(saxpy, "saxpy.ll"), "gfx1100"),
        Job(bytes((256 << 20) + 1), "gfx942"),
    ]
    results = sorted(
        Client(server.url).compile_batch(jobs), key=lambda result: result.index
    )
    kinds = [type(result.outcome).__name__ for result in results]
    assert kinds == ["Compiled", "Refused", "Refused", "Compiled", "Refused"]
    assert results[3].result().report.target == "gfx1100"


def test_a_batch_takes_its_jobs_at_once_and_any_truth_for_a_switch(server, saxpy):
    jobs = [Job(saxpy, "gfx942", options=Options(no_opt=1, details=0))]
    results = Client(server.url).compile_batch(jobs)
    jobs.clear()
    assert [each.result().output[:4] for each in results] == [ELF]


def test_a_connection_that_closes_raises_no_signal():
    def hang_up(listener):
        with contextlib.suppress(OSError):
            while True:
                listener.accept()[0].close()

    raised = []
    previous = signal.signal(signal.SIGPIPE, lambda *_: raised.append(True))
    with socket.create_server(("127.0.0.1", 0)) as listener:
        threading.Thread(target=hang_up, args=[listener], daemon=True).start()
        client = Client(f"127.0.0.1:{listener.getsockname()[1]}")
        with pytest.raises(wavesmith.WavesmithError):
            client.compile(
                random.Random(1).randbytes(4 << 20),
                "gfx942",
                options=Options(no_cache=True),
                timeout=2,
            )
        listener.shutdown(socket.SHUT_RDWR)
    signal.signal(signal.SIGPIPE, previous)
    assert not raised


def test_asyncio(server, saxpy):
    async def run():
        async with AsyncClient(server.url.replace("127.0.0.1", "localhost")) as client:
            many = await asyncio.gather(
                *(client.compile(saxpy, "gfx942") for _ in range(150))
            )
            (finished,) = [
                x async for x in client.compile_batch([Job(saxpy, "gfx942")])
            ]
            assert {compiled.output for compiled in many} == {finished.result().output}
            with server.frozen(), pytest.raises(wavesmith.DeadlineExceeded):
                await client.status(timeout=0.2)

    asyncio.run(run())


def test_a_server_that_hangs_does_not_hang_the_caller(server, saxpy):
    client = Client(server.url)
    with server.frozen():
        with pytest.raises(wavesmith.DeadlineExceeded):
            client.compile(saxpy, "gfx942", timeout=0.2)
        results = client.compile_batch([Job(saxpy, "gfx942")] * 2, timeout=0.2)
        assert [type(x.outcome) for x in results] == [wavesmith.DeadlineExceeded] * 2
    assert client.compile(saxpy, "gfx942").output.startswith(ELF)


def test_a_signal_or_a_cancel_ends_a_wait(server, saxpy):
    def interrupt(*_):
        raise KeyboardInterrupt

    async def cancel():
        with pytest.raises(asyncio.TimeoutError):
            await asyncio.wait_for(
                AsyncClient(server.url).compile(saxpy, "gfx942"), 0.1
            )

    previous = signal.signal(signal.SIGALRM, interrupt)
    with server.frozen():
        signal.setitimer(signal.ITIMER_REAL, 0.1)
        with pytest.raises(KeyboardInterrupt):
            Client(server.url).compile(saxpy, "gfx942")
        signal.signal(signal.SIGALRM, previous)
        asyncio.run(cancel())
        for thread in threading.enumerate():
            if thread.name == "wavesmith":
                thread.join(60)
                assert not thread.is_alive()


def test_a_module_crosses_a_process_pool(saxpy):
    module = Module(saxpy, "saxpy.ll")
    copy = pickle.loads(pickle.dumps(module))
    assert (copy.name, copy.digest) == ("saxpy.ll", module.digest) and len(
        copy.digest
    ) == 32


def test_a_dead_server_is_unavailable(server, snapshot):
    server.kill()
    with pytest.raises(wavesmith.ServerUnavailable) as caught:
        Client(server.unix_url).status()
    assert str(caught.value).replace(server.unix_url, "URL") == snapshot


def test_threads_outwait_a_full_queue(start_server, saxpy):
    client = Client(start_server("--queue-length", 1, "--workers", 1).url)
    modules = [saxpy.replace("@saxpy", f"@k{i}") for i in range(6)]
    with ThreadPoolExecutor(6) as pool:
        results = pool.map(lambda module: client.compile(module, "gfx942"), modules)
        assert [x.report.kernels[0].name for x in results] == [
            f"k{i}" for i in range(6)
        ]


def test_a_stopping_server_finishes_the_call(server, saxpy):
    client = Client(server.url)
    jobs = [Job(saxpy.replace("@saxpy", f"@k{i}"), "gfx942") for i in range(30)]
    results = client.compile_batch(jobs)
    next(results)
    server.process.terminate()
    assert [x.result().output[:4] for x in results] == [ELF] * 29
    assert server.process.wait(60) == 0


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_fork_with_a_call_in_flight(server, saxpy):
    client = Client(server.url)
    child = multiprocessing.get_context("fork").Process(
        target=lambda: client.compile(saxpy, "gfx1100", timeout=60)
    )
    client.status()
    with ThreadPoolExecutor(1) as pool:
        with server.frozen():
            in_flight = pool.submit(client.compile, saxpy, "gfx942")
            time.sleep(0.1)
            child.start()
        assert in_flight.result().output.startswith(ELF)
    child.join()
    assert child.exitcode == 0
    assert client.compile(saxpy, "gfx1100").report.stats.cached


def test_the_local_server_is_started_again(saxpy, programs):
    client = Client()
    first = client.status().pid
    subprocess.run([programs / "wavesmith", "stop"], check=True, timeout=60)
    second = client.status().pid
    os.kill(second, signal.SIGKILL)
    assert client.compile(saxpy, "gfx942").output.startswith(ELF)
    assert len({first, second, client.status().pid}) == 3


def test_another_installation_has_its_own_local_server(programs, monkeypatch, tmp_path):
    first = Client().status().pid
    shutil.copy(programs / "wavesmith", tmp_path)
    (tmp_path / "wavesmithd").write_text(
        f'#!/bin/sh\nexec "{programs}/wavesmithd" "$@"\n'
    )
    (tmp_path / "wavesmithd").chmod(0o755)
    try:
        with monkeypatch.context() as other:
            other.setenv("WAVESMITH_COMMAND", str(tmp_path / "wavesmith"))
            client = Client()
        assert client.status().pid == client.status().pid != first
        assert Client().status().pid == first
    finally:
        subprocess.run([tmp_path / "wavesmith", "stop"], check=True, timeout=60)


def test_a_failed_start_says_why(monkeypatch, tmp_path):
    monkeypatch.setenv("WAVESMITH_IDLE_EXIT", "soon")
    with pytest.raises(wavesmith.ServerUnavailable, match="WAVESMITH_IDLE_EXIT"):
        Client().status()
    monkeypatch.setenv("WAVESMITH_COMMAND", str(tmp_path / "absent"))
    with pytest.raises(wavesmith.ServerUnavailable, match="absent"):
        Client().status()


@pytest.mark.parametrize(
    "text", ["", "unix:", "localhost", "ftp://a:1", "http://a:99999"]
)
def test_bad_addresses(text):
    with pytest.raises(ValueError, match=re.escape(f"`{text}`")):
        Client(text)


def test_a_miss_says_why(server, saxpy):
    client, module = Client(server.url), Module(saxpy, "why.ll")
    assert client.compile(module, "gfx90a").report.misses == ()
    options = Options(why=True, opt_level=1)
    (miss,) = client.compile(module, "gfx90a", options=options).report.misses
    (reason,) = miss.reasons
    assert (reason.subject, reason.before, reason.after) == ("opt_level", "3", "1")
    assert str(miss) == f"saxpy: {reason.message}"
    assert "option" in [count.kind for count in client.status().misses]
