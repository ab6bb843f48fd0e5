"""The page takes its links from a report's phrases, and never from its words."""

import codecs
import json
from pathlib import Path
from typing import Any

from playwright.sync_api import Page, expect
from support import SCENE, VIEWS, Command, Visit, pick, view

WORDED = {"message", "causes", "notes", "reason", "divergence", "flat"}


def page_of(command: Command, report: Path) -> Path:
    page = command.folder / f"{next(command.numbers)}.html"
    done = command.run("report", report, "--html", page)
    assert done.returncode == 0, done.stderr
    return page


def reworded(fields: dict[str, Any]) -> dict[str, Any]:
    """Every letter becomes another, so the subjects keep their places."""
    for key in WORDED & fields.keys():
        text = fields[key]
        if isinstance(text, str):
            fields[key] = codecs.encode(text, "rot13")
        else:
            fields[key] = [codecs.encode(each, "rot13") for each in text]
    return fields


def links(page: Page) -> list[list[str]]:
    """Where each finding and each chain leads, and which notes are help."""
    routes = "all => all.map((each) => each.getAttribute('href') ?? each.className)"
    overview = view(page, "overview")
    for finding in overview.locator("details:not([open]) > summary .code").all()[::-1]:
        finding.click()
    expect(overview.locator(".help")).to_have_count(2)
    found = [overview.locator("details a, .advice").evaluate_all(routes)]
    code = view(page, "code")
    pick(code, "stage")
    for line in code.locator(".line.divergent, .line.flat").all():
        line.click()
        expect(line).to_contain_class("selected")
        found.append(code.locator(".why a").evaluate_all(routes))
    return found


def test_other_words_lead_to_the_same_places(visit: Visit, command: Command) -> None:
    report = command.page(SCENE, "--no-opt", "--whole-module").with_suffix(".json")
    page = visit(page_of(command, report))
    said = page.locator(".finding .message").all_inner_texts()
    real = links(page)
    assert len(real) > 3 and all(real)

    report.write_text(json.dumps(json.loads(report.read_text(), object_hook=reworded)))
    other = visit(page_of(command, report))
    shown = other.locator(".finding .message").all_inner_texts()
    assert len(shown) == len(said) > 0 and not set(shown) & set(said)
    assert links(other) == real


def test_a_report_without_phrases_shows_its_texts(
    visit: Visit, command: Command
) -> None:
    page = visit(page_of(command, SCENE.with_name("scene-0.1.0.json")))
    expect(page.locator("body")).to_contain_text("the pointer is loaded from memory")
    for name in VIEWS:
        view(page, name)
    code = view(page, "code")
    pick(code, "stage")
    code.locator(".line.divergent", has_text="%more = ").first.click()
    expect(code.locator(".why li").last).to_have_text("workitem.id.x in @blur")


def test_a_suggested_command_is_whole(visit: Visit, command: Command) -> None:
    module = command.folder / "my k.ll"
    module.write_text("""
        define amdgpu_kernel void @_Z4widePi(ptr addrspace(1) %data) {
          %id = call i32 @llvm.amdgcn.workitem.id.x()
          %row = getelementptr [99 x i32], ptr addrspace(1) %data, i32 %id
          %all = load volatile [99 x i32], ptr addrspace(1) %row
          store volatile [99 x i32] %all, ptr addrspace(1) %row
          ret void
        }""")
    page = visit(command.page(Path(module.name), "--max-vgprs", "wide=32"))
    expect(page.locator(".command").first).to_have_text(
        "wavesmith tune 'my k.ll' --max-vgprs=wide=32 --gpu gfx942 --kernel _Z4widePi"
    )
