use wavesmith_client::proto::CheckLegalityRequest;

use crate::{
    arguments::Legal,
    exit::{Failure, Outcome},
    output, printer, render,
    server::Server,
};

pub async fn run(server: &Server, arguments: Legal) -> Result<Outcome, Failure> {
    let Legal { gpu, question, machine } = arguments;
    let [target] = gpu.as_slice() else {
        return Err(Failure::Usage("legal takes one --gpu".to_owned()));
    };
    let Some(question) = question.to_proto() else {
        return Err(Failure::Usage("legal takes one --has or one --call".to_owned()));
    };
    let request = CheckLegalityRequest {
        target: target.clone(),
        question: Some(question),
        options: Some(machine.to_proto()),
    };
    let answer = server.connect_or_start().await?.check_legality(&request).await?;
    for diagnostic in &answer.diagnostics {
        output::print_error(&printer::text(diagnostic, "<call>"));
    }
    let verdict = render::verdict(answer.legal);
    output::print(&format!("{verdict} on {}\n", render::escape::name(target)))?;
    Ok(if answer.legal { Outcome::Done } else { Outcome::Refused })
}
