//! Reads and makes constants, and the variables that hold them.

use wavesmith_ir::view::{AddressSpace, Linkage};

use super::{Block, Function, Module, Type, TypeShape, Value, Variable, c_string, ffi::llvm};

impl<'m> Value<'m> {
    /// A scalar floating-point constant, rounded to double precision.
    pub fn as_float(self) -> Option<f64> {
        let is_scalar = matches!(self.ty().shape(), TypeShape::Float(_) | TypeShape::BFloat);
        let mut is_rounded = 0;
        (is_scalar && !llvm!(LLVMIsAConstantFP(self.raw)).is_null())
            .then(|| llvm!(LLVMConstRealGetDouble(self.raw, &raw mut is_rounded)))
    }

    /// The parts of a constant vector, array or structure, or a scalar constant itself. Nothing for
    /// a value that is no constant.
    pub fn constant_elements(self) -> Vec<Self> {
        let count = match self.ty().shape() {
            _ if !self.is_constant() => 0,
            TypeShape::Vector(_, count) | TypeShape::Struct(count) => count,
            TypeShape::Array(_, count) => count.try_into().unwrap_or(u32::MAX),
            _ => return vec![self],
        };
        let element = |index| Self::optional(llvm!(LLVMGetAggregateElement(self.raw, index)));
        (0..count).map_while(element).collect()
    }
}

impl<'m> Type<'m> {
    /// The type of a vector's elements, or else the type itself.
    pub fn scalar(self) -> Self {
        match self.shape() {
            TypeShape::Vector(element, _) => element,
            _ => self,
        }
    }

    /// The width of an integer, or of each of a vector's.
    pub fn integer_bits(self) -> Option<u32> {
        match self.scalar().shape() {
            TypeShape::Int(bits) => Some(bits),
            _ => None,
        }
    }
}

impl<'m> Block<'m> {
    pub fn value(self) -> Value<'m> {
        Value::new(llvm!(LLVMBasicBlockAsValue(self.raw)))
    }

    /// Its `blockaddress`, if it has one.
    pub fn address(self) -> Option<Value<'m>> {
        let function = llvm!(LLVMGetBasicBlockParent(self.raw));
        let address = Value::new(llvm!(LLVMBlockAddress(function, self.raw)));
        address.is_used().then_some(address)
    }
}

impl Module {
    /// A pointer of the type `ty`, with these bits.
    pub fn constant_pointer<'m>(&'m self, ty: Type<'m>, bits: u64) -> Value<'m> {
        assert!(ty.space().is_some());
        Value::new(llvm!(LLVMConstIntToPtr(self.int_type(64).constant(bits).raw, ty.raw)))
    }

    /// Adds a private C string, and returns a pointer of the type `ty` to it.
    pub fn add_string<'m>(&'m self, ty: Type<'m>, bytes: &[u8]) -> Value<'m> {
        let (space, start) = (ty.space().expect("it is a pointer").0, bytes.as_ptr().cast());
        let text =
            Value::new(llvm!(LLVMConstStringInContext2(self.context.raw, start, bytes.len(), 0)));
        let string =
            llvm!(LLVMAddGlobalInAddressSpace(self.raw, text.ty().raw, c"string".as_ptr(), space));
        let string = Variable::new(string);
        string.define_as_constant(text);
        string.set_linkage(Linkage::Private);
        string.value()
    }

    /// Adds an internal array of pointers of one type, in a section of the global space.
    pub fn add_table(&self, section: &str, pointers: &[Value<'_>]) {
        let ty = pointers[0].ty();
        assert!(pointers.iter().all(|each| each.is_constant() && each.ty() == ty));
        let mut raws: Vec<_> = pointers.iter().map(|each| each.raw).collect();
        let array = llvm!(LLVMConstArray2(ty.raw, raws.as_mut_ptr(), raws.len() as u64));
        let (ty, space) = (llvm!(LLVMTypeOf(array)), AddressSpace::GLOBAL.0);
        let table = llvm!(LLVMAddGlobalInAddressSpace(self.raw, ty, c"table".as_ptr(), space));
        llvm!(LLVMSetInitializer(table, array));
        llvm!(LLVMSetSection(table, c_string(section).as_ptr()));
        llvm!(LLVMSetAlignment(table, 8));
        Variable::new(table).set_linkage(Linkage::Internal);
    }
}

impl Variable<'_> {
    /// Deletes it. Nothing may use it any more.
    pub fn erase(self) {
        assert!(!self.is_used());
        llvm!(LLVMDeleteGlobal(self.raw));
    }
}

impl<'m> Function<'m> {
    /// Puts machine code at its very start. Returns false if it has such code already.
    pub fn begin_with(self, module: &'m Module, code: &[u8]) -> bool {
        if llvm!(LLVMHasPrologueData(self.raw)) != 0 {
            return false;
        }
        let (context, start) = (module.context.raw, code.as_ptr().cast());
        let data = llvm!(LLVMConstStringInContext2(context, start, code.len(), 1));
        llvm!(LLVMSetPrologueData(self.raw, data));
        true
    }
}
