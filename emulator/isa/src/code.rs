//! Decoded code, kept in straight-line blocks.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, PoisonError};

use crate::Cause;
use crate::decode::{MAX_WORDS, Target, decode};
use crate::instruction::{Control, Instruction, Operation, Scalar};
use crate::memory::Global;

/// The longest block. A wave gives up the thread only between blocks.
const MAX_INSTRUCTIONS: usize = 1024;

pub struct Block {
    pub start: u64,
    pub end: u64,
    pub instructions: Vec<Instruction>,
    /// Includes the instructions that do nothing, which were left out.
    pub length: u64,
    pub vector_registers: usize,
}

/// The words at `address`. Those past the end of a mapping, which a short instruction does not need, are missing.
pub fn fetch(global: &mut Global, address: u64) -> Result<([u32; MAX_WORDS], usize), Cause> {
    let mut words = [0; MAX_WORDS];
    for (index, word) in words.iter_mut().enumerate() {
        match global.read(address.wrapping_add(4 * index as u64)) {
            Ok([value]) => *word = value,
            Err(cause) if index == 0 => return Err(cause),
            Err(_) => return Ok((words, index)),
        }
    }
    Ok((words, MAX_WORDS))
}

impl Block {
    fn decode(target: Target, global: &mut Global, start: u64) -> Self {
        let mut block = Self {
            start,
            end: start,
            instructions: Vec::new(),
            length: 0,
            vector_registers: 0,
        };
        for _ in 0..MAX_INSTRUCTIONS {
            let address = block.end;
            let operation = block
                .next(target, global)
                .unwrap_or_else(|cause| Operation::Control(Control::Fault(cause)));
            let last = matches!(operation, Operation::Control(_));
            if !matches!(operation, Operation::Nothing) {
                block.instructions.push(Instruction { address, operation });
            }
            if last {
                return block;
            }
        }
        let onward = Control::Branch {
            flag: Scalar::Constant(0),
            when_set: false,
            target: block.end,
        };
        block.instructions.push(Instruction {
            address: block.end,
            operation: Operation::Control(onward),
        });
        block
    }

    fn next(&mut self, target: Target, global: &mut Global) -> Result<Operation, Cause> {
        let (words, available) = fetch(global, self.end)?;
        let decoded = decode(target, self.end, words);
        if decoded.words > available {
            return Err(Cause::BadAddress {
                address: self.end.wrapping_add(4 * available as u64),
                write: false,
            });
        }
        self.end = self.end.wrapping_add(4 * decoded.words as u64);
        self.length += 1;
        self.vector_registers = self.vector_registers.max(decoded.vector_registers);
        Ok(decoded.operation)
    }
}

/// The blocks of one GPU.
#[derive(Default)]
pub struct SharedCode(Mutex<HashMap<(Target, u64), Arc<Block>>>);

impl SharedCode {
    pub fn clear(&self) {
        self.0
            .lock()
            .unwrap_or_else(PoisonError::into_inner)
            .clear();
    }

    #[cold]
    fn block(&self, target: Target, global: &mut Global, address: u64) -> Arc<Block> {
        // Decoding under the lock keeps a block of replaced code from arriving after `clear`.
        let mut blocks = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        blocks
            .entry((target, address))
            .or_insert_with(|| Arc::new(Block::decode(target, global, address)))
            .clone()
    }
}

/// One dispatch's direct-mapped cache of blocks, which needs no lock.
pub struct Code<'a> {
    shared: &'a SharedCode,
    target: Target,
    slots: Box<[Option<Arc<Block>>; Code::SLOTS]>,
}

impl<'a> Code<'a> {
    const SLOTS: usize = 2048;

    pub fn new(shared: &'a SharedCode, target: Target) -> Self {
        Self {
            shared,
            target,
            slots: Box::new([const { None }; _]),
        }
    }

    #[inline(always)]
    pub fn block(&mut self, global: &mut Global, address: u64) -> &Block {
        let slot = &mut self.slots[address as usize / 4 % Self::SLOTS];
        slot.take_if(|block| block.start != address);
        slot.get_or_insert_with(|| self.shared.block(self.target, global, address))
    }
}
