"""Each view of scene.ll, used as a reader would."""

import json
import re
from pathlib import Path

from playwright.sync_api import expect
from support import SCENE, Command, Visit, pick, texts, view
from syrupy.assertion import SnapshotAssertion


def test_the_table_has_the_reports_figures_and_sorts(
    visit: Visit, scene: Path, snapshot: SnapshotAssertion
) -> None:
    page = visit(scene)
    kernels = json.loads(scene.with_suffix(".json").read_text())["kernels"]
    names = page.locator(".kernels .row .name")
    headings = page.locator(".kernels .head button")
    headings.first.click()
    expect(names).to_have_text(["blur", "multiply", "sharpen", "tiled"])

    sizes = page.locator(".kernels .row > :nth-last-child(2)")
    rising = [f"{size:,}" for size in sorted(each["code_bytes"] for each in kernels)]
    headings.nth(-2).click()
    expect(sizes).to_have_text(rising[::-1])
    headings.nth(-2).click()
    expect(sizes).to_have_text(rising)

    page.locator(".kernels").get_by_role("searchbox").fill("lds")
    expect(names).to_have_text(["tiled"])
    assert texts(page.locator(".kernels .row [title*='→']")) == snapshot


def test_a_kernel_stands_on_its_staircase(
    visit: Visit, scene: Path, snapshot: SnapshotAssertion
) -> None:
    occupancy = view(visit(scene), "occupancy")
    bar = occupancy.locator(".bar").first
    assert bar.get_attribute("aria-label") == snapshot
    bar.click()
    expect(occupancy.locator(".pick .name")).to_have_text(["tiled"])
    pick(occupancy, "tiled")
    chart = occupancy.locator(".staircase.limiting")
    assert texts(chart.locator("figcaption, .mark text")) == snapshot


def test_lds_added_at_launch_is_marked_or_counted(
    visit: Visit, command: Command, snapshot: SnapshotAssertion
) -> None:
    module = """
        define amdgpu_kernel void @k(ptr addrspace(3) %shared) {
          store volatile i8 0, ptr addrspace(3) %shared
          ret void
        }"""
    unknown = view(visit(command.page(module)), "occupancy")
    assert texts(unknown.locator(".verdict dt:text-is('LDS') + dd")) == snapshot
    known = view(visit(command.page(module, "--dynamic-lds=40000")), "occupancy")
    expect(known.locator(".verdict dt:text-is('LDS') + dd")).to_have_text("40,000 B")
    assert texts(known.locator(".staircase.lds.limiting figcaption")) == snapshot


def test_a_finding_leads_to_its_line(visit: Visit, scene: Path) -> None:
    page = visit(scene)
    page.locator(".finding", has_text="flat-access").locator(".where").first.click()
    expect(page.locator(".line.selected")).to_contain_text("store i32 %n")
    expect(page.locator(".line.selected")).to_contain_text("scene.hip:13")
    page.go_back()
    expect(page.locator(".overview")).to_be_visible()


def test_a_shared_callee_is_shown_once_with_unknown_callers(
    visit: Visit, scene: Path, snapshot: SnapshotAssertion
) -> None:
    code = view(visit(scene), "code")
    pick(code, "stage")
    expect(code.locator(".mangled")).to_have_text("_Z5stagePPii")
    expect(code.locator(".node.branch.loop1 .title")).to_have_text(["%loop"])
    expect(code.locator(".graph .back")).to_have_count(1)
    expect(code.locator("select")).to_have_count(0)
    code.locator(".line.divergent", has_text="%more = ").click()
    assert texts(code.locator(".why li").last) == snapshot


def test_a_divergent_value_leads_to_the_work_item_id(
    visit: Visit, command: Command, snapshot: SnapshotAssertion
) -> None:
    code = view(visit(command.page(SCENE, "--no-opt", "--whole-module")), "code")
    pick(code, "stage")
    code.locator(".line.divergent", has_text="%more = ").click()
    steps = code.locator(".why.divergent a.step")
    assert texts(steps) == snapshot
    assert texts(code.locator(".why li").last) == snapshot
    steps.get_by_text("%scaled").click()
    expect(code.locator(".nameplate h2")).to_have_text("blur")
    expect(code.locator(".line.selected")).to_contain_text("%scaled = mul")


def test_the_copy_with_a_uniform_argument_does_not_diverge(
    visit: Visit, command: Command, snapshot: SnapshotAssertion
) -> None:
    # A unit with an error is tried again with its callees to itself.
    call = "  call void @_Z5stagePPii(ptr addrspace(1) %table, i32 %n)\n"
    illegal = "  call void @llvm.amdgcn.s.sleep.var(i32 %n)\n"
    module = SCENE.read_text().replace(call, call + illegal)
    code = view(visit(command.page(module, "--no-opt", status=1)), "code")
    pick(code, "stage")
    assert texts(code.locator("select option")) == snapshot
    expect(code.locator(".node.branch")).to_have_count(1)
    code.locator("select").select_option(index=1)
    expect(code.locator(".node.branch, .line.divergent")).to_have_count(0)
    expect(code.locator(".node")).to_have_count(3)


def test_a_flat_access_leads_to_its_pointer(visit: Visit, scene: Path) -> None:
    code = view(visit(scene), "code")
    pick(code, "stage")
    code.locator(".line.flat").click()
    code.locator(".why.flat a.step").last.click()
    expect(code.locator(".line.selected")).to_contain_text("%row = load ptr")


def test_the_keyboard_follows_a_cause(
    visit: Visit, scene: Path, snapshot: SnapshotAssertion
) -> None:
    page = visit(scene)
    code = view(page, "code")
    pick(code, "stage")
    code.get_by_role("listbox", name="IR").press("b")
    assert texts(code.locator(".inspector .why.divergent h3")) == snapshot
    page.keyboard.press("Enter")
    expect(code.locator(".line.selected")).to_contain_text("%more = icmp")
    page.keyboard.press("ArrowUp")
    assert texts(code.locator(".inspector > .note")) == snapshot


def test_a_bound_names_the_kernel_that_set_it(visit: Visit, scene: Path) -> None:
    calls = view(visit(scene), "calls")
    stage = calls.locator(".node", has_text="stage")
    stage.click()
    expect(stage.locator(".detail")).to_have_text("64,512")
    expect(calls.locator(".node.source .title")).to_contain_text(["sharpen"])
    bound = calls.locator(".attribute", has_text="amdgpu-flat-work-group-size")
    bound.locator(".sources").get_by_text("sharpen").click()
    expect(calls.locator(".nameplate h2")).to_have_text("sharpen")


def test_it_follows_a_dark_theme(visit: Visit, scene: Path) -> None:
    page = visit(scene)
    expect(page.locator(".top")).to_have_css("background-color", "rgb(255, 255, 255)")
    page.emulate_media(color_scheme="dark")
    expect(page.locator(".top")).to_have_css(
        "background-color", re.compile(r"\(\d\d, ")
    )
