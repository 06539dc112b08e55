//! LLVM's encoding of one function's coverage mapping. A report reads it, and the rewrite mends that of OpenMP code.

/// A line and a column, both counted from 1.
pub type Position = (u32, u32);

/// Zero, a counter, or a sum or difference of two terms.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Term {
    Zero,
    Counter(usize),
    /// With the index of the expression that holds the operands.
    Difference(usize),
    Sum(usize),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Kind {
    Code(Term),
    /// The space between two statements. It gives its count only to a line that starts inside it.
    Gap(Term),
    /// The use of a macro, with the file that holds the macro's regions.
    Expansion(u32),
    /// Its lines have no count, unless code starts on them.
    Skipped,
    /// The terms count how often the condition was true, and false.
    Branch([Term; 2]),
    /// Of MC/DC, with where its bits are and how many conditions it has.
    Decision([u64; 2]),
    /// A branch of a decision, with its own number and those of the two that follow it.
    Condition([Term; 2], [u64; 3]),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Region {
    /// An index into [`Mapping::files`]. Each use of a macro is a file of its own.
    pub file: u32,
    pub start: Position,
    pub end: Position,
    pub kind: Kind,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Mapping {
    /// Indices into the unit's list of files.
    pub files: Vec<u64>,
    pub expressions: Vec<[Term; 2]>,
    pub regions: Vec<Region>,
}

// A region starts with the term that counts it. If that is zero, the bits above it hold either the
// expansion flag and a file, or one of these kinds.
const EXPANSION: u64 = 4;
const KIND_SHIFT: u32 = 3;
const CODE: u64 = 0;
const SKIPPED: u64 = 2;
const BRANCH: u64 = 4;
const DECISION: u64 = 5;
const CONDITION: u64 = 6;
/// This bit of the end column makes a region of code a gap.
const GAP: u32 = 1 << 31;

impl Term {
    fn decode(number: u64) -> Self {
        let index = (number >> 2) as usize;
        match number & 3 {
            0 => Self::Zero,
            1 => Self::Counter(index),
            2 => Self::Difference(index),
            _ => Self::Sum(index),
        }
    }

    fn encode(self) -> u64 {
        let (index, tag) = match self {
            Self::Zero => (0, 0),
            Self::Counter(index) => (index, 1),
            Self::Difference(index) => (index, 2),
            Self::Sum(index) => (index, 3),
        };
        (index as u64) << 2 | tag
    }
}

/// Takes a number off the front. It is written in groups of seven bits.
pub(crate) fn take_number(rest: &mut &[u8]) -> Option<u64> {
    let last = rest.iter().take(10).position(|byte| byte & 0x80 == 0)?;
    let groups = rest.split_off(..=last)?.iter().rev();
    Some(groups.fold(0, |number, group| number << 7 | u64::from(group & 0x7f)))
}

/// What is left of a row of numbers.
struct Numbers<'a>(&'a [u8]);

impl Numbers<'_> {
    fn next(&mut self) -> Option<u64> {
        take_number(&mut self.0)
    }

    fn small(&mut self) -> Option<u32> {
        self.next()?.try_into().ok()
    }

    fn terms(&mut self) -> Option<[Term; 2]> {
        Some([self.next()?, self.next()?].map(Term::decode))
    }

    fn region(&mut self, file: u32, previous_line: u32) -> Option<Region> {
        let header = self.next()?;
        let kind = match (Term::decode(header), header >> KIND_SHIFT) {
            (Term::Zero, file) if header & EXPANSION != 0 => Kind::Expansion(file.try_into().ok()?),
            (Term::Zero, CODE) => Kind::Code(Term::Zero),
            (Term::Zero, SKIPPED) => Kind::Skipped,
            (Term::Zero, BRANCH) => Kind::Branch(self.terms()?),
            (Term::Zero, DECISION) => Kind::Decision([self.next()?, self.next()?]),
            (Term::Zero, CONDITION) => {
                Kind::Condition(self.terms()?, [self.next()?, self.next()?, self.next()?])
            }
            (Term::Zero, _) => return None,
            (term, _) => Kind::Code(term),
        };
        let start = (previous_line.checked_add(self.small()?)?, self.small()?);
        let (end_line, end_column) = (start.0.checked_add(self.small()?)?, self.small()?);
        Some(Region {
            file,
            start,
            end: (end_line, end_column & !GAP),
            kind: match kind {
                Kind::Code(term) if end_column & GAP != 0 => Kind::Gap(term),
                kind => kind,
            },
        })
    }
}

