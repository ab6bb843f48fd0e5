//! Register limits: what each kernel asks for, and what LLVM can be made to honour.
//!
//! LLVM wraps, drops or overrides an unsuitable limit without a word. Each limit is therefore moved
//! into the range that LLVM obeys, and the [`Budget`] says how far and why.
//!
//! A limit changes where values are kept, never what they are. The one precondition is that it leaves
//! room for the registers that a launch and the calling convention fix.

use std::cell::LazyCell;

use rustc_hash::FxHashSet;
use serde::{Deserialize, Serialize};
use wavesmith_ir::{
    Phrase,
    code_object::KernelResources,
    diagnostic::{Code, Diagnostic, excerpt},
    edit::AttributeEdit,
    naming::Names,
    occupancy::{MAX_WORK_GROUP_SIZE, Model, Subtarget},
    references::Reach,
    say,
    settings::Settings,
    view::{AddressSpace, Function, FunctionId, Module, Opcode, Operand, parse_numbers},
};

use crate::{attributes::named_agprs, launch::Launch};

/// No GPU allocates a smaller block.
const FEWEST_VGPRS: u32 = 4;
/// Arguments and work-item ids fill v0 to v31.
const ARGUMENT_VGPRS: u32 = 32;
/// Spilled SGPRs need VGPRs that carry no argument.
const SPARE_VGPRS: u32 = 8;
const CALLEE_VGPRS: u32 = ARGUMENT_VGPRS + SPARE_VGPRS;
/// Room for the special SGPRs and a buffer descriptor, with a few to compute in.
const FEWEST_SGPRS: u32 = 16;
/// A launch fills up to 22 SGPRs whatever the limit, and six special ones come after them.
const LAUNCH_SGPRS: u32 = 28;
/// Arguments, the return address and the stack, frame and base pointers fill s0 to s34. A prologue
/// needs a free pair, and LLVM takes up to six special SGPRs out of the limit.
const CALLEE_SGPRS: u32 = 44;
/// A callee may leave room for VCC alone, while its kernel adds `flat_scratch` and the XNACK mask.
const KERNEL_ONLY_SGPRS: u32 = 4;
/// In a shared file, AGPRs start at a multiple of this.
const AGPR_ALIGNMENT: u32 = 4;
const AGPR_ALLOC: &str = "amdgpu-agpr-alloc";

#[derive(Clone, Debug, Default)]
pub struct Resolved {
    pub edits: Vec<AttributeEdit>,
    pub budgets: Vec<Budget>,
    pub diagnostics: Vec<Diagnostic>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Budget {
    pub kernel: String,
    pub register: Register,
    pub requested: u32,
    /// The most that the metadata's `.vgpr_count` or `.sgpr_count` can be.
    pub effective: u32,
    /// Each step from `requested` to `effective`.
    pub reason: Phrase,
    /// Whether `amdgpu-waves-per-eu`, the work-group size or the kernel's LDS moved the limit.
    pub overridden: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Register {
    Vgpr,
    Sgpr,
}

impl Register {
    pub const ALL: [Self; 2] = [Self::Vgpr, Self::Sgpr];

    pub fn name(self) -> &'static str {
        match self {
            Self::Vgpr => "vgpr",
            Self::Sgpr => "sgpr",
        }
    }

    pub fn used(self, kernel: &KernelResources) -> u32 {
        match self {
            Self::Vgpr => kernel.vgprs,
            Self::Sgpr => kernel.sgprs,
        }
    }

    /// The spelling that LLVM reads.
    pub fn attribute(self) -> &'static str {
        self.spellings()[0]
    }

    fn spellings(self) -> [&'static str; 2] {
        match self {
            Self::Vgpr => ["amdgpu-num-vgpr", "amdgpu_num_vgpr"],
            Self::Sgpr => ["amdgpu-num-sgpr", "amdgpu_num_sgpr"],
        }
    }
}

