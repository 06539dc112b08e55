//! An executable, library or code object, and the GPU code inside it.

use std::fs::File;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};
use gpu_pgo_contract::counting::Counting;
use gpu_pgo_contract::{runtime_note_section, target};
use memmap2::Mmap;
use object::archive;

use super::elf::{self, Elf};
use super::{bundle, embedded, fatbin};
use crate::model::Side;

/// What names the `.kpack` archives into which ROCm's packaging has moved a binary's GPU code.
const ARCHIVE_SECTION: &str = ".rocm_kpack_ref";
const ARCHIVE_MAGIC: &[u8] = b"KPAK";

pub struct Binary {
    pub path: PathBuf,
    bytes: Mmap,
}

/// GPU code for one architecture: an AMD code object, or the mapping of a CUDA unit.
pub(crate) struct GpuImage<'a> {
    /// The processor with its features, such as `gfx90a:xnack-`.
    pub target: String,
    pub elf: Elf<'a>,
    pub bytes: &'a [u8],
    pub counting: Option<Counting>,
}

impl GpuImage<'_> {
    pub fn side(&self) -> Side {
        Side::of_target(&self.target)
    }
}

#[allow(unsafe_code)]
fn map(path: &Path) -> std::io::Result<Mmap> {
    if !path.metadata()?.is_file() {
        return Err(std::io::Error::other("it is not a regular file"));
    }
    // SAFETY: the mapping is only read, and every parser checks its bounds. Linkers replace their
    // output instead of changing it in place.
    unsafe { Mmap::map(&File::open(path)?) }
}

impl Binary {
    /// A file that cannot hold code is an error, which says what to name instead.
    pub fn open(path: &Path) -> Result<Self> {
        let bytes = map(path).with_context(|| format!("cannot read {}", path.display()))?;
        let binary = Self {
            path: path.to_owned(),
            bytes,
        };
        let (bytes, name) = (&binary.bytes[..], path.display());
        if bytes.starts_with(elf::MAGIC) {
            Elf::parse(bytes).with_context(|| format!("cannot read {name}"))?;
        } else if bytes.starts_with(&archive::MAGIC) || bytes.starts_with(&archive::THIN_MAGIC) {
            bail!("{name} is a static library; name the program or shared library that links it");
        } else if bytes.starts_with(ARCHIVE_MAGIC) {
            bail!(
                "{name} is an archive of packaged GPU code; name the program or library in the build tree, which still holds its own"
            );
        } else if bytes.starts_with(b"#!") {
            bail!("{name} is a script; name the programs and shared libraries that it runs");
        } else if !bundle::is_bundle(bytes)
            && !bytes.starts_with(fatbin::MAGIC)
            && embedded::cuda_mappings(bytes).next().is_none()
        {
            bail!("{name} is not an executable, shared library or code object");
        }
        Ok(binary)
    }

    /// The file itself, unless it is only GPU code.
    pub fn host(&self) -> Option<Elf<'_>> {
        let is_host = !elf::is_amdgpu(&self.bytes) && !elf::is_cubin(&self.bytes);
        is_host.then(|| Elf::parse(&self.bytes).ok())?
    }

    /// Whether gpu-pgo's runtime is linked into it.
    pub fn has_runtime(&self) -> bool {
        self.host()
            .is_some_and(|host| host.has_section(runtime_note_section!()))
    }

    /// Whether packaging has moved its GPU code into an archive.
    pub(crate) fn refers_to_archive(&self) -> bool {
        self.host()
            .is_some_and(|host| host.has_section(ARCHIVE_SECTION))
    }

    /// Whether it has a section in which clang puts HIP, CUDA or OpenMP code. This unpacks nothing.
    pub fn has_offload_section(&self) -> bool {
        self.host().is_some_and(|host| {
            let mut sections = [bundle::SECTION, fatbin::SECTION, ".llvm.offloading"].into_iter();
            sections.any(|name| host.has_section(name))
        })
    }

    /// Calls `found` with each image, and returns how many SPIR-V modules there are besides.
    pub(crate) fn for_each_image(
        &self,
        mut found: impl FnMut(GpuImage) -> Result<()>,
    ) -> Result<usize> {
        let mut spirv_modules = 0;
        let bundles_only = match self.host() {
            // What is left of the section then is zeros, or a part of a page.
            Some(_) if self.refers_to_archive() => return Ok(0),
            Some(host) => host.file_range(bundle::SECTION).unwrap_or_default(),
            None if bundle::is_bundle(&self.bytes) => 0..self.bytes.len(),
            None => 0..0,
        };
        let mut code_object = |bytes: &[u8]| {
            if bundle::is_spirv(bytes) {
                spirv_modules += 1;
                return Ok(());
            }
            let elf = Elf::parse(bytes).context("a code object in it is damaged")?;
            let target = elf.amd_target().unwrap_or(target::UNKNOWN_AMD).to_owned();
            found(GpuImage {
                target,
                elf,
                bytes,
                counting: embedded::counting(bytes),
            })
        };
        let max_unpacked_size = bundle::MAX_UNPACKED_SIZE;
        bundle::Search {
            bundles_only,
            max_unpacked_size,
            found: &mut code_object,
        }
        .run(&self.bytes)
        .and_then(|()| {
            let counting = embedded::counting(self.cuda_code());
            embedded::cuda_mappings(&self.bytes).try_for_each(|entry| {
                let elf = Elf::parse(entry.object).context("a CUDA mapping in it is damaged")?;
                found(GpuImage {
                    target: entry.architecture.to_owned(),
                    elf,
                    bytes: entry.object,
                    counting,
                })
            })
        })
        .with_context(|| format!("cannot take the GPU code out of {}", self.path.display()))?;
        Ok(spirv_modules)
    }

    /// All the code for NVIDIA GPUs, mapped or not.
    pub(crate) fn cuda_code(&self) -> &[u8] {
        match self.host() {
            Some(host) => host.sections(fatbin::SECTION).next().unwrap_or_default(),
            None if elf::is_amdgpu(&self.bytes) || bundle::is_bundle(&self.bytes) => &[],
            None => &self.bytes,
        }
    }
}
