//! What signs the calls to S3. There is one source, which the URL chooses: no other is tried.
//!
//! The signer asks its source again, and so reads a token's file again, two minutes before the
//! credentials expire.

use anyhow::{Context as _, Result, bail, ensure};
use bytes::Bytes;
use http::{Request, Response, Uri};
use opendal::raw::HttpClient;
use reqsign_aws_v4::{
    AssumeRoleWithWebIdentityCredentialProvider, Credential, ECSCredentialProvider,
    StaticCredentialProvider,
};
use reqsign_core::{Context, HttpSend, ProvideCredential, ProvideCredentialChain};

#[derive(Clone)]
pub(super) enum Credentials {
    /// `token` is empty unless the keys are temporary.
    Keys {
        id: String,
        secret: String,
        token: String,
    },
    /// `sts` replaces Amazon's endpoint.
    WebIdentity {
        sts: Option<Uri>,
    },
    Container,
}

impl Credentials {
    pub fn keys(id: String, secret: String, token: String) -> Result<Self> {
        ensure!(
            !id.is_empty() && !secret.is_empty(),
            "S3 needs keys: set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, give \
             s3://KEY:SECRET@BUCKET, or add credentials=web-identity or credentials=container"
        );
        Ok(Self::Keys { id, secret, token })
    }

    pub fn keys_from_environment() -> Result<Self> {
        let [id, secret, token] =
            ["AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY", "AWS_SESSION_TOKEN"]
                .map(|name| variable(name).unwrap_or_default());
        Self::keys(id, secret, token)
    }

    /// By the value of the URL's `credentials`.
    pub fn named(source: &str) -> Result<Self> {
        let is_set = |name| variable(name).is_some();
        match source {
            "web-identity" => {
                ensure!(
                    is_set("AWS_ROLE_ARN") && is_set("AWS_WEB_IDENTITY_TOKEN_FILE"),
                    "credentials=web-identity needs AWS_ROLE_ARN and AWS_WEB_IDENTITY_TOKEN_FILE"
                );
                let parse = |text: String| {
                    let is_http = |uri: &Uri| matches!(uri.scheme_str(), Some("http" | "https"));
                    let uri = text.parse().ok().filter(is_http);
                    uri.context("AWS_ENDPOINT_URL_STS must be an http:// or https:// URL")
                };
                let sts = variable("AWS_ENDPOINT_URL_STS").map(parse).transpose()?;
                Ok(Self::WebIdentity { sts })
            }
            "container" => {
                ensure!(
                    is_set("AWS_CONTAINER_CREDENTIALS_FULL_URI")
                        || is_set("AWS_CONTAINER_CREDENTIALS_RELATIVE_URI"),
                    "credentials=container needs AWS_CONTAINER_CREDENTIALS_FULL_URI or \
                     AWS_CONTAINER_CREDENTIALS_RELATIVE_URI"
                );
                Ok(Self::Container)
            }
            _ => bail!("expected credentials=web-identity or credentials=container"),
        }
    }

    pub fn chain(&self, region: &str, http: HttpClient) -> ProvideCredentialChain<Credential> {
        let chain = ProvideCredentialChain::new();
        match self {
            Self::Keys { id, secret, token } => {
                let keys = StaticCredentialProvider::new(id, secret);
                chain.push(if token.is_empty() { keys } else { keys.with_session_token(token) })
            }
            Self::WebIdentity { sts } => {
                let session = variable("AWS_ROLE_SESSION_NAME");
                let provider = AssumeRoleWithWebIdentityCredentialProvider::new()
                    .with_role_session_name(session.unwrap_or_else(|| "wavesmith".into()))
                    .with_region(variable("AWS_REGION").unwrap_or_else(|| region.into()))
                    .with_regional_sts_endpoint();
                chain.push(Remote { provider, route: Route { http, endpoint: sts.clone() } })
            }
            Self::Container => {
                let provider = ECSCredentialProvider::new();
                chain.push(Remote { provider, route: Route { http, endpoint: None } })
            }
        }
    }
}

fn variable(name: &str) -> Option<String> {
    std::env::var(name).ok().filter(|value| !value.is_empty())
}

/// A provider that calls a service. Its failures are logged here, since the chain drops the cause.
#[derive(Debug)]
struct Remote<P> {
    provider: P,
    route: Route,
}

impl<P: ProvideCredential<Credential = Credential>> ProvideCredential for Remote<P> {
    type Credential = Credential;

    async fn provide_credential(
        &self,
        context: &Context,
    ) -> reqsign_core::Result<Option<Credential>> {
        let context = context.clone().with_http_send(self.route.clone());
        Ok(self.provider.provide_credential(&context).await.unwrap_or_else(|error| {
            let error = format!("{:#}", anyhow::Error::new(error));
            tracing::warn!(
                event = "shared-cache-no-credentials",
                ?error,
                "cannot get credentials for the shared cache"
            );
            None
        }))
    }
}

/// Sends every request to `endpoint`, if there is one.
#[derive(Clone, Debug)]
struct Route {
    http: HttpClient,
    endpoint: Option<Uri>,
}

impl HttpSend for Route {
    async fn http_send(
        &self,
        mut request: Request<Bytes>,
    ) -> reqsign_core::Result<Response<Bytes>> {
        if let Some(endpoint) = &self.endpoint {
            *request.uri_mut() = endpoint.clone();
        }
        self.http.http_send(request).await
    }
}
