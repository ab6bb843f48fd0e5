//! Ends the local server: by asking, or by force if it is frozen.

use std::{pin::pin, time::Duration};

use rustix::process::{Pid, Signal, kill_process, test_kill_process};
use tokio::{
    io::AsyncReadExt,
    net::UnixStream,
    time::{Instant, sleep, timeout},
};

use super::{
    LocalServer, POLL_INTERVAL,
    folder::{Folder, LIFE_LOCK, SOCKET},
};
use crate::{
    Client, Error,
    dial::{GREETING_TIMEOUT, greet},
};

/// A server that takes longer to accept a request to stop may be frozen.
const ANSWER_TIMEOUT: Duration = Duration::from_secs(5);
const DEATH_TIMEOUT: Duration = Duration::from_secs(2);
/// How long to wait for an exited server's id to go. Some containers never reap an orphan.
const REAP_TIMEOUT: Duration = Duration::from_millis(200);

impl LocalServer {
    /// Lets the server finish its requests, and waits until its process is gone. A frozen one is
    /// killed. Gives [`Error::NoServer`] if none is running.
    pub async fn stop(&self) -> Result<(), Error> {
        let home = self.home();
        let client = self.connect_in(&home).await?;
        let life = home.open(LIFE_LOCK)?;
        let pid = match dismiss(client, &home).await {
            Ok(pid) => i32::try_from(pid).ok().and_then(Pid::from_raw),
            Err(error) if error.is_departure() => None,
            Err(error) => return Err(error),
        };

        home.lock(&life).await?;
        drop(life);
        let deadline = Instant::now() + REAP_TIMEOUT;
        while pid.is_some_and(|pid| test_kill_process(pid).is_ok()) && Instant::now() < deadline {
            sleep(POLL_INTERVAL).await;
        }
        Ok(())
    }

    /// Kills the server if it leaves a new connection without a word for 2 s, and says whether it
    /// did. This is for a caller who has already waited for it in vain.
    pub async fn end_if_frozen(&self) -> bool {
        self.folder.check().is_ok() && end_if_frozen(&self.home()).await
    }
}

/// Gives the server's process id.
async fn dismiss(client: Client, home: &Folder) -> Result<u32, Error> {
    let mut asked = pin!(async {
        let pid = client.status().await?.pid;
        client.shutdown().await.map(|()| pid)
    });
    if let Ok(result) = timeout(ANSWER_TIMEOUT, &mut asked).await {
        return result;
    }
    end_if_frozen(home).await;
    asked.await
}

/// The system names the process behind the very connection that stays silent, so no successor is
/// taken for it.
pub(super) async fn end_if_frozen(home: &Folder) -> bool {
    let Ok(mut socket) = UnixStream::connect(home.path(SOCKET)).await else { return false };
    if timeout(GREETING_TIMEOUT, greet(&mut socket)).await.is_ok() {
        return false;
    }
    // A process in another namespace has no id here.
    let pid = socket.peer_cred().ok().and_then(|peer| Pid::from_raw(peer.pid()?));
    if pid.is_none_or(|pid| kill_process(pid, Signal::KILL).is_err()) {
        return false;
    }
    _ = timeout(DEATH_TIMEOUT, socket.read_u8()).await;
    true
}
