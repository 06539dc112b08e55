//! Runs decoded instructions on a wave.

mod access;
mod address;
mod conversion;
mod cross_lane;
mod delivery;
mod matrix;
mod scalar;
mod spaces;
mod vector;

pub use address::SCRATCH_DESCRIPTOR;

use crate::chips::{Chip, Feature};
use crate::code::Code;
use crate::instruction::{Access, Control, Delivery, Operation, VectorMemory};
use crate::memory::Global;
use crate::wave::Wave;
use crate::{Cause, Supervisor, lanes, simd};

const POLLS_IN_A_TURN: u32 = 32;

/// Why a wave gave up the thread.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Stop {
    Preempted,
    /// It read shared memory afresh so often that it is probably waiting for a change.
    Polling,
    Sleep,
    Barrier,
    GlobalBarrier {
        waves: u32,
    },
    End,
}

/// What all waves of a dispatch share.
pub struct Machine<'a> {
    pub chip: &'static Chip,
    pub global: Global<'a>,
    pub supervisor: &'a dyn Supervisor,
    /// Wave instructions so far.
    pub executed: u64,
    pub atomic_updates: u64,
    polls: u32,
    workbench: vector::Workbench,
    addresses: address::Addresses,
}

impl<'a> Machine<'a> {
    pub fn new(chip: &'static Chip, global: Global<'a>, supervisor: &'a dyn Supervisor) -> Self {
        Self {
            chip,
            global,
            supervisor,
            executed: 0,
            atomic_updates: 0,
            polls: 0,
            workbench: Default::default(),
            addresses: [0; _],
        }
    }

    /// Runs about `turn` instructions at most. After an error, the wave's `pc` is the instruction at fault.
    pub fn run(
        &mut self,
        code: &mut Code,
        wave: &mut Wave,
        lds: &mut [u8],
        turn: u64,
    ) -> Result<Stop, Cause> {
        let mut stop = Ok(Stop::Preempted);
        let vectorised = simd::try_vectorised(
            self,
            #[inline(always)]
            |machine| stop = machine.interpret(code, wave, lds, turn),
        );
        if vectorised {
            stop
        } else {
            self.interpret(code, wave, lds, turn)
        }
    }

    #[inline(always)]
    fn interpret(
        &mut self,
        code: &mut Code,
        wave: &mut Wave,
        lds: &mut [u8],
        turn: u64,
    ) -> Result<Stop, Cause> {
        let limit = self.executed + turn;
        self.polls = 0;
        while self.executed < limit {
            if self.polls >= POLLS_IN_A_TURN {
                return Ok(Stop::Polling);
            }
            let block = code.block(&mut self.global, wave.pc);
            self.executed += block.length;
            wave.reserve_vectors(block.vector_registers);
            for instruction in &block.instructions {
                // Tests are predicted better than a jump through a table, so the common kinds come first.
                if let Operation::Vector(alu) = &instruction.operation {
                    self.workbench.single(wave, alu);
                } else if let Operation::Scalar(alu) = &instruction.operation {
                    scalar::alu(wave, alu);
                } else {
                    wave.pc = instruction.address;
                    if let Some(stop) = self.other(
                        wave,
                        lds,
                        std::hint::black_box(&instruction.operation),
                        block.end,
                    )? {
                        return Ok(stop);
                    }
                }
            }
        }
        Ok(Stop::Preempted)
    }

    #[inline(always)]
    fn other(
        &mut self,
        wave: &mut Wave,
        lds: &mut [u8],
        operation: &Operation,
        next: u64,
    ) -> Result<Option<Stop>, Cause> {
        match operation {
            Operation::Nothing | Operation::Scalar(_) | Operation::Vector(_) => {}
            Operation::Pair(pair) => self.workbench.pair(wave, pair),
            Operation::CrossLane(operation) => {
                cross_lane::execute(wave, operation, self.chip.has(Feature::PermuteWithinHalves))
            }
            Operation::Matrix(product) => matrix::multiply(wave, product),
            Operation::MatrixScales(sources) => matrix::load_scales(wave, sources),
            Operation::Conversion(operation) => conversion::convert(wave, operation),
            Operation::LoadAndDeliver(load, delivery) => {
                self.load_and_deliver(wave, lds, load, *delivery)?
            }
            Operation::ScalarMemory(access) => scalar::memory(wave, &mut self.global, access)?,
            Operation::VectorMemory(access) => {
                self.polls += u32::from(access.polls);
                if let Access::Atomic { .. } = access.access {
                    self.atomic_updates += u64::from(wave.exec().count_ones());
                }
                access::execute(wave, &mut self.global, lds, &mut self.addresses, access)?;
            }
            Operation::System(operation) => scalar::system(self, wave, operation)?,
            Operation::Control(control) => return transfer(wave, control, next),
        }
        Ok(None)
    }

    #[inline(never)]
    fn load_and_deliver(
        &mut self,
        wave: &mut Wave,
        lds: &mut [u8],
        load: &VectorMemory,
        delivery: Delivery,
    ) -> Result<(), Cause> {
        access::execute(wave, &mut self.global, lds, &mut self.addresses, load)?;
        delivery::deliver(wave, lds, load.access, delivery)
    }
}

#[inline(always)]
fn transfer(wave: &mut Wave, control: &Control, next: u64) -> Result<Option<Stop>, Cause> {
    let (pc, stop) = match *control {
        Control::Branch {
            flag,
            when_set,
            target,
        } => (
            if (wave.read(flag) & wave.all_lanes != 0) == when_set {
                target
            } else {
                next
            },
            None,
        ),
        Control::Jump { target, link } => {
            let target = wave.read(target);
            wave.write(link, next, true);
            (target, None)
        }
        Control::Barrier => (next, Some(Stop::Barrier)),
        Control::GlobalBarrier { waves } => {
            let others =
                wave.vectors[usize::from(waves)][lanes::each(wave.exec()).next().unwrap_or(0)];
            (
                next,
                Some(Stop::GlobalBarrier {
                    waves: others.saturating_add(1),
                }),
            )
        }
        Control::Sleep => (next, Some(Stop::Sleep)),
        Control::End => (next, Some(Stop::End)),
        Control::Fault(ref cause) => return Err(cause.clone()),
    };
    wave.pc = pc;
    Ok(stop)
}
