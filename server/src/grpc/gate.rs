//! What comes before a call's message is read: its id, its tenant, the tenant's rate, and room for
//! the upload. So a caller that is turned away has cost the server its headers and nothing more.

use std::{
    convert::Infallible,
    sync::Arc,
    task::{Context, Poll},
};

use futures::future::BoxFuture;
use http::{HeaderMap, HeaderValue, Request, Response, header::AUTHORIZATION};
use tonic::{Code, Status, body::Body, server::NamedService};
use tower::Service;
use tracing::Instrument;

use super::{
    to_proto,
    upload::{Metered, Upload},
};
use crate::{
    compiler::Compiler,
    error::{Error, Excess},
    lifetime::Lifetime,
    logging::REQUESTS,
    metrics::METRICS,
    tenants::TenantId,
};

const REQUEST_ID: &str = "x-request-id";
const MAX_ID_BYTES: usize = 128;
/// The calls that take a module, and so count against a tenant's rate.
const WORK: [&str; 4] = ["Compile", "CompileBatch", "Analyze", "CheckLegality"];

#[derive(Clone)]
pub struct Gate<S> {
    pub inner: S,
    pub compiler: Arc<Compiler>,
    pub lifetime: Arc<Lifetime>,
}

impl<S: NamedService> NamedService for Gate<S> {
    const NAME: &'static str = S::NAME;
}

impl<S> Service<Request<Body>> for Gate<S>
where
    S: Service<Request<Metered>, Response = Response<Body>, Error = Infallible>,
    S::Future: Send + 'static,
{
    type Response = Response<Body>;
    type Error = Infallible;
    type Future = BoxFuture<'static, Result<Response<Body>, Infallible>>;

    fn poll_ready(&mut self, context: &mut Context<'_>) -> Poll<Result<(), Infallible>> {
        self.inner.poll_ready(context)
    }

    fn call(&mut self, request: Request<Body>) -> Self::Future {
        let tenants = &self.compiler.tenants;
        let id = request_id(request.headers());
        let tenant = tenants.authenticate(bearer_token(request.headers()));
        let method = request.uri().path().rsplit('/').next();
        let work = WORK.into_iter().find(|name| Some(*name) == method);
        // At the gravest level, so that every line that is logged at all has these.
        let span = tracing::error_span!(
            target: REQUESTS,
            "call",
            request_id = id.to_str().ok(),
            tenant = tenant.filter(|_| tenants.need_tokens()).map(|id| tenants[id].label()),
            method = work,
        );
        let call = self.admit(tenant, work.is_some()).map(|tenant| {
            let upload = Upload::new(Arc::clone(&self.compiler), tenant);
            let mut request = request.map(|body| Metered::new(body, Arc::clone(&upload)));
            request.extensions_mut().insert(Arc::clone(&upload));
            (upload, self.inner.call(request))
        });
        let lifetime = Arc::clone(&self.lifetime);
        let respond = async move {
            let _busy = work.map(|_| lifetime.busy());
            let mut response = match call {
                Ok((_upload, response)) => response.await?,
                Err(status) => status.into_http(),
            };
            // The status's message can quote the request, so it stays out of the log.
            let status = response.headers().get(Status::GRPC_STATUS);
            match status.map(|status| Code::from_bytes(status.as_bytes())) {
                None | Some(Code::Ok | Code::NotFound) => {}
                Some(status) => tracing::info!(target: REQUESTS, ?status, "turned away"),
            }
            response.headers_mut().insert(REQUEST_ID, id);
            Ok(response)
        };
        Box::pin(respond.instrument(span))
    }
}

impl<S> Gate<S> {
    fn admit(&self, tenant: Option<TenantId>, is_work: bool) -> Result<TenantId, Status> {
        let Some(tenant) = tenant else {
            METRICS.reject("unauthenticated");
            return Err(Status::unauthenticated("the bearer token is missing or unknown"));
        };
        if is_work {
            let counted = self.compiler.tenants[tenant].count_request();
            counted.map_err(|wait| to_proto::status(Error::Busy(Excess::Rate(wait))))?;
        }
        Ok(tenant)
    }
}

fn bearer_token(headers: &HeaderMap) -> Option<&[u8]> {
    let (scheme, token) = headers.get(AUTHORIZATION)?.as_bytes().split_at_checked(7)?;
    scheme.eq_ignore_ascii_case(b"bearer ").then(|| token.trim_ascii())
}

/// The caller's or its proxy's, if that is fit for a log.
fn request_id(headers: &HeaderMap) -> HeaderValue {
    let is_plain = |byte: &u8| byte.is_ascii_alphanumeric() || b"-_.:".contains(byte);
    let is_fit = |id: &&HeaderValue| {
        (1..=MAX_ID_BYTES).contains(&id.len()) && id.as_bytes().iter().all(is_plain)
    };
    headers.get(REQUEST_ID).filter(is_fit).cloned().unwrap_or_else(|| {
        HeaderValue::try_from(format!("{:016x}", fastrand::u64(..))).expect("digits are visible")
    })
}
