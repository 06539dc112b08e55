//! Names a kernel for a fault message, from the ELF headers that the loader leaves in device memory.

use crate::memory::{DeviceMemory, Global};

const PAGE: u64 = 4096;
const MAX_IMAGE_SIZE: u64 = 1 << 30;
const MAX_NAME: u64 = 4096;
const SYMBOL_SIZE: usize = 24;
const MAX_TAGS: u64 = 256;
const PT_LOAD: u32 = 1;
const PT_DYNAMIC: u32 = 2;
const DT_STRTAB: u64 = 5;
const DT_SYMTAB: u64 = 6;

/// A loaded code object. Its addresses are relative to `base`.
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
        let (base, _) = starts.find(|(_, start)| start == b"\x7fELF")?;
        let [table] = global.read::<u64, 1>(base + 32).ok()?;
        let [entry_size, count] = global.read::<u16, 2>(base + 54).ok()?.map(u64::from);
        let mut image = Self {
            base,
            size: 0,
            dynamic: 0,
        };
        for index in 0..count {
            let header = base.wrapping_add(table).wrapping_add(index * entry_size);
            let [kind, _, start, _, _, size] = global.read::<u64, 6>(header).ok()?;
            match kind as u32 {
                PT_LOAD => image.size = image.size.max(start.checked_add(size)?),
                PT_DYNAMIC => image.dynamic = start,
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
        let (symbols, strings) = (self.tag(global, DT_SYMTAB)?, self.tag(global, DT_STRTAB)?);
        // Linkers put the strings after the symbols, and nothing else says how many symbols there are.
        let entries = (symbols..strings.min(MAX_IMAGE_SIZE)).step_by(SYMBOL_SIZE);
        let mut entries =
            entries.map_while(|entry| global.read::<u64, 3>(self.base.wrapping_add(entry)).ok());
        let [name, ..] =
            entries.find(|&[_, value, size]| value == descriptor - self.base && size != 0)?;
        let start = self
            .base
            .wrapping_add(strings)
            .wrapping_add(u64::from(name as u32));
        let bytes =
            (0..MAX_NAME).map_while(|index| global.read::<u8, 1>(start.wrapping_add(index)).ok());
        let name: Vec<u8> = bytes.flatten().take_while(|&byte| byte != 0).collect();
        Some(String::from_utf8_lossy(name.strip_suffix(b".kd")?).into_owned())
    }

    fn tag(&self, global: &mut Global, wanted: u64) -> Option<u64> {
        let start = self.base.wrapping_add(self.dynamic);
        let tags = (0..MAX_TAGS)
            .map_while(|index| global.read::<u64, 2>(start.wrapping_add(16 * index)).ok());
        tags.take_while(|&[tag, _]| tag != 0)
            .find_map(|[tag, value]| (tag == wanted).then_some(value))
    }
}

/// The symbol of the kernel whose descriptor is at `kernel_object`, if a loaded code object has one.
pub fn kernel_name(kernel_object: u64, memory: &dyn DeviceMemory) -> Option<String> {
    let global = &mut Global::new(memory);
    Image::around(global, kernel_object)?.kernel_name(global, kernel_object)
}
