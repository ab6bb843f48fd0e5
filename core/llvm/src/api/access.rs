//! The flags, scope and metadata of loads, stores and atomics.

use wavesmith_ir::view::{Access, AddressSpace, AtomicHints};

use super::{Instruction, Module, Value, ffi::llvm, opcode};

const NOT_IN_SPACES: &str = "noalias.addrspace";

impl<'m> Instruction<'m> {
    pub fn access(self, module: &'m Module) -> Access {
        let raw = self.checked(&[opcode::LOAD, opcode::STORE, opcode::ATOMIC_RMW, opcode::CMPXCHG]);
        let updates = matches!(self.opcode(), opcode::ATOMIC_RMW | opcode::CMPXCHG);
        Access {
            volatile: llvm!(LLVMGetVolatile(raw)) != 0,
            atomic: updates || llvm!(LLVMGetOrdering(raw)) != 0,
            hints: if updates { self.atomic_hints(module) } else { AtomicHints::default() },
        }
    }

    /// The context's number for the `syncscope` of a fence or an atomic.
    pub fn scope(self) -> u32 {
        let kinds =
            [opcode::LOAD, opcode::STORE, opcode::ATOMIC_RMW, opcode::CMPXCHG, opcode::FENCE];
        llvm!(LLVMGetAtomicSyncScopeID(self.checked(&kinds)))
    }

    fn atomic_hints(self, module: &'m Module) -> AtomicHints {
        let scope = self.scope();
        let is_scope = |name: &str| {
            scope == llvm!(LLVMGetSyncScopeID(module.context.raw, name.as_ptr().cast(), name.len()))
        };
        let has = |name| self.metadata(module, name).is_some();
        let private = u64::from(AddressSpace::PRIVATE.0);
        let excluded = self.ranges(module, NOT_IN_SPACES);
        AtomicHints {
            system_scope: is_scope("") || is_scope("one-as"),
            no_fine_grained_memory: has("amdgpu.no.fine.grained.memory"),
            no_remote_memory: has("amdgpu.no.remote.memory"),
            ignore_denormal_mode: has("amdgpu.ignore.denormal.mode"),
            not_private: excluded.iter().any(|&(low, end)| (low..end).contains(&private)),
        }
    }

    /// States that this access is never to `space`.
    pub fn exclude_space(self, module: &'m Module, space: AddressSpace) {
        let bounds = [space.0, space.0 + 1].map(|bound| {
            let bound = module.int_type(32).constant(bound.into());
            llvm!(LLVMValueAsMetadata(bound.raw))
        });
        let node = llvm!(LLVMMDNodeInContext2(module.context.raw, bounds.as_ptr(), bounds.len()));
        let node = llvm!(LLVMMetadataAsValue(module.context.raw, node));
        let kind = module.context.metadata_kind(NOT_IN_SPACES);
        llvm!(LLVMSetMetadata(self.raw, kind, node));
    }

    pub fn has_range(self, module: &'m Module) -> bool {
        self.metadata(module, "range").is_some()
    }

    pub(super) fn metadata(self, module: &'m Module, name: &str) -> Option<Value<'m>> {
        if llvm!(LLVMHasMetadata(self.raw)) == 0 {
            return None;
        }
        let kind = module.context.metadata_kind(name);
        Value::optional(llvm!(LLVMGetMetadata(self.raw, kind)))
    }

    /// The half-open ranges that a node such as `!noalias.addrspace` lists.
    fn ranges(self, module: &'m Module, name: &str) -> Vec<(u64, u64)> {
        let bounds = self.metadata(module, name).map(Value::metadata_operands).unwrap_or_default();
        let range =
            |pair: &[Option<Value<'m>>]| Some((pair[0]?.as_unsigned()?, pair[1]?.as_unsigned()?));
        bounds.chunks_exact(2).filter_map(range).collect()
    }
}
