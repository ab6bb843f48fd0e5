//! One diagnostic, in rustc's manner.

use std::{
    collections::BTreeMap,
    ops::Range,
    path::{Path, PathBuf},
};

use annotate_snippets::{
    Annotation, AnnotationKind, Group, Level, Origin, Padding, Renderer, Snippet,
};
use wavesmith_client::proto::{self, Diagnostic, Location, subject::Is};
use wavesmith_ir::say;

use super::{WIDTH, escape, names::bare_name, prose::Prose};

/// What is left of a line beside the margin and a label such as `= cause: `.
const NOTE_WIDTH: usize = WIDTH - 14;
/// The room for a line that is quoted among others.
const EXCERPT_WIDTH: usize = 160;

/// What a diagnostic is shown with.
#[derive(Clone, Copy)]
pub struct Setting<'a> {
    /// The file that a location without one points into.
    pub module: &'a str,
    pub prose: &'a Prose,
    /// The text of the line at the diagnostic's location.
    pub line: Option<&'a str>,
    /// Other lines of that file to show with it, by their numbers.
    pub context: &'a BTreeMap<u32, String>,
    /// The command's own notes, which are fit to print. They follow the diagnostic's.
    pub notes: &'a [String],
    pub colour: bool,
}

/// Ends with an empty line, which sets it apart from the next.
pub fn annotated(diagnostic: &Diagnostic, setting: Setting<'_>) -> String {
    let Diagnostic { severity, code, causes, notes, weight, .. } = diagnostic;
    let level = match severity.as_str() {
        "error" => Level::ERROR,
        "warning" => Level::WARNING,
        other => Level::INFO.with_name(escape::name(other)),
    };
    let title = level.primary_title(setting.prose.message(diagnostic)).id(escape::name(code));
    let mut group = Group::with_title(title);
    let has_footer = !(causes.is_empty() && notes.is_empty() && setting.notes.is_empty());
    group = with_place(group, diagnostic, setting, has_footer);

    if !causes.is_empty() {
        let chain = fill(setting.prose.links(diagnostic));
        group = group.element(Level::NOTE.with_name("cause").message(chain));
    }
    for note in setting.prose.notes(diagnostic) {
        if setting.line.is_some() && note.phrase.and_then(line_in).is_some() {
            continue;
        }
        let is_way = [say::way_in::KIND, say::reached_from::KIND]
            .map(|kind| note.phrase.is_some_and(|it| it.has(kind)));
        let is_filled = *weight > 0 || is_way.contains(&true);
        let mut text = match is_filled {
            true => Vec::from_iter(note.text.lines().map(|line| fill(line.split(' ')))).join("\n"),
            false => note.text,
        };
        // On a line of its own and unbroken, it can be pasted.
        text.extend(note.command.iter().flat_map(|command| ["\n", command]));
        group = group.element(if note.is_help { Level::HELP } else { Level::NOTE }.message(text));
    }
    group = group.elements(setting.notes.iter().map(|note| Level::NOTE.message(note)));

    let renderer = if setting.colour { Renderer::styled() } else { Renderer::plain() };
    // It would scroll all the lines to a mark that is far out, and leave nothing of the short ones.
    let width = if setting.context.len() > 1 { EXCERPT_WIDTH } else { WIDTH };
    renderer.term_width(width).render(&[group]) + "\n\n"
}

/// The start of the module's line that a parse error quotes.
pub fn quoted_line(diagnostic: &Diagnostic) -> Option<&str> {
    diagnostic.typed_notes.iter().find_map(|note| line_in(note.phrase.as_ref()?))
}

fn line_in(note: &proto::Phrase) -> Option<&str> {
    match &note.subjects.first()?.is {
        Some(Is::Quote(line)) if note.has(say::source_line::KIND) => Some(line),
        _ => None,
    }
}

pub fn place(location: &Location, module: &str) -> String {
    let file = file(location, module);
    match (location.line, location.column) {
        (0, _) => file,
        (line, 0) => format!("{file}:{line}"),
        (line, column) => format!("{file}:{line}:{column}"),
    }
}

fn file(location: &Location, module: &str) -> String {
    match location.file.as_str() {
        "" => escape::name(module),
        _ => escape::name(&path_of(location).to_string_lossy()),
    }
}

/// The user's own files go by their names. That of a library's header may have been cut where it parts
/// from the folder of the compile.
pub fn path_of(location: &Location) -> PathBuf {
    Path::new(if location.library() { location.directory() } else { "" }).join(&location.file)
}

