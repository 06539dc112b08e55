//! Builds the kernels of `benchmarks/kernels/shapes`, and runs them on the emulator's interpreter alone.

use gpu_pgo_chips::Chip;
use gpu_pgo_isa::Outcome;
use gpu_pgo_isa::rig::Gpu;
use gpu_pgo_tests_host::{Sandbox, workspace};
use std::collections::HashMap;
use std::fs;

pub const BLOCKS: u32 = 16;
/// These three are as `prelude.h` says.
const THREADS: u16 = 256;
const SIZE: u64 = 3;
const COUNT: u32 = BLOCKS * THREADS as u32;

/// Of one kernel in one build.
pub struct Cost {
    pub kernel: String,
    pub is_tuned: bool,
    pub instructions: u64,
    pub atomic_updates: u64,
    pub vector_registers: u64,
    pub scalar_registers: u64,
    /// Of both kinds.
    pub spilled_registers: u64,
    pub output: Vec<u64>,
}

/// `compiler` is the command up to its target.
pub fn costs(sandbox: &Sandbox, chip: &'static Chip, compiler: &str) -> Vec<Cost> {
    let shapes = workspace().join("benchmarks/kernels/shapes");
    sandbox.write("all.hip", "#include \"tuned.h\"\n#include \"untuned.h\"\n");
    let notes = sandbox.run(&format!(
        "{compiler} --offload-arch={chip} -O3 -nogpuinc -nogpulib --offload-device-only \
           --no-gpu-bundle-output -I'{}' all.hip -o image
         llvm-readelf --notes image",
        shapes.display()
    ));
    let tuned = fs::read_to_string(shapes.join("tuned.h")).unwrap();
    let gpu = Gpu::new(chip);
    let symbols = gpu.load(&fs::read(sandbox.path("image")).unwrap());
    let mut random = fastrand::Rng::with_seed(0);
    let input = gpu.buffer(&Vec::from_iter((0..COUNT).map(|_| random.u64(..))));

    // The notes have the keys of each kernel in alphabetical order.
    let kernels = notes.stdout.split(".max_flat_workgroup_size").skip(1);
    let cost = |notes: &str| {
        let entries = notes.lines().filter_map(|line| line.split_once(':'));
        let entries = entries.map(|(key, value)| (key.trim(), value.trim()));
        let entries: HashMap<_, _> = entries.rev().collect();
        let number = |key: &str| entries[key].parse::<u64>().unwrap();

        let output = gpu.zeroed(4 * COUNT as usize);
        let arguments = [input.address, output.address, SIZE << 32 | u64::from(COUNT)];
        let descriptor = symbols[entries[".symbol"]];
        let mut dispatch = gpu.prepare(descriptor, [COUNT, 1, 1], [THREADS, 1, 1], &arguments);
        dispatch.private_segment_size = number(".private_segment_fixed_size") as u32;
        dispatch.packet_address = gpu.buffer(&packet()).address;
        let Outcome::Finished {
            wave_instructions,
            atomic_updates,
        } = gpu.run(&dispatch).unwrap()
        else {
            unreachable!("nothing cancels it");
        };
        let kernel = entries[".name"];
        Cost {
            kernel: kernel.into(),
            is_tuned: tuned.contains(&format!("KERNEL({kernel})")),
            instructions: wave_instructions,
            atomic_updates,
            vector_registers: number(".vgpr_count"),
            scalar_registers: number(".sgpr_count"),
            spilled_registers: number(".vgpr_spill_count") + number(".sgpr_spill_count"),
            output: output.read(),
        }
    };
    kernels.map(cost).collect()
}

/// The start of a dispatch packet, with the sides of a block and of the grid.
fn packet() -> [u64; 3] {
    let (threads, count) = (u64::from(THREADS), u64::from(COUNT));
    [1 << 48 | threads << 32, count << 32 | 1, 1 << 32 | 1]
}
