//! The link of relocatable device code (`-fgpu-rdc`).
//!
//! The driver runs as typed, and so unbundles, searches archives and embeds the result in its own
//! way. Only for lld does it find a stand-in. The user's lld then resolves the symbols and joins the
//! bitcode without optimising it, and the server does the rest.

use std::{
    env,
    ffi::{OsStr, OsString},
    fs, io,
    os::unix::{ffi::OsStrExt, process::ExitStatusExt},
    path::PathBuf,
    process::ExitCode,
};

use object::read::archive::ArchiveFile;
use tokio::{
    io::{AsyncReadExt, AsyncWriteExt},
    net::{UnixListener, UnixStream},
    process::Command,
};

use super::{
    ccache,
    declined::{Cause, Declined},
    driver::{self, Job},
    linker::{Link, is_for_gpu},
    remote::{Exchange, Remote},
    stand_in::{self, Verdict},
    tell, warnings,
    words::Words,
};
use crate::{arguments::ServerArguments, output::print_error};

const SEARCH_PATH: &str = "COMPILER_PATH";

pub async fn link(
    server: &ServerArguments,
    compiler: &OsStr,
    flags: &[OsString],
    words: &Words,
) -> Result<ExitCode, Declined> {
    let output = words.output().unwrap_or("a.out".as_ref());
    tell::forget_report(output);
    let listing = driver::ask(compiler, flags, words).await?;
    let (name, lld) = find_lld(&listing.jobs)?;
    let remote = Remote::connect(server, &listing.clang).await?;

    let folder = tempfile::tempdir().map_err(unusable)?;
    let socket = stand_in::install(folder.path(), name, &lld).map_err(unusable)?;
    let listener = UnixListener::bind(socket).map_err(unusable)?;
    let mut search = folder.path().as_os_str().to_owned();
    search
        .extend(env::var_os(SEARCH_PATH).iter().flat_map(|more| [":".as_ref(), more.as_os_str()]));
    let mut command = Command::new(compiler);
    command.args(flags).env(SEARCH_PATH, search).env_remove(ccache::PREFIX_VARIABLE);
    let mut driver = command.spawn().map_err(unusable)?;

    let name = output.to_string_lossy();
    let mut links =
        Links { remote, lld, name: &name, exchanges: Vec::new(), declined: None, failure: None };
    let status = loop {
        tokio::select! {
            status = driver.wait() => break status.map_err(unusable)?,
            Ok((stand_in, _)) = listener.accept() => drop(links.serve(stand_in).await),
        }
    };
    if status.success() && links.declined.is_none() {
        match links.exchanges.is_empty() {
            true => _ = tell::of_fall_back(&Cause::OtherJob.because("no device code was linked")),
            false => tell::of_job(&name, output, links.exchanges, false),
        }
    }
    // As a shell would.
    let status = status.code().or(status.signal().map(|signal| 128 + signal)).unwrap_or(1);
    Ok(ExitCode::from(links.failure.unwrap_or(status as u8)))
}

/// The name that the driver looks for, and what it finds.
fn find_lld(jobs: &[Job]) -> Result<(&'static str, PathBuf), Declined> {
    let [old, new] = stand_in::NAMES;
    let of_old = || {
        Some((old, which::which(&jobs.iter().find(|it| is_for_gpu(&it.arguments))?.program).ok()?))
    };
    let of_new = || {
        let wrapper = which::which(&jobs.iter().find(|it| it.is("clang-linker-wrapper"))?.program);
        let beside = wrapper.and_then(|wrapper| which::which(wrapper.with_file_name(new)));
        Some((new, beside.or_else(|_| which::which(new)).ok()?))
    };
    of_old()
        .or_else(of_new)
        .ok_or_else(|| Cause::OtherJob.because("the driver links no device code"))
}

/// The links of one command, one for each GPU.
struct Links<'a> {
    remote: Remote,
    lld: PathBuf,
    name: &'a str,
    exchanges: Vec<Exchange>,
    /// After one has been declined, so are the rest.
    declined: Option<Verdict>,
    failure: Option<u8>,
}

impl Links<'_> {
    async fn serve(&mut self, mut stand_in: UnixStream) -> io::Result<()> {
        let mut bytes = Vec::new();
        stand_in.read_to_end(&mut bytes).await?;
        let words = bytes.strip_suffix(b"\0").unwrap_or_default().split(|&byte| byte == 0);
        let words = Words::new(&Vec::from_iter(words.map(|it| OsStr::from_bytes(it).to_owned())));
        let verdict = match self.declined {
            // The host's code may be linked by lld too.
            _ if !is_for_gpu(&words.0) => Verdict::Declined,
            Some(verdict) => verdict,
            None => match self.link(words.0).await {
                Ok(()) => Verdict::Linked,
                Err(declined) => {
                    self.failure = tell::of_fall_back(&declined);
                    let verdict = self.failure.map_or(Verdict::Declined, |_| Verdict::Failed);
                    *self.declined.insert(verdict)
                }
            },
        };
        stand_in.write_all(&[verdict as u8]).await
    }

    async fn link(&mut self, arguments: Vec<String>) -> Result<(), Declined> {
        let lld = Job { program: self.lld.to_string_lossy().into_owned(), arguments };
        let Link { back_end, inputs, output } = Link::new(&lld.arguments)?;
        self.remote.check(&back_end)?;
        if let Some(input) = inputs.iter().find(|input| !is_only_bitcode(input)) {
            return Cause::OtherJob.decline(format!("{input} holds more than bitcode"));
        }
        let flags =
            ["--lto-newpm-passes=no-op-module", "--lto-partitions=1", "--plugin-opt=emit-llvm"];
        let joined = lld.with(&flags).run(b"").await?;
        let module = fs::read(output).ok().filter(|it| joined.status.success() && is_bitcode(it));
        let Some(module) = module else {
            return Cause::OtherJob.decline("lld does not join the device code");
        };
        let exchange = self
            .remote
            .compile(self.name, self.name.as_ref(), [(&back_end, module)])
            .await?
            .remove(0);
        fs::write(output, &exchange.reply.output).map_err(unusable)?;
        print_error(&String::from_utf8_lossy(&joined.stderr));
        print_error(&warnings::text(&warnings::chosen(None, &exchange.reply)?, self.name));
        self.exchanges.push(exchange);
        Ok(())
    }
}

/// lld would leave machine code out of the module. An object without code for this GPU gives an empty file.
fn is_only_bitcode(path: &str) -> bool {
    let Ok(bytes) = fs::read(path) else { return false };
    let is_fit = |bytes: &[u8]| bytes.is_empty() || is_bitcode(bytes);
    match ArchiveFile::parse(&*bytes) {
        Ok(archive) if !archive.is_thin() => {
            archive.members().all(|member| member.and_then(|it| it.data(&*bytes)).is_ok_and(is_fit))
        }
        _ => is_fit(&bytes),
    }
}

fn is_bitcode(bytes: &[u8]) -> bool {
    bytes.starts_with(b"BC\xC0\xDE")
}

fn unusable(error: io::Error) -> Declined {
    Cause::Files.because(format!("cannot stand in for the linker: {error}"))
}
