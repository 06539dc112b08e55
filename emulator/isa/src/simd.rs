//! Runs lane loops with the CPU's vector instructions, which a portable build may not assume.
#![allow(unsafe_code)]

/// Runs `work` compiled for wide vectors and returns true, if the CPU has them.
///
/// `work` must be `#[inline(always)]`. What it writes is a parameter of its own, `target`, so that the compiler knows
/// that nothing else points there.
#[inline(always)]
pub fn try_vectorised<T>(target: &mut T, work: impl FnOnce(&mut T)) -> bool {
    #[cfg(target_arch = "x86_64")]
    {
        #[target_feature(enable = "avx2,fma,bmi1,popcnt")]
        #[inline(never)]
        fn run<T>(target: &mut T, work: impl FnOnce(&mut T)) {
            work(target);
        }

        use std::arch::is_x86_feature_detected as has;
        let available = has!("avx2") && has!("fma") && has!("bmi1") && has!("popcnt");
        if available {
            // SAFETY: the CPU has every feature that `run` enables.
            unsafe { run(target, work) };
        }
        available
    }
    #[cfg(not(target_arch = "x86_64"))]
    {
        work(target);
        true
    }
}
