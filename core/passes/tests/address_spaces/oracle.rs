//! Every access that LLVM makes specific, we make specific too.

use std::{collections::BTreeMap, path::PathBuf};

use wavesmith_ir::{
    cfg::Cfg,
    settings::Settings,
    view::{
        AddressSpace, CastOp, ConstantKind, Function, Module, Opcode, Operand, TypeKind, Value,
    },
};

use crate::{
    analyse, rewrite,
    support::{self, as_written, load, try_load},
    tool,
};

#[test]
fn llvm_tests() {
    let Some(shared) = support::shared() else { return };
    // This variable names further tests of LLVM's to try.
    let more = std::env::var_os("WAVESMITH_MORE_LLVM_TESTS").map(PathBuf::from);
    compare(
        &[shared.join("llvm-tests/address-spaces")].into_iter().chain(more).collect::<Vec<_>>(),
    );
}

#[test]
fn corpus() {
    let Some(shared) = support::shared() else { return };
    compare(&[shared.join("corpus")]);
}

fn compare(folders: &[PathBuf]) {
    let (mut totals, mut missed, mut compared) = ([0; 3], Vec::new(), 0);
    for path in folders.iter().flat_map(|folder| support::modules_in(folder)) {
        let settings = Settings { retarget: true, ..as_written("gfx90a") };
        let ir = std::fs::read(&path).unwrap();
        let mut ours = match try_load(&ir, &settings) {
            Ok(loaded) => loaded,
            Err(errors) => {
                println!("{} is not read: {}", path.display(), errors[0].message);
                continue;
            }
        };
        compared += 1;
        let before = accesses(&ours.view);
        let count = |all: &Accesses| all.values().flatten().filter(|access| access.is_flat).count();
        if count(&before) == 0 {
            continue;
        }
        let passes = "-passes=amdgpu-attributor,function(infer-address-spaces)";
        let theirs = accesses(
            &load(tool("opt-22", "gfx90a", &[passes, "-S"], &ours.text()), &settings).view,
        );
        let found = analyse(&ours);
        let predicted: u32 = ours.view.functions.keys().map(|id| found.flat_accesses(id)).sum();
        rewrite(&mut ours);
        let after = accesses(&ours.view);
        assert_eq!(predicted as usize, count(&after), "{}", path.display());
        for (name, accesses) in &after {
            assert_eq!(accesses.len(), theirs[name].len(), "{} @{name}", path.display());
            for (index, (ours, theirs)) in accesses.iter().zip(&theirs[name]).enumerate() {
                if ours.is_flat
                    && !theirs.is_flat
                    && !before[name][index].is_exception
                    && !theirs.is_exception
                {
                    missed.push(format!("{} @{name} access {index}", path.display()));
                }
            }
        }
        for (total, all) in totals.iter_mut().zip([&before, &theirs, &after]) {
            *total += count(all);
        }
    }
    let [before, theirs, ours] = totals;
    println!(
        "flat accesses in {compared} modules: {before} at first, {theirs} after LLVM, {ours} after us"
    );
    assert!(before > 0 && missed.is_empty(), "{missed:#?}");
}

struct Access {
    is_flat: bool,
    is_exception: bool,
}

type Accesses = BTreeMap<String, Vec<Access>>;

/// The reachable accesses of each function, in order.
fn accesses(module: &Module) -> Accesses {
    let of = |function: &Function| {
        let cfg = Cfg::new(function);
        let is_flat = |operand: &Operand| {
            let ty = module.type_of(function, *operand);
            let ty = if let TypeKind::Vector { element, .. } = ty.kind {
                &module.types[element]
            } else {
                ty
            };
            ty.space() == Some(AddressSpace::FLAT)
        };
        let access = |value: &Value| {
            let addresses = addresses(module, value)?;
            let is_exception = addresses.iter().any(|&each| {
                may_be_an_integer(module, function, each)
                    || is_in_no_real_space(module, function, each)
            });
            Some(Access { is_flat: addresses.iter().any(is_flat), is_exception })
        };
        function
            .values
            .values()
            .filter(|value| cfg.is_reachable(value.block))
            .filter_map(access)
            .collect()
    };
    module.definitions().map(|(_, function)| (function.name().to_owned(), of(function))).collect()
}

fn addresses<'a>(module: &Module, value: &'a Value) -> Option<&'a [Operand]> {
    if let Some(index) = value.address_index() {
        return Some(&value.operands[index..=index]);
    }
    let name = module.intrinsic(value)?;
    let kinds = [".mem", ".masked.", ".flat.atomic.", ".global.atomic.", ".load.to.lds"];
    let arguments = value.call_arguments();
    let is_store =
        [".masked.store", ".scatter", ".compressstore"].iter().any(|kind| name.contains(kind));
    kinds
        .iter()
        .any(|kind| name.contains(kind))
        .then(|| if is_store { &arguments[1..2] } else { arguments })
}

/// LLVM takes a constant `inttoptr` in a `select` to be in the space of the other operand.
fn may_be_an_integer(module: &Module, function: &Function, pointer: Operand) -> bool {
    let is_integer = |&operand: &Operand| {
        matches!(
            module.constant(operand),
            Some(ConstantKind::Expression { opcode: Opcode::Cast(CastOp::IntToPtr), .. })
        )
    };
    let value = pointer.value().map(|id| &function.values[id]);
    value.is_some_and(|value| {
        value.opcode == Opcode::Select && value.operands.iter().any(is_integer)
    })
}

/// LLVM follows pointers into spaces that the GPU does not have.
fn is_in_no_real_space(module: &Module, function: &Function, pointer: Operand) -> bool {
    module.type_of(function, pointer).space() > Some(AddressSpace::BUFFER_STRIDED_POINTER)
}
