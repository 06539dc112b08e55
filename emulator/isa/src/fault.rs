//! Why a kernel was stopped.

use std::fmt;

pub(crate) const MAX_WORKGROUP_ITEMS: u64 = 1024;

/// A kernel did something that a GPU refuses, or that is not emulated.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Fault {
    /// The kernel's symbol, or its descriptor's address when the code object has no name for it.
    pub kernel: String,
    /// Where it happened, unless the dispatch never started.
    pub location: Option<Location>,
    pub cause: Cause,
}

/// The instruction at fault.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Location {
    pub address: u64,
    /// The address within the code object, as `llvm-objdump` shows it.
    pub offset: Option<u64>,
    /// The mnemonic and the encoding.
    pub instruction: String,
    pub workgroup: [u32; 3],
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Cause {
    UnknownInstruction,
    /// A known instruction with an operand or a modifier that is not emulated.
    Unsupported(&'static str),
    BadAddress {
        address: u64,
        write: bool,
    },
    MisalignedAtomic {
        address: u64,
    },
    /// An access past the end of the lane's private memory.
    StackOverflow {
        offset: u64,
        size: u64,
    },
    /// `s_trap`, which is how `abort`, a failed `assert` and `__builtin_trap` end.
    Trap(u8),
    WorkgroupSize {
        items: u64,
    },
    LdsSize {
        size: u32,
        most: u32,
    },
}

impl fmt::Display for Cause {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::UnknownInstruction => write!(f, "unknown instruction"),
            Self::Unsupported(what) => write!(f, "{what} is not emulated"),
            Self::BadAddress { address, write } => {
                let access = if *write { "write to" } else { "read of" };
                write!(f, "{access} bad device address {address:#x}")
            }
            Self::MisalignedAtomic { address } => {
                write!(f, "atomic operation on misaligned address {address:#x}")
            }
            Self::StackOverflow { offset, size } => write!(
                f,
                "access to byte {offset} of a work-item's {size} bytes of private memory (a stack overflow?)"
            ),
            Self::Trap(id) => write!(f, "trap {id} (an abort or a failed assertion)"),
            Self::WorkgroupSize { items } => write!(
                f,
                "bad dispatch: a workgroup has {items} work-items, not 1 to {MAX_WORKGROUP_ITEMS}"
            ),
            Self::LdsSize { size, most } => write!(
                f,
                "bad dispatch: a workgroup asks for {size} bytes of LDS, and {most} is the most"
            ),
        }
    }
}

impl fmt::Display for Fault {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "kernel {}: {}", self.kernel, self.cause)?;
        let Some(at) = &self.location else {
            return Ok(());
        };
        write!(f, ", at {:#x}", at.address)?;
        if let Some(offset) = at.offset {
            write!(f, " ({offset:#x} in the code object)")?;
        }
        let [x, y, z] = at.workgroup;
        write!(f, " in workgroup ({x}, {y}, {z}): {}", at.instruction)
    }
}

impl std::error::Error for Fault {}
