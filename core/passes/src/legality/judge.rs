//! Turns the answers into errors for what kernels reach, and drops the rest.

use rustc_hash::FxHashMap;
use wavesmith_ir::{
    Code, Diagnostic, Phrase,
    references::Reach,
    say,
    view::{ConstantId, ConstantKind, EntitySet, FunctionId, Module, Operand, SecondaryMap},
};

use super::{Place, Survey, dropped, wording};

#[derive(Default)]
pub struct Answers {
    /// The engine that gave them, which can speak only of the GPUs that it knows.
    pub llvm_major: u32,
    /// For each of [`Survey::trials`].
    pub legal: Vec<bool>,
    /// For some illegal trials, by position, every place that passes the same call.
    pub elsewhere: FxHashMap<usize, Vec<Place>>,
}

#[derive(Default)]
pub struct Judgement {
    pub diagnostics: Vec<Diagnostic>,
    /// With every function that refers to one of them.
    pub dropped: Vec<FunctionId>,
}

impl Survey {
    pub fn is_clean(&self, legal: &[bool]) -> bool {
        self.incompatible.is_empty() && legal.iter().all(|&legal| legal)
    }

    /// The illegal trials that a kernel reaches, and for which the error should name other GPUs.
    pub fn worth_trying_elsewhere(&self, module: &Module, legal: &[bool]) -> Vec<usize> {
        let reach = Reach::from_entries(module);
        let failed = self
            .uses
            .iter()
            .filter(|each| !legal[each.trial] && reach.functions.contains(each.function));
        let mut trials: Vec<_> = failed.map(|each| each.trial).collect();
        trials.sort_unstable();
        trials.dedup();
        trials
    }

    pub fn judge(&self, module: &Module, answers: &Answers) -> Judgement {
        let reach = Reach::from_entries(module);
        let mut diagnostics = Vec::new();
        let mut doomed = Vec::new();
        let path = |id| match reach.is_root(id) {
            true => None,
            false => Some(say::through(reach.describe_path(module, id))),
        };

        for (id, features) in &self.incompatible {
            let (function, lacks) = (&module.functions[*id], wording::lacks(features, self.gpu));
            if !reach.functions.contains(*id) {
                doomed.push((*id, lacks));
                continue;
            }
            let accepting = wording::gpus_with(features, answers.llvm_major);
            let message = say::illegal_feature(function.name(), path(*id), &lacks, &accepting);
            let error = Diagnostic::error(Code::IllegalFeature, message);
            diagnostics
                .push(error.in_function(function.name()).at(module.location(function.position)));
        }

        for each in self.uses.iter().filter(|each| !answers.legal[each.trial]) {
            let (function, trial) = (&module.functions[each.function], &self.trials[each.trial]);
            let cannot = say::calls_illegal(trial.call.to_string(), wording::place(&trial.place));
            if !reach.functions.contains(each.function) {
                doomed.push((each.function, cannot));
                continue;
            }
            let message = |rest| say::illegal_call(function, path(each.function), &cannot, rest);
            let finding = match answers.elsewhere.get(&each.trial).map(Vec::as_slice) {
                _ if trial.call.is_for_r600() => {
                    Diagnostic::error(Code::IllegalIntrinsic, message(Some(say::only_for_r600())))
                        .note(say::use_amdgcn_intrinsic())
                }
                None => Diagnostic::error(Code::IllegalIntrinsic, message(None)),
                Some([]) => {
                    Diagnostic::warning(Code::IllegalIntrinsic, message(Some(say::legal_nowhere())))
                }
                Some(places) => Diagnostic::error(
                    Code::IllegalIntrinsic,
                    message(Some(wording::alternatives(
                        trial,
                        self.gpu,
                        places,
                        answers.llvm_major,
                    ))),
                ),
            };
            diagnostics.push(finding.at_instruction(module, each.function, each.call));
        }

        let dropped = drop_with_users(module, doomed, &mut diagnostics);
        Judgement { diagnostics, dropped }
    }
}

/// Whatever refers to an unreached function is unreached too, so it can go as well.
fn drop_with_users(
    module: &Module,
    mut pending: Vec<(FunctionId, Phrase)>,
    diagnostics: &mut Vec<Diagnostic>,
) -> Vec<FunctionId> {
    if pending.is_empty() {
        return Vec::new();
    }
    let users = Users::of(module);
    let (mut gone, mut tainted) = (EntitySet::new(), EntitySet::new());
    let mut next = 0;
    while let Some((id, reason)) = pending.get(next).cloned() {
        next += 1;
        if !gone.insert(id) {
            continue;
        }
        let function = &module.functions[id];
        diagnostics.push(dropped(function, &reason));
        let mut constants: Vec<_> = users.naming[id].into_iter().collect();
        while let Some(constant) = constants.pop() {
            if tainted.insert(constant) {
                constants.extend(&users.constants[constant]);
                let reason = || say::uses_dropped(function.name());
                pending.extend(users.functions[constant].iter().map(|&user| (user, reason())));
            }
        }
    }
    module.functions.keys().filter(|&id| gone.contains(id)).collect()
}

/// The references of a module, reversed.
#[derive(Default)]
struct Users {
    /// The constant that stands for each function.
    naming: SecondaryMap<FunctionId, Option<ConstantId>>,
    constants: SecondaryMap<ConstantId, Vec<ConstantId>>,
    functions: SecondaryMap<ConstantId, Vec<FunctionId>>,
}

impl Users {
    fn of(module: &Module) -> Self {
        let mut users = Self::default();
        for (id, constant) in &module.constants {
            let contents = match constant.kind {
                ConstantKind::Function(function) => {
                    users.naming[function] = Some(id);
                    None
                }
                ConstantKind::Variable(variable) => module.variables[variable].initializer,
                ConstantKind::Alias(alias) => Some(module.aliases[alias as usize].target),
                _ => None,
            };
            for &part in constant.kind.operands().iter().chain(&contents) {
                users.constants[part].push(id);
            }
        }
        for (id, function) in module.definitions() {
            for operand in function.values.values().flat_map(|value| &value.operands) {
                if let Operand::Constant(constant) = *operand
                    && users.functions[constant].last() != Some(&id)
                {
                    users.functions[constant].push(id);
                }
            }
        }
        users
    }
}
