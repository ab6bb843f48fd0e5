//! Replicas that share a cache in Redis, Valkey, S3 or a folder, whatever state the store is in.

mod bucket;
mod cluster;
mod leases;
mod network;
mod released;

use std::{
    fs,
    io::{Read, Write},
    net::{Ipv4Addr, TcpListener, TcpStream},
    ops::Range,
    path::Path,
    process::Command,
};

use expect_test::expect;
use tempfile::tempdir;
use wavesmith_client::{Compiled, Request};

use crate::details::holds_bitcode;
use crate::support::{
    aws::MockAws,
    proxy::Proxy,
    services::{Service, reserved_address},
    *,
};

const SECRET: &str = "hunter2-secret";

fn free_ports<const N: usize>() -> [u16; N] {
    let listeners = [(); N].map(|()| TcpListener::bind("127.0.0.1:0").unwrap());
    listeners.map(|listener| listener.local_addr().unwrap().port())
}

fn redis(program: impl AsRef<Path>) -> (Service, String) {
    let address = reserved_address();
    let store = Service::redis(program.as_ref(), address, &["--requirepass", SECRET]).unwrap();
    (store, format!("redis://:{SECRET}@{address}"))
}

fn redis_command<T: redis::FromRedisValue>(url: &str, words: &[&str]) -> T {
    let mut client = redis::Client::open(url).unwrap();
    redis::cmd(words[0]).arg(&words[1..]).query(&mut client).unwrap()
}

/// How many times Redis has run a command.
fn calls(url: &str, command: &str) -> u32 {
    let counts: String = redis_command(url, &["INFO", "commandstats"]);
    let count = counts.split_once(&format!("cmdstat_{command}:calls="));
    count.map_or(0, |(_, rest)| rest.split(',').next().unwrap().parse().unwrap())
}

/// Writes a file through SeaweedFS's filer, which holds the buckets.
fn put_in_bucket(filer: u16, path: &str) -> bool {
    let mut reply = String::new();
    let request = format!("PUT /buckets/cache/{path} HTTP/1.0\r\nContent-Length: 4\r\n\r\njunk");
    _ = TcpStream::connect(("127.0.0.1", filer)).and_then(|mut stream| {
        stream.write_all(request.as_bytes())?;
        stream.read_to_string(&mut reply)
    });
    reply.starts_with("HTTP/1.0 201")
}

/// Gives the URLs for HTTP and HTTPS, and the filer's port.
fn seaweedfs(authority: &Authority) -> (Service, [String; 2], u16) {
    let folder = tempdir().unwrap();
    let identities = serde_json::json!({"identities": [{
        "name": "tests",
        "credentials": [{"accessKey": "tests", "secretKey": SECRET}],
        "actions": ["Admin", "Read", "Write"],
    }]});
    fs::write(folder.path().join("s3.json"), identities.to_string()).unwrap();
    let mut command = Command::new(conda_tool("seaweedfs/bin/weed"));
    command.env_clear().env("HOME", folder.path()).env("TMPDIR", folder.path());
    // Otherwise a new bucket gets seven volumes, with pauses between them.
    command.env("WEED_MASTER_VOLUME_GROWTH_COPY_1", "1");
    command.args(["server", "-dir=.", "-ip=127.0.0.1", "-ip.bind=127.0.0.1"]);
    command.args(["-master.telemetry=false", "-master.volumeSizeLimitMB=16", "-volume.max=32"]);
    command.args(["-master.electionTimeout=1s", "-volume.minFreeSpace=0"]);
    command.args(["-s3", "-s3.config=s3.json", "-s3.port.iceberg=0"]);
    command.args(["-s3.localSocket=s3.sock", "-filer.localSocket=filer.sock"]);
    let [https, ports @ ..] = free_ports::<9>();
    command.arg("-s3.cert.file").arg(authority.file("server.pem"));
    command.arg("-s3.key.file").arg(authority.file("server.key"));
    command.arg(format!("-s3.port.https={https}"));
    for (part, ports) in ["s3", "filer", "master", "volume"].into_iter().zip(ports.chunks(2)) {
        command.arg(format!("-{part}.port={}", ports[0]));
        command.arg(format!("-{part}.port.grpc={}", ports[1]));
    }
    let (s3, filer) = (ports[0], ports[2]);
    let is_ready = || TcpStream::connect(("127.0.0.1", s3)).is_ok() && put_in_bucket(filer, "made");
    let urls = [("http", s3), ("https", https)].map(|(scheme, port)| {
        format!("s3://tests:{SECRET}@cache/farm?endpoint={scheme}://127.0.0.1:{port}&region=local")
    });
    (Service::start(&mut command, folder, is_ready).unwrap(), urls, filer)
}

