//! A value of the IR as the author of the source knows it.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::{
    Location, Phrase, say,
    view::{AddressSpace, Function, Module, Opcode, Operand, Value, ValueId},
};

const MAX_OPERANDS: usize = 8;

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Origin {
    pub operation: Operation,
    /// Its name, and where it is declared.
    pub variable: Option<(Arc<str>, Location)>,
    /// Where it is computed.
    pub location: Option<Location>,
}

/// What makes a value, in no more detail than the source shows.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Operation {
    Argument,
    Array,
    Load,
    LdsLoad,
    Address,
    Comparison,
    Matrix,
    Call,
    #[default]
    Arithmetic,
}

impl Origin {
    pub fn of(module: &Module, function: &Function, value: ValueId) -> Self {
        let value = &function.values[value];
        let variable = value.variable.map(|id| &module.source.variables[id]);
        // A phi or a cast often has no line, and then that of what it passes on says most.
        let inherited = || {
            let operands = value.operands.iter().take(MAX_OPERANDS).filter_map(|it| it.value());
            let passes_on =
                matches!(value.opcode, Opcode::Phi(_) | Opcode::Cast(_) | Opcode::Select);
            operands.filter(|_| passes_on).find_map(|operand| function.values[operand].position)
        };
        Self {
            operation: Operation::of(module, function, value),
            variable: variable
                .and_then(|it| Some((it.name.clone(), module.place(Some(it.declared))?))),
            location: module.place(value.position.or_else(inherited)),
        }
    }

    /// Without the variables of a library that the user calls, and with one frame for a location: a
    /// variable's declaration, or else where the value is computed. The locations must be real.
    pub fn shown(&self) -> Self {
        let variable = self.variable.as_ref().filter(|(_, declared)| declared.is_direct());
        let declared = self.variable.as_ref().map(|(_, declared)| declared);
        let location =
            if variable.is_some() { declared } else { self.location.as_ref().or(declared) };
        let location = location.map(|it| Location::from(it.shown().clone()));
        let variable = variable.map(|(name, _)| name.clone()).zip(location.clone());
        Self { operation: self.operation, variable, location }
    }

    /// The same for all that one line or one variable stands for.
    pub fn shown_line(&self) -> Self {
        let Self { operation, variable, location } = self.shown();
        let operation = if variable.is_some() { Operation::default() } else { operation };
        Self { operation, variable, location: location.map(Location::without_columns) }
    }

    pub fn locations(&mut self) -> impl Iterator<Item = &mut Location> {
        self.variable.iter_mut().map(|(_, declared)| declared).chain(&mut self.location)
    }
}

impl Operation {
    /// What `count` such values are called.
    pub fn noun(self, count: u32) -> Phrase {
        match self {
            Self::Argument => say::arguments(count),
            Self::Array => say::arrays(count),
            Self::Load => say::loads(count),
            Self::LdsLoad => say::lds_loads(count),
            Self::Address => say::addresses(count),
            Self::Comparison => say::comparisons(count),
            Self::Matrix => say::matrix_products(count),
            Self::Call => say::call_results(count),
            Self::Arithmetic => say::computed_values(count),
        }
    }

    fn of(module: &Module, function: &Function, value: &Value) -> Self {
        let is_lds =
            |pointer: &Operand| module.near_memory(function, *pointer) == Some(AddressSpace::LDS);
        match &value.opcode {
            Opcode::Argument(_) => Self::Argument,
            Opcode::Alloca { .. } => Self::Array,
            Opcode::Load(_) if value.operands.first().is_some_and(is_lds) => Self::LdsLoad,
            Opcode::Load(_) | Opcode::AtomicRmw(..) | Opcode::CmpXchg(_) => Self::Load,
            Opcode::Call(_) => match module.intrinsic(value) {
                None => Self::Call,
                Some(name) => {
                    let has = |wanted: &[&str]| name.split('.').any(|word| wanted.contains(&word));
                    if has(&["mfma", "smfmac", "wmma", "swmmac"]) {
                        Self::Matrix
                    } else if has(&["ds"]) && has(&["read", "load"]) {
                        Self::LdsLoad
                    } else if has(&["load"]) {
                        Self::Load
                    } else {
                        Self::Arithmetic
                    }
                }
            },
            _ if module.types[value.ty].space().is_some() => Self::Address,
            Opcode::Compare(_) | Opcode::Float { .. }
                if module.types[value.ty].integer_bits() == Some(1) =>
            {
                Self::Comparison
            }
            _ => Self::Arithmetic,
        }
    }
}
