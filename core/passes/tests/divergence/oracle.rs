//! Whatever LLVM proves uniform, so do we, but for the kinds of value that it misjudges.

use std::{collections::HashSet, path::Path};

use wavesmith_ir::{
    cancel::Cancel,
    view::{FunctionId, Module, Opcode, ValueId},
};
use wavesmith_passes::{divergence::Divergence, sinking};

use crate::{divergence_of, support, uniformity::divergent_name};

#[derive(Debug, Default)]
pub struct Totals {
    values: usize,
    pub uniform_for_llvm: usize,
    pub uniform_for_us: usize,
    misjudged_by_llvm: usize,
    calls_to_sink: usize,
    pub missed: Vec<String>,
}

#[test]
fn llvm_tests() {
    let Some(shared) = support::shared() else { return };
    // Any other folder of modules can be tried by hand.
    let other = std::env::var_os("WAVESMITH_UNIFORMITY_TESTS").map(Into::into);
    compare_folder(&other.unwrap_or(shared.join("llvm-tests/uniformity")), |_| "gfx900");
}

#[test]
fn corpus() {
    let Some(shared) = support::shared() else { return };
    let manifest = std::fs::read_to_string(shared.join("corpus/MANIFEST.tsv")).unwrap();
    let rows: Vec<Vec<_>> = manifest.lines().map(|row| row.split('\t').collect()).collect();
    compare_folder(&shared.join("corpus"), |path| {
        rows.iter().find(|row| path.ends_with(row[0])).map_or("gfx900", |row| row[2])
    });
}

fn compare_folder<'a>(folder: &Path, gpu_of: impl Fn(&Path) -> &'a str) {
    let mut totals = Totals::default();
    for path in support::modules_in(folder) {
        let (ir, gpu) = (std::fs::read(&path).unwrap(), gpu_of(&path));
        match support::try_load(&ir, &support::as_written(gpu)) {
            Ok(loaded) => compare(&path, &loaded, gpu, &mut totals),
            Err(errors) => {
                let readable = support::run("opt-22", &["-disable-output"], &ir).is_ok();
                assert!(!readable, "{}: {errors:?}", path.display());
            }
        }
    }
    println!("{}: {totals:#?}", folder.display());
    assert!(totals.values > 0 && totals.missed.is_empty());
}

pub fn compare(path: &Path, loaded: &support::Loaded, gpu: &str, totals: &mut Totals) {
    let cpu = format!("-mcpu={}", gpu.split(':').next().unwrap());
    let arguments = [&cpu, "-passes=print<uniformity>", "-disable-output"];
    // LLVM skips `optnone` functions, so they have no section.
    let printed = support::run("opt-22", &arguments, loaded.text().as_bytes()).unwrap().1;
    let (module, divergence) = (&loaded.view, divergence_of(loaded));
    for warning in divergence.diagnostics(module) {
        println!("{}: {warning}", path.display());
    }
    let sinking = sinking::plan(module, &divergence, &Cancel::default()).unwrap();
    totals.calls_to_sink += sinking.moves.len();
    let mut definitions = module.definitions();
    for section in printed.split("UniformityInfo for function '").skip(1) {
        let name = section.split_once("':\n").unwrap().0;
        let (id, function) = definitions.find(|(_, function)| function.name() == name).unwrap();
        let theirs: HashSet<_> = section.lines().filter_map(divergent_name).collect();
        let mut only_ours = Vec::new();
        for value in function.values.keys() {
            let Some(name) = function.value_name(value) else { continue };
            let (llvm, us) = (!theirs.contains(&*name), !divergence.is_divergent(id, value));
            totals.values += 1;
            totals.uniform_for_llvm += usize::from(llvm);
            totals.uniform_for_us += usize::from(us);
            if llvm && !us {
                only_ours.push(value);
            }
        }
        let excused = misjudged(module, &divergence, id, &only_ours);
        totals.misjudged_by_llvm += excused.len();
        totals.missed.extend(only_ours.iter().filter(|value| !excused.contains(value)).map(
            |&value| format!("{} @{name} {}", path.display(), function.value_name(value).unwrap()),
        ));
    }
}

/// The exceptions of `docs/analyses/divergence.md`, and the values computed from them.
fn misjudged(
    module: &Module,
    divergence: &Divergence,
    id: FunctionId,
    candidates: &[ValueId],
) -> HashSet<ValueId> {
    let function = &module.functions[id];
    let kinds = [
        "set.inactive",
        "permlane64",
        "ds.permute",
        "buffer.atomic.",
        "ds.atomic.",
        "ds.bvh.stack",
        ".gs.reg.rtn",
        "llvm.masked.",
    ];
    let mut excused = HashSet::new();
    for &candidate in candidates {
        let value = &function.values[candidate];
        let name = module.intrinsic(value).unwrap_or_default();
        let inherits = value
            .operands
            .iter()
            .filter_map(|operand| operand.value())
            .any(|operand| excused.contains(&operand) && divergence.is_divergent(id, operand));
        let is_unknown = module.callee(value).is_some_and(|callee| {
            name.is_empty() && module.functions[callee].name().starts_with("llvm.")
        });
        if inherits
            || is_unknown
            || value.opcode == Opcode::VaArg
            || kinds.iter().any(|kind| name.contains(kind))
        {
            excused.insert(candidate);
        }
    }
    excused
}
