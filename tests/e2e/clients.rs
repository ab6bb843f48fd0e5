//! The Rust client and the command as users of a shared service: credentials, and a load balancer.

use std::{fs, process::Command, time::Duration};

use expect_test::expect;
use rustix::process::Signal;
use wavesmith_client::{Access, Client, Code, Compiled, Error, Module, Request, Retry};

use crate::support::{
    services::{Service, is_listening, reserved_address},
    *,
};

const TOKEN: &str = "0123456789abcdef";
const BY_ROUTE: &str = "balance hdr(wavesmith-route)\nhash-type consistent";

/// HAProxy with its stock error pages. It logs each call's path and route.
struct Proxy {
    service: Service,
    address: String,
}

impl Proxy {
    fn before(replicas: &[&Server], balance: &str) -> Self {
        let address = reserved_address();
        let mut config = format!(
            "global\nmaxconn 100\nlog stdout format raw local0\n\
             listen farm\nmode http\nbind {address} proto h2\nlog global\n\
             timeout connect 1s\ntimeout client 300s\ntimeout server 300s\n\
             http-request set-var(txn.route) req.hdr(wavesmith-route)\n\
             log-format \"%HU %[var(txn.route)]\"\nretries 1\noption redispatch 1\n{balance}\n"
        );
        for (number, replica) in replicas.iter().enumerate() {
            config += &format!("server replica{number} {} proto h2\n", host_and_port(replica));
        }
        let folder = tempfile::tempdir().unwrap();
        fs::write(folder.path().join("haproxy.cfg"), config).unwrap();
        let mut command =
            Command::new(which::which("haproxy").unwrap_or("/usr/sbin/haproxy".into()));
        command.args(["-db", "-f", "haproxy.cfg"]);
        let service = Service::start(&mut command, folder, || is_listening(address)).unwrap();
        Self { service, address: format!("http://{address}") }
    }

    fn client(&self) -> Client {
        let mut access = Access::default();
        access.tenant = Some("alpha".to_owned());
        connect(&self.address, &access)
    }

    /// Each finished call's method and route.
    fn calls(&self) -> Vec<String> {
        let log = self.service.log().unwrap();
        log.lines().filter_map(|line| Some(line.split_once("Compiler/")?.1.to_owned())).collect()
    }
}

fn host_and_port(server: &Server) -> String {
    server.address().replace("http://", "")
}

fn connect(address: &str, access: &Access) -> Client {
    block_on(Client::connect_with(&address.parse().unwrap(), access)).unwrap()
}

fn replica() -> Server {
    Server::with(["--workers", "1", "--step-time", "600"])
}

/// A server whose one tenant has [`TOKEN`] and these limits, and its address.
fn tenant_server(limits: &str, authority: Option<&Authority>) -> (Service, String) {
    let folder = tempfile::tempdir().unwrap();
    let config = format!("[tenants.alpha]\ntokens = [\"{TOKEN}\"]\n{limits}");
    fs::write(folder.path().join("config.toml"), config).unwrap();
    let mut command = own_program(env!("CARGO_BIN_EXE_wavesmithd"));
    command.args(["--config=config.toml", "--listen=127.0.0.1:0", "--workers=1", "--cache-dir"]);
    command.arg(folder.path().join("cache"));
    if let Some(authority) = authority {
        command.arg("--tls-cert").arg(authority.file("server.pem"));
        command.arg("--tls-key").arg(authority.file("server.key"));
        command.arg("--tls-client-ca").arg(authority.file("ca.pem"));
    }
    let log = folder.path().join("log");
    let address = || listening_address(&fs::read_to_string(&log).unwrap());
    let server = Service::start(&mut command, folder, || address().is_some()).unwrap();
    (server, address().unwrap())
}

/// The command, run beside the authority's files.
fn wavesmith(authority: &Authority, address: &str, line: &str) -> Command {
    let mut command = wavesmith_in(&authority.file(""), line.split_whitespace());
    command.env("WAVESMITH_SERVER", address);
    command
}

fn named(name: &str, number: u32) -> Request {
    Request::new(Module::new(name, storing_module(number)), "gfx942")
}

fn files(count: u32) -> Vec<Request> {
    (0..count).map(|number| named(&format!("{number} é\r\n\0.ll"), number)).collect()
}

#[track_caller]
fn compile_all(client: &Client, requests: &[Request]) -> Vec<Compiled> {
    let mut batch = client.compile_batch(requests);
    let mut results: Vec<_> = std::iter::from_fn(|| block_on(batch.next())).collect();
    results.sort_by_key(|&(index, _)| index);
    assert!(results.iter().map(|&(index, _)| index).eq(0..requests.len()));
    results.into_iter().map(|(_, result)| result.unwrap().accepted()).collect()
}

