//! An empty Valkey on loopback.

use std::path::Path;

use anyhow::Result;

use crate::services::{Service, reserved_address};

const PROGRAM: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/.tools/valkey/bin/valkey-server");

/// Also gives the flag that makes it a server's shared cache.
pub fn start() -> Result<(Service, String)> {
    let address = reserved_address();
    let valkey = Service::redis(Path::new(PROGRAM), address, &[])?;
    Ok((valkey, format!("--shared-cache=redis://{address}")))
}
