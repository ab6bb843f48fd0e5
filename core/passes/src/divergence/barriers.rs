//! Warns of barriers that only some lanes of a wave may reach.

use wavesmith_ir::{
    Code, Diagnostic, Local,
    cfg::Lists,
    cycles::leader,
    say,
    view::{BlockId, EntityRef, FunctionId, Module},
};

use super::{
    Divergence, MAX_WARNINGS,
    explain::Explainer,
    post_dominators::{PostDominators, node},
};

/// Those that wait for the whole work-group. Named barriers are meant for a part of it.
const BARRIERS: [&str; 4] = [
    "llvm.amdgcn.s.barrier",
    "llvm.amdgcn.s.barrier.signal",
    "llvm.amdgcn.s.barrier.signal.isfirst",
    "llvm.amdgcn.s.barrier.wait",
];

/// One for each branch, at the first barrier under it.
pub fn warnings(
    divergence: &Divergence,
    module: &Module,
    explainer: &Explainer,
) -> Vec<Diagnostic> {
    let reaches_barrier = reach_barriers(module);
    let mut found = Vec::new();
    for (id, function) in module.definitions().filter(|(id, _)| reaches_barrier[id.index()]) {
        let branches = controlling_branches(divergence, module, explainer, id);
        let most = found.len() + MAX_WARNINGS;
        let mut reported = vec![false; function.blocks.len()];
        for (call, value) in function.instructions() {
            let callee = module.callee(value).filter(|callee| reaches_barrier[callee.index()]);
            let (Some(callee), Some(branch)) = (callee, branches[value.block.index()]) else {
                continue;
            };
            if std::mem::replace(&mut reported[branch.index()], true) {
                continue;
            }
            let what = match &module.functions[callee] {
                callee if callee.intrinsic.is_some() => say::barrier(),
                callee => say::call_reaching_barrier(callee.name()),
            };
            let message = say::divergent_barrier(
                &what,
                Local::block_of(module, id, call),
                function.name(),
                Local::block_of(module, id, function.blocks[branch].terminator()),
            );
            let warning = Diagnostic::warning(Code::DivergentBarrier, message)
                .at_instruction(module, id, call)
                .because(explainer.chain(id, function.blocks[branch].terminator()))
                .note(say::move_barrier());
            found.push(warning);
            if found.len() == most {
                break;
            }
        }
    }
    found
}

/// For each function, whether it is a barrier or calls one, at any depth.
fn reach_barriers(module: &Module) -> Vec<bool> {
    let names = module.functions.values().map(|function| function.intrinsic.as_deref());
    let mut reaches: Vec<_> =
        names.map(|name| name.is_some_and(|name| BARRIERS.contains(&name))).collect();
    let mut pending: Vec<_> = (0..reaches.len()).filter(|&index| reaches[index]).collect();
    if pending.is_empty() {
        return reaches;
    }
    let mut calls = Vec::new();
    for (caller, function) in module.definitions() {
        let callees = function.instructions().filter_map(|(_, value)| module.callee(value));
        calls.extend(callees.map(|callee| (callee.index(), caller.index())));
    }
    let callers = Lists::new(reaches.len(), &calls);
    while let Some(callee) = pending.pop() {
        for &caller in callers.get(callee) {
            if !std::mem::replace(&mut reaches[caller], true) {
                pending.push(caller);
            }
        }
    }
    reaches
}

/// For each block, a divergent branch that decides whether or how often it runs.
fn controlling_branches(
    divergence: &Divergence,
    module: &Module,
    explainer: &Explainer,
    id: FunctionId,
) -> Vec<Option<BlockId>> {
    let (function, cfg) = (&module.functions[id], &divergence.graph(id).cfg);
    let terminator = |block: BlockId| function.blocks[block].terminator();
    let (blocks, count) = (cfg.reverse_post_order(), cfg.block_count() + 1);
    let post_dominators = PostDominators::new(function, cfg).tree;

    let mut controlling = vec![None; cfg.block_count()];
    // Leads from a block to the nearest of it and its post-dominators that has no branch yet.
    let mut unmarked: Vec<usize> = (0..count).collect();
    let diverges = |branch| divergence.is_divergent(id, branch) && explainer.is_evident(id, branch);
    for &branch in blocks.iter().filter(|&&block| diverges(terminator(block))) {
        let mut pending = vec![branch];
        while let Some(block) = pending.pop() {
            let Some(meeting) = post_dominators.immediate(node(block)) else { continue };
            for &next in cfg.successors(block) {
                loop {
                    let under = BlockId::new(leader(&mut unmarked, node(next).index()));
                    let inside = under != meeting && post_dominators.dominates(meeting, under);
                    let Some(above) = post_dominators.immediate(under).filter(|_| inside) else {
                        break;
                    };
                    unmarked[under.index()] = above.index();
                    controlling[under.index() - 1] = Some(branch);
                    pending.push(BlockId::new(under.index() - 1));
                }
            }
        }
    }
    controlling
}
