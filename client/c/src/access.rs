//! Credentials.

use std::{
    ffi::{OsStr, c_char},
    os::unix::ffi::OsStrExt,
};

use crate::{
    arguments::{c_text, output, required, text},
    status::{Fault, Status, guard},
};

/// What a client shows to a shared server, and whom it trusts.
pub struct Access(pub(crate) wavesmith_client::Access);

/// Makes credentials in which nothing is set.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn wavesmith_access_new(access: *mut Option<Box<Access>>) -> Status {
    guard(|| {
        // SAFETY: The crate's contract.
        *unsafe { output("access", access) }? = Some(Box::new(Access(Default::default())));
        Ok(())
    })
}

/// Sets "token" or "tenant"; or the path "token_file", "tls_ca", "client_cert" or "client_key"; or
/// "allow_plaintext_token" to "1". What is not set comes from WAVESMITH_ and the name in capitals.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn wavesmith_access_set(
    access: Option<&mut Access>,
    name: *const c_char,
    value: *const c_char,
) -> Status {
    guard(|| {
        let Access(access) = required("access", access)?;
        // SAFETY: The crate's contract.
        let (name, raw, words) =
            unsafe { (text("name", name)?, c_text("value", value)?, text("value", value)) };
        let path = Some(OsStr::from_bytes(raw.to_bytes()).into());
        match name {
            "token" => access.token = Some(words?.into()),
            "tenant" => access.tenant = Some(words?.into()),
            "token_file" => access.token_file = path,
            "tls_ca" => access.tls_ca = path,
            "client_cert" => access.client_cert = path,
            "client_key" => access.client_key = path,
            "allow_plaintext_token" if raw == c"1" => access.allow_plaintext_token = true,
            "allow_plaintext_token" => return Err(Fault::invalid(format!("{name} takes only 1"))),
            _ => return Err(Fault::invalid(format!("{name:?} is not a setting of access"))),
        }
        Ok(())
    })
}

/// Frees credentials. The clients that were made with them stay usable.
#[unsafe(no_mangle)]
pub extern "C" fn wavesmith_access_free(access: Option<Box<Access>>) {
    drop(access);
}
