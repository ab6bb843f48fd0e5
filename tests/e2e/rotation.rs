//! Tokens, certificates and sockets that change under a running server.

use std::{fs, os::unix::fs::PermissionsExt};

use rustix::process::Signal;
use wavesmith_client::{Access, Client, Retry};

use crate::support::*;

const TOKENS: [&str; 3] = ["first-0123456789abc", "second-0123456789ab", "third-0123456789abc"];

#[test]
fn a_token_is_revoked_without_a_restart() {
    let folder = tempfile::tempdir().unwrap();
    let (config, file) = (folder.path().join("w.toml"), folder.path().join("tokens"));
    let configure = |listed: &str| {
        let text =
            format!("[tenants.a]\ntoken-file = 'tokens'\n[tenants.b]\ntokens = ['{listed}']");
        fs::write(&config, text).unwrap();
    };
    configure(TOKENS[0]);
    fs::write(&file, TOKENS[1]).unwrap();
    let server = Server::with(["--config".as_ref(), config.as_os_str()]);
    let clients = TOKENS.map(|token| {
        let mut access = Access::default();
        access.token = Some(token.into());
        block_on(Client::connect_with(server.client.address(), &access)).unwrap()
    });
    let becomes = |expected: [bool; 3]| {
        let admitted = || clients.each_ref().map(|client| block_on(client.status()).is_ok());
        wait_until(&format!("the tokens are {expected:?}"), || admitted() == expected);
    };
    becomes([true, true, false]);
    fs::write(&file, format!("short\n{}", TOKENS[2])).unwrap();
    becomes([true, false, true]);
    configure(TOKENS[1]);
    becomes([false, true, true]);
    // Two tenants now claim the second.
    fs::write(&file, format!("{}\n{}", TOKENS[0], TOKENS[1])).unwrap();
    becomes([true, false, false]);
    fs::write(&config, "no TOML").unwrap();
    fs::remove_file(&file).unwrap();
    std::os::unix::fs::symlink("/dev/null", &file).unwrap();
    becomes([false, true, false]);
    wait_until("the broken file is logged", || server.has_logged("config-unreadable"));
}

#[test]
fn certificates_are_replaced_without_a_restart() {
    let [served, old, new] = [(); 3].map(|()| Authority::create());
    let install = |from: &Authority, names: &[&str]| {
        names.iter().for_each(|name| _ = fs::copy(from.file(name), served.file(name)).unwrap());
    };
    install(&old, &["ca.pem", "server.pem", "server.key"]);
    let flag = |flag: &str, name| format!("--{flag}={}", served.file(name).display());
    let mut command = own_program(env!("CARGO_BIN_EXE_wavesmithd"));
    let log = served.file("log");
    command.args([flag("tls-cert", "server.pem"), flag("tls-key", "server.key")]);
    command.args([flag("tls-client-ca", "ca.pem"), "--listen=127.0.0.1:0".into()]);
    command.args(["--disk-cache=0", "--client-store=0"]).stderr(fs::File::create(&log).unwrap());
    let _server = Daemon(command.spawn().unwrap());
    let logged = || fs::read_to_string(&log).unwrap();
    wait_until("it listens", || listening_address(&logged()).is_some());
    let address = listening_address(&logged()).unwrap();
    let connect = |trusted: &Authority, own: &Authority| {
        let mut access = Access::default();
        access.tls_ca = Some(trusted.file("ca.pem"));
        (access.client_cert, access.client_key) =
            (Some(own.file("client.pem")), Some(own.file("client.key")));
        let client = block_on(Client::connect_with(&address.parse().unwrap(), &access)).ok()?;
        Some(client.with_retry(Retry::NEVER)).filter(|client| block_on(client.status()).is_ok())
    };
    let connected = connect(&old, &old).unwrap();

    install(&new, &["server.pem"]);
    wait_until("a certificate without its key is noticed", || {
        !events(&logged(), "tls-files-unusable").is_empty()
    });
    assert!(connect(&old, &old).is_some());
    install(&new, &["server.key", "ca.pem"]);
    wait_until("the new files are served", || connect(&new, &new).is_some());
    assert!(connect(&new, &old).is_none());
    wait_until("the old connection is closed", || block_on(connected.status()).is_err());
}

#[test]
fn an_exiting_server_leaves_its_successors_socket() {
    let folder = tempfile::tempdir().unwrap();
    let socket = folder.path().join("socket");
    let start = || Server::with([format!("--listen=unix:{}", socket.display())]);
    let mut first = start();
    fs::remove_file(&socket).unwrap();
    let mut second = start();
    assert!(first.stop(Signal::TERM) && socket.exists());
    assert!(second.stop(Signal::TERM) && !socket.exists());
}

#[test]
fn a_local_user_has_a_cache_of_their_own_unless_users_are_joined() {
    for (how, is_shared) in [("separate", false), ("joined", true)] {
        let folder = tempfile::tempdir().unwrap();
        let socket = folder.path().join("socket");
        let listen = format!("--listen=unix:{}", socket.display());
        let server = Server::with([&listen, "--listen=127.0.0.1:0", "--local-users", how]);
        wait_until("the socket is open", || server.log().contains("unix:"));
        assert_eq!(fs::metadata(&socket).unwrap().permissions().mode() & 0o777, 0o666);
        let local =
            block_on(Client::connect(&listen["--listen=".len()..].parse().unwrap())).unwrap();
        let job = request(storing_module(1), "gfx942");
        let is_cached =
            |client: &Client| block_on(client.compile(&job)).unwrap().report.stats.unwrap().cached;
        assert!(!is_cached(&local) && is_cached(&local));
        assert_eq!(is_cached(&server.client), is_shared);
    }
}
