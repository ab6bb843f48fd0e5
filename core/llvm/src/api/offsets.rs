//! What a `getelementptr` adds to its base.

use wavesmith_ir::view::Gep;

use super::{Layout, TypeShape, Value};

impl Value<'_> {
    /// Whether it is a `getelementptr` that may leave its object.
    pub fn lacks_inbounds(self) -> bool {
        matches!(self.gep_source(), Some((_, false)))
    }

    /// A `getelementptr` as arithmetic, unless it makes a vector or has a scalable step.
    pub fn as_gep(self, layout: Layout<'_>) -> Option<Gep> {
        let (mut ty, in_bounds) = self.gep_source()?;
        self.ty().space()?;
        let mut gep = Gep { in_bounds, ..Gep::default() };
        for (index, position) in self.operands().zip(0..).skip(1) {
            match ty.shape() {
                TypeShape::ScalableVector => return None,
                _ if position == 1 => {}
                TypeShape::Struct(_) => {
                    let field = u32::try_from(index.as_unsigned()?).ok()?;
                    gep.offset = gep.offset.wrapping_add_unsigned(layout.field_offset(ty, field)?);
                    ty = ty.field(field)?;
                    continue;
                }
                TypeShape::Array(element, _) | TypeShape::Vector(element, _) => ty = element,
                _ => return None,
            }
            let stride = layout.stride(ty);
            match index.as_signed() {
                Some(n) => gep.offset = gep.offset.wrapping_add(n.wrapping_mul(stride as i64)),
                None => gep.scaled.push((position, stride)),
            }
        }
        Some(gep)
    }
}
