//! Runs lld in this process, from an archive in memory to a memfd.
#![allow(unsafe_code)]

use std::ffi::{CStr, CString, c_char, c_int, c_void};
use std::fs::File;
use std::io::{self, Seek};
use std::os::fd::AsFd;
use std::os::unix::fs::FileExt;
use std::sync::atomic::{AtomicBool, Ordering};
use std::thread;

use rustix::fs::{MemfdFlags, memfd_create};
use rustix::stdio::dup2_stdout;
use wavesmith_ir::settings::Compression;

const STACK_BYTES: usize = 8 << 20;

/// What lld and its messages call the archive. No such file is opened.
pub const ARCHIVE_PATH: &str = "/wavesmith/objects.a";

/// lld's fixed cost is about 0.25 ms, and no flag that turns a feature off was seen to lower it.
const FLAGS: &[&CStr] = &[
    c"ld.lld",
    c"-shared",
    c"--no-undefined",
    c"--no-dependent-libraries",
    c"--threads=1",
    c"--no-demangle",
    c"--color-diagnostics=never",
    c"--error-limit=1000",
    // For any other output, lld insists on making a temporary file beside it.
    c"--output=-",
    c"--whole-archive",
];

/// Set once lld has been cut short, which leaves its global state beyond repair.
static BROKEN: AtomicBool = AtomicBool::new(false);

type Receiver = unsafe extern "C" fn(context: *mut c_void, text: *const u8, size: usize);

unsafe extern "C" {
    fn wavesmith_lld_main(
        arguments: *const *const c_char,
        count: usize,
        archive: *const u8,
        archive_size: usize,
        receive: Receiver,
        context: *mut c_void,
        can_run_again: *mut bool,
    ) -> c_int;
    safe fn wavesmith_lld_version() -> *const c_char;
}

pub struct Run {
    /// The linked file, or lld's exit status.
    pub output: Result<Vec<u8>, i32>,
    pub messages: Vec<String>,
}

/// Links every member of `archive`.
pub fn run(archive: &[u8], compression: Option<Compression>) -> io::Result<Run> {
    let mut output = File::from(memfd_create("code-object", MemfdFlags::CLOEXEC)?);
    let path = CString::new(ARCHIVE_PATH)?;
    let compression = compression.map(|format| match format {
        Compression::Zlib => c"--compress-debug-sections=zlib",
        Compression::Zstd => c"--compress-debug-sections=zstd",
    });
    let arguments: Vec<_> = FLAGS.iter().copied().chain(compression).chain([&*path]).collect();
    // This lock keeps other threads out of lld, and their prints out of the code object.
    let stdout = io::stdout().lock();
    if !can_run_again() {
        return Err(io::Error::other("it failed fatally earlier in this process"));
    }
    let real_stdout = stdout.as_fd().try_clone_to_owned()?;
    dup2_stdout(&output)?;
    // lld keeps sections and local symbols in thread-local arenas, about a kilobyte for each small
    // object, which only the end of the thread frees.
    let finished = thread::scope(|scope| {
        let thread = thread::Builder::new().stack_size(STACK_BYTES);
        // SAFETY: this thread holds the lock until the other has ended, and lld is not broken.
        let thread = thread.spawn_scoped(scope, || unsafe { call(&arguments, archive) })?;
        thread.join().map_err(|_| io::Error::other("its thread panicked"))
    });
    dup2_stdout(real_stdout)?;
    let (status, messages) = finished?;
    if status != 0 || !can_run_again() {
        return Ok(Run { output: Err(status), messages });
    }
    drop(stdout);

    let mut bytes = vec![0; output.stream_position()? as usize];
    output.read_exact_at(&mut bytes, 0)?;
    Ok(Run { output: Ok(bytes), messages })
}

/// Returns lld's exit status and messages. The last argument names `archive`.
///
/// # Safety
/// There is an argument, and lld is neither running on another thread nor broken.
unsafe fn call(arguments: &[&CStr], archive: &[u8]) -> (i32, Vec<String>) {
    let arguments: Vec<_> = arguments.iter().map(|text| text.as_ptr()).collect();
    let mut messages: Vec<String> = Vec::new();
    let mut intact = false;
    // SAFETY: the arguments are C strings. They and the archive, which lld only reads, outlive the
    // call, and `receive` gets the vector that it expects.
    let status = unsafe {
        let context = (&raw mut messages).cast();
        wavesmith_lld_main(
            arguments.as_ptr(),
            arguments.len(),
            archive.as_ptr(),
            archive.len(),
            receive,
            context,
            &raw mut intact,
        )
    };
    BROKEN.store(!intact, Ordering::Relaxed);
    (status, messages)
}

/// # Safety
/// `context` points to a `Vec<String>` that nothing else is using, and `text` to `size` bytes.
unsafe extern "C" fn receive(context: *mut c_void, text: *const u8, size: usize) {
    // SAFETY: promised by the caller.
    let (messages, text) =
        unsafe { (&mut *context.cast::<Vec<String>>(), std::slice::from_raw_parts(text, size)) };
    messages.push(String::from_utf8_lossy(text).into_owned());
}

pub fn can_run_again() -> bool {
    !BROKEN.load(Ordering::Relaxed)
}

/// lld's name for itself, such as `Debian LLD 22.1.8`.
pub fn version() -> String {
    // SAFETY: the result is a C string in static storage.
    unsafe { CStr::from_ptr(wavesmith_lld_version()) }.to_string_lossy().into_owned()
}
