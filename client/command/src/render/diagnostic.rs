//! One diagnostic, in rustc's manner.

use std::ops::Range;

use annotate_snippets::{AnnotationKind, Group, Level, Origin, Padding, Renderer, Snippet};
use wavesmith_client::proto::{self, Diagnostic, Location, subject::Is};
use wavesmith_ir::say;

use super::{WIDTH, escape, names::bare_name, prose::Prose};

/// What is left of a line beside the margin and a label such as `= cause: `.
const NOTE_WIDTH: usize = WIDTH - 14;

/// What a diagnostic is shown with.
#[derive(Clone, Copy)]
pub struct Setting<'a> {
    /// The file that a location without one points into.
    pub module: &'a str,
    pub prose: &'a Prose,
    /// The text of the line at the diagnostic's location.
    pub line: Option<&'a str>,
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
        let is_filled = *weight > 0 && !note.text.contains('\n');
        let mut text = if is_filled { fill(note.text.split(' ')) } else { note.text };
        // On a line of its own and unbroken, it can be pasted.
        text.extend(note.command.iter().flat_map(|command| ["\n", command]));
        group = group.element(if note.is_help { Level::HELP } else { Level::NOTE }.message(text));
    }
    group = group.elements(setting.notes.iter().map(|note| Level::NOTE.message(note)));

    let renderer = if setting.colour { Renderer::styled() } else { Renderer::plain() };
    renderer.term_width(WIDTH).render(&[group]) + "\n\n"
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
    escape::name(if location.file.is_empty() { module } else { &location.file })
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
    let function = (!function.is_empty()).then(|| format!("in {}", Prose::quoted(function)));
    if let (Some(location), Some(line)) = (location, setting.line)
        && let Some((line, span)) = marked(line, location.column, &name)
    {
        let is_named = Prose::symbols(diagnostic).contains(&diagnostic.function.as_str());
        let function = function.filter(|_| !is_named);
        let snippet = Snippet::source(line + "\n")
            .path(file(location, setting.module))
            .line_start(location.line as usize);
        return group
            .element(snippet.annotation(AnnotationKind::Primary.span(span).label(function)));
    }

    let place = match (location, function) {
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
        let setting = Setting { module: "k.ll", prose: &prose, line, notes: &[], colour: false };
        expected.assert_eq(&annotated(diagnostic, setting));
    }

    fn branch() -> Diagnostic {
        let value = |name: &str| {
            let (function, variable, location) = Default::default();
            say::value(wavesmith_ir::Local {
                name: name.to_owned(),
                is_block: false,
                function,
                variable,
                location,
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
                let setting =
                    Setting { module: "", prose: &prose, line, notes: &[], colour: false };
                let text = annotated(&at(u32::MAX, column), setting);
                assert!(text.contains("blur.hip:4294967295") && !text.contains(['\r', '\u{202e}']));
            }
        }
    }
}
