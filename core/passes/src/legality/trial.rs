//! One intrinsic call, cut loose from its module so that LLVM can try it alone.

use std::fmt::{self, Write};

use rustc_hash::FxHashSet;
use serde::{Deserialize, Serialize};
use wavesmith_ir::{
    gpu::Gpu,
    view::{
        CallingConvention, ConstantKind, EntitySet, Function, Module, Opcode, Operand, TypeKind,
        Value, ValueId,
    },
};

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Trial {
    pub place: Place,
    pub call: IntrinsicCall,
}

/// What an answer depends on besides the call and the instruction selector.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Place {
    pub cpu: String,
    pub wave_size: u32,
    /// Those that differ from the GPU's own, signed and sorted.
    pub features: Vec<String>,
    pub calling_convention: CallingConvention,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct IntrinsicCall {
    /// With its type suffixes.
    pub name: String,
    pub result: String,
    /// gfx908 has some atomics only in the form that returns nothing.
    pub result_is_used: bool,
    /// Each operand's type, and its text if the answer can depend on that.
    pub operands: Vec<(String, Option<String>)>,
}

/// What a trial passes where the call has no immediate. LLVM selects some legal calls only with
/// operands of one of these kinds, so a call is illegal only if it fails with each.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Operands {
    /// The usual choice, since a scalar register can nearly always stand in for a vector one.
    Uniform,
    Divergent,
    /// The first diverges and the others are zero.
    FirstOnly,
}

impl Place {
    pub(super) fn of(function: &Function, gpu: &Gpu) -> Self {
        let differs =
            |&(name, on): &(&str, bool)| on != gpu.has(name) && !name.starts_with("wavefrontsize");
        let signed = |(name, on)| format!("{}{name}", if on { '+' } else { '-' });
        let mut features: Vec<_> =
            function.attributes.features().filter(differs).map(signed).collect();
        features.sort_unstable();
        let calling_convention = match function.calling_convention {
            own if own.is_shader() && own.is_entry() => own,
            own if own.is_graphics() => CallingConvention::COMPUTE_SHADER,
            _ => CallingConvention::KERNEL,
        };
        let wave_size = function.wave_size().unwrap_or(gpu.wave_sizes()[0]);
        Self { cpu: gpu.name().to_owned(), wave_size, features, calling_convention }
    }

    pub fn triple(&self) -> &'static str {
        if self.calling_convention.is_kernel() { "amdgcn-amd-amdhsa" } else { "amdgcn-amd-amdpal" }
    }

    pub fn feature_string(&self) -> String {
        let size = format!("+wavefrontsize{}", self.wave_size);
        self.features.iter().fold(size, |all, feature| all + "," + feature)
    }

    /// A module with a function for each call.
    pub fn module_text<'c>(
        &self,
        calls: impl IntoIterator<Item = &'c IntrinsicCall>,
        operands: Operands,
    ) -> String {
        let convention = self.calling_convention.keyword();
        let mut text = String::new();
        for (index, call) in calls.into_iter().enumerate() {
            let parameters = "ptr addrspace(4) inreg %in, ptr addrspace(1) inreg %out";
            _ = writeln!(text, "define {convention} void @trial{index}({parameters}) {{");
            let lane = match operands {
                Operands::Uniform => "add i32 0, 0",
                _ => "call i32 @llvm.amdgcn.mbcnt.lo(i32 -1, i32 0)",
            };
            _ = writeln!(text, "%lane = {lane}");
            let mut arguments = Vec::new();
            for (at, (ty, constant)) in call.operands.iter().enumerate() {
                let zero = (at > 0 && operands == Operands::FirstOnly).then_some("zeroinitializer");
                if let Some(constant) = constant.as_deref().or(zero) {
                    arguments.push(format!("{ty} {constant}"));
                    continue;
                }
                let slots = "[64 x [256 x i8]], ptr addrspace(4) %in";
                _ = writeln!(text, "%p{at} = getelementptr {slots}, i32 {at}, i32 %lane");
                _ = writeln!(text, "%a{at} = load {ty}, ptr addrspace(4) %p{at}, align 256");
                arguments.push(format!("{ty} %a{at}"));
            }
            let (result, name, arguments) = (&call.result, &call.name, arguments.join(", "));
            if !call.result_is_used {
                _ = writeln!(text, "call {result} @{name}({arguments})");
            } else {
                _ = writeln!(text, "%r = call {result} @{name}({arguments})");
                _ = writeln!(text, "store volatile {result} %r, ptr addrspace(1) %out");
            }
            text += "ret void\n}\n";
        }
        text
    }
}

