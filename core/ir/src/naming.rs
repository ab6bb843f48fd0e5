//! Finds the symbol that a request means by a name.
//!
//! A symbol's own name wins. Otherwise the name is a demangled one, with or without its parameters,
//! its return type and `(anonymous namespace)::`. Spaces do not count.

use std::{cell::OnceCell, fmt};

use cpp_demangle::{DemangleOptions, Symbol};
use rustc_hash::FxHashMap;

use crate::{Code, Diagnostic, say};

/// Substitutions let a short symbol stand for a text of exponential length.
const MAX_DEMANGLED_BYTES: usize = 16 << 10;
const MAX_LISTED: usize = 8;

/// The symbols of one kind, such as a module's kernels.
pub struct Names {
    symbols: Vec<String>,
    exact: FxHashMap<String, usize>,
    demangled: OnceCell<FxHashMap<String, Vec<usize>>>,
}

impl Names {
    pub fn new(symbols: impl IntoIterator<Item: Into<String>>) -> Self {
        let symbols: Vec<String> = symbols.into_iter().map(Into::into).collect();
        let exact = symbols.iter().cloned().zip(0..).collect();
        Self { symbols, exact, demangled: OnceCell::new() }
    }

    /// The position of the one symbol that goes by `name`. `kind` is what a refusal calls it.
    pub fn find(&self, name: &str, kind: &str, code: Code) -> Result<usize, Diagnostic> {
        let (message, listed) = match self.candidates(name) {
            &[found] => return Ok(found),
            [] => {
                let message = say::no_such_symbol(kind, name);
                (message, (0..self.symbols.len()).collect())
            }
            several => {
                let count = several.len();
                (say::ambiguous_symbol(name, count, kind), several.to_vec())
            }
        };
        let mut error = Diagnostic::error(code, message);
        for &index in listed.iter().take(MAX_LISTED) {
            let symbol = &self.symbols[index];
            let plain = demangle(symbol, DemangleOptions::new().no_return_type());
            error = error.note(say::candidate(symbol, plain.map(say::which_is)));
        }
        if listed.len() > MAX_LISTED {
            error = error.note(say::more_candidates(listed.len() - MAX_LISTED));
        }
        Err(error)
    }

    /// The positions of all that go by `name`.
    pub fn candidates(&self, name: &str) -> &[usize] {
        if let Some(found) = self.exact.get(name) {
            return std::slice::from_ref(found);
        }
        let demangled = self.demangled.get_or_init(|| self.index());
        demangled.get(&without_spaces(name)).map_or(&[], Vec::as_slice)
    }

    fn index(&self) -> FxHashMap<String, Vec<usize>> {
        let full = DemangleOptions::new();
        let forms = [full, full.no_return_type(), full.no_return_type().no_params()];
        let mut index: FxHashMap<_, Vec<_>> = FxHashMap::default();
        for (position, symbol) in self.symbols.iter().enumerate() {
            for text in forms.iter().filter_map(|&form| demangle(symbol, form)) {
                for spelling in [text.replace("(anonymous namespace)::", ""), text] {
                    let named = index.entry(without_spaces(&spelling)).or_default();
                    if named.last() != Some(&position) {
                        named.push(position);
                    }
                }
            }
        }
        index
    }
}

/// A variable as it is declared, without the function or the namespace that holds it.
pub fn declared_name(symbol: &str) -> String {
    // The optimiser numbers the parts of a variable that it splits.
    let whole = symbol.split('.').next().and_then(|it| demangle(it, DemangleOptions::new()));
    whole.as_deref().and_then(|it| it.rsplit("::").next()).unwrap_or(symbol).to_owned()
}

fn without_spaces(name: &str) -> String {
    name.split_whitespace().collect()
}

fn demangle(symbol: &str, options: DemangleOptions) -> Option<String> {
    // Without the prefix, `f` would be read as the type `float`.
    if !symbol.starts_with("_Z") || symbol.len() > MAX_DEMANGLED_BYTES {
        return None;
    }
    let mut text = Bounded(String::new());
    Symbol::new(symbol.as_bytes()).ok()?.structured_demangle(&mut text, &options).ok()?;
    Some(text.0)
}

struct Bounded(String);

impl fmt::Write for Bounded {
    fn write_str(&mut self, text: &str) -> fmt::Result {
        self.0.push_str(text);
        if self.0.len() > MAX_DEMANGLED_BYTES { Err(fmt::Error) } else { Ok(()) }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_variable_goes_by_its_last_name() {
        for symbol in
            ["_ZZ1kIiEvPT_E4tile", "_ZZ1kvE4tile.1", "_ZZ1kvE4tile_0", "_ZN1a4tileE", "tile"]
        {
            assert_eq!(declared_name(symbol), "tile", "{symbol}");
        }
    }

    #[test]
    fn a_symbol_goes_by_each_of_its_spellings() {
        let symbols =
            ["_Z3maxIfLi2EEvPT_", "_Z1fi", "_Z1ff", "g", "_Z1gi", "_ZN12_GLOBAL__N_11hEv"];
        let names = Names::new(symbols);
        for name in [symbols[0], "max<float, 2>", "max<float,2>(float *)"] {
            assert_eq!(names.candidates(name), [0], "{name}");
        }
        assert_eq!(names.candidates("void max<float, 2>(float*)"), [0]);
        assert_eq!(names.candidates("f"), [1, 2]);
        assert_eq!(names.candidates("f(float)"), [2]);
        assert_eq!(names.candidates("g"), [3]);
        assert_eq!(names.candidates("h"), [5]);
        assert!(names.candidates("max").is_empty());
    }
}
