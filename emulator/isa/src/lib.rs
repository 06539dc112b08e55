//! Decodes and executes AMD GPU instructions.
