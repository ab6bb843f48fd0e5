"""The real command, from target/debug or WAVESMITH_TEST_PROGRAMS, and the system's Chromium."""

import os
import shutil
import subprocess
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path

import pytest
from playwright.sync_api import Browser, Page, expect, sync_playwright
from support import ROOT, SCENE, Command

# For a machine that is busy with other work.
expect.set_options(timeout=20_000)


@pytest.fixture(scope="session")
def command() -> Iterator[Command]:
    programs = Path(os.environ.get("WAVESMITH_TEST_PROGRAMS", ROOT / "target/debug"))
    # Not under tmp_path, which can be too long for a socket.
    with tempfile.TemporaryDirectory(prefix="wavesmith-") as folder:
        command = Command(programs.resolve() / "wavesmith", Path(folder))
        yield command
        subprocess.run([command.program, "stop"], env=command.environment, timeout=60)


@pytest.fixture
def shared() -> Path:
    """The conformance suite beside the checkout. Only CI must have it."""
    folder = ROOT.parent / "shared"
    if not folder.is_dir():
        assert "CI" not in os.environ, "CI is set, but ../shared is absent"
        pytest.skip("../shared is absent")
    return folder


@pytest.fixture(scope="session")
def browser() -> Iterator[Browser]:
    chromium = shutil.which("chromium")
    assert chromium, "chromium is missing: run scripts/setup --tests"
    flags = ["--disable-background-networking", "--host-resolver-rules=MAP * ~NOTFOUND"]
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=flags)


@pytest.fixture
def visit(browser: Browser) -> Iterator[Callable[..., Page]]:
    """Opens a page. The test fails if that logs anything, throws or makes a request."""
    context = browser.new_context(viewport={"width": 1440, "height": 900})
    trouble: list[str] = []

    def visit(path: Path, view: str = "overview") -> Page:
        page = context.new_page()
        page.on("console", lambda message: trouble.append(message.text))
        page.on("pageerror", lambda error: trouble.append(str(error)))
        page.on("dialog", lambda dialog: trouble.append(dialog.message))
        visited.append(path.as_uri())
        page.goto(f"{path.as_uri()}#{view}")
        return page

    visited: list[str] = []
    requests: list[str] = []
    context.on("request", lambda request: requests.append(request.url))
    yield visit
    context.close()
    # A page of several jobs loads itself again for each.
    others = [url for url in requests if not url.startswith(tuple(visited))]
    assert (trouble, others) == ([], [])


@pytest.fixture(scope="session")
def scene(command: Command) -> Path:
    return command.page(SCENE, "--no-opt", "--html-gpus=gfx90a,gfx1100")
