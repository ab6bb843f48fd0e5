"""The plug-in's default, in real Triton: its own code, compiled once."""

import re
import shutil
import subprocess
import tempfile
import textwrap
from dataclasses import replace
from pathlib import Path

import pytest
from runtimes import ROOT, SCRIPTS, Runtime, finish, inspect, next_kernel

from wavesmith import Client

BENCH = ROOT / "benches/python"
KERNELS = (BENCH / "kernels.py").read_text()
OLD, LATEST = "triton-3.7.1", "triton-latest"
both_versions = pytest.mark.parametrize("venv", [OLD, LATEST])
ON, OFF, LENIENT = (
    {"WAVESMITH_TRITON": "1"},
    {"WAVESMITH_TRITON": ""},
    {"WAVESMITH_STRICT": ""},
)
NORM = "show(layer_norm[GRID](X, X, X, X, 512, 1e-5, 512))\n"
# Stops between the claim and the store, until it reads a line.
HALT = """
from triton._C.libtriton import amd
link = amd.link_hsaco
amd.link_hsaco = lambda *paths: (print("{}", flush=True), input(), link(*paths))
"""


@pytest.fixture
def venv():
    return LATEST


@pytest.fixture
def program(venv, server, tmp_path):
    """Gives a program that has the kernels and then `main`. The variable turns the plug-in on."""

    def write(main, folder="first", kernels=KERNELS):
        script = Path(tempfile.mkdtemp(dir=tmp_path), folder, "model.py")
        script.parent.mkdir()
        start = "\nimport no_gpu\nfrom shown import show\nno_gpu.pretend()\n"
        script.write_text(kernels + start + textwrap.dedent(main))
        variables = ON | {
            "PYTHONPATH": f"{BENCH}:{SCRIPTS}",
            "WAVESMITH_CACHE_DIR": f"{ROOT}/target/python/cache",
        }
        return Runtime(venv, script, server.url, tmp_path, variables)

    return write


def outcomes(kernels):
    return [kernel.pop("outcome") for kernel in kernels]


def without_debug_information(kernel):
    loaded = inspect(
        kernel,
        "llvm-objdump",
        "-s",
        *(f"-j{name}" for name in (".note", ".rodata", ".text")),
    )
    return loaded.partition("Contents")[2], inspect(kernel, "llvm-readelf", "-lsW")


def positions(kernel):
    """The position of every instruction, with those of the calls that it is inlined in."""
    addresses = re.findall(r"// ([0-9A-F]{12}):", inspect(kernel, "llvm-objdump", "-d"))
    with tempfile.NamedTemporaryFile() as file:
        file.write(bytes.fromhex(kernel["code"]))
        file.flush()
        command = ["llvm-symbolizer-22", f"--obj={file.name}"]
        return subprocess.check_output(
            command, input="".join(f"0x{each}\n" for each in addresses).encode()
        )


@both_versions
def test_code_and_texts_are_tritons_own_wherever_the_source_has_moved(program, server):
    main = """
        @triton.jit(noinline=True)
        def apart(out, value):
            tl.store(out, value)

        @triton.jit
        def calling(out):
            total = 0.0
            # Only the loop's argument has this line, once the constants are merged.
            peak = 0.0
            for step in range(tl.num_programs(0)):
                total += tl.sum(tl.load(out + step + tl.arange(0, 64)))
                peak = tl.maximum(peak, total)
            apart(out, peak)

        show(*small(), calling[GRID](X), texts=True)
    """
    first = program(main)
    own, cold, warm = (first.run(**variables).kernels for variables in (OFF, ON, ON))
    assert [outcomes(each) for each in (own, cold, warm)] == [
        [it] * 5 for it in (None, "miss", "hit")
    ]
    assert own == cold == warm

    # Its lines no longer fit in a byte, and have not all moved alike.
    spread = "\n" * 300 + KERNELS.replace(
        "\n    inside =", "\n    # Another line.\n    inside ="
    )
    moved = program(main, 'an "odd" földer', spread)
    own, warm = (moved.run(**variables).kernels for variables in (OFF, ON))
    assert outcomes(warm) == ["hit"] * 5
    for theirs, ours in zip(own, warm, strict=True):
        assert (ours["launch"], ours["texts"]) == (theirs["launch"], theirs["texts"])
        assert without_debug_information(ours) == without_debug_information(theirs)
        assert positions(ours) == positions(theirs) and "földer".encode() in positions(
            ours
        )
        assert b"first" not in bytes.fromhex(ours["code"])
        assert "No errors" in inspect(ours, "llvm-dwarfdump", "--verify")


