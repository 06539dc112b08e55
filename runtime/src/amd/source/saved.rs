//! Saves the code objects that ROCm compiled under `gpu-pgo run`. They exist only in memory, and a
//! report needs their coverage mapping.

use super::elf;
use crate::Result;
use crate::amd::bindings::hsa::{Executable, Loader};
use crate::output;
use crate::settings;
use std::hash::{DefaultHasher, Hasher};
use std::path::Path;

/// Call this as the executable is frozen: later, the program may free its files.
pub fn save(executable: Executable) {
    let Some(directory) = &settings::get().save_images else {
        return;
    };
    let saved = super::lock_running().and_then(|running| match running {
        Some((_alive, loader)) => save_in(directory, &loader, executable),
        None => Ok(()),
    });
    if let Err(cause) = saved {
        warn!(
            "cannot save a code object in {}: {cause}",
            directory.display()
        );
    }
}

fn save_in(directory: &Path, loader: &Loader, executable: Executable) -> Result<()> {
    for object in loader.code_objects(executable)? {
        if object.storage.is_empty() || loader.symbol(&object, c"__gpu_pgo_jit")?.is_none() {
            continue;
        }
        #[allow(unsafe_code)]
        // SAFETY: HSA requires a code object's file to stay in memory while it is being loaded.
        let file = unsafe {
            let start = std::ptr::with_exposed_provenance(object.storage.start);
            std::slice::from_raw_parts(start, object.storage.len())
        };
        // The rest of the file holds temporary paths, which differ each time it is compiled.
        let mut identity = DefaultHasher::new();
        for name in [c"__llvm_prf_names", c"__llvm_prf_data"] {
            identity.write(elf::section(file, name.to_bytes_with_nul()).unwrap_or_default());
        }
        let architecture = loader.hsa.architecture(object.agent)?;
        let name = format!("{architecture}.{:016x}.hsaco", identity.finish());
        output::create_once(&directory.join(name), file)?;
    }
    Ok(())
}
