//! The server's part of a job.

use std::{path::Path, time::Duration};

use tokio::time::{Instant, timeout};
use wavesmith_client::{
    Client, Code, Compiled, Error, Module, Request,
    proto::{Diagnostic, Engine, GetCapabilitiesResponse},
};

use super::{
    declined::{Cause, Declined, unsupported_flag},
    device::BackEnd,
    driver::Clang,
    outage::Outage,
    variables::{self, Reports},
};
use crate::{arguments::ServerArguments, printer, server::Server};

/// A server that takes longer to say what it can do is taken for down.
const GREETING_TIME: Duration = Duration::from_secs(10);
/// A failure that comes sooner costs the next job too little to be worth a note.
const NOTABLE_TIME: Duration = Duration::from_millis(150);

pub struct Exchange {
    pub request: Request,
    pub reply: Compiled,
}

/// A server that has an engine for this clang.
pub struct Remote {
    client: Client,
    llvm_major: u32,
    rocm_llvm: bool,
    llvm_flags: Vec<String>,
    time: Duration,
    outage: Outage,
}

impl Remote {
    pub async fn connect(server: &ServerArguments, clang: &Clang) -> Result<Self, Declined> {
        let time = variables::time_limit()?;
        let outage = Outage::of(server.server.as_deref().unwrap_or_default());
        if !variables::is_strict() && outage.is_recent() {
            return Cause::Server.decline("the server failed another job within the last minute");
        }
        let started = Instant::now();
        let greeting = greet(server, time.min(GREETING_TIME)).await;
        match &greeting {
            Ok(_) => outage.end(),
            Err(it) if it.cause == Cause::Server && started.elapsed() >= NOTABLE_TIME => {
                outage.note()
            }
            Err(_) => {}
        }
        let (client, capabilities) = greeting?;
        // An older server would pass over the options that it does not know.
        if capabilities.revision < wavesmith_client::proto::LTO_REVISION {
            return Cause::NoEngine.decline("the server is older than this launcher");
        }

        // The nearest to clang's own LLVM gives the nearest code.
        let nearest = |engines: &[Engine]| {
            engines.iter().map(|engine| engine.major).filter(|&major| major >= clang.major).min()
        };
        let of_rocm = nearest(&capabilities.rocm_engines).filter(|_| clang.is_rocm);
        let Some(llvm_major) = of_rocm.or(nearest(&capabilities.engines)) else {
            let reason = format!("clang {} is newer than the server's engines", clang.major);
            return Cause::NoEngine.decline(reason);
        };
        let (rocm_llvm, llvm_flags) = (of_rocm.is_some(), capabilities.llvm_flags);
        Ok(Self { client, llvm_major, rocm_llvm, llvm_flags, time, outage })
    }

    pub fn check(&self, back_end: &BackEnd) -> Result<(), Declined> {
        let is_taken = |flag: &&String| {
            let name = flag[1..].split('=').next();
            self.llvm_flags.iter().any(|known| Some(known.as_str()) == name)
        };
        match back_end.options.llvm_flags.iter().find(|flag| !is_taken(flag)) {
            Some(flag) => unsupported_flag(&format!("-mllvm {flag}"), " by the server"),
            None => Ok(()),
        }
    }

    /// Answers in the order of `modules`. `output` tells apart the builds of one source.
    pub async fn compile<'a>(
        &self,
        name: &str,
        output: &Path,
        modules: impl IntoIterator<Item = (&'a BackEnd, Vec<u8>)>,
    ) -> Result<Vec<Exchange>, Declined> {
        let output = std::path::absolute(output).unwrap_or_else(|_| output.to_owned());
        let request = |(back_end, bitcode): (&BackEnd, Vec<u8>)| {
            let mut request = Request::new(Module::new(name, bitcode), back_end.target());
            let options = &mut request.options;
            *options = back_end.options.clone();
            (options.llvm_major, options.rocm_llvm) = (self.llvm_major, self.rocm_llvm);
            options.details = variables::reports() == Some(Reports::Detailed);
            options.why = variables::is_verbose() || variables::reports().is_some();
            options.variant = output.to_string_lossy().into_owned();
            // It lets a step take all the time that there is. It is the longer limit, so that a
            // slow compile is not taken for a refusal.
            options.timeout_ms = u32::try_from(2 * self.time.as_millis()).unwrap_or(u32::MAX);
            request
        };
        let requests: Vec<_> = modules.into_iter().map(request).collect();
        let started = Instant::now();
        let mut replies = within(self.time, async {
            let (mut batch, mut replies) = (self.client.compile_batch(&requests), Vec::new());
            while let Some((index, reply)) = batch.next().await {
                replies.push((index, reply?));
            }
            Ok(replies)
        })
        .await
        // Any other failure may be this file's alone.
        .inspect_err(|_| {
            if started.elapsed() >= self.time {
                self.outage.note();
            }
        })?;
        replies.sort_by_key(|&(index, _)| index);

        for (_, Compiled { report, .. }) in &replies {
            let ignored = wavesmith_ir::Code::IgnoredFlag.name();
            if let Some(warning) = report.diagnostics.iter().find(|each| each.code == ignored) {
                return Cause::Flag("-mllvm".to_owned()).decline(&warning.message);
            }
            if report.refused {
                let errors = report.diagnostics.iter().filter(|each| each.severity == "error");
                let diagnostics =
                    errors.map(|each: &Diagnostic| printer::text(each, name)).collect();
                let declined = Cause::Refused.because("the server refused the device code");
                return Err(Declined { diagnostics, ..declined });
            }
        }
        let exchange = |(request, (_, reply))| Exchange { request, reply };
        Ok(requests.into_iter().zip(replies).map(exchange).collect())
    }
}

/// A local server that has had all of [`GREETING_TIME`] may be frozen, and is then replaced.
async fn greet(
    server: &ServerArguments,
    time: Duration,
) -> Result<(Client, GetCapabilitiesResponse), Declined> {
    let ask = || async {
        let client = Server::choose(server)?.connect_or_start().await?;
        let capabilities = client.capabilities().await?;
        Ok((client, capabilities))
    };
    let started = Instant::now();
    let greeting = within(time, ask()).await;
    if greeting.is_err()
        && started.elapsed() >= GREETING_TIME
        && let Ok(Server::Local(local)) = Server::choose(server)
    {
        // Even if it is not frozen now: another job may have just replaced it.
        local.end_if_frozen().await;
        return within(time, ask()).await;
    }
    greeting
}

async fn within<T>(
    time: Duration,
    call: impl Future<Output = Result<T, Error>>,
) -> Result<T, Declined> {
    match timeout(time, call).await {
        Ok(result) => result.map_err(|error| match error {
            Error::InvalidAccess(_)
            | Error::Handshake { .. }
            | Error::Server { code: Code::Unauthenticated, .. } => Cause::Denied.because(error),
            _ => Cause::Server.because(error),
        }),
        Err(_) => Cause::Server.decline(format!("the server did not answer within {time:?}")),
    }
}
