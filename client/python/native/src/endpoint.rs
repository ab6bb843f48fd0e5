//! Which server a client calls. This is all that its calls share.

use std::path::PathBuf;

use pyo3::prelude::*;
use wavesmith_client::{Access, Connector, LocalServer, blocking::Endpoint as Server};

use crate::error::exception;

#[pyclass(frozen)]
#[derive(Clone)]
pub struct Endpoint(pub Server);

/// `wavesmith.Access`.
#[derive(FromPyObject)]
struct Given {
    token: Option<String>,
    token_file: Option<PathBuf>,
    allow_plaintext_token: Option<bool>,
    tenant: Option<String>,
    tls_ca: Option<PathBuf>,
    client_cert: Option<PathBuf>,
    client_key: Option<PathBuf>,
}

#[pymethods]
impl Endpoint {
    #[staticmethod]
    fn named(address: &str, given: Given) -> PyResult<Self> {
        let mut access = Access::default();
        access.token = given.token.map(Into::into);
        access.token_file = given.token_file;
        access.tenant = given.tenant;
        access.tls_ca = given.tls_ca;
        access.client_cert = given.client_cert;
        access.client_key = given.client_key;
        let mut access = access.or_env();
        if let Some(is_allowed) = given.allow_plaintext_token {
            access.allow_plaintext_token = is_allowed;
        }
        let connector = address.parse().and_then(|address| Connector::new(&address, &access));
        connector.map(Server::Named).map(Self).map_err(exception)
    }

    #[staticmethod]
    fn local(command: PathBuf) -> Self {
        Self(Server::Local(LocalServer::through_command(command)))
    }
}
