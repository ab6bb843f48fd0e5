//! Times one request through the C library's own functions.
#![allow(unsafe_code, reason = "it calls the library as C does")]

use std::{
    ffi::{CStr, CString},
    thread,
    time::Instant,
};

use anyhow::{Result, ensure};
use wavesmith_c::*;

pub struct Caller {
    client: Option<Box<Client>>,
    request: Option<Box<Request>>,
}

impl Caller {
    /// Of the request's options, it takes only `no_opt`.
    pub fn new(address: &str, like: &wavesmith_client::Request) -> Result<Self> {
        let (address, target) = (CString::new(address)?, CString::new(&*like.target)?);
        let (name, data) = (CString::new(like.module.name())?, like.module.data());
        let (mut client, mut module, mut request) = (None, None, None);
        // SAFETY: The strings end in NUL, `data` has that length, and each output is a live variable.
        unsafe {
            check(wavesmith_client_new(address.as_ptr(), None, &mut client))?;
            let bytes = data.as_ptr().cast();
            check(wavesmith_module_new(name.as_ptr(), bytes, data.len(), &mut module))?;
            check(wavesmith_request_new(module.as_deref(), target.as_ptr(), &mut request))?;
        }
        check(wavesmith_request_set_no_opt(request.as_deref_mut(), like.options.no_opt))?;
        Ok(Self { client, request })
    }

    /// The seconds for each of these cache hits. The library blocks, which a runtime's thread may not.
    pub fn hits(&self, count: usize) -> Result<Vec<f64>> {
        let hits = || (0..count).map(|_| self.hit()).collect();
        thread::scope(|scope| scope.spawn(hits).join().expect("it does not panic"))
    }

    fn hit(&self) -> Result<f64> {
        let (client, request) = (self.client.as_deref(), self.request.as_deref());
        let (start, mut result, mut size) = (Instant::now(), None, 0);
        // SAFETY: Each output is a live variable.
        let code = unsafe {
            check(wavesmith_compile(client, request, 0, None, &mut result))?;
            wavesmith_result_output(result.as_deref(), &mut size)
        };
        let is_hit = wavesmith_result_cached(result.as_deref());
        ensure!(is_hit && !code.is_null() && size > 0, "it was to be a cache hit");
        wavesmith_result_free(result);
        Ok(start.elapsed().as_secs_f64())
    }
}

impl Drop for Caller {
    fn drop(&mut self) {
        let client = self.client.take();
        _ = thread::spawn(|| wavesmith_client_free(client)).join();
    }
}

fn check(status: Status) -> Result<()> {
    // SAFETY: The message ends in NUL, and lasts until this thread's next call.
    ensure!(status == Status::Ok, "{:?}", unsafe { CStr::from_ptr(wavesmith_last_error()) });
    Ok(())
}
