//! Scalar arithmetic, scalar memory and system instructions.

use std::sync::OnceLock;
use std::sync::atomic::{Ordering, fence};
use std::time::Instant;

use super::Machine;
use super::address::Buffer;
use crate::chips::{Chip, HardwareRegister, SHADER_CLOCK_MHZ, WALL_CLOCK_MHZ};
use crate::instruction::{HardwareField, M0, SCC, Scalar, ScalarAlu, ScalarMemory, Sgpr, System};
use crate::memory::Global;
use crate::wave::Wave;
use crate::{Cause, LDS_APERTURE, SCRATCH_APERTURE, lanes};

#[inline(always)]
pub fn alu(wave: &mut Wave, alu: &ScalarAlu) {
    let [a, b, c] = alu.sources;
    let (value, flag) = alu
        .formula
        .evaluate(&[wave.read(a), wave.read(b), wave.read(c), 0]);
    if let Some(result) = alu.formula.result {
        if let Some((register, new)) = alu.copy {
            wave.write(
                register,
                if new {
                    value
                } else {
                    wave.pair(alu.destination)
                },
                result.is_wide(),
            );
        }
        wave.write(alu.destination, value, result.is_wide());
    }
    if alu.formula.flag {
        wave.write(SCC, flag.into(), false);
    }
}

pub fn memory(wave: &mut Wave, global: &mut Global, access: &ScalarMemory) -> Result<(), Cause> {
    let offset =
        u64::from(wave.read(access.register_offset) as u32).wrapping_add_signed(access.offset);
    let buffer = access.buffer.then(|| Buffer::read(wave, access.base));
    let base = buffer
        .as_ref()
        .map_or(wave.pair(access.base), |buffer| buffer.base);
    for word in 0..access.words {
        let offset = offset.wrapping_add(4 * u64::from(word));
        let inside = buffer.as_ref().is_none_or(|buffer| offset < buffer.size());
        let address = base.wrapping_add(offset) & !3;
        let register = &mut wave.scalars[usize::from(access.data + word)];
        match (access.store, inside) {
            (true, true) => global.write(address, [*register])?,
            (true, false) => {}
            (false, true) => [*register] = global.read(address)?,
            (false, false) => *register = 0,
        }
    }
    Ok(())
}

pub fn system(machine: &Machine, wave: &mut Wave, operation: &System) -> Result<(), Cause> {
    match *operation {
        System::Fence => fence(Ordering::SeqCst),
        System::Interrupt => machine.supervisor.interrupt(wave.word(M0)),
        System::ReadClock {
            destination,
            wide,
            real_time,
        } => wave.write(destination, clock(real_time), wide),
        System::GetRegister { destination, field } => {
            let value = hardware_register(machine.chip, wave, field.register)?;
            wave.write(
                destination,
                u64::from(value >> field.shift) & lanes::first(field.bits),
                false,
            );
        }
        System::SetRegister { source, field } => {
            set_hardware_register(machine.chip, wave, field, wave.read(source))?
        }
        System::MoveIndexed {
            destination,
            source,
            wide,
            index_destination,
        } => {
            let indexed = |register: Sgpr| register.wrapping_add(wave.word(M0) as Sgpr);
            let (destination, source) = match source {
                Scalar::Register(source) if !index_destination => {
                    (destination, Scalar::Register(indexed(source)))
                }
                _ => (indexed(destination), source),
            };
            wave.write(destination, wave.read(source), wide);
        }
        System::Indexing {
            index,
            operands,
            enable,
        } => {
            let old = wave.word(M0);
            let index = index.map_or(old, |index| wave.read(index) as u32) & 0xff;
            let operands = operands.map_or(old & 0xf000, |operands| u32::from(operands) << 12);
            wave.write(M0, (old & !0xf0ff | operands | index).into(), false);
            wave.indexing = enable.unwrap_or(wave.indexing);
        }
    }
    Ok(())
}

/// The ticks of the wall clock, or else of the shader's. Both follow the host's time, and start above zero.
fn clock(real_time: bool) -> u64 {
    static START: OnceLock<Instant> = OnceLock::new();
    let megahertz = if real_time {
        WALL_CLOCK_MHZ
    } else {
        SHADER_CLOCK_MHZ
    };
    let nanoseconds = START.get_or_init(Instant::now).elapsed().as_nanos();
    (nanoseconds * u128::from(megahertz) / 1000) as u64 + 1
}

fn named_register(chip: &Chip, number: u32) -> Result<HardwareRegister, Cause> {
    let found = chip
        .hardware_registers
        .iter()
        .find(|(known, _)| *known == number);
    found
        .map(|&(_, register)| register)
        .ok_or(Cause::Unsupported("this hardware register"))
}

fn hardware_register(chip: &Chip, wave: &Wave, number: u32) -> Result<u32, Cause> {
    use HardwareRegister::*;
    // Waves go to the SIMDs of a unit in turn, and fill one unit before the next.
    let place = |compute_units_in_a_unit: u32| {
        let simds = chip.simds_per_compute_unit * compute_units_in_a_unit;
        let units = chip.compute_units_per_die.div_ceil(compute_units_in_a_unit);
        let (round, simd) = (wave.slot / simds, wave.slot % simds);
        (
            round % chip.waves_per_simd,
            simd,
            round / chip.waves_per_simd % units,
        )
    };
    Ok(match named_register(chip, number)? {
        Mode => wave.mode,
        Status => wave.word(SCC),
        HwId => {
            let (slot, simd, compute_unit) = place(1);
            slot | simd << 4 | compute_unit << 8
        }
        HwId1 => {
            let (slot, simd, workgroup_processor) = place(2);
            slot | simd << 8 | workgroup_processor << 10
        }
        MemoryBases => (LDS_APERTURE >> 32 | SCRATCH_APERTURE >> 48) as u32,
        ShaderCycles => clock(false) as u32 & 0xf_ffff,
        XccId => wave.die,
        TrapStatus | FlatScratch | HwId2 => 0,
    })
}

fn set_hardware_register(
    chip: &Chip,
    wave: &mut Wave,
    field: HardwareField,
    value: u64,
) -> Result<(), Cause> {
    match named_register(chip, field.register)? {
        HardwareRegister::Mode => {
            let mask = (lanes::first(field.bits) << field.shift) as u32;
            wave.mode = wave.mode & !mask | (value as u32) << field.shift & mask;
            if wave.mode & 15 == 0 {
                Ok(())
            } else {
                Err(Cause::Unsupported("rounding other than to nearest"))
            }
        }
        // No exception is ever recorded, and private memory needs no base.
        HardwareRegister::TrapStatus | HardwareRegister::FlatScratch => Ok(()),
        _ => Err(Cause::Unsupported("this hardware register")),
    }
}
