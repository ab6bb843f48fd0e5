//! Turns a stated value into the bytes of its type, and bytes into a constant.

use wavesmith_ir::{
    Phrase,
    diagnostic::excerpt,
    say,
    specialization::{Constant, MAX_BYTES, MAX_DEPTH},
};

use super::flow::is_wide_pointer;
use crate::api::{Module, Type, TypeShape, Value};

/// The bytes that a value of `ty` has in memory. Text leaves zeros between the fields.
pub fn bytes<'m>(module: &'m Module, ty: Type<'m>, value: &Constant) -> Result<Vec<u8>, Phrase> {
    if !ty.is_sized() || matches!(ty.shape(), TypeShape::ScalableVector) {
        return Err(unsupported(ty));
    }
    let (least, size) = (module.layout().store_size(ty), module.layout().stride(ty));
    if size > MAX_BYTES as u64 {
        return Err(say::type_too_large(size, MAX_BYTES));
    }
    let mut bytes = vec![0; size as usize];
    match value {
        Constant::Data(data) if [least, size].contains(&(data.len() as u64)) => {
            bytes[..data.len()].copy_from_slice(data);
        }
        Constant::Data(data) => {
            return Err(say::wrong_value_size(data.len(), name(ty), size));
        }
        Constant::Text(text) => {
            let mut rest = text.as_str();
            parse(module, ty, &mut rest, &mut bytes, 0)?;
            if !rest.trim().is_empty() {
                return Err(say::text_after_value(rest.trim()));
            }
        }
    }
    Ok(bytes)
}

/// `bytes` starts with a value of `ty`.
pub fn constant<'m>(module: &'m Module, ty: Type<'m>, bytes: &[u8]) -> Result<Value<'m>, Phrase> {
    build(module, ty, bytes, 0)
}

fn build<'m>(
    module: &'m Module,
    ty: Type<'m>,
    bytes: &[u8],
    depth: usize,
) -> Result<Value<'m>, Phrase> {
    if module.layout().store_size(ty) == 0 {
        return Ok(ty.zero());
    }
    if let Some(count) = part_count(ty) {
        let one = |index| {
            let (part, offset) = part(module, ty, index, depth)?;
            build(module, part, bytes.get(offset..).unwrap_or_default(), depth + 1)
        };
        return Ok(ty.aggregate(&(0..count).map(one).collect::<Result<Vec<_>, _>>()?));
    }
    let width = scalar_bits(ty)?;
    let own = bytes.get(..width.div_ceil(8) as usize).ok_or_else(|| unsupported(ty))?;
    let bits = own.iter().rev().fold(0, |bits, &byte| bits << 8 | u128::from(byte));
    match ty.space() {
        _ if bits > mask(width) => Err(say::bits_do_not_fit(bits.to_string(), name(ty))),
        Some(_) => Ok(module.constant_pointer(ty, bits as u64)),
        None => Ok(module.constant_of_bits(ty, bits)),
    }
}

/// Takes one value from the start of `text`, and writes it at the start of `bytes`.
fn parse<'m>(
    module: &'m Module,
    ty: Type<'m>,
    text: &mut &str,
    bytes: &mut [u8],
    depth: usize,
) -> Result<(), Phrase> {
    let Some(count) = part_count(ty) else {
        let (word, rest) = text.split_at(text.find([',', '}']).unwrap_or(text.len()));
        *text = rest;
        let (word, width) = (word.trim(), scalar_bits(ty)?);
        let bits = match ty.shape() {
            TypeShape::Float(_) | TypeShape::BFloat => float(module, ty, word),
            _ => integer(word, width),
        };
        let bits = bits.ok_or_else(|| say::value_does_not_fit(word, name(ty)))?;
        let size = width.div_ceil(8) as usize;
        let own = bytes.get_mut(..size).ok_or_else(|| unsupported(ty))?;
        own.copy_from_slice(&bits.to_le_bytes()[..size]);
        return Ok(());
    };
    // HIP's `uint3` is three numbers within three wrappers, whose braces may be left out.
    if count == 1 {
        let (only, _) = part(module, ty, 0, depth)?;
        let opening =
            text.chars().filter(|each| !each.is_whitespace()).take_while(|&each| each == '{');
        if opening.take(MAX_DEPTH + 1).count() <= needed_braces(module, only, depth + 1)? {
            return parse(module, only, text, bytes, depth + 1);
        }
    }
    let wrong = || say::needs_braces(name(ty), count);
    *text = text.trim_start().strip_prefix('{').ok_or_else(wrong)?;
    for index in 0..count {
        if index > 0 {
            *text = text.trim_start().strip_prefix(',').ok_or_else(wrong)?;
        }
        let (part, offset) = part(module, ty, index, depth)?;
        parse(module, part, text, bytes.get_mut(offset..).unwrap_or_default(), depth + 1)?;
    }
    *text = text.trim_start().strip_prefix('}').ok_or_else(wrong)?;
    Ok(())
}

