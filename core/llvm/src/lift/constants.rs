//! Lifts constants, operands first.

use wavesmith_ir::view::{Constant, ConstantId, ConstantKind};

use super::{Lifter, text};
use crate::api::{TypeShape, Value};

impl<'m> Lifter<'m> {
    pub(super) fn constant(&mut self, value: Value<'m>) -> ConstantId {
        if let Some(&id) = self.constants.get(&value) {
            return id;
        }
        let constant = Constant { kind: self.constant_kind(value), ty: self.ty(value.ty()) };
        let id = self.view.constants.push(constant);
        self.constants.insert(value, id);
        id
    }

    fn constant_kind(&mut self, value: Value<'m>) -> ConstantKind {
        if let Some(integer) = value.as_unsigned() {
            ConstantKind::Int(integer)
        } else if let Some(symbol) = self.symbols.get(&value) {
            symbol.clone()
        } else if value.is_poison() {
            ConstantKind::Poison
        } else if value.is_undef() {
            ConstantKind::Undef
        } else if value.is_zero() {
            ConstantKind::Zero
        } else if let Some(code) = value.expression_opcode() {
            let operands = value.operands().map(|operand| self.constant(operand)).collect();
            ConstantKind::Expression { opcode: self.operator(value, code), operands }
        } else if let Some(assembly) = value.as_assembly() {
            ConstantKind::Assembly(Box::new(assembly))
        } else if matches!(value.ty().shape(), TypeShape::Metadata) {
            let inner = value.metadata_operands().first().copied().flatten().unwrap_or(value);
            ConstantKind::Metadata(inner.as_metadata_string().map(text))
        } else {
            // An aggregate, or a wrapper such as `dso_local_equivalent`.
            let elements = self.symbolic_operands(value);
            if elements.is_empty() && !value.is_aggregate() {
                return ConstantKind::Other;
            }
            ConstantKind::Aggregate(elements)
        }
    }

    /// Tables of numbers can be huge, and no analysis reads them.
    fn symbolic_operands(&mut self, value: Value<'m>) -> Vec<ConstantId> {
        let mut elements = Vec::new();
        for operand in value.operands() {
            if self.is_symbolic(operand) {
                elements.push(self.constant(operand));
            }
        }
        elements
    }

    fn is_symbolic(&mut self, value: Value<'m>) -> bool {
        if self.symbols.contains_key(&value) {
            return true;
        }
        if value.operands().len() == 0 {
            return false;
        }
        let id = self.constant(value);
        !self.view.constants[id].kind.operands().is_empty()
    }
}
