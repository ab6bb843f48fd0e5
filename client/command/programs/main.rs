//! `wavesmith`.

fn main() -> std::process::ExitCode {
    wavesmith_command::main()
}
