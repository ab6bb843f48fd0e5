//! A certificate authority for one test.

use std::{fs, path::PathBuf};

use rcgen::{BasicConstraints, CertificateParams, CertifiedIssuer, DnType, IsCa, KeyPair};
use tempfile::TempDir;

/// Its folder holds `ca.pem`, and `server` and `client` as `.pem` and `.key`. The server's
/// certificate is for `localhost` and `127.0.0.1`.
pub struct Authority(TempDir);

impl Authority {
    pub fn create() -> Self {
        let authority = Self(tempfile::tempdir().unwrap());
        let mut parameters = CertificateParams::default();
        parameters.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
        parameters.distinguished_name.push(DnType::CommonName, format!("{:?}", authority.0.path()));
        let issuer =
            CertifiedIssuer::self_signed(parameters, KeyPair::generate().unwrap()).unwrap();
        fs::write(authority.file("ca.pem"), issuer.pem()).unwrap();
        for name in ["server", "client"] {
            let key = KeyPair::generate().unwrap();
            let parameters = CertificateParams::new(["localhost".into(), "127.0.0.1".into()]);
            let certificate = parameters.unwrap().signed_by(&key, &issuer).unwrap();
            fs::write(authority.file(&format!("{name}.pem")), certificate.pem()).unwrap();
            fs::write(authority.file(&format!("{name}.key")), key.serialize_pem()).unwrap();
        }
        authority
    }

    pub fn file(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }
}
