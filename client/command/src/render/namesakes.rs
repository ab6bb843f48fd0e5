//! What tells the instances of a template, or overloads, from each other.
//!
//! Their names are laid side by side, so that each template argument is a column. A column in which
//! they agree becomes `…`, and one in which they differ is treated likewise, argument by argument.

use std::collections::{HashMap, HashSet};

/// Arguments that are nested deeper are shown whole.
const MAX_DEPTH: usize = 12;

/// `names` are distinct. They keep every argument in which they differ if that fits in `width`, and
/// otherwise just enough to stay distinct.
pub fn contrasted(names: &[String], width: usize) -> Vec<String> {
    let column: Vec<_> = names.iter().map(String::as_str).enumerate().collect();
    let all = Contrast::new(names.len(), Keep::Differing).show(&column, 0);
    match all.iter().all(|name| name.chars().count() <= width) {
        true => all,
        false => Contrast::new(names.len(), Keep::Deciding).show(&column, 0),
    }
}

/// Just enough to stay distinct, without the templates that lead to it: `k<64,1…true…>`.
pub fn terse(names: &[String]) -> Vec<String> {
    let column: Vec<_> = names.iter().map(String::as_str).enumerate().collect();
    let shown = Contrast::new(names.len(), Keep::Innermost).show(&column, 0);
    let tighten = |name: &String| {
        let mut text = name.replace(", ", ",").replace(",…", "…").replace("…,", "…");
        while text.contains("……") {
            text = text.replace("……", "…");
        }
        text
    };
    shown.iter().map(tighten).collect()
}

/// What namesakes have in common: the name without any arguments.
pub fn stem(name: &str) -> String {
    Outline::of(name).texts.concat()
}

/// A piece of each of some names, with the number of that name.
type Column<'a> = [(usize, &'a str)];

enum Keep {
    /// Each column that has a difference, unless it repeats an earlier one.
    Differing,
    /// Each column that parts two names that looked alike so far.
    Deciding,
    /// The same, without the names of inner templates that are the same for all.
    Innermost,
}

struct Contrast<'a> {
    keep: Keep,
    /// For each name, a number that it shares with those that look like it so far.
    looks: Vec<usize>,
    next_look: usize,
    shown: HashSet<Vec<(usize, &'a str)>>,
}

impl<'a> Contrast<'a> {
    fn new(count: usize, keep: Keep) -> Self {
        Self { keep, looks: vec![0; count], next_look: 1, shown: HashSet::new() }
    }

    fn show(&mut self, column: &Column<'a>, depth: usize) -> Vec<String> {
        if depth == MAX_DEPTH {
            return column.iter().map(|(_, text)| (*text).to_owned()).collect();
        }
        let outlines: Vec<_> = column.iter().map(|(_, text)| Outline::of(text)).collect();
        let (mut kinds, mut places) = (Vec::<Vec<usize>>::new(), HashMap::new());
        for (row, outline) in outlines.iter().enumerate() {
            let place = *places.entry(&outline.texts).or_insert(kinds.len());
            kinds.resize(kinds.len().max(place + 1), Vec::new());
            kinds[place].push(row);
        }
        for rows in &kinds {
            self.set_apart(rows.iter().map(|&row| column[row].0));
        }

        let mut shown = vec![String::new(); column.len()];
        let is_shared = matches!(self.keep, Keep::Innermost) && depth > 0 && kinds.len() == 1;
        for rows in kinds {
            let texts = &outlines[rows[0]].texts;
            for (list, text) in texts.iter().enumerate() {
                rows.iter().for_each(|&row| shown[row] += if is_shared { "…" } else { text });
                if list + 1 < texts.len() {
                    let lists = rows.iter().map(|&row| (column[row].0, &outlines[row].lists[list]));
                    let lists = self.show_lists(&lists.collect::<Vec<_>>(), depth);
                    rows.iter().zip(lists).for_each(|(&row, list)| shown[row] += &list);
                }
            }
        }
        shown
    }

