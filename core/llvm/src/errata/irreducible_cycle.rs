//! The code generator gives an irreducible cycle one entry. Where a block branches to two of the
//! old entries, it redirects one edge but moves the phis' inputs of both.
//!
//! A function with such a cycle goes through the same pass beforehand, with its critical edges split
//! so that no block has two such edges. That leaves the code generator nothing to redirect.

use rustc_hash::FxHashMap;
use wavesmith_ir::{
    cfg::Cfg,
    cycles::Cycles,
    view::{BlockId, EntityRef},
};

use super::{Erratum, Remedy, Stage, every_gpu};
use crate::api::{Block, Function, Module, TargetMachine};

pub const ERRATUM: Erratum = Erratum {
    name: "irreducible-cycle",
    engines: &[22, 23],
    gpus: every_gpu,
    stage: Stage::Edited,
    remedy: Remedy::Module(make_reducible),
};

fn make_reducible(module: &mut Module, machine: &TargetMachine) -> Result<(), String> {
    let irreducible = module.functions().enumerate().filter(|&(_, each)| is_irreducible(each));
    let positions: Vec<_> = irreducible.map(|(position, _)| position).collect();
    machine.run_function_passes(module, &positions, "lower-switch,break-crit-edges,fix-irreducible")
}

fn is_irreducible(function: Function<'_>) -> bool {
    let ids: FxHashMap<_, _> = function.blocks().zip((0..).map(BlockId::new)).collect();
    let targets = |block: Block<'_>| block.terminator().successors().map(|to| ids[&to]).collect();
    let edges: Vec<Vec<_>> = function.blocks().map(targets).collect();
    let cfg = Cfg::from_successors(edges.len(), |block| &edges[block.index()]);
    Cycles::new(&cfg).all.values().any(|cycle| cycle.irreducible)
}
