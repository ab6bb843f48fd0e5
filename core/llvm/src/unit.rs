//! A batch of units, or a whole module, on its way through LLVM: parsed, optimised, lifted, edited and emitted.

use std::rc::Rc;

use wavesmith_ir::{
    Code, Diagnostic,
    code_object::CalleeSpills,
    diagnostic::{Site, any_error},
    edit::{Edits, Role, Stamp},
    say,
    settings::{Goal, MAX_OUTPUT_BYTES, Machine, Settings},
    view,
};

use crate::{
    Engine,
    api::{Context, FileType, Function, Instruction, Module, TargetMachine},
    edit,
    engine::MachineKey,
    errata::{self, Attempt, Stage, Surroundings},
    fold::fold_guards,
    lift::lift_with_variables,
    messages::{self, ours},
    quote::{add_texts, quote},
    roles::Roles,
    spills,
};

pub struct Unit {
    module: Module,
    /// A copy to quote from, once the module itself has moved on.
    as_written: Option<Module>,
    machine: Rc<TargetMachine>,
    key: MachineKey,
    settings: Settings,
    /// `None` for a whole module.
    roles: Option<Roles>,
    /// Whether it is a batch of several units.
    has_neighbours: bool,
    /// What the errata have had to say.
    diagnostics: Vec<Diagnostic>,
}

#[derive(Default)]
pub struct Emitted {
    /// Always made, since the kernels' figures are read from it.
    pub object: Vec<u8>,
    /// The assembly or IR, where that is the goal or the IR is to be kept.
    pub text: Vec<u8>,
    /// Empty if the module has only kernels.
    pub spills: Vec<CalleeSpills>,
    pub diagnostics: Vec<Diagnostic>,
}

impl Unit {
    /// `ir` comes from a [`crate::Prepared`] module, which has been verified.
    pub fn parse(
        engine: &Engine,
        ir: &[u8],
        settings: &Settings,
        machine: &Machine,
    ) -> Result<Self, Diagnostic> {
        let key = MachineKey::new(settings, machine);
        let module =
            Module::parse(&Context::new(), ir).map_err(|text| ours(say::unit_unparsed(), &text))?;
        Ok(Self {
            module,
            as_written: None,
            machine: engine.machine(&key)?,
            key,
            settings: settings.clone(),
            roles: None,
            has_neighbours: false,
            diagnostics: Vec::new(),
        })
    }

    /// Makes a batch of it, from whose object the linker can take each unit alone.
    pub fn cast(&mut self, roles: &[(Vec<u8>, Role)], units: usize) -> Result<(), Diagnostic> {
        self.has_neighbours = units > 1;
        self.roles = Some(Roles::assign(&self.module, roles)?);
        Ok(())
    }

    /// For a batch that is optimised already. Drops what only its other units reach.
    pub fn narrow(
        &mut self,
        roles: &[(Vec<u8>, Role)],
        roots: &[Vec<u8>],
    ) -> Result<(), Diagnostic> {
        crate::roles::keep_reached(&mut self.module, &self.machine, roots).map_err(failed)?;
        self.roles = Some(Roles::assigned(roles));
        Ok(())
    }

    pub fn stamp(&mut self, stamps: &[Stamp]) -> Result<(), Diagnostic> {
        for Stamp { function, name, value } in stamps {
            let missing = || ours(say::unit_lacks_function(), &String::from_utf8_lossy(function));
            let function = self.module.function(function).ok_or_else(missing)?;
            edit::set_attribute(&self.module, function, name, value.as_deref());
        }
        Ok(())
    }