/// Adds the source line, or else the place, with the instruction if there is one.
fn with_place<'a>(
    group: Group<'a>,
    diagnostic: &Diagnostic,
    setting: Setting<'_>,
    has_footer: bool,
) -> Group<'a> {
    let Diagnostic { function, location, instruction, .. } = diagnostic;
    let name = bare_name(function);
    let function = (!function.is_empty()).then(|| format!("in {}", setting.prose.quoted(function)));
    let is_named = Prose::symbols(diagnostic).contains(&diagnostic.function.as_str());
    if let (Some(location), Some(line)) = (location, setting.line)
        && let Some((line, span)) = marked(line, location.column, &name)
    {
        let function = function.filter(|_| !is_named);
        let reach = span.end + function.as_ref().map_or(0, String::len);
        let context = if reach + WIDTH - NOTE_WIDTH < EXCERPT_WIDTH {
            setting.context
        } else {
            &BTreeMap::new()
        };
        let snippet = excerpt(location.line, &line, (span, function), context);
        return group.element(snippet.path(file(location, setting.module)));
    }

    let is_wordy = is_named && function.as_ref().is_some_and(|it| it.len() > WIDTH / 3);
    let place = match (location, function) {
        (Some(location), _) if is_wordy => place(location, setting.module),
        (None, _) if is_wordy => escape::name(setting.module),
        (Some(location), Some(function)) => {
            format!("{}, {function}", place(location, setting.module))
        }
        (Some(location), None) => place(location, setting.module),
        (None, Some(function)) => format!("{}, {function}", escape::name(setting.module)),
        (None, None) => return group,
    };
    let mut group = group.element(Origin::path(place));
    if !instruction.is_empty() {
        let text = escape::short_name(&Prose::instruction(instruction), 2 * WIDTH);
        group = group.element(Padding).element(Level::NOTE.with_name("IR").message(text));
    } else if has_footer {
        group = group.element(Padding);
    }
    group
}

/// The line with a mark and its label, among the lines of `context`. The renderer leaves out the rest.
fn excerpt(
    number: u32,
    line: &str,
    (mark, label): (Range<usize>, Option<String>),
    context: &BTreeMap<u32, String>,
) -> Snippet<'static, Annotation<'static>> {
    let mut lines: BTreeMap<_, _> =
        context.iter().map(|(&at, it)| (at, escape::text(it))).collect();
    lines.insert(number, line.to_owned());
    let first = lines.keys().next().map_or(number, |&first| first);
    let (mut text, mut last, mut annotations) = (String::new(), first, Vec::new());
    for (at, line) in lines {
        text += &"\n".repeat((at - std::mem::replace(&mut last, at)) as usize);
        let start = text.len();
        annotations.push(match at == number {
            true => AnnotationKind::Primary
                .span(start + mark.start..start + mark.end)
                .label(label.clone()),
            false => AnnotationKind::Visible.span(start..start + line.len()),
        });
        text += &line;
    }
    Snippet::source(text + "\n").line_start(first as usize).annotations(annotations)
}

/// The line, fit to print, and the word in it at a column that counts bytes from 1. Column 0 is
/// the function's name where the line has it, and else the whole line. `None` if the line has no
/// such column, as after an edit.
fn marked(line: &str, column: u32, function: &str) -> Option<(String, Range<usize>)> {
    let (start, length) = match (column as usize).checked_sub(1) {
        None => {
            let name = function.split('<').next()?.rsplit("::").next()?;
            match line.find(&format!(" {name}(")).filter(|_| !name.is_empty()) {
                Some(space) => (space + 1, name.len()),
                None => (line.len() - line.trim_start().len(), line.trim().len()),
            }
        }
        Some(start) => {
            let rest = line.get(start..)?;
            let word = rest.find(|c: char| !c.is_alphanumeric() && c != '_').unwrap_or(rest.len());
            (start, word.max(rest.chars().next().map_or(0, char::len_utf8)))
        }
    };
    let [before, word, after] =
        [&line[..start], &line[start..start + length], &line[start + length..]].map(escape::text);
    let span = before.len()..before.len() + word.len();
    Some((before + &word + &after, span))
}

/// Joins pieces with spaces, and breaks lines only between them.
fn fill(pieces: impl IntoIterator<Item: AsRef<str>>) -> String {
    let (mut text, mut column) = (String::new(), 0);
    for piece in pieces {
        let width = piece.as_ref().chars().count();
        if !text.is_empty() {
            let fits = column + 1 + width <= NOTE_WIDTH;
            text.push(if fits { ' ' } else { '\n' });
            column = if fits { column + 1 } else { 0 };
        }
        text += piece.as_ref();
        column += width;
    }
    text
}

#[cfg(test)]
mod tests {
    use expect_test::{Expect, expect};

    use super::*;

    fn check(diagnostic: &Diagnostic, line: Option<&str>, expected: Expect) {
        let prose = Prose::default();
        let setting = Setting {
            module: "k.ll",
            prose: &prose,
            line,
            context: &BTreeMap::new(),
            notes: &[],
            colour: false,
        };
        expected.assert_eq(&annotated(diagnostic, setting));
    }

