//! The request's handle, and its options.

use std::ffi::c_char;

use wavesmith_client::{proto, set_field_json};

use crate::{
    Module,
    arguments::{output, required, text},
    status::{Fault, Status, guard},
};

/// A module, a target and options. It may be sent any number of times, and changed in between.
pub struct Request(pub(crate) wavesmith_client::Request);

/// What a compile returns.
#[repr(C)]
pub enum Emit {
    /// A linked code object that the ROCm runtime loads.
    Hsaco = 1,
    /// A relocatable ELF object.
    Object = 2,
    /// Assembly text.
    Assembly = 3,
    /// The IR that the code generator is given, as text.
    Llvm = 4,
}

/// Makes a request for a code object at -O3. `target` is an AMD target ID, such as "gfx942" or
/// "gfx90a:xnack-". The server checks it, and the values of options, when the request is sent.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn wavesmith_request_new(
    module: Option<&Module>,
    target: *const c_char,
    request: *mut Option<Box<Request>>,
) -> Status {
    guard(|| {
        // SAFETY: The crate's contract.
        let (request, target) = unsafe { (output("request", request)?, text("target", target)?) };
        let module = required("module", module)?.0.clone();
        *request = Some(Box::new(Request(wavesmith_client::Request::new(module, target))));
        Ok(())
    })
}

/// Makes a request like another, with which it shares the bytes of the module and the libraries.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn wavesmith_request_copy(
    request: Option<&Request>,
    copy: *mut Option<Box<Request>>,
) -> Status {
    guard(|| {
        // SAFETY: The crate's contract.
        let copy = unsafe { output("copy", copy) }?;
        *copy = Some(Box::new(Request(required("request", request)?.0.clone())));
        Ok(())
    })
}

/// Frees a request.
#[unsafe(no_mangle)]
pub extern "C" fn wavesmith_request_free(request: Option<Box<Request>>) {
    drop(request);
}

/// Changes the target.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn wavesmith_request_set_target(
    request: Option<&mut Request>,
    target: *const c_char,
) -> Status {
    edit(request, |request| {
        // SAFETY: The crate's contract.
        request.target = unsafe { text("target", target) }?.to_owned();
        Ok(())
    })
}

/// Adds a library, from which the definitions that the module needs are linked.
#[unsafe(no_mangle)]
pub extern "C" fn wavesmith_request_add_library(
    request: Option<&mut Request>,
    library: Option<&Module>,
) -> Status {
    edit(request, |request| {
        request.libraries.push(required("library", library)?.0.clone());
        Ok(())
    })
}

/// Chooses the output. `emit` is a `wavesmith_emit`.
#[unsafe(no_mangle)]
pub extern "C" fn wavesmith_request_set_emit(request: Option<&mut Request>, emit: i32) -> Status {
    edit(request, |request| {
        request.emit = proto::Emit::try_from(emit)
            .map_err(|_| Fault::invalid(format!("{emit} is not a wavesmith_emit")))?;
        Ok(())
    })
}

/// Sets the level of the optimiser and the code generator, from 0 to 3.
#[unsafe(no_mangle)]
pub extern "C" fn wavesmith_request_set_opt_level(
    request: Option<&mut Request>,
    level: u32,
) -> Status {
    edit(request, |request| {
        request.options.opt_level = Some(level);
        Ok(())
    })
}

/// Skips LLVM's optimiser, for IR that is already optimised.
#[unsafe(no_mangle)]
pub extern "C" fn wavesmith_request_set_no_opt(
    request: Option<&mut Request>,
    no_opt: bool,
) -> Status {
    edit(request, |request| {
        request.options.no_opt = no_opt;
        Ok(())
    })
}

/// Removes debug information.
#[unsafe(no_mangle)]
pub extern "C" fn wavesmith_request_set_strip_debug(
    request: Option<&mut Request>,
    strip_debug: bool,
) -> Status {
    edit(request, |request| {
        request.options.strip_debug = strip_debug;
        Ok(())
    })
}

/// Sets the size of a wave to 32 or 64. With 0, the module decides, and then the GPU's default.
#[unsafe(no_mangle)]
pub extern "C" fn wavesmith_request_set_wavefront_size(
    request: Option<&mut Request>,
    size: u32,
) -> Status {
    edit(request, |request| {
        request.options.wavefront_size = size;
        Ok(())
    })
}

/// Sets the version of the code object to 4, 5 or 6. With 0, the module decides.
#[unsafe(no_mangle)]
pub extern "C" fn wavesmith_request_set_code_object_version(
    request: Option<&mut Request>,
    version: u32,
) -> Status {
    edit(request, |request| {
        request.options.code_object_version = version;
        Ok(())
    })
}

/// Adds a subtarget feature, such as "+cumode".
#[unsafe(no_mangle)]
pub unsafe extern "C" fn wavesmith_request_add_feature(
    request: Option<&mut Request>,
    feature: *const c_char,
) -> Status {
    edit(request, |request| {
        // SAFETY: The crate's contract.
        request.options.features.push(unsafe { text("feature", feature) }?.to_owned());
        Ok(())
    })
}

/// Replaces any field of `Options` in compiler.proto with a value in JSON: "fuse_fp" with "true",
/// or "kernels" with "[]". An unknown name, or a value of the wrong type, changes nothing and fails.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn wavesmith_request_set_option(
    request: Option<&mut Request>,
    name: *const c_char,
    json: *const c_char,
) -> Status {
    edit(request, |request| {
        // SAFETY: The crate's contract.
        let (name, json) = unsafe { (text("name", name)?, text("json", json)?) };
        set_field_json(&mut request.options, name, json)
            .map_err(|error| Fault::invalid(format!("cannot set the option {name:?}: {error}")))?;
        Ok(())
    })
}

pub(crate) fn edit(
    request: Option<&mut Request>,
    change: impl FnOnce(&mut wavesmith_client::Request) -> Result<(), Fault>,
) -> Status {
    guard(|| change(&mut required("request", request)?.0))
}
