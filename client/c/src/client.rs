//! The client's handle.

use std::{env, ffi::c_char};

use wavesmith_client::{
    Connector, LocalServer,
    blocking::{self, Endpoint},
};

use crate::{
    Access,
    arguments::{output, text},
    command,
    status::{Status, guard},
};

/// A server, and the connections to it. One client serves a whole program.
pub struct Client(pub(crate) blocking::Client);

/// Makes a client. It reads the files of its credentials now, and connects in its first call.
///
/// `address` is "http://HOST:PORT", "https://HOST[:PORT]" or "unix:PATH". NULL means
/// WAVESMITH_SERVER. If that is unset, or the address is "", calls go to the user's local server,
/// and start it when need be. `access` may be NULL, which leaves all of it to the environment.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn wavesmith_client_new(
    address: *const c_char,
    access: Option<&Access>,
    client: *mut Option<Box<Client>>,
) -> Status {
    guard(|| {
        // SAFETY: The crate's contract.
        let client = unsafe { output("client", client) }?;
        let address = match address.is_null() {
            true => env::var_os("WAVESMITH_SERVER").unwrap_or_default().to_string_lossy().into(),
            // SAFETY: The crate's contract.
            false => unsafe { text("address", address) }?.to_owned(),
        };
        let endpoint = if address.is_empty() {
            Endpoint::Local(LocalServer::through_command(command::find()))
        } else {
            let access = access.map(|access| access.0.clone()).unwrap_or_default().or_env();
            Endpoint::Named(Connector::new(&address.parse()?, &access)?)
        };
        *client = Some(Box::new(Client(blocking::Client::new(endpoint))));
        Ok(())
    })
}

/// Closes a client's connections and frees it. No call may be using it. Its results stay usable.
#[unsafe(no_mangle)]
pub extern "C" fn wavesmith_client_free(client: Option<Box<Client>>) {
    guard(|| {
        drop(client);
        Ok(())
    });
}
