use std::path::Path;

use expect_test::{Expect, expect};

use super::*;

fn check(form: Form, text: &str, expected: Expect) {
    expected.assert_eq(&Source::new(String::new(), text.to_owned(), form).unwrap().reworded());
}

#[test]
fn rust_is_reworded_where_it_writes_and_not_where_it_compares() {
    let source = r#"
/// Says what is so.
#[derive(clap::Args)]
struct Flags {
    /// Print less
    quiet: bool,
}
/// Not for users.
fn f(text: &str) {
    tracing::warn!(event = "gone", "stopping");
    bail!("cannot read {path:?} with --link\nor `ld -r`: {} of 16 VGPRs", text.contains("no room"));
    let key = ("name", "define void @f()", b"raw bytes", x.expect("it is there"));
    match text.replace("no room", "too full") {
        "no room" => text == "no room" || text.starts_with(&format!("no {room}")),
    }
}
#[cfg(test)]
mod tests { const A: &str = "only in tests"; }
"#;
    check(
        Form::Rust,
        source,
        expect![[r#"

        /// fNLF JUNG VF FB.
        #[derive(clap::Args)]
        struct Flags {
            /// cEVAG YRFF
            quiet: bool,
        }
        /// Not for users.
        fn f(text: &str) {
            tracing::warn!(event = "gone", "FGBCCVAT");
            bail!("PNAABG ERNQ {path:?} JVGU --link\nBE `ld -r`: {} BS 16 VGPRs", text.contains("no room"));
            let key = ("name", "define void @f()", b"raw bytes", x.expect("it is there"));
            match text.replace("no room", "GBB SHYY") {
                "no room" => text == "no room" || text.starts_with(&format!("no {room}")),
            }
        }
        #[cfg(test)]
        mod tests { const A: &str = "only in tests"; }
    "#]],
    );
}

#[test]
fn a_template_also_changes_its_order() {
    let source = r#"catalogue! {
    a(n: Number) = "{k} spills {n} {n|one value|values} to {a* and }";
    b(command: Phrase) = "to see more, \
        run {command}";
}"#;
    check(
        Form::Catalogue,
        source,
        expect![[r#"
        catalogue! {
            a(n: Number) = "{a* NAQ } GB {n|BAR INYHR|INYHRF} {n} FCVYYF {k}";
            b(command: Phrase) = " EHA ZBER, FRR GB{command}";
        }"#]],
    );
}

#[test]
fn python_and_javascript_keep_their_code() {
    let python = r#"
def f(x: "int | None"):
    """Does a thing."""
    if "no room" in x: raise ValueError(f"{x or 'a b'!r} is too %s")
"#;
    check(
        Form::Python,
        python,
        expect![[r#"

        def f(x: "int | None"):
            """Does a thing."""
            if "no room" in x: raise ValueError(f"{x or 'N O'!r} VF GBB %s")
    "#]],
    );
    let script = "h('p.note', 'Files', key === 'Enter', `up to ${count(n, 'wave')}`);";
    check(
        Form::JavaScript,
        script,
        expect!["h('p.note', 'sVYRF', key === 'Enter', `HC GB ${count(n, 'JNIR')}`);"],
    );
}

/// This finds reading back on paths that no test takes. `tenant.rs` reads the words of serde.
#[test]
fn the_product_looks_for_no_words_of_its_own() {
    let sources = find(&Path::new(env!("CARGO_MANIFEST_DIR")).join("../..")).unwrap();
    let mut overlaps = String::new();
    for reader in &sources {
        for sought in reader.compared.iter().filter(|it| it.trim().contains(' ')) {
            let writes = |it: &&Source| it.messages.iter().any(|each| each.text.contains(sought));
            for writer in sources.iter().filter(|it| !it.path.ends_with(".md")).filter(writes) {
                overlaps += &format!("{}: {sought:?}, as in {}\n", reader.path, writer.path);
            }
        }
    }
    expect![[r#"
        server/src/config/tenant.rs: "expected one of ", as in server/src/config/file.rs
        server/src/config/tenant.rs: "expected one of ", as in server/src/config/tenant.rs
    "#]]
    .assert_eq(&overlaps);
}
