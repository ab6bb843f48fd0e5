//! File descriptors that a program inherits by accident.
#![allow(unsafe_code)]

/// Closes every descriptor above standard error. Call it first thing in `main`.
///
/// A server started on demand would otherwise hold its starter's pipes open (a `make` job server,
/// say) until it exits, and a worker would carry them into its sandbox.
pub fn close_inherited() {
    // SAFETY: at the start of `main` nothing in this process owns such a descriptor.
    unsafe { libc::syscall(libc::SYS_close_range, 3_u32, u32::MAX, 0_u32) };
}