    fn show_lists(&mut self, lists: &[(usize, &Vec<&'a str>)], depth: usize) -> Vec<String> {
        let mut shown = vec![Vec::<String>::new(); lists.len()];
        let longest = lists.iter().map(|(_, list)| list.len()).max().unwrap_or(0);
        for at in 0..longest {
            let cell =
                |&(name, list): &(usize, &Vec<&'a str>)| (name, *list.get(at).unwrap_or(&""));
            let column: Vec<_> = lists.iter().map(cell).collect();
            let cells = self.is_kept(&column).then(|| self.show(&column, depth + 1));
            for (row, items) in shown.iter_mut().enumerate().filter(|it| !column[it.0].1.is_empty())
            {
                match &cells {
                    Some(cells) => items.push(cells[row].clone()),
                    None if items.last().is_some_and(|last| last == "…") => {}
                    None => items.push("…".to_owned()),
                }
            }
        }
        shown.iter().map(|items| items.join(", ")).collect()
    }

    fn is_kept(&mut self, column: &Column<'a>) -> bool {
        match self.keep {
            Keep::Differing => {
                column.iter().any(|cell| cell.1 != column[0].1)
                    && self.shown.insert(column.to_vec())
            }
            Keep::Deciding | Keep::Innermost => {
                let mut first = HashMap::new();
                column
                    .iter()
                    .any(|&(name, text)| *first.entry(self.looks[name]).or_insert(text) != text)
            }
        }
    }

    /// From now on these look like no others.
    fn set_apart(&mut self, names: impl Iterator<Item = usize>) {
        let mut renamed = HashMap::new();
        for name in names {
            let new = self.next_look + renamed.len();
            self.looks[name] = *renamed.entry(self.looks[name]).or_insert(new);
        }
        self.next_look += renamed.len();
    }
}

/// `a<b, c<d>>::e(f)` has the texts `a<`, `>::e(` and `)`, and between them the lists `b, c<d>` and `f`.
struct Outline<'a> {
    texts: Vec<&'a str>,
    lists: Vec<Vec<&'a str>>,
}

impl<'a> Outline<'a> {
    fn of(name: &'a str) -> Self {
        let (mut texts, mut lists, mut items) = (Vec::new(), Vec::new(), Vec::new());
        let (mut start, mut depth) = (0, 0_usize);
        for (at, byte) in name.bytes().enumerate() {
            match (byte, depth) {
                (b'<' | b'(', 0) => {
                    texts.push(&name[start..=at]);
                    (start, depth) = (at + 1, 1);
                }
                (b',', 1) => {
                    items.push(name[start..at].trim());
                    start = at + 1;
                }
                (b'>' | b')', 1) => {
                    items.push(name[start..at].trim());
                    lists.push(std::mem::take(&mut items));
                    (start, depth) = (at, 0);
                }
                (b'<' | b'(', _) => depth += 1,
                (b'>' | b')', _) => depth = depth.saturating_sub(1),
                _ => {}
            }
        }
        // As in `operator<`, and in an enumerator such as `(order)1`.
        if depth > 0 || name.starts_with('(') {
            return Self { texts: vec![name], lists: Vec::new() };
        }
        texts.push(&name[start..]);
        Self { texts, lists }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn check<const N: usize>(width: usize, names: [&str; N], expected: [&str; N]) {
        assert_eq!(contrasted(&names.map(str::to_owned), width), expected);
    }

    #[test]
    fn only_the_differences_are_left() {
        check(
            60,
            ["k<64, true, int*, int*, less<int, 1>>", "k<256, true, char*, char*, less<int, 2>>"],
            ["k<64, …, int*, …, less<…, 1>>", "k<256, …, char*, …, less<…, 2>>"],
        );
        check(60, ["k<a<1, 2>>", "k<a<1, 3>>", "k<b<4>>"], ["k<a<…, 2>>", "k<a<…, 3>>", "k<b<…>>"]);
        check(60, ["k<1>", "k<1, 2>"], ["k<…>", "k<…, 2>"]);
        check(60, ["f(int, a)", "f(int, b)", "f()"], ["f(int, a)", "f(int, b)", "f()"]);
        check(60, ["operator<<a>", "operator<<b>"], ["operator<<a>", "operator<<b>"]);
    }

    #[test]
    fn a_narrow_place_gets_just_enough() {
        check(
            12,
            ["k<1, one, 7>", "k<2, another, 7>", "k<2, another, 8>"],
            ["k<1, …, 7>", "k<2, …, 7>", "k<2, …, 8>"],
        );
        let nested = ["k<1, 2, x, a<y, 3>>", "k<2, 2, x, a<y, 3>>", "k<2, 2, x, a<y, 4>>"];
        assert_eq!(terse(&nested.map(str::to_owned)), ["k<1…3…>", "k<2…3…>", "k<2…4…>"]);
    }
}