def test_a_doubled_slash_does_not_hide_a_file(program):
    first, second = program(NORM), program(NORM, "second")
    assert outcomes(
        replace(first, script=f"{first.script.parent}//model.py").run().kernels
    ) == ["miss"]
    (own,), (warm,) = second.run(**OFF).kernels, second.run().kernels
    assert warm["outcome"] == "hit" and positions(warm) == positions(own)


@both_versions
def test_no_change_gives_stale_code(program):
    results = (
        replace(program(""), script=SCRIPTS / "triton_mutations.py").run("14").kernels
    )
    assert [each["change"] for each in results if not each["right"]] == []
    single = {
        next(iter(each["change"])): each["outcome"]
        for each in results[1:]
        if len(each["change"]) == 1
    }
    assert {name for name, outcome in single.items() if outcome == "hit"} == {
        "above",
        "between",
        "folder",
        "message",
    }


def test_another_environment_hits_unless_a_file_of_tritons_differs(program, tmp_path):
    (installed,) = ROOT.glob(f".tools/{LATEST}/lib/*/site-packages/triton")
    copy = tmp_path / "site/triton"
    shutil.copytree(
        installed, copy, copy_function=lambda old, new: Path(new).symlink_to(old)
    )
    job = program(NORM)
    elsewhere = {"PYTHONPATH": f"{copy.parent}:{job.variables['PYTHONPATH']}"}
    assert outcomes(job.run().kernels) == ["miss"]
    (kernel,) = job.run(**elsewhere).kernels
    assert kernel["outcome"] == "hit" and bytes(
        copy / "language/standard.py"
    ) in positions(kernel)
    for name in ("backends/amd/compiler.py", "backends/amd/lib/ockl.bc"):
        contents = (copy / name).read_bytes()
        (copy / name).unlink()
        (copy / name).write_bytes(contents + b"\n\n\n\n")
        assert outcomes(job.run(**elsewhere).kernels) == ["miss"]


def test_a_library_counts_by_its_contents_in_tritons_own_cache_too(
    program, tmp_path, venv
):
    main = """
        @tl.core.extern
        def mine(value, _semantic=None):
            symbols = {(tl.float32,): ("mine_f", tl.float32)}
            return tl.core.extern_elementwise("", "", [value], symbols, True, _semantic=_semantic)

        @triton.jit
        def kernel(out):
            tl.store(out, mine(tl.load(out).to(tl.float32)))

        import sys
        show(kernel[GRID](X, extern_libs={"mine": sys.argv[1]}))
    """
    job = replace(program(main), venv=OLD)

    def run(name, factor):
        text = f"define float @mine_f(float %x) {{\n%y = fmul float %x, {factor}\nret float %y\n}}"
        subprocess.run(
            ["llvm-as-22", "-o", tmp_path / name], input=text.encode(), check=True
        )
        return job.run(
            str(tmp_path / name), TRITON_CACHE_DIR=str(tmp_path / "kept")
        ).kernels[0]

    first, renamed, changed = run("a.bc", 3.0), run("b.bc", 3.0), run("a.bc", 5.0)
    assert outcomes([first, renamed, changed]) == ["miss", "hit", "miss"]
    assert first["code"] == renamed["code"] != changed["code"]


@both_versions
def test_texts_are_fetched_only_when_asked_for_and_made_again_if_they_are_gone(
    program, server
):
    main = """
        import pickle, sys
        kernel = layer_norm[GRID](X, X, X, X, 512, 1e-5, 512)
        kernel.asm = pickle.loads(pickle.dumps(kernel.asm))
        show(kernel)
        sys.stdin.readline()
        show(kernel, texts=True)
    """
    job = program(main)
    _, own = job.run().kernels
    waiting = job.start()
    assert (
        next_kernel(waiting)["outcome"] == "hit"
        and Client(server.url).status().store_hits == 1
    )
    server.kill()
    (late,) = finish(waiting).kernels
    assert late["texts"] == own["texts"]


def test_processes_that_start_together_compile_each_kernel_once(program):
    job = program("show(*small())")
    ranks = [finish(each).kernels for each in [job.start() for _ in range(4)]]
    assert sum(outcomes(rank).count("miss") for rank in ranks) == 4
    assert all(rank == ranks[0] for rank in ranks)


