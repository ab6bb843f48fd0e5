//! Writes what is known of a launch into a module, and reads what names a kernel's arguments.

use wavesmith_ir::view::{AddressSpace, Linkage};

use super::{
    AttributeKind, DebugRecord, Function, Instruction, Module, Type, TypeShape, Value, Variable,
    ffi::{Ref, llvm},
};

impl<'m> Function<'m> {
    /// The `T` of a parameter's `byref(T)`.
    pub fn referenced_type(self, parameter: u32) -> Option<Type<'m>> {
        let attribute = self.parameter_attribute(parameter, "byref")?;
        Some(Type::new(llvm!(LLVMGetTypeAttributeValue(attribute))))
    }

    pub fn parameter_alignment(self, parameter: u32) -> Option<u64> {
        let attribute = self.parameter_attribute(parameter, "align")?;
        Some(llvm!(LLVMGetEnumAttributeValue(attribute)))
    }

    /// Whether a call copies what the parameter points to.
    pub fn takes_copy(self, parameter: u32) -> bool {
        self.parameter_attribute(parameter, "byval").is_some()
    }

    fn parameter_attribute(self, parameter: u32, keyword: &str) -> Option<Ref> {
        let kind = AttributeKind::named(keyword)?;
        let attribute = llvm!(LLVMGetEnumAttributeAtIndex(self.raw, parameter + 1, kind.0));
        (!attribute.is_null()).then_some(attribute)
    }

    /// `number` is 0 for a keyword that takes none.
    pub fn mark_parameter(self, module: &'m Module, parameter: u32, keyword: &str, number: u64) {
        let kind = AttributeKind::named(keyword).expect("every LLVM has the keyword");
        let attribute = llvm!(LLVMCreateEnumAttribute(module.context.raw, kind.0, number));
        llvm!(LLVMAddAttributeAtIndex(self.raw, parameter + 1, attribute));
    }

    /// Attaches a node of 32-bit numbers as `!name`.
    pub fn set_numbers(self, module: &'m Module, name: &str, numbers: &[u32]) {
        let (kind, node) = (module.context.metadata_kind(name), module.node_of(numbers));
        llvm!(LLVMGlobalSetMetadata(self.raw, kind, node));
    }

    /// The variables of its outermost scope that its first block describes, in that block's order. Each
    /// comes with its value, or with the address of that.
    pub fn source_variables(self) -> Vec<(&'m [u8], Value<'m>)> {
        let Some((subprogram, _)) = self.subprogram() else { return Vec::new() };
        let instructions = self.blocks().take(1).flat_map(|block| block.instructions());
        let describe = |record: DebugRecord<'m>| {
            let variable = record.variable().filter(|it| it.scope() == Some(subprogram))?;
            Some((variable.name()?, record.value()?))
        };
        instructions.flat_map(Instruction::debug_records).filter_map(describe).collect()
    }
}

impl<'m> Instruction<'m> {
    /// States that its result, of 32 bits, is less than `end`.
    pub fn bound(self, module: &'m Module, end: u32) {
        assert!(end > 0 && self.ty() == module.int_type(32));
        let node = module.node_of(&[0, end]);
        let node = llvm!(LLVMMetadataAsValue(module.context.raw, node));
        let kind = module.context.metadata_kind("range");
        llvm!(LLVMSetMetadata(self.raw, kind, node));
    }
}

impl Module {
    fn node_of(&self, numbers: &[u32]) -> Ref {
        let wrap = |&number: &u32| {
            let number = self.int_type(32).constant(number.into());
            llvm!(LLVMValueAsMetadata(number.raw))
        };
        let operands: Vec<_> = numbers.iter().map(wrap).collect();
        llvm!(LLVMMDNodeInContext2(self.context.raw, operands.as_ptr(), operands.len()))
    }

    /// Adds a private constant of these bytes, whose address means nothing.
    pub fn add_bytes(&self, space: AddressSpace, bytes: &[u8], alignment: u32) -> Value<'_> {
        const GLOBALLY_UNNAMED: i32 = 2;
        assert!(alignment.is_power_of_two());
        let start = bytes.as_ptr().cast();
        let data =
            Value::new(llvm!(LLVMConstStringInContext2(self.context.raw, start, bytes.len(), 1)));
        let (ty, name) = (data.ty().raw, c"known".as_ptr());
        let variable =
            Variable::new(llvm!(LLVMAddGlobalInAddressSpace(self.raw, ty, name, space.0)));
        variable.define_as_constant(data);
        variable.set_linkage(Linkage::Private);
        llvm!(LLVMSetUnnamedAddress(variable.raw, GLOBALLY_UNNAMED));
        llvm!(LLVMSetAlignment(variable.raw, alignment));
        variable.value()
    }

    /// The integer or floating-point constant of the type `ty` that has these bits.
    pub fn constant_of_bits<'m>(&'m self, ty: Type<'m>, bits: u128) -> Value<'m> {
        let integer = self.int_type(ty.number_bits().expect("it is a number"));
        let words = [bits as u64, (bits >> 64) as u64];
        let value = llvm!(LLVMConstIntOfArbitraryPrecision(integer.raw, 2, words.as_ptr()));
        Value::new(llvm!(LLVMConstBitCast(value, ty.raw)))
    }

    /// The bits of the nearest number of `ty`, a floating-point type of at most 64 bits, and whether
    /// that is finite.
    pub fn round<'m>(&'m self, ty: Type<'m>, number: f64) -> Option<(u64, bool)> {
        assert!(matches!(ty.shape(), TypeShape::Float(_) | TypeShape::BFloat));
        let rounded = Value::new(llvm!(LLVMConstReal(ty.raw, number)));
        let integer = self.int_type(ty.number_bits()?);
        let bits = Value::new(llvm!(LLVMConstBitCast(rounded.raw, integer.raw)));
        Some((bits.as_unsigned()?, rounded.as_float()?.is_finite()))
    }
}

impl<'m> Type<'m> {
    /// The width of an integer or a floating-point number.
    pub fn number_bits(self) -> Option<u32> {
        match self.shape() {
            TypeShape::Int(bits) | TypeShape::Float(bits) => Some(bits),
            TypeShape::BFloat => Some(16),
            _ => None,
        }
    }

    /// A constant of this structure, array or vector type, from a constant for each of its parts.
    pub fn aggregate(self, parts: &[Value<'m>]) -> Value<'m> {
        assert!(parts.iter().all(|part| part.is_constant()));
        let mut raws: Vec<_> = parts.iter().map(|part| part.raw).collect();
        let (start, count) = (raws.as_mut_ptr(), raws.len() as u32);
        let value = Value::new(match self.shape() {
            TypeShape::Struct(fields) => {
                let fits = |(index, part): (u32, &Value<'m>)| self.field(index) == Some(part.ty());
                assert!(fields == count && (0..).zip(parts).all(fits));
                llvm!(LLVMConstNamedStruct(self.raw, start, count))
            }
            TypeShape::Array(element, _) => {
                assert!(parts.iter().all(|part| part.ty() == element));
                llvm!(LLVMConstArray2(element.raw, start, count.into()))
            }
            _ => {
                assert!(count > 0 && parts.iter().all(|part| part.ty() == self.scalar()));
                llvm!(LLVMConstVector(start, count))
            }
        });
        assert!(value.ty() == self);
        value
    }
}
