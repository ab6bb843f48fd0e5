//! One user's local server, among clients of several installations and with different limits.

use std::{ffi::OsStr, fs, path::PathBuf, process::Command, thread};

use tempfile::TempDir;

use crate::{
    command::{User, status_at},
    support::*,
};

/// Runs `program`, in the folder and with the variables of the user's own command.
fn as_user(user: &User, program: impl AsRef<OsStr>) -> Command {
    let (own, mut command) = (user.command(""), Command::new(program));
    for (name, value) in own.get_envs() {
        match value {
            Some(value) => command.env(name, value),
            None => command.env_remove(name),
        };
    }
    command.current_dir(&user.folder);
    command
}

/// The command, beside a `wavesmithd` that is a script round the real one.
struct Installation<'a> {
    user: &'a User,
    folder: TempDir,
}

impl<'a> Installation<'a> {
    fn new(user: &'a User, build: &str) -> Self {
        let folder = tempfile::tempdir_in(env!("CARGO_TARGET_TMPDIR")).unwrap();
        let installation = Self { user, folder };
        fs::hard_link(env!("CARGO_BIN_EXE_wavesmith"), installation.path("wavesmith")).unwrap();
        installation.upgrade(build);
        installation
    }

    fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    /// Another process writes it: a file that a child of this one has inherited cannot be run.
    fn upgrade(&self, build: &str) {
        let real = env!("CARGO_BIN_EXE_wavesmithd");
        let script = format!("#!/bin/sh\n# {build}\nexec '{real}' \"$@\"\n");
        let mut install = Command::new("install");
        install.arg("/dev/stdin").arg(self.path("wavesmithd")).run_with_input(script).exited(0);
    }

    fn command(&self, word: &str) -> Command {
        let mut command = as_user(self.user, self.path("wavesmith"));
        command.arg(word);
        command
    }

    fn start(&self) -> Process {
        Process(status_at(self.command("start").run().exited(0).text().trim()).pid)
    }
}

impl Drop for Installation<'_> {
    fn drop(&mut self) {
        _ = self.command("stop").output();
    }
}

#[test]
fn installations_coexist_and_an_upgrade_replaces_only_its_own_server() {
    let user = User::local();
    let both = [Installation::new(&user, "one"), Installation::new(&user, "two")];
    let servers = || both.each_ref().map(Installation::start);
    let mut running = thread::scope(|scope| {
        both.each_ref().map(|each| scope.spawn(|| each.start())).map(|it| it.join().unwrap())
    });
    assert_ne!(running[0], running[1]);
    assert_eq!(servers(), running);

    for (upgraded, other) in [(0, 1), (1, 0)] {
        both[upgraded].upgrade(&format!("upgrade {upgraded}"));
        let now = servers();
        running[upgraded].wait_until_gone();
        assert_eq!(now[other], running[other]);
        running = now;
    }

    both[1].command("stop").run().exited(0);
    assert!(running[0].is_running() && !running[1].is_running());
}

#[test]
fn a_client_with_better_limits_replaces_the_server_and_one_with_worse_does_not() {
    let has_several_cpus = thread::available_parallelism().unwrap().get() > 1;
    let cpu = rustix::thread::sched_getcpu().to_string();
    for (wrapper, is_worse) in [
        (["nice", "-n", "1"], true),
        (["prlimit", "--cpu=1000", "--"], true),
        (["taskset", "-c", &cpu], has_several_cpus),
    ] {
        let user = User::local();
        let start_limited = || {
            let mut command = as_user(&user, wrapper[0]);
            command.args(&wrapper[1..]).args([env!("CARGO_BIN_EXE_wavesmith"), "start"]);
            command.run().exited(0);
            user.status().pid
        };
        let limited = start_limited();
        assert_eq!(start_limited(), limited, "{wrapper:?}");
        user.run("start").exited(0);
        let free = user.status().pid;
        assert_eq!(free != limited, is_worse, "{wrapper:?}");
        assert_eq!(start_limited(), free, "{wrapper:?}");
    }
}
