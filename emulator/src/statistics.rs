//! What each GPU did, for `--stats`.

use std::fmt;
use std::fs::OpenOptions;
use std::io::Write;
use std::path::Path;
use std::sync::atomic::{AtomicU64, Ordering};

use crate::report;

#[derive(Default)]
pub struct Counter(AtomicU64);

impl Counter {
    pub fn add(&self, amount: u64) {
        self.0.fetch_add(amount, Ordering::Relaxed);
    }

    pub fn get(&self) -> u64 {
        self.0.load(Ordering::Relaxed)
    }
}

#[derive(Default)]
pub struct Statistics {
    pub queues: Counter,
    pub code_loads: Counter,
    pub kernels: Counter,
    pub wave_instructions: Counter,
    pub kernel_ns: Counter,
    pub copies: Counter,
    pub dma_bytes: Counter,
    pub copy_ns: Counter,
}

impl Statistics {
    pub fn by_name(&self) -> [(&'static str, u64); 8] {
        [
            ("queues", &self.queues),
            ("code_loads", &self.code_loads),
            ("kernels", &self.kernels),
            ("wave_instructions", &self.wave_instructions),
            ("kernel_ns", &self.kernel_ns),
            ("copies", &self.copies),
            ("dma_bytes", &self.dma_bytes),
            ("copy_ns", &self.copy_ns),
        ]
        .map(|(name, counter)| (name, counter.get()))
    }
}

impl fmt::Display for Statistics {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let counts = self
            .by_name()
            .map(|(name, count)| format!("{name}={count}"));
        f.write_str(&counts.join(" "))
    }
}

/// Uses one write, so that the lines of a process stay together.
pub fn append(path: &Path, text: &str) {
    let file = OpenOptions::new().append(true).create(true).open(path);
    if let Err(error) = file.and_then(|mut file| file.write_all(text.as_bytes())) {
        report::warn(format_args!("cannot write {}: {error}", path.display()));
    }
}
