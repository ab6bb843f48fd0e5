//! Framing, and the worker's end of its socket.
//!
//! The socket is the worker's standard input. Standard output will not do, since assembly can
//! print. A frame is a [`Header`] and a postcard message.

use std::{
    io::{self, Read, Write},
    os::{fd::AsFd, unix::net::UnixStream},
    process::ExitCode,
};

use serde::{Serialize, de::DeserializeOwned};

use crate::{
    descriptors,
    protocol::{Ready, Started, Startup},
    sandbox::{self, Limits, Profile},
};

/// LLVM recurses over types, expressions and graphs. Only the pages that it touches cost memory.
const STACK_BYTES: usize = 64 << 20;
/// A worker's files are the linker's output, and its own standard error.
const FILE_BYTES: u64 = 2 * wavesmith_ir::settings::MAX_OUTPUT_BYTES;

/// What a worker exits with after a panic in our own code. LLVM never uses it.
pub const PANIC_STATUS: i32 = 101;

pub struct Header {
    pub length: u64,
    pub afterwards: Afterwards,
}

/// What becomes of a worker after a reply.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Afterwards {
    Reuse,
    /// LLVM has failed in it, and its state is not to be trusted.
    Replace,
}

impl Header {
    pub const BYTES: usize = 9;

    pub fn decode([flag, length @ ..]: [u8; Self::BYTES]) -> Self {
        let afterwards = if flag == 0 { Afterwards::Reuse } else { Afterwards::Replace };
        Self { length: u64::from_le_bytes(length), afterwards }
    }
}

pub fn frame(message: &impl Serialize, afterwards: Afterwards) -> io::Result<Vec<u8>> {
    let mut frame =
        postcard::to_extend(message, vec![0; Header::BYTES]).map_err(io::Error::other)?;
    let length = (frame.len() - Header::BYTES) as u64;
    frame[0] = u8::from(afterwards == Afterwards::Replace);
    frame[1..Header::BYTES].copy_from_slice(&length.to_le_bytes());
    Ok(frame)
}

pub struct Channel(UnixStream);

/// The whole of a worker's `main`. It ends when the server closes the socket, or dies.
pub fn run(work: fn(Channel) -> io::Result<()>) -> ExitCode {
    descriptors::close_inherited();
    let outcome = (|| {
        // A worker that hangs in LLVM would never notice the closed socket.
        rustix::process::set_parent_process_death_signal(Some(rustix::process::Signal::KILL))?;
        let channel = Channel(io::stdin().as_fd().try_clone_to_owned()?.into());
        let thread =
            std::thread::Builder::new().stack_size(STACK_BYTES).spawn(move || work(channel))?;
        thread.join().unwrap_or_else(|_| std::process::exit(PANIC_STATUS))
    })();
    match outcome {
        Err(error) if error.kind() != io::ErrorKind::UnexpectedEof => {
            eprintln!("this program is wavesmithd's to run: {error}");
            ExitCode::FAILURE
        }
        _ => ExitCode::SUCCESS,
    }
}

impl Channel {
    /// Runs `load`, which returns its result and a version, and then enters the sandbox.
    pub fn start<T>(
        &mut self,
        startup: Startup,
        profile: Profile,
        load: impl FnOnce(Startup) -> Result<(T, String), String>,
    ) -> io::Result<T> {
        let limits = Limits { memory_bytes: startup.memory_bytes, file_bytes: FILE_BYTES };
        let started = load(startup).and_then(|(loaded, version)| {
            let sandbox = sandbox::enter(profile, &limits)
                .map_err(|error| format!("cannot enter the sandbox: {error}"))?;
            Ok((loaded, Ready { version, sandbox }))
        });
        let reply: Started =
            started.as_ref().map(|(_, ready)| ready.clone()).map_err(String::clone);
        self.send(&reply, Afterwards::Reuse)?;
        started.map(|(loaded, _)| loaded).map_err(io::Error::other)
    }

    pub fn receive<T: DeserializeOwned>(&mut self) -> io::Result<T> {
        let mut header = [0; Header::BYTES];
        self.0.read_exact(&mut header)?;
        let mut body = vec![0; Header::decode(header).length as usize];
        self.0.read_exact(&mut body)?;
        postcard::from_bytes(&body).map_err(io::Error::other)
    }

    pub fn send(&mut self, message: &impl Serialize, afterwards: Afterwards) -> io::Result<()> {
        self.0.write_all(&frame(message, afterwards)?)
    }
}
