//! What the driver's answers mean.

use super::abi::*;
use std::fmt;

pub type Result<T> = std::result::Result<T, Status>;

impl Status {
    /// Whether it is an error that stays with its context and makes its memory unreadable, as a kernel's does.
    pub fn is_fault(self) -> bool {
        matches!(
            self,
            CUDA_ERROR_ILLEGAL_ADDRESS
                | CUDA_ERROR_LAUNCH_TIMEOUT
                | CUDA_ERROR_ASSERT
                | CUDA_ERROR_HARDWARE_STACK_ERROR
                | CUDA_ERROR_ILLEGAL_INSTRUCTION
                | CUDA_ERROR_MISALIGNED_ADDRESS
                | CUDA_ERROR_INVALID_ADDRESS_SPACE
                | CUDA_ERROR_INVALID_PC
                | CUDA_ERROR_LAUNCH_FAILED
                | CUDA_ERROR_TENSOR_MEMORY_LEAK
                | CUDA_ERROR_CONTAINED
                | CUDA_ERROR_EXTERNAL_DEVICE
                | CUDA_ERROR_MPS_CLIENT_TERMINATED
        )
    }

    pub(super) fn check(self) -> Result<()> {
        match self {
            CUDA_SUCCESS => Ok(()),
            _ => Err(self),
        }
    }
}

impl fmt::Display for Status {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        write!(formatter, "CUDA error {}", self.0)
    }
}

/// Gives `call` a place for its answer, and returns what it put there.
pub(super) fn answer<T: Default>(call: impl FnOnce(&mut T) -> Status) -> Result<T> {
    let mut answer = T::default();
    call(&mut answer).check().map(|()| answer)
}
