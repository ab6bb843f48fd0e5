//! The text of instructions, for diagnostics and listings.
//!
//! To print one instruction LLVM first numbers its whole function, and to print one function the
//! whole module. So the text is printed once and cut into lines.

use rustc_hash::FxHashSet;
use wavesmith_ir::{
    Diagnostic,
    diagnostic::{Quote, Site, excerpt},
    view::{self, EntityRef},
};

use crate::api::{Function, Instruction, Module};

/// Printing each costs time in proportion to the module, so for more the whole is printed.
const FEW_FUNCTIONS: usize = 8;

/// Fills in [`view::Module::texts`].
pub fn add_texts(module: &Module, view: &mut view::Module) {
    let printed = module.print();
    let mut lines = printed.lines();
    let texts = module.functions().zip(view.functions.values()).map(|(function, lifted)| {
        if function.is_declaration() {
            return Vec::new();
        }
        let arguments = function.parameters().zip(lifted.arguments()).map(|(parameter, id)| {
            excerpt(&format!(
                "{} {}",
                parameter.ty().print(),
                lifted.value_name(id).unwrap_or_default()
            ))
        });
        arguments.chain(next_body(&mut lines)).collect()
    });
    view.texts = texts.collect();
}

/// The text at each site.
pub fn quote(module: &Module, sites: &[Site]) -> Vec<Option<String>> {
    let functions: Vec<Function<'_>> = module.functions().collect();
    let quoted: FxHashSet<_> = sites.iter().map(|site| site.function.index()).collect();
    let whole = (quoted.len() > FEW_FUNCTIONS).then(|| module.print());
    let mut lines = whole.as_deref().map(str::lines);
    let body = |(index, function): (usize, &Function<'_>)| match &mut lines {
        _ if function.is_declaration() => Vec::new(),
        Some(lines) => next_body(lines),
        None if quoted.contains(&index) => next_body(&mut function.value().print().lines()),
        None => Vec::new(),
    };
    let bodies: Vec<_> = functions.iter().enumerate().map(body).collect();
    let text = |site: &Site| {
        let parameters = functions.get(site.function.index())?.parameters().count();
        bodies[site.function.index()].get(site.value.index().checked_sub(parameters)?).cloned()
    };
    sites.iter().map(text).collect()
}

/// For diagnostics that were found in this very module's view.
pub fn quote_in_place(module: &Module, diagnostics: &mut [Diagnostic]) {
    let sites = Quote::wanted(diagnostics);
    if !sites.is_empty() {
        Quote::supply(diagnostics, quote(module, &sites));
    }
}

/// One instruction, at the cost of numbering its function.
pub fn text_of(instruction: Instruction<'_>) -> String {
    let printed = instruction.print();
    let words: Vec<_> = printed.lines().map(str::trim).collect();
    excerpt(without_references(&words.join(" ")))
}

/// Sets the function, and the source line or else the instruction, where there is no view.
pub fn place(diagnostic: Diagnostic, at: Instruction<'_>) -> Diagnostic {
    let text = |bytes| String::from_utf8_lossy(bytes).into_owned();
    let location = crate::lift::location_of(at);
    let instruction = location.is_none().then(|| Quote::Text(text_of(at)));
    Diagnostic { instruction, ..diagnostic }.in_function(&text(at.function().name())).at(location)
}

/// The instructions of the next definition. LLVM indents each by two spaces, and what continues it,
/// such as a switch's cases, by more. Names and strings have their line breaks escaped.
fn next_body<'a>(lines: &mut impl Iterator<Item = &'a str>) -> Vec<String> {
    let mut instructions: Vec<String> = Vec::new();
    let body =
        lines.skip_while(|line| !line.starts_with("define ")).take_while(|line| *line != "}");
    for line in body.filter_map(|line| line.strip_prefix("  ")) {
        match (line.trim_start(), instructions.last_mut()) {
            (record, _) if record.starts_with("#dbg_") => {}
            (more, Some(last)) if line.starts_with([' ', ']']) => last.extend([" ", more]),
            (first, _) => instructions.push(first.to_owned()),
        }
    }
    instructions.iter().map(|text| excerpt(without_references(text))).collect()
}

/// Drops the `#3` and `, !tbaa !7` at the end, which point into text that the reader does not have.
fn without_references(mut text: &str) -> &str {
    let is_number = |text: &str| !text.is_empty() && text.bytes().all(|byte| byte.is_ascii_digit());
    while let Some((rest, attachment)) = text.rsplit_once(", !")
        && attachment.split_once(" !").is_some_and(|(_, number)| is_number(number))
    {
        text = rest;
    }
    text.rsplit_once(" #").filter(|(_, number)| is_number(number)).map_or(text, |(rest, _)| rest)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn cuts_bodies_into_instructions() {
        let printed = r#"declare void @d()

define void @f(i32 %x) #0 {
entry:
    #dbg_value(i32 %x, !4, !DIExpression(), !5)
  switch i32 %x, label %"}" [
    i32 0, label %"}"
  ], !dbg !5

"}":                     ; preds = %entry
  call void asm "a #1, !b !2", ""() #3, !srcloc !8, !dbg !5
  ret void
}

define void @g() {
  unreachable
}"#;
        let mut lines = printed.lines();
        let expected = [
            r#"switch i32 %x, label %"}" [ i32 0, label %"}" ]"#,
            r#"call void asm "a #1, !b !2", ""()"#,
            "ret void",
        ];
        assert_eq!(next_body(&mut lines), expected);
        assert_eq!(next_body(&mut lines), ["unreachable"]);
    }
}
