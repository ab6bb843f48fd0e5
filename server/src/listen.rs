//! Opens the sockets, and decides whether it is safe to.

use std::{
    fs::{self, Permissions},
    net::SocketAddr,
    os::unix::fs::{FileTypeExt, MetadataExt, PermissionsExt},
    path::{Path, PathBuf},
};

use anyhow::{Context, Result, bail, ensure};
use tokio::net::{UnixListener, UnixStream, lookup_host};
use tonic::transport::Server;

use crate::{Config, config::Listen, connections, tls::TlsFiles};

/// What the configuration asks for, checked but not yet opened.
pub struct Plan {
    /// Each listener's addresses, of which the first that works is used.
    pub tcp: Vec<Vec<SocketAddr>>,
    pub unix: Vec<PathBuf>,
    /// For the TCP listeners.
    pub tls: Option<TlsFiles>,
    pub transport: Server,
}

impl Plan {
    pub async fn new(config: &Config) -> Result<Self> {
        let tls = TlsFiles::are_named(config).then(|| TlsFiles::read(config)).transpose()?;
        let transport = tls.as_ref().map_or(Ok(connections::transport()), TlsFiles::transport)?;
        let mut plan = Self { tcp: Vec::new(), unix: Vec::new(), tls, transport };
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

/// Takes over the socket that a killed server left behind, but no other file.
pub async fn bind_unix(path: &Path, for_all_users: bool) -> Result<(UnixListener, SocketFile)> {
    if fs::symlink_metadata(path).is_ok_and(|file| file.file_type().is_socket()) {
        if UnixStream::connect(path).await.is_ok() {
            bail!("another server is listening there");
        }
        fs::remove_file(path)?;
    }
    let listener = UnixListener::bind(path)?;
    let file = SocketFile { path: path.to_owned(), inode: inode(path) };
    if for_all_users {
        fs::set_permissions(path, Permissions::from_mode(0o666))?;
    }
    Ok((listener, file))
}

/// Removes the file on drop, unless it has become another server's. Drop it before the listener,
/// which keeps the inode's number from being given out again.
pub struct SocketFile {
    path: PathBuf,
    inode: Option<(u64, u64)>,
}

impl Drop for SocketFile {
    fn drop(&mut self) {
        if inode(&self.path) == self.inode {
            _ = fs::remove_file(&self.path);
        }
    }
}

fn inode(path: &Path) -> Option<(u64, u64)> {
    fs::symlink_metadata(path).ok().map(|file| (file.dev(), file.ino()))
}
