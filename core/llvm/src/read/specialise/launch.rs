//! The facts about a kernel's work-groups: their size and their count.
//!
//! They become the kernel's bounds, the ranges of its ids, and the values of its loads from the
//! dispatch packet and the hidden arguments. A load that is not recognised still reads the same.

use wavesmith_ir::{
    Diagnostic, Phrase,
    occupancy::{DEFAULT_WORK_GROUP, MAX_WORK_GROUP_SIZE},
    say,
    specialization::Extent,
    view::parse_numbers,
};

use super::{
    callees,
    flow::{self, Slot},
    refusal, values,
};
use crate::{
    api::{Function, Instruction, Module, Value, opcode},
    dialect,
};

const REQUIRED: &str = "reqd_work_group_size";
const RANGE: &str = "amdgpu-flat-work-group-size";
const MOST_GROUPS: &str = "amdgpu-max-num-workgroups";
const UNIFORM: &str = "uniform-work-group-size";
/// How many instructions are looked at to learn what one address points to.
const MAX_STEPS: u32 = 32;

pub fn apply<'m>(
    module: &'m Module,
    kernel: Function<'m>,
    size: Option<Extent>,
    count: Option<Extent>,
    code_object_version: u32,
) -> Result<(), Diagnostic> {
    if size.is_none() && count.is_none() {
        return Ok(());
    }
    if let Some(size) = size {
        require_size(module, kernel, size).map_err(refusal)?;
    }
    if let Some(count) = count {
        check_count(kernel, count).map_err(refusal)?;
    }
    let grid = size.zip(count).map(|(size, count)| grid(size, count)).transpose()?;
    if grid.is_some() {
        dialect::set_attribute(module, kernel, UNIFORM, "true");
    }

    // LLVM takes the attribute to say that at least one group is full.
    if let Some(count) = count.filter(|_| dialect::has_uniform_groups(kernel)) {
        kernel.set_attribute(module, MOST_GROUPS, &count.map(|each| each.to_string()).join(","));
    }

    let mut launch = Launch { module, size, count, packet: [None; 24], hidden: [None; 24] };
    put(&mut launch.packet[4..], 2, size);
    put(&mut launch.packet[12..], 4, grid);
    if code_object_version >= 5 {
        put(&mut launch.hidden[12..], 2, size);
        // The hidden count leaves out a last group that is not full, whose size is the remainder.
        if dialect::has_uniform_groups(kernel) {
            put(&mut launch.hidden, 4, count);
            put(&mut launch.hidden[18..], 2, count.map(|_| [0; 3]));
        }
    }
    let learns = |function: Function<'m>| {
        function.instructions().any(|it| launch.end(it).is_some() || launch.loaded(it).is_some())
    };
    for function in callees::claim(module, kernel, learns) {
        function.instructions().for_each(|instruction| launch.fold(instruction));
    }
    Ok(())
}

fn require_size<'m>(module: &'m Module, kernel: Function<'m>, size: Extent) -> Result<(), Phrase> {
    let items: u128 = size.iter().map(|&length| u128::from(length)).product();
    let (least, most) = match numbers(kernel, RANGE)?.as_deref() {
        None => DEFAULT_WORK_GROUP,
        Some(&[least, most]) => (least.max(1), most.min(MAX_WORK_GROUP_SIZE)),
        Some(_) => return Err(malformed(RANGE)),
    };
    if !(least.into()..=most.into()).contains(&items) {
        return Err(say::work_group_out_of_range(
            show(size),
            u64::try_from(items).unwrap_or(u64::MAX),
            RANGE,
            least,
            most,
        ));
    }
    if let Some(node) = kernel.metadata(module, REQUIRED) {
        let own = node.metadata_operands().into_iter().map(|length| length?.as_unsigned());
        if !own.eq(size.map(|length| Some(length.into()))) {
            return Err(say::work_group_not_required(show(size), REQUIRED));
        }
    }
    kernel.set_numbers(module, REQUIRED, &size);
    kernel.set_attribute(module, RANGE, &format!("{items},{items}"));
    Ok(())
}

fn check_count(kernel: Function<'_>, count: Extent) -> Result<(), Phrase> {
    let most = numbers(kernel, MOST_GROUPS)?.unwrap_or(vec![0; 3]);
    let most = Extent::try_from(most).map_err(|_| malformed(MOST_GROUPS))?;
    if count.contains(&0) {
        return Err(say::empty_grid(show(count)));
    }
    // The back end reads 0 as no limit.
    if count.iter().zip(most).any(|(&count, most)| most != 0 && count > most) {
        let (count, most) = (show(count), show(most));
        return Err(say::grid_out_of_range(&count, MOST_GROUPS, &most));
    }
    Ok(())
}

