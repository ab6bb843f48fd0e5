//! The TOML file, and the settings with which the server refuses to start.

use std::{fs, process::Command};

use expect_test::expect;
use seccompiler::{BpfProgram, SeccompAction, SeccompFilter};

use crate::support::*;

const TOKEN: &str = "secret-0123456789abcdef";

fn wavesmithd(arguments: &[&str]) -> Command {
    let mut command = own_program(env!("CARGO_BIN_EXE_wavesmithd"));
    command.args(arguments).env("WAVESMITH_DISK_CACHE", "0");
    command
}

/// This opens no socket.
fn check(config: &str, flags: &[&str]) -> Finished {
    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join("w.toml"), config).unwrap();
    wavesmithd(&["--check-config", "--config", "w.toml"]).args(flags).current_dir(&folder).run()
}

#[test]
fn flags_beat_the_environment_which_beats_the_file() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("wavesmith.toml");
    let config = "\u{feff}queue-length = 3\r\nstep-time = 4.5\r\nmax-step-time = 50\r\n\
                  worker-memory = '3GiB'\r\nreproducers = 'kept'\r\nlisten = ['unix:unused']\r\n";
    fs::write(&path, config).unwrap();
    let variables = [
        ("WAVESMITH_CONFIG", path.as_os_str()),
        ("WAVESMITH_STEP_TIME", "".as_ref()),
        ("WAVESMITH_ALLOW_UNSANDBOXED", "0".as_ref()),
        ("WAVESMITH_QUEUE_LENGTH", "5".as_ref()),
        ("WAVESMITH_MAX_STEP_TIME", "60".as_ref()),
    ];
    let server = Server::with_variables(["--queue-length", "7"], &variables);
    let limits = block_on(server.client.capabilities()).unwrap().limits.unwrap();
    assert_eq!(
        (limits.queue_length, limits.max_step_time_ms, limits.step_time_ms),
        (7, 60_000, 4500)
    );
    assert_eq!(limits.worker_memory_bytes, 3 << 30);
    assert!(!server.log().contains("unused"));

    assert!(folder.path().join("kept").is_dir(), "a path counts from the file's folder");
}

