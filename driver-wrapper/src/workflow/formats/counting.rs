//! The mark that the rewrite of device IR leaves in each unit: `gpu-pgo counters=fast sample=1`.

use std::fmt;

const START: &[u8] = b"gpu-pgo counters=";

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Counting {
    mode: String,
    /// One block in this many is counted.
    period: u32,
}

impl Counting {
    /// The sparsest way in which any unit of the code counts. Without a mark, clang's own code does.
    pub fn marked_in(code: &[u8]) -> Option<Self> {
        let parse = |start: usize| {
            let text = code[start + START.len()..code.len().min(start + 64)]
                .split(|&byte| byte == 0)
                .next()?;
            let (mode, period) = str::from_utf8(text).ok()?.split_once(" sample=")?;
            Some(Self {
                mode: mode.to_owned(),
                period: period.parse().ok()?,
            })
        };
        memchr::memmem::find_iter(code, START)
            .filter_map(parse)
            .max_by_key(|counting| counting.period)
    }

    pub fn is_sampled(&self) -> bool {
        self.period > 1
    }

    pub fn ignores_waves(&self) -> bool {
        self.mode == "hit"
    }
}

impl fmt::Display for Counting {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        match self.period {
            ..=1 => write!(formatter, "{} counters, not sampled", self.mode),
            period => write!(
                formatter,
                "{} counters, sampled in 1 block of {period}",
                self.mode
            ),
        }
    }
}
