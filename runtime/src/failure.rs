//! The runtime's one error type.

use std::fmt::{self, Display};

/// Why something could not be done, as words for the user.
#[derive(Debug, PartialEq, Eq)]
pub struct Failure(pub String);

pub type Result<T, E = Failure> = std::result::Result<T, E>;

impl Display for Failure {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str(&self.0)
    }
}

impl<E: std::error::Error> From<E> for Failure {
    fn from(error: E) -> Self {
        Self(error.to_string())
    }
}

/// A [`Failure`] from the arguments of `format!`.
macro_rules! failure {
    ($($text:tt)*) => { $crate::failure::Failure(format!($($text)*)) };
}
pub(crate) use failure;
