//! Where the shared store is. Its URL may hold a password, so no message quotes it.

use std::{convert::Infallible, fmt, path::PathBuf, str::FromStr};

use anyhow::{Context, Result, anyhow, bail, ensure};
use opendal::{Operator, layers::HttpClientLayer, raw::HttpClient, services};
use percent_encoding::percent_decode_str;
use url::Url;

const REDIS_CONNECTIONS: usize = 32;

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

#[derive(Clone)]
pub(super) enum Location {
    Redis { endpoint: String, database: u32, user: String, password: String },
    S3 { bucket: String, prefix: String, endpoint: String, region: String, keys: Keys },
    Folder(PathBuf),
}

#[derive(Clone)]
pub(super) struct Keys {
    id: String,
    secret: String,
    /// Empty unless the keys are temporary.
    token: String,
}

impl Location {
    pub fn parse(url: &SharedUrl) -> Result<Self> {
        let url = Url::parse(&url.0).context("expected a redis://, s3:// or file:// URL")?;
        ensure!(url.fragment().is_none(), "a # in the URL must be written as %23");
        match url.scheme() {
            "redis" => redis(&url),
            "s3" => s3(&url),
            "file" => {
                ensure!(url.query().is_none(), "a file:// URL takes no parameters");
                let path = url.to_file_path();
                path.map(Self::Folder).map_err(|()| anyhow!("expected file:///ABSOLUTE/PATH"))
            }
            _ => bail!("expected a redis://, s3:// or file:// URL"),
        }
    }

    /// This blocks while it makes a folder. It opens no connection.
    pub fn operator(&self, http: reqwest::Client) -> Result<Operator> {
        Ok(match self {
            Self::Redis { endpoint, database, user, password } => {
                let redis = services::Redis::default()
                    .endpoint(endpoint)
                    .db((*database).into())
                    .username(user)
                    .password(password)
                    .root("wavesmith")
                    .connection_pool_max_size(REDIS_CONNECTIONS);
                Operator::new(redis)?.finish()
            }
            Self::S3 { bucket, prefix, endpoint, region, keys } => {
                let s3 = services::S3::default()
                    .bucket(bucket)
                    .root(prefix)
                    .endpoint(endpoint)
                    .region(region)
                    .access_key_id(&keys.id)
                    .secret_access_key(&keys.secret)
                    .session_token(&keys.token)
                    .disable_config_load()
                    .disable_ec2_metadata();
                Operator::new(s3)?.layer(HttpClientLayer::new(HttpClient::with(http))).finish()
            }
            Self::Folder(path) => {
                let root = path.to_str().context("the folder's name is not UTF-8")?;
                let partial = format!("{root}/partial");
                Operator::new(services::Fs::default().root(root).atomic_write_dir(&partial))?
                    .finish()
            }
        })
    }

    /// A store's error may repeat what it was sent.
    pub fn without_secrets(&self, text: String) -> String {
        let secrets = match self {
            Self::Redis { password, .. } => vec![password],
            Self::S3 { keys, .. } => vec![&keys.token, &keys.secret, &keys.id],
            Self::Folder(_) => vec![],
        };
        let secrets = secrets.into_iter().filter(|secret| !secret.is_empty());
        secrets.fold(text, |text, secret| text.replace(secret, "***"))
    }
}

fn redis(url: &Url) -> Result<Location> {
    const FORM: &str = "expected redis://[[USER]:PASSWORD@]HOST[:PORT][/DATABASE]";
    ensure!(url.query().is_none(), FORM);
    let host = url.host_str().context(FORM)?;
    let database = match url.path().trim_start_matches('/') {
        "" => 0,
        number => number.parse().context(FORM)?,
    };
    let (user, password) = (decode(url.username())?, decode(url.password().unwrap_or_default())?);
    ensure!(user.is_empty() || !password.is_empty(), FORM);
    let endpoint = format!("tcp://{host}:{}", url.port().unwrap_or(6379));
    Ok(Location::Redis { endpoint, database, user, password })
}

fn s3(url: &Url) -> Result<Location> {
    const FORM: &str = "expected s3://[KEY:SECRET@]BUCKET[/PREFIX][?endpoint=URL&region=NAME]";
    let bucket = url.host_str().filter(|_| url.port().is_none()).context(FORM)?.to_owned();
    let (mut endpoint, mut region) = (String::new(), "us-east-1".to_owned());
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
            _ => bail!(FORM),
        }
    }
    let variable = |name| std::env::var(name).unwrap_or_default();
    let keys = match (url.username(), url.password()) {
        ("", None) => Keys {
            id: variable("AWS_ACCESS_KEY_ID"),
            secret: variable("AWS_SECRET_ACCESS_KEY"),
            token: variable("AWS_SESSION_TOKEN"),
        },
        (id, secret) => Keys {
            id: decode(id)?,
            secret: decode(secret.unwrap_or_default())?,
            token: String::new(),
        },
    };
    // Without both, OpenDAL would go on to look for keys elsewhere.
    ensure!(
        !keys.id.is_empty() && !keys.secret.is_empty(),
        "S3 needs keys: set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, or give \
         s3://KEY:SECRET@BUCKET"
    );
    Ok(Location::S3 { bucket, prefix: decode(url.path())?, endpoint, region, keys })
}

fn decode(part: &str) -> Result<String> {
    Ok(percent_decode_str(part).decode_utf8().context("the URL is not UTF-8")?.into_owned())
}
