//! Vector loads, stores and atomics.

use super::address::{Addresses, resolve};
use super::spaces::{Lds, Private, Space};
use crate::Cause;
use crate::families::atomic::Update;
use crate::instruction::{Access, Field, VectorMemory, Vgpr};
use crate::lanes::{self, Lanes, MAX_LANES, Selection, ZERO};
use crate::memory::Global;
use crate::wave::Wave;

#[inline(always)]
pub fn execute(
    wave: &mut Wave,
    global: &mut Global,
    lds: &mut [u8],
    addresses: &mut Addresses,
    operation: &VectorMemory,
) -> Result<(), Cause> {
    let to = resolve(wave, &operation.address, addresses)?;
    let outside = wave.exec() & !(to.global | to.lds | to.private);
    let (vectors, access) = (&mut wave.vectors[..], operation.access);
    if to.global != 0 && !contiguous(global, vectors, access, addresses, to.global)? {
        perform(global, vectors, access, addresses, to.global)?;
    }
    if to.private != 0 {
        let private = &mut Private(&mut wave.private);
        if !uniform(
            private,
            &mut wave.selection,
            vectors,
            access,
            addresses,
            to.private,
        )? {
            perform(private, vectors, access, addresses, to.private)?;
        }
    }
    if to.lds != 0 {
        perform(&mut Lds(lds), vectors, access, addresses, to.lds)?;
        if let Some((distance, access)) = operation.second {
            addresses
                .iter_mut()
                .for_each(|address| *address = address.wrapping_add_signed(distance.into()));
            perform(&mut Lds(lds), vectors, access, addresses, to.lds)?;
        }
    }
    if outside != 0 {
        // An empty LDS behaves as the space outside a buffer does.
        perform(&mut Lds(&mut []), vectors, access, addresses, outside)?;
    }
    Ok(())
}

/// Moves a word for each lane of a whole wave in one copy, if they lie side by side.
#[inline(always)]
fn contiguous(
    global: &mut Global,
    vectors: &mut [Lanes],
    access: Access,
    addresses: &Addresses,
    active: u64,
) -> Result<bool, Cause> {
    let (Access::Load { register, words: 1 } | Access::Store { register, words: 1 }) = access
    else {
        return Ok(false);
    };
    let count = active.trailing_ones() as usize;
    if active != u64::MAX && active != u32::MAX.into() {
        return Ok(false);
    }
    let mut gaps = 0;
    for lane in 0..count {
        gaps |= addresses[lane].wrapping_sub(4 * lane as u64) ^ addresses[0];
    }
    if gaps != 0 {
        return Ok(false);
    }
    for (half, first) in vectors[usize::from(register)][..count]
        .as_chunks_mut::<32>()
        .0
        .iter_mut()
        .zip([0, 32])
    {
        match access {
            Access::Load { .. } => *half = global.read(addresses[first])?,
            _ => global.write(addresses[first], *half)?,
        }
    }
    Ok(true)
}

/// Moves whole registers, if all lanes use the same place on their stacks.
#[inline(always)]
fn uniform(
    private: &mut Private,
    selection: &mut Selection,
    vectors: &mut [Lanes],
    access: Access,
    addresses: &Addresses,
    active: u64,
) -> Result<bool, Cause> {
    let (Access::Load { register, words } | Access::Store { register, words }) = access else {
        return Ok(false);
    };
    let address = addresses[active.trailing_zeros() as usize];
    let mut differs = Lanes::default();
    for lane in 0..MAX_LANES {
        differs[lane] = u32::from(addresses[lane] as u32 != address as u32).wrapping_neg();
    }
    if differs.compress() & active != 0 || !address.is_multiple_of(4) {
        return Ok(false);
    }
    for (row, vector) in private
        .rows(address, words.into())?
        .iter_mut()
        .zip(&mut vectors[register.into()..])
    {
        match access {
            Access::Load { .. } => selection.copy(active, row, vector),
            _ => selection.copy(active, vector, row),
        }
    }
    Ok(true)
}

