use std::path::{Path, PathBuf};

use wavesmith_client::size_limit_report;

use crate::{
    arguments::{Compile, Emit},
    exit::{Failure, Outcome},
    input,
    output::{self, Destination},
    progress, render, report,
    server::Server,
};

pub async fn run(server: &Server, arguments: Compile) -> Result<Outcome, Failure> {
    let Compile { output, emit, job } = arguments;
    if job.gpu.len() > 1 {
        return Err(Failure::Usage("compile takes one --gpu; run it for each target".to_owned()));
    }
    let path = output.unwrap_or_else(|| default_output(&job.file, emit));
    let code = Destination::new(&path, input::paths(&job))?;
    let json = report::destination(&job)?;
    if json.as_ref() == Some(&code) && !matches!(code, Destination::InPlace(_)) {
        return Err(Failure::Usage(format!("the code and the report cannot both go to {path:?}")));
    }

    let Some(mut request) = input::read_request(&job)? else {
        return report::deliver(&job, &size_limit_report(&input::name(&job.file)), json.as_ref());
    };
    request.emit = emit.to_proto();
    request.request_id = progress::request_id(&job);
    let client = server.connect_or_start().await?;
    let compiled = progress::watch(&client, &request.request_id, client.compile(&request)).await?;

    if report::deliver(&job, &compiled.report, json.as_ref())? == Outcome::Refused {
        return Ok(Outcome::Refused);
    }
    code.write(&compiled.output)?;
    if !job.quiet && code != Destination::Stdout && json != Some(Destination::Stdout) {
        output::print(&render::compiled(&compiled.report, &path, compiled.output.len()))?;
    }
    Ok(Outcome::Done)
}

fn default_output(input: &Path, emit: Emit) -> PathBuf {
    let stem = input.file_stem().filter(|_| !input::is_dash(input));
    let mut name = stem.unwrap_or("stdin".as_ref()).to_owned();
    name.push(emit.suffix());
    name.into()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_default_output_is_in_the_current_folder() {
        for (input, emit, output) in [
            ("a/b/k.ll", Emit::Hsaco, "k.hsaco"),
            ("k.v2.bc", Emit::Object, "k.v2.o"),
            ("k", Emit::Asm, "k.s"),
            ("k.ll", Emit::Llvm, "k.opt.ll"),
            ("-", Emit::Hsaco, "stdin.hsaco"),
        ] {
            assert_eq!(default_output(Path::new(input), emit), Path::new(output));
        }
    }
}
