//! Types and constants.

use super::sys::*;
use super::{Kind, Module, Opcode, Value};

const INTEGER_KIND: i32 = 8;
const STRUCT_KIND: i32 = 10;
const ARRAY_KIND: i32 = 11;
const POINTER_KIND: i32 = 12;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) struct Type {
    pub(crate) raw: Ref,
}

impl Type {
    fn new(raw: Ref) -> Self {
        Self { raw }
    }

    fn kind(self) -> i32 {
        // SAFETY: types live as long as their context.
        unsafe { LLVMGetTypeKind(self.raw) }
    }

    /// The width of an integer type.
    pub(crate) fn bits(self) -> Option<u32> {
        // SAFETY: asked of integer types only.
        (self.kind() == INTEGER_KIND).then(|| unsafe { LLVMGetIntTypeWidth(self.raw) })
    }

    pub(crate) fn address_space(self) -> u32 {
        assert_eq!(self.kind(), POINTER_KIND);
        // SAFETY: a pointer type.
        unsafe { LLVMGetPointerAddressSpace(self.raw) }
    }

    pub(crate) fn array(self, count: u64) -> Self {
        // SAFETY: the type is live.
        Self::new(unsafe { LLVMArrayType2(self.raw, count) })
    }

    pub(crate) fn const_zero(self) -> Value {
        // SAFETY: the type is live.
        Value::new(unsafe { LLVMConstNull(self.raw) })
    }

    /// An array of elements of this type.
    pub(crate) fn const_array(self, elements: &[Value]) -> Value {
        assert!(elements.iter().all(|element| element.ty() == self));
        let count = elements.len() as u64;
        // SAFETY: `Value` is a transparent handle, and the types were checked.
        Value::new(unsafe { LLVMConstArray2(self.raw, elements.as_ptr().cast(), count) })
    }

    /// A value of this structure type.
    pub(crate) fn const_fields(self, fields: &[Value]) -> Value {
        assert_eq!(self.kind(), STRUCT_KIND);
        let count = fields.len() as u32;
        // SAFETY: `Value` is a transparent handle, and this is a structure type.
        Value::new(unsafe { LLVMConstNamedStruct(self.raw, fields.as_ptr().cast(), count) })
    }
}

impl Module {
    pub(crate) fn double(self) -> Type {
        // SAFETY: the context is live.
        let raw = unsafe { LLVMDoubleTypeInContext(self.context()) };
        Type { raw }
    }

    pub(crate) fn int(self, bits: u32) -> Type {
        // SAFETY: the context is live.
        Type::new(unsafe { LLVMIntTypeInContext(self.context(), bits) })
    }

    pub(crate) fn pointer(self, address_space: u32) -> Type {
        // SAFETY: the context is live.
        Type::new(unsafe { LLVMPointerTypeInContext(self.context(), address_space) })
    }

    pub(crate) fn size_of(self, ty: Type) -> u64 {
        // SAFETY: both handles are live.
        unsafe { LLVMABISizeOfType(LLVMGetModuleDataLayout(self.raw), ty.raw) }
    }

    pub(crate) fn const_int(self, bits: u32, value: u64) -> Value {
        // SAFETY: an integer type.
        Value::new(unsafe { LLVMConstInt(self.int(bits).raw, value, 0) })
    }

    pub(crate) fn const_bytes(self, bytes: &[u8]) -> Value {
        let (data, size) = (bytes.as_ptr(), bytes.len());
        // SAFETY: the bytes are copied.
        Value::new(unsafe { LLVMConstStringInContext2(self.context(), data, size, 1) })
    }

    /// An unnamed structure whose fields are naturally aligned.
    pub(crate) fn const_struct(self, fields: &[Value]) -> Value {
        let (fields, count) = (fields.as_ptr().cast(), fields.len() as u32);
        // SAFETY: `Value` is a transparent handle.
        Value::new(unsafe { LLVMConstStructInContext(self.context(), fields, count, 0) })
    }

    /// A constant pointer moved by some bytes.
    pub(crate) fn const_offset(self, pointer: Value, bytes: u64) -> Value {
        let index = self.const_int(64, bytes).raw;
        // SAFETY: the handles are live, and one index is passed.
        Value::new(unsafe { LLVMConstGEP2(self.int(8).raw, pointer.raw, &index, 1) })
    }

    /// A constant pointer in the generic address space.
    pub(crate) fn const_generic(self, pointer: Value) -> Value {
        pointer.const_cast(self.pointer(0))
    }

    /// The variable that a pointer is a fixed number of bytes into.
    pub(crate) fn base_and_offset(self, pointer: Value) -> Option<(Value, u64)> {
        if pointer.kind() == Kind::Variable {
            return Some((pointer, 0));
        }
        match pointer.opcode()? {
            Opcode::ADDRESS_SPACE_CAST => self.base_and_offset(pointer.operand(0)),
            Opcode::ELEMENT_POINTER => {
                let (base, offset) = self.base_and_offset(pointer.operand(0))?;
                Some((base, offset.wrapping_add(self.element_offset(pointer)?)))
            }
            _ => None,
        }
    }

    fn element_offset(self, element_pointer: Value) -> Option<u64> {
        // SAFETY: the caller checked the opcode.
        let mut ty = Type::new(unsafe { LLVMGetGEPSourceElementType(element_pointer.raw) });
        let mut offset = 0u64;
        for (depth, index) in element_pointer.operands().iter().skip(1).enumerate() {
            if depth > 0 {
                if ty.kind() != ARRAY_KIND {
                    return None;
                }
                // SAFETY: an array type.
                ty = Type::new(unsafe { LLVMGetElementType(ty.raw) });
            }
            offset = offset.checked_add(index.as_int()?.checked_mul(self.size_of(ty))?)?;
        }
        Some(offset)
    }
}

impl Value {
    /// The value of an integer constant of at most 64 bits.
    pub(crate) fn as_int(self) -> Option<u64> {
        let fits = self.kind() == Kind::Integer && self.ty().bits()? <= 64;
        // SAFETY: asked of such constants only.
        fits.then(|| unsafe { LLVMConstIntGetZExtValue(self.raw) })
    }

    /// A constant pointer as another pointer type.
    pub(crate) fn const_cast(self, ty: Type) -> Self {
        // SAFETY: the handles are live.
        Self::new(unsafe { LLVMConstPointerCast(self.raw, ty.raw) })
    }

    /// The fields or elements of a constant structure or array.
    pub(crate) fn elements(self) -> Vec<Self> {
        // SAFETY: the constant is live, and an index past the end gives null.
        let element = |index| Self::optional(unsafe { LLVMGetAggregateElement(self.raw, index) });
        (0..).map_while(element).collect()
    }
}
