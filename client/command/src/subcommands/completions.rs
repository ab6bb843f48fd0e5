use clap::Command;
use clap_complete::Shell;

use crate::{
    exit::{Failure, Outcome},
    output,
};

pub fn run(shell: Shell, mut command: Command) -> Result<Outcome, Failure> {
    // The generator panics if its writer fails, as a closed pipe does.
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut command, "wavesmith", &mut script);
    output::print(&String::from_utf8_lossy(&script))?;
    Ok(Outcome::Done)
}
