//! The `[tenants.NAME]` tables of the TOML file.

use std::{
    collections::HashMap,
    num::{NonZeroU32, NonZeroUsize},
    path::{Path, PathBuf},
};

use anyhow::{Context, Result, anyhow, bail, ensure};
use bytesize::ByteSize;
use serde::Deserialize;
use toml::Value;

/// Short enough for any generator of secrets, and too long to be guessed over a network.
const MIN_TOKEN_BYTES: usize = 16;
const MAX_NAME_BYTES: usize = 64;

#[derive(Clone, Debug)]
pub struct TenantConfig {
    pub name: String,
    pub tokens: Vec<TokenDigest>,
    pub limits: TenantLimits,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(deny_unknown_fields, rename_all = "kebab-case")]
pub struct TenantLimits {
    pub requests_per_second: Option<f64>,
    pub burst: Option<NonZeroU32>,
    pub queue_length: Option<NonZeroUsize>,
    pub queue_bytes: Option<ByteSize>,
    pub workers: Option<NonZeroUsize>,
    #[serde(default)]
    pub allow_client_stores: bool,
}

/// The server keeps only this of a token, so the time of a look-up tells nothing about one.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct TokenDigest(blake3::Hash);

impl TokenDigest {
    pub fn of(token: &[u8]) -> Self {
        Self(blake3::hash(token))
    }
}

pub fn parse_all(tenants: Value, folder: &Path) -> Result<Vec<TenantConfig>> {
    let tenants = match tenants {
        Value::Table(tenants) if !tenants.is_empty() => tenants,
        _ => bail!("`tenants` must hold tables such as [tenants.NAME]"),
    };
    let parse = |(name, table): (String, Value)| {
        parse(&name, table, folder).with_context(|| format!("in [tenants.{}]", name.escape_debug()))
    };
    let tenants: Vec<_> = tenants.into_iter().map(parse).collect::<Result<_>>()?;
    let mut owners = HashMap::new();
    for TenantConfig { name, tokens, .. } in &tenants {
        for token in tokens {
            let owner = *owners.entry(token).or_insert(name);
            ensure!(owner == name, "the tenants {owner} and {name} have a token in common");
        }
    }
    Ok(tenants)
}

fn parse(name: &str, table: Value, folder: &Path) -> Result<TenantConfig> {
    // It goes into logs, metrics and paths.
    let is_plain = |byte: u8| byte.is_ascii_alphanumeric() || b"-_".contains(&byte);
    ensure!(
        (1..=MAX_NAME_BYTES).contains(&name.len()) && name.bytes().all(is_plain),
        "a tenant's name is 1 to {MAX_NAME_BYTES} letters, digits, - and _"
    );
    let Value::Table(mut table) = table else { bail!("expected a table") };

    let mut tokens: Vec<String> = match table.remove("tokens") {
        // serde's own message would quote the value.
        Some(list) => list.try_into().ok().context("`tokens` must be a list of strings")?,
        None => Vec::new(),
    };
    if let Some(path) = table.remove("token-file") {
        let path: PathBuf = path.try_into().ok().context("`token-file` must be a path")?;
        let path = folder.join(path);
        let text = std::fs::read_to_string(&path)
            .with_context(|| format!("cannot read the `token-file` {}", path.display()))?;
        let lines = text.trim_start_matches('\u{feff}').lines().map(str::trim);
        tokens.extend(
            lines.filter(|line| !line.is_empty() && !line.starts_with('#')).map(str::to_owned),
        );
    }
    let limits: TenantLimits = table.try_into().map_err(|error: toml::de::Error| {
        let message = error.to_string().trim().replace('\n', " ");
        anyhow!(message.replace("expected one of ", "expected one of `tokens`, `token-file`, "))
    })?;

    ensure!(!tokens.is_empty(), "it has no token: set `tokens`, or `token-file` with one a line");
    let is_sound = |token: &String| {
        token.len() >= MIN_TOKEN_BYTES
            && !token.starts_with('#')
            && token.bytes().all(|byte| byte.is_ascii_graphic())
    };
    ensure!(
        tokens.iter().all(is_sound),
        "a token is at least {MIN_TOKEN_BYTES} ASCII characters, with no space among them and no # first"
    );
    ensure!(
        limits.requests_per_second.is_none_or(|rate| (0.001..=1e6).contains(&rate)),
        "`requests-per-second` must be from 0.001 to 1,000,000"
    );
    ensure!(
        limits.burst.is_none() || limits.requests_per_second.is_some(),
        "`burst` needs `requests-per-second`"
    );
    ensure!(
        limits.burst.is_none_or(|burst| burst.get() <= 1_000_000),
        "`burst` must be at most 1,000,000"
    );
    let tokens = tokens.iter().map(|token| TokenDigest::of(token.as_bytes())).collect();
    Ok(TenantConfig { name: name.to_owned(), tokens, limits })
}
