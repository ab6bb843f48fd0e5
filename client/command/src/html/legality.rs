//! The GPU-by-kernel matrix. The server judges a module as a whole, so its errors are laid to
//! kernels here, along the call graph.

use std::collections::{BTreeSet, HashMap, HashSet};

use serde_json::{Value, json};
use wavesmith_client::{
    Client, Error, Request,
    proto::{Diagnostic, Function, Report, TargetVerdict},
    report_value,
};
use wavesmith_ir::Code;

/// These come from a unit's last checks. Any other error may have stopped the analysis before it
/// came to the kernels that have none.
const FOUND_LAST: [Code; 4] =
    [Code::IllegalFeature, Code::IllegalIntrinsic, Code::LdsLimit, Code::UndefinedSymbol];
/// These say nothing about the module.
const NO_VERDICT: [Code; 3] = [Code::TimeLimit, Code::MemoryLimit, Code::WorkerKilled];

/// What became of the question about one GPU.
#[derive(Clone)]
pub enum Answer {
    Verdict(TargetVerdict),
    Failed { target: String, reason: String },
}

/// Checks those of `gpus` that `own` does not cover. The optimiser can remove an illegal call
/// but is slow, so it runs only for the GPUs that object without it.
pub async fn ask(
    client: &Client,
    request: &Request,
    own: &[TargetVerdict],
    gpus: &[String],
) -> Vec<Answer> {
    // A forgotten `--gpu` should not take so long to be told of.
    if request.target.is_empty() && own.iter().all(|own| own.target.is_empty()) {
        return Vec::new();
    }
    let mut known: HashSet<_> = own.iter().map(|own| own.target.clone()).collect();
    let gpus: Vec<_> = gpus.iter().filter(|&gpu| known.insert(gpu.clone())).cloned().collect();
    let mut request = request.clone();
    let optimises = !request.options.no_opt;
    request.code_object.clear();
    (request.options.details, request.values) = (false, false);

    request.options.no_opt = true;
    let mut answers = answers_for(client, &request, &gpus).await;
    if optimises {
        request.options.no_opt = false;
        let is_doubtful = |answer: &Answer| matches!(answer, Answer::Verdict(it) if !it.legal);
        let (places, doubtful): (Vec<_>, Vec<_>) =
            gpus.into_iter().enumerate().filter(|(at, _)| is_doubtful(&answers[*at])).unzip();
        for (at, answer) in places.into_iter().zip(answers_for(client, &request, &doubtful).await) {
            answers[at] = answer;
        }
    }
    answers
}

/// One answer for each of `gpus`.
async fn answers_for(client: &Client, request: &Request, gpus: &[String]) -> Vec<Answer> {
    let result = verdicts_for(client, request, gpus).await;
    let failed = |target: &String, reason| Answer::Failed { target: target.clone(), reason };
    let answer = |(at, gpu)| match result.as_ref().map(|verdicts| verdicts.get(at)) {
        Ok(Some(verdict)) => Answer::Verdict(TargetVerdict::clone(verdict)),
        Ok(None) => failed(gpu, "the server gave no verdict".to_owned()),
        Err(error) => failed(gpu, error.to_string()),
    };
    gpus.iter().enumerate().map(answer).collect()
}

async fn verdicts_for(
    client: &Client,
    request: &Request,
    gpus: &[String],
) -> Result<Vec<TargetVerdict>, Error> {
    let Some((first, rest)) = gpus.split_first() else { return Ok(Vec::new()) };
    let mut request = request.clone();
    request.target.clone_from(first);
    // Only a request for several targets sets the module's own processor aside.
    request.more_targets = if rest.is_empty() { gpus } else { rest }.to_vec();
    Ok(client.analyze(&request).await?.targets)
}

pub fn own_verdicts(report: &Report) -> Vec<TargetVerdict> {
    if !report.targets.is_empty() {
        return report.targets.clone();
    }
    let diagnostics = report.diagnostics.iter().filter(is_error).cloned().collect();
    vec![TargetVerdict { target: report.target.clone(), legal: !report.refused, diagnostics }]
}

fn is_error(diagnostic: &&Diagnostic) -> bool {
    diagnostic.severity == "error"
}

/// A column for each GPU, the report's own first. Its `kernels` follow `report.functions`.
pub fn matrix(report: &Report, others: Vec<Answer>) -> Value {
    let calls = Calls::new(&report.functions);
    let answers = own_verdicts(report).into_iter().map(Answer::Verdict).chain(others);
    let column = |answer| match answer {
        Answer::Verdict(verdict) => column(&calls, verdict),
        Answer::Failed { target, reason } => {
            let cell = unchecked(&reason, &[]);
            let kernels: Vec<_> = calls.kernels().map(|_| &cell).collect();
            json!({ "target": target, "errors": [], "module": cell, "kernels": kernels })
        }
    };
    answers.map(column).collect()
}

