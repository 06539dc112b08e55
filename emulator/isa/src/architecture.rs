use std::fmt;

/// An instruction set that the emulator executes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Architecture {
    /// CDNA 2 (MI200), with waves of 64 lanes.
    Gfx90a,
    /// RDNA 3 (RX 7900), with waves of 32 or 64 lanes.
    Gfx1100,
}

impl Architecture {
    pub const ALL: [Self; 2] = [Self::Gfx90a, Self::Gfx1100];

    /// LLVM's name for the processor.
    pub fn name(self) -> &'static str {
        match self {
            Self::Gfx90a => "gfx90a",
            Self::Gfx1100 => "gfx1100",
        }
    }

    pub fn from_name(name: &str) -> Option<Self> {
        Self::ALL.into_iter().find(|known| known.name() == name)
    }
}

impl fmt::Display for Architecture {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name())
    }
}
