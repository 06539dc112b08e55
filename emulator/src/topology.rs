//! The driver's description of the machine in sysfs. Node 0 is the CPU, and the GPUs follow.

use gpu_pgo_chips::{SHADER_CLOCK_MHZ, VRAM_BYTES};
use gpu_pgo_emulator_settings::{Gpu, Settings};

use crate::sys;

const ROOTS: [&str; 2] = [
    "/sys/devices/virtual/kfd/kfd/topology",
    "/sys/class/kfd/kfd/topology",
];
const FIRST_GPU_ID: u32 = 1000;
/// The GPUs' render nodes take the last minor numbers, so that a real graphics card keeps its own.
const FIRST_RENDER_MINOR: u32 = 248;

const HEAP_SYSTEM: u64 = 0;
const HEAP_VISIBLE_VRAM: u64 = 1;
const HEAP_HIDDEN_VRAM: u64 = 2;
const LINK_PCIE: u64 = 2;
const CAPABILITY_AQL_DOORBELL: u64 = 2 << 12;
const CAPABILITY_SRAM_ECC: u64 = 1 << 26;
/// GPUs can use the program's own addresses. Without this, kernels cannot reach a `__managed__` variable
/// under ROCm 7.2, which gives them the host's address.
const CAPABILITY_SVM: u64 = 1 << 27;
/// The firmware supports debuggers, as a real chip's does. Without this, ROCr 7.2 gives up halfway
/// through `hsa_shut_down`, and the next `hsa_init` fails.
const CAPABILITY_DEBUG_FIRMWARE: u64 = 1 << 29;

pub fn gpu_id(index: usize) -> u32 {
    FIRST_GPU_ID + index as u32
}

pub fn gpu_index(gpu_id: u32) -> Option<usize> {
    Some(gpu_id.checked_sub(FIRST_GPU_ID)? as usize)
}

pub fn gpu_of_render_minor(minor: u32) -> Option<usize> {
    Some(minor.checked_sub(FIRST_RENDER_MINOR)? as usize)
}

#[derive(Debug, PartialEq, Eq)]
pub enum Entry {
    File(String),
    Directory(Vec<String>),
}

/// The rest of `path`, if it lies in the topology.
pub fn relative_path(path: &[u8]) -> Option<&str> {
    let rest = ROOTS
        .iter()
        .find_map(|root| path.strip_prefix(root.as_bytes()))?;
    str::from_utf8(rest)
        .ok()
        .filter(|rest| rest.is_empty() || rest.starts_with('/'))
}

pub fn lookup(settings: &Settings, relative_path: &str) -> Option<Entry> {
    let parts: Vec<_> = relative_path
        .split('/')
        .filter(|part| !part.is_empty())
        .collect();
    match parts[..] {
        [] => Some(directory(&["generation_id", "nodes", "system_properties"])),
        ["generation_id"] => Some(Entry::File("1\n".into())),
        ["system_properties"] => Some(file(&[
            ("platform_oem", 0),
            ("platform_id", 0),
            ("platform_rev", 0),
        ])),
        ["nodes"] => Some(numbered(settings.gpus.len() + 1)),
        ["nodes", number, ref rest @ ..] => match number.parse::<usize>().ok()? {
            0 => Node::cpu(settings),
            number => Node::gpu(settings, number - 1, settings.gpus.get(number - 1)?),
        }
        .lookup(rest),
        _ => None,
    }
}

