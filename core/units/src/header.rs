//! Reads the first line of a function or variable, as far as cutting must rewrite it.

use std::ops::Range;

use crate::scan::find_outside_brackets;

/// Ranges are positions in the module's text.
#[derive(Default)]
pub struct Header {
    /// The linkage, preemption, visibility and storage class, each followed by a blank.
    pub modifiers: Range<usize>,
    /// Empty for the default, which is external.
    pub linkage: &'static str,
    pub visibility: &'static str,
    pub is_dso_local: bool,
    pub is_defined: bool,
    /// Units share no definition, so this is left out. Empty if there is none.
    pub comdat: Range<usize>,
    /// Whether the line has something that the cutter does not know to be harmless.
    pub is_unusual: bool,
}

#[derive(Default)]
pub struct VariableParts {
    /// Whether loads from it may be folded: constant, and set by nobody else.
    pub is_foldable: bool,
    pub address_matters: bool,
    pub is_lds: bool,
    pub has_section: bool,
    /// `addrspace(N)`, or empty.
    pub space: Range<usize>,
    pub type_end: usize,
    pub initializer_end: usize,
    /// `, align N`, or empty.
    pub alignment: Range<usize>,
}

const LINKAGES: &[&str] = &[
    "private",
    "internal",
    "available_externally",
    "linkonce",
    "linkonce_odr",
    "weak",
    "weak_odr",
    "common",
    "appending",
    "extern_weak",
    "external",
];

/// What may follow a variable's value. Another unit's declaration needs none but the alignment.
const VARIABLE_PROPERTIES: &[&str] =
    &["align", "comdat", "section", "!dbg", "!guid", "!type", "!vcall_visibility"];

impl Header {
    pub fn is_local(&self) -> bool {
        matches!(self.linkage, "private" | "internal")
    }

    /// Whether LLVM may delete it when nothing refers to it.
    pub fn is_discardable(&self) -> bool {
        self.is_local()
            || matches!(self.linkage, "linkonce" | "linkonce_odr" | "available_externally")
    }

    /// Reads the modifiers at `start`. `line` ends where the header's line does.
    fn at(line: &str, start: usize) -> Self {
        let mut header = Self { modifiers: start..start, ..Self::default() };
        for word in line[start..].split(' ') {
            let among = |words: &[&'static str]| words.iter().copied().find(|each| *each == word);
            if let Some(linkage) = among(LINKAGES) {
                header.linkage = linkage;
            } else if let Some(visibility) = among(&["hidden", "protected"]) {
                header.visibility = visibility;
            } else if word == "dso_local" {
                header.is_dso_local = true;
            } else if among(&["dllimport", "dllexport"]).is_none() {
                break;
            }
            header.modifiers.end = line.len().min(header.modifiers.end + word.len() + 1);
        }
        header
    }

    /// For `define`, whose line starts at `start` and whose name ends at `name_end`.
    pub fn of_definition(line: &str, start: usize, name_end: usize) -> Self {
        let comdat = comdat(line, name_end, " comdat");
        let is_unusual = !has_usual_properties(line, name_end);
        Self { is_defined: true, comdat, is_unusual, ..Self::at(line, start + "define ".len()) }
    }

    /// For the line of a variable. `None` for an alias or an ifunc.
    pub fn of_variable(line: &str, name_end: usize) -> Option<(Self, VariableParts)> {
        let mut header = Self::at(line, line.len().min(name_end + " = ".len()));
        header.is_defined = !matches!(header.linkage, "external" | "extern_weak");
        let mut parts = VariableParts { address_matters: true, ..VariableParts::default() };
        let mut set_by_host = false;
        let mut at = header.modifiers.end;
        for word in line[at..].split(' ') {
            if word.starts_with("addrspace(") {
                parts.space = at..at + word.len();
            }
            at = line.len().min(at + word.len() + 1);
            match word {
                "unnamed_addr" => parts.address_matters = false,
                "local_unnamed_addr" => parts.address_matters = !header.is_local(),
                "addrspace(3)" => parts.is_lds = true,
                "externally_initialized" => set_by_host = true,
                "alias" | "ifunc" => return None,
                "global" => break,
                "constant" => {
                    parts.is_foldable =
                        !set_by_host && !matches!(header.linkage, "weak" | "linkonce");
                    break;
                }
                _ => header.is_unusual |= !word.starts_with("addrspace("),
            }
        }
        let bytes = line.as_bytes();
        parts.type_end = find_outside_brackets(bytes, at, |rest| {
            matches!(rest[0], b' ' | b',') && !rest.starts_with(b" addrspace(")
        });
        parts.initializer_end = find_outside_brackets(bytes, parts.type_end, |rest| {
            rest[0] == b',' || rest.starts_with(b" #")
        });
        let start = find_outside_brackets(bytes, parts.initializer_end, |rest| {
            rest.starts_with(b", align ")
        });
        let end = find_outside_brackets(bytes, line.len().min(start + 8), |rest| {
            !rest[0].is_ascii_digit()
        });
        parts.alignment = start..end;
        header.comdat = comdat(line, parts.initializer_end, ", comdat");
        for property in pieces(line, parts.initializer_end, b',').filter(|each| !each.is_empty()) {
            let has_attributes = pieces(property, 0, b' ').any(|word| word.starts_with('#'));
            let keyword = keyword(property.trim_start());
            parts.has_section |= keyword == "section";
            header.is_unusual |= has_attributes || !VARIABLE_PROPERTIES.contains(&keyword);
        }
        Some((header, parts))
    }
}

/// Whether what follows a function's parameters holds for each copy of it, wherever that is put.
fn has_usual_properties(line: &str, name_end: usize) -> bool {
    let mut words = pieces(line, name_end, b' ').skip(1);
    while let Some(word) = words.next() {
        match keyword(word) {
            "unnamed_addr" | "local_unnamed_addr" | "comdat" | "prefalign" => {}
            "align" => _ = words.next(),
            // Code cannot ask for the bounds of a section with a dot in its name.
            "section" if words.next().is_some_and(|name| name.starts_with("\".text")) => {}
            // Only constants and metadata follow, and their symbols are found like any others.
            "prefix" | "prologue" | "personality" | "{" => break,
            _ if word.starts_with(['#', '!']) => {}
            _ => return false,
        }
    }
    true
}

/// The line from `start` on, split at each `separator` that is outside strings and brackets.
fn pieces(line: &str, mut start: usize, separator: u8) -> impl Iterator<Item = &str> {
    std::iter::from_fn(move || {
        let end = find_outside_brackets(line.as_bytes(), start, |rest| rest[0] == separator);
        let piece = line.get(start..end)?;
        start = end + 1;
        Some(piece)
    })
}

fn keyword(property: &str) -> &str {
    property.split([' ', '(']).next().unwrap_or_default()
}

fn comdat(line: &str, from: usize, keyword: &str) -> Range<usize> {
    let bytes = line.as_bytes();
    let start = find_outside_brackets(bytes, from, |rest| rest.starts_with(keyword.as_bytes()));
    if start == line.len() {
        return start..start;
    }
    start..find_outside_brackets(bytes, start + keyword.len(), |rest| {
        matches!(rest[0], b' ' | b',')
    })
}
