//! The faults of the engines, and what is done about each. `docs/errata.md` lists them for users.
//!
//! An erratum is one file or folder. It opens with the fault, then how it is recognised and why the remedy is
//! right. `tests/errata/NAME.ll` shows the fault in the plain engines, and fails when one is mended.
//! No option turns an erratum off.

mod asm_goto;
mod bfloat_multiply_add;
mod bounds;
mod buffer_atomic_scope;
mod buffer_atomics;
mod byte_dot_product;
mod carry_after_wrap;
mod clamp_to_short;
mod computed_goto;
mod constructors;
mod cycles;
mod entry_sequence;
mod field_of_negative;
mod flow;
mod folded_reciprocal;
mod funnel_shift_by_zero;
mod grid_dimensions;
mod half_dot_product;
mod half_of_wide_vector;
mod hoisted_phi_input;
mod index_from_array;
mod integer_to_bfloat;
mod irreducible_cycle;
mod kernel_alias;
mod kernel_without_end;
mod late_loop_exit;
mod lds_in_callee;
mod legacy_product;
mod long_saturation;
mod math_library;
mod maximum_of_itself;
mod multiply_add_masks;
mod narrow_division;
mod narrow_product_overflow;
mod narrowed_product;
mod odd_vector_extension;
mod optimiser;
mod or_of_built_vectors;
mod packed_saturation;
mod packed_shift;
mod power;
mod printed_string;
mod repair;
mod repeated_condition;
mod reversed_lane_move;
mod segments;
mod select_after_nan;
mod select_of_zero;
mod shared_comparison;
mod shared_header;
mod shared_negation;
mod shifted_in_bytes;
mod shifted_index;
mod signed_high_byte;
mod simulated_trap;
mod spills_in_loop;
mod stack_protector;
mod store_hazard;
mod structured_input;
mod subtraction_from_zero;
mod three_input_logic;
mod vast_index;
mod watch;
mod weak_buffer_exchange;
mod weak_symbols;
mod wide_byte_swap;
mod wide_funnel_shift;
mod wide_saturation;

use wavesmith_ir::{Diagnostic, gpu::Gpu, say, settings::Settings};

use crate::api::{self, Function, Instruction, Module, TargetMachine};
pub(crate) use cycles::cfg;
pub(crate) use math_library::is_in_math_library;
pub(crate) use optimiser::{Attempt, optimise};
use repair::Repair;
use segments::{null_in_segment, number_in_segment, wrapped_offset};

pub const ERRATA: &[Erratum] = &[
    // While the module is read.
    stack_protector::ERRATUM,
    computed_goto::ERRATUM,
    math_library::ERRATUM,
    printed_string::ERRATUM,
    weak_symbols::ERRATUM,
    kernel_alias::ERRATUM,
    grid_dimensions::ERRATUM,
    funnel_shift_by_zero::ERRATUM,
    legacy_product::ERRATUM,
    // After the optimiser.
    null_in_segment::AFTER_OPTIMISER,
    kernel_without_end::ERRATUM,
    // Before the code generator.
    constructors::ERRATUM,
    buffer_atomic_scope::ERRATUM,
    irreducible_cycle::ERRATUM,
    shared_header::ERRATUM,
    spills_in_loop::EXITS,
    spills_in_loop::PHIS,
    three_input_logic::ERRATUM,
    entry_sequence::ERRATUM,
    lds_in_callee::ERRATUM,
    asm_goto::ERRATUM,
    structured_input::ERRATUM,
    power::ERRATUM,
    select_after_nan::ERRATUM,
    select_of_zero::ERRATUM,
    wide_funnel_shift::ERRATUM,
    wide_byte_swap::ERRATUM,
    narrow_product_overflow::ERRATUM,
    odd_vector_extension::ERRATUM,
    half_of_wide_vector::ERRATUM,
    null_in_segment::BEFORE_CODE_GENERATOR,
    number_in_segment::BEFORE_CODE_GENERATOR,
    wrapped_offset::BEFORE_CODE_GENERATOR,
    folded_reciprocal::ERRATUM,
    shifted_index::ERRATUM,
    vast_index::IN_REGISTERS,
    vast_index::ON_STACK,
    index_from_array::ERRATUM,
    narrow_division::ERRATUM,
    byte_dot_product::ERRATUM,
    multiply_add_masks::ERRATUM,
    carry_after_wrap::ERRATUM,
    hoisted_phi_input::ERRATUM,
    signed_high_byte::ERRATUM,
    shifted_in_bytes::ERRATUM,
    or_of_built_vectors::ERRATUM,
    clamp_to_short::ERRATUM,
    wide_saturation::ERRATUM,
    long_saturation::ERRATUM,
    integer_to_bfloat::ERRATUM,
    bfloat_multiply_add::ERRATUM,
    packed_saturation::ERRATUM,
    reversed_lane_move::ERRATUM,
    shared_comparison::ERRATUM,
    subtraction_from_zero::ERRATUM,
    narrowed_product::ERRATUM,
    shared_negation::ERRATUM,
    maximum_of_itself::ERRATUM,
    half_dot_product::ERRATUM,
    packed_shift::ERRATUM,
    field_of_negative::ERRATUM,
    repeated_condition::ERRATUM,
    late_loop_exit::ERRATUM,
    buffer_atomics::ERRATUM,
    weak_buffer_exchange::ERRATUM,
    simulated_trap::ERRATUM,
    store_hazard::ERRATUM,
    // With the code generator.
    hoisted_phi_input::FORMED,
];

