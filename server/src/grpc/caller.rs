//! What a call's connection and headers tell of who makes it.

use std::{
    hash::{BuildHasher, BuildHasherDefault, DefaultHasher},
    time::Duration,
};

use tonic::{Request, transport::server::UdsConnectInfo};

use crate::{socket::Peer, workers::Caller};

/// A client is a TCP connection, or a process at a Unix socket.
pub fn of<T>(request: &Request<T>) -> Caller {
    let local = request.extensions().get::<UdsConnectInfo>();
    let tenant = *request.extensions().get().expect("every call passes the gate");
    let address = request.extensions().get::<Peer>().map(|peer| peer.address);
    let peer = (tenant, address, local.and_then(|info| info.peer_cred?.pid()));
    let client = BuildHasherDefault::<DefaultHasher>::default().hash_one(peer);
    Caller { tenant, client, patience: patience(request), ..Caller::default() }
}

/// tonic ends a call at its deadline, but does not tell the service when that is. Like tonic, this
/// ignores a header that is malformed.
fn patience<T>(request: &Request<T>) -> Option<Duration> {
    let text = request.metadata().get("grpc-timeout")?.to_str().ok()?;
    let (count, unit) = text.split_at_checked(text.len().checked_sub(1)?)?;
    let unit = match unit {
        "H" => Duration::from_secs(3600),
        "M" => Duration::from_secs(60),
        "S" => Duration::from_secs(1),
        "m" => Duration::from_millis(1),
        "u" => Duration::from_micros(1),
        "n" => Duration::from_nanos(1),
        _ => return None,
    };
    unit.checked_mul(count.parse().ok()?)
}
