//! TLS connections, and what to tell the user when one is refused.

use std::{io, path::Path, sync::Arc};

use rustls::{
    AlertDescription as Alert, CertificateError, ClientConfig, RootCertStore,
    pki_types::{CertificateDer, PrivateKeyDer, ServerName, pem::PemObject},
};
use tokio::net::TcpStream;
use tokio_rustls::{TlsConnector, client::TlsStream};

use crate::{Access, Error, access::read};

#[derive(Clone)]
pub(crate) struct Tls(TlsConnector);

impl Tls {
    pub(crate) fn new(access: &Access) -> Result<Self, Error> {
        // The provider that the server uses too.
        #[allow(deprecated)]
        let provider = Arc::new(rustls::crypto::ring::default_provider());
        let builder = ClientConfig::builder_with_provider(provider)
            .with_safe_default_protocol_versions()
            .expect("ring has the default versions")
            .with_root_certificates(roots(access.tls_ca.as_deref())?);
        let mut config = match (&access.client_cert, &access.client_key) {
            (None, None) => builder.with_no_client_auth(),
            (None, Some(_)) => {
                let fault = format!("a client key needs its certificate; {GIVE_CERTIFICATE}");
                return Err(Error::InvalidAccess(fault));
            }
            (Some(certificate), key) => {
                let chain = certificates("the client certificate", certificate)?;
                let key = key.as_ref().unwrap_or(certificate);
                builder.with_client_auth_cert(chain, private_key(key)?).map_err(|error| {
                    Error::InvalidAccess(format!(
                        "the key in {key:?} does not go with the certificate in {certificate:?}: \
                         {error}"
                    ))
                })?
            }
        };
        config.alpn_protocols = vec![b"h2".to_vec()];
        Ok(Self(Arc::new(config).into()))
    }

    pub(crate) async fn connect(
        &self,
        host: &str,
        socket: TcpStream,
    ) -> io::Result<TlsStream<TcpStream>> {
        let name = ServerName::try_from(host.to_owned()).map_err(io::Error::other)?;
        let stream =
            self.0.connect(name, socket).await.map_err(|error| match is_hang_up(&error) {
                true => io::Error::other(
                    "it hung up in the TLS handshake, so the address may need http://",
                ),
                false => error,
            })?;
        match stream.get_ref().1.alpn_protocol() {
            Some(_) => Ok(stream),
            None => Err(io::Error::other(rustls::Error::NoApplicationProtocol)),
        }
    }
}

fn roots(file: Option<&Path>) -> Result<RootCertStore, Error> {
    let mut roots = RootCertStore::empty();
    roots.add_parsable_certificates(match file {
        Some(file) => certificates("the certificate authority", file)?,
        None => rustls_native_certs::load_native_certs().certs,
    });
    if roots.is_empty() {
        let place = file.map_or("the system".to_owned(), |file| format!("{file:?}"));
        return Err(Error::InvalidAccess(format!("{place} has no usable authority; {GIVE_CA}")));
    }
    Ok(roots)
}

fn certificates(subject: &str, path: &Path) -> Result<Vec<CertificateDer<'static>>, Error> {
    let parsed: Result<Vec<_>, _> = CertificateDer::pem_slice_iter(&read(subject, path)?).collect();
    let invalid = || Error::InvalidAccess(format!("{subject} {path:?} is not a PEM certificate"));
    parsed.ok().filter(|all| !all.is_empty()).ok_or_else(invalid)
}

fn private_key(path: &Path) -> Result<PrivateKeyDer<'static>, Error> {
    PrivateKeyDer::from_pem_slice(&read("the client key", path)?).map_err(|_| {
        Error::InvalidAccess(format!(
            "{path:?} holds no unencrypted PEM key; name one with --client-key or \
             WAVESMITH_CLIENT_KEY"
        ))
    })
}

const GIVE_CA: &str = "name the server's authority with --tls-ca or WAVESMITH_TLS_CA";
const GIVE_CERTIFICATE: &str = "give one with --client-cert and --client-key, or \
                                WAVESMITH_CLIENT_CERT and WAVESMITH_CLIENT_KEY";

/// HAProxy answers the wrong protocol so, but so does a relay whose server is only restarting.
pub(crate) fn is_hang_up(error: &io::Error) -> bool {
    matches!(error.kind(), io::ErrorKind::UnexpectedEof | io::ErrorKind::ConnectionReset)
}

/// Why TLS failed, if trying again cannot help.
pub(crate) fn refusal(error: &io::Error) -> Option<String> {
    use rustls::{
        Error::{AlertReceived, InvalidCertificate, InvalidMessage, NoApplicationProtocol},
        OtherError,
    };
    Some(match error.get_ref()?.downcast_ref()? {
        InvalidCertificate(CertificateError::UnknownIssuer | CertificateError::BadSignature) => {
            format!("its certificate is from an unknown authority; {GIVE_CA}")
        }
        InvalidCertificate(CertificateError::Other(OtherError(fault)))
            if matches!(fault.downcast_ref(), Some(webpki::Error::CaUsedAsEndEntity)) =>
        {
            "its certificate is an authority's; a server's own needs basicConstraints=CA:FALSE"
                .to_owned()
        }
        InvalidCertificate(fault) => format!("its certificate is not valid: {fault}"),
        InvalidMessage(_) => "it does not speak TLS; use http:// in the address".to_owned(),
        NoApplicationProtocol | AlertReceived(Alert::NoApplicationProtocol) => {
            "it does not offer HTTP/2; a proxy needs `h2` in its ALPN list".to_owned()
        }
        AlertReceived(Alert::CertificateRequired) => {
            format!("it asks for a client certificate; {GIVE_CERTIFICATE}")
        }
        AlertReceived(Alert::InternalError) => return None,
        AlertReceived(alert @ (Alert::HandshakeFailure | Alert::ProtocolVersion)) => format!(
            "it refused the handshake ({alert:?}); if it needs a client certificate, \
             {GIVE_CERTIFICATE}"
        ),
        AlertReceived(alert) => format!(
            "it refused the client certificate ({alert:?}); check --client-cert or \
             WAVESMITH_CLIENT_CERT"
        ),
        other => other.to_string(),
    })
}
