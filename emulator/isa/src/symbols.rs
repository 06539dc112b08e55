//! Names a kernel for a fault message, from the ELF headers that the loader leaves in device memory.

use object::elf::{self, Dyn64, DynamicTag, FileHeader64, ProgramHeader64, Sym64};
use object::{LittleEndian as LE, Pod, pod};

use crate::memory::{DeviceMemory, Global};

const PAGE: u64 = 4096;
const MAX_IMAGE_SIZE: u64 = 1 << 30;
const MAX_NAME: usize = 4096;
const MAX_TAGS: usize = 256;

/// Copies of the structures that follow each other from `start`, up to the first that cannot be read.
fn entries<T: Pod>(global: &mut Global, start: u64) -> impl Iterator<Item = T> {
    let mut addresses = (start..u64::MAX).step_by(8);
    let mut words = vec![0; size_of::<T>().div_ceil(8)];
    std::iter::from_fn(move || {
        for word in &mut words {
            [*word] = global.read::<u64, 1>(addresses.next()?).ok()?;
        }
        Some(*pod::from_bytes(pod::bytes_of_slice(&words)).ok()?.0)
    })
}

/// A loaded code object. It has no section headers, and its addresses are relative to `base`.
pub struct Image {
    base: u64,
    size: u64,
    dynamic: u64,
}

impl Image {
    /// Searches down from `address` for the ELF header.
    pub fn around(global: &mut Global, address: u64) -> Option<Self> {
        let pages = (0..MAX_IMAGE_SIZE / PAGE)
            .map_while(|back| (address & !(PAGE - 1)).checked_sub(back * PAGE));
        let mut starts = pages.map_while(|page| Some((page, global.read::<u8, 4>(page).ok()?)));
        let (base, _) = starts.find(|&(_, start)| start == elf::ELFMAG)?;
        let header: FileHeader64<LE> = entries(global, base).next()?;
        let mut image = Self {
            base,
            size: 0,
            dynamic: 0,
        };
        let segments =
            entries::<ProgramHeader64<LE>>(global, base.checked_add(header.e_phoff.get(LE))?);
        for segment in segments.take(header.e_phnum.get(LE).into()) {
            let (start, size) = (segment.p_vaddr.get(LE), segment.p_memsz.get(LE));
            match segment.p_type.get(LE) {
                elf::PT_LOAD => image.size = image.size.max(start.checked_add(size)?),
                elf::PT_DYNAMIC => image.dynamic = start,
                _ => {}
            }
        }
        image.offset_of(address).map(|_| image)
    }

    pub fn offset_of(&self, address: u64) -> Option<u64> {
        address
            .checked_sub(self.base)
            .filter(|&offset| offset < self.size)
    }

    pub fn kernel_name(&self, global: &mut Global, descriptor: u64) -> Option<String> {
        let offset = self.offset_of(descriptor)?;
        let symbols = self.table(global, elf::DT_SYMTAB)?;
        let strings = self.table(global, elf::DT_STRTAB)?;
        // Linkers put the strings after the symbols, and nothing else says how many symbols there are.
        let count = strings.checked_sub(symbols)? as usize / size_of::<Sym64<LE>>();
        let symbol = entries::<Sym64<LE>>(global, symbols)
            .take(count)
            .find(|symbol| symbol.st_value.get(LE) == offset && symbol.st_size.get(LE) != 0)?;
        let start = strings.checked_add(symbol.st_name.get(LE).into())?;
        let bytes = (start..u64::MAX)
            .take(MAX_NAME)
            .map_while(|at| global.read::<u8, 1>(at).ok());
        let name: Vec<u8> = bytes.flatten().take_while(|&byte| byte != 0).collect();
        Some(String::from_utf8_lossy(name.strip_suffix(b".kd")?).into_owned())
    }

    /// The device address of the table that a tag of the dynamic segment points to.
    fn table(&self, global: &mut Global, tag: DynamicTag) -> Option<u64> {
        let entry = entries::<Dyn64<LE>>(global, self.base.checked_add(self.dynamic)?)
            .take(MAX_TAGS)
            .take_while(|entry| entry.d_tag.get(LE) != elf::DT_NULL)
            .find(|entry| entry.d_tag.get(LE) == tag)?;
        self.base.checked_add(entry.d_val.get(LE))
    }
}

/// The symbol of the kernel whose descriptor is at `kernel_object`, if a loaded code object has one.
pub fn kernel_name(kernel_object: u64, memory: &dyn DeviceMemory) -> Option<String> {
    let global = &mut Global::new(memory);
    Image::around(global, kernel_object)?.kernel_name(global, kernel_object)
}
