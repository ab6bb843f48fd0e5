//! Demangled names that fit a column or a sentence.

use std::collections::HashMap;

use super::{
    escape,
    names::{bare_name, demangled},
};

/// At most `width` characters, fit to print. A C++ name loses its namespaces, then its innermost
/// template arguments, and only then its middle.
pub fn short_name(name: &str, width: usize) -> String {
    let bare = bare_name(name);
    let fits = |text: &String| text.chars().count() <= width;
    if bare == name || fits(&bare) {
        return escape::short_name(&bare, width);
    }
    let plain = without_namespaces(&bare);
    let shallow = [usize::MAX, 3, 2].into_iter().map(|depth| down_to(&plain, depth)).find(fits);
    escape::short_name(&shallow.unwrap_or_else(|| down_to(&plain, 1)), width)
}

/// [`short_name`] for each, except that overloads keep their parameters, and different names that
/// still look the same are numbered.
pub fn distinct_names(names: &[&str], width: usize) -> Vec<String> {
    let mut shown: Vec<_> = names.iter().map(|name| bare_name(name)).collect();
    let overloads = ranks(names, &shown);
    for ((text, name), overload) in shown.iter_mut().zip(names).zip(overloads) {
        *text = match overload {
            Some(_) => escape::short_name(&demangled(name), width),
            None => short_name(name, width),
        };
    }
    let twins = ranks(names, &shown);
    let numbered = |(text, twin): (String, Option<usize>)| match twin {
        Some(rank) => {
            let number = format!(" #{}", rank + 1);
            escape::short_name(&text, width - number.len()) + &number
        }
        None => text,
    };
    shown.into_iter().zip(twins).map(numbered).collect()
}

/// Each name's rank among the different names that are shown alike, if there are any.
fn ranks(names: &[&str], shown: &[String]) -> Vec<Option<usize>> {
    let mut alike = HashMap::<&str, HashMap<&str, usize>>::new();
    for (name, text) in names.iter().zip(shown) {
        let group = alike.entry(text).or_default();
        let rank = group.len();
        group.entry(name).or_insert(rank);
    }
    let rank = |(name, text): (&&str, &String)| {
        Some(&alike[text.as_str()]).filter(|group| group.len() > 1).map(|group| group[name])
    };
    names.iter().zip(shown).map(rank).collect()
}

fn without_namespaces(name: &str) -> String {
    let mut text = String::new();
    for piece in name.split_inclusive("::") {
        let kept =
            |scope: &str| scope.trim_end_matches(|c: char| c.is_alphanumeric() || c == '_').len();
        text += match piece.strip_suffix("::") {
            Some(scope) if kept(scope) < scope.len() => &scope[..kept(scope)],
            _ => piece,
        };
    }
    text.replace(" >", ">")
}

/// Template arguments that are nested deeper than `limit` become `…`.
fn down_to(name: &str, limit: usize) -> String {
    let (mut text, mut depth) = (String::new(), 0_usize);
    for character in name.chars() {
        depth = depth.saturating_sub(usize::from(character == '>'));
        if depth <= limit {
            text.push(character);
            if character == '<' && depth == limit {
                text.push('…');
            }
        }
        depth += usize::from(character == '<');
    }
    text
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_name_loses_what_says_least() {
        let name = "_ZN3lib6detail4scanINS_4pairIffEELi256EEEvPT_";
        assert_eq!(short_name(name, 60), "lib::detail::scan<lib::pair<float, float>, 256>");
        assert_eq!(short_name(name, 30), "scan<pair<float, float>, 256>");
        assert_eq!(short_name(name, 20), "scan<pair<…>, 256>");
        assert_eq!(short_name("f", 20), "f");
        assert_eq!(short_name("_Znonsense\n", 20), "_Znonsense\\n");
    }

    #[test]
    fn different_names_look_different() {
        let names =
            ["_Z1fPf", "_Z1fPi", "_Z1gv", "_Z1gv", "long_name_a_kernel", "long_name_b_kernel"];
        let shown = ["f(float*)", "f(int*)", "g", "g", "long_…nel #1", "long_…nel #2"];
        assert_eq!(distinct_names(&names, 12), shown);
    }
}