/// Afterwards only kernels have limits, in LLVM's spelling and in the range that it obeys.
pub fn resolve(module: &Module, settings: &Settings, model: Model) -> Resolved {
    let mut resolved = Resolved::default();
    resolved.check_other_functions(module);

    let requests = resolved.requests(module, settings);
    for ((id, kernel), request) in module.kernels().zip(requests) {
        let mut needs = None;
        for register in Register::ALL {
            let own = resolved.own_limit(kernel, register);
            let asked = request[register as usize];
            let value = asked.or(own).filter(|&limit| limit != 0).and_then(|requested| {
                let needs = needs.get_or_insert_with(|| Needs::of(module, id, settings, model));
                resolved.budget(kernel, register, requested, needs)
            });
            resolved.write(id, kernel, register, value);
            if let (Register::Vgpr, Some(value), Some(needs)) = (register, value, &needs) {
                resolved.forgo_agprs(module, value, needs);
            }
        }
    }
    resolved
}

/// The value of attribute `name` for a function whose kernels have at least `limit`. Apply it once,
/// to a kernel's value, and not again at each level of calls.
pub fn callee_limit(name: &str, limit: u32) -> u32 {
    if name == Register::Sgpr.attribute() {
        limit.saturating_sub(KERNEL_ONLY_SGPRS).max(CALLEE_SGPRS)
    } else {
        limit.max(CALLEE_VGPRS)
    }
}

impl Resolved {
    /// The limits that the request sets for each kernel, by [`Register`].
    fn requests(&mut self, module: &Module, settings: &Settings) -> Vec<[Option<u32>; 2]> {
        let mut requests = vec![[None; 2]; module.kernels().count()];
        let names = LazyCell::new(|| Names::new(module.kernels().map(|(_, kernel)| kernel.name())));
        for limit in &settings.register_limits {
            let asked = [limit.vgprs, limit.sgprs];
            let found = names.find(&limit.kernel, "kernel", Code::RegisterLimit);
            let merged = found.and_then(|index| {
                for (known, asked) in requests[index].iter_mut().zip(asked) {
                    if known.zip(asked).is_some_and(|(known, asked)| known != asked) {
                        let name = excerpt(&limit.kernel);
                        let message = say::limited_twice(&name);
                        return Err(Diagnostic::error(Code::RegisterLimit, message));
                    }
                    *known = known.or(asked);
                }
                Ok(())
            });
            if let Err(error) = merged {
                self.diagnostics.push(error.inside(say::limit_not_applied));
            }
        }
        requests
    }

    /// A limit on an internal function passes if a kernel would have handed it down, so that our
    /// own output can be compiled again. It is removed, as the kernels' limits may now differ.
    fn check_other_functions(&mut self, module: &Module) {
        for register in Register::ALL {
            let canonical = register.attribute();
            let inherited: FxHashSet<u32> = module
                .kernels()
                .filter_map(|(_, kernel)| parse_limit(kernel.attributes.get(canonical)?))
                .filter(|&limit| limit != 0)
                .map(|limit| callee_limit(canonical, limit))
                .collect();
            for (id, function) in module.functions.iter().filter(|(_, it)| !it.is_kernel()) {
                for name in register.spellings() {
                    let Some(text) = function.attributes.get(name) else { continue };
                    let is_inherited = name == canonical
                        && function.symbol.linkage.is_local()
                        && parse_limit(text).is_some_and(|limit| inherited.contains(&limit));
                    if !is_inherited && !is_copy_on_opencl_body(module, function, name) {
                        let problem = say::limit_on_function();
                        self.refuse(function, name, text, problem);
                    }
                }
                self.write(id, function, register, None);
            }
        }
    }

    /// LLVM's spelling wins over the older one.
    fn own_limit(&mut self, kernel: &Function, register: Register) -> Option<u32> {
        let [canonical, older] = register.spellings().map(|name| {
            let text = kernel.attributes.get(name)?;
            let limit = parse_limit(text);
            if limit.is_none() {
                self.refuse(kernel, name, text, say::limit_not_a_number());
            }
            limit
        });
        canonical.or(older)
    }