fn replica(url: &str) -> Server {
    Server::with(["--shared-cache", url, "--workers", "1"])
}

/// Three kernels, of which one depends on the number.
fn version(number: u32) -> Request {
    let storing = |name, n| kernel(name, &format!("store i32 {n}, ptr addrspace(1) %out"));
    request([storing("a", 1), storing("b", 2), storing("c", number)].concat(), "gfx942")
}

/// A kernel for each number, which is the same in any module.
fn kernels(numbers: Range<u32>) -> Request {
    let storing = |n| kernel(&format!("k{n}"), &format!("store i32 {n}, ptr addrspace(1) %out"));
    request(numbers.map(storing).collect::<String>(), "gfx942")
}

fn units_compiled(compiled: &Compiled) -> u32 {
    compiled.report.stats.unwrap().units_compiled
}

/// The entries on a replica's disk, but for bitcode. They have the same paths in the store.
fn entries(server: &Server) -> Vec<String> {
    let folder = server.cache_folder();
    let paths = server.cache_entries().into_iter().filter(|path| !holds_bitcode(path));
    paths.map(|path| path.strip_prefix(&folder).unwrap().display().to_string()).collect()
}

fn check_sharing_and_corruption(url: &str, corrupt: impl Fn(&str)) {
    let (first, second) = (replica(url), replica(url));
    let cold = first.compile(&version(3)).accepted();
    let hit = second.compile(&version(3));
    assert!(!cold.is_cached() && hit.is_cached() && hit.output == cold.output);
    wait_until("the hit is on the disk", || entries(&second).len() == 1);

    let edited = second.compile(&version(4)).accepted();
    assert_eq!((units_compiled(&cold), units_compiled(&edited)), (3, 1));
    assert!(edited.output == Server::shared().compile(&version(4)).output);

    wait_until("a reply, its units and their batch are on the disk", || entries(&first).len() == 5);
    entries(&first).iter().for_each(|path| corrupt(path));
    let third = replica(url);
    let again = third.compile(&version(3)).accepted();
    assert!(units_compiled(&again) == 3 && again.output == cold.output);
    assert!(third.has_logged("shared-cache-bad-entry"));
    let mended = replica(url).compile(&version(3));
    assert!(mended.is_cached() && mended.output == cold.output);
}

/// Both for a replica that was using the store, and for one that starts without it.
fn check_outage(url: &str, number: u32, begin_outage: impl FnOnce()) {
    let running = replica(url);
    running.compile(&version(number)).accepted();
    begin_outage();
    let expected = Server::shared().compile(&version(number + 1)).accepted();
    for server in [running, replica(url)] {
        assert!(server.compile(&version(number + 1)).output == expected.output);
        let log = server.log();
        assert!(server.has_logged("shared-cache-down") && !log.contains(SECRET));
    }
}

fn check_tls(url: &str, authority: &Authority) {
    let trusting = |authority: &Authority| {
        let (flags, roots) = (["--shared-cache", url, "--workers", "1"], authority.file("ca.pem"));
        Server::with_variables(flags, &[("SSL_CERT_FILE", roots.as_ref())])
    };
    let cold = trusting(authority).compile(&version(30)).accepted();
    let hit = trusting(authority).compile(&version(30));
    assert!(!cold.is_cached() && hit.is_cached() && hit.output == cold.output);

    let other_root = Authority::create();
    let distrustful = trusting(&other_root);
    assert_eq!(units_compiled(&distrustful.compile(&version(30)).accepted()), 3);
    let log = distrustful.log();
    assert!(
        distrustful.has_logged("shared-cache-down") && log.contains("invalid peer certificate")
    );
    assert!(!log.contains(SECRET));
}

