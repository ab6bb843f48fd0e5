//! Reads what C passes. Each unsafe function needs the crate's contract to hold for its pointer.

use std::{
    ffi::{CStr, c_char, c_void},
    slice,
};

use wavesmith_client::Bytes;

use crate::status::Fault;

pub(crate) fn required<T>(name: &str, argument: Option<T>) -> Result<T, Fault> {
    argument.ok_or_else(|| Fault::invalid(format!("`{name}` is NULL")))
}

pub(crate) unsafe fn c_text<'a>(name: &str, start: *const c_char) -> Result<&'a CStr, Fault> {
    required(name, (!start.is_null()).then_some(()))?;
    // SAFETY: It is not null, and by the contract ends in NUL.
    Ok(unsafe { CStr::from_ptr(start) })
}

pub(crate) unsafe fn text<'a>(name: &str, start: *const c_char) -> Result<&'a str, Fault> {
    // SAFETY: The contract is the same.
    let text = unsafe { c_text(name, start) }?;
    text.to_str().map_err(|_| Fault::invalid(format!("`{name}` is not UTF-8")))
}

/// An empty one may be null.
pub(crate) unsafe fn array<'a, T>(
    name: &str,
    start: *const T,
    count: usize,
) -> Result<&'a [T], Fault> {
    if count == 0 {
        return Ok(&[]);
    }
    required(name, (!start.is_null()).then_some(()))?;
    if count > isize::MAX as usize / size_of::<T>() {
        return Err(Fault::invalid(format!("`{name}` cannot have the size {count}")));
    }
    // SAFETY: It is not null, and by the contract has that many elements.
    Ok(unsafe { slice::from_raw_parts(start, count) })
}

pub(crate) unsafe fn copy(data: *const c_void, size: usize) -> Result<Bytes, Fault> {
    // SAFETY: The contract is the same.
    unsafe { array("data", data.cast(), size) }.map(Bytes::copy_from_slice)
}

/// The place for a new handle, which is cleared first.
pub(crate) unsafe fn output<'a, T>(
    name: &str,
    place: *mut Option<Box<T>>,
) -> Result<&'a mut Option<Box<T>>, Fault> {
    required(name, (!place.is_null()).then_some(()))?;
    // SAFETY: It is not null, and by the contract may be written. Whatever it held is not read.
    unsafe {
        place.write(None);
        Ok(&mut *place)
    }
}
