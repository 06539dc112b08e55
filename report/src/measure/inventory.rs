//! All the code in the binaries: the layers that can be measured, and the rest.

use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use gpu_pgo_contract::counting::Mode;
use gpu_pgo_contract::llvm::section::{BITMAPS, COUNTERS, MAPPING_FUNCTIONS, NAMES, RECORDS};
use gpu_pgo_contract::mapping_sections::FunctionRecord;
use gpu_pgo_contract::{file_name, identity, pool, target};
use gpu_pgo_profraw::name_ref;
use gpu_pgo_toolchain::process;

use super::files::SourceFiles;
use super::filter::Filter;
use super::layer::{Layer, Signature};
use super::nested::Outline;
use super::unit::Reader;
use super::unmeasured::Unmeasured;
use crate::binaries::elf::{Correlation, Elf};
use crate::binaries::sections::MappingSections;
use crate::binaries::{Binary, Gap, GpuImage, embedded, fatbin, opencl};
use crate::model::Side;
use crate::profiles::pool::names_hash;

/// How the names begin of the kernels that LLVM adds to run constructors and destructors.
const LLVM_KERNEL_PREFIX: &str = "amdgcn.device.";

/// An executable, shared library or code object.
pub struct Input {
    pub path: PathBuf,
    pub is_compiled_at_run_time: bool,
    /// Only its folder was named, so it may well be built without coverage.
    pub is_from_folder: bool,
}

pub struct Inventory<'a> {
    scratch: &'a Path,
    pub layers: Vec<Layer>,
    pub files: SourceFiles<'a>,
    pub outline: Outline,
    pub unmeasured: Unmeasured,
    /// The hashes of the names of GPU images that map nothing. Their profiles are no strangers.
    pub unmapped_names: HashSet<u64>,
    /// The kernels of those that were built for coverage, and so lie in system headers.
    pub unmapped_kernels: HashSet<(Side, u64)>,
}

/// One binary, as it is read.
struct Reading<'a> {
    input: &'a Input,
    binary: &'a Binary,
    layers: Vec<(Layer, MappingSections)>,
    images_by_target: HashMap<String, usize>,
    /// How many CUDA units have code and were built for coverage, by compute capability.
    cuda_units: HashMap<u32, usize>,
    /// The name, files and regions of each CUDA function. The host's mapping has those too, for plain `llvm-cov`.
    cuda_functions: HashSet<(u64, u64, Vec<u8>)>,
    has_gpu_coverage: bool,
}

impl<'a> Inventory<'a> {
    /// Each layer's mapping becomes a file in `scratch`.
    pub fn of(inputs: &[Input], filter: &'a Filter, scratch: &'a Path) -> Result<Self> {
        let mut inventory = Self {
            scratch,
            layers: Vec::new(),
            files: SourceFiles::new(filter),
            outline: Outline::default(),
            unmeasured: Unmeasured::default(),
            unmapped_names: HashSet::new(),
            unmapped_kernels: HashSet::new(),
        };
        inputs.iter().try_for_each(|input| inventory.add(input))?;
        for layer in &inventory.layers {
            let mut sources = layer.twins.values().flat_map(|twins| &twins.main_files);
            if let Some(&file) = sources.find(|&&file| inventory.files.is_kept(file)) {
                let name = Path::new(inventory.files.path(file))
                    .file_name()
                    .unwrap_or_default();
                inventory.unmeasured.add_twins(
                    &layer.binary,
                    layer.side.clone(),
                    &name.to_string_lossy(),
                );
            }
        }
        inventory.unmeasured.keep_sides(filter);
        Ok(inventory)
    }

    fn add(&mut self, input: &Input) -> Result<()> {
        let (path, binary) = (&input.path, &Binary::open(&input.path)?);
        let mut reading = Reading {
            input,
            binary,
            layers: Vec::new(),
            images_by_target: HashMap::new(),
            cuda_units: HashMap::new(),
            cuda_functions: HashSet::new(),
            has_gpu_coverage: false,
        };
        let spirv_modules = binary.for_each_image(|image| self.add_image(&mut reading, &image))?;
        self.add_gaps_without_images(&reading, spirv_modules);
        self.add_host(&mut reading)
            .with_context(|| format!("cannot read {}", path.display()))?;

        let has_gpu_code = !reading.images_by_target.is_empty() || !binary.cuda_code().is_empty();
        let unmapped = match (
            reading.layers.is_empty(),
            has_gpu_code && !reading.has_gpu_coverage,
        ) {
            _ if input.is_from_folder || self.unmeasured.explains(path) => None,
            (true, _) => Some(""),
            (false, lacks_gpu_mapping) => lacks_gpu_mapping.then_some("the GPU code in "),
        };
        if let Some(unmapped) = unmapped {
            process::warn(format_args!(
                "{unmapped}{} has no coverage mapping; build it through `gpu-pgo cc` with \
                 -fprofile-instr-generate -fcoverage-mapping, and do not strip it",
                path.display()
            ));
        }
        for (layer, sections) in reading.layers {
            let object = self.scratch.join(format!("{}.o", self.layers.len()));
            std::fs::write(&object, sections.to_object())
                .with_context(|| format!("cannot write {}", object.display()))?;
            self.layers.push(Layer { object, ..layer });
        }
        Ok(())
    }

