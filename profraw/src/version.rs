use crate::Error;
use crate::layout::{self, Field, Layout};
use std::ops::RangeInclusive;

const IR_LEVEL: u64 = 1 << 56;
const CONTEXT_SENSITIVE: u64 = 1 << 57;
const BYTE_COUNTERS: u64 = 1 << 60;
const TEMPORAL: u64 = 1 << 63;

/// A version word of a format that we know: its number, and flags for the kind of instrumentation.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Version(u64);

impl Version {
    /// The numbers of the versions that are read and written.
    pub const SUPPORTED: RangeInclusive<u32> = 9..=11;

    pub fn new(word: u64) -> Result<Self, Error> {
        match word as u32 {
            number if Self::SUPPORTED.contains(&number) => Ok(Self(word)),
            number => Err(Error::UnknownVersion(number)),
        }
    }

    /// The version of an AMD image with this word. Code that hipRTC or OpenCL compiles cannot ask
    /// its compiler, and always says 10; uniform counters show that it is 11.
    pub fn of_image(word: u64, has_uniform_counters: bool) -> Result<Self, Error> {
        match Self::new(word)? {
            version if version.number() == 10 && has_uniform_counters => version.with_number(11),
            version => Ok(version),
        }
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

    pub fn is_context_sensitive(self) -> bool {
        self.0 & CONTEXT_SENSITIVE != 0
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
        self.number() >= 11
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
        self.number() >= 10
    }

    pub(crate) fn layout(self) -> &'static Layout {
        match self.number() {
            9 => &layout::VERSION_9,
            10 => &layout::VERSION_10,
            _ => &layout::VERSION_11,
        }
    }
}
