//! A real `wavesmithd`, and calls to it.

use std::{
    ffi::{OsStr, OsString},
    fs::{self, File},
    io::{PipeWriter, Write},
    path::{Path, PathBuf},
    process::{Child, Command, Stdio},
    sync::{Arc, Mutex, PoisonError, Weak},
};

use rustix::process::Signal;
use tempfile::TempDir;
use tokio::task::JoinHandle;
use tonic::transport::{Channel, Endpoint};
use wavesmith_client::{
    Client, Compiled, Error, Request, Retry,
    proto::{GetStatusResponse, compiler_client::CompilerClient},
    random_request_id,
};

use super::{
    Process, RUNTIME, block_on, command::own_program, conda_tool, events, listening_address,
    wait_until, wavesmith_in,
};

/// It runs in a temporary folder of its own, and is killed on drop.
pub struct Server {
    /// For the calls that have no shorthand here; see [`block_on`]. It never retries, so that a
    /// test sees each of the server's answers.
    pub client: Client,
    daemon: Daemon,
    arguments: Vec<OsString>,
    variables: Vec<(OsString, OsString)>,
    /// `cat`, and the pipe to it, where the log does not go straight to its file.
    log_reader: Option<(Daemon, PipeWriter)>,
    folder: TempDir,
}

impl Server {
    pub fn start() -> Self {
        Self::with([""; 0])
    }

    /// With LLVM 23 beside LLVM 22, and ROCm's device libraries.
    pub fn both_engines() -> Self {
        Self::up_to_llvm(23, [Path::new("--device-libs"), &conda_tool("device-libs")])
    }

    /// As [`Self::with`], and its default engine is that LLVM.
    pub fn up_to_llvm(major: u32, arguments: impl IntoIterator<Item: AsRef<OsStr>>) -> Self {
        let library = (major == 23).then(|| conda_tool("llvm23/lib/libLLVM.so.23.1"));
        let named = library.into_iter().flat_map(|path| ["--llvm-library".into(), path.into()]);
        Self::with(named.chain(arguments.into_iter().map(|each| each.as_ref().to_owned())))
    }

    /// Starts it with these flags, and any of the usual ones that they do not replace.
    pub fn with(arguments: impl IntoIterator<Item: AsRef<OsStr>>) -> Self {
        Self::with_variables(arguments, &[])
    }

    pub fn with_variables(
        arguments: impl IntoIterator<Item: AsRef<OsStr>>,
        variables: &[(&str, &OsStr)],
    ) -> Self {
        Self::create(arguments, variables, false)
    }

    /// Its log goes through a pipe, as under a supervisor.
    pub fn with_log_reader(
        arguments: impl IntoIterator<Item: AsRef<OsStr>>,
        variables: &[(&str, &OsStr)],
    ) -> Self {
        Self::create(arguments, variables, true)
    }

    fn create(
        arguments: impl IntoIterator<Item: AsRef<OsStr>>,
        variables: &[(&str, &OsStr)],
        is_piped: bool,
    ) -> Self {
        let variables: Vec<_> =
            variables.iter().map(|(name, value)| (name.into(), value.into())).collect();
        let folder = tempfile::tempdir().unwrap();
        let arguments: Vec<_> = arguments.into_iter().map(|each| each.as_ref().into()).collect();
        let (log, log_reader) = open_log(folder.path(), is_piped);
        let (daemon, client) = launch(folder.path(), &arguments, &variables, log);
        Self { client, daemon, arguments, variables, log_reader, folder }
    }

    /// Pauses the log's reader, which it returns, and fills the pipe.
    pub fn stall_log(&self) -> Process {
        let (reader, pipe) = self.log_reader.as_ref().expect("it should have a log reader");
        let (reader, mut pipe) = (Process(reader.0.id()), pipe.try_clone().unwrap());
        reader.pause();
        std::thread::spawn(move || pipe.write_all(&[b'\n'; 1 << 17]));
        reader
    }

