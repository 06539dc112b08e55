//! Why a CUDA image could not be drained.

use crate::cuda::bindings::Status;
use crate::cuda::bindings::abi::{CUDA_ERROR_CONTEXT_IS_DESTROYED, CUDA_ERROR_NOT_SUPPORTED};
use crate::failure::Failure;
use crate::log::warning;
use std::time::Duration;

pub enum Trouble {
    Driver(Status),
    /// The driver has not returned in this time.
    NoAnswer(Duration),
    Other(Failure),
}

impl From<Status> for Trouble {
    fn from(status: Status) -> Self {
        Self::Driver(status)
    }
}

impl From<Failure> for Trouble {
    fn from(failure: Failure) -> Self {
        Self::Other(failure)
    }
}

impl Trouble {
    pub fn report(&self) {
        const LOST: &str = "the device counts that were not yet written are lost";
        match *self {
            Self::Driver(status) if status.is_fault() => {
                warning!("a kernel has faulted ({status}), so {LOST}")
            }
            Self::Driver(CUDA_ERROR_CONTEXT_IS_DESTROYED) => {
                warning!(
                    "a CUDA context was destroyed through functions that were looked up before gpu-pgo was loaded, so {LOST}; `gpu-pgo run` loads it first"
                )
            }
            Self::NoAnswer(time) => warning!(
                "the CUDA driver has not answered in {time:?}, so unless it does, {LOST}; GPU_PGO_WAIT sets that time"
            ),
            Self::Driver(CUDA_ERROR_NOT_SUPPORTED) => {
                warning!("relocatable device code needs a driver of CUDA 12.4 or later, so {LOST}")
            }
            Self::Driver(status) => warning!("cannot collect from a CUDA image: {status}"),
            Self::Other(ref cause) => warning!("cannot collect from a CUDA image: {cause}"),
        }
    }
}
