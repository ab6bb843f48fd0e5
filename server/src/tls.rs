//! The files for TLS.

use std::{path::Path, time::Duration};

use anyhow::{Context, Result, bail, ensure};
use rustls::pki_types::{CertificateDer, PrivateKeyDer, pem::PemObject};
use tonic::transport::{Certificate, Identity, Server, ServerTlsConfig};

use crate::{Config, connections};

const HANDSHAKE_TIME: Duration = Duration::from_secs(10);

/// Their contents, in PEM.
#[derive(Clone, PartialEq)]
pub struct TlsFiles {
    certificate: String,
    key: String,
    client_roots: Option<String>,
}

impl TlsFiles {
    pub fn are_named(config: &Config) -> bool {
        config.tls_cert.is_some() || config.tls_key.is_some() || config.tls_client_ca.is_some()
    }

    pub fn read(config: &Config) -> Result<Self> {
        let (Some(certificate), Some(key)) = (&config.tls_cert, &config.tls_key) else {
            bail!("TLS needs both --tls-cert and --tls-key")
        };
        let roots = |path| pem::<CertificateDer>("--tls-client-ca", path, "certificate");
        Ok(Self {
            certificate: pem::<CertificateDer>("--tls-cert", certificate, "certificate")?,
            key: pem::<PrivateKeyDer>("--tls-key", key, "unencrypted private key")?,
            client_roots: config.tls_client_ca.as_deref().map(roots).transpose()?,
        })
    }

    pub fn transport(&self) -> Result<Server> {
        let identity = Identity::from_pem(&self.certificate, &self.key);
        let mut tls = ServerTlsConfig::new().identity(identity).timeout(HANDSHAKE_TIME);
        if let Some(roots) = &self.client_roots {
            tls = tls.client_ca_root(Certificate::from_pem(roots));
        }
        connections::transport().tls_config(tls).context("cannot use these files for TLS")
    }
}

fn pem<T: PemObject>(flag: &str, path: &Path, what: &str) -> Result<String> {
    let name = || format!("{flag} {}", path.display());
    let text = std::fs::read_to_string(path).with_context(|| format!("cannot read {}", name()))?;
    let text = text.trim_start_matches('\u{feff}');
    ensure!(T::from_pem_slice(text.as_bytes()).is_ok(), "{} holds no {what} in PEM", name());
    Ok(text.to_owned())
}
