//! Inserts instructions. Anything longer than a few is written as IR and linked in.

use super::sys::*;
use super::{Kind, Module, Type, Value};
use std::ffi::c_char;

const UNNAMED: *const c_char = c"".as_ptr();

/// Inserts before one instruction, with that instruction's source location.
pub(crate) struct Builder {
    raw: Ref,
}

impl Module {
    pub(crate) fn before(self, instruction: Value) -> Builder {
        assert_eq!(instruction.kind(), Kind::Instruction);
        // SAFETY: a live context and instruction.
        unsafe {
            let raw = LLVMCreateBuilderInContext(self.context());
            LLVMPositionBuilderBefore(raw, instruction.raw);
            Builder { raw }
        }
    }
}

impl Builder {
    pub(crate) fn call(&self, function: Value, arguments: &[Value]) -> Value {
        let (ty, count) = (function.value_type().raw, arguments.len() as u32);
        let arguments = arguments.as_ptr().cast();
        // SAFETY: live handles, `Value` is transparent, and the verifier checks the types.
        Value::new(unsafe { LLVMBuildCall2(self.raw, ty, function.raw, arguments, count, UNNAMED) })
    }

    pub(crate) fn allocate(&self, ty: Type) -> Value {
        // SAFETY: live handles.
        Value::new(unsafe { LLVMBuildAlloca(self.raw, ty.raw, UNNAMED) })
    }

    pub(crate) fn load(&self, ty: Type, pointer: Value) -> Value {
        // SAFETY: live handles.
        Value::new(unsafe { LLVMBuildLoad2(self.raw, ty.raw, pointer.raw, UNNAMED) })
    }

    pub(crate) fn store(&self, value: Value, pointer: Value) {
        // SAFETY: live handles.
        unsafe { LLVMBuildStore(self.raw, value.raw, pointer.raw) };
    }

    pub(crate) fn add(&self, left: Value, right: Value) -> Value {
        assert!(left.ty() == right.ty());
        // SAFETY: live handles of one type.
        Value::new(unsafe { LLVMBuildAdd(self.raw, left.raw, right.raw, UNNAMED) })
    }

    pub(crate) fn or(&self, left: Value, right: Value) -> Value {
        assert!(left.ty() == right.ty());
        // SAFETY: live handles of one type.
        Value::new(unsafe { LLVMBuildOr(self.raw, left.raw, right.raw, UNNAMED) })
    }

    /// Truncates an integer or extends it with zeros.
    pub(crate) fn resize(&self, value: Value, ty: Type) -> Value {
        // SAFETY: live handles.
        Value::new(unsafe { LLVMBuildIntCast2(self.raw, value.raw, ty.raw, 0, UNNAMED) })
    }

    pub(crate) fn cast_pointer(&self, pointer: Value, ty: Type) -> Value {
        // SAFETY: live handles.
        Value::new(unsafe { LLVMBuildPointerCast(self.raw, pointer.raw, ty.raw, UNNAMED) })
    }
}

impl Drop for Builder {
    fn drop(&mut self) {
        // SAFETY: the builder is ours.
        unsafe { LLVMDisposeBuilder(self.raw) }
    }
}
