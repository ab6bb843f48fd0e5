//! The launcher's settings.

use std::{env, path::PathBuf, time::Duration};

use bytesize::ByteSize;

use super::declined::{Cause, Declined};

const DEFAULT_TIME: Duration = Duration::from_secs(600);
const DEFAULT_CACHE: ByteSize = ByteSize::gib(2);

#[derive(Clone, Copy, PartialEq)]
pub enum Reports {
    Brief,
    Detailed,
}

pub fn is_strict() -> bool {
    is_set("WAVESMITH_STRICT")
}

pub fn is_verbose() -> bool {
    is_set("WAVESMITH_VERBOSE")
}

pub fn reports() -> Option<Reports> {
    const NAME: &str = "WAVESMITH_REPORTS";
    match value(NAME)?.as_str() {
        "details" => Some(Reports::Detailed),
        _ => is_set(NAME).then_some(Reports::Brief),
    }
}

pub fn time_limit() -> Result<Duration, Declined> {
    const NAME: &str = "WAVESMITH_CC_TIMEOUT";
    let Some(text) = value(NAME) else { return Ok(DEFAULT_TIME) };
    let time = text.parse().ok().and_then(|seconds| Duration::try_from_secs_f64(seconds).ok());
    time.ok_or_else(|| Cause::Server.because(format!("{NAME} is not a number of seconds")))
}

pub fn cache_bytes() -> Result<u64, String> {
    const NAME: &str = "WAVESMITH_CC_CACHE";
    let size = value(NAME).map_or(Ok(DEFAULT_CACHE), |text| text.parse());
    size.map(|size| size.0).map_err(|_| format!("{NAME} is not a size, such as 2GiB"))
}

/// Where the launcher keeps all that it remembers.
pub fn folder() -> Option<PathBuf> {
    let named = env::var_os("WAVESMITH_CACHE_DIR").filter(|folder| !folder.is_empty());
    let cache = named.map(PathBuf::from).or_else(|| Some(dirs::cache_dir()?.join("wavesmith")));
    Some(cache?.join("launcher"))
}

fn is_set(name: &str) -> bool {
    value(name).is_some_and(|value| ["1", "true", "yes", "on"].contains(&&*value.to_lowercase()))
}

fn value(name: &str) -> Option<String> {
    let value = env::var_os(name).filter(|value| !value.is_empty())?;
    Some(value.to_string_lossy().into_owned())
}