/// In work-items.
fn grid(size: Extent, count: Extent) -> Result<Extent, Diagnostic> {
    match [0, 1, 2].map(|axis| size[axis].checked_mul(count[axis])) {
        [Some(x), Some(y), Some(z)] => Ok([x, y, z]),
        _ => Err(refusal(say::grid_too_large(show(count), show(size)))),
    }
}

fn numbers(kernel: Function<'_>, name: &str) -> Result<Option<Vec<u32>>, Phrase> {
    let parse = |text| parse_numbers(&String::from_utf8_lossy(text)).ok_or_else(|| malformed(name));
    kernel.string_attribute(name).map(parse).transpose()
}

fn malformed(attribute: &str) -> Phrase {
    say::malformed_launch_attribute(attribute)
}

fn show([x, y, z]: Extent) -> String {
    format!("{x}x{y}x{z}")
}

fn put(bytes: &mut [Option<u8>], width: usize, numbers: Option<Extent>) {
    let known =
        numbers.into_iter().flatten().flat_map(|it| it.to_le_bytes().into_iter().take(width));
    bytes.iter_mut().zip(known).for_each(|(place, byte)| *place = Some(byte));
}

struct Launch<'m> {
    module: &'m Module,
    size: Option<Extent>,
    count: Option<Extent>,
    /// What is known of the start of the dispatch packet, and of the hidden arguments.
    packet: [Option<u8>; 24],
    hidden: [Option<u8>; 24],
}

impl<'m> Launch<'m> {
    fn fold(&self, instruction: Instruction<'m>) {
        let known = match self.end(instruction) {
            Some(1) => Some(instruction.ty().zero()),
            Some(end) => return instruction.bound(self.module, end),
            None => self.loaded(instruction),
        };
        if let Some(known) = known {
            instruction.replace_uses_with(known);
            instruction.erase();
        }
    }

    /// The number that an id is less than.
    fn end(&self, call: Instruction<'m>) -> Option<u32> {
        let name = call.intrinsic().filter(|_| call.opcode() == opcode::CALL)?;
        let (extent, axis) = match name.strip_prefix("llvm.amdgcn.")?.split_once(".id.")? {
            ("workitem", axis) => (self.size?, axis),
            ("workgroup", axis) => (self.count?, axis),
            _ => return None,
        };
        Some(extent[["x", "y", "z"].iter().position(|&each| each == axis)?])
    }

    fn loaded(&self, load: Instruction<'m>) -> Option<Value<'m>> {
        let is_number = |load: Instruction<'m>| load.ty().integer_bits().is_some();
        if load.opcode() != opcode::LOAD || !is_number(load) || !flow::is_plain(self.module, load) {
            return None;
        }
        let size = self.module.layout().store_size(load.ty()) as usize;
        let bytes = self.bytes_at(load.operand(0)?, 0, size, &mut { MAX_STEPS })?;
        values::constant(self.module, load.ty(), &bytes).ok()
    }

    /// The bytes at `offset` from an address, if they are the same wherever that came from.
    fn bytes_at(
        &self,
        address: Value<'m>,
        offset: i64,
        size: usize,
        steps: &mut u32,
    ) -> Option<Vec<u8>> {
        *steps = steps.checked_sub(1)?;
        let made = address.as_instruction().filter(|it| flow::is_wide_pointer(it.ty()))?;
        let (sources, offset) = match made.opcode() {
            opcode::CALL => {
                let known = match made.intrinsic()? {
                    "llvm.amdgcn.dispatch.ptr" => &self.packet,
                    "llvm.amdgcn.implicitarg.ptr" => &self.hidden,
                    _ => return None,
                };
                return known
                    .get(offset.try_into().ok()?..)?
                    .get(..size)?
                    .iter()
                    .copied()
                    .collect();
            }
            opcode::GEP => (vec![made.operand(0)?], offset.checked_add(self.offset(*made)?)?),
            opcode::ADDRSPACECAST | opcode::PHI => (made.operands().collect(), offset),
            opcode::SELECT => (made.operands().skip(1).collect(), offset),
            opcode::LOAD => (Slot::at(self.module, made.operand(0)?)?.stored, offset),
            _ => return None,
        };
        let mut each = sources.into_iter().map(|it| self.bytes_at(it, offset, size, steps));
        let first = each.next()??;
        each.all(|other| other.as_ref() == Some(&first)).then_some(first)
    }

    /// What a `getelementptr` with constant indices adds.
    fn offset(&self, gep: Value<'m>) -> Option<i64> {
        gep.as_gep(self.module.layout()).filter(|it| it.scaled.is_empty()).map(|it| it.offset)
    }
}
