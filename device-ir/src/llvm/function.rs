//! Functions, blocks and instructions.

use super::sys::*;
use super::{Kind, Value, copy_sized_text, list};

const FUNCTION_ATTRIBUTES: u32 = u32::MAX;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) struct Block {
    raw: Ref,
}

#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub(crate) struct Opcode(i32);

impl Opcode {
    pub(crate) const RETURN: Self = Self(1);
    pub(crate) const SWITCH: Self = Self(3);
    pub(crate) const ADD: Self = Self(8);
    pub(crate) const LOAD: Self = Self(27);
    pub(crate) const STORE: Self = Self(28);
    pub(crate) const ELEMENT_POINTER: Self = Self(29);
    pub(crate) const ZERO_EXTEND: Self = Self(31);
    pub(crate) const PHI: Self = Self(44);
    pub(crate) const CALL: Self = Self(45);
    pub(crate) const FENCE: Self = Self(55);
    pub(crate) const COMPARE_EXCHANGE: Self = Self(56);
    pub(crate) const ATOMIC_UPDATE: Self = Self(57);
    pub(crate) const ADDRESS_SPACE_CAST: Self = Self(60);
}

impl Block {
    pub(crate) fn instructions(self) -> Vec<Value> {
        // SAFETY: the block is live, and the list is read to its end before anything changes.
        unsafe { list(LLVMGetFirstInstruction(self.raw), LLVMGetNextInstruction) }
            .map(Value::new)
            .collect()
    }

    /// The first instruction that code can be put before.
    pub(crate) fn start(self) -> Value {
        // SAFETY: the block is live.
        unsafe { list(LLVMGetFirstInstruction(self.raw), LLVMGetNextInstruction) }
            .map(Value::new)
            .find(|instruction| !instruction.is(Opcode::PHI))
            .expect("a block ends in a terminator")
    }

    pub(crate) fn terminator(self) -> Value {
        // SAFETY: the block is live.
        Value::new(unsafe { LLVMGetBasicBlockTerminator(self.raw) })
    }

    pub(crate) fn successors(self) -> Vec<Block> {
        let terminator = self.terminator().raw;
        // SAFETY: a live terminator, and every index is in range.
        unsafe {
            (0..LLVMGetNumSuccessors(terminator))
                .map(|index| LLVMGetSuccessor(terminator, index))
                .map(|raw| Block { raw })
                .collect()
        }
    }
}

/// Instructions.
impl Value {
    /// Of an instruction or a constant expression.
    pub(crate) fn opcode(self) -> Option<Opcode> {
        // SAFETY: each kind goes to its own accessor.
        unsafe {
            match self.kind() {
                Kind::Instruction => Some(Opcode(LLVMGetInstructionOpcode(self.raw))),
                Kind::Expression => Some(Opcode(LLVMGetConstOpcode(self.raw))),
                _ => None,
            }
        }
    }

    pub(crate) fn is(self, opcode: Opcode) -> bool {
        self.opcode() == Some(opcode)
    }

    /// What a call calls: a function, inline assembly or a pointer.
    pub(crate) fn callee(self) -> Option<Value> {
        // SAFETY: asked of calls only.
        self.is(Opcode::CALL)
            .then(|| Value::new(unsafe { LLVMGetCalledValue(self.raw) }))
    }

    pub(crate) fn assembly_text(self) -> Option<String> {
        let mut size = 0;
        // SAFETY: asked of inline assembly only, which owns `size` bytes of text.
        (self.kind() == Kind::Assembly).then(|| unsafe {
            let text = LLVMGetInlineAsmAsmString(self.raw, &mut size);
            copy_sized_text(text, size)
        })
    }

    pub(crate) fn is_assembly_with_effects(self) -> bool {
        // SAFETY: asked of inline assembly only.
        self.kind() == Kind::Assembly && unsafe { LLVMGetInlineAsmHasSideEffects(self.raw) != 0 }
    }

    /// What makes a two-way branch take its first successor.
    pub(crate) fn branch_condition(self) -> Option<Value> {
        let mut operands = self.operands().into_iter();
        let condition = operands.find(|operand| operand.ty().bits() == Some(1));
        condition.filter(|_| !self.is(Opcode::SWITCH) && self.operands().len() == 3)
    }

    /// An addition that is known not to overflow as a signed one.
    pub(crate) fn is_signed_add(self) -> bool {
        let is_add = self.kind() == Kind::Instruction && self.is(Opcode::ADD);
        // SAFETY: asked of additions only.
        is_add && unsafe { LLVMGetNSW(self.raw) != 0 }
    }

