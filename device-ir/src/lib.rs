//! Rewrites device IR, so that it counts or so that it gains from a profile. Every function here takes text and settings and returns text:
//! none uses an LLVM library, reads a file or runs a program.

mod constructors;
mod counting;
mod cuda;
mod error;
mod identity;
mod ir;
mod launch;
mod names;
mod opencl;
mod openmp;
mod settings;
pub mod specialise;

pub use cuda::launch::keep_launchable;
pub use cuda::limits::{Usage, Usages};
pub use error::Error;
pub use openmp::mend_openmp;
pub use settings::Settings;

use gpu_pgo_contract::vendor::Vendor;
use identity::Identity;
use ir::Module;

/// Left in a module so that a later stage of the same compile passes over it.
const REWRITTEN: &str = "gpu_pgo.rewritten";

/// What [`rewrite`] makes.
pub struct Rewritten {
    pub ir: String,
    /// A CUDA unit's coverage mapping, for [`mend_host`].
    pub mapping: Option<Vec<u8>>,
    /// Whether a CUDA kernel is large enough to need [`keep_launchable`].
    pub has_large_kernel: bool,
}

/// Turns LLVM's counter updates in an optimised unit into the code of the chosen mode. The result
/// is to be optimised again. `None` if the unit has been rewritten already.
pub fn rewrite(ir: &str, settings: &Settings) -> Result<Option<Rewritten>, Error> {
    let mut module = Module::read(ir)?;
    if module.has_stamp(REWRITTEN) {
        return Ok(None);
    }
    module.add_stamp(REWRITTEN);
    let is_cuda = settings.vendor == Vendor::Nvidia;
    let has_large_kernel = is_cuda && cuda::launch::has_large_kernel(&module);
    opencl::drop_stub_mappings(&mut module)?;
    let identity = Identity::of(&module)?;
    if let Some(identity) = &identity {
        identity.add_tag(&mut module)?;
    }
    counting::lower(&mut module, settings)?;
    if !is_cuda
        && settings.is_mapped
        && let Some(kernels) = identity::kernels(&module)
    {
        identity::add_kernels(&mut module, &kernels)?;
    }
    if settings.records_values {
        launch::record(&mut module, settings)?;
    }
    let mapping = match is_cuda {
        true => cuda::gather(&mut module, ir, settings)?,
        false => None,
    };
    let ir = match openmp::is_device_unit(ir) {
        true => openmp::without_simd(&openmp::hide_profile_symbols(&module.to_string())),
        false => module.to_string(),
    };
    let ir = match identity.filter(|_| !is_cuda && settings.relocatable) {
        Some(identity) => identity.keep_static_counters_apart(&ir),
        None => ir,
    };
    Ok(Some(Rewritten {
        ir,
        mapping,
        has_large_kernel,
    }))
}

/// The last step before code generation. Optimising a rewritten CUDA unit may have left code
/// that `ptxas` gets wrong, which this mends.
pub fn finish(ir: String, settings: &Settings) -> Result<String, Error> {
    if settings.vendor != Vendor::Nvidia {
        return Ok(ir);
    }
    let mut module = Module::read(&ir)?;
    counting::mend_for_ptxas(&mut module, settings)?;
    Ok(module.to_string())
}

/// What [`rewrite`] was given, as a CUDA unit that counts nothing.
pub fn without_counting(ir: &str, settings: &Settings) -> Result<String, Error> {
    let mut module = Module::read(ir)?;
    module.add_stamp(REWRITTEN);
    counting::remove(&mut module)?;
    cuda::gather(&mut module, ir, settings)?;
    Ok(module.to_string())
}

/// Mends the host's half of a unit, and adds the coverage `mappings` of its CUDA device sides.
pub fn mend_host(ir: &str, mappings: &[Vec<u8>]) -> Result<String, Error> {
    let mut module = Module::read_variables(ir)?;
    if !module.has_stamp(REWRITTEN) {
        module.add_stamp(REWRITTEN);
        constructors::merge_lists(&mut module)?;
        cuda::receive_mappings(&mut module, mappings)?;
    }
    Ok(module.to_string())
}

/// Reads a module into the model and writes it out again, which must change nothing.
pub fn read_and_write(ir: &str) -> Result<String, Error> {
    Ok(Module::read(ir)?.to_string())
}

#[cfg(test)]
mod tests;