def test_a_killed_holder_or_server_still_ends_in_right_code(program, server, tmp_path):
    job = program(
        f"import sys\nif sys.argv[1:]:\n{textwrap.indent(HALT, '    ')}\n{NORM}"
    )
    (own,) = job.run(**OFF).kernels

    holder = job.start("halt", **LENIENT)
    next_kernel(holder)
    waiter = job.start(TRITON_CACHE_DIR=str(tmp_path / "kept"), **LENIENT)
    server.kill()
    for outcome in (finish(holder), finish(waiter)):
        assert outcome.kernels == [own] and outcome.errors.count("FallbackWarning") == 1

    server.start()
    holder = job.start("halt")
    next_kernel(holder)
    # What the outage left in this cache no longer counts.
    waiter = job.start(TRITON_CACHE_DIR=str(tmp_path / "kept"), **LENIENT)
    holder.kill()
    finish(holder)
    assert finish(waiter).kernels == [own | {"outcome": "miss"}]
    assert job.run().kernels == [own | {"outcome": "hit"}]


def test_an_outage_keeps_tritons_own_cache_and_a_reader_stores_nothing(
    program, server, start_server, tmp_path
):
    job = program(
        "triton.knobs.compilation.listener = lambda **it: print(int(it['cache_hit']))\n"
        + NORM
    )
    reader = start_server().url
    assert [
        job.run(WAVESMITH_SERVER=reader).kernels[1]["outcome"] for _ in range(2)
    ] == ["miss"] * 2
    server.kill()
    kept = LENIENT | {"TRITON_CACHE_DIR": str(tmp_path / "kept")}
    assert [job.run(**kept).kernels[0] for _ in range(2)] == [0, 1]
    assert "ServerUnavailable" in job.run().errors


def test_the_audit_finds_and_replaces_wrong_code_and_odd_entries_are_passed_over(
    program, server
):
    def forge(change):
        key, code, about = stored
        with Client(server.url)._endpoint.call(60) as call:
            call.store([(key, *change(code, about))])

    main = """
        from wavesmith.triton._service import Service
        claim = Service.claim
        Service.claim = lambda self, key: (print(f'"{key.hex()}"'), claim(self, key))[1]
    """
    job = program(textwrap.dedent(main) + NORM)
    key, own = job.run().kernels
    with Client(server.url)._endpoint.call(60) as call:
        (stored,) = call.fetch([bytes.fromhex(key)])
    assert job.run(WAVESMITH_AUDIT="1").kernels[1] == own | {"outcome": "hit"}

    end, trap = bytes.fromhex("000081bf"), bytes.fromhex("020092bf")
    forge(lambda code, about: (code.replace(end, trap), about))
    audited = job.run(WAVESMITH_AUDIT="1", **LENIENT)
    assert audited.kernels[1] == own and "AuditWarning" in audited.errors
    assert job.run().kernels[1] == own | {"outcome": "hit"}

    for old, new in [
        ('"name": "', '"name": "../'),
        ('"name"', '"ir_override": "a.ttir", "name"'),
        ("positions", "p"),
    ]:
        forge(lambda code, about, old=old, new=new: (code, about.replace(old, new)))
        assert job.run().kernels[1] == own


@both_versions
def test_an_autotuner_compiles_on_threads_after_one_look_up(program):
    main = """
        import threading
        from wavesmith.triton._service import Service
        fetch, threads = Service.fetch, []
        Service.fetch = lambda self, keys: (print(len(keys)), fetch(self, keys))[1]
        note = lambda **_: threads.append(threading.current_thread().name)
        triton.knobs.compilation.listener = note

        sizes = (64, 128, 256, 512, 1024)
        pruning = {"early_config_prune": lambda configs, *_, **__: configs[:-1]}
        @triton.autotune([triton.Config({"B": size}) for size in sizes], [], pruning)
        @triton.heuristics({"HALF": lambda arguments: arguments["B"] // 2})
        @triton.jit
        def tuned(out, B: tl.constexpr, HALF: tl.constexpr):
            tl.static_assert(B != 128)
            tl.store(out + tl.arange(0, B), HALF)

        show(tuned[GRID](X))
        assert threads == ["wavesmith"] * 3, threads
    """
    job = program(main)
    (keys, cold), (_, warm) = job.run().kernels, job.run().kernels
    assert keys == 3 and outcomes([cold, warm]) == ["miss", "hit"] and cold == warm


@both_versions
def test_a_sweep_that_failed_is_compiled_again(program, server):
    main = """
        import wavesmith
        tuned = triton.autotune([triton.Config({"BLOCK": size}) for size in (64, 128)], [])(scan)
        try:
            tuned[GRID](X, X, X, 64)
        except wavesmith.ServerUnavailable:
            print(0, flush=True)
        input()
        show(tuned[GRID](X, X, X, 64))
    """
    server.kill()
    job = program(main).start()
    next_kernel(job)
    server.start()
    assert outcomes(finish(job).kernels) == ["miss"]


