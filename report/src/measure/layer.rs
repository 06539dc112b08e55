//! Splits binaries into layers: the mappings that one run of `llvm-cov` can take together.
//!
//! `llvm-cov` knows a function by name and hash alone. It would give a host function the counts of its
//! device twin, or one test's `main` those of another's, so such code never shares a layer.

use std::collections::{HashMap, HashSet};
use std::ffi::OsString;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use gpu_pgo_contract::counting::Mode;
use gpu_pgo_contract::llvm::section::{BITMAPS, MAPPING_FUNCTIONS, RECORDS};
use gpu_pgo_contract::target;
use gpu_pgo_profraw::Version;
use gpu_pgo_toolchain::process;

use super::unmeasured::Unmeasured;
use crate::binaries::elf::{Correlation, Elf};
use crate::binaries::mapping::{self, MappingRecord};
use crate::binaries::{Binary, Gap, embedded, fatbin, opencl};
use crate::model::Side;

pub struct Layer {
    pub binary: PathBuf,
    pub build_id: Option<Vec<u8>>,
    pub side: Side,
    /// The version of its profiles, which a stripped host binary and CUDA code do not tell.
    pub version: Option<Version>,
    /// Its profiles have counters alone, and the binary has their records.
    pub is_correlated: bool,
    pub is_compiled_at_run_time: bool,
    /// It has MC/DC bitmaps.
    pub has_bitmaps: bool,
    pub is_sampled: bool,
    /// Its uniform counters are in the profile, and nothing adds to them.
    pub ignores_waves: bool,
    /// The files to give to `llvm-cov`.
    pub objects: Vec<PathBuf>,
    /// The functions that were emitted, by the hash of their name.
    pub functions: HashMap<u64, MappingRecord>,
    /// CUDA device functions that the host's mapping lists too, for the sake of plain `llvm-cov`.
    pub borrowed_functions: HashSet<u64>,
    pub kernels: HashSet<u64>,
}

impl Layer {
    fn new(binary: &Binary, side: Side, elf: &Elf) -> Self {
        Self {
            binary: binary.path.clone(),
            build_id: binary
                .host()
                .and_then(|host| Some(host.build_id()?.to_vec())),
            side,
            version: elf.profile_version(),
            is_correlated: elf.correlation().is_some(),
            has_bitmaps: elf.has_section(BITMAPS),
            is_compiled_at_run_time: false,
            is_sampled: false,
            ignores_waves: false,
            objects: Vec::new(),
            functions: records(elf)
                .filter(|record| !record.is_placeholder())
                .map(|record| (record.name_ref, record))
                .collect(),
            borrowed_functions: HashSet::new(),
            kernels: elf.kernels().map(gpu_pgo_profraw::name_ref).collect(),
        }
    }

    /// Whether this code could have written a profile of that version.
    pub fn counts_as(&self, version: Version) -> bool {
        self.version
            .map_or(!version.is_ir_level(), |own| own.can_mix_with(version))
    }

    /// What tells `llvm-profdata` where the records are that the profiles lack.
    pub fn correlation_option(&self) -> Option<OsString> {
        let mut option = self
            .is_correlated
            .then(|| OsString::from("--binary-file="))?;
        option.push(self.objects.first()?);
        Some(option)
    }

    /// Whether both can be one layer: each name must stand for one function, which in units that are
    /// not linked together it may not.
    fn can_take(&self, other: &Self) -> bool {
        let agrees = |record: &MappingRecord| {
            self.functions
                .get(&record.name_ref)
                .is_none_or(|own| own.is_same_function(record))
        };
        self.side == other.side
            && self.version == other.version
            && other.functions.values().all(agrees)
    }
}

fn records(elf: &Elf) -> impl Iterator<Item = MappingRecord> {
    elf.sections(MAPPING_FUNCTIONS).flat_map(mapping::records)
}