#[inline(never)]
fn perform(
    space: &mut impl Space,
    vectors: &mut [Lanes],
    access: Access,
    addresses: &Addresses,
    active: u64,
) -> Result<(), Cause> {
    match access {
        Access::Load { register, words } => match &mut vectors[register.into()..][..words.into()] {
            [a] => load(space, [a], addresses, active),
            [a, b] => load(space, [a, b], addresses, active),
            [a, b, c] => load(space, [a, b, c], addresses, active),
            [a, b, c, d] => load(space, [a, b, c, d], addresses, active),
            _ => Err(Cause::UnknownInstruction),
        },
        Access::Store { register, words } => match &vectors[register.into()..][..words.into()] {
            [a] => store(space, [a], addresses, active),
            [a, b] => store(space, [a, b], addresses, active),
            [a, b, c] => store(space, [a, b, c], addresses, active),
            [a, b, c, d] => store(space, [a, b, c, d], addresses, active),
            _ => Err(Cause::UnknownInstruction),
        },
        Access::LoadPart {
            register,
            bytes,
            signed,
            field: Field { shift, bits },
        } => {
            let mask = (lanes::first(bits.into()) as u32) << shift;
            lanes::each(active).try_for_each(|lane| {
                let value = match (bytes, signed) {
                    (1, false) => space.load_byte(lane, addresses[lane])?.into(),
                    (1, true) => space.load_byte(lane, addresses[lane])? as i8 as u32,
                    (_, false) => space.load_short(lane, addresses[lane])?.into(),
                    (_, true) => space.load_short(lane, addresses[lane])? as i16 as u32,
                };
                let word = &mut vectors[usize::from(register)][lane];
                *word = *word & !mask | value << shift & mask;
                Ok(())
            })
        }
        Access::StorePart {
            register,
            bytes,
            high,
        } => lanes::each(active).try_for_each(|lane| {
            let value = vectors[usize::from(register)][lane] >> if high { 16 } else { 0 };
            match bytes {
                1 => space.store_byte(lane, addresses[lane], value as u8),
                _ => space.store_short(lane, addresses[lane], value as u16),
            }
        }),
        Access::Atomic {
            update,
            wide,
            operands,
            old,
        } => {
            let values = atomic(space, vectors, (update, wide, operands), addresses, active)?;
            for (register, lane) in old
                .into_iter()
                .flat_map(|old| lanes::each(active).map(move |lane| (old, lane)))
            {
                vectors[usize::from(register)][lane] = values[lane] as u32;
                if wide {
                    vectors[usize::from(register) + 1][lane] = (values[lane] >> 32) as u32;
                }
            }
            Ok(())
        }
    }
}

#[inline(always)]
fn load<const WORDS: usize>(
    space: &mut impl Space,
    mut registers: [&mut Lanes; WORDS],
    addresses: &Addresses,
    active: u64,
) -> Result<(), Cause> {
    lanes::try_each(
        active,
        #[inline(always)]
        |lane| {
            let words = space.load::<WORDS>(lane, addresses[lane])?;
            registers
                .iter_mut()
                .zip(words)
                .for_each(|(register, word)| register[lane] = word);
            Ok(())
        },
    )
}

#[inline(always)]
fn store<const WORDS: usize>(
    space: &mut impl Space,
    registers: [&Lanes; WORDS],
    addresses: &Addresses,
    active: u64,
) -> Result<(), Cause> {
    lanes::try_each(
        active,
        #[inline(always)]
        |lane| {
            let words = registers.map(|register| register[lane]);
            space.store(lane, addresses[lane], words)
        },
    )
}

/// Returns the value that each lane found. Neighbours with one address, as at a counter, share one update.
fn atomic<S: Space>(
    space: &mut S,
    vectors: &[Lanes],
    (update, wide, [first, second]): (Update, bool, [Vgpr; 2]),
    addresses: &Addresses,
    mut active: u64,
) -> Result<[u64; MAX_LANES], Cause> {
    let [first, second] = [first, second].map(|register| {
        let register = usize::from(register);
        (
            &vectors[register],
            if wide { &vectors[register + 1] } else { &ZERO },
        )
    });
    let operand = |(low, high): (&Lanes, &Lanes), lane: usize| {
        u64::from(low[lane]) | u64::from(high[lane]) << 32
    };
    let kept = if wide { u64::MAX } else { u32::MAX.into() };
    let mut found = [0; MAX_LANES];
    while let Some(leader) = lanes::each(active).next() {
        let joins =
            |&lane: &usize| lane == leader || (S::SHARED && addresses[lane] == addresses[leader]);
        let run = lanes::each(active)
            .take_while(joins)
            .fold(0, |run, lane| run | 1 << lane);
        space.update(
            leader,
            addresses[leader],
            wide,
            #[inline(always)]
            |old| {
                lanes::each(run).fold(old, |value, lane| {
                    found[lane] = value;
                    update(value, operand(first, lane), operand(second, lane)) & kept
                })
            },
        )?;
        active &= !run;
    }
    Ok(found)
}
