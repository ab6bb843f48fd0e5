//! Memory, with the hardware's flat addresses. Every access must lie within one object.
//!
//! The high half of a flat address is the number of its space, so the apertures are 4 GiB each.
//! Pointers to LDS and private memory are offsets in theirs, and their null is all ones, because
//! offset 0 is a place like any other.

use std::collections::BTreeMap;

use anyhow::{Context, Result, ensure};

use super::value::Value;
use crate::syntax::{Layout, Type};

pub const FLAT: u32 = 0;
pub const GLOBAL: u32 = 1;
pub const LDS: u32 = 3;
pub const CONSTANT: u32 = 4;
pub const PRIVATE: u32 = 5;

const SEGMENT_NULL: u64 = u32::MAX as u64;
/// What lies between two objects, so that an access just outside one is in no other.
const GAP: u64 = 64;

/// `None` is poison.
pub type Byte = Option<u8>;

pub fn is_segment(space: u32) -> bool {
    matches!(space, LDS | PRIVATE)
}

/// The memory that a flat address leads to. `None` for null and for functions.
pub fn space_of(address: u64) -> Option<u32> {
    Some((address >> 32) as u32).filter(|&space| space != FLAT)
}

/// Like the hardware, it does not check that the address is in the space.
pub fn cast(pointer: u64, from: u32, to: u32) -> u64 {
    let flat = match pointer {
        SEGMENT_NULL if is_segment(from) => 0,
        _ if is_segment(from) => u64::from(from) << 32 | pointer,
        _ => pointer,
    };
    match flat {
        0 if is_segment(to) => SEGMENT_NULL,
        _ if is_segment(to) => flat & SEGMENT_NULL,
        _ => flat,
    }
}

/// A pointer, as one lane uses it. One private address is a different place for each lane.
#[derive(Clone, Copy)]
pub struct Place {
    pub pointer: u64,
    pub space: u32,
    pub lane: usize,
}

impl Place {
    pub fn flat(pointer: u64) -> Self {
        Self { pointer, space: FLAT, lane: 0 }
    }

    pub fn address(self) -> u64 {
        cast(self.pointer, self.space, FLAT)
    }

    fn key(self) -> (usize, u64) {
        let address = self.address();
        (if space_of(address) == Some(PRIVATE) { self.lane + 1 } else { 0 }, address)
    }
}

#[derive(Default)]
pub struct Memory {
    objects: BTreeMap<(usize, u64), Object>,
    /// The first free offset of each space.
    tops: [u64; 6],
    /// Decides what memory holds before it is written.
    pub salt: u64,
}

struct Object {
    bytes: Vec<Byte>,
    is_constant: bool,
}

impl Memory {
    /// Returns the flat address of new memory, which holds arbitrary bytes. Private memory is made
    /// for each of `lanes`.
    pub fn allocate(&mut self, space: u32, size: u64, align: u64, lanes: &[usize]) -> u64 {
        let top = &mut self.tops[space as usize];
        let offset = (*top + if is_segment(space) { 0 } else { GAP }).next_multiple_of(align);
        *top = offset + size + GAP;
        let address = u64::from(space) << 32 | offset;
        for &lane in lanes {
            let byte =
                |at: u64| ((address + at) ^ self.salt).wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 56;
            let bytes = (0..size).map(|at| Some(byte(at) as u8)).collect();
            let key = Place { lane, ..Place::flat(address) }.key();
            self.objects.insert(key, Object { bytes, is_constant: false });
        }
        address
    }

    pub fn top(&self, space: u32) -> u64 {
        self.tops[space as usize]
    }

    /// Frees what a space has been given since it had that top.
    pub fn release(&mut self, space: u32, top: u64) {
        if std::mem::replace(&mut self.tops[space as usize], top) != top {
            let freed = cast(top, space, FLAT)..cast(0, space, FLAT) + (1 << 32);
            self.objects.retain(|(_, address), _| !freed.contains(address));
        }
    }

    pub fn protect(&mut self, address: u64) {
        self.objects.entry((0, address)).and_modify(|object| object.is_constant = true);
    }