/// How many braces a value of this type must begin with.
fn needed_braces<'m>(module: &'m Module, ty: Type<'m>, depth: usize) -> Result<usize, Phrase> {
    match part_count(ty) {
        None => Ok(0),
        Some(0) => Ok(1),
        Some(count) => {
            let (first, _) = part(module, ty, 0, depth)?;
            Ok(usize::from(count > 1) + needed_braces(module, first, depth + 1)?)
        }
    }
}

/// LLVM's integers have no sign, so the range is that of the signed and the unsigned together.
fn integer(word: &str, width: u32) -> Option<u128> {
    if let Ok(truth) = word.parse::<bool>() {
        return Some(truth.into());
    }
    let digits = word.strip_prefix(['-', '+']).unwrap_or(word);
    let (digits, radix) = match digits.strip_prefix("0x").or(digits.strip_prefix("0X")) {
        Some(digits) => (digits, 16),
        None => (digits, 10),
    };
    let size = u128::from_str_radix(digits, radix).ok().filter(|_| !digits.starts_with('+'))?;
    match word.starts_with('-') {
        true => (size <= 1 << (width - 1)).then(|| size.wrapping_neg() & mask(width)),
        false => (size <= mask(width)).then_some(size),
    }
}

/// A number is rounded to the nearest, unless that is infinite.
fn float<'m>(module: &'m Module, ty: Type<'m>, word: &str) -> Option<u128> {
    let number = match ty.shape() {
        // By way of a double it would be rounded twice.
        TypeShape::Float(32) => word.parse::<f32>().ok()?.into(),
        _ => word.parse::<f64>().ok()?,
    };
    let (bits, is_finite) = module.round(ty, number)?;
    (is_finite || !word.contains(|each: char| each.is_ascii_digit())).then_some(bits.into())
}

fn mask(width: u32) -> u128 {
    u128::MAX >> (128 - width)
}

fn scalar_bits(ty: Type<'_>) -> Result<u32, Phrase> {
    match ty.shape() {
        TypeShape::Int(bits @ ..=128) | TypeShape::Float(bits @ ..=64) => Ok(bits),
        TypeShape::BFloat => Ok(16),
        _ if is_wide_pointer(ty) => Ok(64),
        _ => Err(unsupported(ty)),
    }
}

fn part_count(ty: Type<'_>) -> Option<u64> {
    match ty.shape() {
        TypeShape::Struct(count) | TypeShape::Vector(_, count) => Some(count.into()),
        TypeShape::Array(_, count) => Some(count),
        _ => None,
    }
}

/// The type and the offset of a field or an element.
fn part<'m>(
    module: &'m Module,
    ty: Type<'m>,
    index: u64,
    depth: usize,
) -> Result<(Type<'m>, usize), Phrase> {
    if depth >= MAX_DEPTH {
        return Err(say::type_too_deep(MAX_DEPTH));
    }
    let layout = module.layout();
    let found = match ty.shape() {
        TypeShape::Array(element, _) => {
            index.checked_mul(layout.stride(element)).zip(Some(element))
        }
        // A vector's elements have no padding, so odd ones do not start at a byte.
        TypeShape::Vector(element, _) => {
            let bits = u64::from(scalar_bits(element)?);
            bits.is_multiple_of(8).then_some((index * (bits / 8), element))
        }
        _ => layout.field_offset(ty, index as u32).zip(ty.field(index as u32)),
    };
    found.map(|(offset, part)| (part, offset as usize)).ok_or_else(|| unsupported(ty))
}

fn unsupported(ty: Type<'_>) -> Phrase {
    say::type_without_values(name(ty))
}

fn name(ty: Type<'_>) -> String {
    excerpt(&ty.print())
}