#[test]
fn every_call_about_a_module_has_its_route() {
    let server = replica();
    let proxy = Proxy::before(&[&server], BY_ROUTE);
    let client = proxy.client();
    block_on(client.compile(&named("saxpy.ll", 1))).unwrap().accepted();
    block_on(client.analyze(&named("saxpy.ll", 2))).unwrap();
    compile_all(&client, &[named("saxpy.ll", 3)]);
    assert_eq!(block_on(client.progress_of(&named("saxpy.ll", 4))).unwrap(), None);

    wait_until("the calls are logged", || proxy.calls().len() == 7);
    let mut calls = proxy.calls();
    calls.sort();
    calls.dedup();
    let methods = ["Analyze", "Compile", "CompileBatch", "GetProgress"];
    assert_eq!(calls, methods.map(|method| format!("{method} a37104cfe14bb11d")));
}

#[test]
fn a_batch_spreads_and_each_module_returns_to_its_replica() {
    let replicas = [replica(), replica()];
    let proxy = Proxy::before(&replicas.each_ref(), BY_ROUTE);
    let (client, requests) = (proxy.client(), files(20));
    let compiled = compile_all(&client, &requests);
    assert!(replicas.iter().all(|replica| replica.status().units_compiled > 0));
    for (request, compiled) in requests.iter().zip(compiled) {
        let again = block_on(client.compile(request)).unwrap();
        assert!(again.report.stats.unwrap().cached && again.output == compiled.output);
    }
}

#[test]
fn uploads_converge_though_each_call_reaches_another_replica() {
    let replicas = [replica(), replica()];
    let proxy = Proxy::before(&replicas.each_ref(), "balance roundrobin");
    let client = proxy.client().with_retry(Retry::NEVER);
    for number in [1, 2] {
        let mut request = named("main.ll", number);
        let library = format!("define void @unused{number}() {{\nret void\n}}");
        request.libraries.push(Module::new("library.ll", library));
        // One replica has seen only the module, and the other only the library.
        replicas[0].compile(&named("main.ll", number));
        replicas[1].compile(&Request::new(request.libraries[0].clone(), "gfx942"));
        match number {
            1 => drop(block_on(client.compile(&request)).unwrap().accepted()),
            _ => drop(compile_all(&client, &[request])),
        }
    }
}

#[test]
fn a_replica_that_is_killed_or_drained_fails_no_request() {
    for signal in [Signal::KILL, Signal::TERM] {
        let (mut leaving, staying) = (replica(), replica());
        let proxy = Proxy::before(&[&leaving, &staying], "balance roundrobin");
        let client = proxy.client();
        let mut requests = files(16);
        requests.iter_mut().for_each(|request| request.options.no_cache = true);
        let worker = leaving.only_llvm_worker();
        worker.pause();
        std::thread::scope(|scope| {
            for request in &requests[..4] {
                scope.spawn(|| block_on(client.compile(request)).unwrap().accepted());
            }
            scope.spawn(|| compile_all(&client, &requests[4..]));
            wait_until("it holds requests", || leaving.status().requests_in_flight > 2);
            leaving.process().signal(signal);
            if signal == Signal::TERM {
                worker.signal(Signal::CONT);
            }
        });
        leaving.stop(Signal::KILL);
    }
}

#[test]
fn a_proxy_without_replicas_is_waited_for() {
    let flags = ["--workers", "1", "--listen", &reserved_address().to_string()];
    let mut gone = Server::with(flags);
    let proxy = Proxy::before(&[&gone], BY_ROUTE);
    gone.stop(Signal::KILL);
    let error = block_on(proxy.client().with_retry(Retry::NEVER).capabilities()).unwrap_err();
    assert!(matches!(error, Error::Server { code: Code::Unavailable, .. }), "{error}");
    assert!(error.is_retryable() && error.to_string().contains("HTTP 503"), "{error}");

    let mut retry = Retry::times(u32::MAX);
    retry.max_pause = Duration::from_millis(100);
    let client = proxy.client().with_retry(retry);
    std::thread::scope(|scope| {
        let waiting = scope.spawn(|| compile_all(&client, &files(1)));
        wait_until("it has been turned away", || proxy.calls().len() > 2);
        let _back = Server::with(flags);
        waiting.join().unwrap();
    });
}

