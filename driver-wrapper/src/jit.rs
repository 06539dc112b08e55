//! Instruments kernels that a program compiles while it runs.
