//! The lines that give the order of a value's uses. That order sways the back end, so code that is to
//! come out as in a plain build must keep them. Each fails to load once its value gains or loses a use.

use super::function::Function;

pub(super) const USE_ORDER: &str = "uselistorder";

/// The value that such a line is about. It may be only the end of a constant.
fn subject(line: &str) -> Option<&str> {
    let (value, _) = line
        .trim_start()
        .strip_prefix(USE_ORDER)?
        .rsplit_once(", {")?;
    value.rsplit(' ').next()
}

/// Drops the lines about globals and constants, which a change to any function may make wrong.
pub(crate) fn with_local_use_orders(ir: &str) -> String {
    let is_kept = |line: &&str| {
        subject(line).is_none_or(|value| line.starts_with(' ') && value.starts_with('%'))
    };
    ir.split_inclusive('\n').filter(is_kept).collect()
}

impl Function {
    /// Its lines about the values that are `chosen`.
    pub(super) fn use_orders(&self, chosen: impl Fn(&str) -> bool) -> String {
        let lines = self.footer.split_inclusive('\n');
        lines
            .filter(|line| subject(line).is_some_and(&chosen))
            .collect()
    }

    /// Call before a change to its code.
    pub(crate) fn forget_use_orders(&mut self) {
        self.footer = "}\n".into();
    }
}