type Properties = Vec<(&'static str, u64)>;

struct Node {
    gpu_id: u32,
    properties: Properties,
    memory_banks: Vec<Properties>,
    caches: Vec<Properties>,
    links: Vec<Properties>,
}

impl Node {
    fn cpu(settings: &Settings) -> Self {
        // The driver links the CPU to a GPU only if it can reach all of its memory. Given a link,
        // ROCr 6.4 uploads code straight to that memory, which crashes without a large BAR.
        let reachable = if settings.large_bar {
            settings.gpus.len()
        } else {
            0
        };
        Self {
            gpu_id: 0,
            properties: vec![
                ("cpu_cores_count", sys::processor_count()),
                ("simd_count", 0),
                ("cpu_core_id_base", 0),
                ("gfx_target_version", 0),
                ("max_engine_clk_ccompute", 2000),
            ],
            memory_banks: vec![memory_bank(HEAP_SYSTEM, sys::memory_size(), 64)],
            caches: Vec::new(),
            links: (1..=reachable as u64).map(|node| link(0, node)).collect(),
        }
    }

    fn gpu(settings: &Settings, index: usize, gpu: &Gpu) -> Self {
        let chip = gpu.chip;
        let node = index as u64 + 1;
        let first_simd = (1 << 31) + (node << 12);
        let ecc = if gpu.sramecc == Some(true) {
            CAPABILITY_SRAM_ECC
        } else {
            0
        };
        let heap = if settings.large_bar {
            HEAP_VISIBLE_VRAM
        } else {
            HEAP_HIDDEN_VRAM
        };
        Self {
            gpu_id: gpu_id(index),
            properties: vec![
                ("cpu_cores_count", 0),
                (
                    "simd_count",
                    (chip.compute_units() * chip.simds_per_compute_unit).into(),
                ),
                ("simd_id_base", first_simd),
                ("max_waves_per_simd", chip.waves_per_simd.into()),
                ("lds_size_in_kb", (chip.lds_bytes >> 10).into()),
                ("num_gws", 64),
                ("wave_front_size", chip.wave_size().into()),
                // ROCr divides the arrays, the compute units and scratch memory among the dies.
                ("array_count", chip.dies.into()),
                ("simd_arrays_per_engine", 1),
                ("cu_per_simd_array", chip.compute_units_per_die.into()),
                ("simd_per_cu", chip.simds_per_compute_unit.into()),
                ("max_slots_scratch_cu", 32),
                ("gfx_target_version", chip.target_version.into()),
                ("vendor_id", 0x1002),
                ("device_id", chip.pci_device.into()),
                ("location_id", node << 8),
                (
                    "drm_render_minor",
                    u64::from(FIRST_RENDER_MINOR) + index as u64,
                ),
                ("num_sdma_engines", 2),
                ("num_sdma_queues_per_engine", 8),
                ("num_cp_queues", 24),
                ("max_engine_clk_fcompute", SHADER_CLOCK_MHZ.into()),
                ("fw_version", 500),
                (
                    "capability",
                    CAPABILITY_AQL_DOORBELL | CAPABILITY_SVM | CAPABILITY_DEBUG_FIRMWARE | ecc,
                ),
                ("sdma_fw_version", 20),
                ("unique_id", 0xe000_0000_0000_0000 + node),
                ("num_xcc", chip.dies.into()),
            ],
            memory_banks: vec![memory_bank(heap, VRAM_BYTES, 4096)],
            caches: vec![cache(first_simd, 1, 16), cache(first_simd, 2, 8192)],
            links: vec![link(node, 0)],
        }
    }

    fn lookup(self, path: &[&str]) -> Option<Entry> {
        let group = match *path {
            [] => {
                return Some(directory(&[
                    "caches",
                    "gpu_id",
                    "io_links",
                    "mem_banks",
                    "properties",
                ]));
            }
            ["gpu_id"] => return Some(Entry::File(format!("{}\n", self.gpu_id))),
            ["properties"] => {
                let counts = vec![
                    ("mem_banks_count", self.memory_banks.len() as u64),
                    ("caches_count", self.caches.len() as u64),
                    ("io_links_count", self.links.len() as u64),
                ];
                return Some(file(&[self.properties, counts].concat()));
            }
            ["mem_banks", ..] => self.memory_banks,
            ["caches", ..] => self.caches,
            ["io_links", ..] => self.links,
            _ => return None,
        };
        let member = |number: &str| group.get(number.parse::<usize>().ok()?);
        match path[1..] {
            [] => Some(numbered(group.len())),
            [number] => member(number).map(|_| directory(&["properties"])),
            [number, "properties"] => member(number).map(|properties| file(properties)),
            _ => None,
        }
    }
}

fn memory_bank(heap: u64, size: u64, width: u64) -> Properties {
    vec![
        ("heap_type", heap),
        ("size_in_bytes", size),
        ("width", width),
        ("mem_clk_max", 1600),
    ]
}

fn cache(first_simd: u64, level: u64, kibibytes: u64) -> Properties {
    const GPU_DATA_CACHE: u64 = 9;
    vec![
        ("processor_id_low", first_simd),
        ("level", level),
        ("size", kibibytes),
        ("cache_line_size", 64),
        ("type", GPU_DATA_CACHE),
    ]
}

fn link(from: u64, to: u64) -> Properties {
    vec![
        ("type", LINK_PCIE),
        ("node_from", from),
        ("node_to", to),
        ("weight", 20),
        ("flags", 1),
    ]
}

fn file(properties: &[(&str, u64)]) -> Entry {
    Entry::File(
        properties
            .iter()
            .map(|(name, value)| format!("{name} {value}\n"))
            .collect(),
    )
}

fn directory(names: &[&str]) -> Entry {
    Entry::Directory(names.iter().map(|&name| name.into()).collect())
}

fn numbered(count: usize) -> Entry {
    Entry::Directory((0..count).map(|number| number.to_string()).collect())
}
