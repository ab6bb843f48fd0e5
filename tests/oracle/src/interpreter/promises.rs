//! Holds functions to their attributes. The code generator believes them, so a false one is wrong
//! code even where the IR would compute the right numbers.

use anyhow::{Result, ensure};

use super::{
    Machine, Value, mask,
    memory::{FLAT, PRIVATE, is_segment},
};
use crate::syntax::{Attributes, Instruction, Opcode, Type};

/// The hidden arguments that the runtime fills in only on request, by their offsets.
const HIDDEN_POINTERS: &[(u64, &str)] = &[
    (80, "hostcall-ptr"),
    (88, "multigrid-sync-arg"),
    (96, "heap-ptr"),
    (104, "default-queue"),
    (112, "completion-action"),
    (200, "queue-ptr"),
];

impl Machine<'_> {
    /// What a function claims of the launches and the calls that reach it.
    pub(super) fn check_entry(&self, address: u64) -> Result<()> {
        let attributes = &self.program.code[&address].function.attributes;
        let launch = &self.dispatch.launch;
        let (size, groups) = (launch.group.map(i128::from), launch.groups().map(i128::from));
        if let Some(bounds) = attributes.numbers("amdgpu-flat-work-group-size") {
            let fits = (bounds[0]..=bounds[1]).contains(&size.iter().product());
            ensure!(fits, "it claims groups of {bounds:?} work-items");
        }
        if let Some(most) = attributes.numbers("amdgpu-max-num-workgroups") {
            let fits = groups.iter().zip(&most).all(|(count, most)| count <= most);
            ensure!(fits, "it claims at most {most:?} groups");
        }
        if let Some(required) = attributes.numbers("!reqd_work_group_size") {
            ensure!(required == size, "it claims groups of {required:?}");
        }
        let claims_uniform =
            attributes.get("uniform-work-group-size").is_some_and(|it| it != ["false"]);
        ensure!(!claims_uniform || launch.is_uniform(), "it claims that all groups are whole");
        let recurses = self.stack.contains(&address);
        ensure!(!recurses || !attributes.has("norecurse"), "it claims not to recurse");
        Ok(())
    }

    /// The inputs that the code for an instruction or a constant expression reads.
    pub(super) fn check_needs(&self, instruction: &Instruction) -> Result<()> {
        let aperture = || match self.hardware.has_aperture_registers {
            true => Ok(()),
            false => self.need("implicitarg-ptr"),
        };
        match &instruction.opcode {
            Opcode::Pure(name)
                if name == "addrspacecast" && instruction.ty.space() == Some(FLAT) =>
            {
                let from = instruction.operands[0].ty.space().unwrap_or(FLAT);
                // Only a kernel sets that up.
                if let (PRIVATE, Some(kernel)) = (from, self.stack.first()) {
                    let attributes = &self.program.code[kernel].function.attributes;
                    ensure!(
                        !attributes.has("amdgpu-no-flat-scratch-init"),
                        "the kernel claims no flat scratch"
                    );
                }
                if is_segment(from) { aperture() } else { Ok(()) }
            }
            Opcode::Intrinsic(name) => match name.strip_prefix("amdgcn.") {
                Some("is.shared" | "is.private") => aperture(),
                Some(input) => self.need(&input.replace('.', "-")),
                None => Ok(()),
            },
            _ => Ok(()),
        }
    }

    pub(super) fn check_read(&self, address: u64, size: u64) -> Result<()> {
        let pointers = HIDDEN_POINTERS.iter().filter(|(offset, _)| {
            let start = self.dispatch.hidden_arguments + offset;
            address < start + 8 && start < address + size
        });
        pointers.into_iter().try_for_each(|(_, input)| self.need(input))
    }

    /// Every function on the stack has to pass an input on. A kernel gets two whatever it says.
    fn need(&self, input: &str) -> Result<()> {
        let attribute = format!("amdgpu-no-{input}");
        let is_always_given = matches!(input, "workitem-id-x" | "workgroup-id-x");
        for code in self.stack.iter().skip(is_always_given.into()).map(|it| &self.program.code[it])
        {
            let name = code.key.1;
            ensure!(!code.function.attributes.has(&attribute), "@{name} claims {attribute}");
        }
        Ok(())
    }
}

/// Makes poison of the values that a parameter or an instruction is said not to have.
pub fn restrict(
    attributes: &Attributes,
    ty: &Type,
    values: &mut [Value],
    lanes: &[usize],
) -> Result<()> {
    let has = |names: [&str; 2]| names.iter().any(|name| attributes.has(name));
    let ranges = attributes.numbers("range").or_else(|| attributes.numbers("!range"));
    let (is_nonnull, is_defined) = (has(["nonnull", "!nonnull"]), has(["noundef", "!noundef"]));
    let is_within = |bits: u128, range: &[i128]| {
        let distance = |to: u128| to.wrapping_sub(range[0] as u128) & mask(ty.bits());
        distance(bits) < distance(range[1] as u128)
    };
    for &lane in lanes {
        if let Value::Bits(bits) = values[lane] {
            let is_outside =
                |ranges: &Vec<_>| !ranges.chunks(2).any(|range| is_within(bits, range));
            if is_nonnull && bits == 0 || ranges.as_ref().is_some_and(is_outside) {
                values[lane] = Value::Poison;
            }
        }
        ensure!(!is_defined || values[lane] != Value::Poison, "a `noundef` value is poison");
    }
    Ok(())
}
