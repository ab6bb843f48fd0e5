//! Lifts types, with sizes that saturate where LLVM's wrap.

use wavesmith_ir::{
    settings::MAX_TYPE_DEPTH,
    view::{self, TypeId, TypeKind},
};

use super::Lifter;
use crate::api::{Type, TypeShape};

/// LLVM counts sizes in bits, in 64 bits.
const LARGEST_EXACT_SIZE: u64 = 1 << 56;

impl<'m> Lifter<'m> {
    pub(super) fn ty(&mut self, ty: Type<'m>) -> TypeId {
        if let Some(&id) = self.types.get(&ty) {
            return id;
        }
        let shape = ty.shape();
        let (parts, repeats) = match shape {
            TypeShape::Vector(element, length) => (vec![self.ty(element)], length.into()),
            TypeShape::Array(element, length) => (vec![self.ty(element)], length),
            TypeShape::Struct(count) => {
                ((0..count).filter_map(|index| ty.field(index)).map(|f| self.ty(f)).collect(), 1)
            }
            _ => (Vec::new(), 0),
        };
        let kind = match shape {
            TypeShape::Void => TypeKind::Void,
            TypeShape::Int(bits) => TypeKind::Int { bits },
            TypeShape::Float(bits) => TypeKind::Float { bits },
            TypeShape::BFloat => TypeKind::BFloat,
            TypeShape::Pointer(space) => TypeKind::Pointer(space),
            TypeShape::Vector(_, length) => TypeKind::Vector { element: parts[0], length },
            TypeShape::Array(..) | TypeShape::Struct(_) => TypeKind::Aggregate,
            TypeShape::Token => TypeKind::Token,
            _ => TypeKind::Other,
        };
        let parts = || parts.iter().map(|&part| &self.view.types[part]);
        let depth = parts().map(|part| part.depth + 1).max().unwrap_or(0);
        let scalable = matches!(shape, TypeShape::ScalableVector) || parts().any(|p| p.scalable);
        let unpadded =
            parts().fold(0, |sum: u64, p| sum.saturating_add(p.size)).saturating_mul(repeats);
        let size =
            if scalable || depth > MAX_TYPE_DEPTH || kind == TypeKind::Other || !ty.is_sized() {
                0
            } else if unpadded > LARGEST_EXACT_SIZE {
                unpadded
            } else {
                self.module.layout().store_size(ty)
            };
        let is_struct = matches!(shape, TypeShape::Struct(_));
        let fields = parts().filter(|_| is_struct).map(|field| field.size).collect();
        let id = self.view.types.push(view::Type { kind, size, depth, scalable, fields });
        self.types.insert(ty, id);
        id
    }

    /// The distance between elements of this type, if it is fixed.
    pub(super) fn stride(&mut self, ty: Type<'m>) -> Option<u64> {
        let id = self.ty(ty);
        let lifted = &self.view.types[id];
        let is_fixed = !lifted.scalable && lifted.depth <= MAX_TYPE_DEPTH && ty.is_sized();
        (is_fixed && lifted.kind != TypeKind::Other).then(|| self.module.layout().stride(ty))
    }
}
