//! Counter modes, and the rewrite of device IR in the middle of a compile.