pub struct Erratum {
    pub name: &'static str,
    /// The major versions of LLVM that have the fault.
    pub engines: &'static [u32],
    pub gpus: fn(&Gpu) -> bool,
    stage: Stage,
    remedy: Remedy,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Stage {
    /// The module, and each library that came with it, before any is linked.
    Parsed,
    /// The module with all that it needs of its libraries, before it is checked and cut. After an
    /// edit it may lack a function's callers, so no remedy may look at those.
    Linked,
    /// A unit before our analyses, which must see what the remedy makes it need.
    Optimised,
    /// A unit with our edits made. No pass of the optimiser follows that could undo a remedy.
    Edited,
    /// A unit whose IR has been given out, so a remedy may run the code generator, which can crash.
    Generating,
}

/// What is looked at. Within a stage, the kinds take their turns in this order.
enum Remedy {
    /// It may run passes, so no handle outlives it.
    Module(fn(&mut Module, Surroundings<'_>) -> Result<(), String>),
    Symbols(for<'m> fn(&Repair<'m>)),
    /// Each function with a body.
    Function(for<'m> fn(&Repair<'m>, Function<'m>)),
    /// Each instruction with one of these opcodes, but for those that a remedy has made or replaced.
    Instruction(&'static [i32], for<'m> fn(&Repair<'m>, Instruction<'m>)),
}

/// What the remedies are told of a request.
#[derive(Clone, Copy)]
pub(crate) struct Surroundings<'a> {
    pub settings: &'a Settings,
    pub machine: &'a TargetMachine,
    /// Whether a library that is yet to be linked defines this maths function.
    pub is_offered: &'a dyn Fn(&str) -> bool,
    /// Whether the module is a batch of several units.
    pub has_neighbours: bool,
}

impl<'a> Surroundings<'a> {
    pub fn new(settings: &'a Settings, machine: &'a TargetMachine) -> Self {
        Self { settings, machine, is_offered: &|_| false, has_neighbours: false }
    }

    /// For a remedy that would change the other units of a batch. After any error they are compiled
    /// one by one.
    fn be_alone(self) -> Result<(), String> {
        if self.has_neighbours { Err("a repair needs its unit alone".into()) } else { Ok(()) }
    }
}

/// Applies the remedies of one stage. Returns their refusals and warnings.
pub(crate) fn apply(
    stage: Stage,
    module: &mut Module,
    surroundings: Surroundings<'_>,
) -> Vec<Diagnostic> {
    let (majors, gpu) =
        (api::oldest_faults()..=api::version()[0], surroundings.settings.target.gpu);
    let is_due = |each: &&Erratum| {
        each.stage == stage && each.engines.iter().any(|it| majors.contains(it)) && (each.gpus)(gpu)
    };
    let remedies: Vec<_> = ERRATA.iter().filter(is_due).map(|each| &each.remedy).collect();
    for remedy in &remedies {
        if let Remedy::Module(rewrite) = remedy
            && let Err(complaint) = rewrite(module, surroundings)
        {
            return vec![crate::messages::ours(say::repair_failed(), &complaint)];
        }
    }

    let repair = Repair::new(module, surroundings);
    let mut by_opcode = Vec::new();
    for remedy in &remedies {
        match remedy {
            Remedy::Module(_) => {}
            Remedy::Symbols(mend) => mend(&repair),
            Remedy::Function(mend) => {
                let definitions = module.functions().filter(|each| !each.is_declaration());
                definitions.for_each(|function| mend(&repair, function));
            }
            Remedy::Instruction(opcodes, mend) => by_opcode.push((opcodes, mend)),
        }
    }
    let functions = module.functions().filter(|_| !by_opcode.is_empty());
    for instruction in functions.flat_map(Function::instructions).collect::<Vec<_>>() {
        let opcode = instruction.opcode();
        for (_, mend) in by_opcode.iter().filter(|(opcodes, _)| opcodes.contains(&opcode)) {
            if !repair.has_replaced(instruction) {
                mend(&repair, instruction);
            }
        }
    }
    repair.finish()
}

/// Whether the code generator optimises this function.
fn is_optimised(settings: &Settings, function: Function<'_>) -> bool {
    settings.opt_level > 0 && !function.has("optnone")
}

fn every_gpu(_: &Gpu) -> bool {
    true
}
