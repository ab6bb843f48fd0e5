"""The GPU-by-kernel matrix."""

from pathlib import Path

from playwright.sync_api import expect
from support import Command, Visit, matrix, texts, view
from syrupy.assertion import SnapshotAssertion

SCENE = Path(__file__).with_name("scene.ll")
MFMA = (
    "%c = call <4 x float> @llvm.amdgcn.mfma.f32.4x4x1f32(float 1.0, float 1.0, "
    "<4 x float> zeroinitializer, i32 0, i32 0, i32 0)\n"
    "store <4 x float> %c, ptr addrspace(1) %p"
)


def test_a_callees_error_falls_on_its_kernel_alone(
    visit: Visit, scene: Path, snapshot: SnapshotAssertion
) -> None:
    page = visit(scene)
    assert matrix(page) == {
        "": "✓✓✕",
        "blur": "✓✓✓",
        "sharpen": "✓✓✓",
        "multiply": "✓✓✕",
        "tiled": "✓✓✓",
    }
    row = page.locator(".matrix .row", has_text="multiply")
    row.get_by_label("gfx90a").click()
    assert texts(page.locator(".reason .outcome.legal")) == snapshot
    assert [
        each.get_attribute("aria-label") for each in row.locator(".cell").all()
    ] == snapshot
    row.get_by_label("gfx1100").click()
    expect(page.locator(".objection")).to_contain_text("llvm.amdgcn.mfma.f32.4x4x1f32")


def test_an_error_of_no_kernel_falls_on_all(visit: Visit, command: Command) -> None:
    page = visit(command.page(SCENE, "--html-gpus=gfx1100:xnack+"))
    assert set(matrix(page).values()) == {"✓✕"}
    expect(page.locator(".objection")).to_contain_text("invalid-target")


def test_what_the_optimiser_removes_is_no_error(visit: Visit, command: Command) -> None:
    module = f"""
        define internal i1 @never() {{ ret i1 false }}
        define amdgpu_kernel void @k(ptr addrspace(1) %p) "target-cpu"="gfx942" {{
          %go = call i1 @never()
          br i1 %go, label %yes, label %no
        yes:
          {MFMA}
          ret void
        no:
          ret void
        }}"""
    assert matrix(visit(command.page(module, "--html-gpus=gfx1100")))["k"] == "✓✓"
    unoptimised = command.page(module, "--html-gpus=gfx1100", "--no-opt")
    assert matrix(visit(unoptimised))["k"] == "✓✕"


def test_a_call_through_a_pointer_is_not_taken_for_legal(
    visit: Visit, command: Command
) -> None:
    module = f"""
        @table = addrspace(1) global ptr @f
        define internal void @f(ptr addrspace(1) %p) noinline {{
          {MFMA}
          ret void
        }}
        define amdgpu_kernel void @direct(ptr addrspace(1) %p) {{
          call void @f(ptr addrspace(1) %p)
          ret void
        }}
        define amdgpu_kernel void @indirect(ptr addrspace(1) %p) {{
          %f = load volatile ptr, ptr addrspace(1) @table
          call void %f(ptr addrspace(1) %p)
          ret void
        }}
        define internal void @relay(ptr addrspace(1) %p) noinline {{
          call void asm "", ""()
          %f = load volatile ptr, ptr addrspace(1) @table
          call void %f(ptr addrspace(1) %p)
          ret void
        }}
        define amdgpu_kernel void @relayed(ptr addrspace(1) %p) {{
          call void @relay(ptr addrspace(1) %p)
          ret void
        }}
        define amdgpu_kernel void @"indirect call"() {{
          %id = call i32 @llvm.amdgcn.workitem.id.y()
          ret void
        }}"""
    rows = matrix(visit(command.page(module, "--html-gpus=gfx1100")))
    assert (rows["direct"], rows["indirect"]) == ("✓✕", "✓?")
    assert (rows["relayed"], rows["indirect call"]) == ("✓?", "✓✓")


def test_an_analysis_keeps_its_own_gpus(visit: Visit, command: Command) -> None:
    flags = ["--gpu=gfx1100", "--html-gpus=gfx90a,gfx942"]
    page = visit(command.page(SCENE, *flags, verb="analyze", status=1))
    expect(page.locator(".kernels .row")).to_have_count(4)
    assert matrix(page)["multiply"] == "✓✕✓"
    expect(page.locator(".gpu b")).to_have_text(["gfx942", "gfx1100", "gfx90a"])


def test_several_files_and_gpus_share_a_page(visit: Visit, command: Command) -> None:
    barrier = "call void @llvm.amdgcn.s.barrier.signal(i32 -1)"
    for name, body in [("anywhere", ""), ("gfx12", barrier)]:
        module = f"define amdgpu_kernel void @{name}() {{ {body} ret void }}"
        (command.folder / f"{name}.ll").write_text(module)
    files = ["anywhere.ll", "gfx12.ll", "absent.ll"]
    flags = ["--gpu=gfx942,gfx1201", "--html=all.html", "--html-gpus=gfx90a,gfx942"]
    assert command.run("compile", *files, *flags).returncode == 2

    page = visit(command.folder / "all.html", "files")
    expect(page.locator(".files .row")).to_have_count(6)
    row = page.locator(".files .row", has_text="gfx12.ll").filter(has_text="gfx1201")
    row.get_by_role("link").click()
    expect(page.locator("h1")).to_have_text("gfx12.ll")
    assert matrix(page)["gfx12"] == "✓✕✕"
    expect(view(page, "code")).to_contain_text("s.barrier.signal")


def test_no_other_gpu_is_checked_when_none_is_named(
    visit: Visit, command: Command
) -> None:
    page = command.folder / "no-gpu.html"
    assert command.run("compile", SCENE, "--html", page).returncode == 1
    assert all(len(signs) <= 1 for signs in matrix(visit(page)).values())
