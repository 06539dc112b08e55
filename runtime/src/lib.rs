//! Collects device profiles from inside an instrumented program.
