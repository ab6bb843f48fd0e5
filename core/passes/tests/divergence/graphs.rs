//! Generated control flow: dominators and cycles against their definitions, joins against LLVM.

use std::fmt::Write;

use wavesmith_ir::{
    cfg::Cfg,
    cycles::Cycles,
    dominators::Dominators,
    view::{BlockId, EntityRef},
};

use crate::{divergence_of, oracle, support};

/// Mostly forwards. Nothing leads to the entry, and the last block leads nowhere.
fn random_graph(random: &mut fastrand::Rng) -> Vec<Vec<BlockId>> {
    let count = random.usize(3..12);
    let mut graph = vec![Vec::new(); count];
    for (block, successors) in graph.iter_mut().enumerate().take(count - 1) {
        successors.push(BlockId::new(random.usize(block + 1..count.min(block + 3))));
        let other = BlockId::new(random.usize(1..count));
        if random.u8(..4) > 0 && other != successors[0] {
            successors.insert(random.usize(..2), other);
        }
    }
    graph
}

#[test]
fn dominators_and_cycles_meet_their_definitions() {
    let mut random = fastrand::Rng::with_seed(1);
    for _ in 0..1000 {
        let graph = random_graph(&mut random);
        let cfg = Cfg::from_successors(graph.len(), |block| &graph[block.index()]);
        let (dominators, cycles) = (Dominators::new(&cfg), Cycles::new(&cfg));
        let blocks = cfg.reverse_post_order();
        for &above in blocks {
            let successors =
                |block: BlockId| if block == above { &[][..] } else { &graph[block.index()] };
            let without = Cfg::from_successors(graph.len(), successors);
            for &below in blocks {
                let expected = above == below || !without.is_reachable(below);
                assert_eq!(dominators.dominates(above, below), expected, "{graph:?}");
            }
        }
        for (id, cycle) in &cycles.all {
            let inside = |&&block: &&BlockId| cycles.contains(id, block);
            let entries = blocks
                .iter()
                .filter(inside)
                .filter(|&&block| !cfg.predecessors(block).iter().all(|source| inside(&source)));
            assert_eq!(cycle.irreducible, entries.count() > 1, "{graph:?}");
        }
    }
}

/// Every block has a phi of constants, and one branch diverges.
fn kernel(name: usize, graph: &[Vec<BlockId>], divergent: usize) -> String {
    let cfg = Cfg::from_successors(graph.len(), |block| &graph[block.index()]);
    let mut text = format!("define amdgpu_kernel void @k{name}(i1 %u) {{\n");
    for &block in cfg.reverse_post_order() {
        writeln!(text, "{block}:").unwrap();
        let sources = cfg.predecessors(block).iter();
        let sources: Vec<_> = sources.map(|from| format!("[{}, %{from}]", from.index())).collect();
        if sources.is_empty() {
            text += "%id = call i32 @llvm.amdgcn.workitem.id.x()\n%d = icmp eq i32 %id, 0\n";
        } else {
            writeln!(text, "%p.{block} = phi i32 {}", sources.join(", ")).unwrap();
        }
        let condition = if block.index() == divergent { "%d" } else { "%u" };
        text += &match graph[block.index()][..] {
            [next] => format!("br label %{next}\n"),
            [yes, no] => format!("br i1 {condition}, label %{yes}, label %{no}\n"),
            _ => "ret void\n".to_owned(),
        };
    }
    text + "}\n"
}

#[test]
fn joins_in_acyclic_graphs_are_those_of_llvm() {
    let mut random = fastrand::Rng::with_seed(2);
    let mut ir = String::new();
    for name in 0..500 {
        let mut graph = random_graph(&mut random);
        for (block, successors) in graph.iter_mut().enumerate() {
            successors.retain(|next| next.index() > block);
        }
        ir += &kernel(name, &graph, random.usize(..graph.len() / 2));
    }
    let mut totals = oracle::Totals::default();
    let loaded = support::load(ir, &support::as_written("gfx900"));
    oracle::compare("generated".as_ref(), &loaded, "gfx900", &mut totals);
    assert_eq!(totals.missed, [""; 0]);
    assert_eq!(totals.uniform_for_us, totals.uniform_for_llvm);
}

/// Were the search for joins to exceed its budget, the last phi would be taken for divergent.
#[test]
fn common_shapes_stay_within_the_budget() {
    const COUNT: usize = 3000;
    let shapes: [fn(usize, usize) -> String; 4] = [
        |at, next| {
            format!("b{at}: br i1 %d, label %t{at}, label %b{next}\nt{at}: br label %b{next}")
        },
        |at, next| format!("b{at}: br i1 %d, label %j0, label %b{next}"),
        |at, next| {
            format!("b{at}: br i1 %d, label %j{at}, label %b{next}\nj{next}: br label %j{at}")
        },
        |at, next| {
            format!("b{at}: br label %b{next}\nj{next}: br i1 %d, label %b{at}, label %j{at}")
        },
    ];
    for (index, shape) in shapes.into_iter().enumerate() {
        let body: Vec<_> = (0..COUNT).map(|at| shape(at, at + 1)).collect();
        let (body, last) = (body.join("\n"), if index < 2 { 0 } else { COUNT });
        let ir = format!(
            "define void @f(i1 %d, i1 inreg %u) {{
             entry: br label %b0
             {body}
             b{COUNT}: br label %j{last}
             j0: br i1 %u, label %then, label %end
             then: br label %end
             end: %p = phi i32 [0, %j0], [1, %then]
               ret void }}"
        );
        let loaded = support::load(ir, &support::as_written("gfx900"));
        let values = divergence_of(&loaded).divergent_values(&loaded.view, loaded.function("f"));
        assert_eq!(values, ["%d"], "shape {index}");
    }
}
