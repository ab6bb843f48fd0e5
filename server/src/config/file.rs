//! The TOML file. Its keys are the flags' names, and their values go through the flags' parsers.
//!
//! The file may hold tokens and passwords, so no message quotes a line of it.

use std::{ffi::OsString, path::Path};

use anyhow::{Context, Result, anyhow, bail};
use clap::{
    Arg, ArgAction, ArgMatches, Command,
    error::{ContextKind, ErrorKind},
    parser::ValueSource,
};
use toml::{Table, Value};

use super::tenant::{self, TenantConfig};

/// These say what to do, and are no settings.
const ONLY_FLAGS: [&str; 3] = ["config", "check-config", "replay"];

pub struct File {
    /// Its settings as flags, without those that the command line or the environment gives.
    pub arguments: Vec<OsString>,
    pub tenants: Vec<TenantConfig>,
}

pub fn read(path: &Path, command: &Command, given: &ArgMatches) -> Result<File> {
    let text = std::fs::read_to_string(path)?;
    let mut table: Table = text.parse().map_err(|error: toml::de::Error| {
        let start = error.span().map_or(0, |span| span.start);
        let line = 1 + text.bytes().take(start).filter(|&byte| byte == b'\n').count();
        anyhow!("line {line}: {}", error.message())
    })?;
    let folder = path.parent().unwrap_or(path);
    let tenants = table.remove("tenants").map(|tenants| tenant::parse_all(tenants, folder));

    let mut arguments = Vec::new();
    for (key, value) in &table {
        let is_named = |flag: &&Arg| flag.get_long() == Some(key) && !ONLY_FLAGS.contains(&&**key);
        let flag = command.get_arguments().find(is_named).ok_or_else(|| unknown(command, key))?;
        let words = as_flags(flag, key, value, folder).and_then(|words| check(command, words));
        let words = words.with_context(|| format!("bad value for `{key}`"))?;
        let source = given.value_source(flag.get_id().as_str());
        if matches!(source, None | Some(ValueSource::DefaultValue)) {
            arguments.extend(words);
        }
    }
    Ok(File { arguments, tenants: tenants.transpose()?.unwrap_or_default() })
}

fn as_flags(flag: &Arg, key: &str, value: &Value, folder: &Path) -> Result<Vec<OsString>> {
    let names = flag.get_value_names().unwrap_or_default();
    let is_path = names.iter().any(|name| matches!(name.as_str(), "DIR" | "FILE" | "PATH"));
    let one = |value: &Value| {
        let mut word = OsString::from(format!("--{key}="));
        match value {
            Value::String(path) if is_path => word.push(folder.join(path)),
            Value::String(socket) if key == "listen" && socket.starts_with("unix:") => {
                word.push("unix:");
                word.push(folder.join(&socket["unix:".len()..]));
            }
            Value::String(text) => word.push(text),
            Value::Integer(number) if !is_path => word.push(number.to_string()),
            Value::Float(number) if !is_path => word.push(number.to_string()),
            other => bail!("it cannot be a TOML {}", other.type_str()),
        }
        Ok(word)
    };
    match (flag.get_action(), value) {
        (ArgAction::SetTrue, Value::Boolean(on)) => {
            Ok(on.then(|| format!("--{key}").into()).into_iter().collect())
        }
        (ArgAction::SetTrue, _) => bail!("expected true or false"),
        (_, Value::Array(values)) if values.is_empty() && key == "listen" => bail!("it is empty"),
        (ArgAction::Append, Value::Array(values)) => values.iter().map(one).collect(),
        _ => Ok(vec![one(value)?]),
    }
}

/// A value is checked even where a flag overrides it, or the fault would show on some later day.
fn check(command: &Command, words: Vec<OsString>) -> Result<Vec<OsString>> {
    let Err(error) = command.clone().no_binary_name(true).try_get_matches_from(&words) else {
        return Ok(words);
    };
    match (std::error::Error::source(&error), error.get(ContextKind::ValidValue)) {
        (Some(cause), _) => bail!("{cause}"),
        (None, Some(valid)) if !valid.to_string().is_empty() => bail!("expected one of {valid}"),
        (None, _) => bail!("{}", error.kind()),
    }
}

fn unknown(command: &Command, key: &str) -> anyhow::Error {
    let parsed = command.clone().no_binary_name(true).try_get_matches_from([format!("--{key}")]);
    let error = parsed.err().filter(|error| error.kind() == ErrorKind::UnknownArgument);
    let similar = error.and_then(|error| Some(error.get(ContextKind::SuggestedArg)?.to_string()));
    let key = key.escape_debug();
    match similar {
        Some(flag) => anyhow!("unknown key `{key}`; is `{}` meant?", flag.trim_start_matches('-')),
        None => anyhow!("unknown key `{key}`"),
    }
}