impl Region {
    fn encode(&self, previous_line: u32, numbers: &mut Vec<u64>) {
        let (header, arms, fields): (_, &[Term], &[u64]) = match &self.kind {
            Kind::Code(term) | Kind::Gap(term) => (term.encode(), &[], &[]),
            Kind::Expansion(file) => (u64::from(*file) << KIND_SHIFT | EXPANSION, &[], &[]),
            Kind::Skipped => (SKIPPED << KIND_SHIFT, &[], &[]),
            Kind::Branch(arms) => (BRANCH << KIND_SHIFT, arms, &[]),
            Kind::Decision(fields) => (DECISION << KIND_SHIFT, &[], fields),
            Kind::Condition(arms, fields) => (CONDITION << KIND_SHIFT, arms, fields),
        };
        numbers.push(header);
        numbers.extend(arms.iter().map(|arm| arm.encode()));
        numbers.extend(fields);
        let ((line, column), (end_line, end_column)) = (self.start, self.end);
        let gap = if let Kind::Gap(_) = self.kind { GAP } else { 0 };
        let lines = end_line.saturating_sub(line);
        numbers.extend([line - previous_line, column, lines, end_column | gap].map(u64::from));
    }
}

impl Mapping {
    /// `None` if the bytes are damaged, or have a kind of region that is not known.
    pub fn decode(bytes: &[u8]) -> Option<Self> {
        let (mut rest, mut mapping) = (Numbers(bytes), Self::default());
        let files = rest.small()?;
        for _ in 0..files {
            mapping.files.push(rest.next()?);
        }
        for _ in 0..rest.next()? {
            mapping.expressions.push(rest.terms()?);
        }
        for file in 0..files {
            let mut line = 0;
            for _ in 0..rest.next()? {
                let region = rest.region(file, line)?;
                line = region.start.0;
                mapping.regions.push(region);
            }
        }
        Some(mapping)
    }

    /// Regions are written in the order of their starts. Those that start together keep their order.
    pub fn encode(&self) -> Vec<u8> {
        let mut numbers = vec![self.files.len() as u64];
        numbers.extend(&self.files);
        numbers.push(self.expressions.len() as u64);
        numbers.extend(self.expressions.iter().flatten().map(|term| term.encode()));
        for file in 0..self.files.len() as u32 {
            let mut regions = Vec::from_iter(self.regions.iter().filter(|at| at.file == file));
            regions.sort_by_key(|region| region.start);
            numbers.push(regions.len() as u64);
            let mut line = 0;
            for region in regions {
                region.encode(line, &mut numbers);
                line = region.start.0;
            }
        }
        let mut bytes = Vec::new();
        for mut number in numbers {
            while number >= 0x80 {
                bytes.push(number as u8 | 0x80);
                number >>= 7;
            }
            bytes.push(number as u8);
        }
        bytes
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// What clang 22 wrote for a function of five lines with an early return.
    const EARLY_RETURN: &[u8] =
        b"\x01\x01\x01\x01\x05\x07\x01\x03\x19\x04\x02\x01\x01\x07\x00\x11 \x05\x02\x00\x07\x00\x11\
          \x05\x00\x12\x01\x85\x80\x80\x80\x08\x05\x01\x05\x00\x0D\x02\x00\x0E\x01\x83\x80\x80\x80\x08\
          \x02\x01\x03\x00\x0F";

    #[test]
    fn clangs_mapping_is_read_as_clang_lists_it_and_written_back() {
        let mapping = Mapping::decode(EARLY_RETURN).unwrap();
        assert_eq!(mapping.expressions, [[0, 1].map(Term::Counter)]);
        let region = |index: usize| {
            let region = mapping.regions[index];
            (region.start, region.end, region.kind)
        };
        let (taken, rest) = (Term::Counter(1), Term::Difference(0));
        assert_eq!(region(2), ((4, 7), (4, 17), Kind::Branch([taken, rest])));
        assert_eq!(region(5), ((5, 14), (6, 3), Kind::Gap(rest)));
        assert_eq!(mapping.encode(), EARLY_RETURN);
        let is_refused = |size| Mapping::decode(&EARLY_RETURN[..size]).is_none();
        assert!((0..EARLY_RETURN.len()).all(is_refused));
    }

    #[test]
    fn every_kind_of_region_comes_back() {
        let arms = [Term::Sum(300), Term::Zero];
        let kinds = [
            Kind::Code(Term::Zero),
            Kind::Gap(Term::Zero),
            Kind::Expansion(1),
            Kind::Skipped,
            Kind::Decision([3, 2]),
            Kind::Condition(arms, [1, 2, 0]),
        ];
        let regions = kinds.into_iter().zip(1..).map(|(kind, line)| Region {
            file: line / 4,
            start: (100 * line, 1),
            end: (100 * line + 1, 200),
            kind,
        });
        let mapping = Mapping {
            files: vec![1, 1],
            expressions: vec![arms],
            regions: regions.collect(),
        };
        assert_eq!(Mapping::decode(&mapping.encode()), Some(mapping));
    }
}
