//! The calls, and what ends them early.

use std::{
    ffi::c_void,
    sync::atomic::{AtomicBool, Ordering::Relaxed},
    time::{Duration, Instant},
};

use wavesmith_client::{Compiled, blocking::Limit};

use crate::{
    Client, Reply, Request,
    arguments::{array, output, required},
    status::{Fault, Status, guard},
};

/// A switch that ends the calls to which it is given. It cannot be switched back.
pub struct Cancel(AtomicBool);

/// Gets the outcome of the request at `index`, as `wavesmith_compile` would give it, and must free
/// `result`. It runs on the thread that called `wavesmith_compile_batch`, and may call the library.
/// It must not throw or jump out.
pub type Callback = Option<
    unsafe extern "C" fn(
        context: *mut c_void,
        index: usize,
        status: Status,
        result: Option<Box<Reply>>,
    ),
>;

/// Compiles a request, and waits for the answer. It retries after a lost connection, and waits for a
/// busy server. `timeout_ms` limits the whole call, unless it is 0. `cancel` may be NULL.
///
/// There is a result to free after WAVESMITH_STATUS_OK and WAVESMITH_STATUS_REFUSED. Otherwise
/// `*result` is NULL.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn wavesmith_compile(
    client: Option<&Client>,
    request: Option<&Request>,
    timeout_ms: u32,
    cancel: Option<&Cancel>,
    result: *mut Option<Box<Reply>>,
) -> Status {
    guard(|| {
        // SAFETY: The crate's contract.
        let result = unsafe { output("result", result) }?;
        let (client, request) = (required("client", client)?, required("request", request)?);
        deliver(client.0.compile(&request.0, limit(timeout_ms, cancel))?, result)
    })
}

/// Compiles `count` requests, which share their uploads, and calls `callback` as each finishes.
/// `timeout_ms` and `cancel` are for the whole batch, and `context` is only passed on.
///
/// WAVESMITH_STATUS_OK means that each request had its one callback, whatever its own status.
/// After any other status, some may have had none.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn wavesmith_compile_batch(
    client: Option<&Client>,
    requests: *const Option<&Request>,
    count: usize,
    timeout_ms: u32,
    cancel: Option<&Cancel>,
    callback: Callback,
    context: *mut c_void,
) -> Status {
    guard(|| {
        let (client, callback) = (required("client", client)?, required("callback", callback)?);
        // SAFETY: The crate's contract.
        let requests = unsafe { array("requests", requests, count) }?.iter();
        let requests = requests.map(|&request| Ok(required("requests[i]", request)?.0.clone()));
        let requests = requests.collect::<Result<Vec<_>, Fault>>()?;
        client.0.compile_batch(&requests, limit(timeout_ms, cancel), |index, compiled| {
            let mut result = None;
            let status = guard(|| deliver(compiled?, &mut result));
            // SAFETY: The caller gave this function for this context.
            unsafe { callback(context, index, status, result) }
        })?;
        Ok(())
    })
}

/// Makes a switch that is off.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn wavesmith_cancel_new(cancel: *mut Option<Box<Cancel>>) -> Status {
    guard(|| {
        // SAFETY: The crate's contract.
        *unsafe { output("cancel", cancel) }? = Some(Box::new(Cancel(AtomicBool::new(false))));
        Ok(())
    })
}

/// Ends the switch's calls within about 50 ms, and later ones at once. The server stops their work.
/// Any thread may call this, and so may a signal handler.
#[unsafe(no_mangle)]
pub extern "C" fn wavesmith_cancel_trigger(cancel: Option<&Cancel>) {
    if let Some(Cancel(cancelled)) = cancel {
        cancelled.store(true, Relaxed);
    }
}

/// Frees a switch, once its calls have returned.
#[unsafe(no_mangle)]
pub extern "C" fn wavesmith_cancel_free(cancel: Option<Box<Cancel>>) {
    drop(cancel);
}

fn limit(timeout_ms: u32, cancel: Option<&Cancel>) -> Limit<'_> {
    let mut limit = Limit::default();
    limit.deadline =
        (timeout_ms > 0).then(|| Instant::now() + Duration::from_millis(timeout_ms.into()));
    limit.cancelled = cancel.map(|cancel| &cancel.0);
    limit
}

fn deliver(compiled: Compiled, result: &mut Option<Box<Reply>>) -> Result<(), Fault> {
    let report = &result.insert(Box::new(Reply::new(compiled))).compiled.report;
    if !report.refused {
        return Ok(());
    }
    let first = report.diagnostics.first().map(|error| error.message.clone());
    Err(Fault(Status::Refused, first.unwrap_or_default()))
}
