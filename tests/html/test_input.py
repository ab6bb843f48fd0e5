"""Hostile names, refused modules and wrong usage."""

from pathlib import Path

import pytest
from playwright.sync_api import Page, expect
from support import VIEWS, Command, Visit, matrix, pick, tab_of, view
from syrupy.assertion import SnapshotAssertion

SCENE = Path(__file__).with_name("scene.ll")
NAMES = [
    "</script><img src=x onerror=alert(1)>",
    "<!--<script>",
    "__proto__",
    "constructor",
    "a&amp;b",
]


def tour(page: Page) -> None:
    for name in VIEWS:
        tab_of(page, name).dispatch_event("click")
        expect(tab_of(page, name)).to_have_attribute("aria-current", "page")
    assert page.locator("img").count() == 0
    assert page.locator("script").count() == 2


def test_names_stay_text(visit: Visit, command: Command) -> None:
    module = "".join(
        f"""
        define internal void @"{name}."(ptr %"{name}") noinline {{
          call void asm sideeffect "; {name}", ""()
          store i32 0, ptr %"{name}"
          ret void
        }}
        define amdgpu_kernel void @"k{name}"(ptr addrspace(1) %p) {{
          %"{name}" = load volatile ptr, ptr addrspace(1) %p
          call void @"{name}."(ptr %"{name}")
          call void @"{name}"()
          ret void
        }}
        define internal void @"{name}"() noinline {{ ret void }}"""
        for name in NAMES
    )
    page = visit(command.page(module, "--no-opt"))
    assert set(matrix(page)) == {"", *(f"k{name}" for name in NAMES)}
    for name in NAMES:
        code = view(page, "code")
        pick(code, f"{name}.")
        expect(code.locator(".line", has_text="asm")).to_contain_text(f'"; {name}"')
        code.locator(".line.flat").click()
        code.locator(".why.flat a.step").last.click()
        expect(code.locator(".nameplate h2")).to_have_text(f"k{name}")
        pick(view(page, "calls"), name)
    tour(page)


def test_marks_that_reorder_text_are_spelled_out(
    visit: Visit, command: Command
) -> None:
    module = r'define amdgpu_kernel void @"a\E2\80\AEb"() { ret void }'
    page = visit(command.page(module, verb="analyze"))
    expect(page.locator(".kernels .row .name")).to_have_text(r"a\u{202e}b")


def test_the_corpus_of_bad_names(visit: Visit, command: Command, shared: Path) -> None:
    modules = sorted((shared / "cases/bad-input").glob("name-*.ll"))
    assert modules
    for module in modules:
        path = command.folder / f"{module.stem}.html"
        done = command.run(
            "compile", module, "--gpu=gfx942", "--html", path, "--html-gpus="
        )
        assert done.returncode in (0, 1), done.stderr
        page = visit(path)
        if module.stem == "name-html":
            expect(page.locator(".overview")).to_contain_text("k<b>&amp;</b>")
        tour(page)
        page.close()


def test_a_refused_module_has_a_page(visit: Visit, command: Command) -> None:
    page = visit(command.page("define </script>", "--html-gpus=gfx90a", status=1))
    expect(page.locator(".top .badge.error")).to_be_visible()
    expect(page.locator(".finding")).to_contain_text("parse-error")
    assert matrix(page) == {"": "✕✕"}
    tour(page)


def test_the_policy_forbids_requests(scene: Path) -> None:
    assert "content=\"default-src 'none'; style-src 'sha256-" in scene.read_text()


def test_the_page_can_go_to_standard_output(command: Command) -> None:
    for verb in ["compile", "analyze"]:
        text = command.run(
            verb, SCENE, "--gpu=gfx942", "--html=-", "--html-gpus="
        ).stdout
        assert text.startswith("<!DOCTYPE html>") and text.endswith("</html>\n")


@pytest.mark.parametrize(
    "flags",
    [
        "--html=page --report=page",
        "--html=page -o page",
        "--html=input.ll",
        "--html-gpus=gfx90a",
    ],
)
def test_wrong_usage(command: Command, flags: str, snapshot: SnapshotAssertion) -> None:
    (command.folder / "input.ll").write_text(SCENE.read_text())
    done = command.run("compile", "input.ll", "--gpu=gfx942", *flags.split())
    assert done.returncode == 2 and done.stderr == snapshot
