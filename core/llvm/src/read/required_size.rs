//! Makes `!reqd_work_group_size` agree with `amdgpu-flat-work-group-size`, as LLVM 23's verifier
//! demands. Earlier LLVMs took the metadata alone, or with any range around it.

use wavesmith_ir::{occupancy::DEFAULT_WORK_GROUP, view::parse_numbers};

use crate::api::{self, Function, Module};

const REQUIRED: &str = "reqd_work_group_size";
const RANGE: &str = "amdgpu-flat-work-group-size";

/// A kernel whose range leaves its size out stays as it is, and is refused.
pub fn settle(module: &Module) {
    for function in module.functions() {
        let Some(node) = function.metadata(module, REQUIRED) else { continue };
        if !function.calling_convention().is_entry() {
            // Clang copies it to the callable twin of an OpenCL kernel, which runs in the
            // work-groups of whichever kernel calls it.
            function.erase_metadata(module, REQUIRED);
            continue;
        }
        let mut lengths = node.metadata_operands().into_iter();
        let size = lengths.try_fold(1u64, |size, length| size.checked_mul(length?.as_unsigned()?));
        let is_needed = api::version()[0] >= 23;
        if let Some(size) = size.filter(|&size| is_needed && allows(function, size)) {
            function.set_attribute(module, RANGE, &format!("{size},{size}"));
        }
    }
}

fn allows(function: Function<'_>, size: u64) -> bool {
    let (least, most) = DEFAULT_WORK_GROUP;
    let range = match function.string_attribute(RANGE) {
        Some(text) => parse_numbers(&String::from_utf8_lossy(text)).unwrap_or_default(),
        None => vec![least, most],
    };
    matches!(range[..], [least, most] if (least.into()..=most.into()).contains(&size))
}
