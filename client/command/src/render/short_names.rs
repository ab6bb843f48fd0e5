//! Demangled names that fit a column or a sentence.

use std::{
    collections::{BTreeSet, HashMap, HashSet},
    sync::OnceLock,
};

use wavesmith_client::proto::Report;

use super::{
    escape,
    names::{bare_name, demangled},
    namesakes,
};

/// Namesakes that are no longer than this keep all their arguments.
const WHOLE_WIDTH: usize = 36;
/// The room for the arguments in which they differ, with the name, and the room for those that must stay.
const LABEL_WIDTH: usize = 56;
const MAX_LABEL_WIDTH: usize = 80;

/// At most `width` characters, fit to print. A C++ name loses its namespaces, then its innermost
/// template arguments, then its last ones, and only then its middle.
pub fn short_name(name: &str, width: usize) -> String {
    let bare = bare_name(name);
    if bare == name {
        return escape::short_name(name, width);
    }
    let bare = tidied(&bare);
    let fits = |text: &String| text.chars().count() <= width;
    if fits(&bare) {
        return escape::short_name(&bare, width);
    }
    let plain = without_namespaces(&bare);
    let shallow = [usize::MAX, 3, 2, 1].into_iter().map(|depth| down_to(&plain, depth));
    let flat = down_to(&plain, 1);
    let leading = flat.rmatch_indices(", ").map(|(at, _)| format!("{}, …>", &flat[..at]));
    let leading = leading.filter(|_| flat.ends_with('>') && !flat.contains(">::"));
    let found = shallow.chain(leading).find(fits);
    escape::short_name(&found.unwrap_or_else(|| down_to(&plain, 0)), width)
}

/// The names of a module's functions, each made to look like no other.
#[derive(Default)]
pub struct Names {
    kernels: Family,
    others: Family,
}

impl Names {
    pub fn new<'a>(symbols: impl IntoIterator<Item = &'a str>) -> Self {
        Self { kernels: Family::new(symbols), others: Family::default() }
    }

    /// A kernel is told only from the other kernels, so it reads the same in a table of those.
    pub fn of(report: &Report) -> Self {
        let functions = |is_kernel| {
            let chosen = report.functions.iter().filter(move |each| each.kernel == is_kernel);
            chosen.map(|each| each.name.as_str())
        };
        let measured = report.kernels.iter().map(|kernel| kernel.name.as_str());
        Self {
            kernels: Family::new(functions(true).chain(measured)),
            others: Family::new(functions(false)),
        }
    }

    /// Fit to print. What tells it from its namesakes is kept, even if that takes more than `width`.
    pub fn get(&self, symbol: &str, width: usize) -> String {
        match self.label(symbol) {
            Some(label) if label.widest <= width => label.full.clone(),
            Some(label) => label.terse.clone(),
            None => short_name(symbol, width),
        }
    }

    /// [`Self::get`] for each, in one style, with a number for different symbols that still look the same.
    pub fn column(&self, symbols: &[&str], width: usize) -> Vec<String> {
        let labels: Vec<_> = symbols.iter().map(|symbol| self.label(symbol)).collect();
        let fit = labels.iter().flatten().all(|label| label.widest <= width);
        let chosen = |label: &Label| if fit { label.full.clone() } else { label.terse.clone() };
        let labels: Vec<_> = labels.into_iter().map(|label| label.map(chosen)).collect();
        let width = labels.iter().flatten().map(|label| length(label)).fold(width, usize::max);
        let shown = labels.into_iter().zip(symbols);
        let shown = shown.map(|(label, symbol)| label.unwrap_or_else(|| short_name(symbol, width)));
        numbered(symbols, shown.collect(), width)
    }

    fn label(&self, symbol: &str) -> Option<&Label> {
        self.kernels.label(symbol).or_else(|| self.others.label(symbol))
    }
}

/// Two ways to tell a function from its namesakes.
struct Label {
    full: String,
    terse: String,
    /// The longest `full` among them, so that all are told in the same way.
    widest: usize,
}

fn length(text: &str) -> usize {
    text.chars().count()
}

/// Demangling is the costly part, so it waits until a name is asked for.
#[derive(Default)]
struct Family {
    symbols: BTreeSet<String>,
    /// For those that have namesakes.
    labels: OnceLock<HashMap<String, Label>>,
}

impl Family {
    fn new<'a>(symbols: impl IntoIterator<Item = &'a str>) -> Self {
        let mangled = symbols.into_iter().filter(|symbol| symbol.starts_with("_Z"));
        Self { symbols: mangled.map(str::to_owned).collect(), labels: OnceLock::new() }
    }

    fn label(&self, symbol: &str) -> Option<&Label> {
        let labels = || {
            let mut groups = HashMap::<String, Vec<&str>>::new();
            for symbol in &self.symbols {
                let name = without_namespaces(&bare_name(symbol));
                groups.entry(namesakes::stem(&name)).or_default().push(symbol);
            }
            let groups = groups.into_values().filter(|group| group.len() > 1);
            let labelled = groups.flat_map(|group| labels(&group).into_iter().zip(group));
            labelled.map(|(label, symbol)| (symbol.to_owned(), label)).collect()
        };
        self.symbols.contains(symbol).then(|| self.labels.get_or_init(labels).get(symbol))?
    }
}

