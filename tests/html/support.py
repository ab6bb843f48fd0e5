"""Making pages and finding one's way in them."""

import itertools
import os
import subprocess
from collections.abc import Callable
from pathlib import Path

from playwright.sync_api import Locator, Page, expect

ROOT = Path(__file__).resolve().parents[2]
SCENE = Path(__file__).with_name("scene.ll")
VIEWS = ["occupancy", "calls", "code", "legality", "overview"]

Visit = Callable[..., Page]


class Command:
    """`wavesmith` with a server and a cache of its own, run in `folder`."""

    def __init__(self, program: Path, folder: Path) -> None:
        self.program = program
        self.folder = folder
        self.numbers = itertools.count()
        self.environment = {
            **{k: v for k, v in os.environ.items() if not k.startswith("WAVESMITH_")},
            "WAVESMITH_FIND_LLVM": "22",
            "RUSTUP_HOME": "/absent",
            "WAVESMITH_RUNTIME_DIR": str(folder / "run"),
            "WAVESMITH_CACHE_DIR": str(folder / "cache"),
        }

    def run(self, *arguments: str | Path) -> subprocess.CompletedProcess[str]:
        return subprocess.run(
            [self.program, *arguments],
            cwd=self.folder,
            env=self.environment,
            capture_output=True,
            text=True,
            timeout=600,
        )

    def page(
        self, module: Path | str, *flags: str, verb: str = "compile", status: int = 0
    ) -> Path:
        """The page of a file, or of IR, for gfx942. Its report is beside it, as JSON."""
        page = self.folder / f"{next(self.numbers)}.html"
        if isinstance(module, str):
            page.with_suffix(".ll").write_text(module)
            module = page.with_suffix(".ll")
        outputs = ["--html", str(page), "--report", str(page.with_suffix(".json"))]
        done = self.run(verb, module, "--gpu=gfx942", "--html-gpus=", *outputs, *flags)
        assert done.returncode == status, done.stderr
        return page


def tab_of(page: Page, name: str) -> Locator:
    return page.locator(f".tabs a[href^='#{name}']")


def view(page: Page, name: str) -> Locator:
    tab = tab_of(page, name)
    tab.click()
    expect(tab).to_have_attribute("aria-current", "page")
    return page.locator(".view:not([hidden])")


def pick(within: Locator, name: str) -> None:
    within.locator(".pick").get_by_text(name, exact=True).click()
    expect(within.locator(".nameplate h2")).to_contain_text(name)


def matrix(page: Page) -> dict[str, str]:
    """Each row's signs: ✓ legal, ✕ not legal, ? not checked. The module's row has no name."""
    rows = view(page, "legality").locator(".row")
    expect(rows.first).to_be_visible()
    return {
        "".join(row.locator(".name").all_inner_texts()): "".join(
            text[0] for text in row.locator(".cell").all_inner_texts()
        )
        for row in rows.all()
    }


def texts(found: Locator) -> list[str]:
    """For a snapshot, which does not wait by itself."""
    expect(found.first).to_be_attached()
    return found.all_text_contents()


def elements(page: Page) -> int:
    return page.locator("*").count()
