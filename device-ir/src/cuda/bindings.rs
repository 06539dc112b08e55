//! The parts of LLVM's C API that only the CUDA steps need.
#![allow(unsafe_code)]

use crate::llvm::sys::{LLVMAddGlobalInAddressSpace, Ref, llvm_functions};
use crate::llvm::{Kind, Linkage, Module, Value, list};
use std::ffi::c_int;

llvm_functions! {
    fn LLVMGetSourceFileName(module: Ref, size: *mut usize) -> *const u8;
    fn LLVMIsAConstantDataArray(value: Ref) -> Ref;
    fn LLVMGetRawDataValues(array: Ref, size: *mut usize) -> *const u8;
    fn LLVMGetFirstGlobalAlias(module: Ref) -> Ref;
    fn LLVMGetNextGlobalAlias(alias: Ref) -> Ref;
    fn LLVMAliasSetAliasee(alias: Ref, target: Ref);
    fn LLVMIsNull(constant: Ref) -> c_int;
}

impl Module {
    pub(super) fn source_name(self) -> Vec<u8> {
        let mut size = 0;
        // SAFETY: the module is live and owns `size` bytes of name.
        unsafe {
            let name = LLVMGetSourceFileName(self.raw, &mut size);
            std::slice::from_raw_parts(name, size).to_vec()
        }
    }

    pub(super) fn aliases(self) -> Vec<Value> {
        // SAFETY: the module is live, and the list is read to its end before anything changes.
        unsafe { list(LLVMGetFirstGlobalAlias(self.raw), LLVMGetNextGlobalAlias) }
            .map(Value::new)
            .collect()
    }

    /// The C API cannot erase an alias. This leaves it for `globaldce`, out of its target's comdat.
    pub(super) fn abandon_alias(self, alias: Value) {
        assert_eq!(alias.kind(), Kind::Alias);
        let nothing = self.add_private(alias.ty().address_space(), self.const_int(8, 0));
        // SAFETY: a live alias, and a global of its type.
        unsafe { LLVMAliasSetAliasee(alias.raw, nothing.raw) };
        alias.set_linkage(Linkage::PRIVATE);
    }

    /// A constant made of integers with no padding between them, as it lies in memory.
    pub(super) fn bytes_of(self, constant: Value) -> Option<Vec<u8>> {
        let size = self.size_of(constant.ty()) as usize;
        if let Some(number) = constant.as_int() {
            return number.to_le_bytes().get(..size).map(<[u8]>::to_vec);
        }
        // SAFETY: a live constant, and only a data array is asked for the bytes that it owns.
        unsafe {
            if LLVMIsNull(constant.raw) != 0 {
                return Some(vec![0; size]);
            }
            if !LLVMIsAConstantDataArray(constant.raw).is_null() {
                let mut size = 0;
                let data = LLVMGetRawDataValues(constant.raw, &mut size);
                return Some(std::slice::from_raw_parts(data, size).to_vec());
            }
        }
        let mut bytes = Vec::new();
        for element in constant.elements() {
            bytes.extend(self.bytes_of(element)?);
        }
        // An array that ends a structure may be followed by padding.
        (!bytes.is_empty() && bytes.len() <= size).then(|| {
            bytes.resize(size, 0);
            bytes
        })
    }

    /// Adds an unnamed private variable.
    pub(super) fn add_private(self, address_space: u32, initializer: Value) -> Value {
        let ty = initializer.ty().raw;
        // SAFETY: the handles are live and the name terminated.
        let raw = unsafe { LLVMAddGlobalInAddressSpace(self.raw, ty, c"".as_ptr(), address_space) };
        let variable = Value::new(raw);
        variable.set_initializer(initializer);
        variable.set_linkage(Linkage::PRIVATE);
        variable
    }
}
