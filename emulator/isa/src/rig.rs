//! A GPU with no driver, for the tests, the benchmark and the fuzzer: its memory is a list of allocations,
//! and kernels are dispatched by hand.
#![allow(unsafe_code)]

use std::cell::Cell;
use std::collections::HashMap;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::SeqCst};
use std::sync::{Arc, Mutex};

use byteorder::{ByteOrder, LittleEndian};
use object::{Object, ObjectSegment, ObjectSymbol};

use crate::chips::{CHIPS, Chip};
use crate::{DeviceMemory, Dispatch, Fault, Outcome, Processor, Region, Supervisor, kernel_name};

const PAGE: u64 = 4096;
/// Allocations start this far apart, so that an overrun meets a hole.
const SPACING: u64 = 1 << 32;

#[derive(Clone)]
pub struct Buffer {
    pub address: u64,
    pub words: Arc<Vec<AtomicU64>>,
}

impl Buffer {
    pub fn read(&self) -> Vec<u64> {
        self.words.iter().map(|word| word.load(SeqCst)).collect()
    }

    pub fn write(&self, words: &[u64]) {
        self.words
            .iter()
            .zip(words)
            .for_each(|(word, &value)| word.store(value, SeqCst));
    }
}

pub struct Gpu {
    pub processor: Processor,
    buffers: Mutex<Vec<Option<Buffer>>>,
    generation: AtomicU64,
    pub cancel: AtomicBool,
    pub interrupts: Mutex<Vec<u32>>,
}

impl Gpu {
    pub fn new(chip: &'static Chip) -> Self {
        Self {
            processor: Processor::new(chip),
            buffers: Mutex::new(vec![None]),
            generation: AtomicU64::new(0),
            cancel: AtomicBool::new(false),
            interrupts: Mutex::default(),
        }
    }

    pub fn buffer(&self, words: &[u64]) -> Buffer {
        let mut buffers = self.buffers.lock().unwrap();
        let words = Arc::new(words.iter().copied().map(AtomicU64::new).collect());
        let buffer = Buffer {
            address: buffers.len() as u64 * SPACING,
            words,
        };
        buffers.push(Some(buffer.clone()));
        buffer
    }

    /// Room for `size` bytes, in whole pages.
    pub fn zeroed(&self, size: usize) -> Buffer {
        self.buffer(&vec![0; size.next_multiple_of(PAGE as usize) / 8])
    }

    pub fn free(&self, buffer: &Buffer) {
        self.buffers.lock().unwrap()[(buffer.address / SPACING) as usize] = None;
        self.generation.fetch_add(1, SeqCst);
    }

    /// Loads a sound code object, and returns the addresses of its symbols.
    pub fn load(&self, file: &[u8]) -> HashMap<String, u64> {
        let elf = object::File::parse(file).unwrap();
        let size = elf
            .segments()
            .map(|segment| segment.address() + segment.size())
            .max()
            .unwrap() as usize;
        let (buffer, mut image) = (self.zeroed(size), vec![0; size]);
        let mut put =
            |at: u64, data: &[u8]| image[at as usize..][..data.len()].copy_from_slice(data);
        elf.segments()
            .for_each(|segment| put(segment.address(), segment.data().unwrap()));
        for (at, relocation) in elf.dynamic_relocations().into_iter().flatten() {
            let symbol = match relocation.target() {
                object::RelocationTarget::Symbol(index) => {
                    elf.dynamic_symbols().find(|s| s.index() == index)
                }
                _ => None,
            };
            let base = buffer.address + symbol.map_or(0, |symbol| symbol.address());
            put(
                at,
                &base.wrapping_add_signed(relocation.addend()).to_le_bytes(),
            );
        }
        buffer.write(&words(&image));
        let symbols = elf
            .dynamic_symbols()
            .map(|s| (s.name().unwrap().to_owned(), buffer.address + s.address()));
        symbols.collect()
    }