/// Namespaces and parameters come in only where the template's arguments do not tell all apart.
fn labels(symbols: &[&str]) -> Vec<Label> {
    let spellings: [fn(&str) -> String; 4] = [
        |symbol| without_namespaces(&bare_name(symbol)),
        |symbol| tidied(&bare_name(symbol)),
        |symbol| without_namespaces(&demangled(symbol)),
        |symbol| tidied(&demangled(symbol)),
    ];
    let spelt = |spell: fn(&str) -> String| symbols.iter().map(|it| spell(it)).collect::<Vec<_>>();
    let are_distinct =
        |names: &Vec<String>| names.iter().collect::<HashSet<_>>().len() == names.len();
    let names =
        spellings.into_iter().map(spelt).find(are_distinct).unwrap_or_else(|| spelt(spellings[3]));
    let (full, terse) = match names.iter().all(|name| length(name) <= WHOLE_WIDTH) {
        true => (names.clone(), names),
        false => (namesakes::contrasted(&names, LABEL_WIDTH), namesakes::terse(&names)),
    };
    let [full, terse] = [full, terse].map(|names| {
        let shown = names.iter().map(|name| escape::short_name(name, MAX_LABEL_WIDTH));
        numbered(symbols, shown.collect(), MAX_LABEL_WIDTH)
    });
    let widest = full.iter().map(|it| length(it)).max().unwrap_or(0);
    full.into_iter().zip(terse).map(|(full, terse)| Label { full, terse, widest }).collect()
}

fn numbered(symbols: &[&str], shown: Vec<String>, width: usize) -> Vec<String> {
    let mut alike = HashMap::<&str, HashMap<&str, usize>>::new();
    for (symbol, text) in symbols.iter().zip(&shown) {
        let group = alike.entry(text).or_default();
        let rank = group.len();
        group.entry(symbol).or_insert(rank);
    }
    let number = |(symbol, text): (&&str, &String)| match &alike[text.as_str()] {
        group if group.len() > 1 => {
            let number = format!(" #{}", group[symbol] + 1);
            escape::short_name(text, width - number.len()) + &number
        }
        _ => text.clone(),
    };
    symbols.iter().zip(&shown).map(number).collect()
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
    tidied(&text)
}

/// `k<(unsigned int)64, a<b> >` becomes `k<64, a<b>>`.
fn tidied(name: &str) -> String {
    const TYPES: [&str; 6] = ["unsigned", "signed", "char", "short", "int", "long"];
    let mut pieces = name.split('(');
    let mut text = pieces.next().unwrap_or_default().to_owned();
    for piece in pieces {
        match piece.split_once(')') {
            Some((ty, rest))
                if rest.starts_with(|c: char| c.is_ascii_digit() || c == '-')
                    && ty.split(' ').all(|word| TYPES.contains(&word)) =>
            {
                text += rest
            }
            _ => text.extend(["(", piece]),
        }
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
        assert_eq!(short_name(name, 17), "scan<pair<…>, …>");
        assert_eq!(short_name(name, 10), "scan<…>");
        assert_eq!(short_name("f", 20), "f");
        assert_eq!(short_name("_Znonsense\n", 20), "_Znonsense\\n");
    }

    #[test]
    fn different_names_look_different() {
        let names =
            ["_Z1fPf", "_Z1fPi", "_Z1gv", "_Z1gv", "long_name_a_kernel", "long_name_b_kernel"];
        let shown = ["f(float*)", "f(int*)", "g", "g", "long_…nel #1", "long_…nel #2"];
        assert_eq!(Names::new(names).column(&names, 12), shown);
    }

    #[test]
    fn namesakes_show_where_they_differ() {
        let symbol = |size, items, key| {
            format!(
                "_ZN7rocprim6detail18sort_single_kernelILj{size}ELj{items}ELb0EP{key}S2_PjS3_EEvT2_"
            )
        };
        let symbols = [symbol(64, 1, 'i'), symbol(256, 16, 'i'), symbol(256, 16, 'd')];
        let names = Names::new(symbols.iter().map(String::as_str));
        assert_eq!(names.get(&symbols[0], 60), "sort_single_kernel<64, 1, …, int*, …>");
        assert_eq!(names.get(&symbols[2], 20), "sort_single_kernel<256…double*…>");

        let scoped = ["_ZN1a1kEv", "_ZN1b1kEv"];
        assert_eq!(Names::new(scoped).column(&scoped, 20), ["a::k", "b::k"]);
    }
}