    fn add_image(&mut self, reading: &mut Reading, image: &GpuImage) -> Result<()> {
        let (side, elf) = (image.side(), &image.elf);
        *reading
            .images_by_target
            .entry(image.target.clone())
            .or_default() += 1;
        let listed = embedded::listed_kernels(image.bytes);
        let own_kernels = elf
            .kernels()
            .filter(|name| !name.starts_with(LLVM_KERNEL_PREFIX));
        let kernels: HashSet<_> = match side.is_cuda() {
            true => listed.clone(),
            false => own_kernels.map(name_ref).collect(),
        };
        let is_mapped = elf.has_section(MAPPING_FUNCTIONS);
        let gap = match Gap::in_image(image, reading.binary) {
            // clang gives no counters to a kernel in a system header.
            Some(Gap::NotInstrumented) if !listed.is_empty() && kernels.is_subset(&listed) => None,
            None if !is_mapped && elf.has_section(COUNTERS) && !kernels.is_subset(&listed) => {
                Some(Gap::NoMapping)
            }
            gap => gap,
        };
        if gap.is_some() || !is_mapped {
            self.unmapped_names
                .extend(elf.sections(NAMES).map(names_hash));
        }
        if let Some(gap) = gap {
            self.unmeasured.add(&reading.input.path, gap, side);
            return Ok(());
        }
        reading.has_gpu_coverage |= is_mapped || !listed.is_empty();
        let sections = MappingSections::of(&Elf::parse(&opencl::without_stubs(image))?);
        let mut layer = self.layer(reading, side.clone(), elf, &sections)?;
        if let Some(capability) = side.cuda_capability() {
            let is_counted = layer
                .functions
                .values()
                .any(|mapped| mapped.regions.is_some());
            *reading.cuda_units.entry(capability).or_default() +=
                usize::from(is_counted || !kernels.is_empty());
            let records = FunctionRecord::all(&sections.functions);
            reading.cuda_functions.extend(
                records.map(|record| (record.name_ref, record.files_ref, record.mapping.to_vec())),
            );
        }
        if layer.functions.is_empty() {
            self.unmapped_kernels
                .extend(kernels.into_iter().map(|kernel| (side.clone(), kernel)));
            return Ok(());
        }
        layer.is_sampled = image.counting.is_some_and(|way| way.sample.skips_blocks());
        layer.ignores_waves = image.counting.is_some_and(|way| way.mode == Mode::Hit);
        if !listed.is_empty() {
            layer.unlisted_kernels = &kernels - &listed;
        }
        layer.kernels = kernels;
        match reading
            .layers
            .iter_mut()
            .find(|(other, _)| other.can_take(&layer))
        {
            Some((other, all)) => {
                let is_new = |record: &FunctionRecord| other.hash_of(record.name_ref).is_none();
                FunctionRecord::all(&sections.functions)
                    .filter(is_new)
                    .for_each(|record| record.append_to(&mut all.functions));
                all.files.extend(sections.files);
                all.names.extend(sections.names);
                other.take(layer);
            }
            None => reading.layers.push((layer, sections)),
        }
        Ok(())
    }

    /// The GPU code that shows only as SPIR-V, in NVIDIA's fat binaries, or by a reference to an archive.
    fn add_gaps_without_images(&mut self, reading: &Reading, spirv_modules: usize) {
        let (path, binary) = (&reading.input.path, reading.binary);
        if spirv_modules > 0 {
            self.unmeasured
                .add(path, Gap::SpirV, Side::of_target(target::SPIRV));
            // A unit has one image for each of its targets.
            let has_every_unit = |&images: &usize| images >= spirv_modules;
            if !reading.layers.is_empty() && reading.images_by_target.values().any(has_every_unit) {
                self.unmeasured.bridge(path, Gap::SpirV);
            }
        }
        if binary.refers_to_archive() {
            self.unmeasured
                .add(path, Gap::InArchive, Side::of_target(target::UNKNOWN_AMD));
        }
        let code = binary.cuda_code();
        let gap = match (reading.cuda_units.is_empty(), embedded::counting(code)) {
            (true, None) => Gap::without_counters(binary),
            _ => Gap::NoMapping,
        };
        for (capability, units) in fatbin::units_with_kernels(code) {
            if units > reading.cuda_units.get(&capability).copied().unwrap_or(0) {
                self.unmeasured
                    .add(path, gap, Side::Device(target::cuda_processor(capability)));
            }
        }
    }

