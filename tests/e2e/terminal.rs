//! How diagnostics read in a terminal, and `wavesmith explain`.

use std::{fs, os::unix::fs::symlink, process::Command};

use expect_test::expect;

use crate::{command::User, support::*};

const SOURCE: &str = "void confuse(int *p) {\n  *global(p) = 1;\n}\n";

/// A module that is refused for line 2, column 4 of `file`.
pub fn refused_in(file: &str) -> String {
    format!(
        r#"define amdgpu_kernel void @_Z7confusePi(ptr addrspace(3) %p) !dbg !3 {{
  %q = addrspacecast ptr addrspace(3) %p to ptr addrspace(1), !dbg !4
  store i32 1, ptr addrspace(1) %q
  ret void
}}
!llvm.module.flags = !{{!0}}
!llvm.dbg.cu = !{{!1}}
!0 = !{{i32 2, !"Debug Info Version", i32 3}}
!1 = distinct !DICompileUnit(language: DW_LANG_C11, file: !2, emissionKind: LineTablesOnly)
!2 = !DIFile(filename: "{file}", directory: "")
!3 = distinct !DISubprogram(name: "confuse", file: !2, line: 1, type: !5, unit: !1, spFlags: DISPFlagDefinition)
!4 = !DILocation(line: 2, column: 4, scope: !3)
!5 = !DISubroutineType(types: !{{}})
"#
    )
}

/// Kernels that each load through a pointer that is LDS or global.
pub fn flat_kernels(count: usize) -> String {
    let body = "%l = addrspacecast ptr addrspace(3) @tile to ptr
                %g = addrspacecast ptr addrspace(1) %out to ptr
                %c = load volatile i1, ptr addrspace(1) %out
                %p = select i1 %c, ptr %l, ptr %g
                store i32 1, ptr %p";
    let kernels: String = (0..count).map(|index| kernel(&format!("k{index}"), body)).collect();
    format!("@tile = addrspace(3) global i32 poison\n{kernels}")
}

