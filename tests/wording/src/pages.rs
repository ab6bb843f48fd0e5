//! The lines of the manual that the command quotes.

use std::ops::Range;

/// All but the headings and the links to other pages, by which the command finds its way.
pub fn explanations(page: &str) -> Vec<Range<usize>> {
    lines(page, |line| !line.starts_with('#') && !line.starts_with("See ["))
}

/// The rows that start with a version of LLVM.
pub fn faults(page: &str) -> Vec<Range<usize>> {
    let is_version = |cell: &str| cell.bytes().take_while(u8::is_ascii_digit).count() == 2;
    lines(page, |line| line.strip_prefix("| ").is_some_and(is_version))
}

fn lines(page: &str, is_quoted: impl Fn(&str) -> bool) -> Vec<Range<usize>> {
    let (mut start, mut places) = (0, Vec::new());
    for line in page.split('\n') {
        places.extend(is_quoted(line).then_some(start..start + line.len()));
        start += line.len() + 1;
    }
    places
}
