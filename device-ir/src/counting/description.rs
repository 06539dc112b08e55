//! A unit's cells, and the description by which the drain folds them into LLVM's counters.
//! [`spread`] defines its format.

use super::sites::Counter;
use crate::error::Error;
use crate::ir::{GLOBAL_MEMORY, Module, Symbol, Type, Value, Variable};
use crate::settings::Settings;
use gpu_pgo_contract::spread::{self, COPIES_VARIABLE, Contents, Header, OWNER_SIZE, Term};
use gpu_pgo_contract::vendor::Vendor;
use std::collections::HashMap;

const CELL_BYTES: u64 = 8;
/// An owner's two addresses, and the two relocations that fill them in.
const OWNER_BYTES: u64 = OWNER_SIZE as u64 + 48;
const TERM_BYTES: u64 = Term::SIZE as u64;
/// Each copy starts a cache line, so that no two share one.
const CELLS_PER_LINE: u32 = 16;

/// For the description and one copy. With the other copies, a unit stays under 64 MiB.
const MOST_DESCRIBED_BYTES: u64 = 44 << 20;
/// For all copies.
const MOST_COPIED_BYTES: u64 = 16 << 20;
/// The same where an image may hold many units.
const MOST_RELOCATABLE_COPIED_BYTES: u64 = 256 << 10;

/// It grows as each function is planned.
pub(super) struct Description {
    pub(super) contents: Contents,
    cells: u32,
    /// The arrays of counters that have terms, each with its uniform counters.
    owners: Vec<(Symbol, Option<Symbol>)>,
    owner_numbers: HashMap<Symbol, u32>,
    terms: Vec<Term>,
}

/// What the counting code needs to find its copy of the cells.
pub(super) struct Copies {
    /// A power of two.
    pub(super) count: u32,
    /// A copy starts every so many cells.
    pub(super) stride: u32,
    /// Whether each tally has two cells.
    pub(super) has_pairs: bool,
}

impl Description {
    pub(super) fn new(contents: Contents) -> Self {
        Self {
            contents,
            cells: 0,
            owners: Vec::new(),
            owner_numbers: HashMap::new(),
            terms: Vec::new(),
        }
    }

    /// Whether so many more increments or covers fit, even if no two of them share anything.
    pub(super) fn has_room_for(&self, sites: usize) -> bool {
        let taken = u64::from(self.cells) * CELL_BYTES
            + self.owners.len() as u64 * OWNER_BYTES
            + self.terms.len() as u64 * TERM_BYTES;
        taken + sites as u64 * (2 * CELL_BYTES + OWNER_BYTES + TERM_BYTES) <= MOST_DESCRIBED_BYTES
    }

    /// Takes the cells for one tally, or for one register of covers, and returns the first. With
    /// uniform counts they are two: for what whole waves count, and for the rest.
    pub(super) fn reserve_cells(&mut self) -> u32 {
        let first = self.cells;
        self.cells += match self.contents {
            Contents::Counts => 2,
            Contents::Totals | Contents::Bits => 1,
        };
        first
    }

    /// Skips a cell if need be, so that the next is even. A register of halves adds to two.
    pub(super) fn finish_pair(&mut self) {
        self.cells = self.cells.next_multiple_of(2);
    }

    /// Makes each count in `cell` worth `factor` to the counter. For a cover, `factor` is its bit.
    pub(super) fn add_term(&mut self, counter: Counter, cell: u32, factor: u32) {
        let owner = *self.owner_numbers.entry(counter.array).or_insert_with(|| {
            let uniform = counter
                .uniform_array
                .filter(|_| self.contents == Contents::Counts);
            self.owners.push((counter.array, uniform));
            self.owners.len() as u32 - 1
        });
        self.terms.push(Term {
            owner,
            index: counter.index,
            cell,
            factor,
        });
    }

    /// As many copies as the GPU can use, or as fit. Bits need one, since they are seldom written.
    fn copies(&self, settings: &Settings) -> Copies {
        let wanted = match settings.vendor {
            _ if self.contents == Contents::Bits => 1,
            Vendor::Amd => 32,
            Vendor::Nvidia => 256,
        };
        let most_bytes = match settings.relocatable {
            true => MOST_RELOCATABLE_COPIED_BYTES,
            false => MOST_COPIED_BYTES,
        };
        let stride = self.cells.next_multiple_of(CELLS_PER_LINE);
        let fitting = (most_bytes / (u64::from(stride) * CELL_BYTES)).clamp(1, wanted);
        let count = 1 << fitting.ilog2();
        Copies {
            count,
            stride,
            has_pairs: self.contents == Contents::Counts,
        }
    }

    /// Adds the copies of the cells, and the description, to the module. `None` if nothing counts
    /// in cells.
    pub(super) fn add_to(
        self,
        module: &mut Module,
        settings: &Settings,
    ) -> Result<Option<Copies>, Error> {
        if self.terms.is_empty() {
            return Ok(None);
        }
        let copies = self.copies(settings);
        let all_cells = u64::from(copies.stride) * u64::from(copies.count);
        let first_copy = module.set_variable(Variable::define(
            COPIES_VARIABLE,
            ["internal", "global"],
            GLOBAL_MEMORY,
            &Value::zero(Type::Int(64).array(all_cells)),
            &format!(", align {}", u64::from(CELLS_PER_LINE) * CELL_BYTES),
        )?);

        let header = Header {
            contents: self.contents,
            cells: self.cells,
            stride: copies.stride,
            copies: copies.count,
            owners: self.owners.len() as u32,
            terms: self.terms.len() as u32,
        };
        let pointer = Type::Pointer(0);
        let address = |symbol: Option<Symbol>| match symbol {
            Some(symbol) => module.variable(symbol).address.clone().cast(&pointer),
            None => Value::zero(pointer.clone()),
        };
        let owners = self.owners.iter();
        let owners: Vec<Value> = owners
            .flat_map(|&(counters, uniform)| [address(Some(counters)), address(uniform)])
            .collect();
        let fields = [
            Value::bytes(&header.encode()),
            first_copy.cast(&pointer),
            Value::array(&pointer, &owners),
            Value::bytes(&Vec::from_iter(self.terms.iter().flat_map(Term::encode))),
        ];
        let description = module.set_variable(Variable::define(
            "__gpu_pgo_description",
            ["internal", "constant"],
            GLOBAL_MEMORY,
            &Value::structure(&fields),
            &format!(", section \"{}\", align 8", spread::SECTION),
        )?);
        module.retain(&[description])?;
        Ok(Some(copies))
    }
}
