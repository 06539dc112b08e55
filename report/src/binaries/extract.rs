//! Writes out the GPU images that have a coverage mapping, since `llvm-cov` does not look inside a binary.

use std::collections::HashMap;
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use gpu_pgo_contract::llvm::section::MAPPING_FUNCTIONS;
use gpu_pgo_toolchain::{files, process};

use super::binary::Binary;
use super::gap::Gap;
use super::{folders, opencl};

/// Writes `DIRECTORY/ARCHITECTURE/BINARY.N.elf` for each image, and returns those paths.
/// Binaries of one name share the numbers. An earlier extraction's further images are deleted.
pub fn extract(binaries: &[PathBuf], directory: &Path) -> Result<Vec<PathBuf>> {
    let mut images_by_stem: HashMap<PathBuf, usize> = HashMap::new();
    let mut written = Vec::new();
    for found in folders::find(binaries)? {
        let binary = Binary::open(&found.path)?;
        let earlier = written.len();
        let mut gap = binary.refers_to_archive().then_some(Gap::InArchive);
        binary.for_each_image(|image| {
            if let Some(lack) = Gap::in_image(&image, &binary) {
                gap = Some(lack);
            } else if image.elf.has_section(MAPPING_FUNCTIONS) {
                let name = binary.path.file_name().unwrap_or_default();
                let stem = directory.join(image.side().name()).join(name);
                let images = images_by_stem.entry(stem.clone()).or_default();
                *images += 1;
                let path = numbered(&stem, *images);
                files::replace(&path, opencl::without_stubs(&image))?;
                written.push(path);
            }
            Ok(())
        })?;
        let name = binary.path.display();
        match gap {
            Some(gap) => process::warn(format_args!(
                "GPU code in {name} is left out, as {}. To measure it, {}",
                gap.cause(),
                gap.fix()
            )),
            None if written.len() == earlier && !found.is_from_folder => process::warn(
                format_args!("{name} has no GPU code with a coverage mapping"),
            ),
            None => {}
        }
    }
    for (stem, images) in images_by_stem {
        let further = (images + 1..).map(|number| numbered(&stem, number));
        for stale in further.take_while(|path| path.is_file()) {
            fs::remove_file(&stale)
                .with_context(|| format!("cannot delete {}", stale.display()))?;
        }
    }
    Ok(written)
}

fn numbered(stem: &Path, number: usize) -> PathBuf {
    stem.with_added_extension(format!("{number}.elf"))
}