    /// Records the budget, and returns the attribute's value.
    fn budget(
        &mut self,
        kernel: &Function,
        register: Register,
        requested: u32,
        needs: &Needs,
    ) -> Option<u32> {
        let name = register.attribute();
        if register == Register::Vgpr && requested < FEWEST_VGPRS {
            let problem = say::limit_too_low(FEWEST_VGPRS);
            self.refuse(kernel, name, &requested.to_string(), problem);
            return None;
        }
        let mut limit = Limit { count: requested, steps: Vec::new(), overridden: false };
        let (gpu, most) = (needs.subtarget.gpu.name(), most_registers(&needs.subtarget, register));
        if requested > most {
            limit.step(most, say::clamped(most, gpu));
            let message = say::limit_clamped(name, kernel.name(), requested, gpu, most);
            let warning = Diagnostic::warning(Code::RegisterLimit, message);
            self.diagnostics.push(warning.in_function(kernel.name()));
        }
        let value = match register {
            Register::Vgpr => limit.fit_vgprs(needs),
            Register::Sgpr => limit.fit_sgprs(needs),
        };
        let Limit { count: effective, steps, overridden } = limit;
        let reason = if steps.is_empty() { say::as_requested() } else { say::limit_steps(steps) };
        let kernel = kernel.name().to_owned();
        self.budgets.push(Budget { kernel, register, requested, effective, reason, overridden });
        Some(value)
    }

    /// Unless it is told that no AGPR is needed, LLVM gives them half of the limit, after padding.
    fn forgo_agprs(&mut self, module: &Module, limit: u32, needs: &Needs) {
        let Agprs::Unused(functions) = &needs.agprs else { return };
        if needs.subtarget.agprs_share_file() && !limit.is_multiple_of(AGPR_ALIGNMENT) {
            let unmarked =
                functions.iter().filter(|&&id| !module.functions[id].attributes.has(AGPR_ALLOC));
            self.edits.extend(unmarked.map(|&function| AttributeEdit {
                function,
                name: AGPR_ALLOC.to_owned(),
                value: Some("0".to_owned()),
            }));
        }
    }

    fn write(&mut self, id: FunctionId, function: &Function, register: Register, to: Option<u32>) {
        let values = [to.map(|limit| limit.to_string()), None];
        for (name, value) in register.spellings().into_iter().zip(values) {
            if function.attributes.get(name) != value.as_deref() {
                self.edits.push(AttributeEdit { function: id, name: name.to_owned(), value });
            }
        }
    }

    fn refuse(&mut self, function: &Function, name: &str, text: &str, problem: Phrase) {
        let message = say::limit_refused(function.name(), name, text, &problem);
        let error = Diagnostic::error(Code::RegisterLimit, message);
        self.diagnostics.push(error.in_function(function.name()));
    }
}

/// Clang puts an OpenCL kernel's body in a function of its own, with the kernel's attributes.
fn is_copy_on_opencl_body(module: &Module, function: &Function, attribute: &str) -> bool {
    let Some(name) = function.name().strip_prefix("__clang_ocl_kern_imp_") else { return false };
    module.kernels().any(|(_, kernel)| {
        kernel.name() == name
            && kernel.attributes.get(attribute) == function.attributes.get(attribute)
    })
}

fn parse_limit(text: &str) -> Option<u32> {
    match parse_numbers(text)?[..] {
        [limit] => Some(limit),
        _ => None,
    }
}

/// The largest limit that means anything, as the attribute counts.
fn most_registers(subtarget: &Subtarget, register: Register) -> u32 {
    match register {
        Register::Vgpr => subtarget.addressable_vgprs() / subtarget.registers_per_vgpr(),
        Register::Sgpr => subtarget.countable_sgprs(),
    }
}

