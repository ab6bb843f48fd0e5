//! Turns replies and errors into protobuf messages and statuses.

use std::time::Duration;

use bytes::Bytes;
use prost::Message;
use rustc_hash::FxHashMap;
use tonic::Status;
use tonic_types::{ErrorDetails, StatusExt};
use wavesmith_driver::report::{Function, Kernel, Reply, Report};
use wavesmith_ir::{
    Code, Diagnostic, Location, Phrase,
    diagnostic::Quote,
    fact::{Fact, Topic},
    language::Language,
    listing::{Line, Listing},
    occupancy::{Limit, Step},
};
use wavesmith_passes::{
    advice::{ArgumentAdvice, Reason},
    registers::Budget,
};
use wavesmith_proto::{
    encoded::Encoded,
    phrases::{frame, location, place, word},
    v1,
};

use crate::{
    compiler::Answer,
    error::{Error, Excess},
    logging::REQUESTS,
    metrics::METRICS,
    progress::Position,
    wire::Wire,
};

const QUEUE_DELAY: Duration = Duration::from_millis(200);

pub fn status(error: Error) -> Status {
    let (code, delay) = match error {
        Error::Busy(excess) => {
            let (reason, delay) = match excess {
                Excess::Queue => ("queue", QUEUE_DELAY),
                Excess::TenantQueue => ("tenant-queue", QUEUE_DELAY),
                Excess::Rate(wait) => ("rate", wait),
            };
            note_rejection(reason);
            (tonic::Code::ResourceExhausted, delay)
        }
        Error::TooLarge { .. } => {
            note_rejection("size");
            return Status::out_of_range(error.to_string());
        }
        Error::Unavailable(_) => {
            // Its text may quote a worker, and so a module.
            note_rejection("unavailable");
            (tonic::Code::Unavailable, Duration::from_secs(1))
        }
        Error::Internal(_) => {
            tracing::error!(%error);
            return Status::internal(error.to_string());
        }
    };
    let message = format!("{error}; retry later");
    Status::with_error_details(code, message, ErrorDetails::with_retry_info(Some(delay)))
}

pub fn note_rejection(reason: &'static str) {
    METRICS.rejected.get_or_create(&[("reason", reason)]).inc();
    tracing::info!(target: REQUESTS, reason, "turned away");
}

pub const WIRE: Wire = Wire {
    encode: |reply| reply_message(reply).encode_to_vec().into(),
    agree: |one, other| {
        let gist = |entry: &Bytes| {
            let response = v1::CompileResponse::decode(entry.clone()).ok()?;
            response.report.map(|report| (response.output, report.refused, report.kernels))
        };
        gist(one) == gist(other)
    },
};

pub fn encoded_response(answer: Answer) -> Result<Encoded, Status> {
    Ok(Encoded(match answer {
        Answer::Cached(entry) => entry,
        other => response(other)?.encode_to_vec().into(),
    }))
}

pub fn response(answer: Answer) -> Result<v1::CompileResponse, Status> {
    match answer {
        Answer::Reply(reply) => Ok(reply_message(*reply)),
        Answer::Cached(entry) => v1::CompileResponse::decode(entry)
            .map_err(|error| status(Error::Internal(error.to_string()))),
        Answer::Missing(digests) => Ok(v1::CompileResponse {
            missing: digests.iter().map(|digest| Bytes::copy_from_slice(digest)).collect(),
            ..Default::default()
        }),
    }
}

fn reply_message(reply: Reply) -> v1::CompileResponse {
    v1::CompileResponse {
        output: reply.output,
        report: Some(report(reply.report)),
        missing: Vec::new(),
        revision: v1::REVISION,
    }
}

pub fn batch_response(
    job: u32,
    result: Result<v1::CompileResponse, Status>,
) -> v1::CompileBatchResponse {
    use v1::compile_batch_response::Outcome;
    let outcome = result.map(Outcome::Response).unwrap_or_else(|status| {
        let delay = status.get_details_retry_info().and_then(|info| info.retry_delay);
        Outcome::Error(v1::JobError {
            code: status.code().into(),
            message: status.message().to_owned(),
            retry_after_ms: delay.map(|delay| delay.as_millis() as u32),
        })
    });
    v1::CompileBatchResponse { job, outcome: Some(outcome) }
}

