//! The compile server. `compiler` and `pipeline` hold a request's way; `docs/architecture.md` maps
//! the rest.
#![forbid(unsafe_code)]

mod admission;
pub mod cache;
mod check;
mod client_store;
mod compiler;
mod config;
mod connections;
mod error;
mod flags;
mod grpc;
mod history;
mod installation;
mod lifetime;
mod listen;
mod logging;
mod loopback;
mod metrics;
mod monitor;
mod pipeline;
mod progress;
mod reload;
mod replay;
mod reproducer;
mod request;
mod serve;
mod socket;
mod tenants;
mod threads;
mod tls;
mod toolchain;
mod verify;
mod wire;
mod workers;

pub use config::Config;
pub use serve::run;

const VERSION: &str = env!("CARGO_PKG_VERSION");