fn column(calls: &Calls, verdict: TargetVerdict) -> Value {
    let errors: Vec<_> = verdict.diagnostics.iter().filter(is_error).cloned().collect();
    let is_among =
        |codes: &[Code], error: &Diagnostic| codes.iter().any(|c| c.name() == error.code);
    let all: Vec<_> = (0..errors.len()).collect();
    let cut_short: Vec<_> =
        all.iter().copied().filter(|&at| !is_among(&FOUND_LAST, &errors[at])).collect();

    let mut charges = vec![Vec::new(); calls.functions.len()];
    let (mut charged, mut in_callees) = (Vec::new(), Vec::new());
    for (at, error) in errors.iter().enumerate().filter(|(_, it)| !is_among(&NO_VERDICT, it)) {
        let culprit = calls.positions.get(error.function.as_str()).copied();
        let mut kernels = calls.kernels_reaching(culprit);
        if kernels.is_empty() {
            kernels.extend(calls.kernels());
        }
        kernels.into_iter().for_each(|kernel| charges[kernel].push(at));
        charged.push(at);
        in_callees.extend(culprit.filter(|&it| !calls.functions[it].kernel).map(|_| at));
    }

    let illegal = |errors: &[usize]| json!({ "state": "illegal", "errors": errors });
    let legal = json!({ "state": "legal", "errors": [] });
    let stopped = unchecked("an error may have ended the analysis early", &cut_short);
    let cell = |kernel: usize| match &charges[kernel] {
        _ if verdict.legal => legal.clone(),
        own if !own.is_empty() => illegal(own),
        _ if errors.is_empty() || !cut_short.is_empty() => stopped.clone(),
        _ if !in_callees.is_empty() && calls.may_reach_any.contains(&kernel) => {
            unchecked("a call through a pointer may reach a function with an error", &in_callees)
        }
        _ => legal.clone(),
    };
    let kernels: Vec<_> = calls.kernels().map(cell).collect();
    let module = match (verdict.legal, charged.is_empty()) {
        (true, _) => legal,
        (false, true) => stopped,
        (false, false) => illegal(&all),
    };
    let errors = report_value(&Report { diagnostics: errors, ..Report::default() });
    json!({
        "target": verdict.target,
        "errors": errors["diagnostics"],
        "module": module,
        "kernels": kernels,
    })
}

fn unchecked(reason: &str, errors: &[usize]) -> Value {
    json!({ "state": "unchecked", "reason": reason, "errors": errors })
}

/// The call graph, by positions in `functions`.
struct Calls<'a> {
    functions: &'a [Function],
    positions: HashMap<&'a str, usize>,
    callers: Vec<Vec<usize>>,
    /// The kernels that reach a call that could not be traced, and so is no edge.
    may_reach_any: HashSet<usize>,
}

impl<'a> Calls<'a> {
    fn new(functions: &'a [Function]) -> Self {
        let positions: HashMap<_, _> =
            functions.iter().enumerate().map(|(at, each)| (each.name.as_str(), at)).collect();
        let mut callers = vec![Vec::new(); functions.len()];
        for (caller, function) in functions.iter().enumerate() {
            for &callee in function.callees.iter().filter_map(|name| positions.get(name.as_str())) {
                callers[callee].push(caller);
            }
        }
        let calls = Self { functions, positions, callers, may_reach_any: HashSet::new() };
        let blind = (0..functions.len()).filter(|&at| functions[at].has_untraced_call);
        Self { may_reach_any: calls.kernels_reaching(blind).into_iter().collect(), ..calls }
    }

    fn kernels(&self) -> impl Iterator<Item = usize> {
        (0..self.functions.len()).filter(|&at| self.functions[at].kernel)
    }

    fn kernels_reaching(&self, functions: impl IntoIterator<Item = usize>) -> Vec<usize> {
        let (mut seen, mut pending) = (BTreeSet::new(), Vec::from_iter(functions));
        while let Some(next) = pending.pop() {
            if seen.insert(next) {
                pending.extend(&self.callers[next]);
            }
        }
        seen.into_iter().filter(|&at| self.functions[at].kernel).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The states of `a`, which calls `f`, and of `b`.
    fn states(code: Code, function: &str) -> Vec<String> {
        let define = |name: &str, kernel, callees: &[&str]| Function {
            name: name.to_owned(),
            kernel,
            callees: callees.iter().map(|&name| name.to_owned()).collect(),
            ..Function::default()
        };
        let report = Report {
            refused: true,
            functions: vec![
                define("a", true, &["f"]),
                define("f", false, &["f"]),
                define("b", true, &[]),
                define("stray", false, &[]),
            ],
            diagnostics: vec![Diagnostic {
                severity: "error".to_owned(),
                code: code.name().to_owned(),
                function: function.to_owned(),
                ..Diagnostic::default()
            }],
            ..Report::default()
        };
        let matrix = matrix(&report, Vec::new());
        let cells = matrix[0]["kernels"].as_array().unwrap();
        cells.iter().map(|cell| cell["state"].as_str().unwrap().to_owned()).collect()
    }

    #[test]
    fn an_error_goes_to_the_kernels_that_reach_it() {
        assert_eq!(states(Code::IllegalIntrinsic, "f"), ["illegal", "legal"]);
        assert_eq!(states(Code::LdsLimit, "b"), ["legal", "illegal"]);
    }

    #[test]
    fn an_error_of_no_kernel_goes_to_all() {
        assert_eq!(states(Code::IllegalFeature, ""), ["illegal", "illegal"]);
        assert_eq!(states(Code::IllegalFeature, "stray"), ["illegal", "illegal"]);
    }

    #[test]
    fn what_was_not_checked_is_not_legal() {
        assert_eq!(states(Code::WaveSize, "f"), ["illegal", "unchecked"]);
        assert_eq!(states(Code::TimeLimit, "a"), ["unchecked", "unchecked"]);
    }
}
