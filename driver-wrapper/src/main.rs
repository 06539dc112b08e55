//! Coverage and profile-guided optimisation for GPU code.

fn main() -> std::process::ExitCode {
    gpu_pgo::main()
}
