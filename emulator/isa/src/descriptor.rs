//! The kernel descriptor, and the registers that it asks a wave to start with.

use byteorder::{ByteOrder, LittleEndian};

use crate::chips::{Chip, Feature};
use crate::decode::encoding::{bit, bits};
use crate::execute::SCRATCH_DESCRIPTOR;
use crate::instruction::EXEC;
use crate::memory::Global;
use crate::wave::Wave;
use crate::{Cause, Dispatch, lanes};

const SIZE: usize = 64;
/// The field that says how far the code lies from the descriptor.
const ENTRY_OFFSET: usize = 16;
/// `COMPUTE_PGM_RSRC1`, which has the floating-point modes.
const MODES: usize = 48;
/// `COMPUTE_PGM_RSRC2`, which asks for the registers that the hardware fills.
const RESOURCES: usize = 52;
/// The bits that ask for the registers that the queue fills, and then the arguments to preload.
const PROPERTIES: usize = 56;

/// A kernel with preloaded arguments starts with this much code that loads them. Hardware that preloads skips it.
const PRELOAD_HEADER: u64 = 256;

/// What a kernel's descriptor says.
pub struct Kernel {
    entry: u64,
    pub lanes: u32,
    mode: u32,
    resources: u32,
    user_scalars: Vec<u32>,
}

/// Where a wave stands in the grid.
#[derive(Clone, Copy)]
pub struct Position {
    pub workgroup: [u32; 3],
    /// At the grid's edges this is less than the dispatch's workgroup size.
    pub size: [u32; 3],
    pub wave: u32,
}

impl Kernel {
    pub fn read(
        chip: &'static Chip,
        dispatch: &Dispatch,
        global: &mut Global,
    ) -> Result<Self, Cause> {
        let descriptor: [u8; SIZE] = global.read(dispatch.kernel_object)?;
        let [modes, resources, properties] = [MODES, RESOURCES, PROPERTIES]
            .map(|field| LittleEndian::read_u32(&descriptor[field..]));
        let to_entry = LittleEndian::read_i64(&descriptor[ENTRY_OFFSET..]);
        let mut entry = dispatch.kernel_object.wrapping_add_signed(to_entry);

        let halves = |value: u64| [value as u32, (value >> 32) as u32];
        let offered: [&[u32]; 7] = [
            &SCRATCH_DESCRIPTOR,
            &halves(dispatch.packet_address),
            &halves(dispatch.queue_address),
            &halves(dispatch.kernarg_address),
            &halves(dispatch.dispatch_id),
            &[0, 0], // Flat scratch needs no base here.
            &[dispatch.private_segment_size],
        ];
        let wanted = offered
            .into_iter()
            .zip(0..)
            .filter(|&(_, at)| bit(properties, at));
        let mut user_scalars: Vec<u32> = wanted.flat_map(|(words, _)| words).copied().collect();

        let user_count = bits(resources, 5, 1) as usize;
        let (preloaded, skipped) = (bits(properties, 22, 16), bits(properties, 31, 23));
        if preloaded != 0
            && chip.has(Feature::ArgumentPreload)
            && user_scalars.len() + preloaded as usize <= user_count
        {
            for word in skipped..skipped + preloaded {
                user_scalars.extend(
                    global.read::<u32, 1>(
                        dispatch.kernarg_address.wrapping_add(4 * u64::from(word)),
                    )?,
                );
            }
            entry = entry.wrapping_add(PRELOAD_HEADER);
        }
        user_scalars.resize(user_count, 0);

        let wave32 = chip.has(Feature::Wave32) && bit(properties, 10);
        let mode = bits(modes, 19, 12)
            | bits(modes, 21, 21) << 8
            | bits(modes, 23, 23) << 9
            | bits(modes, 26, 26) << 23;
        if mode & 15 != 0 {
            return Err(Cause::Unsupported("rounding other than to nearest"));
        }
        Ok(Self {
            entry,
            lanes: if wave32 { 32 } else { 64 },
            mode,
            resources,
            user_scalars,
        })
    }

    pub fn start(
        &self,
        wave: &mut Wave,
        Position {
            workgroup,
            size: [width, height, depth],
            wave: index,
        }: Position,
    ) {
        let items = width * height * depth;
        let group_info = u32::from(index == 0) << 31 | index << 20 | items.div_ceil(self.lanes);
        let system = workgroup
            .into_iter()
            .chain([group_info])
            .zip(7..)
            .filter(|&(_, at)| bit(self.resources, at));
        // The wave's offset into scratch, if it asks for one, is the zero that follows.
        let initial = self
            .user_scalars
            .iter()
            .copied()
            .chain(system.map(|(value, _)| value));
        wave.scalars.fill(0);
        wave.scalars
            .iter_mut()
            .zip(initial)
            .for_each(|(register, value)| *register = value);

        let first = index * self.lanes;
        let count = (items - first).min(self.lanes);
        wave.write(EXEC, lanes::first(count), true);
        let passed = lanes::first(10 * (bits(self.resources, 12, 11) + 1)) as u32;
        let [mut x, mut y, mut z] = [
            first % width,
            first / width % height,
            first / width / height,
        ];
        for id in &mut wave.vectors[0][..count as usize] {
            *id = (x | y << 10 | z << 20) & passed;
            x += 1;
            if x == width {
                (x, y, z) = if y + 1 == height {
                    (0, 0, z + 1)
                } else {
                    (0, y + 1, z)
                };
            }
        }
        (wave.pc, wave.mode, wave.indexing) = (self.entry, self.mode, false);
    }
}