fn report(mut report: Report) -> v1::Report {
    let assumed = report.assumed.drain(..).map(|each| (each.kernel.clone(), each));
    let mut assumed: FxHashMap<_, _> = assumed.collect();
    let kernel = |each: Kernel| v1::Kernel {
        assumed: assumed.remove(&each.resources.name).map(super::specialization::to_proto),
        ..kernel(each)
    };
    let (stats, compiler, language) = (report.stats, &report.compiler, report.language);
    v1::Report {
        register_limits: register_limits(&report),
        targets: Vec::new(),
        refused: report.is_refused(),
        retryable: report.has(Code::WorkerKilled),
        compiler: Some(v1::CompilerIdentity {
            wavesmith: compiler.wavesmith.clone(),
            llvm: compiler.llvm.clone(),
            linker: compiler.linker.clone(),
            llvm_major: compiler.llvm_major,
        }),
        diagnostics: report
            .diagnostics
            .into_iter()
            .map(|each| diagnostic(each, language))
            .collect(),
        kernels: report.kernels.into_iter().map(kernel).collect(),
        functions: report
            .functions
            .into_iter()
            .map(|each| function(each, report.details, language))
            .collect(),
        stats: Some(v1::Stats {
            units_total: stats.units_total,
            units_compiled: stats.units_compiled,
            functions_total: stats.functions_total,
            functions_analyzed: stats.functions_analyzed,
            cached: stats.cached,
        }),
        target: report.target.map(|target| target.to_string()).unwrap_or_default(),
        code_object_version: report.code_object_version,
        misses: report.misses.into_iter().map(super::misses::to_proto).collect(),
        language: language.name().to_owned(),
        kept_together: (report.kept_together.into_iter())
            .map(|group| {
                let (reason, typed) = word(&group.reason, language);
                v1::KernelGroup { kernels: group.kernels, reason, typed_reason: Some(typed) }
            })
            .collect(),
    }
}

fn register_limits(report: &Report) -> Vec<v1::RegisterBudget> {
    let kernels = report.kernels.iter().map(|kernel| (&kernel.resources.name, &kernel.resources));
    let kernels: FxHashMap<_, _> = kernels.filter(|_| !report.register_limits.is_empty()).collect();
    let convert = |budget: &Budget| {
        let (reason, typed) = word(&budget.reason, report.language);
        v1::RegisterBudget {
            kernel: budget.kernel.clone(),
            register: budget.register.name().to_owned(),
            requested: budget.requested,
            effective: budget.effective,
            used: kernels.get(&budget.kernel).map_or(0, |kernel| budget.register.used(kernel)),
            reason,
            typed_reason: Some(typed),
            overridden: budget.overridden,
        }
    };
    report.register_limits.iter().map(convert).collect()
}

fn stack(location: Option<&Location>) -> Vec<v1::Location> {
    let frames = location.map(Location::frames).filter(|frames| frames.len() > 1);
    frames.unwrap_or_default().iter().rev().map(frame).collect()
}

/// The phrases of one function. Its chains have most of their links in common.
struct Phrases {
    language: Language,
    /// Each with its text and its position.
    known: FxHashMap<Phrase, (String, u32)>,
    typed: Vec<v1::Phrase>,
}

impl Phrases {
    fn add(&mut self, phrase: Phrase) -> (String, u32) {
        let entry = self.known.entry(phrase).or_insert_with_key(|phrase| {
            let (text, typed) = word(phrase, self.language);
            self.typed.push(typed);
            (text, self.typed.len() as u32 - 1)
        });
        entry.clone()
    }

    fn chain(&mut self, causes: Vec<Phrase>) -> (Vec<String>, Vec<u32>) {
        causes.into_iter().map(|cause| self.add(cause)).unzip()
    }
}

fn fact(fact: Fact, phrases: &mut Phrases) -> v1::Fact {
    let (causes, typed_causes) = phrases.chain(fact.causes);
    let (subject, typed_subject) = match fact.subject {
        Topic::Name(name) => (name, None),
        Topic::Access(access) => {
            let (text, position) = phrases.add(access);
            (text, Some(position))
        }
    };
    v1::Fact {
        kind: fact.kind.name().to_owned(),
        subject,
        causes,
        location: fact.location.map(place),
        sources: fact.sources,
        typed_causes,
        typed_subject,
    }
}

pub fn diagnostic(diagnostic: Diagnostic, language: Language) -> v1::Diagnostic {
    let diagnostic = wavesmith_ir::source_terms::explained(diagnostic);
    let function = diagnostic.function.unwrap_or_default();
    let mut said = v1::Diagnostic::saying(&diagnostic.message.within(&function), language);
    diagnostic.causes.into_iter().for_each(|it| said.add_cause(&it.within(&function), language));
    diagnostic.notes.into_iter().for_each(|it| said.add_note(&it.within(&function), language));
    v1::Diagnostic {
        severity: diagnostic.severity.name().to_owned(),
        code: diagnostic.code.name().to_owned(),
        function,
        stack: stack(diagnostic.location.as_ref()),
        location: diagnostic.location.map(location),
        weight: diagnostic.weight,
        instruction: match diagnostic.instruction {
            Some(Quote::Text(text)) => text,
            _ => String::new(),
        },
        ..said
    }
}

