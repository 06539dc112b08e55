//! Coverage and profile-guided optimisation for GPU code.

fn main() {}
