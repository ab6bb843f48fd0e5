//! Nothing rests on the words of a message. Copies of the programs get other words for their
//! messages, and must then do and report all that the real ones do.

mod pair;
mod programs;

use std::{fs, process::Stdio};

use self::pair::{Pair, without_words};
use crate::{
    cases, diff::lds_module, findings::two_branches, launcher, occupancy::holding, support::*,
    terminal::flat_kernels,
};

#[test]
fn other_words_change_nothing_else_in_a_report() {
    let pair = Pair::new();
    let mut reworded = 0;
    for (path, source) in cases::all() {
        for arguments in cases::headers(&source, cases::COMMAND) {
            let folder = path.parent().unwrap();
            reworded += pair.report(Some(folder), &format!("{arguments} -"), &source);
        }
    }
    assert!(reworded > 150, "only {reworded} messages changed");

    // What is merged, folded and listed.
    let spilling = holding("a", 200, "") + &holding("b", 210, r#""amdgpu-num-vgpr"="32""#);
    for (arguments, module) in [
        ("analyze - --gpu gfx942,gfx1100", &two_branches()),
        ("compile - --gpu gfx942 --html /dev/null --html-gpus=", &two_branches()),
        ("compile - --gpu gfx942 --html /dev/null --html-gpus=", &flat_kernels(3)),
        ("compile - --gpu gfx942 --why", &spilling),
        ("compile - --gpu gfx942 --why --max-vgprs a=40", &spilling),
    ] {
        assert!(pair.report(None, arguments, module) > 0, "{arguments}");
    }

    for (name, module) in [("old", lds_module(1024)), ("new", lds_module(32768))] {
        pair.run(None, &format!("compile - --gpu gfx942 -o /dev/null --report {name}"), &module);
    }
    for (arguments, status) in [
        ("diff old new --sarif -", 1),
        ("report old new --sarif -", 0),
        ("report new --report -", 0),
    ] {
        let [real, other] = pair.run(None, arguments, "").map(|it| it.exited(status).json());
        assert_ne!(real, other, "{arguments}");
        assert_eq!(without_words(real), without_words(other), "{arguments}");
    }

    let [real, _] = pair.run(None, "legal --gpu gfx1100 --has mai-insts", "");
    real.exited(1);

    pair.write("k.hip", &format!("{}{}", launcher::SOURCE, launcher::STAYS));
    let build = format!("cc {} {} -O3", launcher::CLANG, launcher::COMPILE);
    let [shown, _] = pair.run(None, &build, "");
    assert!(shown.stderr.contains("warning[llvm]"), "{}", shown.stderr);
    let [_, silenced] = pair.run(None, &format!("{build} -Werror -Wno-pass-failed"), "");
    assert_eq!(silenced.exited(0).stderr, "");
}

#[test]
fn other_words_change_nothing_else_that_the_programs_do() {
    let pair = Pair::new();
    pair.write("k.ll", &holding("k", 200, ""));
    pair.write("k.hip", launcher::SOURCE);
    for (name, bytes) in [("old", 1024), ("new", 32768)] {
        let line = format!("compile - --gpu gfx942 -o /dev/null --report {name}");
        pair.run(None, &line, &lds_module(bytes));
    }
    let build = format!("{} {}", launcher::CLANG, launcher::COMPILE);
    for (arguments, status) in [
        // Usage, and what needs no server.
        ("--help", 0),
        ("compile --help", 0),
        ("compile k.ll --gpu gfx942 --launch k=0", 2),
        ("compile k.ll --gpu gfx942 -o k.ll", 2),
        ("compile k.ll --gpu gfx942,gfx942", 2),
        ("compile k.ll --gpu gfx942 --server nonsense", 2),
        ("explain spill", 0),
        ("explain spil", 2),
        ("diff old new", 1),
        ("diff old k.ll", 2),
        // The local server.
        ("capabilities", 0),
        ("doctor", 0),
        ("analyze k.ll --gpu gfx942", 0),
        ("tune k.ll --gpu gfx942", 0),
        ("tune k.ll --gpu gfx942 --kernel absent", 2),
        (&format!("cc {build} -fgpu-rdc"), 0),
        ("status", 0),
        // No server.
        ("compile k.ll --gpu gfx942 --server unix:absent.sock", 3),
        ("doctor --server unix:absent.sock", 3),
        (&format!("cc --server unix:absent.sock {build}"), 3),
        ("stop", 0),
        ("status", 3),
    ] {
        pair.check("wavesmith", arguments, status);
    }
    let tunings = pair.run(None, "tune k.ll --gpu gfx942 --report -", "");
    let [real, other] = tunings.map(|it| without_words(it.exited(0).json()));
    assert_eq!(real, other);

    // A server that does not start, and one that refuses its clients.
    pair.write("bad.toml", "wrokers = 1");
    pair.write("tenants.toml", "tenants.a.tokens = ['0123456789abcdef']");
    pair.write("token", "0123456789abcdef");
    pair.check("wavesmithd", "--help", 0);
    pair.check("wavesmithd", "--config bad.toml", 2);
    pair.check("wavesmithd", "--config tenants.toml --check-config --tls-cert absent", 1);
    let _servers = [0, 1].map(|side| {
        let log = pair.folder(side).join("tenants.log");
        let mut command = pair.command(side, "wavesmithd");
        command.args(["--config=tenants.toml", "--listen=unix:tenants.sock"]).stdin(Stdio::null());
        let server = Daemon(command.stderr(fs::File::create(&log).unwrap()).spawn().unwrap());
        wait_until("it listens", || {
            listening_address(&fs::read_to_string(&log).unwrap()).is_some()
        });
        server
    });
    for (arguments, status) in [
        ("compile k.ll --gpu gfx942", 3),
        ("compile k.ll --gpu gfx942 --token-file absent", 2),
        ("stop --token-file token", 3),
        ("status --token-file token", 0),
    ] {
        pair.check("wavesmith", &format!("{arguments} --server unix:tenants.sock"), status);
    }
}
