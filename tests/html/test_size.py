"""Large modules: all is within reach, and little of it is in the document."""

import itertools
import random
import re

from playwright.sync_api import expect
from support import VIEWS, Command, Visit, elements, view


def test_a_thousand_kernels(visit: Visit, command: Command) -> None:
    module = """
        define internal void @shared(ptr addrspace(1) %p, i32 %n) noinline {
          %q = load ptr, ptr addrspace(1) %p
          store i32 %n, ptr %q
          ret void
        }"""
    module += "".join(
        f"""
        define amdgpu_kernel void @k{n}(ptr addrspace(1) %p) {{
          call void @shared(ptr addrspace(1) %p, i32 {n})
          ret void
        }}"""
        for n in range(1000)
    )
    path = command.page(module, "--no-opt", "--whole-module")
    assert path.stat().st_size < 1_000_000
    page = visit(path)
    for _ in range(2):
        page.locator(".kernels .head button").first.click()
    names = page.locator(".kernels .row .name")
    expect(names.first).to_have_text("k999")
    page.locator(".kernels").get_by_role("table").press("End")
    expect(names.last).to_have_text("k0")
    assert elements(page) < 2500

    calls = view(page, "calls")
    calls.locator(".node", has_text="shared").click()
    expect(calls.locator(".drawing .count")).to_have_text(
        re.compile(r"^\D+ 15 \D+ 1,001 \D+$")
    )
    for name in VIEWS:
        view(page, name)
    assert elements(page) < 4000


def tangle(blocks: int) -> str:
    """A kernel whose blocks each go on, or else a little way back or forward, or to the end."""
    chance = random.Random(1)
    text = "define amdgpu_kernel void @k(ptr addrspace(1) %p) {\nentry:\nbr label %b0\n"
    for n in range(blocks):
        other = chance.choice(
            [max(0, n - chance.randrange(4)), min(blocks, n + 3), blocks]
        )
        text += f"""b{n}:
          %c{n} = load volatile i1, ptr addrspace(1) %p
          br i1 %c{n}, label %b{n + 1}, label %b{other}
        """
    return text + f"b{blocks}:\nret void\n}}"


def test_a_thousand_blocks(visit: Visit, command: Command) -> None:
    page = visit(command.page(tangle(1200), "--no-opt", verb="analyze"), "code")
    page.get_by_role("listbox", name="IR").press("End")
    expect(page.locator(".node.selected .title")).to_have_text("%b1200")
    expect(page.locator(".node.selected")).to_be_in_viewport()
    assert elements(page) < 1500


def test_no_node_covers_a_node_or_a_lane(visit: Visit, command: Command) -> None:
    page = visit(command.page(tangle(1), verb="analyze"))
    chance = random.Random(2)
    for size in [1, 2, 5, 20, 20, 80, 80]:
        successors = [
            chance.choices(range(size), k=chance.randrange(4)) for _ in range(size)
        ]
        graph = {"successors": successors, "breadths": [40] * size, "depth": 20}
        drawing = page.evaluate(
            "graph => layOut({...graph, gap: 20, spacing: 10})", graph
        )
        centres = drawing["centres"]
        for (x, y), (other_x, other_y) in itertools.combinations(centres, 2):
            assert y != other_y or abs(x - other_x) >= 40
        assert len(drawing["edges"]) == sum(len(set(each)) for each in successors)
        for edge in drawing["edges"]:
            goes_down = centres[edge["to"]][1] > centres[edge["from"]][1]
            assert goes_down != bool(edge.get("back"))
            if len(edge["points"]) == 4:
                (lane, start), (_, end) = sorted(edge["points"][1:3])
                assert all(
                    abs(x - lane) > 20 or not start < y < end for x, y in centres
                )
