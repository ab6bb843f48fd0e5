//! `--replay`: compiles a reproducer again.

use std::path::Path;

use anyhow::{Result, ensure};
use bytesize::ByteSize;
use tokio_util::sync::CancellationToken;
use wavesmith_ir::{Code, settings::Goal};

use crate::{
    Config,
    compiler::{Answer, Compiler},
    grpc, reproducer,
    request::{CacheUse, Request},
    workers::Caller,
};

/// Prints the diagnostics, and fails if the module is refused or meets a fault of ours again.
pub async fn replay(config: Config, folder: &Path) -> Result<()> {
    let (record, sources) = reproducer::load(folder)?;
    let mut settings = record.settings;
    if settings.goal == Goal::Llvm {
        // IR is returned even if the code generator fails.
        settings.goal = Goal::Assembly;
    }
    // The file may have come from anybody, and some of LLVM's flags name files.
    settings.llvm_flags = crate::flags::canonical(&settings.llvm_flags)
        .map_err(|refusal| anyhow::anyhow!(printable(&refusal.message.to_string())))?;
    let request = Request {
        sources,
        settings,
        llvm_major: record.llvm_major,
        rocm_llvm: record.rocm_llvm,
        cache_use: CacheUse::Off,
        timeout: None,
        id: String::new(),
        caller: Caller::default(),
        variant: None,
        why: false,
    };

    let config = Config {
        shared_cache: None,
        disk_cache: ByteSize(0),
        reproducers: None,
        tenants: Vec::new(),
        ..config
    };
    let allow_unsandboxed = config.allow_unsandboxed;
    let compiler = Compiler::start(config, grpc::WIRE, &CancellationToken::new()).await?;
    compiler.toolchain.check_sandbox(allow_unsandboxed)?;
    let Answer::Reply(reply) = compiler.answer(request).await? else {
        unreachable!("no cache is in use, and every source has its bytes");
    };
    println!("Then, with LLVM {}:\n{}\n", printable(&record.llvm), printable(&record.failure));
    println!("Now, with LLVM {}:", reply.report.compiler.llvm);
    for diagnostic in reply
        .report
        .diagnostics
        .iter()
        .filter(|each| each.is_error() || each.code == Code::Internal)
    {
        println!("{}", printable(&diagnostic.to_string()));
    }
    ensure!(!reply.report.is_refused(), "the module is refused again");
    ensure!(reply.report.fault().is_none(), "the module compiles only at the second attempt");
    println!("It compiles.");
    Ok(())
}

/// Diagnostics quote the module, which must not reach a terminal as commands.
fn printable(text: &str) -> String {
    let escape = |character: char| match character {
        '\n' | '"' | '\'' | '\\' => character.to_string(),
        other => other.escape_debug().to_string(),
    };
    text.chars().map(escape).collect()
}
