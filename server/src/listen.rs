//! Opens the sockets, and decides whether it is safe to.

use std::{
    net::SocketAddr,
    os::unix::fs::FileTypeExt,
    path::{Path, PathBuf},
    time::Duration,
};

use anyhow::{Context, Result, bail, ensure};
use rustls::pki_types::{CertificateDer, PrivateKeyDer, pem::PemObject};
use tokio::net::{UnixListener, UnixStream, lookup_host};
use tonic::transport::{Certificate, Identity, Server, ServerTlsConfig};

use crate::{Config, config::Listen};

const HANDSHAKE_TIME: Duration = Duration::from_secs(10);

/// What the configuration asks for, checked but not yet opened.
pub struct Plan {
    /// Each listener's addresses, of which the first that works is used.
    pub tcp: Vec<Vec<SocketAddr>>,
    pub unix: Vec<PathBuf>,
    /// For the TCP listeners.
    pub tls: Option<Server>,
}

impl Plan {
    pub async fn new(config: &Config) -> Result<Self> {
        let mut plan = Self { tcp: Vec::new(), unix: Vec::new(), tls: tls(config)? };
        for address in &config.listen {
            match address {
                Listen::Tcp(address) => plan.tcp.push(resolve(address).await?),
                Listen::Unix(path) => plan.unix.push(path.clone()),
            }
        }
        ensure!(plan.tls.is_none() || !plan.tcp.is_empty(), "TLS needs a TCP address to listen on");
        if let Some(address) = plan.beyond_loopback() {
            let has_tokens = !config.tenants.is_empty();
            ensure!(
                has_tokens || config.tls_client_ca.is_some() || config.allow_unauthenticated,
                "{address} is beyond loopback, and clients are not authenticated: give tenants \
                 tokens in --config, set --tls-client-ca, or pass --allow-unauthenticated"
            );
            if has_tokens && plan.tls.is_none() {
                tracing::warn!("tokens and modules reach {address} without TLS");
            }
        }
        Ok(plan)
    }

    pub fn beyond_loopback(&self) -> Option<SocketAddr> {
        self.tcp.iter().flatten().find(|each| !each.ip().to_canonical().is_loopback()).copied()
    }
}

pub async fn resolve(address: &str) -> Result<Vec<SocketAddr>> {
    Ok(lookup_host(address).await.with_context(|| format!("cannot listen on {address}"))?.collect())
}

pub fn transport() -> Server {
    Server::builder()
        // With the default of 64 KiB, an upload would wait for a round trip at each step.
        .initial_stream_window_size(8 << 20)
        .initial_connection_window_size(16 << 20)
        .max_frame_size(1 << 20)
        .max_concurrent_streams(1024)
        // Without pings, a client whose host has vanished would keep its work running.
        .http2_keepalive_interval(Some(Duration::from_secs(60)))
        .http2_keepalive_timeout(Some(Duration::from_secs(60)))
}

fn tls(config: &Config) -> Result<Option<Server>> {
    let (certificate, key) = match (&config.tls_cert, &config.tls_key, &config.tls_client_ca) {
        (None, None, None) => return Ok(None),
        (Some(certificate), Some(key), _) => (certificate, key),
        _ => bail!("TLS needs both --tls-cert and --tls-key"),
    };
    let identity = Identity::from_pem(
        pem::<CertificateDer>("--tls-cert", certificate, "certificate")?,
        pem::<PrivateKeyDer>("--tls-key", key, "unencrypted private key")?,
    );
    let mut tls = ServerTlsConfig::new().identity(identity).timeout(HANDSHAKE_TIME);
    if let Some(path) = &config.tls_client_ca {
        let roots = pem::<CertificateDer>("--tls-client-ca", path, "certificate")?;
        tls = tls.client_ca_root(Certificate::from_pem(roots));
    }
    Ok(Some(transport().tls_config(tls).context("cannot use these files for TLS")?))
}

fn pem<T: PemObject>(flag: &str, path: &Path, what: &str) -> Result<String> {
    let name = || format!("{flag} {}", path.display());
    let text = std::fs::read_to_string(path).with_context(|| format!("cannot read {}", name()))?;
    let text = text.trim_start_matches('\u{feff}');
    ensure!(T::from_pem_slice(text.as_bytes()).is_ok(), "{} holds no {what} in PEM", name());
    Ok(text.to_owned())
}

/// Takes over the socket that a killed server left behind, but no other file.
pub async fn bind_unix(path: &Path) -> Result<(UnixListener, SocketFile)> {
    if std::fs::symlink_metadata(path).is_ok_and(|file| file.file_type().is_socket()) {
        if UnixStream::connect(path).await.is_ok() {
            bail!("another server is listening there");
        }
        std::fs::remove_file(path)?;
    }
    Ok((UnixListener::bind(path)?, SocketFile(path.to_owned())))
}

/// Removes the file on drop.
pub struct SocketFile(PathBuf);

impl Drop for SocketFile {
    fn drop(&mut self) {
        _ = std::fs::remove_file(&self.0);
    }
}