    /// A descriptor for code that finds its arguments through `s[0:1]`, and its workgroup's index in `s2`.
    pub fn descriptor(&self, entry: u64, wave32: bool) -> u64 {
        const DENORMALS: u64 = 0xf << 16;
        const TWO_USER_REGISTERS_AND_GROUP_INDEX: u64 = 2 << 1 | 1 << 7;
        const ARGUMENTS_POINTER: u64 = 1 << 3;
        let descriptor = self.buffer(&[0; 8]);
        let offset = entry.wrapping_sub(descriptor.address);
        let resources = DENORMALS | TWO_USER_REGISTERS_AND_GROUP_INDEX << 32;
        descriptor.write(&[
            0,
            0,
            offset,
            0,
            0,
            0,
            resources,
            ARGUMENTS_POINTER | u64::from(wave32) << 10,
        ]);
        descriptor.address
    }

    /// A dispatch of `grid` work-items, in workgroups of `group`.
    pub fn prepare(
        &self,
        kernel_object: u64,
        grid: [u32; 3],
        group: [u16; 3],
        arguments: &[u64],
    ) -> Dispatch {
        let kernarg = self.zeroed(1);
        kernarg.write(arguments);
        Dispatch {
            workgroup_size: group,
            grid_size: grid,
            group_segment_size: 16 << 10,
            kernel_object,
            kernarg_address: kernarg.address,
            ..Dispatch::default()
        }
    }

    pub fn run(&self, dispatch: &Dispatch) -> Result<Outcome, Box<Fault>> {
        self.processor.dispatch(dispatch, self, self)
    }

    /// Runs a one-dimensional grid that must not fault.
    pub fn launch(&self, kernel_object: u64, grid: u32, group: u16, arguments: &[u64]) {
        let outcome =
            self.run(&self.prepare(kernel_object, [grid, 1, 1], [group, 1, 1], arguments));
        outcome.unwrap_or_else(|fault| panic!("{fault}"));
    }
}

impl DeviceMemory for Gpu {
    fn region(&self, address: u64) -> Option<Region> {
        let Buffer {
            address: start,
            words,
        } = self
            .buffers
            .lock()
            .unwrap()
            .get((address / SPACING) as usize)?
            .clone()?;
        let (size, host) = (8 * words.len() as u64, words.as_ptr().cast_mut().cast());
        // SAFETY: the region owns the words, atomics may be written through a shared pointer, and malloc aligns to 16.
        (address - start < size)
            .then(|| unsafe { Region::new(start, size, host, true, Some(words)) })
    }

    fn generation(&self) -> u64 {
        self.generation.load(SeqCst)
    }
}

impl Supervisor for Gpu {
    fn cancelled(&self) -> bool {
        self.cancel.load(SeqCst)
    }

    fn interrupt(&self, event_id: u32) {
        self.interrupts.lock().unwrap().push(event_id);
    }
}

/// Gives a kernel one turn.
#[derive(Default)]
struct Impatient(Cell<bool>);

impl Supervisor for Impatient {
    fn cancelled(&self) -> bool {
        self.0.replace(true)
    }

    fn interrupt(&self, _: u32) {}
}

/// Reads any bytes as a code object, and runs them as a kernel for one turn. The last byte picks the chip
/// and the size of a wave. `s[0:1]` points to a page of memory.
pub fn run_garbage(bytes: &[u8]) -> Option<Result<Outcome, Box<Fault>>> {
    let (&choice, code) = bytes.split_last()?;
    let gpu = Gpu::new(CHIPS[usize::from(choice / 2) % CHIPS.len()]);
    let image = gpu.buffer(&words(code));
    kernel_name(image.address + 64, &gpu);
    let kernel = gpu.descriptor(image.address, choice & 1 != 0);
    Some(gpu.processor.dispatch(
        &gpu.prepare(kernel, [50, 1, 1], [50, 1, 1], &[]),
        &gpu,
        &Impatient::default(),
    ))
}

/// The last word is filled up with zeros.
pub fn words(bytes: &[u8]) -> Vec<u64> {
    bytes
        .chunks(8)
        .map(|word| LittleEndian::read_uint(word, word.len()))
        .collect()
}

pub fn bytes(words: &[u64]) -> Vec<u8> {
    words.iter().flat_map(|word| word.to_le_bytes()).collect()
}
