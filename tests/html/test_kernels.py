"""The overview's table of kernels."""

from playwright.sync_api import expect
from support import Command, Visit, view


def test_a_kernel_that_spills_is_not_told_to_use_fewer_registers(
    visit: Visit, command: Command
) -> None:
    loads = [f"%v{at} = load volatile i32, ptr addrspace(1) %p" for at in range(200)]
    stores = [f"store volatile i32 %v{at}, ptr addrspace(1) %p" for at in range(200)]
    module = f"""define amdgpu_kernel void @k(ptr addrspace(1) %p) {{
        {" ".join(loads + stores)} ret void }}"""
    page = visit(command.page(module, "--html-gpus="))
    row = view(page, "overview").locator(".kernels .row")
    expect(row.get_by_role("cell").nth(3)).to_have_text("–")
    expect(row.get_by_role("cell").nth(2)).to_contain_text("VGPRs")


def test_a_narrow_column_keeps_what_tells_namesakes_apart(
    visit: Visit, command: Command
) -> None:
    stem = "a_kernel_with_a_name_that_is_far_too_long_for_its_column"
    module = "".join(
        f"define amdgpu_kernel void @_Z{len(stem)}{stem}ILb{flag}EEvv() {{ ret void }}\n"
        for flag in (0, 1)
    )
    page = visit(command.page(module, "--html-gpus="))
    cell = (
        view(page, "overview").locator(".kernels .row").first.get_by_role("cell").first
    )
    outer, inner = cell.bounding_box(), cell.get_by_text("false").bounding_box()
    assert outer and inner
    assert inner["x"] + inner["width"] <= outer["x"] + outer["width"]
    assert inner["width"] > 30
