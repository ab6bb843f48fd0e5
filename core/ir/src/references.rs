//! Which symbols refer to which, by call or otherwise.

use crate::{
    Phrase, say,
    view::{
        AddressSpace, ConstantId, ConstantKind, EntityRef, EntitySet, Function, FunctionId, Module,
        Operand, Variable, VariableId,
    },
};

/// Everything that some roots refer to, directly or not.
#[derive(Clone, Debug, Default)]
pub struct Reach {
    pub functions: EntitySet<FunctionId>,
    pub variables: EntitySet<VariableId>,
    pub constants: EntitySet<ConstantId>,
    via: Vec<Option<Via>>,
}

/// How a function was first reached.
#[derive(Clone, Copy, Debug)]
struct Via {
    caller: FunctionId,
    root: FunctionId,
}

const MAX_NAMED_CALLERS: usize = 12;

impl Reach {
    /// What the code object holds: all that its exported definitions refer to.
    pub fn from_exports(module: &Module) -> Self {
        Self::from_roots(
            module,
            |function| function.is_kernel() || !function.symbol.linkage.is_local(),
            |_| true,
        )
    }

    /// What can run in a closed world: all that kernels, shaders and exported data refer to.
    pub fn from_entries(module: &Module) -> Self {
        Self::from_roots(
            module,
            |function| function.calling_convention.is_entry(),
            |variable| !variable.is_used_list(),
        )
    }

    fn from_roots(
        module: &Module,
        is_root: impl Fn(&Function) -> bool,
        counts: impl Fn(&Variable) -> bool,
    ) -> Self {
        let exported = module.definitions().filter(|(_, function)| is_root(function));
        let variables = module.variables.iter().filter(|(_, variable)| {
            variable.initializer.is_some()
                && !variable.symbol.linkage.is_local()
                // It exists only in the kernels that use it.
                && variable.space != AddressSpace::LDS
                && counts(variable)
        });
        let aliases = module.aliases.iter().filter(|alias| !alias.symbol.linkage.is_local());

        let mut walk = Walk::new(module);
        exported.for_each(|(function, _)| walk.function(function, None));
        variables.for_each(|(variable, _)| walk.variable(variable, None));
        aliases.for_each(|alias| walk.constant(alias.target, None));
        walk.finish()
    }

    pub fn from_functions(module: &Module, roots: impl IntoIterator<Item = FunctionId>) -> Self {
        let mut walk = Walk::new(module);
        roots.into_iter().for_each(|root| walk.function(root, None));
        walk.finish()
    }

    /// A shortest chain from a root to `function`, as `@a -> @b`. Of a long one, only the root and
    /// the end are shown, so that describing every function of a chain is not quadratic.
    pub fn describe_path(&self, module: &Module, function: FunctionId) -> Phrase {
        let name = |function: FunctionId| say::function(&module.functions[function]);
        let callers =
            std::iter::successors(Some(function), |each| Some(self.via[each.index()]?.caller));
        let mut path: Vec<_> = callers.take(MAX_NAMED_CALLERS).collect();
        path.reverse();
        let mut names: Vec<_> = path.iter().copied().map(name).collect();
        if let Some(Via { caller, root }) = self.via[path[0].index()] {
            names.splice(0..0, [name(root)].into_iter().chain((caller != root).then(say::gap)));
        }
        say::call_path(names)
    }

    /// Whether it was reached other than through a function.
    pub fn is_root(&self, function: FunctionId) -> bool {
        self.via[function.index()].is_none()
    }
}

struct Walk<'m> {
    module: &'m Module,
    reach: Reach,
    /// Breadth first, so that paths are short.
    functions: std::collections::VecDeque<FunctionId>,
    constants: Vec<(ConstantId, Option<FunctionId>)>,
}

impl<'m> Walk<'m> {
    fn new(module: &'m Module) -> Self {
        let reach = Reach { via: vec![None; module.functions.len()], ..Reach::default() };
        Self { module, reach, functions: Default::default(), constants: Vec::new() }
    }

    fn function(&mut self, function: FunctionId, via: Option<FunctionId>) {
        if !self.reach.functions.contains(function) {
            self.reach.functions.insert(function);
            let root =
                |caller: FunctionId| self.reach.via[caller.index()].map_or(caller, |via| via.root);
            self.reach.via[function.index()] = via.map(|caller| Via { caller, root: root(caller) });
            self.functions.push_back(function);
        }
    }

    fn variable(&mut self, variable: VariableId, via: Option<FunctionId>) {
        self.reach.variables.insert(variable);
        if let Some(initializer) = self.module.variables[variable].initializer {
            self.constant(initializer, via);
        }
    }

    fn constant(&mut self, constant: ConstantId, via: Option<FunctionId>) {
        if !self.reach.constants.contains(constant) {
            self.reach.constants.insert(constant);
            self.constants.push((constant, via));
        }
    }

    fn finish(mut self) -> Reach {
        let module = self.module;
        loop {
            while let Some((constant, via)) = self.constants.pop() {
                match &module.constants[constant].kind {
                    ConstantKind::Function(function) => self.function(*function, via),
                    ConstantKind::Variable(variable) => self.variable(*variable, via),
                    ConstantKind::Alias(alias) => {
                        self.constant(module.aliases[*alias as usize].target, via);
                    }
                    kind => kind.operands().iter().for_each(|&operand| self.constant(operand, via)),
                }
            }
            let Some(id) = self.functions.pop_front() else { return self.reach };
            let function = &module.functions[id];
            function.attached.iter().for_each(|&constant| self.constant(constant, Some(id)));
            for operand in function.values.values().flat_map(|value| &value.operands) {
                if let Operand::Constant(constant) = *operand {
                    self.constant(constant, Some(id));
                }
            }
        }
    }
}
