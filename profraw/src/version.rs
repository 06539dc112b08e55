//! The version word: a format's number, and flags for the kind of instrumentation.

use crate::Error;
use crate::formats::{FORMATS, Format, NEWEST, OLDEST};
use crate::layout::{Field, Layout};
use std::ops::RangeInclusive;

const IR_LEVEL: u64 = 1 << 56;
const CONTEXT_SENSITIVE: u64 = 1 << 57;
const BYTE_COUNTERS: u64 = 1 << 60;
const TEMPORAL: u64 = 1 << 63;

/// Which of clang's flags made the counters.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Instrumentation {
    /// `-fprofile-instr-generate`
    FrontEnd,
    /// `-fprofile-generate`
    Ir,
    /// `-fcs-profile-generate`
    ContextSensitive,
}

impl Instrumentation {
    /// Of the version word of any profile: an indexed one has the same flags.
    pub fn of_word(word: u64) -> Self {
        match (word & CONTEXT_SENSITIVE, word & IR_LEVEL) {
            (0, 0) => Self::FrontEnd,
            (0, _) => Self::Ir,
            _ => Self::ContextSensitive,
        }
    }
}

/// A version word of a format that we know.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Version(u64);

impl Version {
    /// The numbers of the versions that are read and written.
    pub const SUPPORTED: RangeInclusive<u32> = OLDEST.number..=NEWEST.number;
    /// The first number whose profiles have uniform counters.
    pub const FIRST_WITH_UNIFORM_COUNTERS: u32 = 11;
    /// What code that hipRTC or OpenCL compiles says, since no macro gives it its compiler's number.
    pub const CLAIMED_AT_RUN_TIME: u32 = 10;

    pub fn new(word: u64) -> Result<Self, Error> {
        match word as u32 {
            number if Self::SUPPORTED.contains(&number) => Ok(Self(word)),
            number => Err(Error::UnknownVersion(number)),
        }
    }

    /// The version of an AMD image with this word. Uniform counters show that one which says
    /// [`Self::CLAIMED_AT_RUN_TIME`] is of a later version.
    pub fn of_image(word: u64, has_uniform_counters: bool) -> Result<Self, Error> {
        let version = Self::new(word)?;
        match version.number() == Self::CLAIMED_AT_RUN_TIME && has_uniform_counters {
            true => version.with_number(Self::FIRST_WITH_UNIFORM_COUNTERS),
            false => Ok(version),
        }
    }

    /// The older number that code compiled at run time may really have, which nothing in it shows.
    pub fn older_lookalike(number: u32) -> Option<u32> {
        (number == Self::CLAIMED_AT_RUN_TIME).then_some(9)
    }

    /// The same kind of instrumentation in another version.
    pub fn with_number(self, number: u32) -> Result<Self, Error> {
        Self::new(self.0 - u64::from(self.number()) + u64::from(number))
    }

    pub fn word(self) -> u64 {
        self.0
    }

    pub fn number(self) -> u32 {
        self.0 as u32
    }

    pub fn is_ir_level(self) -> bool {
        self.0 & IR_LEVEL != 0
    }

    /// Whether both can go into one indexed profile. Context-sensitive counters join IR-level ones.
    pub fn can_mix_with(self, other: Self) -> bool {
        (self.0 ^ other.0) & !CONTEXT_SENSITIVE == 0
    }

    /// Whether MC/DC bitmaps keep their meaning when a profile is converted to that version.
    pub fn has_same_bitmaps_as(self, other: Self) -> bool {
        self.format().bitmaps_as_in == other.format().bitmaps_as_in
    }

    /// Who writes this version, as in `LLVM 19 to 22`.
    pub fn llvm_releases(self) -> &'static str {
        self.format().releases
    }

    /// Whether each counter is one byte that falls from 0xff to 0 when it is reached.
    pub fn has_byte_counters(self) -> bool {
        self.0 & BYTE_COUNTERS != 0
    }

    /// Whether each function's first counter is the time of its first call.
    pub fn is_temporal(self) -> bool {
        self.0 & TEMPORAL != 0
    }

    pub fn has_uniform_counters(self) -> bool {
        self.format().has_uniform_counters
    }

    pub fn counter_size(self) -> usize {
        if self.has_byte_counters() { 1 } else { 8 }
    }

    pub fn record_size(self) -> usize {
        self.layout().size
    }

    /// The members of a record, in the order that clang's `__profd_` variables have them.
    pub fn record_fields(self) -> &'static [Field] {
        self.layout().fields
    }

    pub(crate) fn has_virtual_tables(self) -> bool {
        self.format().has_virtual_tables
    }

    pub(crate) fn layout(self) -> &'static Layout {
        &self.format().record
    }

    fn format(self) -> &'static Format {
        &FORMATS[(self.number() - OLDEST.number) as usize]
    }
}
