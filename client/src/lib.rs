//! The Rust client of the Wavesmith compile server. It needs tokio, and no LLVM.
//!
//! A [`Client`] offers each module's digest first and uploads only what the server lacks. A module
//! that is refused gets a report that says why; an [`Error`] is work that could not be done.
//! `docs/command.md` has an example.
//!
//! Later releases add fields and variants. Start a [`Request`] with [`Request::new`], build the
//! generated messages of [`proto`] with `..Default::default()`, and leave room in patterns with
//! `..` and `_`.
#![forbid(unsafe_code)]

mod access;
mod address;
mod batch;
pub mod blocking;
pub mod bundle;
mod client;
mod connection;
mod dial;
mod error;
mod facts;
mod json;
mod local;
mod request;
mod retry;
mod route;
mod store;
mod tls;

pub use bytes::Bytes;
pub use tonic::Code;
pub use wavesmith_proto::{phrases, v1 as proto};

pub use crate::{
    access::{Access, Token},
    address::Address,
    batch::Batch,
    client::{Client, Compiled},
    connection::Connector,
    error::Error,
    json::{
        message_from_json, message_json, report_from_value, report_json, report_value,
        set_field_json,
    },
    local::LocalServer,
    request::{
        MAX_CODE_OBJECT_BYTES, MAX_INPUT_BYTES, Module, Request, random_request_id,
        size_limit_report,
    },
    retry::Retry,
    store::{Claim, Lease},
};
