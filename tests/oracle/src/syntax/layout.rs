//! Sizes and offsets, by a module's own data layout.

use std::collections::BTreeMap;

use super::Type;

/// Alignments in bytes, by the letter and the width of a specification such as `i64:64`.
pub struct Layout(BTreeMap<(char, u32), u64>);

impl Default for Layout {
    /// AMDGPU's, which a module gets if it names none.
    fn default() -> Self {
        Self::parse("i64:64-v24:32-v48:64-v96:128-v192:256")
    }
}

impl Layout {
    pub fn parse(text: &str) -> Self {
        let alignment = |specification: &str| {
            let letter = specification.chars().next().filter(|it| "ifva".contains(*it))?;
            let mut numbers = specification[1..].split(':');
            let width = numbers.next()?.parse().unwrap_or(0);
            Some(((letter, width), numbers.next()?.parse::<u64>().ok()? / 8))
        };
        let defaults = "i8:8-i16:16-i32:32-i64:32-a:0".split('-');
        Self(defaults.chain(text.split('-')).filter_map(alignment).collect())
    }

    /// The bytes that a load or a store touches.
    pub fn stored_size(&self, ty: &Type) -> u64 {
        match ty {
            Type::Array(..) | Type::Struct { .. } => self.size(ty),
            _ => ty.bits().div_ceil(8).into(),
        }
    }

    /// The distance between two in an array.
    pub fn size(&self, ty: &Type) -> u64 {
        let end = match ty {
            Type::Array(count, element) => return *count as u64 * self.size(element),
            Type::Struct { fields, .. } => self.offset(ty, fields.len()),
            _ => self.stored_size(ty),
        };
        end.next_multiple_of(self.align(ty))
    }

    /// Where a part of an array or struct begins. For one past the last, where the last ends.
    pub fn offset(&self, ty: &Type, index: usize) -> u64 {
        let Type::Struct { fields, packed } = ty else {
            return index as u64 * self.size(ty.part(0));
        };
        let place =
            |at: u64, field| if *packed { at } else { at.next_multiple_of(self.align(field)) };
        let end = fields[..index].iter().fold(0, |at, field| place(at, field) + self.size(field));
        fields.get(index).map_or(end, |field| place(end, field))
    }

    pub fn align(&self, ty: &Type) -> u64 {
        let natural = || self.stored_size(ty).next_power_of_two();
        let listed = |letter| self.0.get(&(letter, ty.bits())).copied();
        match ty {
            Type::Int(bits) => {
                let wider = self.0.range(('i', *bits)..=('i', u32::MAX)).next();
                let widest = self.0.range(('i', 0)..=('i', u32::MAX)).next_back();
                wider.or(widest).map_or(1, |(_, align)| *align)
            }
            Type::Float(_) => listed('f').unwrap_or_else(natural),
            Type::Vector(..) => listed('v').unwrap_or_else(natural),
            Type::Array(_, element) => self.align(element),
            Type::Struct { packed: true, .. } => 1,
            Type::Struct { fields, .. } => {
                fields.iter().map(|it| self.align(it)).chain(listed('a')).fold(1, u64::max)
            }
            Type::Pointer(_) | Type::Void => natural(),
        }
    }
}