    /// The start of the object that a pointer is in, or just past.
    pub fn object_at(&self, place: Place) -> Option<u64> {
        let (owner, address) = place.key();
        let (&(_, start), object) =
            self.objects.range((owner, 0)..=(owner, address)).next_back()?;
        (address - start <= object.bytes.len() as u64).then_some(start)
    }

    pub fn read(&mut self, place: Place, size: u64) -> Result<&[Byte]> {
        Ok(self.find(place, size)?.0)
    }

    pub fn write(&mut self, place: Place, bytes: &[Byte]) -> Result<()> {
        let (target, is_constant) = self.find(place, bytes.len() as u64)?;
        ensure!(!is_constant, "a write to a constant");
        target.copy_from_slice(bytes);
        Ok(())
    }

    pub fn load(&mut self, place: Place, ty: &Type, layout: &Layout) -> Result<Value> {
        Ok(decode(self.read(place, layout.stored_size(ty))?, ty, layout))
    }

    pub fn store(&mut self, place: Place, value: &Value, ty: &Type, layout: &Layout) -> Result<()> {
        self.write(place, &encode(value, ty, layout))
    }

    fn find(&mut self, place: Place, size: u64) -> Result<(&mut [Byte], bool)> {
        let ((owner, address), space) = (place.key(), place.space);
        let is_in_aperture = space_of(address).is_some_and(is_segment);
        ensure!(
            !is_in_aperture || space == FLAT || is_segment(space),
            "an access in address space {space} to {address:#x}, which is in an aperture"
        );
        let found = self.object_at(place).and_then(|start| {
            let object = self.objects.get_mut(&(owner, start))?;
            let bytes = object.bytes[(address - start) as usize..].get_mut(..size as usize)?;
            Some((bytes, object.is_constant))
        });
        found.with_context(|| format!("no object holds the {size} bytes at {address:#x}"))
    }
}

pub fn encode(value: &Value, ty: &Type, layout: &Layout) -> Vec<Byte> {
    let size = layout.stored_size(ty) as usize;
    match (value, ty) {
        (Value::Bits(bits), _) => bits.to_le_bytes()[..size].iter().copied().map(Some).collect(),
        (Value::Poison, _) => vec![None; size],
        (_, Type::Vector(_, element)) if element.bits() % 8 != 0 => {
            let byte =
                |bits: &[_]| Value::from_bits(bits, &Type::Int(8)).bits().ok().map(|it| it as u8);
            value.to_bits(ty).chunks(8).map(byte).collect()
        }
        (Value::Parts(parts), _) => {
            let mut bytes = vec![Some(0); size];
            for (index, part) in parts.iter().enumerate() {
                let part = encode(part, ty.part(index), layout);
                bytes[offset(ty, index, layout)..][..part.len()].copy_from_slice(&part);
            }
            bytes
        }
    }
}

fn decode(bytes: &[Byte], ty: &Type, layout: &Layout) -> Value {
    match (ty, ty.count()) {
        (Type::Vector(_, element), _) if element.bits() % 8 != 0 => {
            let bits = |byte: &Byte| Value::from(byte.map(u128::from)).to_bits(&Type::Int(8));
            Value::from_bits(&bytes.iter().flat_map(bits).collect::<Vec<_>>(), ty)
        }
        (_, Some(count)) => (0..count)
            .map(|index| decode(&bytes[offset(ty, index, layout)..], ty.part(index), layout))
            .collect(),
        (_, None) => {
            let mut bytes = bytes[..layout.stored_size(ty) as usize].iter().rev();
            let bits = bytes.try_fold(0, |high: u128, byte| Some(high << 8 | u128::from((*byte)?)));
            bits.map(|bits| bits & super::mask(ty.bits())).into()
        }
    }
}

fn offset(ty: &Type, index: usize, layout: &Layout) -> usize {
    match ty {
        Type::Vector(_, element) => index * element.bits() as usize / 8,
        _ => layout.offset(ty, index) as usize,
    }
}