    fn add_host(&mut self, reading: &mut Reading) -> Result<()> {
        let Some(host) = reading
            .binary
            .host()
            .filter(|host| host.has_section(MAPPING_FUNCTIONS))
        else {
            return Ok(());
        };
        if host.correlation() == Some(Correlation::DebugInfo) {
            self.unmeasured
                .add(&reading.input.path, Gap::NamedInDebugInfo, Side::Host);
            return Ok(());
        }
        let mut sections = MappingSections::of(&host);
        // A file of debug information has the mapping, but no names.
        if sections.names.is_empty() {
            return Ok(());
        }
        if !reading.cuda_functions.is_empty() {
            sections.functions =
                without_cuda_functions(&sections.functions, reading, &record_counts(&host));
        }
        let layer = self.layer(reading, Side::Host, &host, &sections)?;
        reading
            .layers
            .extend((!layer.functions.is_empty()).then_some((layer, sections)));
        Ok(())
    }

    /// A layer of one unit.
    fn layer(
        &mut self,
        reading: &Reading,
        side: Side,
        elf: &Elf,
        sections: &MappingSections,
    ) -> Result<Layer> {
        let path = &reading.input.path;
        let saved_in = path
            .parent()
            .filter(|_| reading.input.is_compiled_at_run_time);
        let (real_path, metadata) = (path.canonicalize()?, path.metadata()?);
        let mut reader = Reader {
            files: &mut self.files,
            outline: &mut self.outline,
            saved_in,
            built: metadata.modified().ok(),
        };
        let unit = reader.read(sections, &record_counts(elf))?;

        let names = elf.sections(NAMES).next().unwrap_or_default();
        let tag = saved_in
            .and(file_name::saved_image_identity(path))
            .map(identity::tag);
        let tagged = tag.map(|tag| names_hash(&[names, &tag].concat()));
        let source = unit.source_hash();
        let host = reading.binary.host();
        let build_id = host.as_ref().and_then(Elf::build_id);
        Ok(Layer {
            binary: path.clone(),
            build_id: build_id.map(<[u8]>::to_vec),
            program: host.is_some().then(|| match build_id {
                Some(build_id) => pool::program_of_build(build_id),
                None => pool::program_of_file(real_path.file_name().unwrap_or_default(), &metadata),
            }),
            saved_in: saved_in.map(Path::to_owned),
            side,
            version: elf.profile_version(),
            is_correlated: elf.correlation().is_some(),
            has_bitmaps: elf.has_section(BITMAPS),
            is_sampled: false,
            ignores_waves: false,
            object: PathBuf::new(),
            signatures: (tagged.into_iter().chain([names_hash(names)]))
                .map(|names| Signature { names, source })
                .collect(),
            functions: unit.functions,
            twins: unit.twins,
            kernels: HashSet::new(),
            unlisted_kernels: HashSet::new(),
        })
    }
}

/// How many records each function has. A record starts with the hash of its name, and as their size is
/// not always known, every word is taken for one.
fn record_counts(elf: &Elf) -> HashMap<u64, usize> {
    let mut counts = HashMap::new();
    for word in elf.sections(RECORDS).flat_map(|data| data.as_chunks().0) {
        *counts.entry(u64::from_le_bytes(*word)).or_default() += 1;
    }
    counts
}

/// The host's own mappings. One of them can equal a device's to the byte, and then it is there once more.
fn without_cuda_functions(
    section: &[u8],
    reading: &Reading,
    counted: &HashMap<u64, usize>,
) -> Vec<u8> {
    let is_cuda = |record: &FunctionRecord| {
        (reading.cuda_functions).contains(&(
            record.name_ref,
            record.files_ref,
            record.mapping.to_vec(),
        ))
    };
    let (borrowed, own): (Vec<_>, Vec<_>) = FunctionRecord::all(section).partition(is_cuda);
    let alike = borrowed
        .into_iter()
        .filter(|record| counted.contains_key(&record.name_ref));
    let mut section = Vec::new();
    // Of several mappings of one name, the first counts.
    own.into_iter()
        .chain(alike)
        .for_each(|record| record.append_to(&mut section));
    section
}
