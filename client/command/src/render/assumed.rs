//! What specialised kernels were compiled for.

use wavesmith_client::proto::{Constant, Extent, Kernel, Specialization};

use super::{
    escape,
    names::demangled,
    short_names::Names,
    summary::NAME_WIDTH,
    table::{Column::Text, table},
};

const VALUE_WIDTH: usize = 50;

/// A row for each fact, since the user stated each.
pub fn assumed(kernels: &[Kernel]) -> String {
    let (symbols, all): (Vec<_>, Vec<_>) =
        kernels.iter().filter_map(|it| Some((it.name.as_str(), it.assumed.as_ref()?))).unzip();
    let mut rows = Vec::new();
    let names = Names::new(kernels.iter().map(|it| it.name.as_str()));
    for (name, specialization) in names.column(&symbols, NAME_WIDTH).into_iter().zip(all) {
        rows.extend(facts(specialization).into_iter().map(|fact| [name.clone(), fact]));
    }
    if rows.is_empty() {
        return String::new();
    }
    format!("\n{}", table([Text("kernel"), Text("assumes")], rows))
}

fn facts(assumed: &Specialization) -> Vec<String> {
    let mut facts = Vec::new();
    for fact in &assumed.arguments {
        let argument = format!("argument {}", escape::short_name(&fact.argument, NAME_WIDTH));
        facts.extend(fact.value.as_ref().map(|value| format!("{argument} = {}", constant(value))));
        if fact.alignment > 0 {
            facts.push(format!("{argument} is aligned to {} bytes", fact.alignment));
        }
        if fact.no_alias {
            facts.push(format!("{argument} aliases no other"));
        }
    }
    facts.extend(assumed.work_group_size.map(|it| format!("work-groups of {}", extent(it))));
    facts.extend(assumed.group_count.map(|it| format!("{} work-groups", extent(it))));
    for fact in &assumed.variables {
        let name = escape::short_name(&demangled(&fact.variable), NAME_WIDTH);
        facts.extend(fact.value.as_ref().map(|it| format!("variable {name} = {}", constant(it))));
    }
    facts
}

fn constant(Constant { text, data }: &Constant) -> String {
    let bytes = || data.iter().fold("bytes".to_owned(), |all, byte| all + &format!(" {byte:02x}"));
    escape::short_name(&if text.is_empty() { bytes() } else { text.clone() }, VALUE_WIDTH)
}

fn extent(Extent { x, y, z }: Extent) -> String {
    format!("{x}x{}x{}", y.max(1), z.max(1))
}

#[cfg(test)]
mod tests {
    use expect_test::expect;
    use wavesmith_client::proto::{ArgumentFact, VariableFact};

    use super::*;

    #[test]
    fn every_fact_has_a_row_that_cannot_steer_the_terminal() {
        let argument = ArgumentFact {
            argument: "a\n".to_owned(),
            value: Some(Constant { text: "1\x1b[2J".to_owned(), ..Constant::default() }),
            ..ArgumentFact::default()
        };
        let variable = VariableFact {
            variable: "_ZN2ns1vE".to_owned(),
            value: Some(Constant { data: vec![1, 255].into(), ..Constant::default() }),
        };
        let facts = Specialization {
            arguments: vec![argument],
            variables: vec![variable],
            group_count: Some(Extent { x: 7, y: 0, z: 0 }),
            ..Specialization::default()
        };
        let kernel = Kernel { name: "k\r".to_owned(), assumed: Some(facts), ..Kernel::default() };
        expect![[r"

            kernel  assumes
            k\r     argument a\n = 1\u{1b}[2J
            k\r     7x1x1 work-groups
            k\r     variable ns::v = bytes 01 ff
        "]]
        .assert_eq(&assumed(&[Kernel::default(), kernel]));
    }
}
