//! Where the shared store is. Its URL may hold a password, so no message quotes it.

use std::{
    convert::Infallible, fmt, fs::DirBuilder, os::unix::fs::DirBuilderExt, path::PathBuf,
    str::FromStr,
};

use anyhow::{Context, Result, anyhow, bail, ensure};
use opendal::{Operator, layers::HttpClientLayer, raw::HttpClient, services};
use percent_encoding::percent_decode_str;
use redis::{AsyncConnectionConfig, IntoConnectionInfo, RedisConnectionInfo, RedisResult};
use url::Url;

const SCHEMES: &str = "expected a redis://, rediss://, s3:// or file:// URL";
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
        let url = Url::parse(&url.0).context(SCHEMES)?;
        ensure!(url.fragment().is_none(), "a # in the URL must be written as %23");
        match url.scheme() {
            "redis" | "rediss" => redis(&url),
            "s3" => s3(&url),
            "file" => {
                ensure!(url.query().is_none(), "a file:// URL takes no parameters");
                let path = url.to_file_path();
                path.map(Self::Folder).map_err(|()| anyhow!("expected file:///ABSOLUTE/PATH"))
            }
            _ => bail!(SCHEMES),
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
                // Entries hold tenants' code. A folder that is there keeps its own mode.
                DirBuilder::new().recursive(true).mode(0o700).create(path)?;
                let partial = format!("{root}/partial");
                Operator::new(services::Fs::default().root(root).atomic_write_dir(&partial))?
                    .finish()
            }
        })
    }

    /// Connects once. OpenDAL's Redis client retries in silence for longer than a look-up waits,
    /// so a wrong password or an unknown certificate would be logged as no answer.
    pub async fn try_connection(&self) -> RedisResult<()> {
        let Self::Redis { endpoint, database, user, password } = self else { return Ok(()) };
        let mut login = RedisConnectionInfo::default().set_db((*database).into());
        if !user.is_empty() {
            login = login.set_username(user);
        }
        if !password.is_empty() {
            login = login.set_password(password);
        }
        let client = redis::Client::open(
            endpoint.as_str().into_connection_info()?.set_redis_settings(login),
        )?;
        // Without limits of its own, so that a slow start is the caller's to judge.
        let patient =
            AsyncConnectionConfig::new().set_connection_timeout(None).set_response_timeout(None);
        let mut connection = client.get_multiplexed_async_connection_with_config(&patient).await?;
        redis::cmd("PING").exec_async(&mut connection).await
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