impl Trial {
    /// The same call on every GPU of that LLVM's that might take it, in each of its wave sizes.
    pub fn everywhere(&self, llvm_major: u32) -> Vec<Trial> {
        let on = |gpu: &'static Gpu| {
            gpu.wave_sizes().iter().map(move |&wave_size| {
                let cpu = gpu.name().to_owned();
                let place = Place { cpu, wave_size, features: Vec::new(), ..self.place };
                Trial { place, call: self.call.clone() }
            })
        };
        let is_r600 = self.call.is_for_r600();
        Gpu::known_to(llvm_major).filter(|_| !is_r600).flat_map(on).collect()
    }
}

impl IntrinsicCall {
    pub(super) fn is_for_r600(&self) -> bool {
        self.name.starts_with("llvm.r600.")
    }

    /// The first of each distinct call of an AMDGPU intrinsic. A Triton kernel repeats a few calls
    /// thousands of times, so repeats are told by their ids, before any text is made.
    pub(super) fn distinct_in(module: &Module, function: &Function) -> Vec<(ValueId, Self)> {
        let (mut seen, mut key, mut calls) =
            (FxHashSet::default(), (false, Vec::new()), Vec::new());
        let mut used = None;
        for (id, value) in function.instructions() {
            let Some(callee) = module.callee(value).map(|callee| &module.functions[callee]) else {
                continue;
            };
            // A named type would need its definition in the trial.
            let has_named_type = || callee.type_names.iter().any(|name| name.contains('%'));
            if callee.type_names.is_empty() || callee.variadic || has_named_type() {
                continue;
            }
            // A call with neither a use nor an effect would vanish from its trial.
            let writes =
                matches!(&value.opcode, Opcode::Call(call) if call.effects.memory.writes());
            let is_used = value.has_result
                && (!writes || used.get_or_insert_with(|| used_values(function)).contains(id));
            key.0 = is_used;
            key.1.clear();
            key.1.extend(value.called_operand());
            key.1.extend(fixed_operands(module, callee, value).flatten());
            if !seen.contains(&key) {
                seen.insert(key.clone());
                calls.extend(Self::of(module, callee, value, is_used).map(|call| (id, call)));
            }
        }
        calls
    }

    fn of(module: &Module, callee: &Function, call: &Value, result_is_used: bool) -> Option<Self> {
        let (result, types) = callee.type_names.split_first()?;
        let mut operands = Vec::new();
        for (ty, fixed) in types.iter().zip(fixed_operands(module, callee, call)) {
            let text = match fixed.and_then(|operand| module.constant(operand)) {
                None => None,
                Some(ConstantKind::Int(value)) => Some(value.to_string()),
                Some(ConstantKind::Metadata(Some(word))) if word.chars().all(is_plain) => {
                    Some(format!("!{{!\"{word}\"}}"))
                }
                Some(_) => return None,
            };
            operands.push((ty.clone(), text));
        }
        let name = callee.name().to_owned();
        name.chars().all(is_plain).then(|| Self {
            name,
            result: result.clone(),
            result_is_used,
            operands,
        })
    }
}

fn used_values(function: &Function) -> EntitySet<ValueId> {
    let mut used = EntitySet::new();
    let operands = function.values.values().flat_map(|value| &value.operands);
    operands.filter_map(|operand| operand.value()).for_each(|value| _ = used.insert(value));
    used
}

fn is_plain(character: char) -> bool {
    character.is_ascii_alphanumeric() || "._-".contains(character)
}

/// For each argument, the operand if it is an immediate, metadata or a constant `i1`.
fn fixed_operands<'m>(
    module: &'m Module,
    callee: &'m Function,
    call: &'m Value,
) -> impl Iterator<Item = Option<Operand>> + 'm {
    callee.values.values().zip(call.call_arguments()).map(|(parameter, &operand)| {
        let is_immediate =
            matches!(parameter.opcode, Opcode::Argument(argument) if argument.immediate);
        let is_metadata = matches!(module.constant(operand), Some(ConstantKind::Metadata(_)));
        // A 32-bit ballot of `true` is legal in wave64: that is how libraries read `exec_lo`.
        let is_truth = module.integer(operand).is_some()
            && module.types[parameter.ty].kind == TypeKind::Int { bits: 1 };
        (is_immediate || is_metadata || is_truth).then_some(operand)
    })
}

impl fmt::Display for IntrinsicCall {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let operand = |(ty, constant): &(String, Option<String>)| match constant {
            Some(constant) => format!("{ty} {constant}"),
            None => ty.clone(),
        };
        let operands: Vec<_> = self.operands.iter().map(operand).collect();
        write!(f, "@{}({})", self.name, operands.join(", "))
    }
}