/// The layers of one binary. Its GPU images become files in `scratch`.
pub fn layers(path: &Path, scratch: &Path, unmeasured: &mut Unmeasured) -> Result<Vec<Layer>> {
    let binary = Binary::open(path)?;
    let mut layers: Vec<Layer> = Vec::new();
    let mut cuda_functions = HashSet::new();
    let mut has_gpu_code = !binary.cuda_code().is_empty();
    let mut images_by_target: HashMap<String, usize> = HashMap::new();
    let spirv_modules = binary.for_each_image(|image| {
        has_gpu_code = true;
        *images_by_target.entry(image.target.clone()).or_default() += 1;
        if let Some(gap) = Gap::in_image(&image, &binary) {
            unmeasured.add(path, gap, image.side());
            return Ok(());
        }
        if !image.elf.has_section(MAPPING_FUNCTIONS) {
            return Ok(());
        }
        if image.side().is_cuda() {
            cuda_functions.extend(records(&image.elf).map(|record| record.name_ref));
        }
        let (_, file) = tempfile::NamedTempFile::new_in(scratch)?.keep()?;
        std::fs::write(&file, opencl::without_stubs(&image))
            .with_context(|| format!("cannot write {}", file.display()))?;
        let new = Layer {
            objects: vec![file],
            is_sampled: image.counting.is_some_and(|way| way.sample.skips_blocks()),
            ignores_waves: image.counting.is_some_and(|way| way.mode == Mode::Hit),
            ..Layer::new(&binary, image.side(), &image.elf)
        };
        match layers.iter_mut().find(|layer| layer.can_take(&new)) {
            Some(layer) => {
                layer.has_bitmaps |= new.has_bitmaps;
                layer.is_sampled |= new.is_sampled;
                layer.ignores_waves |= new.ignores_waves;
                layer.objects.extend(new.objects);
                layer.functions.extend(new.functions);
                layer.kernels.extend(new.kernels);
            }
            None => layers.push(new),
        }
        Ok(())
    })?;

    if spirv_modules > 0 {
        unmeasured.add(path, Gap::SpirV, Side::of_target(target::SPIRV));
        // A unit has one image for each of its targets.
        let has_every_unit = |&images: &usize| images >= spirv_modules;
        if !layers.is_empty() && images_by_target.values().any(has_every_unit) {
            unmeasured.bridge(path, Gap::SpirV);
        }
    }
    if cuda_functions.is_empty() && embedded::counting(binary.cuda_code()).is_none() {
        for capability in fatbin::capabilities(binary.cuda_code()) {
            let side = Side::Device(target::cuda_processor(capability));
            unmeasured.add(path, Gap::without_counters(&binary), side);
        }
    }

    let has_gpu_mapping = !layers.is_empty();
    let host = binary
        .host()
        .filter(|host| host.has_section(MAPPING_FUNCTIONS));
    if host.as_ref().and_then(Elf::correlation) == Some(Correlation::DebugInfo) {
        unmeasured.add(path, Gap::NamedInDebugInfo, Side::Host);
    } else if let Some(host) = host {
        let mut layer = Layer {
            objects: vec![std::path::absolute(path)?],
            ..Layer::new(&binary, Side::Host, &host)
        };
        // Each record of a function that the host counts starts with the hash of its name.
        let words = host.sections(RECORDS).flat_map(|data| data.as_chunks().0);
        words.for_each(|word| _ = cuda_functions.remove(&u64::from_le_bytes(*word)));
        layer
            .functions
            .retain(|name_ref, _| !cuda_functions.contains(name_ref));
        layer.borrowed_functions = cuda_functions;
        layers.push(layer);
    }
    let unmapped = match (layers.is_empty(), has_gpu_code && !has_gpu_mapping) {
        _ if unmeasured.explains(path) => return Ok(layers),
        (true, _) => "",
        (false, true) => "the GPU code in ",
        (false, false) => return Ok(layers),
    };
    process::warn(format_args!(
        "{unmapped}{} has no coverage mapping; build it through `gpu-pgo cc` with \
         -fprofile-instr-generate -fcoverage-mapping, and do not strip it",
        path.display()
    ));
    Ok(layers)
}