fn check_redis(program: impl AsRef<Path>) {
    let (store, url) = redis(program);
    check_sharing_and_corruption(&url, |path| {
        redis_command(&url, &["APPEND", &format!("wavesmith/{path}"), "junk"])
    });
    check_pause_and_stop(&url, &store);
}

fn check_pause_and_stop(url: &str, store: &Service) {
    check_outage(url, 10, || Process(store.id()).pause());
    Process(store.id()).resume();
    check_outage(url, 20, || Process(store.id()).kill());
}

#[test]
fn replicas_share_a_folder() {
    let parent = tempdir().unwrap();
    let folder = parent.path().join("store");
    let url = format!("file://{}", folder.display());
    check_sharing_and_corruption(&url, |path| {
        let mut entry = fs::read(folder.join(path)).unwrap();
        *entry.last_mut().unwrap() ^= 1;
        fs::write(folder.join(path), entry).unwrap();
    });
    check_outage(&url, 10, || {
        fs::remove_dir_all(&folder).unwrap();
        fs::write(&folder, "a file").unwrap();
    });
}

#[test]
fn replicas_share_redis() {
    check_redis("redis-server");
}

#[test]
fn replicas_share_valkey_needs_conda() {
    check_redis(conda_tool("valkey/bin/valkey-server"));
}

#[test]
fn replicas_share_valkey_over_tls_needs_conda() {
    let (authority, [plain, secure]) = (Authority::create(), free_ports());
    let file = |name| authority.file(name).display().to_string();
    let flags = [
        ["--requirepass", SECRET],
        ["--tls-port", &secure.to_string()],
        ["--tls-cert-file", &file("server.pem")],
        ["--tls-key-file", &file("server.key")],
        ["--tls-auth-clients", "no"],
    ];
    let (program, host) = (conda_tool("valkey/bin/valkey-server"), Ipv4Addr::LOCALHOST);
    let _store = Service::redis(&program, (host, plain).into(), flags.as_flattened()).unwrap();
    wait_until("Valkey listens for TLS", || services::is_listening((host, secure).into()));
    check_tls(&format!("rediss://:{SECRET}@{host}:{secure}/2"), &authority);
}

#[test]
fn a_wrong_password_is_named_at_the_start() {
    let (_store, url) = redis("redis-server");
    let server = replica(&url.replace(SECRET, "not-the-password"));
    let log = server.log();
    assert!(log.contains("invalid username-password pair") && !log.contains("not-the-password"));
    server.compile(&version(3)).accepted();
}

#[test]
fn replicas_share_a_bucket_needs_conda() {
    let authority = Authority::create();
    let (store, [url, https], filer) = seaweedfs(&authority);
    // SeaweedFS holds S3 writes back for its first quarter of a minute.
    let (writer, reader, mut number) = (replica(&url), replica(&url), 0);
    wait_until("the bucket takes writes", || {
        number += 1;
        let probe = request(storing_module(number), "gfx942");
        writer.compile(&probe).accepted();
        reader.compile(&probe).is_cached()
    });
    check_sharing_and_corruption(&url, |path| {
        assert!(put_in_bucket(filer, &format!("farm/{path}")));
    });
    check_tls(&https, &authority);
    check_pause_and_stop(&url, &store);
}

#[test]
fn each_key_is_asked_for_once() {
    let (_store, url) = redis("redis-server");
    // Large enough for the client to try its digest first.
    let padded = format!("{}; {}", storing_module(1), "x".repeat(1 << 20));
    let server = replica(&url);
    for _ in 0..2 {
        server.compile(&request(&padded, "gfx942")).accepted();
    }
    // The start's ping, the reply and the unit. The unit's lease is set twice.
    wait_until("the lease has ended", || calls(&url, "set") >= 4);
    assert_eq!((calls(&url, "get"), calls(&url, "set")), (3, 4));
}

