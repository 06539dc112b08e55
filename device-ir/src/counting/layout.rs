//! The cells that a unit counts in, and the description from which the drain folds them back.
//! [`spread`] defines its format.

use super::sites::Counter;
use crate::Error;
use crate::ir::{GLOBAL_MEMORY, Module, Symbol, Type, Value, Variable};
use gpu_pgo_contract::spread::{self, COPIES_VARIABLE, Contents, Header, OWNER_SIZE, Term};
use std::collections::HashMap;

/// Two pointers, and the two relocations that fill them.
const OWNER_BYTES: u64 = OWNER_SIZE as u64 + 48;
/// Copies never share a cache line.
const CELLS_PER_LINE: u32 = 16;

pub(super) struct Layout {
    pub(super) contents: Contents,
    cells: u32,
    owners: Vec<(Symbol, Option<Symbol>)>,
    owner_numbers: HashMap<Symbol, u32>,
    terms: Vec<Term>,
}

/// What the counting code needs to find a cell.
pub(super) struct Placement {
    pub(super) copies: u32,
    pub(super) stride: u32,
}

impl Layout {
    pub(super) fn new(contents: Contents) -> Self {
        Self {
            contents,
            cells: 0,
            owners: Vec::new(),
            owner_numbers: HashMap::new(),
            terms: Vec::new(),
        }
    }

    /// The device memory taken so far, with a single copy of the cells.
    pub(super) fn bytes(&self) -> u64 {
        u64::from(self.cells) * 8
            + self.owners.len() as u64 * OWNER_BYTES
            + (self.terms.len() * Term::SIZE) as u64
    }

    /// The most that so many increments can add to `bytes`.
    pub(super) fn worst_bytes(increments: usize) -> u64 {
        increments as u64 * (2 * 8 + OWNER_BYTES + Term::SIZE as u64)
    }

    /// Returns the first of the new cells.
    pub(super) fn reserve(&mut self, cells: usize) -> u32 {
        let first = self.cells;
        self.cells += cells as u32;
        first
    }

    /// Makes each count of the tally at `cell` worth `factor` to the counter. With bits, `factor` is the bit.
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

    /// Adds the cells to the module, in as many copies as fit, and their description.
    pub(super) fn place(
        self,
        module: &mut Module,
        most_copies: u32,
        most_bytes: u64,
    ) -> Result<Option<Placement>, Error> {
        if self.terms.is_empty() {
            return Ok(None);
        }
        let stride = self.cells.next_multiple_of(CELLS_PER_LINE);
        let fitting = (most_bytes / (u64::from(stride) * 8)).clamp(1, most_copies.into());
        let copies = 1 << fitting.ilog2();
        let storage = module.set_variable(Variable::define(
            COPIES_VARIABLE,
            ["internal", "global"],
            GLOBAL_MEMORY,
            &Value::zero(Type::Int(64).array(u64::from(stride) * u64::from(copies))),
            &format!(", align {}", CELLS_PER_LINE * 8),
        )?);

        let pointer = Type::Pointer(0);
        let address = |symbol: Option<Symbol>| match symbol {
            Some(symbol) => module.variable(symbol).address.clone().cast(&pointer),
            None => Value::zero(pointer.clone()),
        };
        let owners = self.owners.iter();
        let owners: Vec<Value> = owners
            .flat_map(|&(counters, uniform)| [address(Some(counters)), address(uniform)])
            .collect();
        let header = Header {
            contents: self.contents,
            cells: self.cells,
            stride,
            copies,
            owners: self.owners.len() as u32,
            terms: self.terms.len() as u32,
        };
        let terms = Vec::from_iter(self.terms.iter().flat_map(Term::encode));
        let fields = [
            Value::bytes(&header.encode()),
            storage.cast(&pointer),
            Value::array(&pointer, &owners),
            Value::bytes(&terms),
        ];
        let description = module.set_variable(Variable::define(
            "__gpu_pgo_description",
            ["internal", "constant"],
            GLOBAL_MEMORY,
            &Value::structure(&fields),
            &format!(", section \"{}\", align 8", spread::SECTION),
        )?);
        module.retain(&[description])?;
        Ok(Some(Placement { copies, stride }))
    }
}
