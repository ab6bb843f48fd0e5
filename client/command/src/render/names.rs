//! Functions' names as their authors wrote them.

use std::borrow::Cow;

use cpp_demangle::{DemangleOptions, Symbol};

/// Substitutions let a short name stand for a text of exponential length.
const MAX_BYTES: usize = 4096;

/// A C++ name with its parameters, and any other as it is. It still needs escaping.
pub fn demangled(name: &str) -> Cow<'_, str> {
    demangled_with(name, DemangleOptions::new())
}

/// The same without the parameters.
pub fn bare_name(name: &str) -> String {
    match demangled_with(name, DemangleOptions::new().no_params()) {
        Cow::Owned(bare) => bare.replace("(anonymous namespace)::", ""),
        Cow::Borrowed(name) => name.to_owned(),
    }
}

fn demangled_with(name: &str, options: DemangleOptions) -> Cow<'_, str> {
    let demangle = || {
        let symbol = Symbol::new(name.as_bytes()).ok()?;
        let mut text = Bounded(String::new());
        symbol.structured_demangle(&mut text, &options.no_return_type()).ok()?;
        Some(text.0)
    };
    // Without the prefix, `f` would be read as the type `float`.
    let is_mangled = name.starts_with("_Z") && name.len() <= MAX_BYTES;
    is_mangled.then(demangle).flatten().map_or(Cow::Borrowed(name), Cow::Owned)
}

struct Bounded(String);

impl std::fmt::Write for Bounded {
    fn write_str(&mut self, text: &str) -> std::fmt::Result {
        self.0.push_str(text);
        if self.0.len() > MAX_BYTES { Err(std::fmt::Error) } else { Ok(()) }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn demangles_only_what_is_mangled() {
        assert_eq!(
            demangled("_Z6reduceIfLi256EEvPKT_PS0_"),
            "reduce<float, 256>(float const*, float*)"
        );
        for name in ["f", "saxpy", "_Z", "_Z9short"] {
            assert_eq!(demangled(name), name);
        }
    }
}
