//! Rewrites instrumented device IR.
