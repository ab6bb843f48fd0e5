//! What each kernel of an object needs, read by LLVM's own tool whoever compiled it.

use std::collections::{BTreeMap, HashMap};

use anyhow::{Context, Result, anyhow, ensure};
use wavesmith_ir::{
    code_object::KernelResources,
    occupancy::{Model, Subtarget},
    target::Target,
};

use crate::{corpus::Input, engine::Major, peers::Peers, table::change};

#[derive(Clone, Copy)]
pub struct Resources {
    pub occupancy: u32,
    pub vgprs: u32,
    pub vgpr_spills: u32,
    pub sgpr_spills: u32,
    pub scratch_bytes: u32,
    pub dynamic_stack: bool,
}

/// One kernel from two compilers.
pub struct Pair {
    name: String,
    pub peer: Resources,
    pub ours: Resources,
}

/// Pairs the kernels of the peer's object for `input` with those of ours.
pub fn compare(
    peers: &Peers,
    input: &Input,
    major: Major,
    objects: [&[u8]; 2],
) -> Result<Vec<Pair>> {
    let pairs = pair_up(peers, (&input.path, &input.gpu), major, objects)?;
    ensure!(pairs.len() == input.kernels, "the outputs lack some of the module's kernels");
    Ok(pairs)
}

/// The same for code objects of any origin, with what to call it.
pub fn pair_up(
    peers: &Peers,
    (origin, gpu): (&str, &str),
    major: Major,
    objects: [&[u8]; 2],
) -> Result<Vec<Pair>> {
    let target = Target::parse(gpu).map_err(|error| anyhow!("{error:?}"))?;
    let subtarget = Subtarget { model: Model::of_llvm(major as u32), ..Subtarget::new(target.gpu) };
    let [peer, ours] = objects.map(|object| kernels(&peers.notes(object)?, subtarget));
    let (peer, ours) = (peer?, ours?);
    ensure!(ours.keys().eq(peer.keys()), "the outputs do not have the same kernels");
    let pair = |((name, peer), ours)| Pair { name: format!("`{name}` in `{origin}`"), peer, ours };
    Ok(peer.into_iter().zip(ours.into_values()).map(pair).collect())
}

/// Names the kernels that are worse than the peer's.
pub fn print_worse<'a>(kernels: impl IntoIterator<Item = &'a Pair>) {
    let worse = kernels.into_iter().filter(|pair| pair.is_worse());
    for (index, Pair { name, peer, ours }) in worse.enumerate() {
        println!(
            "{}- {name}: occupancy {}, VGPRs {}, spills {}, scratch {}",
            if index == 0 { "\n" } else { "" },
            change(peer.occupancy, ours.occupancy),
            change(peer.vgprs, ours.vgprs),
            change(peer.spills(), ours.spills()),
            change(peer.scratch(), ours.scratch()),
        );
    }
}

impl Pair {
    pub fn has_lower_occupancy(&self) -> bool {
        self.ours.occupancy < self.peer.occupancy
    }

    /// The two kinds do not cost the same, so fewer of one do not make up for more of the other.
    pub fn has_more_spills(&self) -> bool {
        self.ours.vgpr_spills > self.peer.vgpr_spills
            || self.ours.sgpr_spills > self.peer.sgpr_spills
    }

    pub fn has_more_scratch(&self) -> bool {
        self.ours.scratch_bytes > self.peer.scratch_bytes
            || (self.ours.dynamic_stack && !self.peer.dynamic_stack)
    }

    pub fn is_worse(&self) -> bool {
        self.has_lower_occupancy() || self.has_more_spills() || self.has_more_scratch()
    }
}

impl Resources {
    pub fn spills(self) -> u32 {
        self.vgpr_spills + self.sgpr_spills
    }

    fn scratch(self) -> String {
        format!("{} B{}", self.scratch_bytes, if self.dynamic_stack { " or more" } else { "" })
    }
}

/// `notes` is YAML, in which only the list of kernels has maps at this depth.
fn kernels(notes: &str, subtarget: Subtarget) -> Result<BTreeMap<String, Resources>> {
    let entries = notes.split("\n  - .").skip(1);
    entries.map(|entry| kernel(&format!("    .{entry}"), subtarget)).collect()
}

fn kernel(entry: &str, subtarget: Subtarget) -> Result<(String, Resources)> {
    let fields: HashMap<_, _> =
        entry.lines().filter_map(|line| line.strip_prefix("    .")?.split_once(':')).collect();
    let optional = |key| fields.get(key).map(|value| value.trim());
    let text = |key| optional(key).with_context(|| format!("a kernel has no .{key}"));
    let number = |key| anyhow::Ok(text(key)?.parse::<u32>()?);

    let counts = KernelResources {
        vgprs: number("vgpr_count")?,
        sgprs: number("sgpr_count")?,
        lds_bytes: number("group_segment_fixed_size")?,
        ..KernelResources::default()
    };
    let subtarget = Subtarget {
        wave_size: number("wavefront_size")?,
        cu_mode: matches!(optional("workgroup_processor_mode"), Some("0" | "false")),
        ..subtarget
    };
    // A limit on waves needs no counting in: LLVM enforces it through the register counts.
    let occupancy = subtarget.occupancy(&counts, (1, number("max_flat_workgroup_size")?), None);
    let resources = Resources {
        occupancy: occupancy.waves,
        vgprs: counts.vgprs,
        vgpr_spills: number("vgpr_spill_count")?,
        sgpr_spills: number("sgpr_spill_count")?,
        scratch_bytes: number("private_segment_fixed_size")?,
        dynamic_stack: optional("uses_dynamic_stack") == Some("true"),
    };
    Ok((text("name")?.to_owned(), resources))
}
