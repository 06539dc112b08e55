//! Turns a typed closure into something that the executor can run, for one lane or for a whole wave.

use std::marker::PhantomData;
use std::sync::Arc;

use super::{Half, Type, Value};
use crate::lanes::Lanes;
use crate::simd;

pub const MAX_SOURCES: usize = 4;

/// The low and high words of each source, in every lane.
pub struct Sources<'a> {
    pub low: [&'a Lanes; MAX_SOURCES],
    pub high: [&'a Lanes; MAX_SOURCES],
}

#[derive(Default)]
pub struct Results {
    pub low: Lanes,
    pub high: Lanes,
    /// All ones or zero.
    pub flag: Lanes,
}

/// The types of an instruction's operands, and the function between them.
#[derive(Clone)]
pub struct Formula {
    pub sources: &'static [Type],
    pub result: Option<Type>,
    /// Whether it also yields a flag: a comparison's verdict, or a carry.
    pub flag: bool,
    function: Arc<dyn Evaluate>,
}

impl Formula {
    #[inline(always)]
    pub fn evaluate(&self, sources: &[u64; MAX_SOURCES]) -> (u64, bool) {
        self.function.one(sources)
    }

    /// Computes at least the `active` lanes.
    #[inline(always)]
    pub fn evaluate_lanes(&self, sources: &Sources, active: u64, results: &mut Results) {
        if active.is_power_of_two() || !self.function.all(sources, active, results) {
            self.lane_by_lane(sources, active, results);
        }
    }

    fn lane_by_lane(&self, sources: &Sources, active: u64, results: &mut Results) {
        for lane in crate::lanes::each(active) {
            results.set(lane, self.function.one(&sources.lane(lane)));
        }
    }
}

impl Sources<'_> {
    #[inline(always)]
    fn lane(&self, lane: usize) -> [u64; MAX_SOURCES] {
        let source =
            |at: usize| u64::from(self.low[at][lane]) | u64::from(self.high[at][lane]) << 32;
        [source(0), source(1), source(2), source(3)]
    }
}

impl Results {
    fn set(&mut self, lane: usize, (value, flag): (u64, bool)) {
        self.low[lane] = value as u32;
        self.high[lane] = (value >> 32) as u32;
        self.flag[lane] = u32::from(flag).wrapping_neg();
    }
}

/// A formula that kernels spend their time in. It is compiled a second time, into vector instructions.
pub fn fast<F: Function<Arguments>, Arguments: 'static>(function: F) -> Formula {
    formula::<F, Arguments, true>(function)
}

/// A formula that is evaluated one lane at a time.
pub fn plain<F: Function<Arguments>, Arguments: 'static>(function: F) -> Formula {
    formula::<F, Arguments, false>(function)
}

fn formula<F: Function<Arguments>, Arguments: 'static, const FAST: bool>(function: F) -> Formula {
    Formula {
        sources: F::SOURCES,
        result: F::Output::VALUE,
        flag: F::Output::FLAG,
        function: Arc::new(Compiled::<F, Arguments, FAST>(function, PhantomData)),
    }
}

trait Evaluate: Send + Sync {
    fn one(&self, sources: &[u64; MAX_SOURCES]) -> (u64, bool);
    /// False if there is no vectorised form, or the CPU cannot run it.
    fn all(&self, sources: &Sources, active: u64, results: &mut Results) -> bool;
}

struct Compiled<F, Arguments, const FAST: bool>(F, PhantomData<fn(Arguments)>);

impl<F: Function<Arguments>, Arguments, const FAST: bool> Evaluate
    for Compiled<F, Arguments, FAST>
{
    fn one(&self, sources: &[u64; MAX_SOURCES]) -> (u64, bool) {
        self.0.call(sources).split()
    }

    fn all(&self, sources: &Sources, active: u64, results: &mut Results) -> bool {
        // 16-bit floats are converted by calls, which nothing would vectorise.
        let vectorises = const { FAST && !matches!(F::SOURCES[0], Half::TYPE) };
        vectorises
            && simd::try_vectorised(
                results,
                #[inline(always)]
                |results| {
                    let sources = Sources {
                        low: sources.low,
                        high: sources.high,
                    };
                    let function = self.0;
                    let halves = if active >> 32 == 0 { 1 } else { 2 };
                    for lane in 0..32 * halves {
                        let (value, flag) = function.call(&sources.lane(lane)).split();
                        if let Some(result) = F::Output::VALUE {
                            results.low[lane] = value as u32;
                            if result.is_wide() {
                                results.high[lane] = (value >> 32) as u32;
                            }
                        }
                        if F::Output::FLAG {
                            results.flag[lane] = u32::from(flag).wrapping_neg();
                        }
                    }
                },
            )
    }
}

/// What a closure may return: a value, a flag, or both.
pub trait Output {
    const VALUE: Option<Type>;
    const FLAG: bool;
    fn split(self) -> (u64, bool);
}

impl<T: Value> Output for T {
    const VALUE: Option<Type> = if Self::FLAG { None } else { Some(T::TYPE) };
    const FLAG: bool = T::TYPE.bits == 1;

    #[inline(always)]
    fn split(self) -> (u64, bool) {
        (self.pack(), self.pack() != 0)
    }
}

impl<T: Value> Output for (T, bool) {
    const VALUE: Option<Type> = Some(T::TYPE);
    const FLAG: bool = true;

    #[inline(always)]
    fn split(self) -> (u64, bool) {
        (self.0.pack(), self.1)
    }
}

/// A closure over one to four values.
pub trait Function<Arguments>: Copy + Send + Sync + 'static {
    const SOURCES: &'static [Type];
    type Output: Output;
    fn call(&self, sources: &[u64; MAX_SOURCES]) -> Self::Output;
}

macro_rules! function {
    ($($argument:ident $index:literal),*) => {
        impl<F, R: Output, $($argument: Value),*> Function<($($argument,)*)> for F
        where
            F: Fn($($argument),*) -> R + Copy + Send + Sync + 'static,
        {
            const SOURCES: &'static [Type] = &[$($argument::TYPE),*];
            type Output = R;

            #[inline(always)]
            fn call(&self, sources: &[u64; MAX_SOURCES]) -> R {
                self($($argument::unpack(sources[$index])),*)
            }
        }
    };
}

function!(A 0);
function!(A 0, B 1);
function!(A 0, B 1, C 2);
function!(A 0, B 1, C 2, D 3);
