//! The linker worker. It is a program of its own because lld is tied to one LLVM, and two LLVMs
//! cannot share a process.

use std::{io, process::ExitCode};

use wavesmith_worker::{
    channel::{self, Afterwards, Channel},
    protocol::{Job, Linked},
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
        let mut afterwards = Afterwards::Reuse;
        let reply = match channel.receive()? {
            Job::Link { objects, kernels } => {
                let objects: Vec<&[u8]> = objects.iter().map(AsRef::as_ref).collect();
                match wavesmith_link::link(&objects, &kernels) {
                    Ok(linked) => Linked {
                        diagnostics: linked.warnings,
                        code_object: linked.code_object.into(),
                        kernels: linked.kernels,
                    },
                    Err(failure) => {
                        if !failure.can_run_again {
                            afterwards = Afterwards::Replace;
                        }
                        Linked { diagnostics: failure.diagnostics, ..Linked::default() }
                    }
                }
            }
            Job::Inspect { object, kernels } => match wavesmith_link::inspect(&object, &kernels) {
                Ok(kernels) => Linked { kernels, ..Linked::default() },
                Err(diagnostics) => Linked { diagnostics, ..Linked::default() },
            },
            _ => return Err(io::Error::other("not a job for the linker")),
        };
        channel.send(&reply, afterwards)?;
    }
}