/// What competes with a kernel's limits.
struct Needs {
    subtarget: Subtarget,
    /// The waves per EU that must fit, and what demands it.
    fewest_waves: (u32, Phrase),
    /// The waves per EU that can fit, and what holds them to it.
    most_waves: (u32, Phrase),
    /// The most registers that a call's arguments or result take. `None` without calls.
    widest_call: Option<u32>,
    agprs: Agprs,
}

/// What a kernel and its callees ask of the AGPRs.
enum Agprs {
    /// None of these functions, which are all that it runs, needs one.
    Unused(Vec<FunctionId>),
    Named,
    /// It runs code that cannot be seen.
    Unknown,
}

impl Agprs {
    fn of(module: &Module, reach: &Reach) -> Self {
        let (mut functions, mut is_named) = (Vec::new(), false);
        for id in reach.functions.iter() {
            let function = &module.functions[id];
            if function.intrinsic.is_some() {
                continue;
            }
            if !function.is_defined() || function.symbol.linkage.is_interposable() {
                return Self::Unknown;
            }
            is_named |= function.attributes.get(AGPR_ALLOC).is_some_and(|count| count != "0");
            for (call, value) in function.instructions() {
                if value.called_operand().is_some_and(|callee| callee.value().is_some()) {
                    return Self::Unknown;
                }
                is_named |= named_agprs(module, function, call) > 0;
            }
            functions.push(id);
        }
        if is_named { Self::Named } else { Self::Unused(functions) }
    }
}

impl Needs {
    fn of(module: &Module, id: FunctionId, settings: &Settings, model: Model) -> Self {
        let kernel = &module.functions[id];
        let Launch { subtarget, work_group, waves_per_eu } =
            Launch::of(kernel, settings.target.gpu);
        let subtarget = Subtarget { model, ..subtarget };
        let work_group = required_size(kernel).map_or(work_group, |size| (size, size));
        let reach = Reach::from_functions(module, [id]);
        let lds = lds_bytes(module, &reach);
        let (fewest, most) = subtarget.effective_waves_per_eu(waves_per_eu, work_group, lds);
        let unasked = subtarget.effective_waves_per_eu(None, work_group, lds);
        let by_size = subtarget.effective_waves_per_eu(None, work_group, 0);
        let cause = |waves, unasked, by_size| match waves {
            _ if waves != unasked => (waves, say::by_waves_per_eu()),
            _ if waves != by_size => (waves, say::by_lds()),
            _ => (waves, say::by_work_group()),
        };
        Self {
            subtarget,
            fewest_waves: cause(fewest, unasked.0, by_size.0),
            most_waves: cause(most, unasked.1, by_size.1),
            widest_call: widest_call(module, kernel),
            agprs: Agprs::of(module, &reach),
        }
    }
}

fn widest_call(module: &Module, kernel: &Function) -> Option<u32> {
    let calls = kernel.instructions().filter(|(_, value)| {
        matches!(value.opcode, Opcode::Call(_))
            && module.intrinsic(value).is_none()
            && module.assembly(value).is_none()
    });
    let registers = |operand| module.type_of(kernel, operand).size.div_ceil(4);
    let widths = calls.map(|(id, call)| {
        let arguments = call.call_arguments().iter().map(|&argument| registers(argument));
        arguments.fold(0, u64::saturating_add).max(registers(Operand::Value(id)))
    });
    widths.max().map(|width| width.min(ARGUMENT_VGPRS.into()) as u32)
}

fn required_size(kernel: &Function) -> Option<u32> {
    let &[x, y, z] = kernel.required_work_group_size.as_deref()? else { return None };
    let size = u32::try_from(x.checked_mul(y)?.checked_mul(z)?).ok()?;
    (1..=MAX_WORK_GROUP_SIZE).contains(&size).then_some(size)
}