    /// One server for all the tests that hold it at a time. Its caches and counters are anyone's.
    pub fn shared() -> Arc<Self> {
        // Weak, because a static is never dropped, and the server would outlive the tests.
        static SHARED: Mutex<Weak<Server>> = Mutex::new(Weak::new());
        let mut shared = SHARED.lock().unwrap_or_else(PoisonError::into_inner);
        shared.upgrade().unwrap_or_else(|| {
            let server = Arc::new(Self::start());
            *shared = Arc::downgrade(&server);
            server
        })
    }

    /// Ends the server with a signal, and starts another with the same folder and flags.
    pub fn restart(&mut self, signal: Signal) {
        self.stop(signal);
        let (is_piped, folder) = (self.log_reader.take().is_some(), self.folder.path());
        let (log, log_reader) = open_log(folder, is_piped);
        (self.daemon, self.client) = launch(folder, &self.arguments, &self.variables, log);
        self.log_reader = log_reader;
    }

    /// Ends the server with a signal, and says whether it exited with success.
    pub fn stop(&mut self, signal: Signal) -> bool {
        if self.daemon.0.try_wait().unwrap().is_none() {
            self.process().signal(signal);
            self.process().wait_until_gone();
        }
        self.daemon.0.wait().unwrap().success()
    }

    /// A refusal is a reply too; see [`super::Reply`].
    #[track_caller]
    pub fn compile(&self, request: &Request) -> Compiled {
        block_on(self.client.compile(request)).expect("the server should reply")
    }

    /// Sends a request without waiting for its reply.
    pub fn begin(&self, request: &Request) -> Call {
        let id = random_request_id().unwrap();
        let mut request = request.clone();
        request.request_id = id.clone();
        let client = self.client.clone();
        let task = RUNTIME.spawn(async move { client.compile(&request).await });
        Call { client: self.client.clone(), id, task }
    }

    #[track_caller]
    pub fn status(&self) -> GetStatusResponse {
        block_on(self.client.status()).unwrap()
    }

    /// The `wavesmith` command, pointed at this server and run in its folder.
    pub fn wavesmith(&self, arguments: impl IntoIterator<Item: AsRef<OsStr>>) -> Command {
        let mut command = wavesmith_in(self.folder(), arguments);
        command.env("WAVESMITH_SERVER", self.address());
        command
    }

    /// The generated client, for requests that [`Client`] would never send.
    pub fn stub(&self) -> CompilerClient<Channel> {
        CompilerClient::new(self.channel())
    }

    pub fn channel(&self) -> Channel {
        block_on(Endpoint::from_shared(self.address()).unwrap().connect()).unwrap()
    }

    pub fn address(&self) -> String {
        self.client.address().to_string()
    }

    /// Its working directory.
    pub fn folder(&self) -> &Path {
        self.folder.path()
    }

    pub fn cache_folder(&self) -> PathBuf {
        self.folder().join(CACHE)
    }

    /// The files of the disk cache's entries.
    pub fn cache_entries(&self) -> Vec<PathBuf> {
        let files = walkdir::WalkDir::new(self.cache_folder()).min_depth(2).max_depth(2);
        let paths = files.into_iter().map(|file| file.unwrap().into_path());
        paths.filter(|path| path.extension().is_some_and(|it| it == "entry")).collect()
    }

    pub fn log(&self) -> String {
        read_log(self.folder())
    }

    /// Whether its log has an event whose name starts with this.
    #[track_caller]
    pub fn has_logged(&self, event: &str) -> bool {
        !events(&self.log(), event).is_empty()
    }

    pub fn process(&self) -> Process {
        Process(self.daemon.0.id())
    }

    /// The LLVM workers and the linkers.
    pub fn workers(&self) -> Vec<Process> {
        self.process().children("wavesmith-")
    }

