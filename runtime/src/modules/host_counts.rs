//! A module's host counts, for a process that ends without LLVM's exit handler.
#![allow(unsafe_code)]

use gpu_pgo_contract::core_events::{HostCounts, SectionBound};
use gpu_pgo_profraw::{Section, Version, counters_of_each_function};
use std::ops::Range;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

pub struct Unwritten {
    functions: HostCounts,
    /// What the counters held when this process was forked. The parent writes those counts.
    inherited: Vec<u64>,
    /// A program that writes its own profile before `_exit` must not get it twice.
    pub has_been_written: bool,
}

impl Unwritten {
    /// # Safety
    /// The result must be dropped before the module of the functions is unloaded.
    pub unsafe fn new(functions: HostCounts) -> Self {
        Self {
            functions,
            inherited: Vec::new(),
            has_been_written: false,
        }
    }

    /// The counters have been set to zero.
    pub fn reset(&mut self) {
        (self.inherited, self.has_been_written) = (Vec::new(), false);
    }

    /// This process has just been forked.
    pub fn inherit(&mut self) {
        let counters = self.counters().unwrap_or_default().iter();
        self.inherited = counters.map(|counter| counter.load(Relaxed)).collect();
        self.has_been_written = false;
    }

    pub fn write(&mut self) {
        let Some(write_file) = self.functions.write_file.filter(|_| !self.has_been_written) else {
            return;
        };
        if let Some(counters) = self.counters().filter(|_| !self.inherited.is_empty()) {
            let mut counts = Vec::from_iter(counters.iter().map(|counter| counter.load(Relaxed)));
            subtract(
                &mut counts,
                &self.inherited,
                self.functions_with_entry_counters(),
            );
            for (counter, count) in counters.iter().zip(counts) {
                counter.store(count, Relaxed);
            }
        }
        // SAFETY: by the contract of `new` its module is loaded. It reports its own failures.
        unsafe { write_file() };
        self.has_been_written = true;
    }

    fn version_word(&self) -> Option<u64> {
        // SAFETY: by the contract of `new` its module is loaded, and it takes no argument.
        Some(unsafe { self.functions.get_version?() })
    }

    /// `None` where nothing may be subtracted: a byte says only that code has run, and in continuous
    /// mode the counters are the file.
    fn counters(&self) -> Option<&[AtomicU64]> {
        // SAFETY: by the contract of `new` its module is loaded, and it takes no argument.
        let is_continuous = unsafe { self.functions.is_continuous_mode_enabled?() } != 0;
        if is_continuous || Version::new(self.version_word()?).ok()?.has_byte_counters() {
            return None;
        }
        // SAFETY: the section holds aligned 64-bit counters, which other threads may be adding to.
        unsafe { self.section(self.functions.begin_counters?, self.functions.end_counters?) }
    }

    /// Each function's counters. Only the front end makes the first of them count the calls.
    fn functions_with_entry_counters(&self) -> Vec<Range<usize>> {
        let list = || {
            let version = Version::new(self.version_word()?).ok();
            // SAFETY: the section holds the records, which nothing writes to any more.
            let bytes: &[u8] =
                unsafe { self.section(self.functions.begin_data?, self.functions.end_data?) }?;
            let records = Section {
                address: bytes.as_ptr().addr() as u64,
                bytes: bytes.into(),
            };
            let counters = self.counters()?.as_ptr().addr() as u64;
            let version = version.filter(|version| !version.is_ir_level())?;
            Some(counters_of_each_function(version, &records, counters).collect())
        };
        list().unwrap_or_default()
    }

    /// # Safety
    /// The two functions must bound a section of this module that may be read as `T`s.
    unsafe fn section<T>(&self, begin: SectionBound, end: SectionBound) -> Option<&[T]> {
        // SAFETY: by the contract of `new` the module stays loaded for as long as `self` is borrowed.
        unsafe {
            let (begin, end) = (begin(), end());
            let count = end.addr().checked_sub(begin.addr())? / size_of::<T>();
            (count > 0).then(|| std::slice::from_raw_parts(begin.cast(), count))
        }
    }
}

/// Leaves the counts since the fork. A function that has counted since then without being called was
/// running at the fork, and keeps all its counts, as it would at `exit`. Coverage works some out as
/// the differences of others, which half a call would make negative.
fn subtract(counts: &mut [u64], inherited: &[u64], functions: Vec<Range<usize>>) {
    let mut parents = inherited.to_vec();
    for function in functions {
        if let (Some(now), Some(then)) = (
            counts.get(function.clone()),
            inherited.get(function.clone()),
        ) && now.first() == then.first()
            && now != then
        {
            parents[function].fill(0);
        }
    }
    for (count, parents) in counts.iter_mut().zip(parents) {
        *count = count.saturating_sub(parents);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_child_keeps_its_own_calls_and_the_one_that_it_was_forked_in() {
        let (idle, called, forked_in) = ([3, 1], [3, 1], [1, 0]);
        let inherited = [idle, called, forked_in].concat();
        let mut counts = [idle, [8, 3], [1, 1]].concat();
        subtract(&mut counts, &inherited, vec![0..2, 2..4, 4..6, 5..9]);
        assert_eq!(counts, [0, 0, 5, 2, 1, 1]);
    }
}