    pub(crate) fn is_atomic_add(self) -> bool {
        const ADD: i32 = 1;
        // SAFETY: asked of atomic updates only.
        self.is(Opcode::ATOMIC_UPDATE) && unsafe { LLVMGetAtomicRMWBinOp(self.raw) == ADD }
    }

    pub(crate) fn is_volatile_or_atomic(self) -> bool {
        match self.opcode() {
            // SAFETY: a load or a store.
            Some(Opcode::LOAD | Opcode::STORE) => unsafe {
                LLVMGetVolatile(self.raw) != 0 || LLVMGetOrdering(self.raw) != 0
            },
            Some(Opcode::FENCE | Opcode::COMPARE_EXCHANGE | Opcode::ATOMIC_UPDATE) => true,
            _ => false,
        }
    }
}

/// Functions.
impl Value {
    fn function(self) -> Ref {
        assert_eq!(self.kind(), Kind::Function);
        self.raw
    }

    fn context(self) -> Ref {
        // SAFETY: the type is live.
        unsafe { LLVMGetTypeContext(self.ty().raw) }
    }

    /// The entry comes first.
    pub(crate) fn blocks(self) -> Vec<Block> {
        let function = self.function();
        // SAFETY: a live function, and the list is read to its end before anything changes.
        unsafe { list(LLVMGetFirstBasicBlock(function), LLVMGetNextBasicBlock) }
            .map(|raw| Block { raw })
            .collect()
    }

    pub(crate) fn instructions(self) -> impl Iterator<Item = Value> {
        self.blocks().into_iter().flat_map(Block::instructions)
    }

    pub(crate) fn is_kernel(self) -> bool {
        const PTX_KERNEL: u32 = 71;
        const AMDGPU_KERNEL: u32 = 91;
        // SAFETY: a live function.
        let convention = unsafe { LLVMGetFunctionCallConv(self.function()) };
        matches!(convention, PTX_KERNEL | AMDGPU_KERNEL)
    }

    /// For attributes that LLVM spells without quotes.
    pub(crate) fn has_flag(self, name: &str) -> bool {
        let (function, kind) = (self.function(), flag_kind(name));
        // SAFETY: a live function.
        kind != 0
            && !unsafe { LLVMGetEnumAttributeAtIndex(function, FUNCTION_ATTRIBUTES, kind) }
                .is_null()
    }

    pub(crate) fn add_flag(self, name: &str) {
        // SAFETY: a live function, and an attribute of its context.
        unsafe {
            let flag = LLVMCreateEnumAttribute(self.context(), flag_kind(name), 0);
            LLVMAddAttributeAtIndex(self.function(), FUNCTION_ATTRIBUTES, flag);
        }
    }

    pub(crate) fn remove_flag(self, name: &str) {
        if self.has_flag(name) {
            // SAFETY: a live function that has this attribute.
            unsafe {
                LLVMRemoveEnumAttributeAtIndex(self.raw, FUNCTION_ATTRIBUTES, flag_kind(name));
            }
        }
    }

    pub(crate) fn attribute(self, key: &str) -> Option<String> {
        let (function, key, key_size) = (self.function(), key.as_ptr(), key.len() as u32);
        let mut size = 0;
        // SAFETY: a live function, whose attribute owns `size` bytes of text.
        unsafe {
            let found = LLVMGetStringAttributeAtIndex(function, FUNCTION_ATTRIBUTES, key, key_size);
            (!found.is_null()).then(|| {
                let text = LLVMGetStringAttributeValue(found, &mut size);
                copy_sized_text(text, size as usize)
            })
        }
    }

    pub(crate) fn set_attribute(self, key: &str, value: &str) {
        let (key, key_size) = (key.as_ptr(), key.len() as u32);
        let (value, size) = (value.as_ptr(), value.len() as u32);
        // SAFETY: a live function, and both texts are copied.
        unsafe {
            let attribute = LLVMCreateStringAttribute(self.context(), key, key_size, value, size);
            LLVMAddAttributeAtIndex(self.function(), FUNCTION_ATTRIBUTES, attribute);
        }
    }

    pub(crate) fn remove_attribute(self, key: &str) {
        let (function, key, size) = (self.function(), key.as_ptr(), key.len() as u32);
        // SAFETY: a live function, and a key of that size.
        unsafe { LLVMRemoveStringAttributeAtIndex(function, FUNCTION_ATTRIBUTES, key, size) }
    }
}

/// Zero if this LLVM has no such attribute.
fn flag_kind(name: &str) -> u32 {
    // SAFETY: a name of that size.
    unsafe { LLVMGetEnumAttributeKindForName(name.as_ptr(), name.len()) }
}
