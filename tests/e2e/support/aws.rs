//! A mock on loopback of an S3 bucket, and of the two services that give credentials for it.

use std::{
    collections::HashMap,
    net::SocketAddr,
    sync::{Arc, Mutex, MutexGuard},
};

use axum::{
    Router,
    body::{Bytes, to_bytes},
    extract::{Request, State},
    http::{Method, StatusCode, request::Parts},
};
use tokio::{net::TcpListener, task::JoinHandle};

use super::{block_on, spawn};

/// It stops on drop, and checks no signature. The bucket is `cache`; STS is at `/sts`,
/// and a container's agent at `/container`.
pub struct MockAws {
    pub address: SocketAddr,
    account: Arc<Mutex<Account>>,
    task: JoinHandle<()>,
}

#[derive(Default)]
pub struct Account {
    /// By their paths in the bucket.
    pub objects: HashMap<String, Bytes>,
    /// How many calls of each method for each object get `503 SlowDown` before one is served.
    pub slow_downs: u32,
    /// As for a key without `s3:ListBucket`.
    pub hides_missing_objects: bool,
    /// What a caller must show to get credentials.
    pub identity_token: String,
    /// When those expire, in RFC 3339.
    pub expiry: String,
    /// How many were given out.
    pub issued: u32,
    /// The number of those that the last call used, or 0 for the keys of [`MockAws::url`].
    pub last_used: u32,
    calls: HashMap<(Method, String), u32>,
}

type Answer = (StatusCode, Bytes);

impl MockAws {
    pub fn start() -> Self {
        let listener = block_on(TcpListener::bind("127.0.0.1:0")).unwrap();
        let (address, account) = (listener.local_addr().unwrap(), Arc::default());
        let router = Router::new().fallback(answer).with_state(Arc::clone(&account));
        let task = spawn(async { axum::serve(listener, router).await.unwrap() });
        Self { address, account, task }
    }

    /// For `--shared-cache`, with fixed keys and the prefix `farm`.
    pub fn url(&self) -> String {
        format!("s3://key-0:fixed-secret@cache/farm?endpoint=http://{}", self.address)
    }

    pub fn account(&self) -> MutexGuard<'_, Account> {
        self.account.lock().unwrap()
    }
}

impl Drop for MockAws {
    fn drop(&mut self) {
        self.task.abort();
    }
}

async fn answer(State(account): State<Arc<Mutex<Account>>>, request: Request) -> Answer {
    let (head, body) = request.into_parts();
    let Ok(body) = to_bytes(body, usize::MAX).await else { return error(400, "IncompleteBody") };
    let mut account = account.lock().unwrap();
    match head.uri.path() {
        "/sts" => account.assume_role(&String::from_utf8_lossy(&body)),
        "/container" => account.serve_container(&head),
        path => match path.strip_prefix("/cache/") {
            Some(path) => account.serve_object(&head, path, body),
            None => error(404, "NoSuchBucket"),
        },
    }
}

impl Account {
    fn serve_object(&mut self, head: &Parts, path: &str, body: Bytes) -> Answer {
        let is_used = |&number: &u32| {
            let (key, session) = credentials(number);
            header(head, "authorization").contains(&format!("Credential={key}/"))
                && header(head, "x-amz-security-token") == session
        };
        let Some(used) = (0..=self.issued).find(is_used) else {
            return error(403, "InvalidAccessKeyId");
        };
        self.last_used = used;
        let calls = self.calls.entry((head.method.clone(), path.to_owned())).or_default();
        *calls += 1;
        if *calls <= self.slow_downs {
            return error(503, "SlowDown");
        }
        if head.method == Method::PUT {
            self.objects.insert(path.to_owned(), body);
            return (StatusCode::OK, Bytes::new());
        }
        match self.objects.get(path) {
            Some(object) => (StatusCode::OK, object.clone()),
            None if self.hides_missing_objects => error(403, "AccessDenied"),
            None => error(404, "NoSuchKey"),
        }
    }

    fn assume_role(&mut self, form: &str) -> Answer {
        let token = format!("WebIdentityToken={}", self.identity_token);
        if !form.split('&').any(|field| field == token) {
            return error(400, "InvalidIdentityToken");
        }
        self.issued += 1;
        let ((key, session), expiry) = (credentials(self.issued), &self.expiry);
        let reply = format!(
            "<AssumeRoleWithWebIdentityResponse><AssumeRoleWithWebIdentityResult><Credentials>\
             <AccessKeyId>{key}</AccessKeyId><SecretAccessKey>issued-secret</SecretAccessKey>\
             <SessionToken>{session}</SessionToken><Expiration>{expiry}</Expiration>\
             </Credentials></AssumeRoleWithWebIdentityResult></AssumeRoleWithWebIdentityResponse>"
        );
        (StatusCode::OK, reply.into())
    }

    fn serve_container(&mut self, head: &Parts) -> Answer {
        if header(head, "authorization") != self.identity_token {
            return error(403, "AccessDenied");
        }
        self.issued += 1;
        let (key, session) = credentials(self.issued);
        let reply = serde_json::json!({
            "AccessKeyId": key,
            "SecretAccessKey": "issued-secret",
            "Token": session,
            "Expiration": self.expiry,
        });
        (StatusCode::OK, reply.to_string().into())
    }
}

/// A key and its session token.
fn credentials(number: u32) -> (String, String) {
    let session = if number == 0 { String::new() } else { format!("session-{number}") };
    (format!("key-{number}"), session)
}

fn header<'a>(head: &'a Parts, name: &str) -> &'a str {
    head.headers.get(name).map_or("", |value| value.to_str().unwrap())
}

fn error(status: u16, code: &str) -> Answer {
    (StatusCode::from_u16(status).unwrap(), format!("<Error><Code>{code}</Code></Error>").into())
}