#[test]
fn quotes_the_source_whatever_its_line_ends() {
    let server = Server::shared();
    let user = User::of(&server);
    user.write("k.ll", refused_in("k.hip"));
    let shown = || user.run("compile k.ll --gpu gfx942").exited(1).stderr;
    expect![[r#"
        error[address-space]: `confuse` has an addrspacecast from addrspace(3) to addrspace(1), but no address is in both LDS and global memory
        --> k.hip:2:4, in `confuse`

        For help, run `wavesmith explain address-space`.
    "#]].assert_eq(&shown());

    user.write("k.hip", SOURCE.to_owned());
    let quoted = shown();
    expect![[r#"
        error[address-space]: `confuse` has an addrspacecast from addrspace(3) to addrspace(1), but no address is in both LDS and global memory
         --> k.hip:2:4
          |
        2 |   *global(p) = 1;
          |    ^^^^^^

        For help, run `wavesmith explain address-space`.
    "#]].assert_eq(&quoted);
    user.write("k.hip", format!("\u{feff}{}", SOURCE.replace('\n', "\r\n")));
    assert_eq!(shown(), quoted);
    let verbose = user.run("compile k.ll --gpu gfx942 -v").stderr;
    expect!["  = note: `confuse` is _Z7confusePi"]
        .assert_eq(verbose.lines().find(|line| line.contains("_Z7confusePi")).expect(&verbose));
}

#[test]
fn quotes_the_modules_line_for_a_parse_error() {
    let server = Server::shared();
    let stderr = User::of(&server).run("compile broken.ll --gpu gfx942").exited(1).stderr;
    expect![[r#"
        error[parse-error]: line 3, column 8: expected type
         --> broken.ll:3:8
          |
        3 | define nothing
          |        ^^^^^^^

        For help, run `wavesmith explain parse-error`.
    "#]]
    .assert_eq(&stderr);
}

#[test]
fn quotes_only_files_in_the_users_folders() {
    let server = Server::shared();
    let (user, elsewhere) = (User::of(&server), tempfile::tempdir().unwrap());
    let (folder, outside) = (user.folder.path(), elsewhere.path().join("k.hip"));
    fs::write(&outside, SOURCE).unwrap();
    fs::create_dir(folder.join("build")).unwrap();
    symlink(&outside, folder.join("link.hip")).unwrap();
    Command::new("mkfifo").arg(folder.join("pipe.hip")).run().exited(0);
    user.write("build/beside.hip", SOURCE.to_owned());
    user.write(".env", SOURCE.to_owned());
    user.write("huge.hip", SOURCE.to_owned() + &"\n".repeat(16 << 20));

    let is_quoted = |file: &str, flags: &str| {
        user.write("build/m.ll", refused_in(file));
        let stderr = user.run(&format!("compile build/m.ll --gpu gfx942 {flags}")).exited(1).stderr;
        assert!(stderr.contains(&format!("{file}:2:4")), "{stderr}");
        stderr.contains("*global(p)")
    };
    let absolute = outside.to_str().unwrap();
    let upwards = format!("../{}/k.hip", elsewhere.path().file_name().unwrap().display());
    for file in [absolute, &upwards, "link.hip", "pipe.hip", "build", ".env", "huge.hip"] {
        assert!(!is_quoted(file, ""), "{file}");
    }
    assert!(is_quoted("beside.hip", "") && is_quoted("build/beside.hip", ""));
    let root = format!("--source-root {}", elsewhere.path().display());
    assert!(is_quoted(absolute, &root) && is_quoted("/another/machine/k.hip", &root));
    user.run("compile saxpy.ll --gpu gfx942 --source-root absent").exited(2);
}

#[test]
fn colours_a_terminal_unless_told_otherwise() {
    let server = Server::shared();
    let user = User::of(&server);
    let has_colour = |terminal: bool, flags: &str, no_color: &str| {
        let arguments = format!("compile broken.ll --gpu gfx942 {flags}");
        let mut command = user.command(&arguments);
        if terminal {
            command = own_program("python3");
            command.args(["-c", "import pty, sys; pty.spawn(sys.argv[1:])"]);
            command.arg(env!("CARGO_BIN_EXE_wavesmith")).args(arguments.split_whitespace());
            command.current_dir(&user.folder).env("WAVESMITH_SERVER", server.address());
        }
        command.env_remove("CLICOLOR").env_remove("CLICOLOR_FORCE");
        let finished = command.env("TERM", "xterm").env("NO_COLOR", no_color).run();
        let printed = finished.text() + &finished.stderr;
        assert!(printed.contains("parse-error"), "{printed}");
        printed.contains("\x1b[1m")
    };
    assert!(has_colour(true, "", "") && has_colour(false, "--color always", "1"));
    assert!(!has_colour(false, "", ""));
    assert!(!has_colour(true, "", "1") && !has_colour(true, "--color never", ""));
}

#[test]
fn names_and_source_lines_stay_text() {
    let server = Server::shared();
    let user = User::of(&server);
    let is_text = |finished: Finished| {
        let printed = finished.text() + &finished.stderr;
        let steers = |c: char| (c.is_control() && c != '\n') || c == '\u{202e}';
        assert!(!printed.is_empty() && !printed.contains(steers), "{printed:?}");
        assert!(!printed.contains("\nforged"), "{printed}");
        printed
    };
    let hostile = r"\1B[2J\E2\80\AE\0D\0Aforged";
    user.write("k.hip", SOURCE.replace(" = 1", "\x1b[2J\u{202e}\r\u{9b}"));
    for module in [
        refused_in("k.hip").replace("@_Z7confusePi", &format!("@\"{hostile}\"")),
        refused_in(hostile),
        flat_kernels(1).replace("@k0", &format!("@\"{hostile}\"")),
        flat_kernels(1).replace("%p", &format!("%\"{hostile}\"")),
    ] {
        user.write("k.ll", module);
        is_text(user.run("compile k.ll --gpu gfx942"));
        is_text(user.run("analyze k.ll --gpu gfx942 -v --why --values"));
    }

    let Some(folder) = shared("cases/bad-input") else { return };
    let paths = fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path());
    let paths: Vec<_> = paths.filter(|path| path.to_string_lossy().contains("/name-")).collect();
    assert!(!paths.is_empty());
    for path in paths {
        is_text(user.command("compile --gpu gfx942 -v -o /dev/null").arg(path).run());
    }
}

#[test]
fn findings_are_folded_and_only_for_one_who_asks() {
    let server = Server::shared();
    let user = User::of(&server);
    user.write("k.ll", flat_kernels(7));
    let stderr = |flags: &str| user.run(&format!("compile k.ll --gpu {flags}")).exited(0).stderr;
    let short = stderr("gfx942");
    assert_eq!(short.matches("remark[flat-access]: ").count(), 1, "{short}");
    expect![[r#"
        remark[flat-access]: an access in `k0` stays flat: the pointer is chosen at run time from different address spaces
        --> k.ll, in `k0`
         |
         = IR: store i32 1, ptr %p, align 4
         = cause: `%p` in `k0` is LDS or global
         = help: keep all that it reaches in one space, or load from both with safe indices and choose
                 between the values; the optimiser merges `c ? a[i] : b[i]` into one flat load
         = note: 6 more like this, in `k1`, `k2` and 4 other functions

        -v shows 6 more findings. For help, run `wavesmith explain flat-access`.

    "#]].assert_eq(&short);
    assert_eq!(stderr("gfx942 -v").matches("remark[flat-access]: ").count(), 7);
    assert_eq!(stderr("gfx942 -q") + &stderr("gfx942,gfx1100"), "");
}

#[test]
fn explain_needs_no_server() {
    let user = User::local();
    let run = |code: &str| user.run(&format!("explain {code} --server nonsense"));
    let text = run("flat-access").exited(0).text();
    expect!["flat-access: An access stays flat, because its address space is not known."]
        .assert_eq(text.lines().next().unwrap());
    assert_eq!(run("remark[Flat_Access]:").exited(0).text(), text);
    let list = run("").exited(0).text();
    assert!(wavesmith_ir::Code::ALL.iter().all(|code| list.contains(code.name())), "{list}");
    expect![[r#"
        error: "flat-acess" is no diagnostic's code; did you mean flat-access?
        error: "divergent" is no diagnostic's code; did you mean divergent-branch or divergent-barrier or divergent-operand?
        error: "E0308" is no diagnostic's code; `wavesmith explain` lists them
    "#]].assert_eq(
        &["flat-acess", "divergent", "E0308"].map(|code| run(code).exited(2).stderr).concat(),
    );
}
