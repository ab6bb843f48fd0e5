//! The log, which holds no token and nothing of a module at any level.

mod outlet;

use std::{
    io::{IsTerminal, stderr},
    sync::Arc,
};

use tracing::{Level, Metadata};
use tracing_subscriber::{EnvFilter, filter::filter_fn, fmt, prelude::*};

use crate::config::LogFormat;
pub use outlet::Outlet;

/// The target of the lines about single requests.
pub const REQUESTS: &str = "wavesmith::requests";

/// The target of the lines that end with an address at which the server takes calls.
pub const LISTENING: &str = "wavesmith::listening";

/// The same for the address of the metrics and the probes.
pub const MONITORING: &str = "wavesmith::monitoring";

/// Where tonic says why a handshake failed, and nothing else.
const TLS_HANDSHAKES: &str = "tonic::transport::server::io_stream";

pub fn start(format: LogFormat) -> Arc<Outlet> {
    let outlet = Arc::new(Outlet::open());
    let lines = fmt::layer().with_writer(Arc::clone(&outlet)).log_internal_errors(false);
    let usual = format!("info,{TLS_HANDSHAKES}=debug");
    let (lines, usual) = match format {
        LogFormat::Text => (lines.with_ansi(stderr().is_terminal()).boxed(), usual),
        // A collector wants the hits too, which would drown a terminal.
        LogFormat::Json => (
            lines.json().flatten_event(true).with_span_list(false).boxed(),
            format!("{usual},{REQUESTS}=debug"),
        ),
    };
    let asked = std::env::var("WAVESMITH_LOG").ok().filter(|level| !level.is_empty());
    let level = EnvFilter::new(asked.unwrap_or(usual));
    tracing_subscriber::registry().with(lines).with(level).with(filter_fn(is_discreet)).init();

    // A panic's message can quote what it was working on, as a bad slice of a string does.
    std::panic::set_hook(Box::new(|panic| {
        tracing::error!(
            event = "panic",
            at = panic.location().map(tracing::field::display),
            "a panic"
        );
    }));
    outlet
}

/// At their finer levels, libraries log headers and frames. The signer of S3 requests logs its keys.
fn is_discreet(metadata: &Metadata) -> bool {
    let target = metadata.target();
    target.starts_with("wavesmith")
        || target == TLS_HANDSHAKES
        || (*metadata.level() <= Level::WARN && !target.starts_with("reqsign"))
}
