//! A stretch of source text.

/// Lines and columns, both from 1; the end is exclusive.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Span {
    pub(crate) start: (u32, u32),
    pub(crate) end: (u32, u32),
}

impl Span {
    pub(crate) fn lines(&self) -> std::ops::RangeInclusive<u32> {
        self.start.0..=self.end.0.max(self.start.0)
    }
}
