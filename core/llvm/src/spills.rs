//! What each function spills.
//!
//! A code object counts the spills of kernels only, and the C API shows nothing of the code generator
//! but the text of its remarks. For each function, every run of the register allocator sums up what it
//! added, and then the layout of the frame is listed under the function's name.

use wavesmith_ir::code_object::CalleeSpills;

/// Those that spill or save a register, in the order of their code.
pub fn from_remarks(remarks: &[String]) -> Vec<CalleeSpills> {
    let (mut found, mut spills) = (Vec::new(), 0u32);
    for remark in remarks {
        let Some((_, frame)) = remark.split_once("\nFunction: ") else {
            spills = spills.saturating_add(allocated(remark));
            continue;
        };
        let mut parts = frame.split("\nOffset: [SP");
        let function = parts.next().unwrap_or_default().to_owned();
        let bytes = parts.filter_map(spill_slot).fold(0, u32::saturating_add);
        let spills = std::mem::take(&mut spills);
        if spills > 0 || bytes > 0 {
            found.push(CalleeSpills { function, spills, bytes });
        }
    }
    found
}

/// The spills in `PLACE: 5 spills 5.0e+00 total spills cost 5 reloads ... generated in function`.
fn allocated(remark: &str) -> u32 {
    let sums = remark.strip_suffix("generated in function").and_then(|it| it.rsplit_once(": "));
    let words: Vec<_> = sums.map_or("", |(_, sums)| sums).split(' ').collect();
    let counts = words.windows(3).filter_map(|words| match words {
        [count, "spills", _] | [count, "folded", "spills"] => count.parse::<u32>().ok(),
        _ => None,
    });
    counts.fold(0, u32::saturating_add)
}

/// The size in `+8], Type: Spill, Align: 4, Size: 4`. The variables in the slot may follow.
fn spill_slot(slot: &str) -> Option<u32> {
    let (_, rest) = slot.lines().next()?.split_once("Type: Spill,")?;
    rest.rsplit_once("Size: ")?.1.parse().ok()
}
