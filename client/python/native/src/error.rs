//! The client's errors, as the package's exceptions.

use pyo3::{PyErr, import_exception};
use wavesmith_client::{Code, Error};

use crate::value_error;

import_exception!(wavesmith._errors, DeadlineExceeded);
import_exception!(wavesmith._errors, HandshakeFailed);
import_exception!(wavesmith._errors, ServerError);
import_exception!(wavesmith._errors, ServerUnavailable);

pub fn exception(error: Error) -> PyErr {
    let text = error.to_string();
    match error {
        Error::InvalidAddress { .. } | Error::InvalidAccess(_) => value_error(text),
        Error::Handshake { .. } => HandshakeFailed::new_err(text),
        Error::TimedOut { .. } | Error::Server { code: Code::DeadlineExceeded, .. } => {
            DeadlineExceeded::new_err(text)
        }
        Error::Server { code, message, retry_after, request_id, .. } => {
            let seconds = retry_after.map(|pause| pause.as_secs_f64());
            ServerError::new_err((message, code as i32, seconds, request_id.unwrap_or_default()))
        }
        Error::Protocol(fault) => ServerError::new_err(fault),
        _ => ServerUnavailable::new_err(text),
    }
}