#[test]
fn a_fault_in_the_file_is_named_and_no_secret_is_quoted() {
    let tenant = |lines: &str| format!("[tenants.a]\ntokens = ['{TOKEN}']\n{lines}");
    let mut said = String::new();
    for config in [
        "wrokers = 2".to_owned(),
        "cache_dir = 'x'".into(),
        "[cache]\ndir = 'x'".into(),
        "replay = 'x'".into(),
        "listen = []".into(),
        "[tenants]".into(),
        "memory-limit = 4".into(),
        "workers = 0".into(),
        "workers = [1, 2]".into(),
        "log-format = 'xml'".into(),
        "allow-unsandboxed = 'no'".into(),
        "memory-cache = 'lots'".into(),
        format!("workers = 1\n[tenants.a]\ntokens = [{TOKEN}]"),
        format!("[tenants.a]\ntokens = '{TOKEN}'"),
        format!("[tenants.a]\ntoken = '{TOKEN}'"),
        "[tenants.a]\ntokens = ['short']".into(),
        "[tenants.a]".into(),
        "[tenants.a]\ntoken-file = 'absent'".into(),
        tenant("").replace(".a]", ".'../a']"),
        tenant("") + &tenant("").replace(".a]", ".b]"),
        tenant("requests-per-second = 0"),
        tenant("queue-length = -1"),
        tenant("listen = '127.0.0.1:1'"),
    ] {
        let error = check(&config, &[]).exited(2).stderr;
        assert!(!error.contains(TOKEN), "{config}\n{error}");
        said += &error;
    }
    expect![[r#"
        wavesmithd: w.toml: unknown key `wrokers`; is `workers` meant?
        wavesmithd: w.toml: unknown key `cache_dir`; is `cache-dir` meant?
        wavesmithd: w.toml: unknown key `cache`; is `cache-dir` meant?
        wavesmithd: w.toml: unknown key `replay`
        wavesmithd: w.toml: bad value for `listen`: it is empty
        wavesmithd: w.toml: `tenants` must hold tables such as [tenants.NAME]
        wavesmithd: w.toml: bad value for `memory-limit`: expected 256MiB or more
        wavesmithd: w.toml: bad value for `workers`: number would be zero for non-zero type
        wavesmithd: w.toml: bad value for `workers`: it cannot be a TOML array
        wavesmithd: w.toml: bad value for `log-format`: expected one of text, json
        wavesmithd: w.toml: bad value for `allow-unsandboxed`: expected true or false
        wavesmithd: w.toml: bad value for `memory-cache`: couldn't parse "lots" into a ByteSize, cannot parse float from empty string
        wavesmithd: w.toml: line 3: string values must be quoted, expected literal string
        wavesmithd: w.toml: in [tenants.a]: `tokens` must be a list of strings
        wavesmithd: w.toml: in [tenants.a]: unknown field `token`, expected one of `tokens`, `token-file`, `requests-per-second`, `burst`, `queue-length`, `queue-bytes`, `workers`, `allow-client-stores`
        wavesmithd: w.toml: in [tenants.a]: a token is at least 16 ASCII characters, with no space among them and no # first
        wavesmithd: w.toml: in [tenants.a]: it has no token: set `tokens`, or `token-file` with one a line
        wavesmithd: w.toml: in [tenants.a]: cannot read the `token-file` absent: No such file or directory (os error 2)
        wavesmithd: w.toml: in [tenants.../a]: a tenant's name is 1 to 64 letters, digits, - and _
        wavesmithd: w.toml: the tenants a and b have a token in common
        wavesmithd: w.toml: in [tenants.a]: `requests-per-second` must be from 0.001 to 1,000,000
        wavesmithd: w.toml: in [tenants.a]: invalid value: integer `-1`, expected a nonzero usize in `queue-length`
        wavesmithd: w.toml: in [tenants.a]: unknown field `listen`, expected one of `tokens`, `token-file`, `requests-per-second`, `burst`, `queue-length`, `queue-bytes`, `workers`, `allow-client-stores`
    "#]].assert_eq(&said);
    check(&tenant("requests-per-second = 5\nqueue-bytes = 1000000"), &[]).exited(0);
}

#[test]
fn listening_beyond_loopback_takes_authentication_or_a_flag() {
    let authority = Authority::create();
    let file = |key: &str, name: &str| format!("{key} = {:?}\n", authority.file(name));
    let tls = file("tls-cert", "server.pem") + &file("tls-key", "server.key");
    for address in ["0.0.0.0:0", "[::]:0"] {
        for config in ["", &tls] {
            let error = check(config, &["--listen", address]).exited(1).stderr;
            assert!(error.contains("--allow-unauthenticated"), "{error}");
        }
    }
    let open = ["--listen", "0.0.0.0:0"];
    wavesmithd(&open).run().exited(1);
    check("allow-unauthenticated = true", &open).exited(0);
    check(&format!("[tenants.a]\ntokens = ['{TOKEN}']"), &open).exited(0);
    check(&(tls + &file("tls-client-ca", "ca.pem")), &open).exited(0);
    check("listen = ['localhost:0', '[::1]:0', 'unix:s']", &[]).exited(0);
}

#[test]
fn the_wrong_files_for_tls_are_named() {
    let authority = Authority::create();
    let mut said = String::new();
    for (certificate, key) in [
        ("server.pem", None),
        ("absent.pem", Some("server.key")),
        ("server.key", Some("server.key")),
        ("server.pem", Some("server.pem")),
        ("server.pem", Some("client.key")),
    ] {
        let mut command = wavesmithd(&["--check-config", "--tls-cert", certificate]);
        command.args(key.map(|key| format!("--tls-key={key}"))).current_dir(authority.file(""));
        said += &command.run().exited(1).stderr;
    }
    expect![[r#"
        wavesmithd: TLS needs both --tls-cert and --tls-key
        wavesmithd: cannot read --tls-cert absent.pem: No such file or directory (os error 2)
        wavesmithd: --tls-cert server.key holds no certificate in PEM
        wavesmithd: --tls-key server.pem holds no unencrypted private key in PEM
        wavesmithd: cannot use these files for TLS: transport error: keys may not be consistent: KeyMismatch
    "#]].assert_eq(&said);
}

#[test]
fn the_sandbox_needs_seccomp_but_not_landlock() {
    // The filter holds for this thread and what it starts, as a container's would.
    let without = |call: i64, body: fn()| {
        let start = move || {
            let filter = SeccompFilter::new(
                [(call, Vec::new())].into(),
                SeccompAction::Allow,
                SeccompAction::Errno(libc::ENOSYS as u32),
                std::env::consts::ARCH.try_into().unwrap(),
            );
            seccompiler::apply_filter(&BpfProgram::try_from(filter.unwrap()).unwrap()).unwrap();
            body();
        };
        std::thread::spawn(start).join().unwrap();
    };
    const BRIEFLY: [&str; 2] = ["--listen=127.0.0.1:0", "--idle-exit=0.1"];

    without(libc::SYS_seccomp, || {
        let error = wavesmithd(&BRIEFLY).run().exited(1).stderr;
        assert!(error.contains("seccomp") && error.contains("--allow-unsandboxed"), "{error}");
        wavesmithd(&BRIEFLY).arg("--allow-unsandboxed").run().exited(0);
    });
    without(libc::SYS_landlock_create_ruleset, || {
        let config = tempfile::NamedTempFile::new().unwrap();
        fs::write(&config, format!("tenants.a.tokens = ['{TOKEN}']")).unwrap();
        let log = wavesmithd(&BRIEFLY).arg("--config").arg(config.path()).run().exited(0).stderr;
        assert_eq!(events(&log, "sandbox-incomplete").len(), 1, "{log}");

        let server = Server::with(["--workers=1"]);
        let reply = block_on(server.stub().compile(upload(storing_module(1)))).unwrap();
        assert!(reply.into_inner().output.starts_with(b"\x7fELF"));
    });
}

#[test]
fn a_folder_that_cannot_be_made_is_named() {
    for (key, value) in [
        ("cache-dir", "w.toml/cache"),
        ("keep-ir", "/proc/wavesmith/ir"),
        ("reproducers", "w.toml"),
        ("shared-cache", "file:///proc/wavesmith/shared"),
        ("listen", "unix:w.toml/socket"),
    ] {
        let said = check(&format!("{key} = '{value}'"), &["--disk-cache=1GiB"]).exited(1).stderr;
        assert!(said.contains(&format!("--{key}: ")), "{said}");
    }
    check("cache-dir = 'not/there/yet'", &["--disk-cache=1GiB"]).exited(0);
}

#[test]
fn a_file_of_the_first_release_still_opens() {
    let authority = Authority::create();
    let [certificate, key, roots] =
        ["server.pem", "server.key", "ca.pem"].map(|name| authority.file(name));
    let config = format!(
        "listen = ['0.0.0.0:50942', 'unix:socket']
        cache-dir = 'cache'
        disk-cache = '1GiB'
        memory-cache = '64MiB'
        memory-limit = '2GiB'
        shared-cache = 'redis://127.0.0.1:1'
        workers = 2
        queue-length = 64
        queue-bytes = '64MiB'
        worker-memory = '2GiB'
        step-time = 30
        max-step-time = 600
        verify-cache = 0.01
        idle-exit = 600
        allow-unsandboxed = true
        allow-unauthenticated = true
        tls-cert = {certificate:?}
        tls-key = {key:?}
        tls-client-ca = {roots:?}
        metrics-listen = '127.0.0.1:9942'
        log-format = 'json'
        drain-delay = 5
        reproducers = 'reproducers'
        [tenants.a]
        tokens = ['0123456789abcdef']
        requests-per-second = 10
        burst = 20
        queue-length = 8
        queue-bytes = '8MiB'
        workers = 1"
    );
    check(&config, &[]).exited(0);
}
