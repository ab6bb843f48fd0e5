//! Where a server listens.

use std::{fmt, net::IpAddr, os::unix::net::SocketAddr, str::FromStr, sync::Arc};

use tonic::transport::{Endpoint, Uri};

use crate::Error;

/// `http://HOST:PORT`, `https://HOST[:PORT]` or `unix:PATH`. A bare `HOST:PORT` is the first.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Address(Arc<str>);

impl Address {
    pub(crate) fn is_unix(&self) -> bool {
        self.0.starts_with("unix:")
    }

    pub(crate) fn socket_path(&self) -> Option<&str> {
        self.0.strip_prefix("unix://").or_else(|| self.0.strip_prefix("unix:"))
    }

    /// Whether others may read what is sent. No name is looked up: the answer could change.
    pub(crate) fn is_exposed(&self) -> bool {
        let is_loopback = |host: &str| match host.parse::<IpAddr>() {
            Ok(ip) => ip.to_canonical().is_loopback(),
            Err(_) => host.eq_ignore_ascii_case("localhost"),
        };
        !self.is_tls()
            && !self.is_unix()
            && !self.host_and_port().is_some_and(|(host, _)| is_loopback(host))
    }

    pub(crate) fn is_tls(&self) -> bool {
        self.0.starts_with("https:")
    }

    /// `None` for a Unix socket. An IPv6 address loses its brackets.
    pub(crate) fn host_and_port(&self) -> Option<(&str, u16)> {
        let authority =
            self.0.strip_prefix("http://").or_else(|| self.0.strip_prefix("https://"))?;
        let (host, port) = authority.rsplit_once(':')?;
        Some((host.trim_matches(['[', ']']), port.parse().ok()?))
    }

    /// TLS is left to the caller's connector, so tonic sees `https` only as the calls' origin.
    pub(crate) fn endpoint(&self) -> Result<Endpoint, Error> {
        let parse = |uri| Endpoint::from_shared(uri).map_err(|error| invalid(&self.0, error));
        let endpoint = parse(self.to_string())?;
        match self.0.strip_prefix("https:") {
            Some(rest) => Ok(parse(format!("http:{rest}"))?.origin(endpoint.uri().clone())),
            None => Ok(endpoint),
        }
    }
}

impl FromStr for Address {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        if let Some(path) = text.strip_prefix("unix://").or_else(|| text.strip_prefix("unix:")) {
            if path.is_empty() {
                return Err(invalid(text, "the socket's path is missing"));
            }
            SocketAddr::from_pathname(path).map_err(|error| invalid(text, error))?;
            return Ok(Self(text.into()));
        }

        let malformed =
            || invalid(text, "expected http://HOST:PORT, https://HOST[:PORT] or unix:PATH");
        let uri: Uri = text.parse().map_err(|_| malformed())?;
        let scheme = uri.scheme_str().unwrap_or("http");
        let has_port = uri.authority().map(|authority| authority.as_str()) != uri.host();
        let port = if scheme == "https" && !has_port { Some(443) } else { uri.port_u16() };
        let (Some(host), Some(port)) = (uri.host(), port) else {
            return Err(malformed());
        };
        let is_plain = matches!(scheme, "http" | "https")
            && uri.path_and_query().is_none_or(|rest| rest == "/")
            && !text.contains('@');
        if host.is_empty() || !is_plain {
            return Err(malformed());
        }
        Ok(Self(format!("{scheme}://{host}:{port}").into()))
    }
}

impl fmt::Display for Address {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

fn invalid(address: &str, reason: impl ToString) -> Error {
    Error::InvalidAddress { address: address.to_owned(), reason: reason.to_string() }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn accepts_tcp_and_unix() {
        for (text, canonical) in [
            ("http://localhost:7000", "http://localhost:7000"),
            ("http://[::1]:7000/", "http://[::1]:7000"),
            ("https://farm.example", "https://farm.example:443"),
            ("https://[::1]:7000", "https://[::1]:7000"),
            ("127.0.0.1:7000", "http://127.0.0.1:7000"),
            ("unix:/run/a b/é.sock", "unix:/run/a b/é.sock"),
            ("unix:///run/a.sock", "unix:///run/a.sock"),
            ("unix:a.sock", "unix:a.sock"),
        ] {
            assert_eq!(text.parse::<Address>().unwrap().to_string(), canonical);
        }
    }

    #[test]
    fn only_plain_http_beyond_loopback_is_exposed() {
        let is_exposed = |text: &str| text.parse::<Address>().unwrap().is_exposed();
        for host in
            ["localhost", "LocalHost", "127.0.0.1", "127.8.9.1", "[::1]", "[::ffff:127.0.0.1]"]
        {
            assert!(!is_exposed(&format!("{host}:1")), "{host}");
        }
        for host in
            ["farm", "localhost.example", "127.0.0.1.example", "192.0.2.1", "0.0.0.0", "[::]"]
        {
            assert!(is_exposed(&format!("{host}:1")), "{host}");
            assert!(!is_exposed(&format!("https://{host}:1")), "{host}");
        }
        assert!(!is_exposed("unix:a.sock"));
    }

    #[test]
    fn refuses_the_rest() {
        let too_long = format!("unix:/{}", "x".repeat(200));
        for text in [
            "",
            "unix:",
            "localhost",
            "http://:1",
            "http://localhost:99999",
            "https://localhost:99999",
            "ftp://localhost:1",
            "http://localhost:1/path",
            "http://user@localhost:1",
            &too_long,
        ] {
            assert!(matches!(text.parse::<Address>(), Err(Error::InvalidAddress { .. })), "{text}");
        }
    }
}
