//! The `wavesmith-route` header, which a load balancer hashes to choose a replica.
//!
//! It leaves out the module's contents, so that an edited module returns to the replica that holds
//! its units.

use crate::Module;

/// Whose requests these are, as far as routing goes.
#[derive(Clone)]
pub(crate) struct Tenant(Vec<u8>);

impl Tenant {
    pub(crate) fn new(name: Option<&str>, token: Option<&str>) -> Self {
        Self(match (name, token) {
            (Some(name), _) => name.into(),
            (None, Some(token)) => blake3::derive_key("wavesmith route", token.as_bytes()).into(),
            (None, None) => Vec::new(),
        })
    }

    pub(crate) fn route(&self, subject: &[u8], target: &str) -> Route {
        let mut hasher = blake3::Hasher::new();
        for field in [&self.0, subject, target.as_bytes()] {
            hasher.update(&(field.len() as u64).to_le_bytes()).update(field);
        }
        Route(hasher.finalize().to_hex()[..16].to_owned())
    }
}

/// Modules without a name go by their contents, or they would all crowd one replica.
pub(crate) fn subject(module: &Module) -> &[u8] {
    if module.name().is_empty() { module.digest() } else { module.name().as_bytes() }
}

/// 16 hexadecimal digits.
#[derive(Clone, Debug)]
pub(crate) struct Route(pub String);

#[cfg(test)]
mod tests {
    use super::*;

    /// Clients of two releases must send one module to one replica.
    #[test]
    fn routes_are_fixed() {
        let route = |tenant, token, name, data: &'static str| {
            Tenant::new(tenant, token).route(subject(&Module::new(name, data)), "gfx942").0
        };
        let token = Some("0123456789abcdef");
        assert_eq!(route(Some("alpha"), None, "saxpy.ll", "one"), "a37104cfe14bb11d");
        assert_eq!(route(Some("alpha"), token, "saxpy.ll", "edited"), "a37104cfe14bb11d");
        assert_eq!(route(None, token, "é\r\n\0.ll", "one"), "49ff1ffe53a77699");
        assert_eq!(route(None, None, "", "one"), "2298e25de513cfaf");
    }
}