#[test]
fn the_command_takes_credentials_from_flags_or_the_environment() {
    let authority = Authority::create();
    let (_server, address) = tenant_server("", Some(&authority));
    fs::write(authority.file("token"), format!("{TOKEN}\n")).unwrap();
    fs::write(authority.file("store.ll"), storing_module(1)).unwrap();
    let settings = [
        ("--token-file", "WAVESMITH_TOKEN_FILE", "token"),
        ("--tls-ca", "WAVESMITH_TLS_CA", "ca.pem"),
        ("--client-cert", "WAVESMITH_CLIENT_CERT", "client.pem"),
        ("--client-key", "WAVESMITH_CLIENT_KEY", "client.key"),
    ];
    for (_, _, file) in settings {
        let text = fs::read_to_string(authority.file(file)).unwrap().replace('\n', "\r\n");
        fs::write(authority.file(file), format!("\u{feff}{text}")).unwrap();
    }
    for line in ["compile store.ll --gpu gfx942,gfx90a", "status", "doctor"] {
        let variables = settings.map(|(_, variable, file)| (variable, file));
        wavesmith(&authority, &address, line).envs(variables).run().exited(0);
    }
    let mut command = wavesmith(&authority, &address, "compile store.ll --gpu gfx942 -o -");
    command.env("WAVESMITH_TOKEN", "the-flag-outranks-this");
    let code = command.args(settings.iter().flat_map(|(flag, _, file)| [flag, file])).run();
    assert!(code.exited(0).stdout == fs::read(authority.file("store.gfx942.hsaco")).unwrap());
}

