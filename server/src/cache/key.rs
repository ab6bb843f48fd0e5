//! The names of cached things.

use std::fmt;

use postcard::ser_flavors::Flavor;
use serde::{Deserialize, Serialize};

/// The BLAKE3 digest of everything that a result depends on.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Key([u8; 32]);

impl Key {
    /// Postcard's encoding does not record types, so each type of value needs its own `domain`.
    ///
    /// # Panics
    /// If postcard cannot encode the type, as with `#[serde(flatten)]`.
    pub fn of(domain: &'static str, value: &(impl Serialize + ?Sized)) -> Self {
        let mut digest = Digest { hasher: blake3::Hasher::new(), buffer: [0; 512], buffered: 0 };
        postcard::serialize_with_flavor(&(domain, value), &mut digest)
            .expect("postcard can encode every type that keys are made of")
    }

    pub fn from_bytes(bytes: [u8; 32]) -> Self {
        Self(bytes)
    }

    pub fn as_bytes(&self) -> &[u8; 32] {
        &self.0
    }
}

/// Lower-case hexadecimal.
impl fmt::Display for Key {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&blake3::Hash::from_bytes(self.0).to_hex())
    }
}

impl fmt::Debug for Key {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Key({self})")
    }
}

/// Hashes an encoding as it is made. Small pieces are gathered, since each call of the hasher has
/// a price; large ones are hashed where they lie.
struct Digest {
    hasher: blake3::Hasher,
    buffer: [u8; 512],
    buffered: usize,
}

impl Digest {
    fn drain(&mut self) -> &mut blake3::Hasher {
        self.hasher.update(&self.buffer[..std::mem::take(&mut self.buffered)])
    }
}

impl Flavor for &mut Digest {
    type Output = Key;

    #[inline]
    fn try_push(&mut self, byte: u8) -> postcard::Result<()> {
        self.try_extend(&[byte])
    }

    #[inline]
    fn try_extend(&mut self, bytes: &[u8]) -> postcard::Result<()> {
        if let Some(room) = self.buffer[self.buffered..].get_mut(..bytes.len()) {
            room.copy_from_slice(bytes);
            self.buffered += bytes.len();
        } else {
            self.drain().update(bytes);
        }
        Ok(())
    }

    fn finalize(self) -> postcard::Result<Key> {
        Ok(Key(self.drain().finalize().into()))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn is_the_digest_of_the_encoding_at_every_size() {
        for size in (0..1100).chain([100_000]) {
            let value = (7u8, "x".repeat(size), vec![300u32; size % 700], true);
            let encoded = postcard::to_stdvec(&("test", &value)).unwrap();
            assert_eq!(Key::of("test", &value).as_bytes(), blake3::hash(&encoded).as_bytes());
        }
    }

    #[test]
    fn domains_are_apart() {
        assert_ne!(Key::of("unit", &1), Key::of("reply", &1));
        assert_ne!(Key::of("ab", &()), Key::of("a", &b'b'));
    }
}
