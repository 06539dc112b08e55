use crate::Version;
use std::fmt;

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Error {
    NotAProfile,
    UnknownVersion(u32),
    /// Names the part in which the bytes end.
    CutShort(&'static str),
    /// Says what is wrong.
    Malformed(&'static str),
    /// Two profiles are not of the same code; names what differs.
    Mismatch(&'static str),
}

impl fmt::Display for Error {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::NotAProfile => formatter.write_str("not a 64-bit little-endian raw profile"),
            Self::UnknownVersion(number) => write!(
                formatter,
                "raw profile version {number} is not supported, only {} to {}",
                Version::SUPPORTED.start(),
                Version::SUPPORTED.end()
            ),
            Self::CutShort(part) => write!(formatter, "the profile is cut short in its {part}"),
            Self::Malformed(fault) => write!(formatter, "the profile has {fault}"),
            Self::Mismatch(part) => {
                write!(
                    formatter,
                    "the profile is of other code (its {part} differ)"
                )
            }
        }
    }
}

impl std::error::Error for Error {}
