use wavesmith_ir::Code;

#[test]
fn the_manual_lists_exactly_the_codes_that_exist() {
    let manual = include_str!("../../../docs/diagnostics.md");
    let mut listed: Vec<_> =
        manual.lines().filter_map(|line| line.strip_prefix("| `")?.split('`').next()).collect();
    let mut codes: Vec<_> = Code::ALL.iter().map(|code| code.name()).collect();
    listed.sort_unstable();
    codes.sort_unstable();
    assert_eq!(listed, codes);
}
