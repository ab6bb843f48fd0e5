//! Where the shared store is. Its URL may hold a password, so no message quotes it.

use std::{convert::Infallible, fmt, path::PathBuf, str::FromStr};

use anyhow::{Context, Result, anyhow, bail, ensure};
use percent_encoding::percent_decode_str;
use url::Url;

use super::credentials::Credentials;

const SCHEMES: &str = "expected a redis://, rediss://, s3:// or file:// URL";

/// The flag as typed. It is checked later, because clap quotes a value that it rejects.
#[derive(Clone)]
pub struct SharedUrl(String);

impl FromStr for SharedUrl {
    type Err = Infallible;

    fn from_str(text: &str) -> Result<Self, Infallible> {
        Ok(Self(text.to_owned()))
    }
}

impl fmt::Debug for SharedUrl {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("SharedUrl(..)")
    }
}

pub(super) enum Location {
    Redis(Server),
    Objects(Place),
}

pub(super) struct Server {
    pub endpoint: String,
    pub database: u32,
    pub user: String,
    pub password: String,
}

#[derive(Clone)]
pub(super) enum Place {
    S3 {
        bucket: String,
        prefix: String,
        endpoint: String,
        region: String,
        credentials: Credentials,
    },
    Folder(PathBuf),
}

impl Location {
    pub fn parse(url: &SharedUrl) -> Result<Self> {
        let url = Url::parse(&url.0).context(SCHEMES)?;
        ensure!(url.fragment().is_none(), "a # in the URL must be written as %23");
        match url.scheme() {
            "redis" | "rediss" => redis(&url),
            "s3" => s3(&url),
            "file" => {
                ensure!(url.query().is_none(), "a file:// URL takes no parameters");
                let path =
                    url.to_file_path().map_err(|()| anyhow!("expected file:///ABSOLUTE/PATH"))?;
                Ok(Self::Objects(Place::Folder(path)))
            }
            _ => bail!(SCHEMES),
        }
    }

    /// A store's error may repeat what it was sent.
    pub fn without_secrets(&self, text: String) -> String {
        let secrets = match self {
            Self::Redis(server) => vec![&server.password],
            Self::Objects(Place::S3 {
                credentials: Credentials::Keys { id, secret, token },
                ..
            }) => vec![token, secret, id],
            Self::Objects(_) => vec![],
        };
        let secrets = secrets.into_iter().filter(|secret| !secret.is_empty());
        secrets.fold(text, |text, secret| text.replace(secret, "***"))
    }
}

fn redis(url: &Url) -> Result<Location> {
    const FORM: &str = "expected redis[s]://[[USER]:PASSWORD@]HOST[:PORT][/DATABASE]";
    ensure!(url.query().is_none(), FORM);
    let host = url.host_str().context(FORM)?;
    let database = match url.path().trim_start_matches('/') {
        "" => 0,
        number => number.parse().context(FORM)?,
    };
    let (user, password) = (decode(url.username())?, decode(url.password().unwrap_or_default())?);
    ensure!(user.is_empty() || !password.is_empty(), FORM);
    let endpoint = format!("{}://{host}:{}", url.scheme(), url.port().unwrap_or(6379));
    Ok(Location::Redis(Server { endpoint, database, user, password }))
}

fn s3(url: &Url) -> Result<Location> {
    const FORM: &str =
        "expected s3://[KEY:SECRET@]BUCKET[/PREFIX][?endpoint=URL&region=NAME&credentials=SOURCE]";
    let bucket = url.host_str().filter(|_| url.port().is_none()).context(FORM)?.to_owned();
    let (mut endpoint, mut region) = (String::new(), "us-east-1".to_owned());
    let mut source = None;
    for (name, value) in url.query_pairs() {
        match &*name {
            "endpoint" => {
                let is_plain = |url: Url| {
                    matches!(url.scheme(), "http" | "https")
                        && !url.authority().contains('@')
                        && url.query().is_none()
                };
                ensure!(
                    Url::parse(&value).is_ok_and(is_plain),
                    "the endpoint must be http://HOST[:PORT] or https://HOST[:PORT]"
                );
                endpoint = value.into_owned();
            }
            "region" if !value.is_empty() => region = value.into_owned(),
            "credentials" => source = Some(value),
            _ => bail!(FORM),
        }
    }
    let credentials = match (source, url.username(), url.password()) {
        (Some(source), "", None) => Credentials::named(&source)?,
        (Some(_), ..) => bail!("give either KEY:SECRET or credentials=SOURCE"),
        (None, "", None) => Credentials::keys_from_environment()?,
        (None, id, secret) => {
            Credentials::keys(decode(id)?, decode(secret.unwrap_or_default())?, String::new())?
        }
    };
    let prefix = decode(url.path())?;
    Ok(Location::Objects(Place::S3 { bucket, prefix, endpoint, region, credentials }))
}

fn decode(part: &str) -> Result<String> {
    Ok(percent_decode_str(part).decode_utf8().context("the URL is not UTF-8")?.into_owned())
}
