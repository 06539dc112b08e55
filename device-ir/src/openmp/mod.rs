//! OpenMP's target regions. `coverage/` mends what the front end has made of them, and `image.rs`
//! fits the rewritten unit to the link and the offload library.

mod coverage;
mod image;
mod pointers;

pub(crate) use image::{hide_profile_symbols, is_device_unit, without_simd};

use crate::error::Error;
use crate::ir::{self, Module};

/// Mends the coverage mapping and the counters of a unit with OpenMP. No pass may have run on it, and
/// it must have its values' names and its instructions' places in the source.
///
/// Those places go again unless the unit `keeps_locations`: with them, LLVM 19 and 21 fail to link some programs.
pub fn mend_openmp(ir: &str, keeps_locations: bool) -> Result<String, Error> {
    let mut module = match is_device_unit(ir) {
        true => {
            let mut module = Module::read(&without_simd(ir))?;
            coverage::drop_unemitted(&mut module)?;
            pointers::make_generic(&mut module)?;
            module
        }
        false => Module::read_chosen(ir, coverage::may_have_directives)?,
    };
    let mended = coverage::mend(&mut module)?;
    Ok(match keeps_locations {
        true => mended,
        false => ir::without_locations(&mended),
    })
}