    fn branch() -> Diagnostic {
        let value = |name: &str| {
            say::value(wavesmith_ir::Local {
                name: name.to_owned(),
                is_block: false,
                function: None,
                origin: Default::default(),
            })
        };
        let origin = say::diverges_from(say::intrinsic("workitem.id.x"), "blur");
        let mut branch = Diagnostic {
            severity: "remark".to_owned(),
            code: "divergent-branch".to_owned(),
            message: "this branch diverges".to_owned(),
            function: "_Z5stagePfi".to_owned(),
            weight: 100,
            ..Diagnostic::default()
        };
        for cause in [value("%c"), value("%i"), say::argument(2u32, "_Z5stagePfi"), origin] {
            branch.add_cause(&cause, Default::default());
        }
        branch.add_note(&say::raise_sgpr_limit(), Default::default());
        branch
    }

    fn at(line: u32, column: u32) -> Diagnostic {
        let location =
            Some(Location { file: "blur.hip".to_owned(), line, column, ..Location::default() });
        Diagnostic { location, ..branch() }
    }

    #[test]
    fn quotes_the_source_line() {
        check(
            &at(12, 15),
            Some("\t/* é\x1b */ if (lane & 1) {"),
            expect![[r#"
                remark[divergent-branch]: this branch diverges
                  --> blur.hip:12:19
                   |
                12 |     /* é\u{1b} */ if (lane & 1) {
                   |                      ^ in `stage`
                   |
                   = cause: `%c` ← `%i` ← argument 2 of `stage` ← `workitem.id.x` in `blur`
                   = help: raise or remove the limit

            "#]],
        );
    }

    #[test]
    fn a_mark_that_is_far_out_does_not_blank_the_lines_around_it() {
        for (indent, is_shown) in [(100, true), (300, false)] {
            let line = format!("{}blur() {{", "x ".repeat(indent / 2));
            let context = &BTreeMap::from([(1, line.clone()), (2, "short();".to_owned())]);
            let (prose, line) = (&Prose::default(), Some(line.as_str()));
            let setting = Setting { module: "", prose, line, context, notes: &[], colour: false };
            let text = annotated(&at(1, indent as u32 + 1), setting);
            assert!(text.contains("blur() {"), "{text}");
            assert_eq!(
                [text.contains("2 |"), text.contains("2 | short();")],
                [is_shown; 2],
                "{text}"
            );
        }
    }

    #[test]
    fn gives_only_the_place_if_the_line_has_changed() {
        check(
            &at(12, 80),
            Some("}"),
            expect![[r#"
                remark[divergent-branch]: this branch diverges
                --> blur.hip:12:80, in `stage`
                 |
                 = cause: `%c` ← `%i` ← argument 2 of `stage` ← `workitem.id.x` in `blur`
                 = help: raise or remove the limit

            "#]],
        );
    }

    #[test]
    fn quotes_the_instruction_without_debug_information() {
        let instruction = "br i1 %c, label %\"a\u{202e}\", label %b".to_owned();
        check(
            &Diagnostic { instruction, ..branch() },
            None,
            expect![[r#"
                remark[divergent-branch]: this branch diverges
                --> k.ll, in `stage`
                 |
                 = IR: br i1 %c, label %"a\u{202e}", label %b
                 = cause: `%c` ← `%i` ← argument 2 of `stage` ← `workitem.id.x` in `blur`
                 = help: raise or remove the limit

            "#]],
        );
    }

    #[test]
    fn a_name_cannot_start_a_line_or_steer_the_terminal() {
        let found = Diagnostic {
            severity: "error".to_owned(),

            function: "a\nb".to_owned(),
            location: Some(Location {
                file: String::new(),
                line: 3,
                column: 7,
                ..Location::default()
            }),
            notes: vec!["link a library\nthat defines it".to_owned()],
            ..Diagnostic::error("undefined-symbol", &say::calls_undefined("a\nb", "\x1b[31mf"))
        };
        check(
            &found,
            None,
            expect![[r#"
                error[undefined-symbol]: `a\nb` calls `\u{1b}[31mf`, which is defined elsewhere
                --> k.ll:3:7, in `a\nb`
                 |
                 = note: link a library
                         that defines it

            "#]],
        );
    }

    #[test]
    fn every_column_of_every_line_renders() {
        let prose = Prose::default();
        for line in ["", " ", "\t核\u{301}\u{202e}x\r", &"é ".repeat(150)] {
            for column in 0..line.len() as u32 + 3 {
                let line = Some(line);
                let setting = Setting {
                    module: "",
                    prose: &prose,
                    line,
                    context: &BTreeMap::new(),
                    notes: &[],
                    colour: false,
                };
                let text = annotated(&at(u32::MAX, column), setting);
                assert!(text.contains("blur.hip:4294967295") && !text.contains(['\r', '\u{202e}']));
            }
        }
    }
}
