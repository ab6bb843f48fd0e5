"""The source lines that the page quotes."""

from playwright.sync_api import expect
from support import Command, Visit, texts
from syrupy.assertion import SnapshotAssertion

SOURCE = """kernel void k(global int *out) {
  if (get_local_id(0) < 7) { // </script><b>bold</b>
    out[0] = 1;
    out[1] = 2;
    barrier(CLK_LOCAL_MEM_FENCE);
  }
}
"""

MODULE = """
define amdgpu_kernel void @k() !dbg !3 {
  %id = call i32 @llvm.amdgcn.workitem.id.x(), !dbg !5
  %few = icmp ult i32 %id, 7, !dbg !5
  br i1 %few, label %wait, label %done, !dbg !5
wait:
  call void @llvm.amdgcn.s.barrier(), !dbg !6
  br label %done
done:
  ret void
}
!llvm.dbg.cu = !{!0}
!llvm.module.flags = !{!2}
!0 = distinct !DICompileUnit(language: DW_LANG_C, file: !1, emissionKind: LineTablesOnly)
!1 = !DIFile(filename: "quoted.cl", directory: "."CHECKSUM)
!2 = !{i32 2, !"Debug Info Version", i32 3}
!3 = distinct !DISubprogram(name: "k", file: !1, line: 1, type: !4, unit: !0,
  spFlags: DISPFlagDefinition)
!4 = !DISubroutineType(types: !{})
!5 = !DILocation(line: 2, column: 7, scope: !3)
!6 = !DILocation(line: 5, column: 5, scope: !3)
"""


def test_a_finding_quotes_its_lines_as_text(visit: Visit, command: Command) -> None:
    (command.folder / "quoted.cl").write_text(SOURCE)
    source = visit(command.page(MODULE.replace("CHECKSUM", ""))).locator(".source")
    lines = SOURCE.splitlines()
    expect(source.locator("pre")).to_have_text([f"2{lines[1]}", f"5{lines[4]}"])
    expect(source.locator(".own.apart")).to_contain_text("barrier")
    expect(source.locator("b")).to_have_count(0)


def test_a_file_with_another_checksum_is_not_quoted(
    visit: Visit, command: Command, snapshot: SnapshotAssertion
) -> None:
    (command.folder / "quoted.cl").write_text(SOURCE)
    checksum = f', checksumkind: CSK_MD5, checksum: "{"0" * 32}"'
    page = command.page(MODULE.replace("CHECKSUM", checksum))
    assert (
        texts(visit(page).locator(".finding").first.locator(".note:not(.advice)"))
        == snapshot
    )
    assert "CLK_LOCAL_MEM_FENCE" not in page.read_text()
