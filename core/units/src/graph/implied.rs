//! The references that LLVM may add.
//!
//! It swaps some of OpenCL's maths functions for others, such as `rootn(x, 3)` for `cbrt(x)`, but only
//! if the module defines the other. So that must be in every batch that could get a call of it.

use super::{Edge, Graph, Kind};

/// Any of the first names can become any name after it.
const FAMILIES: [(&[&str], &[&str]); 2] = [
    (&["sin", "cos"], &["sincos"]),
    (
        &[
            "pow",
            "powr",
            "pown",
            "rootn",
            "__pow_fast",
            "__powr_fast",
            "__pown_fast",
            "__rootn_fast",
        ],
        &["cbrt", "rsqrt", "sqrt", "exp2", "log2"],
    ),
];
/// More than OpenCL has for all of these together.
const MAX_OVERLOADS: usize = 1000;

impl Graph {
    pub(super) fn add_implied(&mut self) {
        for (sources, others) in FAMILIES {
            let rank = |name: &[u8]| {
                sources.iter().chain(others).position(|it| Some(it.as_bytes()) == unmangled(name))
            };
            let functions = self.symbols.iter().filter(|(_, symbol)| symbol.function().is_some());
            let members = functions.filter_map(|(id, symbol)| Some((id, rank(&symbol.name)?)));
            let members: Vec<_> = members.take(MAX_OVERLOADS).collect();
            for &(from, rank) in members.iter().filter(|(_, rank)| *rank < sources.len()) {
                for &(to, _) in members.iter().filter(|(_, other)| *other > rank) {
                    let target = &mut self.symbols[to];
                    let (Kind::Function(function), true) = (&mut target.kind, target.is_defined)
                    else {
                        continue;
                    };
                    function.is_implied = true;
                    let edges = &mut self.symbols[from].edges;
                    if let Err(place) = edges.binary_search_by_key(&to, |edge| edge.to) {
                        edges.insert(place, Edge { to, calls: 0, escapes: false, lends: false });
                    }
                }
            }
        }
    }
}

/// Whether a function of this name could gain or give such references.
pub fn may_be_implied(name: &[u8]) -> bool {
    let mut members = FAMILIES.iter().flat_map(|(sources, others)| sources.iter().chain(*others));
    unmangled(name).is_some_and(|name| members.any(|each| each.as_bytes() == name))
}

/// The `sin` of `_Z3sinf`.
fn unmangled(name: &[u8]) -> Option<&[u8]> {
    let rest = name.strip_prefix(b"_Z")?;
    let (digits, rest) =
        rest.split_at(rest.iter().take_while(|byte| byte.is_ascii_digit()).count());
    rest.get(..str::from_utf8(digits).ok()?.parse().ok()?)
}
