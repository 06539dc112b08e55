//! A small layer over LLVM's C API.
//!
//! Handles are copyable and belong to an LLVM context that outlives the rewrite. One rule is left
//! to the caller: a handle is not used after `erase` or `dispose`.
#![allow(unsafe_code, dead_code, unused_imports)]

mod builder;
mod constant;
mod function;
mod module;
pub(crate) mod sys;
mod value;

pub(crate) use builder::Builder;
pub(crate) use constant::Type;
pub(crate) use function::{Block, Opcode};
pub(crate) use module::{Machine, Module};
pub(crate) use value::{Kind, Linkage, Value};

use std::ffi::{CStr, CString, c_char};
use sys::Ref;

/// The compiler's major version, unless it exports too little of the C API.
pub(crate) fn major_version() -> Option<u32> {
    let one_of_each_component = [
        c"LLVMGetVersion",
        c"LLVMConstStringInContext2",
        c"LLVMParseIRInContext",
        c"LLVMWriteBitcodeToMemoryBuffer",
        c"LLVMLinkModules2",
        c"LLVMVerifyModule",
        c"LLVMRunPasses",
    ];
    for name in one_of_each_component {
        sys::find(name)?;
    }
    let (mut major, mut minor, mut patch) = (0, 0, 0);
    // SAFETY: three valid places to write to.
    unsafe { sys::LLVMGetVersion(&mut major, &mut minor, &mut patch) };
    Some(major)
}

/// Does what `-mllvm` does.
pub(crate) fn set_options(options: &[&CStr]) {
    let words = [c"gpu-pgo"].iter().chain(options);
    let words: Vec<_> = words.map(|word| word.as_ptr()).collect();
    // SAFETY: that many terminated words, and an overview that outlives the process's use of it.
    unsafe { sys::LLVMParseCommandLineOptions(words.len() as i32, words.as_ptr(), c"".as_ptr()) }
}

fn c_string(text: &str) -> CString {
    CString::new(text).expect("names and pipelines hold no zero byte")
}

/// # Safety
/// `text` is null or terminated.
unsafe fn copy_text(text: *const c_char) -> String {
    if text.is_null() {
        return String::new();
    }
    // SAFETY: terminated, as the caller promises.
    unsafe { CStr::from_ptr(text) }.to_string_lossy().into()
}

/// # Safety
/// `message` is null or an LLVM message that the caller owns.
unsafe fn take_message(message: *mut c_char) -> String {
    // SAFETY: messages are terminated, and disposing of null does nothing.
    unsafe {
        let text = copy_text(message);
        sys::LLVMDisposeMessage(message);
        text
    }
}

/// # Safety
/// `data` is null or points at `size` bytes.
unsafe fn copy_sized_text(data: *const u8, size: usize) -> String {
    if data.is_null() {
        return String::new();
    }
    // SAFETY: as the caller promises.
    String::from_utf8_lossy(unsafe { std::slice::from_raw_parts(data, size) }).into()
}

/// Walks one of LLVM's linked lists.
///
/// # Safety
/// `next` accepts `first` and every handle that it returns.
pub(crate) unsafe fn list(first: Ref, next: unsafe fn(Ref) -> Ref) -> impl Iterator<Item = Ref> {
    let present = |item: Ref| (!item.is_null()).then_some(item);
    // SAFETY: as the caller promises.
    std::iter::successors(present(first), move |&item| present(unsafe { next(item) }))
}
