//! Servers that take connections and answer nothing.

use std::{
    net::{Ipv4Addr, SocketAddr, TcpListener},
    thread,
};

use expect_test::expect;
use wavesmith_client::{Access, Client, Error, Retry};

use crate::{
    command::User,
    support::{services::reserved_address, *},
};

/// Each case idles for up to 30 s, so they share the wait.
#[test]
fn a_frozen_server_holds_nobody_for_long() {
    thread::scope(|scope| {
        for case in [
            a_call_gives_up,
            a_batch_that_has_begun_gives_up,
            a_tls_handshake_gives_up,
            a_slow_server_is_not_taken_for_frozen,
            a_call_moves_to_another_address,
            a_call_replaces_the_local_server,
            a_timeout_ends_the_local_server,
            the_launcher_replaces_the_local_server,
            stop_ends_the_local_server,
        ] {
            scope.spawn(case);
        }
    });
}

fn lone_worker() -> Server {
    Server::with(["--workers", "1", "--step-time", "600"])
}

fn a_call_gives_up() {
    let server = lone_worker();
    server.process().pause();
    let stderr = User::of(&server).run("compile saxpy.ll --gpu gfx942").exited(3).stderr;
    expect![[r#"
        error: the server at http://HOST:PORT has stopped answering
    "#]]
    .assert_eq(&steady(&stderr));
}

fn a_batch_that_has_begun_gives_up() {
    let server = lone_worker();
    let [known, new] = [1, 2].map(|number| request(storing_module(number), "gfx942"));
    server.compile(&known).accepted();
    server.compile(&request(storing_module(2), "gfx90a")).accepted();
    server.only_llvm_worker().pause();
    // Without retries, the broken reply itself must be recognised.
    let mut batch = server.client.clone().with_retry(Retry::NEVER).compile_batch(&[known, new]);
    block_on(batch.next()).unwrap().1.unwrap().accepted();
    server.process().pause();
    let error = block_on(batch.next()).unwrap().1.unwrap_err();
    assert!(matches!(error, Error::Unresponsive { .. }), "{error}");
}

fn a_tls_handshake_gives_up() {
    let (authority, silent) = (Authority::create(), TcpListener::bind("127.0.0.1:0").unwrap());
    let address = format!("https://{}", silent.local_addr().unwrap()).parse().unwrap();
    let mut access = Access::default();
    access.tls_ca = Some(authority.file("ca.pem"));
    let error = block_on(Client::connect_with(&address, &access)).unwrap_err();
    assert!(matches!(error, Error::Unresponsive { .. }), "{error}");
}

fn a_slow_server_is_not_taken_for_frozen() {
    let server = lone_worker();
    server.only_llvm_worker().pause();
    let mut request = request(storing_module(1), "gfx942");
    request.options.timeout_ms = 28_000;
    assert_eq!(server.compile(&request).report.diagnostics[0].code, "time-limit");
}

fn a_call_moves_to_another_address() {
    let first = reserved_address();
    let SocketAddr::V4(own) = first else { panic!("{first} is not IPv4") };
    let second = SocketAddr::from((Ipv4Addr::from_bits(own.ip().to_bits() | 1 << 22), own.port()));
    let [frozen, spare] =
        [first, second].map(|it| Server::with(["--workers", "1", "--listen", &it.to_string()]));

    // Gives every name those two addresses.
    let resolver = format!(
        r#"#define _GNU_SOURCE
           #include <dlfcn.h>
           #include <netdb.h>
           int getaddrinfo(const char *name, const char *port, const struct addrinfo *hints,
                           struct addrinfo **found) {{
             __typeof__(getaddrinfo) *real = dlsym(RTLD_NEXT, "getaddrinfo");
             return real("{}", port, hints, found) ?: real("{}", port, hints, &(*found)->ai_next);
           }}"#,
        first.ip(),
        second.ip()
    );
    let user = User::of(&frozen);
    let library = user.folder.path().join("resolver.so");
    shared_library(&library, &resolver, &[]);

    frozen.process().pause();
    let line = format!("compile saxpy.ll --gpu gfx942 --server localhost:{}", first.port());
    user.command(&line).env("LD_PRELOAD", library).run().exited(0);
    assert_eq!(spare.status().units_compiled, 1);
}

fn frozen_local_server() -> (User, Process) {
    let user = User::local();
    user.run("start").exited(0);
    let server = Process(user.status().pid);
    server.pause();
    (user, server)
}

fn a_call_replaces_the_local_server() {
    let (user, server) = frozen_local_server();
    user.run("compile saxpy.ll --gpu gfx942").exited(0);
    server.wait_until_gone();
}

fn a_timeout_ends_the_local_server() {
    let (user, server) = frozen_local_server();
    user.run("compile saxpy.ll --gpu gfx942 --timeout 0.1").exited(3);
    server.wait_until_gone();
}

fn the_launcher_replaces_the_local_server() {
    let (user, server) = frozen_local_server();
    user.write("k.hip", "__attribute__((device)) int counter;".to_owned());
    let line = "cc clang++-22 -x hip -c k.hip -o k.o -nogpuinc -nogpulib --offload-arch=gfx942";
    user.command(line).env("WAVESMITH_STRICT", "1").run().exited(0);
    server.wait_until_gone();
}

fn stop_ends_the_local_server() {
    let (user, server) = frozen_local_server();
    expect![[r#"
        stopped the server
    "#]]
    .assert_eq(&user.run("stop").exited(0).text());
    server.wait_until_gone();
}
