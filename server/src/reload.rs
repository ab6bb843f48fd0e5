//! Reads tokens and certificates again when they change.
//!
//! It compares contents twice a second. That works through the links that Kubernetes swaps and on
//! network volumes, where a file's events or times would not.

use std::{sync::Arc, time::Duration};

use tokio::{sync::watch, task::spawn_blocking, time::sleep};
use tonic::transport::Server;

use crate::{
    Config,
    config::tokens::{self, AllTokens},
    tenants::Tenants,
    tls::TlsFiles,
};

const PERIOD: Duration = Duration::from_millis(500);

/// Calls `apply` with each new value that `read` gives twice running: a file that is being written
/// is not taken half way. `read` gets the value that holds so far.
async fn follow<T: Clone + PartialEq + Send + 'static>(
    mut current: T,
    read: impl Fn(&T) -> T + Clone + Send + 'static,
    mut apply: impl FnMut(&T),
) {
    let mut seen = current.clone();
    loop {
        sleep(PERIOD).await;
        let (read, known) = (read.clone(), current.clone());
        let Ok(now) = spawn_blocking(move || read(&known)).await else { continue };
        if now == seen && now != current {
            apply(&now);
            current = now.clone();
        }
        seen = now;
    }
}

pub fn follow_tokens(config: &Config, tenants: Arc<Tenants>) {
    let Some(path) = config.config.clone().filter(|_| tenants.need_tokens()) else { return };
    let apply = move |(all, is_read): &(AllTokens, bool)| {
        tenants.set_tokens(all);
        if !is_read {
            tracing::error!(
                event = "config-unreadable",
                "the configuration file cannot be read as TOML, so its tokens stay valid"
            );
        }
        for (name, tokens) in all {
            let tenant = name.escape_debug();
            if !tenants.iter().any(|each| each.label() == name) {
                tracing::warn!(%tenant, "a new tenant needs a restart");
            } else if let Err(error) = tokens.check() {
                tracing::warn!(%tenant, "{error}");
            }
        }
        tracing::info!("the tokens were read again");
    };
    let read = move |(known, _): &(AllTokens, bool)| tokens::read_again(&path, known);
    tokio::spawn(follow((config.tokens(), true), read, apply));
}

/// Gives the transport for TCP, anew whenever the files have changed and can be used.
pub fn follow_tls(config: &Config, files: TlsFiles, first: Server) -> watch::Receiver<Server> {
    let (sender, receiver) = watch::channel(first);
    let config = config.clone();
    let apply = move |files: &Result<TlsFiles, String>| {
        let transport = |files: TlsFiles| files.transport().map_err(|error| format!("{error:#}"));
        match files.clone().and_then(transport) {
            Ok(transport) => {
                sender.send_replace(transport);
                tracing::info!("the files for TLS were read again");
            }
            Err(error) => tracing::error!(
                event = "tls-files-unusable",
                "keeping the earlier files for TLS: {error}"
            ),
        }
    };
    let read = move |_: &_| TlsFiles::read(&config).map_err(|error| format!("{error:#}"));
    tokio::spawn(follow(Ok(files), read, apply));
    receiver
}
