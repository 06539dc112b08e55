//! Values in general, and global variables.

use super::sys::*;
use super::{Type, c_string, copy_sized_text, copy_text, list};

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
#[repr(transparent)]
pub(crate) struct Value {
    pub(crate) raw: Ref,
}

#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub(crate) enum Kind {
    Function,
    Variable,
    Alias,
    Expression,
    Integer,
    Null,
    Assembly,
    Instruction,
    Other,
}

#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub(crate) struct Linkage(pub(crate) i32);

impl Linkage {
    pub(crate) const EXTERNAL: Self = Self(0);
    pub(crate) const LINK_ONCE_ANY: Self = Self(2);
    pub(crate) const WEAK_ANY: Self = Self(5);
    pub(crate) const APPENDING: Self = Self(7);
    pub(crate) const INTERNAL: Self = Self(8);
    pub(crate) const PRIVATE: Self = Self(9);
}

impl Value {
    pub(crate) fn new(raw: Ref) -> Self {
        Self::optional(raw).expect("LLVM returned no value")
    }

    pub(crate) fn optional(raw: Ref) -> Option<Self> {
        (!raw.is_null()).then_some(Self { raw })
    }

    pub(crate) fn kind(self) -> Kind {
        // The numbers that `LLVMGetValueKind` returns differ between releases.
        type Cast = unsafe fn(Ref) -> Ref;
        let tests: [(Cast, Kind); 8] = [
            (LLVMIsAGlobalAlias, Kind::Alias),
            (LLVMIsAInstruction, Kind::Instruction),
            (LLVMIsAFunction, Kind::Function),
            (LLVMIsAGlobalVariable, Kind::Variable),
            (LLVMIsAConstantExpr, Kind::Expression),
            (LLVMIsAConstantInt, Kind::Integer),
            (LLVMIsAConstantPointerNull, Kind::Null),
            (LLVMIsAInlineAsm, Kind::Assembly),
        ];
        // SAFETY: the value is live.
        let found = tests
            .iter()
            .find(|(test, _)| !unsafe { test(self.raw) }.is_null());
        found.map_or(Kind::Other, |&(_, kind)| kind)
    }

    pub(crate) fn ty(self) -> Type {
        // SAFETY: the value is live.
        let raw = unsafe { LLVMTypeOf(self.raw) };
        Type { raw }
    }

    pub(crate) fn name(self) -> String {
        let mut size = 0;
        // SAFETY: the value is live and owns `size` bytes of name.
        unsafe {
            let name = LLVMGetValueName2(self.raw, &mut size);
            copy_sized_text(name, size)
        }
    }

    /// LLVM adds a suffix if the name is taken.
    pub(crate) fn set_name(self, name: &str) {
        // SAFETY: the value is live, and the name is copied.
        unsafe { LLVMSetValueName2(self.raw, name.as_ptr(), name.len()) }
    }

    fn operand_count(self) -> u32 {
        // SAFETY: the value is live, and only users are asked for operands.
        unsafe {
            match LLVMIsAUser(self.raw).is_null() {
                true => 0,
                false => LLVMGetNumOperands(self.raw) as u32,
            }
        }
    }

    pub(crate) fn operand(self, index: u32) -> Self {
        assert!(index < self.operand_count());
        // SAFETY: the index was checked.
        Self::new(unsafe { LLVMGetOperand(self.raw, index) })
    }

    pub(crate) fn operands(self) -> Vec<Self> {
        // SAFETY: every index is in range.
        let operand = |index| Self::optional(unsafe { LLVMGetOperand(self.raw, index) });
        (0..self.operand_count()).filter_map(operand).collect()
    }

    /// One entry for each use.
    pub(crate) fn users(self) -> Vec<Self> {
        // SAFETY: the value is live, and the list is read to its end before anything changes.
        unsafe {
            list(LLVMGetFirstUse(self.raw), LLVMGetNextUse)
                .map(|usage| Self::new(LLVMGetUser(usage)))
                .collect()
        }
    }

    pub(crate) fn replace_uses(self, new: Self) {
        assert!(self.ty() == new.ty());
        // SAFETY: both are live and of one type.
        unsafe { LLVMReplaceAllUsesWith(self.raw, new.raw) }
    }

    /// Removes an unused instruction, variable or function.
    pub(crate) fn erase(self) {
        // SAFETY: each kind goes to its own destructor.
        unsafe {
            match self.kind() {
                Kind::Instruction => LLVMInstructionEraseFromParent(self.raw),
                Kind::Variable => LLVMDeleteGlobal(self.raw),
                Kind::Function => LLVMDeleteFunction(self.raw),
                kind => panic!("cannot erase a value of kind {kind:?}"),
            }
        }
    }
}

/// Variables and functions.
impl Value {
    fn global(self) -> Ref {
        assert!(matches!(
            self.kind(),
            Kind::Variable | Kind::Function | Kind::Alias
        ));
        self.raw
    }

    fn variable(self) -> Ref {
        assert_eq!(self.kind(), Kind::Variable);
        self.raw
    }

    /// The type of what the global holds, where `ty` is that of its address.
    pub(crate) fn value_type(self) -> Type {
        // SAFETY: a live global.
        let raw = unsafe { LLVMGlobalGetValueType(self.global()) };
        Type { raw }
    }

    pub(crate) fn is_declaration(self) -> bool {
        // SAFETY: a live global.
        unsafe { LLVMIsDeclaration(self.global()) != 0 }
    }

    pub(crate) fn linkage(self) -> Linkage {
        // SAFETY: a live global.
        Linkage(unsafe { LLVMGetLinkage(self.global()) })
    }

    pub(crate) fn set_linkage(self, linkage: Linkage) {
        // SAFETY: a live global.
        unsafe { LLVMSetLinkage(self.global(), linkage.0) }
    }

    pub(crate) fn section(self) -> String {
        // SAFETY: a live global, whose section name is null or terminated.
        unsafe { copy_text(LLVMGetSection(self.global())) }
    }

    pub(crate) fn set_section(self, section: &str) {
        // SAFETY: a live global, and the name is copied.
        unsafe { LLVMSetSection(self.global(), c_string(section).as_ptr()) }
    }

    pub(crate) fn alignment(self) -> u32 {
        // SAFETY: a live global.
        unsafe { LLVMGetAlignment(self.global()) }
    }

    pub(crate) fn set_alignment(self, bytes: u32) {
        // SAFETY: a live global.
        unsafe { LLVMSetAlignment(self.global(), bytes) }
    }

    pub(crate) fn initializer(self) -> Option<Self> {
        // SAFETY: a live variable.
        Self::optional(unsafe { LLVMGetInitializer(self.variable()) })
    }

    pub(crate) fn set_initializer(self, constant: Self) {
        assert!(self.value_type() == constant.ty());
        // SAFETY: a live variable, and a value of its type.
        unsafe { LLVMSetInitializer(self.variable(), constant.raw) }
    }

    pub(crate) fn set_constant(self, constant: bool) {
        // SAFETY: a live variable.
        unsafe { LLVMSetGlobalConstant(self.variable(), constant.into()) }
    }
}
