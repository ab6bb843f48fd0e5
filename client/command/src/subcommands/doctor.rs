//! What is installed, what is missing, and what to do about it.

use std::{env, fs, path::PathBuf, time::Duration};

use landlock::{AccessFs, CompatLevel, Compatible, Ruleset, RulesetAttr};
use tokio::time::timeout;
use wavesmith_client::{Client, LocalServer, Module, Request, proto::GetCapabilitiesResponse};

use crate::{
    exit::{Failure, Outcome},
    manual, output,
    render::escape,
    server::Server,
};

const PATIENCE: Duration = Duration::from_secs(20);
const TRIAL_GPU: &str = "gfx942";
const TRIAL: &str = "target triple = \"amdgcn-amd-amdhsa\"
define amdgpu_kernel void @trial(ptr addrspace(1) %out) {
  store i32 1, ptr addrspace(1) %out
  ret void
}";
const INSTALL: &str = "run `cargo install --locked --path .` in Wavesmith's source, which puts \
                       the programs side by side, or name a server with WAVESMITH_SERVER";

/// What was found, or what is wrong.
type Finding = Result<String, String>;

pub async fn run(server: &Server) -> Result<Outcome, Failure> {
    // A named server's programs, kernel and cache may be on another machine.
    if let Server::Local(local) = server {
        check_programs(local)?;
        let trusted = "or set WAVESMITH_ALLOW_UNSANDBOXED=true if all your modules are trusted";
        show("seccomp", seccomp(), &format!("use a kernel with CONFIG_SECCOMP_FILTER, {trusted}"))?;
        show("Landlock", landlock(), "use Linux 5.13 or later, with landlock in its lsm= list")?;
        show("cache folder", cache_folder(), "set WAVESMITH_CACHE_DIR to a folder of your own")?;
    }
    let outcome = check_server(server).await?;

    let clang = tool(&["clang-22", "clang"], "`wavesmith cc`");
    show("clang", clang, "install clang-22, or put ROCm's on PATH")?;
    let bundler = tool(&["clang-offload-bundler-22", "clang-offload-bundler"], "unpacking bundles");
    show("offload bundler", bundler, "install clang-tools-22, or put ROCm's on PATH")?;
    let verdict = if outcome == Outcome::Done { "works" } else { "does not work" };
    output::print(&format!("\nCompiling {verdict}.\n"))?;
    Ok(outcome)
}

fn show(subject: &str, finding: Finding, advice: &str) -> Result<(), Failure> {
    let (mark, text) = match finding {
        Ok(found) => ("ok", found),
        Err(fault) => ("missing", format!("{fault}\nto fix: {advice}")),
    };
    print(mark, subject, &text)
}

fn print(mark: &str, subject: &str, text: &str) -> Result<(), Failure> {
    let text = escape::text(text).replace('\n', &format!("\n{:32}", ""));
    output::print(&format!("{mark:9}{subject:23}{text}\n"))
}

fn check_programs(local: &LocalServer) -> Result<(), Failure> {
    let daemon = match local.program() {
        Ok(daemon) => daemon,
        Err(error) => return show("wavesmithd", Err(error.to_string()), INSTALL),
    };
    for name in ["wavesmithd", "wavesmith-llvm-worker", "wavesmith-link-worker"] {
        let path = if name == "wavesmithd" { daemon.clone() } else { daemon.with_file_name(name) };
        let found = which::which(&path).map(|path| path.display().to_string());
        show(name, found.map_err(|_| format!("{} is not a program", path.display())), INSTALL)?;
    }
    Ok(())
}

async fn check_server(server: &Server) -> Result<Outcome, Failure> {
    let (advice, restart) = match server {
        Server::Local(local) => {
            (format!("see {}", local.log_path().display()), "; then run `wavesmith stop`")
        }
        Server::Named(..) => (
            "check the address and your credentials, see that server's log, or unset \
             WAVESMITH_SERVER and --server to use a local one"
                .to_owned(),
            "; then restart that server",
        ),
    };
    let asked = async {
        let client = server.connect_or_start().await?;
        client.capabilities().await.map(|capabilities| (client, capabilities))
    };
    let answer = match timeout(PATIENCE, asked).await {
        Ok(answer) => answer.map_err(|error| error.to_string()),
        Err(_) => Err(format!("it did not answer within {} s", PATIENCE.as_secs())),
    };
    let (client, capabilities) = match answer {
        Ok(answer) => answer,
        Err(fault) => return show("server", Err(fault), &advice).map(|()| Outcome::Failed),
    };
    show("server", Ok(format!("{}, version {}", client.address(), capabilities.version)), "")?;
    check_capabilities(&capabilities, restart)?;

    let trial = trial(&client).await;
    let outcome = if trial.is_ok() { Outcome::Done } else { Outcome::Failed };
    show("trial compile", trial, &advice)?;
    Ok(outcome)
}

