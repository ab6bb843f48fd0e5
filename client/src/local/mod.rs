//! The per-user server that clients start on demand.
//!
//! A client that finds the socket answering and the stamp current takes no lock. Any other takes
//! the start lock, looks again, sees the previous server out and starts a new one. The stamp is
//! written after the old server's socket has gone and before the new one's appears, so a current
//! stamp never vouches for an old program.
//!
//! The runtime folder is the home of the first installation that uses it. Each other one has a
//! folder within it, and they all share the start lock.
//!
//! The server's standard input is an empty, locked file. The system drops that lock when the
//! process ends, however it ends and whether or not it is reaped, which a process id cannot tell.

mod folder;
mod launcher;
mod limits;
mod program;
mod stop;

use std::{env, ffi::OsString, fs, path::PathBuf, sync::Arc, time::Duration};

use rustix::process::geteuid;
use tokio::{
    process::{Child, Command},
    time::{Instant, sleep, timeout},
};

use self::{
    folder::{Folder, LIFE_LOCK, LIMITS, LOG, SOCKET, STAMP, START_LOCK, failure},
    launcher::Launcher,
    limits::Limits,
    program::Program,
};
use crate::{Client, Error, access::TOKEN_VARIABLE};

const DEFAULT_IDLE_EXIT_SECONDS: u64 = 600;
const POLL_INTERVAL: Duration = Duration::from_millis(2);
const START_TIMEOUT: Duration = Duration::from_secs(60);
/// How long a departing server may hold up its successor. After that it finishes beside it.
const HANDOVER_TIMEOUT: Duration = Duration::from_secs(5);
const STORES_VARIABLE: &str = "WAVESMITH_ALLOW_CLIENT_STORES";
const LOG_LINES_QUOTED: usize = 12;

/// Where a user's own server lives and how it is started. [`Client::local`] starts it.
#[derive(Clone, Debug)]
pub struct LocalServer {
    folder: Folder,
    program: Option<PathBuf>,
    launcher: Option<Arc<Launcher>>,
    idle_exit_seconds: u64,
}

impl LocalServer {
    /// The server that the `wavesmith` command uses, which `WAVESMITH_RUNTIME_DIR` and
    /// `WAVESMITH_IDLE_EXIT` adjust.
    pub fn from_env() -> Result<Self, Error> {
        let server = Self::in_folder(usual_folder());
        let Some(seconds) = variable("WAVESMITH_IDLE_EXIT") else { return Ok(server) };
        match seconds.to_string_lossy().parse() {
            Ok(seconds) => Ok(server.with_idle_exit_seconds(seconds)),
            Err(_) => Err(Error::LocalStart(format!(
                "WAVESMITH_IDLE_EXIT is {seconds:?}, not a whole number of seconds"
            ))),
        }
    }

    /// The same server, but this `wavesmith` command starts it, with its own program and settings.
    /// That suits a library within somebody else's program, which then gets neither a lasting child
    /// nor a signal handler.
    pub fn through_command(command: impl Into<PathBuf>) -> Self {
        let launcher = Some(Arc::new(Launcher::new(command.into())));
        Self { launcher, ..Self::in_folder(usual_folder()) }
    }

    /// A server whose socket and log are in `folder`, which must be private if it exists.
    pub fn in_folder(folder: impl Into<PathBuf>) -> Self {
        let folder = Folder(folder.into());
        Self { folder, program: None, launcher: None, idle_exit_seconds: DEFAULT_IDLE_EXIT_SECONDS }
    }

    /// Runs this `wavesmithd`, not the one beside the current executable or on `PATH`.
    pub fn with_program(self, program: impl Into<PathBuf>) -> Self {
        Self { program: Some(program.into()), ..self }
    }

    pub fn with_idle_exit_seconds(self, idle_exit_seconds: u64) -> Self {
        Self { idle_exit_seconds, ..self }
    }

    pub fn log_path(&self) -> PathBuf {
        self.home().path(LOG)
    }

    /// The `wavesmithd` that would be started.
    pub fn program(&self) -> Result<PathBuf, Error> {
        self.find_program().map(|program| program.path)
    }

    fn find_program(&self) -> Result<Program, Error> {
        match (&self.launcher, &self.program) {
            (Some(launcher), _) => Program::of_command(&launcher.command),
            (None, Some(path)) => Program::at(path),
            (None, None) => Program::find(),
        }
    }

    /// The folder of this installation's server.
    fn home(&self) -> Folder {
        let told = self.launcher.as_ref().and_then(|launcher| launcher.home());
        let found = || self.find_program().ok().map(|program| self.home_of(&program));
        told.or_else(found).unwrap_or_else(|| self.folder.clone())
    }

    /// It does not depend on which servers are running, so a client's address stays good.
    fn home_of(&self, program: &Program) -> Folder {
        let own = Folder(self.folder.path(&program.installation()));
        let is_taken = || fs::read(self.folder.path(STAMP)).is_ok_and(|it| program.is_rival(&it));
        if own.0.exists() || is_taken() { own } else { self.folder.clone() }
    }

    /// Connects to the server if it is running. The client never starts one.
    pub async fn connect(&self) -> Result<Client, Error> {
        self.connect_in(&self.home()).await
    }

    async fn connect_in(&self, home: &Folder) -> Result<Client, Error> {
        let address = home.address()?;
        if let Err(error) = fs::symlink_metadata(&self.folder.0) {
            return Err(Error::no_server(&address, &error));
        }
        self.folder.check()?;
        Client::connect(&address).await
    }

