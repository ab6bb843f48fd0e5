//! The interpreter's memory, with the hardware's flat addresses.

use rustc_hash::FxHashMap;
use wavesmith_ir::view::AddressSpace;

/// Each space has 4 GiB of the flat addresses. Pointers to LDS and private memory are offsets in
/// theirs, and their null is all ones, because offset 0 is a place like any other.
const SEGMENT_NULL: u64 = u32::MAX as u64;

fn is_segment(space: AddressSpace) -> bool {
    matches!(space, AddressSpace::LDS | AddressSpace::PRIVATE)
}

/// A pointer of that space's own type.
pub fn pointer(space: AddressSpace, offset: u64) -> u64 {
    if is_segment(space) { offset } else { u64::from(space.0) << 32 | offset }
}

/// The memory that a flat address leads to. `None` for null and for functions.
pub fn space_of(address: u64) -> Option<AddressSpace> {
    Some(AddressSpace((address >> 32) as u32)).filter(|&space| space != AddressSpace::FLAT)
}

/// Like the hardware, it does not check that the address is in the space.
pub fn cast(pointer: u64, from: AddressSpace, to: AddressSpace) -> u64 {
    let flat = match pointer {
        SEGMENT_NULL if is_segment(from) => 0,
        _ if is_segment(from) => u64::from(from.0) << 32 | pointer,
        _ => pointer,
    };
    match flat {
        0 if is_segment(to) => SEGMENT_NULL,
        _ if is_segment(to) => flat & SEGMENT_NULL,
        _ => flat,
    }
}

/// Whether a pointer into `claimed` can lead to `actual`. Constant memory is part of global memory.
pub fn covers(claimed: AddressSpace, actual: AddressSpace) -> bool {
    claimed == actual
        || claimed == AddressSpace::FLAT
        || (claimed, actual) == (AddressSpace::GLOBAL, AddressSpace::CONSTANT)
}

/// Accesses never overlap in part, so each address holds a whole value.
#[derive(Default)]
pub struct Memory {
    cells: FxHashMap<(u64, usize), u64>,
    /// Every write in order: the work-item, the flat address and the value.
    pub writes: Vec<(usize, u64, u64)>,
}

impl Memory {
    /// What nobody has written holds an arbitrary word that depends on the address alone.
    pub fn read(&self, item: usize, (pointer, space): (u64, AddressSpace)) -> u64 {
        let cell = cell(item, pointer, space);
        self.cells.get(&cell).copied().unwrap_or(cell.0.wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 32)
    }

    pub fn write(&mut self, item: usize, (pointer, space): (u64, AddressSpace), value: u64) {
        let cell = cell(item, pointer, space);
        assert_ne!(space_of(cell.0), Some(AddressSpace::CONSTANT), "a write to constant memory");
        self.cells.insert(cell, value);
        self.writes.push((item, cell.0, value));
    }
}

/// One private address is a different place for each work-item.
fn cell(item: usize, pointer: u64, space: AddressSpace) -> (u64, usize) {
    let address = cast(pointer, space, AddressSpace::FLAT);
    let actual = space_of(address).expect("an access through null");
    assert!(covers(space, actual), "a {space} access to {actual} memory");
    (address, if actual == AddressSpace::PRIVATE { item } else { 0 })
}
