"""`backend="wavesmith"` in real Triton, held against Triton's own compiler."""

import re
from pathlib import Path
from typing import Any

import pytest
import runtimes
from runtimes import (
    SCRIPTS,
    Runtime,
    finish,
    inspect,
    interface,
    next_kernel,
)

from wavesmith import Client

OLD = "triton-3.7.1"
both_versions = pytest.mark.parametrize(
    ("venv", "engine"),
    [
        (OLD, 22),
        pytest.param(OLD, 23, id=f"{OLD}-23-needs_conda"),
        pytest.param("triton-latest", 23, id="latest-needs_conda"),
    ],
)
SWEEP = [f'matmul@gfx942@{{"num_warps": {warps}}}' for warps in (1, 2, 4)]


def enable(**settings: Any) -> str:
    return runtimes.enable(backend="wavesmith", **settings)


@pytest.fixture
def venv() -> str:
    return OLD


@pytest.fixture
def triton(venv: str, server: Any, tmp_path: Path) -> Runtime:
    return Runtime(venv, SCRIPTS / "triton_job.py", server.url, tmp_path, {})


def descriptor(kernel: Any, pattern: str) -> list[str]:
    listing = inspect(kernel, "llvm-objdump", "-D", "-j", ".rodata")
    return re.findall(rf"\.amdhsa_((?:{pattern})\w* \d+)", listing)


@both_versions
@pytest.mark.parametrize("optimizer", [True, False])
def test_kernels_launch_like_tritons_own(triton: Runtime, optimizer: bool) -> None:
    steps = [
        *(
            f"{name}@{gpu}"
            for name in ("special", "matmul")
            for gpu in ("gfx942", "gfx1100")
        ),
        'axpy@gfx942@{"allow_flush_denorm": true, "waves_per_eu": 2, "num_warps": 2}',
        "chatty@gfx942",
    ]
    kernels = triton.run(*steps, enable(optimizer=optimizer), *steps).kernels
    for own, ours in zip(kernels[: len(steps)], kernels[len(steps) :], strict=True):
        assert ours["served"] and not own["served"]
        assert ours["launch"] == own["launch"]
        assert interface(ours) == interface(own)
        assert ("symbol", f"{ours['launch']['name']}.kd") in interface(ours)
        assert descriptor(ours, "float_") == descriptor(own, "float_") != []
        assert re.search(r"ABI Version: +3\n", inspect(ours, "llvm-readelf", "-h"))


@both_versions
def test_fusion_follows_tritons_option(triton: Runtime) -> None:
    steps = [
        f'axpy@gfx942@{{"enable_fp_fusion": {value}}}' for value in ("true", "false")
    ]
    kernels = triton.run(enable(), *steps).kernels
    fused, apart = (inspect(kernel, "llvm-objdump", "-d") for kernel in kernels)
    assert "_fma" in fused and "_fma" not in apart


def test_features_reach_the_code_generator(triton: Runtime) -> None:
    (kernel,) = triton.run(enable(assembly=True), "matmul@gfx1100").kernels
    assert kernel["served"] and "v_wmma" in kernel["amdgcn"]
    assert not re.search(r"\bv\d+\.[lh]\b", kernel["amdgcn"]), "-real-true16 was lost"


@both_versions
def test_gfx12_kernels_can_be_launched_on_any_grid(triton: Runtime) -> None:
    step = "special@gfx1201"
    own, *ours = triton.run(step, enable(), step, enable(optimizer=False), step).kernels
    ids = "system_sgpr_workgroup_id"
    for kernel in ours:
        assert kernel["served"] and interface(kernel) == interface(own)
        assert descriptor(kernel, ids) == [f"{ids}_{axis} 1" for axis in "xyz"]


@both_versions
def test_a_second_process_compiles_nothing(triton: Runtime) -> None:
    client = Client(triton.url)
    start = client.status()
    first = triton.run(enable(), enable(), *SWEEP).kernels
    middle = client.status()
    assert middle.requests - start.requests == len(SWEEP)
    assert triton.run(enable(), *SWEEP).kernels == first
    end = client.status()
    assert end.cache_hits - middle.cache_hits == len(SWEEP)
    assert end.units_compiled == middle.units_compiled


def test_the_summary_agrees_with_the_code_object(triton: Runtime) -> None:
    (kernel,) = triton.run(enable(), "matmul@gfx942").kernels
    counts = r"\.([sva]gpr\w*_count):\s+(\d+)"
    recorded = dict(re.findall(counts, inspect(kernel, "llvm-readelf", "--notes")))
    assert dict(re.findall(counts, kernel["amdgcn"])) == recorded != {}


