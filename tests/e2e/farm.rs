//! What a build farm needs: many files and GPUs, bundles, retries, deadlines and compression.

use std::{
    fs,
    process::Command,
    sync::{
        Arc,
        atomic::{AtomicUsize, Ordering::SeqCst},
    },
    time::Duration,
};

use expect_test::expect;
use rustix::process::Signal;
use serde_json::{Value, json};
use tokio::{
    io::{AsyncRead, AsyncWrite, copy_bidirectional},
    net::{TcpListener, TcpStream, UnixListener},
    sync::Notify,
};
use wavesmith_client::{Client, Compiled, Error, Request, Retry};

use crate::{command::User, support::*};

fn module_for(gpu: &str) -> String {
    storing_module(1).replace(") {", &format!(") \"target-cpu\"=\"{gpu}\" {{"))
}

fn each_job(report: &Value, field: &str) -> Value {
    report["jobs"].as_array().unwrap().iter().map(|job| job[field].clone()).collect()
}

#[track_caller]
fn bundler(user: &User, arguments: &str) -> String {
    let mut command = Command::new("clang-offload-bundler-22");
    command.arg("--type=o").args(arguments.split_whitespace()).current_dir(user.folder.path());
    command.run().exited(0).text()
}

#[test]
fn every_file_goes_to_every_gpu() {
    let server = Server::shared();
    let user = User::of(&server);
    fs::create_dir(user.folder.path().join("out")).unwrap();
    let line = "compile saxpy.ll - --gpu gfx90a:xnack- --gpu gfx1100 -o out --report report.json";
    let printed = user.command(line).run_with_input(storing_module(3)).exited(0).text();
    assert_eq!(printed.matches(" LLVM 22").count(), 4, "{printed}");
    for (name, gpu) in [("gfx90a_xnack-", "gfx90a:xnack-"), ("gfx1100", "gfx1100")] {
        let code = user.read(&format!("out/stdin.{name}.hsaco")).unwrap();
        assert!(code == compile(storing_module(3), gpu).accepted().output);
        let code = user.read(&format!("out/saxpy.{name}.hsaco")).unwrap();
        assert_eq!(exported_symbols(&code), ["saxpy", "saxpy.kd"]);
    }
    let report = user.json("report.json");
    assert_eq!(each_job(&report, "file"), json!(["saxpy.ll", "saxpy.ll", "<stdin>", "<stdin>"]));
    assert_eq!(report["kernels"][2]["name"], "store");
    assert_eq!((&report["stats"]["units_total"], &report["diagnostics"]), (&json!(4), &json!([])));

    let alone = user.run("compile saxpy.ll --gpu gfx942 -o out --report -").exited(0).json();
    assert!(alone.get("jobs").is_none() && user.read("out/saxpy.hsaco").is_some());
}

#[test]
fn each_file_fails_alone_and_the_worst_status_wins() {
    let server = Server::shared();
    let user = User::of(&server);
    let finished = user.run("compile broken.ll saxpy.ll --gpu gfx942").exited(1);
    assert!(finished.stderr.contains("broken.ll:3:8"), "{}", finished.stderr);
    assert!(user.read("saxpy.hsaco").is_some() && user.read("broken.hsaco").is_none());

    let line = "compile absent.ll broken.ll saxpy.ll --gpu gfx942 --emit asm --report -";
    let report = user.run(line).exited(2).json();
    assert_eq!(each_job(&report, "status"), json!([2, 1, 0]));
    assert_eq!(each_job(&report, "output"), json!([null, null, "saxpy.s"]));
    assert_eq!(report["refused"], true);
    assert_eq!(report["diagnostics"][1]["code"], "parse-error");
}

