//! The linker worker. It is a program of its own because lld is tied to one LLVM, and two LLVMs
//! cannot share a process.

use std::{io, process::ExitCode};

use wavesmith_driver::{
    collect::{Link, Objects},
    finish::Linked,
};
use wavesmith_link::Failure;
use wavesmith_worker::{
    channel::{self, Afterwards, Channel},
    protocol::Job,
    sandbox::Profile,
};

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> ExitCode {
    channel::run(serve)
}

fn serve(mut channel: Channel) -> io::Result<()> {
    let startup = channel.receive()?;
    channel.start(startup, Profile::Linker, |_| Ok(((), wavesmith_link::version())))?;
    loop {
        let Job::Link(Link { objects, kernels, compression }) = channel.receive()? else {
            return Err(io::Error::other("not a job for the linker"));
        };
        let figures = |read: Result<_, _>| {
            read.map(|kernels| wavesmith_link::Linked { kernels, ..Default::default() })
                .map_err(|diagnostics| Failure { diagnostics, can_run_again: true })
        };
        let linked = match objects {
            Objects::Units(selection) => {
                wavesmith_link::link_units(&selection, &kernels, compression)
            }
            Objects::Whole(object) => wavesmith_link::link(&[&object], &kernels, compression),
            Objects::Unlinked(object) => figures(wavesmith_link::inspect(&object, &kernels)),
            Objects::Given(code, gpu) => {
                figures(wavesmith_link::inspect_linked(&code, &gpu, &kernels))
            }
        };
        match linked {
            Ok(wavesmith_link::Linked { code_object, kernels, warnings }) => {
                let linked =
                    Linked { diagnostics: warnings, code_object: code_object.into(), kernels };
                channel.send(&linked, Afterwards::Reuse)?;
            }
            Err(Failure { diagnostics, can_run_again }) => {
                let afterwards =
                    if can_run_again { Afterwards::Reuse } else { Afterwards::Replace };
                channel.send(&Linked { diagnostics, ..Linked::default() }, afterwards)?;
            }
        }
    }
}
