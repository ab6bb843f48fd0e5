//! One diagnostic.

use wavesmith_client::proto::{Diagnostic, Location};

use super::escape;

/// `module` names the file that a location without one points into.
pub fn diagnostic(diagnostic: &Diagnostic, module: &str) -> String {
    let Diagnostic { severity, code, message, function, location, notes, .. } = diagnostic;
    let function_name = escape::name(function);
    // A line break in the function's name is not one of the message's own.
    let prose = |text: &str| escape::message(&text.replace(function, &function_name));

    let mut text =
        format!("{}[{}]: {}\n", escape::name(severity), escape::name(code), prose(message));
    let place = location.as_ref().map(|location| place(location, module));
    match (place, function.is_empty()) {
        (Some(place), true) => text += &format!("  --> {place}\n"),
        (Some(place), false) => text += &format!("  --> {place}, in {function_name}\n"),
        (None, false) => text += &format!("  --> in {function_name}\n"),
        (None, true) => {}
    }
    for note in notes {
        text += &format!("  note: {}\n", prose(note));
    }
    text
}

pub fn place(location: &Location, module: &str) -> String {
    let file = escape::name(if location.file.is_empty() { module } else { &location.file });
    match (location.line, location.column) {
        (0, _) => file,
        (line, 0) => format!("{file}:{line}"),
        (line, column) => format!("{file}:{line}:{column}"),
    }
}

#[cfg(test)]
mod tests {
    use expect_test::expect;

    use super::*;

    #[test]
    fn shows_the_place_and_the_notes() {
        let found = Diagnostic {
            severity: "error".to_owned(),
            code: "undefined-symbol".to_owned(),
            message: "a\nb calls \x1b[31mf".to_owned(),
            function: "a\nb".to_owned(),
            location: Some(Location { file: String::new(), line: 3, column: 7 }),
            notes: vec!["link a library\nthat defines it".to_owned()],
            ..Diagnostic::default()
        };
        expect![[r"
            error[undefined-symbol]: a\nb calls \u{1b}[31mf
              --> k.ll:3:7, in a\nb
              note: link a library
                that defines it
        "]]
        .assert_eq(&diagnostic(&found, "k.ll"));
    }
}