#[test]
fn outputs_that_clash_are_wrong_usage() {
    let user = User::local();
    let mut said = String::new();
    for arguments in [
        "saxpy.ll other/saxpy.bc --gpu gfx942",
        "saxpy.ll --gpu gfx942,gfx942",
        "saxpy.ll broken.ll --gpu gfx942 --report broken.hsaco",
        "saxpy.ll --gpu gfx942,gfx1100 -o one.hsaco",
        "saxpy.ll broken.ll --gpu gfx942 -o -",
        "- - --gpu gfx942",
        "saxpy.ll --gpu gfx90a,gfx90a:xnack+ --emit bundle",
    ] {
        said += &user.run(&format!("compile {arguments}")).exited(2).stderr;
    }
    expect![[r#"
        error: the code of "other/saxpy.bc" and the code of "saxpy.ll" cannot both go to "saxpy.hsaco"
        error: the code of "saxpy.ll" and the code of "saxpy.ll" cannot both go to "saxpy.gfx942.hsaco"
        error: the code of "broken.ll" and the report cannot both go to "broken.hsaco"
        error: there are 2 outputs, so -o must name a folder that exists, and "one.hsaco" is none
        error: there are 2 outputs, so -o must name a folder that exists, and "-" is none
        error: standard input can be read only once
        error: one bundle cannot hold both "gfx90a" and "gfx90a:xnack+": targets of one processor must name the same features, with different settings
    "#]].assert_eq(&said);
    assert!(user.read("run/server.log").is_none(), "a server was started");
}

#[test]
fn a_bundle_is_what_clangs_bundler_writes_and_reads() {
    let server = Server::shared();
    let user = User::of(&server);
    user.run("compile saxpy.ll --gpu gfx90a:xnack-:sramecc+,gfx1100 --emit bundle").exited(0);
    let ids = [
        "hipv4-amdgcn-amd-amdhsa--gfx1100",
        "hipv4-amdgcn-amd-amdhsa--gfx90a:sramecc+:xnack-",
        "host-x86_64-unknown-linux-gnu-",
    ];
    let listed = bundler(&user, "--list --input=saxpy.hipfb");
    let mut listed: Vec<_> = listed.lines().collect();
    listed.sort_unstable();
    assert_eq!(listed, ids);

    let targets = format!("--targets={},{},{}", ids[2], ids[1], ids[0]);
    bundler(
        &user,
        &format!("{targets} --unbundle --input=saxpy.hipfb --output=h --output=a --output=b"),
    );
    let alone = user.run("compile saxpy.ll --gpu gfx1100 -o -").exited(0).stdout;
    assert!(user.read("b").unwrap() == alone);
    let inputs = "--input=/dev/null --input=a --input=b";
    bundler(&user, &format!("{targets} --bundle-align=4096 {inputs} --output=theirs"));
    assert!(user.read("theirs").unwrap() == user.read("saxpy.hipfb").unwrap());
}

#[test]
fn modules_for_one_processor_pair_with_gpus_in_a_bundle() {
    let server = Server::shared();
    let user = User::of(&server);
    user.write("a.ll", module_for("gfx942"));
    user.write("b.ll", module_for("gfx1100"));
    let line = "compile a.ll b.ll --gpu gfx942,gfx1100 --emit bundle --report -";
    let report = user.run(line).exited(0).json();
    assert_eq!(each_job(&report, "output"), json!(["a.hipfb", "a.hipfb"]));
    bundler(
        &user,
        "--unbundle --input=a.hipfb --targets=hipv4-amdgcn-amd-amdhsa--gfx1100 --output=b",
    );
    assert!(user.read("b").unwrap() == compile(module_for("gfx1100"), "gfx1100").output);

    let stderr = user.run("compile b.ll --gpu gfx942,gfx1100 --emit bundle").exited(1).stderr;
    expect![[r#"
        error[target-mismatch]: `store` was built for gfx1100 ("target-cpu"), but the target is gfx942
        --> b.ll, in `store`
         |
         = help: a module that names its processor compiles for that one alone; give one module for each --gpu, in the same order, with --emit bundle
         = note: while compiling b.ll for gfx942

    "#]].assert_eq(&stderr);
    assert_eq!(user.read("b.hipfb"), None);
}

fn lone_worker() -> Server {
    Server::with(["--workers", "1", "--step-time", "600"])
}

fn storing(number: u32) -> Request {
    request(storing_module(number), "gfx942")
}

/// Compiles one request alone and two in a batch, while `meanwhile` runs.
fn compile_three(client: &Client, meanwhile: impl FnOnce()) -> Vec<Compiled> {
    std::thread::scope(|scope| {
        let alone = scope.spawn(|| block_on(client.compile(&storing(1))).unwrap());
        let batch = scope.spawn(|| {
            let mut batch = client.compile_batch(&[storing(2), storing(3)]);
            std::iter::from_fn(|| Some(block_on(batch.next())?.1.unwrap())).collect::<Vec<_>>()
        });
        meanwhile();
        let mut all = batch.join().unwrap();
        all.push(alone.join().unwrap());
        assert_eq!(all.len(), 3);
        all.into_iter().map(Reply::accepted).collect()
    })
}

#[test]
fn a_killed_worker_is_retried() {
    let server = lone_worker();
    let worker = server.only_llvm_worker();
    worker.pause();
    compile_three(&server.client.clone().with_retry(Retry::default()), || {
        wait_until("all have arrived", || server.status().requests_in_flight == 3);
        worker.kill();
    });
    assert_eq!(server.status().worker_failures, 1);
}

#[test]
fn a_full_queue_is_retried_but_not_past_the_deadline() {
    let server = Server::with(["--workers", "1", "--step-time", "600", "--queue-length", "1"]);
    let hanging = server.begin(&request(hanging_module(), "gfx942"));
    hanging.wait_for_step("emit");
    let mut retry = Retry::times(u32::MAX);
    retry.max_pause = Duration::from_millis(200);
    let client = server.client.clone().with_retry(retry);

    let mut hurried = storing(1);
    hurried.options.timeout_ms = 300;
    assert!(block_on(client.compile(&hurried)).unwrap_err().retry_after().is_some());
    let (_, result) = block_on(client.compile_batch(&[hurried]).next()).unwrap();
    assert!(result.unwrap_err().retry_after().is_some());
    let stderr =
        User::of(&server).run("compile saxpy.ll --gpu gfx942 --retries 0").exited(3).stderr;
    assert!(stderr.contains("ResourceExhausted"), "{stderr}");

    compile_three(&client, || {
        // Long enough that they are all but sure to have been turned away.
        std::thread::sleep(Duration::from_millis(300));
        hanging.cancel();
    });
}

#[test]
fn a_busy_server_costs_no_retries_and_a_terminal_is_told_once() {
    let server = Server::with(["--workers", "1", "--step-time", "600", "--queue-length", "1"]);
    let hanging = server.begin(&request(hanging_module(), "gfx942"));
    hanging.wait_for_step("emit");
    let refusals = Arc::new(AtomicUsize::new(0));
    let count = Arc::clone(&refusals);
    let client = server.client.clone().with_retry(Retry::times(1));
    let client = client.on_busy(move |_| _ = count.fetch_add(1, SeqCst));

    let user = User::of(&server);
    let line = format!("compile saxpy.ll --gpu gfx942 --retries 1 --server {}", server.address());
    let mut terminal = own_program("script");
    terminal.args(["-qefc", &format!("'{}' {line}", env!("CARGO_BIN_EXE_wavesmith")), "screen"]);
    let notices = || {
        let screen = user.read("screen").unwrap_or_default();
        String::from_utf8_lossy(&screen).matches("\rwavesmith: ").count()
    };
    std::thread::scope(|scope| {
        let shown = scope.spawn(|| terminal.current_dir(&user.folder).run().exited(0));
        scope.spawn(|| assert_eq!(user.run(&line).exited(0).stderr, ""));
        wait_until("the terminal is told", || notices() > 0 || shown.is_finished());
        compile_three(&client, || {
            wait_until("they are turned away again and again", || refusals.load(SeqCst) >= 9);
            hanging.cancel();
        });
    });
    assert_eq!(notices(), 1);
}

#[test]
fn a_lost_connection_is_retried() {
    let server = lone_worker();
    let relay = Relay::to(&server);
    let worker = server.only_llvm_worker();
    worker.pause();
    compile_three(&connect(&relay.tcp), || {
        wait_until("all have arrived", || server.status().requests_in_flight == 3);
        relay.cut.notify_waiters();
        worker.wait_until_gone();
    });
}

#[test]
fn a_local_server_that_is_killed_in_mid_batch_is_replaced() {
    let user = User::local();
    user.write("store.ll", storing_module(1));
    user.run("start").exited(0);
    let server = Process(user.status().pid);
    server.children("wavesmith-link").into_iter().for_each(Process::pause);
    std::thread::scope(|scope| {
        scope.spawn(|| user.run("compile saxpy.ll store.ll --gpu gfx942").exited(0));
        wait_until("the batch is under way", || user.status().units_compiled > 0);
        server.kill();
    });
    assert!(user.read("store.hsaco").unwrap() == compile(storing_module(1), "gfx942").output);
    assert!(user.read("saxpy.hsaco").is_some());
}

#[test]
fn a_timeout_holds_when_the_server_hangs() {
    let server = lone_worker();
    let user = User::of(&server);
    user.write("hang.ll", hanging_module());
    let stderr = user.run("compile hang.ll --gpu gfx942 --timeout 0.2").exited(1).stderr;
    assert!(stderr.contains("error[time-limit]"), "{stderr}");

    server.process().pause();
    std::thread::scope(|scope| {
        for line in ["compile --gpu gfx942", "compile --gpu gfx942,gfx90a", "analyze --gpu gfx942"]
        {
            let mut command = user.command(&format!("{line} saxpy.ll --timeout 0.1"));
            scope.spawn(move || assert!(command.run().exited(3).stderr.contains(" 0.1 ")));
        }
        let mut request = storing(1);
        request.options.timeout_ms = 100;
        assert!(matches!(block_on(server.client.compile(&request)), Err(Error::TimedOut { .. })));
    });
    server.process().signal(Signal::CONT);
}

#[test]
fn only_large_uploads_over_tcp_are_compressed() {
    let server = Server::shared();
    let relay = Relay::to(&server);
    for (address, size, is_compressed) in
        [(&relay.tcp, 1 << 20, true), (&relay.tcp, 50_000, false), (&relay.unix, 1 << 20, false)]
    {
        let mut request =
            request(format!("{};{}\n", storing_module(1), "x".repeat(size)), "gfx942");
        request.options.no_cache = true;
        let client = connect(address);
        block_on(client.compile(&request)).unwrap().accepted();
        block_on(client.compile_batch(&[request]).next()).unwrap().1.unwrap().accepted();
        drop(client);
        wait_until("the connection has closed", || relay.uploaded.load(SeqCst) > 0);
        let sent = relay.uploaded.swap(0, SeqCst);
        assert!(
            if is_compressed { sent < size / 10 } else { sent > 2 * size },
            "{sent} to {address}"
        );
    }
}

fn connect(address: &str) -> Client {
    block_on(Client::connect(&address.parse().unwrap())).unwrap()
}

/// Passes connections on to a server.
#[derive(Clone)]
struct Relay {
    tcp: String,
    unix: String,
    /// Breaks the connections that are open.
    cut: Arc<Notify>,
    /// The bytes that clients sent over connections that have closed.
    uploaded: Arc<AtomicUsize>,
}

impl Relay {
    fn to(server: &Server) -> Self {
        let upstream = server.address().replace("http://", "");
        let socket = server.folder().join("relay.sock");
        block_on(async {
            let tcp = TcpListener::bind("127.0.0.1:0").await.unwrap();
            let unix = UnixListener::bind(&socket).unwrap();
            let relay = Self {
                tcp: format!("http://{}", tcp.local_addr().unwrap()),
                unix: format!("unix:{}", socket.display()),
                cut: Arc::default(),
                uploaded: Arc::default(),
            };
            let this = relay.clone();
            tokio::spawn(async move {
                loop {
                    let (this, to) = (this.clone(), upstream.clone());
                    tokio::select! {
                        client = tcp.accept() => tokio::spawn(this.pass(client.unwrap().0, to)),
                        client = unix.accept() => tokio::spawn(this.pass(client.unwrap().0, to)),
                    };
                }
            });
            relay
        })
    }

    async fn pass(self, client: impl AsyncRead + AsyncWrite, upstream: String) {
        let mut server = TcpStream::connect(upstream).await.unwrap();
        let (reader, writer) = tokio::io::split(client);
        // What is left of the limit counts the bytes, even if the connection ends in an error.
        let mut client = tokio::io::join(tokio::io::AsyncReadExt::take(reader, u64::MAX), writer);
        tokio::select! {
            _ = copy_bidirectional(&mut client, &mut server) => {}
            () = self.cut.notified() => {}
        }
        self.uploaded.fetch_add((u64::MAX - client.reader().limit()) as usize, SeqCst);
    }
}
