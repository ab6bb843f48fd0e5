//! The form in which a value is stored outside this process.
//!
//! | bytes | field                                                            |
//! |-------|------------------------------------------------------------------|
//! | 8     | `WAVSMITH`                                                       |
//! | 4     | the format version, little-endian                                |
//! | 32    | the key, so that an entry under another's name is not believed   |
//! | 32    | the payload's BLAKE3 digest                                      |
//! | rest  | the payload                                                      |

use bytes::Bytes;

use super::Key;

const MAGIC: &[u8; 8] = b"WAVSMITH";
const VERSION: u32 = 1;
pub const HEADER_BYTES: usize = 8 + 4 + 32 + 32;

#[derive(Debug, PartialEq, Eq, thiserror::Error)]
pub enum BadEntry {
    #[error("it is cut short")]
    Truncated,
    #[error("it is not a cache entry")]
    Magic,
    #[error("its format version is {0}, not {VERSION}")]
    Version(u32),
    #[error("it belongs to another key")]
    Misplaced,
    #[error("its checksum is wrong")]
    Checksum,
}

/// An entry is this followed by the payload. The two are apart so that no payload is copied.
pub fn header(key: &Key, payload: &[u8]) -> Vec<u8> {
    [&MAGIC[..], &VERSION.to_le_bytes(), key.as_bytes(), blake3::hash(payload).as_bytes()].concat()
}

/// The payload, which shares the entry's buffer.
pub fn decode(key: &Key, entry: &Bytes) -> Result<Bytes, BadEntry> {
    let mut rest = &entry[..];
    if take(&mut rest)? != MAGIC {
        return Err(BadEntry::Magic);
    }
    let version = u32::from_le_bytes(*take(&mut rest)?);
    if version != VERSION {
        return Err(BadEntry::Version(version));
    }
    if take(&mut rest)? != key.as_bytes() {
        return Err(BadEntry::Misplaced);
    }
    let checksum: &[u8; 32] = take(&mut rest)?;
    if blake3::hash(rest) != *checksum {
        return Err(BadEntry::Checksum);
    }
    Ok(entry.slice(HEADER_BYTES..))
}

fn take<'a, const N: usize>(rest: &mut &'a [u8]) -> Result<&'a [u8; N], BadEntry> {
    let (field, after) = rest.split_first_chunk().ok_or(BadEntry::Truncated)?;
    *rest = after;
    Ok(field)
}

#[cfg(test)]
mod tests {
    use super::*;

    const ENTRY: &[u8] = b"WAVSMITH\x01\0\0\0\
        0123456789abcdefghijklmnopqrstuv\
        \x64\x37\xb3\xac\x38\x46\x51\x33\xff\xb6\x3b\x75\x27\x3a\x8d\xb5\
        \x48\xc5\x58\x46\x5d\x79\xdb\x03\xfd\x35\x9c\x6c\xd5\xbd\x9d\x85\
        abc";

    fn key() -> Key {
        Key::from_bytes(*b"0123456789abcdefghijklmnopqrstuv")
    }

    #[test]
    fn the_format_is_fixed() {
        assert_eq!([&header(&key(), b"abc")[..], b"abc"].concat(), ENTRY);
        assert_eq!(decode(&key(), &ENTRY.into()).unwrap(), "abc");
    }

    #[test]
    fn every_change_and_every_cut_is_noticed() {
        for index in 0..ENTRY.len() {
            let mut changed = ENTRY.to_vec();
            changed[index] ^= 2;
            let expected = match index {
                ..8 => BadEntry::Magic,
                8..12 => BadEntry::Version(1 ^ (2 << (8 * (index - 8)))),
                12..44 => BadEntry::Misplaced,
                _ => BadEntry::Checksum,
            };
            assert_eq!(decode(&key(), &changed.into()), Err(expected));
            assert!(decode(&key(), &ENTRY[..index].into()).is_err());
        }
    }
}
