//! A progress bar for work that takes long.

use std::{
    io::{self, IsTerminal},
    time::Duration,
};

use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};
use tokio::time::sleep;
use wavesmith_client::{Client, Request, random_request_id};

use crate::{arguments::Job, render::escape};

const DELAY: Duration = Duration::from_secs(1);
const POLL_INTERVAL: Duration = Duration::from_millis(150);
/// For a request that the server has not taken yet. A wide build has hundreds of those.
const SLOW_POLL_INTERVAL: Duration = Duration::from_secs(1);
const SPINNER: &str = "{spinner} {msg} ({elapsed})";
const BAR: &str = "{spinner} {msg:8} [{bar:24}] {pos}/{len} units ({elapsed})";

/// The name to send the job's request under. It is empty if nobody is watching.
pub fn request_id(job: &Job) -> String {
    if job.quiet || !io::stderr().is_terminal() {
        return String::new();
    }
    random_request_id().unwrap_or_default()
}

/// Awaits `call`, showing the progress of its request meanwhile, if that has a name.
pub async fn watch<T>(client: &Client, request: &Request, call: impl Future<Output = T>) -> T {
    tokio::select! {
        biased;
        result = call => result,
        () = show(client, request), if !request.request_id.is_empty() => unreachable!("it never ends"),
    }
}

async fn show(client: &Client, request: &Request) {
    sleep(DELAY).await;
    let bar = ProgressBar::new_spinner()
        .with_style(style(SPINNER))
        .with_message("send")
        .with_elapsed(DELAY)
        .with_finish(ProgressFinish::AndClear);
    loop {
        bar.tick();
        // The call itself reports a server that fails.
        if let Ok(Some(progress)) = client.progress_of(request).await {
            bar.set_style(style(if progress.units_total > 1 { BAR } else { SPINNER }));
            bar.set_length(progress.units_total.into());
            bar.set_position(progress.units_done.into());
            bar.set_message(escape::name(&progress.step));
            sleep(POLL_INTERVAL).await;
        } else {
            sleep(SLOW_POLL_INTERVAL).await;
        }
    }
}

fn style(template: &str) -> ProgressStyle {
    ProgressStyle::with_template(template).expect("the template is valid").progress_chars("=> ")
}
