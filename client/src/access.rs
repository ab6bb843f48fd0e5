//! What a client shows to a shared server, and whom it trusts.

use std::{
    env, fmt, fs,
    path::{Path, PathBuf},
};

use crate::{Address, Error};

/// Credentials for [`Client::connect_with`](crate::Client::connect_with). Start with
/// [`Access::default`] or [`Access::from_env`], then set fields. Files are read on connecting, and
/// those for TLS only if the address is `https://`.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Access {
    /// The bearer token. It wins over `token_file`.
    pub token: Option<Token>,
    /// A file whose first line is the token. Lines that start with `#` do not count.
    pub token_file: Option<PathBuf>,
    /// Lets the token go over `http://` to a host other than loopback, where others may read it.
    pub allow_plaintext_token: bool,
    /// The tenant's name, for routing alone. Without it, a digest of the token stands in.
    pub tenant: Option<String>,
    /// The certificate authorities to trust, as PEM, in place of the system's.
    pub tls_ca: Option<PathBuf>,
    /// The certificate for mutual TLS, as PEM.
    pub client_cert: Option<PathBuf>,
    /// Its private key, unless that is in the same file.
    pub client_key: Option<PathBuf>,
}

/// A secret, which `Debug` does not show.
#[derive(Clone)]
pub struct Token(String);

impl<T: Into<String>> From<T> for Token {
    fn from(text: T) -> Self {
        Self(text.into())
    }
}

impl fmt::Debug for Token {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Token(..)")
    }
}

pub(crate) const TOKEN_VARIABLE: &str = "WAVESMITH_TOKEN";

impl Access {
    /// Takes each field from `WAVESMITH_` and its name in capitals. An empty variable is unset,
    /// and a switch is on if it is `1` or `true`.
    pub fn from_env() -> Self {
        let variable = |name| env::var_os(name).filter(|value| !value.is_empty());
        let text = |name| variable(name).map(|value| value.to_string_lossy().into_owned());
        let path = |name| variable(name).map(PathBuf::from);
        Self {
            token: text(TOKEN_VARIABLE).map(Token),
            token_file: path("WAVESMITH_TOKEN_FILE"),
            allow_plaintext_token: text("WAVESMITH_ALLOW_PLAINTEXT_TOKEN")
                .is_some_and(|value| value == "1" || value == "true"),
            tenant: text("WAVESMITH_TENANT"),
            tls_ca: path("WAVESMITH_TLS_CA"),
            client_cert: path("WAVESMITH_CLIENT_CERT"),
            client_key: path("WAVESMITH_CLIENT_KEY"),
        }
    }

    /// Fills each field that is not set as [`Access::from_env`] would. A token file that is set wins
    /// over the environment's token.
    #[must_use]
    pub fn or_env(self) -> Self {
        let inherited = Self::from_env();
        Self {
            token: self.token.or(inherited.token.filter(|_| self.token_file.is_none())),
            token_file: self.token_file.or(inherited.token_file),
            allow_plaintext_token: self.allow_plaintext_token || inherited.allow_plaintext_token,
            tenant: self.tenant.or(inherited.tenant),
            tls_ca: self.tls_ca.or(inherited.tls_ca),
            client_cert: self.client_cert.or(inherited.client_cert),
            client_key: self.client_key.or(inherited.client_key),
        }
    }

    /// The token, if there is one. It is an error if it may not go to this address.
    pub(crate) fn token_for(&self, address: &Address) -> Result<Option<String>, Error> {
        let token = self.read_token()?;
        if token.is_some() && address.is_exposed() && !self.allow_plaintext_token {
            return Err(Error::InvalidAccess(format!(
                "the token would go to {address} in clear text; use https://, or on a network that \
                 you trust set WAVESMITH_ALLOW_PLAINTEXT_TOKEN=1 or pass --allow-plaintext-token"
            )));
        }
        Ok(token)
    }

    fn read_token(&self) -> Result<Option<String>, Error> {
        let (text, subject) = match (&self.token, &self.token_file) {
            (Some(Token(text)), _) => (text.clone(), "the token".to_owned()),
            (None, Some(path)) => {
                let bytes = read("the token file", path)?;
                (String::from_utf8_lossy(&bytes).into_owned(), format!("the token in {path:?}"))
            }
            (None, None) => return Ok(None),
        };
        let fault = match text
            .lines()
            .map(str::trim)
            .find(|line| !line.is_empty() && !line.starts_with('#'))
        {
            None => "is empty",
            Some(token) if token.bytes().all(|byte| byte.is_ascii_graphic()) => {
                return Ok(Some(token.to_owned()));
            }
            Some(_) => "may hold only visible ASCII characters, and no spaces",
        };
        Err(Error::InvalidAccess(format!("{subject} {fault}")))
    }
}

/// A text file's bytes, without any byte order mark.
pub(crate) fn read(subject: &str, path: &Path) -> Result<Vec<u8>, Error> {
    let bytes = fs::read(path).map_err(|error| {
        Error::InvalidAccess(format!("cannot read {subject} {path:?}: {error}"))
    })?;
    Ok(bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&bytes).to_vec())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn from_file(contents: &str) -> Result<Option<String>, Error> {
        let file = tempfile::NamedTempFile::new().unwrap();
        fs::write(&file, contents).unwrap();
        Access { token_file: Some(file.path().into()), ..Access::default() }.read_token()
    }

    #[test]
    fn a_token_file_may_come_from_any_editor() {
        for contents in
            ["secret", "# a note\nsecret\n", "\u{feff}secret\r\n", "\n secret \r\nolder\r\n"]
        {
            assert_eq!(from_file(contents).unwrap().as_deref(), Some("secret"), "{contents:?}");
        }
    }

    #[test]
    fn a_token_is_never_shown() {
        for contents in ["\r\n", "a secret", "secrét", "secret\0"] {
            let error = from_file(contents).unwrap_err();
            assert!(!format!("{error} {error:?}").contains("secr"), "{error}");
        }
        let access = Access { token: Some("secret".into()), ..Access::default() };
        assert!(!format!("{access:?}").contains("secret"));
    }
}
