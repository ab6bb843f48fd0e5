//! What `compile` and `analyze` print. The JSON report has the rest.

use std::path::Path;

use indicatif::BinaryBytes;
use wavesmith_client::proto::{Function, Report};

use super::{
    assumed::assumed,
    escape,
    kernels::kernels,
    reasons::{kept_together, register_limits},
    short_names::Names,
    table::{
        Column::{Number, Text},
        table,
    },
};

pub const MAX_ROWS: usize = 20;
pub const NAME_WIDTH: usize = 40;
const MAX_VALUES: usize = 6;

pub fn compiled(report: &Report, path: &Path, size: usize, verbose: bool) -> String {
    kernels(&report.kernels, if verbose { usize::MAX } else { MAX_ROWS })
        + &assumed(&report.kernels)
        + &register_limits(&report.register_limits, &Names::of(report))
        + &kept_together(&report.kept_together)
        + &summary(report, &path.to_string_lossy(), size)
}

pub fn summary(report: &Report, name: &str, size: usize) -> String {
    let stats = report.stats.unwrap_or_default();
    format!(
        "{}: {} for {}{}, {} of {} compiled{}\n",
        escape::name(name),
        BinaryBytes(size as u64),
        escape::name(&report.target),
        engine(report),
        stats.units_compiled,
        count(stats.units_total as usize, "unit"),
        if stats.cached { ", cached" } else { "" },
    )
}

pub fn bundled(path: &Path, size: usize, entries: usize) -> String {
    let name = escape::name(&path.to_string_lossy());
    format!("{name}: {}, a bundle of {}\n", BinaryBytes(size as u64), count(entries, "code object"))
}

fn engine(report: &Report) -> String {
    let major = report.compiler.as_ref().map_or(0, |compiler| compiler.llvm_major);
    if major == 0 { String::new() } else { format!(" with LLVM {major}") }
}

pub fn analyzed(report: &Report) -> String {
    let table = match report.kernels.is_empty() {
        true => functions(&report.functions, &Names::of(report)),
        false => kernels(&report.kernels, MAX_ROWS),
    };
    let kernels = report.functions.iter().filter(|function| function.kernel).count();
    format!(
        "{table}{}{} ({}) for {}{}{}\n",
        register_limits(&report.register_limits, &Names::of(report)),
        count(report.functions.len(), "function"),
        count(kernels, "kernel"),
        escape::name(&report.target),
        engine(report),
        if report.stats.is_some_and(|stats| stats.cached) { ", cached" } else { "" },
    )
}

fn functions(functions: &[Function], names: &Names) -> String {
    if functions.is_empty() {
        return String::new();
    }
    let has_values = functions.iter().any(|function| !function.divergent_values.is_empty());
    let values = Text(if has_values { "divergent values" } else { "" });
    let mut kernels_first: Vec<_> = functions.iter().collect();
    kernels_first.sort_by_key(|function| !function.kernel);
    kernels_first.truncate(MAX_ROWS);
    let symbols: Vec<_> = kernels_first.iter().map(|function| function.name.as_str()).collect();
    let rows =
        kernels_first.iter().zip(names.column(&symbols, NAME_WIDTH)).map(|(function, name)| {
            let facts = |kind| function.facts.iter().filter(|fact| fact.kind == kind).count();
            [
                name,
                if function.kernel { "kernel" } else { "function" }.to_owned(),
                function.attributes.len().to_string(),
                facts("divergent-branch").to_string(),
                facts("flat-access").to_string(),
                first_values(&function.divergent_values),
            ]
        });
    let columns = [
        Text("name"),
        Text("kind"),
        Number("attributes"),
        Number("divergent branches"),
        Number("flat accesses"),
        values,
    ];
    table(columns, rows) + &rows_left_out(functions.len())
}

fn first_values(values: &[String]) -> String {
    let mut words: Vec<_> =
        values.iter().take(MAX_VALUES).map(|value| escape::short_name(value, 16)).collect();
    if values.len() > MAX_VALUES {
        words.push(format!("and {} more", values.len() - MAX_VALUES));
    }
    words.join(" ")
}

pub fn rows_left_out(total: usize) -> String {
    if total > MAX_ROWS { format!("and {} more\n", total - MAX_ROWS) } else { String::new() }
}

pub fn count(number: usize, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}

#[cfg(test)]
mod tests {
    use expect_test::expect;
    use wavesmith_client::proto::{Fact, Stats};

    use super::*;

    #[test]
    fn sums_up() {
        let report = Report {
            stats: Some(Stats { units_total: 2, cached: true, ..Stats::default() }),
            target: "gfx942".to_owned(),
            ..Report::default()
        };
        expect![[r#"
            k.hsaco: 4.50 KiB for gfx942, 0 of 2 units compiled, cached
        "#]]
        .assert_eq(&compiled(&report, Path::new("k.hsaco"), 4608, false));
    }

    #[test]
    fn counts_each_functions_facts() {
        let kinds = ["flat-access", "attribute", "divergent-branch", "flat-access"];
        let facts = kinds.map(|kind| Fact { kind: kind.to_owned(), ..Fact::default() }).into();
        expect![[r"
            name  kind      attributes  divergent branches  flat accesses
            f     function           0                   1              2
        "]]
        .assert_eq(&functions(
            &[Function { name: "f".to_owned(), facts, ..Function::default() }],
            &Names::default(),
        ));
    }
}