    /// Runs LLVM's pipeline if it is wanted. In any case, guards are folded and dead code is gone.
    /// `afresh` gives the unit as it is now, should the pipeline have to start again.
    pub fn optimise(
        &mut self,
        afresh: impl Fn() -> Result<Self, Diagnostic>,
    ) -> Result<(), Diagnostic> {
        let optimises = self.settings.optimises();
        let mut attempt = Attempt::default();
        while let Some(next) = self.run_pipeline(attempt)? {
            (*self, attempt) = (afresh()?, next);
        }
        if self.settings.inline_all {
            let callees =
                self.module.functions().filter(|it| !it.is_declaration() && !it.is_kernel());
            for callee in callees.filter(|it| !it.has("noinline")) {
                callee.set_attribute(&self.module, "alwaysinline", "");
            }
            self.machine.run_passes(&mut self.module, "always-inline,globaldce").map_err(failed)?;
        }
        self.release_and_warn().map_err(failed)?;
        // Our passes do the rest of its work, but only it turns calls through pointers into direct ones.
        let is_indirect = |call: Instruction<'_>| {
            call.is_call()
                && call
                    .operands()
                    .next_back()
                    .is_some_and(|callee| callee.as_instruction().is_some())
        };
        if optimises && self.module.instructions().any(is_indirect) {
            self.machine
                .run_passes(&mut self.module, "amdgpu-attributor,globaldce")
                .map_err(failed)?;
        }
        self.repair(Stage::Optimised);
        Ok(())
    }

    fn run_pipeline(&mut self, attempt: Attempt) -> Result<Option<Attempt>, Diagnostic> {
        let optimises = self.settings.optimises();
        if self.settings.run_optimiser && !optimises {
            // First, since it inlines the `always_inline` functions that guards often sit in.
            self.machine.run_passes(&mut self.module, "default<O0>").map_err(failed)?;
        }
        fold_guards(&mut self.module, &self.machine, optimises).map_err(failed)?;
        self.with_surroundings(|module, around| errata::optimise(module, around, attempt))
            .map_err(failed)
    }

    /// Deletes the shared functions that no call is left to. LLVM's warnings of transformations that
    /// failed name no function, and may be about these, so each function is asked for its own.
    fn release_and_warn(&mut self) -> Result<(), String> {
        const WARN: &str = "transform-warning";
        let mut said = messages::take(self.module.context());
        let has_warned = !said.is_empty() && !any_error(&said);
        if has_warned {
            self.machine.run_passes(&mut self.module, WARN)?;
            let repeated = messages::take(self.module.context());
            said.retain(|each| !repeated.contains(each));
        }
        self.diagnostics.extend(said);
        if let Some(roles) = &self.roles {
            roles.release(&mut self.module, &self.machine)?;
        }
        let functions = self.module.functions().enumerate().filter(|_| has_warned);
        let optimised =
            functions.filter(|(_, each)| !each.is_declaration() && !each.has("optnone"));
        let named =
            |(at, each): (_, Function<'_>)| (at, String::from_utf8_lossy(each.name()).into());
        for (position, name) in optimised.map(named).collect::<Vec<(usize, String)>>() {
            self.machine.run_function_passes(&mut self.module, &[position], WARN)?;
            let warnings = messages::take(self.module.context());
            self.diagnostics.extend(warnings.into_iter().map(|each| each.in_function(&name)));
        }
        Ok(())
    }

    fn repair(&mut self, stage: Stage) {
        let found = self.apply_errata(stage);
        self.diagnostics.extend(found);
    }

    /// For a stage that only ever fails as a whole.
    fn try_repair(&mut self, stage: Stage) -> Result<(), Diagnostic> {
        self.apply_errata(stage).into_iter().next().map_or(Ok(()), Err)
    }

    fn apply_errata(&mut self, stage: Stage) -> Vec<Diagnostic> {
        self.with_surroundings(|module, around| errata::apply(stage, module, around))
    }

    fn with_surroundings<T>(&mut self, work: impl FnOnce(&mut Module, Surroundings<'_>) -> T) -> T {
        let around = Surroundings::new(&self.settings, &self.machine);
        work(&mut self.module, Surroundings { has_neighbours: self.has_neighbours, ..around })
    }

    /// An error for each kind of instruction that the code generator fails on. `survives` runs work
    /// that may crash, and says whether that returned true.
    pub fn blame<E>(
        mut self,
        survives: impl Fn(&dyn Fn() -> bool) -> Result<bool, E>,
    ) -> Result<Vec<Diagnostic>, E> {
        self.repair(Stage::Edited);
        crate::blame::blame(&self.module, &self.machine, self.settings.target.gpu, survives)
    }

    pub fn view(&self) -> view::Module {
        let mut view = lift_with_variables(&self.module);
        view.is_batch = self.roles.is_some();
        for function in view.functions.values_mut() {
            let name = function.symbol.raw_name();
            function.shared_as = self.roles.as_ref().and_then(|roles| roles.shared_as(name));
        }
        if self.settings.details {
            add_texts(&self.module, &mut view);
        }
        view
    }

    /// A view that can still be quoted from after [`Self::optimise`].
    pub fn view_as_written(&mut self) -> view::Module {
        self.as_written = Some(self.module.duplicate());
        view::Module { is_as_written: true, ..self.view() }
    }

    /// The text of the instruction at each site.
    pub fn quote(&self, sites: &[Site]) -> Vec<Option<String>> {
        let (early, late): (Vec<Site>, Vec<Site>) =
            sites.iter().partition(|site| site.is_as_written);
        let mut early = self.as_written.iter().flat_map(|module| quote(module, &early));
        let mut late = quote(&self.module, &late).into_iter();
        sites
            .iter()
            .map(|site| if site.is_as_written { early.next()? } else { late.next()? })
            .collect()
    }

    /// The ids in `edits` are those of the view as it is now.
    pub fn edit(&mut self, edits: &Edits) -> Result<(), Diagnostic> {
        edit::apply(&mut self.module, edits);
        if edits.dropped.is_empty() {
            return Ok(());
        }
        self.machine.run_passes(&mut self.module, "globaldce").map_err(failed)
    }

    pub fn verify(&self) -> Result<(), Diagnostic> {
        self.module.verify().map_err(|text| ours(say::rewrite_invalid(), &text))
    }

    pub fn text(&self) -> String {
        self.module.print()
    }

    pub fn bitcode(&self) -> Vec<u8> {
        self.module.bitcode()
    }

    /// What LLVM and the errata have reported since the last call.
    pub fn take_diagnostics(&mut self) -> Vec<Diagnostic> {
        self.diagnostics.drain(..).chain(messages::take(self.module.context())).collect()
    }

    /// Both [`Self::finish`] and [`Self::generate`].
    pub fn emit(&mut self, edits: &Edits) -> Emitted {
        let finished = self.finish(edits);
        if any_error(&finished.diagnostics) { finished } else { self.generate(finished) }
    }

    /// Makes the IR what the code generator is to get, and prints it where that is wanted.
    pub fn finish(&mut self, edits: &Edits) -> Emitted {
        let mut emitted = Emitted::default();
        if let Err(error) = self.edit(edits).and_then(|()| self.emit_into(edits, &mut emitted)) {
            emitted.diagnostics.push(error);
        }
        emitted
    }

    /// Adds the code of a unit that is finished.
    pub fn generate(&mut self, mut emitted: Emitted) -> Emitted {
        if let Err(error) = self.generate_into(&mut emitted) {
            emitted.diagnostics.push(error);
        }
        emitted
    }

    /// Drops the lane reads and ballots of values that LLVM takes for uniform. Assembly may need
    /// such a read to get a scalar register, so a function that passes one to assembly keeps them.
    fn combine_uniform_intrinsics(&mut self) -> Result<(), Diagnostic> {
        let is_combined = |function: Function<'_>| {
            let name = function.intrinsic().and_then(|name| name.strip_prefix(b"llvm.amdgcn."));
            matches!(name, Some(b"readfirstlane" | b"readlane" | b"permlane64" | b"ballot"))
        };
        if self.settings.opt_level == 0 || !self.module.functions().any(is_combined) {
            return Ok(());
        }
        const PASS: &str = "amdgpu-uniform-intrinsic-combine";
        if !self.module.functions().any(edit::reads_lane_for_assembly) {
            return self.machine.run_passes(&mut self.module, PASS).map_err(failed);
        }
        let is_chosen = |&(_, function): &(usize, Function<'_>)| {
            function.instructions().filter_map(Instruction::callee).any(is_combined)
                && !function.has("optnone")
                && !edit::reads_lane_for_assembly(function)
        };
        let chosen = self.module.functions().enumerate().filter(is_chosen);
        let positions: Vec<_> = chosen.map(|(position, _)| position).collect();
        self.machine.run_function_passes(&mut self.module, &positions, PASS).map_err(failed)
    }

    fn emit_into(&mut self, edits: &Edits, emitted: &mut Emitted) -> Result<(), Diagnostic> {
        // The module was verified when it was read. Only our own rewriting is in doubt since.
        if !edits.pointers.is_empty() || !edits.moves.is_empty() || !edits.repairs.is_empty() {
            self.verify()?;
        }
        self.repair(Stage::Edited);
        self.combine_uniform_intrinsics()?;
        if self.settings.goal == Goal::Llvm {
            self.module.clear_names();
            emitted.text = self.module.print().into_bytes();
            check_size(emitted.text.len() as u64)?;
        } else if self.settings.keep_ir {
            let text = self.roles.as_ref().map(|roles| roles.print(&self.module));
            emitted.text = text.unwrap_or_else(|| self.module.print()).into_bytes();
        }
        if any_error(&self.diagnostics) {
            emitted.diagnostics = self.take_diagnostics();
        }
        Ok(())
    }

    fn generate_into(&mut self, emitted: &mut Emitted) -> Result<(), Diagnostic> {
        self.try_repair(Stage::Generating)?;
        if self.roles.is_some() {
            crate::roles::separate(&self.module);
        }
        let copy = (self.settings.goal == Goal::Assembly).then(|| self.module.duplicate());
        let has_callees = self.module.functions().any(|it| !it.is_declaration() && !it.is_kernel());
        let context = Rc::clone(self.module.context());
        // A machine never forgets the addresses of what that lists, and would take a later module's
        // symbols there for listed too.
        if self.module.variable(b"llvm.used").is_some() {
            self.machine = Rc::new(self.key.create()?);
        }
        let mut work = || generate(&self.machine, &mut self.module, FileType::Object);
        let (object, remarks) =
            if has_callees { context.with_remarks(work) } else { (work(), Vec::new()) };
        emitted.spills = spills::from_remarks(&remarks);
        let said = self.take_diagnostics().into_iter();
        emitted.diagnostics.extend(said.map(|each| messages::with_function(each, &self.module)));
        emitted.object = object?;
        if let Some(mut copy) = copy.filter(|_| !any_error(&emitted.diagnostics)) {
            // A machine numbers some sections from a counter that it never resets. Only text shows
            // those numbers, so only text needs a new machine in order to be reproducible.
            let mut machine = self.key.create()?;
            machine.write_comments();
            emitted.text = generate(&machine, &mut copy, FileType::Assembly)?;
        }
        Ok(())
    }
}

fn generate(
    machine: &TargetMachine,
    module: &mut Module,
    file_type: FileType,
) -> Result<Vec<u8>, Diagnostic> {
    machine.emit(module, file_type, MAX_OUTPUT_BYTES).map_err(failed)?.map_err(too_large)
}

fn check_size(size: u64) -> Result<(), Diagnostic> {
    if size > MAX_OUTPUT_BYTES { Err(too_large(size)) } else { Ok(()) }
}

fn too_large(size: u64) -> Diagnostic {
    let message = say::output_too_large(size, MAX_OUTPUT_BYTES);
    Diagnostic::error(Code::SizeLimit, message)
}

fn failed(message: String) -> Diagnostic {
    Diagnostic::error(Code::Llvm, say::llvm_says(message))
}
