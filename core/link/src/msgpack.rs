//! Cuts MessagePack into the encoded bytes of its values, so that merging copies them untouched,
//! builds no tree, and does not recurse however deeply they nest. `None` means malformed.

use rmp::Marker;
use rmp::decode::{read_array_len, read_map_len, read_str_len};

/// The entries of a map whose keys are strings.
pub fn entries(mut map: &[u8]) -> Option<Vec<(&[u8], &[u8])>> {
    let count = read_map_len(&mut map).ok()?;
    (0..count).map(|_| Some((string(take_value(&mut map)?)?, take_value(&mut map)?))).collect()
}

pub fn elements(mut array: &[u8]) -> Option<Vec<&[u8]>> {
    let count = read_array_len(&mut array).ok()?;
    (0..count).map(|_| take_value(&mut array)).collect()
}

/// LLVM writes names as they are, so a string need not be UTF-8.
pub fn string(mut value: &[u8]) -> Option<&[u8]> {
    let size = read_str_len(&mut value).ok()?;
    value.get(..size as usize)
}

fn take_value<'a>(input: &mut &'a [u8]) -> Option<&'a [u8]> {
    let start = *input;
    let mut pending: usize = 1;
    while pending > 0 {
        let marker = Marker::from_u8(*input.split_off_first()?);
        let mut length = |width| {
            let digits = input.split_off(..width)?;
            Some(digits.iter().fold(0, |length, &digit| length << 8 | usize::from(digit)))
        };
        let (bytes, children) = match marker {
            Marker::Null | Marker::True | Marker::False => (0, 0),
            Marker::FixPos(_) | Marker::FixNeg(_) => (0, 0),
            Marker::U8 | Marker::I8 => (1, 0),
            Marker::U16 | Marker::I16 => (2, 0),
            Marker::U32 | Marker::I32 | Marker::F32 => (4, 0),
            Marker::U64 | Marker::I64 | Marker::F64 => (8, 0),
            Marker::FixStr(size) => (size.into(), 0),
            Marker::Str8 | Marker::Bin8 => (length(1)?, 0),
            Marker::Str16 | Marker::Bin16 => (length(2)?, 0),
            Marker::Str32 | Marker::Bin32 => (length(4)?, 0),
            Marker::FixArray(count) => (0, count.into()),
            Marker::Array16 => (0, length(2)?),
            Marker::Array32 => (0, length(4)?),
            Marker::FixMap(count) => (0, 2 * usize::from(count)),
            Marker::Map16 => (0, 2 * length(2)?),
            Marker::Map32 => (0, 2 * length(4)?),
            // AMD's readers know no extension types.
            _ => return None,
        };
        input.split_off(..bytes)?;
        pending = (pending - 1).checked_add(children)?;
    }
    Some(&start[..start.len() - input.len()])
}
