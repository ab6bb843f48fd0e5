//! How failures, and panics, reach C.

use std::{
    cell::RefCell,
    ffi::{CString, c_char},
    panic::{AssertUnwindSafe, catch_unwind},
};

use wavesmith_client::{Code, Error, blocking::Failure};

/// How a function ended. `wavesmith_last_error` has the words. Later releases may add values.
#[repr(C)]
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Status {
    Ok = 0,
    /// The server refused the module or the request. There is a result, whose diagnostics say why.
    Refused = 1,
    /// An argument is NULL or malformed, or a file of credentials is unusable.
    InvalidArgument = 2,
    /// No server could be reached or started, or it stopped answering.
    Unavailable = 3,
    /// A token or a certificate was not accepted, or the two sides speak different protocols.
    Denied = 4,
    /// The time ran out.
    Deadline = 5,
    /// `wavesmith_cancel_trigger` ended the call.
    Cancelled = 6,
    /// The server could not do the work.
    ServerError = 7,
    /// A fault of this library's.
    Internal = 8,
}

thread_local! {
    static LAST_ERROR: RefCell<CString> = RefCell::default();
}

/// Why this thread's last failure happened. It is never NULL, and lasts until the thread's next call
/// of a function that has a status.
#[unsafe(no_mangle)]
pub extern "C" fn wavesmith_last_error() -> *const c_char {
    LAST_ERROR.try_with(|text| text.borrow().as_ptr()).unwrap_or(c"".as_ptr())
}

/// The library's version, such as "1.2.3".
#[unsafe(no_mangle)]
pub extern "C" fn wavesmith_version() -> *const c_char {
    concat!(env!("CARGO_PKG_VERSION"), "\0").as_ptr().cast()
}

pub(crate) struct Fault(pub(crate) Status, pub(crate) String);

impl Fault {
    pub(crate) fn invalid(text: String) -> Self {
        Self(Status::InvalidArgument, text)
    }
}

impl From<Error> for Fault {
    fn from(error: Error) -> Self {
        let status = match error {
            Error::InvalidAddress { .. } | Error::InvalidAccess(_) => Status::InvalidArgument,
            Error::Handshake { .. }
            | Error::Server { code: Code::Unauthenticated | Code::PermissionDenied, .. } => {
                Status::Denied
            }
            Error::TimedOut { .. } | Error::Server { code: Code::DeadlineExceeded, .. } => {
                Status::Deadline
            }
            Error::Server { code: Code::Unavailable, .. } => Status::Unavailable,
            Error::Server { .. } | Error::Protocol(_) => Status::ServerError,
            _ => Status::Unavailable,
        };
        Self(status, error.to_string())
    }
}

impl From<Failure> for Fault {
    fn from(failure: Failure) -> Self {
        let status = match failure {
            Failure::Call(error) => return error.into(),
            Failure::Deadline => Status::Deadline,
            Failure::Cancelled => Status::Cancelled,
            _ => Status::Unavailable,
        };
        Self(status, failure.to_string())
    }
}

/// The body of a function that has a status.
pub(crate) fn guard(work: impl FnOnce() -> Result<(), Fault>) -> Status {
    let Fault(status, text) = match catch_unwind(AssertUnwindSafe(work)) {
        Ok(Ok(())) => return Status::Ok,
        Ok(Err(fault)) => fault,
        Err(panic) => {
            let formatted = panic.downcast_ref::<String>().map(String::as_str);
            let text = formatted.or(panic.downcast_ref::<&str>().copied()).unwrap_or("a panic");
            Fault(Status::Internal, format!("a fault in libwavesmith: {text}"))
        }
    };
    // A thread that is exiting may have lost its variables already.
    _ = LAST_ERROR.try_with(|last| last.replace(c_string(&text)));
    status
}

/// The body of one that has none.
pub(crate) fn quietly<T>(work: impl FnOnce() -> Option<T>) -> Option<T> {
    catch_unwind(AssertUnwindSafe(work)).ok().flatten()
}

/// A NUL within the text is written as LLVM writes it.
pub(crate) fn c_string(text: &str) -> CString {
    CString::new(text.replace('\0', "\\00")).unwrap_or_default()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_panic_becomes_a_status() {
        assert_eq!(guard(|| panic!("a\0b")), Status::Internal);
        expect_test::expect![[r#"a fault in libwavesmith: a\00b"#]]
            .assert_eq(LAST_ERROR.take().to_str().unwrap());
        assert_eq!(quietly::<u8>(|| panic!("again")), None);
    }
}
