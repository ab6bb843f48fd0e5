//! Follows `docs/tutorial.md` as a reader would: it runs each `console` block's commands, and makes
//! each `diff` block's edit. The page must show what they print; `UPDATE_EXPECT=1` writes that.

use std::{env, fs, path::Path};

use expect_test::expect_file;

use crate::support::*;

#[test]
fn the_page_shows_what_its_commands_print_needs_conda() {
    let server = Server::up_to_llvm(23, [""; 0]);
    let folder = tempfile::tempdir().unwrap();
    for name in ["filter.hip", "prelude.h", "to-ir"] {
        fs::copy(repository("examples/tutorial").join(name), folder.path().join(name)).unwrap();
    }
    let source = folder.path().join("filter.hip");

    let path = repository("docs/tutorial.md");
    let page = fs::read_to_string(&path).unwrap();
    let follow = |piece: &str| {
        if let Some(edit) = piece.strip_prefix("diff\n") {
            apply(edit, &source);
        }
        let Some(session) = piece.strip_prefix("console\n") else { return piece.to_owned() };
        let commands = session.lines().filter_map(|line| line.strip_prefix("$ "));
        let shown = commands.map(|line| format!("$ {line}\n{}", run(line, &server, folder.path())));
        format!("console\n{}", shown.collect::<String>())
    };
    let followed = page.split("```").map(follow).collect::<Vec<_>>().join("```");
    expect_file![path].assert_eq(&followed);

    // The story holds too: each finding was reported, and none is left.
    for code in ["divergent-branch", "flat-access", "low-occupancy"] {
        assert!(followed.contains(&format!("remark[{code}]")), "{code}");
    }
    let last = run("wavesmith compile filter.bc --gpu gfx942", &server, folder.path());
    assert!(!last.contains("remark["), "{last}");
}

/// Both streams of a command that must succeed.
fn run(line: &str, server: &Server, folder: &Path) -> String {
    let programs = Path::new(env!("CARGO_BIN_EXE_wavesmith")).parent().unwrap();
    let mut shell = own_program("sh");
    shell.args(["-c", &format!("exec 2>&1; {line}")]).current_dir(folder);
    shell.env("PATH", format!("{}:{}", programs.display(), env::var("PATH").unwrap()));
    let finished = shell.env("WAVESMITH_SERVER", server.address()).env("NO_COLOR", "1").run();
    assert_eq!(finished.status, 0, "{line}\n{}", finished.text());
    finished.text()
}

/// Hunks are divided by `@@` lines.
fn apply(edit: &str, source: &Path) {
    let mut text = fs::read_to_string(source).unwrap();
    for hunk in edit.split("@@\n") {
        let without = |sign: char| -> String {
            let lines = hunk.lines().filter(|line| !line.starts_with(sign));
            lines.map(|line| format!("{}\n", line.get(1..).unwrap_or_default())).collect()
        };
        assert_eq!(text.matches(&without('+')).count(), 1, "this does not apply:\n{hunk}");
        text = text.replace(&without('+'), &without('-'));
    }
    fs::write(source, text).unwrap();
}