    pub(crate) async fn connect_or_start(&self) -> Result<Client, Error> {
        if let Some(launcher) = &self.launcher {
            if let Some(home) = launcher.home()
                && let Ok(client) = self.connect_in(&home).await
            {
                return Ok(client);
            }
            return self.connect_in(&launcher.run(&self.folder.0).await?).await;
        }
        self.folder.address()?;
        let program = self.find_program()?;
        self.folder.create()?;
        let home = self.home_of(&program);
        if is_current(&home, &program)
            && let Ok(client) = Client::connect(&home.address()?).await
        {
            return Ok(client);
        }

        let start_lock = self.folder.open(START_LOCK)?;
        self.folder.lock(&start_lock).await?;
        // Another installation may have moved in meanwhile.
        let home = self.home_of(&program);
        home.create()?;
        match timeout(HANDOVER_TIMEOUT, await_predecessor(&home, &program)).await {
            Ok(Ok(Some(client))) => return Ok(client),
            Ok(Ok(None)) => {}
            Ok(Err(error)) => return Err(error),
            Err(_) => _ = stop::end_if_frozen(&home).await,
        }
        await_start(&home, self.spawn(&home, &program)?).await
    }

    fn spawn(&self, home: &Folder, program: &Program) -> Result<Child, Error> {
        home.remove(SOCKET)?;
        home.write(LIMITS, &Limits::own().record())?;
        home.write(STAMP, &program.stamp)?;
        let life = home.replace(LIFE_LOCK)?;
        home.try_lock(&life)?;

        Command::new(&program.path)
            .args(["--listen", &home.address()?.to_string()])
            .args(["--idle-exit", &self.idle_exit_seconds.to_string()])
            // Only this user can reach the socket.
            .env(STORES_VARIABLE, variable(STORES_VARIABLE).unwrap_or("1".into()))
            // The server outlives this client, and has no use for its secret.
            .env_remove(TOKEN_VARIABLE)
            .current_dir("/")
            // Out of reach of the Ctrl-C that is meant for this client.
            .process_group(0)
            .stdin(life)
            .stdout(home.replace(LOG)?)
            .stderr(home.open(LOG)?)
            .spawn()
            .map_err(|error| Error::LocalStart(format!("{}: {error}", program.path.display())))
    }
}

/// Whether the last server that was started is as good as one that this client would start.
fn is_current(home: &Folder, program: &Program) -> bool {
    fs::read(home.path(STAMP)).is_ok_and(|stamp| program.can_use(&stamp))
        && !fs::read(home.path(LIMITS)).is_ok_and(|record| Limits::own().are_better_than(&record))
}

/// Waits until the last server that was started either answers and is current, or has exited.
async fn await_predecessor(home: &Folder, program: &Program) -> Result<Option<Client>, Error> {
    let (address, life) = (home.address()?, home.open(LIFE_LOCK)?);
    let mut dismissed = false;
    loop {
        if !dismissed && let Ok(client) = Client::connect(&address).await {
            if is_current(home, program) {
                return Ok(Some(client));
            }
            // One that cannot be asked is on its way out already, or will exit when idle.
            let _ = client.shutdown().await;
            dismissed = true;
        }
        if home.try_lock(&life)? {
            return Ok(None);
        }
        sleep(POLL_INTERVAL).await;
    }
}

async fn await_start(home: &Folder, mut child: Child) -> Result<Client, Error> {
    let address = &home.address()?;
    let deadline = Instant::now() + START_TIMEOUT;
    let fault = loop {
        if let Ok(client) = Client::connect(address).await {
            // A server may bind its socket and then fail, so only an answer proves it up.
            if let Ok(Ok(_)) = timeout(START_TIMEOUT, client.status()).await {
                return Ok(client);
            }
        }
        if let Ok(Some(status)) = child.try_wait() {
            break format!("it ended ({status})");
        }
        if Instant::now() >= deadline {
            let _ = child.kill().await;
            break format!("it did not answer within {} s", START_TIMEOUT.as_secs());
        }
        sleep(POLL_INTERVAL).await;
    };

    let path = home.path(LOG);
    let log = fs::read(&path).map_err(failure(&path))?;
    let log = String::from_utf8_lossy(&log);
    let lines: Vec<_> = log.lines().collect();
    let end = lines[lines.len().saturating_sub(LOG_LINES_QUOTED)..].join("\n");
    let quote = if end.is_empty() { " is empty".to_owned() } else { format!(" ends:\n{end}") };
    Err(Error::LocalStart(format!("{fault}; its log, {},{quote}", path.display())))
}

fn variable(name: &str) -> Option<OsString> {
    env::var_os(name).filter(|value| !value.is_empty())
}

fn usual_folder() -> PathBuf {
    if let Some(folder) = variable("WAVESMITH_RUNTIME_DIR") {
        return folder.into();
    }
    match dirs::runtime_dir().filter(|folder| folder.is_dir()) {
        Some(folder) => folder.join("wavesmith"),
        None => env::temp_dir().join(format!("wavesmith-{}", geteuid().as_raw())),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test]
    async fn a_failed_start_quotes_the_log() {
        let parent = tempfile::tempdir().unwrap();
        // `ls` does not know the server's options, and says so.
        let server = LocalServer::in_folder(parent.path().join("run")).with_program("/bin/ls");
        let error = Client::local(server.clone()).await.unwrap_err();
        let log = fs::read_to_string(server.log_path()).unwrap();
        assert!(error.is_no_server() && !error.is_retryable());
        assert!(error.to_string().ends_with(log.lines().last().unwrap()), "{error}");
    }

    #[tokio::test]
    async fn stopping_no_server_leaves_no_trace() {
        let parent = tempfile::tempdir().unwrap();
        let folder = parent.path().join("run");
        let result = LocalServer::in_folder(&folder).stop().await;
        assert!(matches!(result, Err(Error::NoServer { .. })));
        assert!(!folder.exists());
    }
}