def test_with_the_servers_backend_a_running_process_leaves_its_fallback(
    program, server
):
    main = f"""
        import time, wavesmith.triton
        wavesmith.triton.enable(backend="wavesmith", strict=False)
        {NORM}
        input()
        while not hasattr(scan[GRID](X, X, X, 64, 64).metadata, "wavesmith"):
            time.sleep(0.1)
        {NORM}
    """
    server.kill()
    job = replace(program(main), venv=OLD).start()
    assert next_kernel(job)["outcome"] is None
    server.start()
    (version,) = outcomes(finish(job).kernels)
    assert version.startswith(Client(server.url).status().version)


def test_enable_reaches_children_whose_work_the_summary_counts(program, server):
    main = f"""
        import multiprocessing, os
        def work():
            {NORM}
        if __name__ == "__main__":
            import wavesmith.triton
            wavesmith.triton.enable("{server.url}", summary=True)
            for method in ("spawn", "fork", "forkserver"):
                os.environ["TRITON_CACHE_DIR"] += "+"
                child = multiprocessing.get_context(method).Process(target=work)
                child.start()
                child.join()
    """
    outcome = program(main).run(WAVESMITH_SERVER="", **OFF)
    assert outcomes(outcome.kernels) == ["miss", "hit", "hit"]
    # The hits, misses, fall-backs and seconds saved.
    (summary,) = re.findall(r"(?m)^wavesmith: .*", outcome.errors)
    assert re.fullmatch(r"\D+2\D+1\D+0\D+[\d.]+\D+", summary)


def test_a_later_hook_is_not_passed_over_in_silence(program, snapshot):
    outcome = program(
        f"triton.knobs.runtime.add_stages_inspection_hook = lambda *_: ('', '')\n{NORM}"
    ).run()
    assert outcome.errors.splitlines()[-1] == snapshot


def test_nothing_is_imported_before_triton_is():
    def modules(variables):
        command = [
            ROOT / ".tools" / LATEST / "bin/python",
            "-c",
            "import sys; print(*sys.modules)",
        ]
        return set(subprocess.check_output(command, env=variables, text=True).split())

    assert modules(ON | {"WAVESMITH_TINYGRAD": "1"}) - modules({}) == {
        "_wavesmith_startup"
    }


@pytest.mark.parametrize(
    ("setup", "reason"),
    [
        ("triton.__version__ = '3.6.0'", " 3.6.0 "),
        ("import os; os.environ['MLIR_ENABLE_TIMING'] = '1'", "MLIR_ENABLE_TIMING"),
        (
            "amd = triton.backends.backends['amd'].compiler; own = amd.make_llir\n"
            "amd.make_llir = staticmethod(lambda *arguments: own(*arguments))",
            " make_llir ",
        ),
    ],
)
def test_what_the_key_cannot_cover_is_declined(program, setup, reason):
    outcome = program(
        f"{setup}\nimport wavesmith.triton\nwavesmith.triton.enable()\n{NORM}"
    ).run(**OFF | LENIENT)
    assert outcomes(outcome.kernels) == [None] and reason in outcome.errors


@pytest.mark.parametrize(
    ("venv", "engine"), [(OLD, 22), pytest.param(LATEST, 23, id="latest-needs_conda")]
)
def test_a_report_is_of_the_code_that_will_run(program):
    main = """
        import json, wavesmith.triton
        kernel = attention[GRID](X, X, X, X, 1024, 0.1, 128, 64, 64, True, waves_per_eu=8)
        show(kernel)
        report = wavesmith.triton.report(kernel)
        (figures,) = report.kernels
        places = [[it.code, it.location.file] for it in report.diagnostics if it.location]
        counts = [figures.vgprs, figures.vgpr_spills, figures.dynamic_lds_bytes, report.occupancy]
        print(json.dumps([counts, places, str(report), report._repr_html_()]))
    """
    program(main).run()
    job = program(main, "moved")
    kernel, ((vgprs, spills, lds, occupancy), places, text, page) = job.run().kernels
    notes = inspect(kernel, "llvm-readelf", "--notes")
    assert (
        re.search(rf"\.vgpr_count: +{vgprs}\n.*\.vgpr_spill_count: +{spills}\n", notes)
        and spills > 0
    )
    assert lds == kernel["launch"]["shared"] > 0 and occupancy == min(
        8, (1 << 16) // lds
    )
    assert kernel["outcome"] == "hit" and ["spill", "model.py"] in places
    assert (
        "remark[spill]" in text
        and re.search(rf"VGPRs .*\n.* {vgprs} ", text)
        and re.search(r"\| (def attention|@triton)", text)
    ), text
    assert (
        page.startswith("<iframe sandbox")
        and "<script" not in page
        and "&lt;title&gt;Wavesmith " in page
    )
