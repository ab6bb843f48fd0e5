//! The calls that are answered by analyses: several targets at once, and single questions.

use futures::{StreamExt, TryStreamExt};
use prost::Message;
use rustc_hash::FxHashSet;
use tonic::Status;
use wavesmith_ir::{
    Code, Diagnostic, diagnostic::excerpt, gpu::is_feature, language::Language, say, settings::Goal,
};
use wavesmith_proto::v1::{self, check_legality_request::Question};

use super::{Service, from_proto::Fields, to_proto};
use crate::{request::Source, workers::Caller};

const MAX_TARGETS: usize = 256;
const MAX_QUESTION_BYTES: usize = 8192;

/// The report is the first target's, with every target's errors and verdict added.
pub async fn analyse_targets(
    service: &Service,
    fields: Fields,
    more_targets: Vec<String>,
    caller: Caller,
) -> Result<v1::AnalyzeResponse, Status> {
    if more_targets.len() >= MAX_TARGETS {
        return Err(Status::invalid_argument(format!(
            "a request may name at most {MAX_TARGETS} targets"
        )));
    }
    let fields = &Fields { retarget: !more_targets.is_empty(), ..fields };
    let targets = std::iter::once(fields.target.clone()).chain(more_targets);
    let analyse = |(index, target): (usize, String)| async move {
        service.pace(caller.tenant, index).await;
        let name = excerpt(&target);
        Ok::<_, Status>((name, service.answer(Fields { target, ..fields.clone() }, caller).await?))
    };
    let mut answers = futures::stream::iter(targets.enumerate())
        .map(analyse)
        .buffered(service.jobs_at_once(caller));
    let mut merged: Option<v1::Report> = None;
    let mut seen = FxHashSet::default();
    while let Some((name, answer)) = answers.try_next().await? {
        let v1::CompileResponse { report, missing, .. } = to_proto::response(answer)?;
        let Some(report) = report.as_ref().filter(|_| fields.retarget) else {
            return Ok(v1::AnalyzeResponse { report, missing, revision: v1::REVISION });
        };
        let bears_on_verdict = |each: &&v1::Diagnostic| {
            each.severity == "error" || each.code == Code::FunctionDropped.name()
        };
        let diagnostics: Vec<_> =
            report.diagnostics.iter().filter(bears_on_verdict).cloned().collect();
        let all = merged.get_or_insert_with(|| report.clone());
        let errors = diagnostics.iter().filter(|each| each.severity == "error");
        let new: Vec<_> = errors.filter(|each| seen.insert(identity(each))).cloned().collect();
        if !all.targets.is_empty() {
            all.diagnostics.extend(new);
        }
        all.refused |= report.refused;
        all.retryable |= report.retryable;
        let target = if report.target.is_empty() { name } else { report.target.clone() };
        all.targets.push(v1::TargetVerdict { target, legal: !report.refused, diagnostics });
    }
    if let Some(all) = &mut merged {
        all.diagnostics.sort_by_key(|each| each.severity != "error");
    }
    Ok(v1::AnalyzeResponse { report: merged, missing: Vec::new(), revision: v1::REVISION })
}

/// The same for an error that several targets find: what it says, and where.
fn identity(error: &v1::Diagnostic) -> Vec<u8> {
    let (message, notes, causes) = Default::default();
    let (typed_notes, typed_causes) = Default::default();
    v1::Diagnostic { message, notes, causes, typed_notes, typed_causes, ..error.clone() }
        .encode_to_vec()
}

/// Writes a kernel that does nothing but ask the question, and analyses that.
pub async fn check_legality(
    service: &Service,
    request: v1::CheckLegalityRequest,
    caller: Caller,
) -> Result<v1::CheckLegalityResponse, Status> {
    let question = request
        .question
        .ok_or_else(|| Status::invalid_argument("ask about a feature or a call"))?;
    let diagnostics = match kernel_for(&question) {
        Err(refusal) => vec![to_proto::diagnostic(*refusal, Language::Ir)],
        Ok(kernel) => {
            let fields = Fields {
                sources: vec![Source::upload(kernel.into())],
                target: request.target,
                goal: Goal::Analysis { values: false },
                options: v1::Options { no_opt: true, ..request.options.unwrap_or_default() },
                request_id: String::new(),
                is_clients: false,
                retarget: false,
                code_object: None,
            };
            let report = to_proto::response(service.answer(fields, caller).await?)?.report;
            report.ok_or_else(|| Status::internal("an upload was reported missing"))?.diagnostics
        }
    };
    let is_objection = |each: &v1::Diagnostic| {
        each.severity == "error" || each.code == Code::IllegalIntrinsic.name()
    };
    let reword = |mut each: v1::Diagnostic| {
        each.replace_function("question", &say::such_a_kernel());
        v1::Diagnostic {
            function: String::new(),
            location: None,
            instruction: String::new(),
            ..each
        }
    };
    let diagnostics: Vec<_> = diagnostics.into_iter().filter(is_objection).map(reword).collect();
    Ok(v1::CheckLegalityResponse { legal: diagnostics.is_empty(), diagnostics })
}

fn kernel_for(question: &Question) -> Result<String, Box<Diagnostic>> {
    match question {
        Question::Feature(feature) => match feature.trim().trim_start_matches('+') {
            feature if is_feature(feature) => Ok(format!(
                "define amdgpu_kernel void @question() \"target-features\"=\"+{feature}\" {{ ret void }}"
            )),
            other => {
                let message = say::unknown_feature(other);
                Err(Box::new(Diagnostic::error(Code::UnknownFeature, message)))
            }
        },
        Question::Call(call)
            if call.len() > MAX_QUESTION_BYTES
                || !call.contains("@llvm.")
                || call.contains('\n') =>
        {
            let message = say::malformed_call();
            Err(Box::new(Diagnostic::error(Code::InvalidOption, message)))
        }
        Question::Call(call) => {
            let is_name =
                |character: char| character.is_ascii_alphanumeric() || "-._$".contains(character);
            let mut parts = call.trim().trim_start_matches("call ").split('%');
            let first = parts.next().unwrap_or_default().to_owned();
            let call =
                parts.fold(first, |all, part| all + "poison" + part.trim_start_matches(is_name));
            Ok(format!("define amdgpu_kernel void @question() {{ call {call}\n ret void }}"))
        }
    }
}
