//! What LLVM's `print<uniformity>` writes. The benchmark includes this file too.

/// The argument or result that a line calls divergent.
pub fn divergent_name(line: &str) -> Option<&str> {
    let line = line.trim().strip_prefix("DIVERGENT:")?.trim();
    match line.split_once(" = ") {
        Some((name, _)) if name.starts_with('%') => Some(name),
        // An argument. An instruction without a result may end in a name too.
        _ if ["br ", "store ", "ret ", "switch "].iter().any(|op| line.starts_with(op)) => None,
        _ => line.rfind(" %").map(|at| &line[at + 1..]).filter(|name| !name.contains(')')),
    }
}