#[test]
fn a_full_store_is_still_read() {
    let (_store, url) = redis("redis-server");
    replica(&url).compile(&version(3)).accepted();
    redis_command::<()>(&url, &["config", "set", "maxmemory", "1"]);
    let server = replica(&url);
    server.compile(&version(4)).accepted();
    wait_until("a write is refused", || server.has_logged("shared-cache-write-failed"));
    assert!(server.compile(&version(3)).is_cached());
}

#[test]
fn a_store_that_comes_back_is_used_again() {
    let (store, url) = redis("redis-server");
    let server = replica(&url);
    Process(store.id()).pause();
    server.compile(&version(3)).accepted();
    assert!(server.has_logged("shared-cache-down"));
    Process(store.id()).resume();
    wait_until("it is noticed with no request", || server.has_logged("shared-cache-up"));
    server.compile(&version(4)).accepted();
    assert!(replica(&url).compile(&version(4)).is_cached());
}

#[test]
fn a_malformed_url_is_an_error_that_keeps_its_secret() {
    let run = |url: &str, arguments: &[&str]| {
        let mut command = Command::new(env!("CARGO_BIN_EXE_wavesmithd"));
        command.env_clear().env("WAVESMITH_SHARED_CACHE", url.replace("SECRET", SECRET));
        command.args(["--listen=127.0.0.1:0", "--disk-cache=0", "--idle-exit=1"]);
        let output = command.args(arguments).output().unwrap();
        let text = String::from_utf8([output.stdout, output.stderr].concat()).unwrap();
        assert!(!text.contains(SECRET), "{text}");
        (output.status.success(), text)
    };
    let mut said = String::new();
    for url in [
        "SECRET",
        "ftp://me:SECRET@127.0.0.1",
        "redis://:SECRET@127.0.0.1:port",
        "redis://:SECRET@127.0.0.1/first",
        "s3://cache?endpoint=http://127.0.0.1:1",
        "s3://cache?secret=SECRET",
        "s3://me:SECRET@cache?endpoint=nowhere",
        "s3://cache?endpoint=http://127.0.0.1:1&credentials=SECRET",
        "s3://cache?endpoint=http://127.0.0.1:1&credentials=web-identity",
        "s3://cache?endpoint=http://127.0.0.1:1&credentials=container",
        "s3://me:SECRET@cache?endpoint=http://127.0.0.1:1&credentials=container",
        "file://relative/path",
    ] {
        let (is_success, text) = run(url, &[]);
        assert!(!is_success, "{text}");
        said += &text;
    }
    expect![[r#"
        wavesmithd: bad --shared-cache: expected a redis://, rediss://, s3:// or file:// URL: relative URL without a base
        wavesmithd: bad --shared-cache: expected a redis://, rediss://, s3:// or file:// URL
        wavesmithd: bad --shared-cache: expected a redis://, rediss://, s3:// or file:// URL: invalid port number
        wavesmithd: bad --shared-cache: expected redis[s]://[[USER]:PASSWORD@]HOST[:PORT][/DATABASE]: invalid digit found in string
        wavesmithd: bad --shared-cache: S3 needs keys: set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, give s3://KEY:SECRET@BUCKET, or add credentials=web-identity or credentials=container
        wavesmithd: bad --shared-cache: expected s3://[KEY:SECRET@]BUCKET[/PREFIX][?endpoint=URL&region=NAME&credentials=SOURCE]
        wavesmithd: bad --shared-cache: the endpoint must be http://HOST[:PORT] or https://HOST[:PORT]
        wavesmithd: bad --shared-cache: expected credentials=web-identity or credentials=container
        wavesmithd: bad --shared-cache: credentials=web-identity needs AWS_ROLE_ARN and AWS_WEB_IDENTITY_TOKEN_FILE
        wavesmithd: bad --shared-cache: credentials=container needs AWS_CONTAINER_CREDENTIALS_FULL_URI or AWS_CONTAINER_CREDENTIALS_RELATIVE_URI
        wavesmithd: bad --shared-cache: give either KEY:SECRET or credentials=SOURCE
        wavesmithd: bad --shared-cache: expected file:///ABSOLUTE/PATH
    "#]].assert_eq(&said);
    assert!(run("redis://:SECRET@127.0.0.1", &["--help"]).1.contains("WAVESMITH_SHARED_CACHE"));
}
