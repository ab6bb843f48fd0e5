//! The `[tenants.NAME]` tables of the TOML file.

use std::{
    collections::HashMap,
    num::{NonZeroU32, NonZeroUsize},
    path::Path,
};

use anyhow::{Context, Result, anyhow, bail, ensure};
use bytesize::ByteSize;
use serde::Deserialize;
use toml::Value;

use super::tokens::Tokens;

const MAX_NAME_BYTES: usize = 64;

#[derive(Clone, Debug)]
pub struct TenantConfig {
    pub name: String,
    pub tokens: Tokens,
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
        for token in tokens.digests() {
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

    let tokens = Tokens::load(&mut table, folder)?;
    let limits: TenantLimits = table.try_into().map_err(|error: toml::de::Error| {
        let message = error.to_string().trim().replace('\n', " ");
        anyhow!(message.replace("expected one of ", "expected one of `tokens`, `token-file`, "))
    })?;

    tokens.check()?;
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
    Ok(TenantConfig { name: name.to_owned(), tokens, limits })
}