fn check_capabilities(server: &GetCapabilitiesResponse, restart: &str) -> Result<(), Failure> {
    let newest = server.newest_supported_llvm;
    if server.engines.iter().all(|engine| engine.major < newest) {
        let need = "it mends faults of older LLVMs, and current Triton and the latest GPUs need it";
        let advice = "run scripts/install-llvm in Wavesmith's source, or the package's \
                      wavesmith-install-llvm, or name the library with WAVESMITH_LLVM_LIBRARY";
        show(&format!("LLVM {newest}"), Err(need.to_owned()), &format!("{advice}{restart}"))?;
    }
    for (index, engine) in server.engines.iter().enumerate() {
        let role = if index == 0 { ", the default engine" } else { "" };
        let found = format!("{}{role}\n{}\n{}", engine.version, engine.library, engine.reason);
        // An older server tells neither the library nor the reason.
        show(&format!("LLVM {}", engine.major), Ok(found.trim_end().to_owned()), "")?;
    }
    for engine in &server.rocm_engines {
        let found = format!("{}\n{}", engine.version, engine.library);
        show(&format!("ROCm's LLVM {}", engine.major), Ok(found), "")?;
    }
    for unused in &server.unused_libraries {
        let text = format!("{}\n{}", unused.library, unused.reason);
        print("unused", &format!("LLVM {}", unused.major), &text)?;
    }
    if let Some(engine) = server.engines.first() {
        let faults: Vec<_> = manual::remaining_faults(engine.major).collect();
        print("note", &format!("faults of LLVM {}", engine.major), &faults.join("\n"))?;
    }
    let libraries = match server.device_libraries.as_slice() {
        [] => Err("modules that call __ocml_* or __ockl_* need them".to_owned()),
        names => Ok(names.join(" ")),
    };
    let advice = "install rocm-device-libs, and set WAVESMITH_DEVICE_LIBS to the folder of ocml.bc";
    show("device libraries", libraries, &format!("{advice}{restart}"))
}

async fn trial(client: &Client) -> Finding {
    let mut request = Request::new(Module::new("trial.ll", TRIAL), TRIAL_GPU);
    // A hit would say nothing about the workers.
    request.options.no_cache = true;
    request.options.timeout_ms = PATIENCE.as_millis() as u32;
    let compiled = client.compile(&request).await.map_err(|error| error.to_string())?;
    if compiled.report.refused {
        let messages = compiled.report.diagnostics.into_iter().map(|each| each.message);
        return Err(messages.collect::<Vec<_>>().join("\n"));
    }
    Ok(format!("{} bytes for {TRIAL_GPU}", compiled.output.len()))
}

fn seccomp() -> Finding {
    let status = fs::read_to_string("/proc/self/status").map_err(|error| error.to_string())?;
    match status.lines().any(|line| line.starts_with("Seccomp:")) {
        true => Ok("the kernel has it".to_owned()),
        false => Err("without it, the server does not start".to_owned()),
    }
}

/// Making a ruleset confines nothing until it is applied.
fn landlock() -> Finding {
    let ruleset = Ruleset::default().set_compatibility(CompatLevel::HardRequirement);
    match ruleset.handle_access(AccessFs::ReadFile).and_then(Ruleset::create) {
        Ok(_) => Ok("the kernel has it".to_owned()),
        Err(_) => Err("without it, the workers' sandbox is incomplete".to_owned()),
    }
}

fn cache_folder() -> Finding {
    let named = env::var_os("WAVESMITH_CACHE_DIR").filter(|path| !path.is_empty());
    let folder = named.map(PathBuf::from).or_else(|| Some(dirs::cache_dir()?.join("wavesmith")));
    // The local server runs in the root folder.
    let folder = PathBuf::from("/").join(folder.ok_or("you have no home folder")?);
    // The server makes the folders that are absent.
    let nearest = folder.ancestors().find(|path| path.exists()).unwrap_or(&folder);
    match tempfile::tempfile_in(nearest) {
        Ok(_) => Ok(folder.display().to_string()),
        Err(error) => Err(format!("cannot write to {}: {}", folder.display(), error.kind())),
    }
}

fn tool(names: &[&str], purpose: &str) -> Finding {
    let path = names.iter().find_map(|name| which::which(name).ok());
    path.map(|path| path.display().to_string()).ok_or_else(|| format!("optional, for {purpose}"))
}