#[test]
fn a_refusal_is_final_and_names_the_setting_that_fixes_it() {
    let (authority, stranger) = (Authority::create(), Authority::create());
    let (_server, secure) = tenant_server("", Some(&authority));
    let open = Server::shared();
    let (without_tls, with_tls) =
        (secure.replace("https", "http"), open.address().replace("http", "https"));
    for file in ["client.pem", "client.key"] {
        fs::copy(stranger.file(file), authority.file(&format!("other-{file}"))).unwrap();
    }
    fs::write(authority.file("store.ll"), storing_module(1)).unwrap();
    fs::write(authority.file("wrong"), "a-wrong-secret-token").unwrap();
    let mutual = "--tls-ca ca.pem --client-cert client.pem --client-key client.key";
    let mut said = String::new();
    for (address, flags, status) in [
        (&secure, "", 3),
        (&secure, "--tls-ca ca.pem", 3),
        (&secure, &mutual.replace(" client", " other-client"), 3),
        (&without_tls, "", 3),
        (&with_tls, "", 3),
        (&secure, mutual, 3),
        (&secure, &format!("{mutual} --token-file wrong"), 3),
        (&secure, "--token-file absent", 2),
        (&secure, "--tls-ca client.key", 2),
        (&secure, "--client-cert client.pem", 2),
        (&secure, "--client-cert client.pem --client-key server.key", 2),
    ] {
        let [alone, batch] = ["gfx942", "gfx942,gfx90a"].map(|gpus| {
            // With this many retries, only a final error ends the command.
            let line = format!("compile store.ll --gpu {gpus} --retries 1000000 {flags}");
            let stderr = wavesmith(&authority, address, &line).run().exited(status).stderr;
            assert!(!stderr.contains("secret"), "{line}: {stderr}");
            steady(&stderr)
        });
        assert!(batch.contains(alone.trim_end()), "{alone}{batch}");
        said += &alone;
    }
    expect![[r#"
        error: cannot talk to https://HOST:PORT: its certificate is from an unknown authority; name the server's authority with --tls-ca or WAVESMITH_TLS_CA
        error: cannot talk to https://HOST:PORT: it asks for a client certificate; give one with --client-cert and --client-key, or WAVESMITH_CLIENT_CERT and WAVESMITH_CLIENT_KEY
        error: cannot talk to https://HOST:PORT: it refused the client certificate (UnknownCA); check --client-cert or WAVESMITH_CLIENT_CERT
        error: cannot talk to http://HOST:PORT: it speaks TLS; use https:// in the address
        error: cannot talk to https://HOST:PORT: it does not speak TLS; use http:// in the address
        error: the server could not do the work (Unauthenticated): the bearer token is missing or unknown; no token was sent; give one with WAVESMITH_TOKEN or --token-file (request ID)
        error: the server could not do the work (Unauthenticated): the bearer token is missing or unknown; check the token in WAVESMITH_TOKEN or --token-file (request ID)
        error: cannot read the token file "absent": No such file or directory (os error 2)
        error: the certificate authority "client.key" is not a PEM certificate
        error: "client.pem" holds no unencrypted PEM key; name one with --client-key or WAVESMITH_CLIENT_KEY
        error: the key in "server.key" does not go with the certificate in "client.pem": keys may not be consistent: KeyMismatch
    "#]].assert_eq(&said);
}

#[test]
fn a_self_signed_certificate_works_unless_it_is_an_authoritys() {
    for (is_authority, status) in [("FALSE", 0), ("TRUE", 3)] {
        let authority = Authority::create();
        let flags = format!(
            "req -x509 -newkey rsa:2048 -nodes -subj /CN=wavesmith -keyout server.key -out server.pem \
             -addext subjectAltName=IP:127.0.0.1 -addext basicConstraints=CA:{is_authority}"
        );
        let mut openssl = Command::new("openssl");
        openssl.args(flags.split(' ')).current_dir(authority.file("")).run().exited(0);
        let (_server, address) = tenant_server("", Some(&authority));
        let line = "status --tls-ca server.pem --client-cert client.pem --client-key client.key";
        let mut command = wavesmith(&authority, &address, line);
        let stderr = command.env("WAVESMITH_TOKEN", TOKEN).run().exited(status).stderr;
        assert_eq!(stderr.contains("basicConstraints=CA:FALSE"), status != 0, "{stderr}");
    }
}

#[test]
fn a_token_reaches_neither_help_nor_debug_output_nor_the_local_server() {
    let folder = tempfile::tempdir().unwrap();
    let run = |word| {
        wavesmith_in(folder.path(), [word]).env("WAVESMITH_TOKEN", TOKEN).run().exited(0).text()
    };
    assert!(!run("--help").contains(TOKEN));

    let address = run("start");
    let mut access = Access::default();
    access.token = Some(TOKEN.into());
    let client = connect(address.trim(), &access);
    let pid = block_on(client.status()).unwrap().pid;
    let environment = fs::read(format!("/proc/{pid}/environ"));
    run("stop");
    assert!(!contains(&environment.unwrap(), TOKEN));
    assert!(!format!("{access:?} {client:?}").contains(TOKEN));
}

#[test]
fn a_rate_limit_slows_a_batch_without_failing_it() {
    let (_server, address) = tenant_server("requests-per-second = 4\nburst = 1", None);
    let mut access = Access::default();
    access.token = Some(TOKEN.into());
    let mut retry = Retry::times(1);
    retry.max_pause = Duration::from_millis(300);
    let client = connect(&address, &access).with_retry(retry);
    compile_all(&client, &files(12));
    block_on(client.compile(&named("alone.ll", 100))).unwrap().accepted();
}

#[test]
fn a_rate_limit_slows_a_wide_build_without_failing_it() {
    let (_server, address) = tenant_server("requests-per-second = 10\nburst = 1", None);
    let folder = tempfile::tempdir().unwrap();
    std::thread::scope(|scope| {
        for number in 0..8 {
            let line = "compile - --gpu gfx942 -o - --retries 1 --server";
            let mut command = wavesmith_in(folder.path(), line.split(' '));
            command.arg(&address).env("WAVESMITH_TOKEN", TOKEN);
            scope.spawn(move || command.run_with_input(storing_module(number)).exited(0));
        }
    });
}

#[test]
fn beyond_loopback_a_token_needs_tls_or_the_users_word() {
    let (_server, loopback) = tenant_server("", None);
    // It is no loopback address, but leads to the same listener.
    let beyond = loopback.replace("127.0.0.1", "0.0.0.0");
    let folder = tempfile::tempdir().unwrap();
    for (address, flag, variable, status) in [
        (&loopback, None, "", 0),
        (&beyond, None, "", 2),
        (&beyond, None, "0", 2),
        (&beyond, None, "1", 0),
        (&beyond, Some("--allow-plaintext-token"), "", 0),
    ] {
        let mut command = wavesmith_in(folder.path(), ["status", "--server", address]);
        command.args(flag).env("WAVESMITH_ALLOW_PLAINTEXT_TOKEN", variable);
        let stderr = command.env("WAVESMITH_TOKEN", TOKEN).run().exited(status).stderr;
        assert_eq!(stderr.contains("--allow-plaintext-token"), status != 0, "{stderr}");
    }
    let without_token = block_on(connect(&beyond, &Access::default()).status()).unwrap_err();
    assert!(matches!(without_token, Error::Server { code: Code::Unauthenticated, .. }));
}
