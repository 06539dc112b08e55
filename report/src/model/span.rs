//! A stretch of source text.

/// Lines and columns, both from 1; the end is exclusive.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Span {
    pub(crate) start: (u32, u32),
    pub(crate) end: (u32, u32),
}

impl Span {
    pub(crate) fn of_line(line: u32) -> Self {
        Self {
            start: (line, 1),
            end: (line, u32::MAX),
        }
    }

    /// From the first start to the last end.
    pub(crate) fn around(spans: impl IntoIterator<Item = Self>) -> Option<Self> {
        spans.into_iter().reduce(|left, right| Self {
            start: left.start.min(right.start),
            end: left.end.max(right.end),
        })
    }

    pub(crate) fn holds(&self, position: (u32, u32)) -> bool {
        (self.start..self.end).contains(&position)
    }

    /// All but the first and the last.
    pub(crate) fn inner_lines(&self) -> std::ops::Range<u32> {
        let second = self.start.0.saturating_add(1);
        second..self.end.0.max(second)
    }

    pub(crate) fn lines(&self) -> std::ops::RangeInclusive<u32> {
        self.start.0..=self.end.0.max(self.start.0)
    }
}
