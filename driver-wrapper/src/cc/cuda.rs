//! Profiles for NVIDIA GPUs, whose flags clang's driver drops.