/// An estimate: the optimiser may yet drop variables, and the back end may move allocas to LDS.
fn lds_bytes(module: &Module, reach: &Reach) -> u32 {
    let variables = reach.variables.iter().map(|variable| &module.variables[variable]);
    let sizes = variables.filter(|it| it.space == AddressSpace::LDS).map(|it| it.size);
    u32::try_from(sizes.fold(0, u64::saturating_add)).unwrap_or(u32::MAX)
}

/// A limit on its way from the request to the count that holds.
struct Limit {
    count: u32,
    steps: Vec<Phrase>,
    overridden: bool,
}

impl Limit {
    /// Returns the attribute's value.
    fn fit_vgprs(&mut self, needs: &Needs) -> u32 {
        let subtarget = &needs.subtarget;
        let scale = subtarget.registers_per_vgpr();
        // Any padding before the AGPRs would exceed the limit. An unknown number of them gets half.
        let unit = match needs.agprs {
            Agprs::Named if subtarget.agprs_share_file() => AGPR_ALIGNMENT,
            Agprs::Unknown if subtarget.agprs_share_file() => 2 * AGPR_ALIGNMENT,
            _ => scale,
        };
        let doubled = self.count * scale;
        self.step(doubled, say::doubled(doubled));
        let rounded = doubled - doubled % unit;
        self.step(rounded, say::rounded_down(rounded, AGPR_ALIGNMENT));

        let floor = subtarget.min_vgprs(needs.most_waves.0).next_multiple_of(unit);
        let ceiling = subtarget.max_vgprs(needs.fewest_waves.0);
        self.fit_waves(floor, ceiling, needs);

        let value = self.count / scale;
        let Some(width) = needs.widest_call else { return value };
        self.raise_for_calls(CALLEE_VGPRS * scale);
        // The kernel itself keeps as low a limit as it can, which holds if every call is inlined.
        value.max((width + SPARE_VGPRS).next_multiple_of(FEWEST_VGPRS))
    }

    /// Returns the attribute's value.
    fn fit_sgprs(&mut self, needs: &Needs) -> u32 {
        let subtarget = &needs.subtarget;
        if subtarget.gpu.has("sgpr-init-bug") {
            let fixed = subtarget.addressable_sgprs();
            self.step(fixed, say::fixed_by_hardware(fixed));
            return fixed;
        }
        // LLVM drops a limit outside these bounds altogether, a callee's too.
        let margin = if needs.widest_call.is_some() { KERNEL_ONLY_SGPRS } else { 0 };
        let floor = subtarget.min_sgprs(needs.most_waves.0);
        let floor = if floor == 0 { 0 } else { floor + margin };
        let ceiling = Some(subtarget.max_sgprs(needs.fewest_waves.0))
            .filter(|&share| share < subtarget.addressable_sgprs())
            .unwrap_or(most_registers(subtarget, Register::Sgpr));
        self.fit_waves(floor, ceiling, needs);

        if needs.widest_call.is_some() {
            self.raise_for_calls((CALLEE_SGPRS + KERNEL_ONLY_SGPRS).min(ceiling));
        }
        let value = self.count.max(FEWEST_SGPRS);
        let why = say::raised_for_inputs(LAUNCH_SGPRS);
        self.step(self.count.max(LAUNCH_SGPRS), why);
        value
    }

    fn fit_waves(&mut self, floor: u32, ceiling: u32, needs: &Needs) {
        let fitted = self.count.max(floor).min(ceiling);
        self.overridden = fitted != self.count;
        let why = if fitted < self.count {
            let (waves, cause) = &needs.fewest_waves;
            say::lowered_for_waves(fitted, cause, waves)
        } else {
            let (waves, cause) = &needs.most_waves;
            say::raised_for_waves(fitted, cause, waves)
        };
        self.step(fitted, why);
    }

    fn raise_for_calls(&mut self, floor: u32) {
        let why = say::raised_for_calls(floor);
        self.step(self.count.max(floor), why);
    }

    fn step(&mut self, count: u32, why: Phrase) {
        if count != self.count {
            self.count = count;
            self.steps.push(why);
        }
    }
}