@both_versions
def test_a_sweep_outlives_the_server(triton: Runtime, server: Any) -> None:
    job = triton.start(
        enable(strict=False), SWEEP[0], "wait", *SWEEP[1:], "disable", *SWEEP
    )
    before = next_kernel(job)
    server.kill()
    *after, own_first, own_second, own_third = finish(job).kernels
    assert before["served"] and interface(before) == interface(own_first)
    assert [len(kernel.pop("warnings")) for kernel in after] == [1, 0]
    for kernel, own in zip(after, (own_second, own_third), strict=True):
        assert kernel | {"warnings": []} == own


def test_a_late_server_is_given_up_on(triton: Runtime, server: Any) -> None:
    with server.frozen():
        lenient = enable(strict=False, timeout=0.5)
        own, late = triton.run("axpy@gfx942", lenient, "axpy@gfx942").kernels
    assert late["code"] == own["code"] and len(late["warnings"]) == 1


def test_strict_mode_raises_and_ignores_cached_fallbacks(
    triton: Runtime, server: Any
) -> None:
    server.kill()
    outcome = triton.run(enable(strict=False), "axpy@gfx942", enable(), "axpy@gfx942")
    assert outcome.status == 1 and "ServerUnavailable" in outcome.errors
    assert len(outcome.output.splitlines()) == 1


def test_a_refused_kernel_falls_back_alone(triton: Runtime) -> None:
    # The server refuses a kernel that calls an undefined function. Triton's linker lets it pass.
    refused, served = triton.run(
        enable(strict=False), "unlinked@gfx942", "axpy@gfx942"
    ).kernels
    assert not refused["served"] and "nowhere" in refused["warnings"][0]
    assert served["served"]


def test_an_earlier_hook_still_runs_and_comes_back(triton: Runtime) -> None:
    steps = ["hook@ttgir", enable(), enable(), "axpy@gfx942", "disable", "axpy@gfx942"]
    steps += ["hook@llir", enable(), "axpy@gfx942"]
    steps += ["hook@amdgcn", enable(strict=False), "axpy@gfx942"]
    assert [
        (kernel["seen"], kernel["served"]) for kernel in triton.run(*steps).kernels
    ] == [
        (["ttgir"], True),
        (["ttgir"], False),
        (["llir"], True),
        (["amdgcn"], False),
    ]


def test_tritons_debugging_switches_keep_its_compiler(triton: Runtime) -> None:
    (kernel,) = triton.run(
        enable(strict=False), "axpy@gfx942", DISABLE_LLVM_OPT="1"
    ).kernels
    assert not kernel["served"] and "DISABLE_LLVM_OPT" in kernel["warnings"][0]


def test_neither_a_fallback_nor_another_compilers_code_stays(
    triton: Runtime, server: Any, start_server: Any, tmp_path: Path
) -> None:
    def served(url: str) -> tuple[bool, int]:
        lenient = enable(strict=False, server=url)
        (kernel,) = triton.run(
            lenient, "axpy@gfx942", TRITON_CACHE_DIR=str(tmp_path / "kept")
        ).kernels
        return kernel["served"], Client(url).status().requests if kernel[
            "served"
        ] else 0

    server.kill()
    assert served(server.url) == (False, 0)
    server.start()
    assert served(server.url) == served(server.url) == (True, 1)
    (libraries,) = runtimes.ROOT.glob(
        f".tools/{OLD}/lib/*/site-packages/triton/backends/amd/lib"
    )
    assert served(start_server("--device-libs", libraries).url) == (True, 1)


@both_versions
def test_every_function_is_inlined_that_triton_inlines(triton: Runtime) -> None:
    def functions(kernel: Any) -> set[str]:
        return set(
            re.findall(r" FUNC .* (\S+)\n", inspect(kernel, "llvm-readelf", "-sW"))
        )

    own, ours = triton.run("bessel@gfx942", enable(), "bessel@gfx942").kernels
    assert ours["served"] and functions(ours) == functions(own)


def test_verbose_mode_names_the_bound_that_changed(triton: Runtime) -> None:
    errors = triton.run(enable(), *SWEEP[:2], WAVESMITH_VERBOSE="1").errors
    first, second = [
        line for line in errors.splitlines() if line.startswith("wavesmith: ")
    ]
    assert "matmul" in first and "amdgpu-flat-work-group-size" not in first
    assert "amdgpu-flat-work-group-size" in second
