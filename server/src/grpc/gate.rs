//! What comes before a call's message is read: its id, its tenant, the tenant's rate, and room for
//! the upload. So a caller that is turned away has cost the server little more than its headers.

use std::{
    convert::Infallible,
    sync::Arc,
    task::{Context, Poll},
};

use bytes::Bytes;
use futures::future::BoxFuture;
use http::{HeaderMap, HeaderValue, Request, Response, header::AUTHORIZATION};
use http_body::Frame;
use http_body_util::BodyExt;
use tonic::{Code, Status, body::Body, server::NamedService, transport::server::UdsConnectInfo};
use tower::Service;
use tracing::Instrument;

use super::{to_proto, upload};
use crate::{
    compiler::Compiler,
    error::{Error, Excess},
    lifetime::{Busy, Lifetime},
    logging::REQUESTS,
    socket::Peer,
    tenants::TenantId,
};

const REQUEST_ID: &str = "x-request-id";
const MAX_ID_BYTES: usize = 128;
/// The calls that count against a tenant's rate, and keep the server from being idle.
const WORK: [&str; 7] =
    ["Compile", "CompileBatch", "Analyze", "CheckLegality", "Fetch", "Claim", "Store"];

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
    S: Service<Request<Body>, Response = Response<Body>, Error = Infallible>,
    S: Clone + Send + 'static,
    S::Future: Send,
{
    type Response = Response<Body>;
    type Error = Infallible;
    type Future = BoxFuture<'static, Result<Response<Body>, Infallible>>;

    fn poll_ready(&mut self, _: &mut Context<'_>) -> Poll<Result<(), Infallible>> {
        // As tonic's generated service always is.
        Poll::Ready(Ok(()))
    }

    fn call(&mut self, request: Request<Body>) -> Self::Future {
        let tenants = &self.compiler.tenants;
        let mut id = request_id(request.headers());
        // It never repeats, so this keeps it out of HPACK's table.
        id.set_sensitive(true);
        let local = request.extensions().get::<UdsConnectInfo>();
        let user = local.and_then(|info| Some(info.peer_cred?.uid()));
        let guest = request.extensions().get::<Peer>().and_then(|peer| peer.guest);
        let tenant = tenants.identify(bearer_token(request.headers()), user, guest);
        let method = request.uri().path().rsplit('/').next();
        let work = WORK.into_iter().find(|name| Some(*name) == method);
        // At the gravest level, so that every line that is logged at all has these.
        let span = tracing::error_span!(
            target: REQUESTS,
            "call",
            request_id = id.to_str().ok(),
            tenant = tenant.filter(|&id| tenants.is_apart(id)).map(|id| tenants[id].label()),
            method = work,
        );
        let admitted = span.in_scope(|| self.admit(tenant, work.is_some()));
        let (mut inner, tenants) = (self.inner.clone(), Arc::clone(tenants));
        let compiler = Arc::clone(&self.compiler);
        let busy = work.map(|_| Arc::new(self.lifetime.busy()));
        let serve = async move {
            let (tenant, (mut head, body)) = (admitted?, request.into_parts());
            let encoding = head.headers.remove("grpc-encoding");
            let (body, claim) =
                upload::receive(body, encoding, tenants, tenant, &compiler.threads).await?;
            head.extensions.insert(tenant);
            let Ok(response) = inner.call(Request::from_parts(head, body)).await;
            // A batch does its work, and any reply is sent, while the body is being read.
            let hold = move |frame: Frame<Bytes>| {
                let _until_the_body_is_dropped = &claim;
                let Some(busy) = busy.clone() else { return frame };
                let is_remote = user.is_none();
                frame.map_data(|data| Bytes::from_owner(Outgoing { data, busy, is_remote }))
            };
            Ok::<_, Status>(response.map(|body| Body::new(body.map_frame(hold))))
        };
        let respond = async move {
            let mut response = serve.await.unwrap_or_else(Status::into_http);
            // The status's message can quote the request, so it stays out of the log.
            let status = response.headers().get(Status::GRPC_STATUS);
            let status = status.map(|status| Code::from_bytes(status.as_bytes()));
            if let Some(status @ (Code::InvalidArgument | Code::OutOfRange | Code::Unimplemented)) =
                status
            {
                tracing::info!(target: REQUESTS, ?status, "a malformed call");
            }
            response.headers_mut().insert(REQUEST_ID, id);
            Ok(response)
        };
        Box::pin(respond.instrument(span))
    }
}

/// A piece of a reply. HTTP/2 takes it whole, and keeps it until the client has made room.
struct Outgoing {
    data: Bytes,
    busy: Arc<Busy>,
    is_remote: bool,
}

impl AsRef<[u8]> for Outgoing {
    fn as_ref(&self) -> &[u8] {
        &self.data
    }
}

impl Drop for Outgoing {
    fn drop(&mut self) {
        if self.is_remote {
            self.busy.note_sent(self.data.len());
        }
    }
}

impl<S> Gate<S> {
    fn admit(&self, tenant: Option<TenantId>, is_work: bool) -> Result<TenantId, Status> {
        let Some(tenant) = tenant else {
            to_proto::note_rejection("unauthenticated");
            return Err(Status::unauthenticated(match self.compiler.tenants.need_tokens() {
                true => "the bearer token is missing or unknown",
                false => "the server has no room for another local user until it is restarted",
            }));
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
