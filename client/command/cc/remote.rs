//! The server's part of a job.

use std::{env, time::Duration};

use tokio::time::{Instant, timeout};
use wavesmith_client::{Client, Code, Compiled, Error, Module, Request};

use super::{Declined, is_strict, outage::Outage, plan::Plan, unsupported};
use crate::{arguments::ServerArguments, printer, server::Server};

/// A server that takes longer to say what it can do is taken for down.
const GREETING_TIME: Duration = Duration::from_secs(10);
/// A failure that comes sooner costs the next job too little to be worth a note.
const NOTABLE_TIME: Duration = Duration::from_millis(150);
const TIME_VARIABLE: &str = "WAVESMITH_CC_TIMEOUT";
const DEFAULT_TIME: Duration = Duration::from_secs(600);

/// A server that can do this plan's device jobs.
pub struct Remote {
    client: Client,
    llvm_major: u32,
    time: Duration,
}

impl Remote {
    pub async fn connect(
        server: &ServerArguments,
        plan: &Plan,
        clang: u32,
    ) -> Result<Self, Declined> {
        let time = time_limit()?;
        let outage = Outage::of(server.server.as_deref().unwrap_or_default());
        if !is_strict() && outage.is_recent() {
            return Err(Declined::Server(
                "the server failed another job within the last minute".into(),
            ));
        }
        let started = Instant::now();
        let greeting = within(time.min(GREETING_TIME), async {
            let client = Server::choose(server)?.connect_or_start().await?;
            let capabilities = client.capabilities().await?;
            Ok((client, capabilities))
        })
        .await;
        match &greeting {
            Ok(_) => outage.end(),
            Err(Declined::Server(_)) if started.elapsed() >= NOTABLE_TIME => outage.note(),
            Err(_) => {}
        }
        let (client, capabilities) = greeting?;

        // The nearest to clang's own LLVM gives the nearest code.
        let majors = capabilities.engines.iter().map(|engine| engine.major);
        let Some(llvm_major) = majors.filter(|&major| major >= clang).min() else {
            return unsupported(format!("clang {clang} is newer than the server's engines"));
        };
        for flag in plan.devices.iter().flat_map(|device| &device.options.llvm_flags) {
            let name = flag[1..].split('=').next();
            if !capabilities.llvm_flags.iter().any(|known| Some(known.as_str()) == name) {
                return unsupported(format!("the server does not take `-mllvm {flag}`"));
            }
        }
        Ok(Self { client, llvm_major, time })
    }

    /// Takes a module for each of the plan's devices, and answers in the same order.
    pub async fn compile(
        &self,
        plan: &Plan,
        modules: Vec<Vec<u8>>,
    ) -> Result<Vec<Compiled>, Declined> {
        // It lets a step take all the time that there is. It is the longer limit, so that a slow
        // compile is not taken for a refusal.
        let timeout_ms = u32::try_from(2 * self.time.as_millis()).unwrap_or(u32::MAX);
        let mut requests = Vec::new();
        for (device, bitcode) in plan.devices.iter().zip(modules) {
            let mut request = Request::new(Module::new(&plan.source, bitcode), &device.target);
            request.options = device.options.clone();
            request.options.llvm_major = self.llvm_major;
            request.options.timeout_ms = timeout_ms;
            requests.push(request);
        }
        let mut replies = within(self.time, async {
            let (mut batch, mut replies) = (self.client.compile_batch(&requests), Vec::new());
            while let Some((index, reply)) = batch.next().await {
                replies.push((index, reply?));
            }
            Ok(replies)
        })
        .await?;
        replies.sort_by_key(|&(index, _)| index);

        if let Some((_, reply)) = replies.iter().find(|(_, reply)| reply.report.refused) {
            let diagnostics = reply.report.diagnostics.iter();
            let errors = diagnostics.filter(|each| each.severity == "error");
            let text = errors.map(|each| printer::text(each, &plan.source)).collect();
            return Err(Declined::Refused(text));
        }
        Ok(replies.into_iter().map(|(_, reply)| reply).collect())
    }
}

async fn within<T>(
    time: Duration,
    call: impl Future<Output = Result<T, Error>>,
) -> Result<T, Declined> {
    match timeout(time, call).await {
        Ok(result) => result.map_err(|error| match error {
            Error::InvalidAccess(_)
            | Error::Handshake { .. }
            | Error::Server { code: Code::Unauthenticated, .. } => {
                Declined::Denied(error.to_string())
            }
            _ => Declined::Server(error.to_string()),
        }),
        Err(_) => Err(Declined::Server(format!("the server did not answer within {time:?}"))),
    }
}

fn time_limit() -> Result<Duration, Declined> {
    let Some(text) = env::var_os(TIME_VARIABLE).filter(|text| !text.is_empty()) else {
        return Ok(DEFAULT_TIME);
    };
    let seconds = text.to_str().and_then(|text| text.parse().ok());
    seconds
        .and_then(|seconds| Duration::try_from_secs_f64(seconds).ok())
        .ok_or_else(|| Declined::Server(format!("{TIME_VARIABLE} is not a number of seconds")))
}
