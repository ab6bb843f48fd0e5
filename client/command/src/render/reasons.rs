//! The parts of a report that say why: register limits, groups, verdicts and facts.

use wavesmith_client::proto::{Function, KernelGroup, RegisterBudget, TargetVerdict};

use super::{
    diagnostic::place,
    escape,
    names::demangled,
    prose::Prose,
    short_names::Names,
    summary::{MAX_ROWS, NAME_WIDTH, count, rows_left_out},
    table::{
        Column::{Number, Text},
        table,
    },
};

pub fn register_limits(limits: &[RegisterBudget], names: &Names) -> String {
    if limits.is_empty() {
        return String::new();
    }
    let columns = [
        Text("kernel"),
        Text("limit"),
        Number("requested"),
        Number("effective"),
        Number("used"),
        Text("reason"),
    ];
    let rows = limits.iter().take(MAX_ROWS).map(|limit| {
        [
            names.get(&limit.kernel, NAME_WIDTH),
            limit.register.to_uppercase(),
            limit.requested.to_string(),
            limit.effective.to_string(),
            if limit.used == 0 { "-".to_owned() } else { limit.used.to_string() },
            limit.reason.clone(),
        ]
    });
    format!("\n{}{}", table(columns, rows), rows_left_out(limits.len()))
}

pub fn kept_together(groups: &[KernelGroup]) -> String {
    let line = |group: &KernelGroup| {
        let kernels = count(group.kernels.len(), "kernel");
        format!(
            "{kernels} kept together: {}\n",
            escape::name(&Prose::default().sentence(&group.reason, group.typed_reason.as_ref()))
        )
    };
    groups.iter().take(MAX_ROWS).map(line).collect::<String>() + &rows_left_out(groups.len())
}

pub fn verdict(legal: bool) -> &'static str {
    if legal { "legal" } else { "not legal" }
}

/// Every target has its row, since the user named each.
pub fn verdicts(targets: &[TargetVerdict]) -> String {
    if targets.is_empty() {
        return String::new();
    }
    let rows = targets.iter().map(|each| {
        let errors = each.diagnostics.iter().filter(|found| found.severity == "error").count();
        [each.target.clone(), verdict(each.legal).to_owned(), errors.to_string()]
    });
    format!("\n{}", table([Text("target"), Text("verdict"), Number("errors")], rows))
}

/// Every fact with its chain of causes. `module` names the file for a location without one.
pub fn facts(functions: &[Function], module: &str) -> String {
    let prose = Prose::new("", Names::new(functions.iter().map(|it| it.name.as_str())));
    let mut text = String::new();
    for function in functions.iter().filter(|function| !function.facts.is_empty()) {
        text += &format!("{}:\n", escape::name(&demangled(&function.name)));
        for fact in &function.facts {
            text += &format!("  {} {}", escape::name(&fact.kind), escape::name(&fact.subject));
            if let Some(location) = &fact.location {
                text += &format!(", at {}", place(location, module));
            }
            text.push('\n');
            for (index, cause) in fact.causes.iter().enumerate() {
                let typed =
                    fact.typed_causes.get(index).and_then(|&at| function.phrases.get(at as usize));
                text += &format!("    ← {}\n", escape::name(&prose.sentence(cause, typed)));
            }
        }
        text.push('\n');
    }
    text
}

#[cfg(test)]
mod tests {
    use expect_test::expect;
    use wavesmith_client::proto::{Diagnostic, Fact, Location};

    use super::*;

    #[test]
    fn shows_limits_and_groups() {
        let limit = RegisterBudget {
            kernel: "k".to_owned(),
            register: "vgpr".to_owned(),
            requested: 30,
            effective: 32,
            used: 28,
            reason: "rounded\nup".to_owned(),
            ..RegisterBudget::default()
        };
        let group = KernelGroup {
            kernels: vec![String::new(); 3],
            reason: "printf".to_owned(),
            typed_reason: None,
        };
        expect![[r"

            kernel  limit  requested  effective  used  reason
            k       VGPR          30         32    28  rounded\nup
            3 kernels kept together: printf
        "]]
        .assert_eq(&(register_limits(&[limit], &Names::default()) + &kept_together(&[group])));
    }

    #[test]
    fn a_verdict_counts_its_errors() {
        let found = |severity: &str, message: &str| Diagnostic {
            severity: severity.to_owned(),
            message: message.to_owned(),
            ..Diagnostic::default()
        };
        let diagnostics = vec![found("remark", "a"), found("error", "no dot"), found("error", "b")];
        let targets = [
            TargetVerdict { target: "gfx942".to_owned(), legal: true, diagnostics: Vec::new() },
            TargetVerdict { target: "gfx803".to_owned(), legal: false, diagnostics },
        ];
        expect![[r"

            target  verdict    errors
            gfx942  legal           0
            gfx803  not legal       2
        "]]
        .assert_eq(&verdicts(&targets));
    }

    #[test]
    fn facts_without_typed_causes_show_their_text() {
        let fact = Fact {
            kind: "divergent-branch".to_owned(),
            subject: "%entry".to_owned(),
            causes: vec!["%c uses %id".to_owned(), "%id is\x1b the lane's".to_owned()],
            location: Some(Location {
                file: String::new(),
                line: 3,
                column: 0,
                ..Location::default()
            }),
            ..Fact::default()
        };
        let function = Function { name: "k".to_owned(), facts: vec![fact], ..Function::default() };
        expect![[r#"
            k:
              divergent-branch %entry, at k.ll:3
                ← %c uses %id
                ← %id is\u{1b} the lane's

        "#]]
        .assert_eq(&facts(&[Function::default(), function], "k.ll"));
    }
}