fn advice(ArgumentAdvice { argument, reasons }: ArgumentAdvice) -> v1::ArgumentAdvice {
    let reason = |reason| match reason {
        Reason::LoopBound => v1::AdviceReason::LoopBound,
        Reason::Divisor => v1::AdviceReason::Divisor,
        Reason::UniformBranch => v1::AdviceReason::UniformBranch,
    };
    v1::ArgumentAdvice {
        argument,
        reasons: reasons.into_iter().map(reason).map(i32::from).collect(),
    }
}

fn kernel(kernel: Kernel) -> v1::Kernel {
    let Kernel { resources, occupancy, location: at, .. } = kernel;
    let step = |Step { up_to, waves }| v1::OccupancyStep { up_to, waves };
    let limit = |Limit { resource, used, waves, limiting, needed, steps }| v1::ResourceLimit {
        resource: resource.name().to_owned(),
        used,
        waves,
        limiting,
        needed,
        steps: steps.into_iter().map(step).collect(),
    };
    v1::Kernel {
        name: resources.name,
        vgprs: resources.vgprs,
        agprs: resources.agprs,
        sgprs: resources.sgprs,
        vgpr_spills: resources.vgpr_spills,
        sgpr_spills: resources.sgpr_spills,
        lds_bytes: resources.lds_bytes,
        scratch_bytes: resources.scratch_bytes,
        occupancy: occupancy.waves,
        wavefront_size: resources.wavefront_size,
        max_work_group_size: resources.max_work_group_size,
        dynamic_stack: resources.dynamic_stack,
        code_bytes: resources.code_bytes,
        worth_specializing: kernel.worth_specializing.into_iter().map(advice).collect(),
        max_occupancy: occupancy.max_waves,
        limits: occupancy.limits.into_iter().map(limit).collect(),
        next_occupancy: occupancy.next_waves.unwrap_or(0),
        location: at.map(location),
        dynamic_lds: kernel.dynamic_lds,
        dynamic_lds_bytes: kernel.dynamic_lds_bytes,
        callee_spill_bytes: kernel.callee_spill_bytes,
        callee_spills: (kernel.callee_spills.as_ref())
            .map(|all| all.iter().map(|each| each.spills).fold(0, u32::saturating_add)),
        spilling_callees: (kernel.callee_spills.into_iter().flatten())
            .map(|it| v1::SpillingCallee {
                function: it.function,
                spills: it.spills,
                bytes: it.bytes,
            })
            .collect(),
        assumed: None,
    }
}

fn listing((listing, kernels): (Listing, Vec<String>), phrases: &mut Phrases) -> v1::Listing {
    let mut lines = |lines: Vec<Line>| {
        let line = |Line { text, location: at, divergence, flat }| {
            let (divergence, typed_divergence) = phrases.chain(divergence);
            let (flat, typed_flat) = phrases.chain(flat);
            v1::Line {
                text,
                location: at.map(place),
                divergence,
                flat,
                typed_divergence,
                typed_flat,
            }
        };
        lines.into_iter().map(line).collect()
    };
    let arguments = lines(listing.arguments);
    let blocks = listing.blocks.into_iter().map(|block| v1::Block {
        name: block.name,
        successors: block.successors,
        loop_depth: block.loop_depth,
        lines: lines(block.lines),
    });
    v1::Listing { kernels, arguments, blocks: blocks.collect() }
}

fn function(function: Function, details: bool, language: Language) -> v1::Function {
    let mut phrases = Phrases { language, known: FxHashMap::default(), typed: Vec::new() };
    v1::Function {
        callees: function.callees,
        has_untraced_call: function.has_untraced_call,
        location: function.location.filter(|_| details).map(location),
        listings: function.listings.into_iter().map(|each| listing(each, &mut phrases)).collect(),
        name: function.name,
        attributes: function.attributes.into_iter().collect(),
        divergent_values: function.divergent_values,
        kernel: function.kernel,
        facts: function.facts.into_iter().map(|each| fact(each, &mut phrases)).collect(),
        phrases: phrases.typed,
    }
}

pub fn progress(position: Position) -> v1::Progress {
    let Position { step, units_done, units_total } = position;
    v1::Progress { step: step.to_string(), units_done, units_total }
}
