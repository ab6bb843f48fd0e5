"""The tinygrad integration, in real tinygrad on its device that compiles but runs nothing."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import pytest
from runtimes import (
    ROOT,
    SCRIPTS,
    Runtime,
    enable,
    finish,
    interface,
    next_kernel,
    system_llvm,
)

from wavesmith import Client

R_AMDGPU_REL64 = 5


@pytest.fixture
def tinygrad(server: Any, tmp_path: Path) -> Runtime:
    variables = {
        "DEV": "NULL:AMDLLVM:gfx1100",
        "LLVM_PATH": system_llvm(),
        "PARALLEL": "2",
    }
    return Runtime(
        "triton-3.7.1", SCRIPTS / "tinygrad_job.py", server.url, tmp_path, variables
    )


@pytest.mark.parametrize("engine", [22, pytest.param(23, id="23-needs_conda")])
@pytest.mark.parametrize("gpu", ["gfx942", "gfx1100"])
def test_tinygrads_loader_takes_the_code(tinygrad: Runtime, gpu: str) -> None:
    steps = ["axpy", "matmul", "softmax"]
    kernels = tinygrad.run(*steps, "enable", *steps, DEV=f"NULL:AMDLLVM:{gpu}").kernels
    half = len(kernels) // 2
    assert half > len(steps)
    for own, ours in zip(kernels[:half], kernels[half:], strict=True):
        assert ours["served"] and not own["served"]
        assert ours["descriptors"] == 1 and ours["entry"] == 0
        assert set(ours["relocations"]) <= {R_AMDGPU_REL64}
        assert interface(ours) == interface(own)


def test_disable_reaches_the_workers_and_the_cache(tinygrad: Runtime) -> None:
    kernels = tinygrad.run("enable", "enable", "softmax", "disable", "softmax").kernels
    half = len(kernels) // 2
    assert half > 1
    assert [kernel["served"] for kernel in kernels] == [True] * half + [False] * half


def test_one_variable_turns_it_on(tinygrad: Runtime) -> None:
    kernels = tinygrad.run("softmax", WAVESMITH_TINYGRAD="1").kernels
    assert kernels and all(kernel["served"] for kernel in kernels)


def test_a_fallback_does_not_stay_cached(
    tinygrad: Runtime, server: Any, tmp_path: Path
) -> None:
    def is_served() -> bool:
        (kernel,) = tinygrad.run(
            enable(strict=False), "axpy", CACHEDB=str(tmp_path / "kept.db")
        ).kernels
        return kernel["served"]

    server.kill()
    assert not is_served()
    server.start()
    assert is_served() and is_served() and Client(server.url).status().requests == 1


def test_llvmopt_is_followed(tinygrad: Runtime) -> None:
    plain = tinygrad.run("enable", "softmax", LLVMOPT="").kernels
    optimised = tinygrad.run("enable", "softmax").kernels
    assert [each["source"] for each in plain] == [each["source"] for each in optimised]
    assert all(each["served"] for each in plain) and plain != optimised


def test_a_second_process_compiles_nothing(tinygrad: Runtime) -> None:
    client = Client(tinygrad.url)
    first = tinygrad.run("enable", "softmax").kernels
    before = client.status()
    assert tinygrad.run("enable", "softmax").kernels == first
    after = client.status()
    assert after.cache_hits - before.cache_hits == len(first) > 0
    assert after.units_compiled == before.units_compiled


def test_a_job_outlives_the_server_and_warns_once(
    tinygrad: Runtime, server: Any
) -> None:
    rest = ["softmax", "matmul"]
    job = tinygrad.start(enable(strict=False), "axpy", "wait", *rest, "disable", *rest)
    assert next_kernel(job)["served"]
    server.kill()
    outcome = finish(job)
    half = len(outcome.kernels) // 2
    assert outcome.kernels[:half] == outcome.kernels[half:] != []
    assert outcome.errors.count("FallbackWarning") == 1


def test_a_late_server_is_given_up_on(tinygrad: Runtime, server: Any) -> None:
    with server.frozen():
        own, late = tinygrad.run(
            "axpy", enable(strict=False, timeout=0.5), "axpy"
        ).kernels
    assert late == own


@pytest.mark.parametrize("computation", ["axpy", "softmax"])
def test_strict_mode_raises(tinygrad: Runtime, server: Any, computation: str) -> None:
    server.kill()
    outcome = tinygrad.run(enable(strict=False), computation, "enable", computation)
    assert outcome.status == 1 and "ServerUnavailable" in outcome.errors


def test_code_that_tinygrad_would_misread_is_not_used(
    tinygrad: Runtime, snapshot
) -> None:
    outcome = tinygrad.run("enable", "twins")
    assert outcome.status == 1 and outcome.errors.splitlines()[-1] == snapshot


def test_the_example_runs(tinygrad: Runtime) -> None:
    client = Client(tinygrad.url)
    before = client.status().requests
    outcome = replace(tinygrad, script=ROOT / "examples/tinygrad/attention.py").run()
    assert outcome.status == 0, outcome.errors
    assert client.status().requests > before


def test_verbose_mode_tells_of_misses_alone(tinygrad: Runtime) -> None:
    runs = [tinygrad.run("enable", "axpy", WAVESMITH_VERBOSE="1") for _ in range(2)]
    assert ["wavesmith: " in run.errors for run in runs] == [True, False]
