//! Reads one function for what it contributes to the fixpoint.

mod assembly;
mod body;
mod hidden_arguments;
mod values;

use std::ops::RangeInclusive;

use wavesmith_ir::{
    Code, Diagnostic, Phrase, Severity,
    call_graph::CallGraph,
    occupancy::Subtarget,
    say,
    settings::Machine,
    view::{Function, FunctionId, Module, parse_numbers},
};

pub(crate) use self::assembly::named_agprs;
use super::{Named, causes::spell};
use crate::launch::subtarget_of;

pub(crate) struct Scanner<'m> {
    module: &'m Module,
    graph: &'m CallGraph,
    machine: &'m Machine,
    constants: body::ConstantTraits,
    values: values::Values<'m>,
}

pub(crate) struct Scan<'m> {
    module: &'m Module,
    pub function: &'m Function,
    pub subtarget: Subtarget,
    pub has_unknown_callers: bool,
    pub body: body::Body,
    pub reasons: Named<Phrase>,
    pub faults: Vec<Diagnostic>,
}

impl<'m> Scanner<'m> {
    pub fn new(module: &'m Module, graph: &'m CallGraph, machine: &'m Machine) -> Self {
        let (constants, values) =
            (body::constant_traits(module), values::Values::new(module, graph));
        Self { module, graph, machine, constants, values }
    }

    /// Whether any scan so far has depended on the code that uses this function.
    pub fn heeds_users(&self, id: FunctionId) -> bool {
        self.graph.is_address_taken(id) || self.values.climbed.contains(&id)
    }

    pub fn is_strained(&self) -> bool {
        self.values.is_strained
    }

    pub fn scan(&mut self, id: FunctionId) -> Scan<'m> {
        let function = &self.module.functions[id];
        Scan {
            module: self.module,
            function,
            subtarget: subtarget_of(function, self.machine.target.gpu),
            has_unknown_callers: !function.symbol.linkage.is_local() || self.graph.escapes(id),
            body: self.body(id),
            reasons: Named::default(),
            faults: Vec::new(),
        }
    }
}

impl Scan<'_> {
    pub fn is_entry(&self) -> bool {
        self.function.calling_convention.is_entry()
    }

    pub(super) fn has_exact_body(&self) -> bool {
        has_exact_body(self.function)
    }

    /// The numbers of an attribute, if it is there and well formed. `shape` says what it should hold.
    pub(super) fn numbers(
        &mut self,
        name: &str,
        count: RangeInclusive<usize>,
        shape: Phrase,
    ) -> Option<Vec<u32>> {
        let numbers = parse_numbers(self.function.attributes.get(name)?);
        let numbers = numbers.filter(|numbers| count.contains(&numbers.len()));
        if numbers.is_none() {
            let why = say::malformed_attribute(&shape);
            self.reject(Severity::Error, name, why);
        }
        numbers
    }

    pub(super) fn reject(&mut self, severity: Severity, name: &str, why: Phrase) {
        let written = spell(name, self.function.attributes.get(name).unwrap_or_default());
        self.fault(severity, say::has_bad_attribute(&written, &why));
    }

    pub(super) fn fault(&mut self, severity: Severity, predicate: Phrase) {
        let function = self.function;
        if function.is_defined() {
            let message = say::function_does(function.name(), &predicate);
            let fault = Diagnostic::new(severity, Code::InvalidAttribute, message);
            let location = self.module.location(function.position);
            self.faults.push(fault.in_function(function.name()).at(location));
        }
    }
}

/// Whether this very body is what runs. A kernel's attributes go wherever its body goes.
fn has_exact_body(function: &Function) -> bool {
    function.is_defined() && (function.symbol.linkage.is_exact() || function.is_kernel())
}
