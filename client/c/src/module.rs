//! The module's handle.

use std::ffi::{c_char, c_void};

use crate::{
    arguments::{copy, output, text},
    status::{Status, guard},
};

/// LLVM IR, as text or bitcode, with its digest. Make it once, and use it in every request.
pub struct Module(pub(crate) wavesmith_client::Module);

/// Copies and hashes a module. `name` is what diagnostics call it.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn wavesmith_module_new(
    name: *const c_char,
    data: *const c_void,
    size: usize,
    module: *mut Option<Box<Module>>,
) -> Status {
    guard(|| {
        // SAFETY: The crate's contract.
        let (module, name, data) =
            unsafe { (output("module", module)?, text("name", name)?, copy(data, size)?) };
        *module = Some(Box::new(Module(wavesmith_client::Module::new(name, data))));
        Ok(())
    })
}

/// Frees the handle. Requests share the bytes, and keep them for as long as they need them.
#[unsafe(no_mangle)]
pub extern "C" fn wavesmith_module_free(module: Option<Box<Module>>) {
    drop(module);
}