    /// The LLVM worker of a server with `--workers 1` that has lost none.
    #[track_caller]
    pub fn only_llvm_worker(&self) -> Process {
        let mut workers = self.process().children("wavesmith-llvm");
        workers.retain(|worker| {
            !std::fs::read(format!("/proc/{}/cmdline", worker.0)).unwrap().ends_with(b"prober\0")
        });
        assert_eq!(workers.len(), 1, "{workers:?}");
        workers[0]
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        if std::thread::panicking() {
            eprintln!("The server's log:\n{}", self.log());
        }
    }
}

/// A request under way. Dropping it cancels the call.
pub struct Call {
    client: Client,
    id: String,
    task: JoinHandle<Result<Compiled, Error>>,
}

impl Call {
    /// The step that began last, if the server is working on the request.
    pub fn step(&self) -> Option<String> {
        block_on(self.client.progress(&self.id)).unwrap().map(|progress| progress.step)
    }

    pub fn is_finished(&self) -> bool {
        self.task.is_finished()
    }

    /// The request must stay in that step until the test lets it go on.
    #[track_caller]
    pub fn wait_for_step(&self, step: &str) {
        let is_there = || self.step().as_deref() == Some(step);
        wait_until(&format!("the {step} step begins"), || is_there() || self.is_finished());
        assert!(!self.is_finished(), "the request did not stay in the {step} step");
    }

    /// Drops the call, and waits until the server has noticed.
    #[track_caller]
    pub fn cancel(self) {
        self.task.abort();
        wait_until("the server drops the request", || self.step().is_none());
    }

    #[track_caller]
    pub fn reply(self) -> Compiled {
        self.result().expect("the server should reply")
    }

    #[track_caller]
    pub fn result(mut self) -> Result<Compiled, Error> {
        block_on(&mut self.task).unwrap()
    }
}

impl Drop for Call {
    fn drop(&mut self) {
        self.task.abort();
    }
}

const CACHE: &str = "cache";
const LOG: &str = "server.log";

/// Killed on drop.
pub struct Daemon(pub Child);

impl Drop for Daemon {
    fn drop(&mut self) {
        _ = self.0.kill();
        _ = self.0.wait();
    }
}

fn open_log(folder: &Path, is_piped: bool) -> (Stdio, Option<(Daemon, PipeWriter)>) {
    let file = File::create(folder.join(LOG)).unwrap();
    if !is_piped {
        return (file.into(), None);
    }
    let (source, pipe) = std::io::pipe().unwrap();
    let reader = Daemon(Command::new("cat").stdin(source).stdout(file).spawn().unwrap());
    (pipe.try_clone().unwrap().into(), Some((reader, pipe)))
}

fn launch(
    folder: &Path,
    arguments: &[OsString],
    variables: &[(OsString, OsString)],
    log: Stdio,
) -> (Daemon, Client) {
    let mut command = own_program(env!("CARGO_BIN_EXE_wavesmithd"));
    // A flag outranks its variable.
    command.env("WAVESMITH_LISTEN", "127.0.0.1:0").env("WAVESMITH_WORKERS", "2");
    // So that a test that keeps the workers busy has a queue.
    command.env("WAVESMITH_EXPRESS_WORKERS", "0");
    command.env("WAVESMITH_CACHE_DIR", folder.join(CACHE)).envs(variables.iter().cloned());
    command.args(arguments).current_dir(folder).stdin(Stdio::null()).stdout(Stdio::null());
    let mut daemon = Daemon(command.stderr(log).spawn().unwrap());

    let address = || listening_address(&read_log(folder));
    wait_until("the server listens", || {
        let exit = daemon.0.try_wait().unwrap();
        assert!(exit.is_none(), "wavesmithd did not start:\n{}", read_log(folder));
        address().is_some()
    });
    let client = block_on(Client::connect(&address().unwrap().parse().unwrap())).unwrap();
    (daemon, client.with_retry(Retry::NEVER))
}

fn read_log(folder: &Path) -> String {
    String::from_utf8_lossy(&fs::read(folder.join(LOG)).unwrap_or_default()).into_owned()
}
