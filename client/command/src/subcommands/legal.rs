use wavesmith_client::proto::CheckLegalityRequest;

use clap::Args;
use wavesmith_client::proto::check_legality_request;

use crate::{
    arguments::Machine,
    exit::{Failure, Outcome},
    output, printer, render,
    server::Server,
};

#[derive(Debug, Args)]
pub struct Legal {
    /// An AMD target ID, such as gfx942 or gfx90a:sramecc+:xnack-
    // A list, so that a second target is an error and does not replace the first.
    #[arg(long, value_name = "TARGET", required = true, value_delimiter = ',')]
    pub gpu: Vec<String>,
    #[command(flatten)]
    pub question: Question,
    #[command(flatten)]
    pub machine: Machine,
}

#[derive(Debug, Args)]
#[group(required = true, multiple = false)]
pub struct Question {
    /// Ask about a subtarget feature, such as dot8-insts
    #[arg(long, value_name = "FEATURE")]
    has: Vec<String>,
    /// Ask about a call, such as 'i32 @llvm.amdgcn.ballot.i32(i1 %c)'
    #[arg(long)]
    call: Vec<String>,
}

impl Question {
    /// `None` if there are several, since an answer to the last would pass for one to all.
    pub fn to_proto(&self) -> Option<check_legality_request::Question> {
        use check_legality_request::Question::{Call, Feature};
        match (self.has.as_slice(), self.call.as_slice()) {
            ([feature], []) => Some(Feature(feature.clone())),
            ([], [call]) => Some(Call(call.clone())),
            _ => None,
        }
    }
}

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
