//! The executable and the shared libraries that the process has loaded.

use libc::{Elf64_Phdr, dl_phdr_info};
use object::elf::{self, Dyn64, DynamicTag, FileHeader64, Rela64, RelocationType, Sym64};
use object::read::elf::NoteIterator;
use object::{NativeEndian, Pod};
use std::ffi::{CStr, c_char, c_int, c_void};
use std::ops::Range;

/// The relocations that fill a slot with an imported function.
#[cfg(target_arch = "x86_64")]
const IMPORT_RELOCATIONS: [RelocationType; 2] = [elf::R_X86_64_GLOB_DAT, elf::R_X86_64_JUMP_SLOT];
#[cfg(target_arch = "aarch64")]
const IMPORT_RELOCATIONS: [RelocationType; 2] = [elf::R_AARCH64_GLOB_DAT, elf::R_AARCH64_JUMP_SLOT];

/// One of them, lent for a visit during which the dynamic loader keeps it mapped.
pub struct Object<'a> {
    pub is_executable: bool,
    base: usize,
    path: &'a [u8],
    segments: &'a [Elf64_Phdr],
    /// How many objects the process has ever loaded.
    loads_so_far: u64,
}

/// Visits the executable, then each library in the order of loading, until `visit` gives a result.
/// Meanwhile no other thread can add or remove one, or visit them.
fn find<T>(visit: &mut dyn FnMut(&Object) -> Option<T>) -> Option<T> {
    let mut found = None;
    walk(&mut |object| {
        found = visit(object);
        found.is_some()
    });
    found
}

fn walk(visit: &mut dyn FnMut(&Object) -> bool) {
    struct Walk<'a> {
        visit: &'a mut dyn FnMut(&Object) -> bool,
        is_first: bool,
    }
    unsafe extern "C" fn step(info: *mut dl_phdr_info, _size: usize, walk: *mut c_void) -> c_int {
        // SAFETY: `walk` is the one below. The loader's description holds a C string or null, and
        // as many program headers as it says.
        unsafe {
            let (info, walk) = (&*info, &mut *walk.cast::<Walk>());
            let name = match info.dlpi_name.is_null() {
                true => c"",
                false => CStr::from_ptr(info.dlpi_name),
            };
            c_int::from((walk.visit)(&Object {
                is_executable: std::mem::take(&mut walk.is_first),
                base: info.dlpi_addr as usize,
                path: name.to_bytes(),
                segments: std::slice::from_raw_parts(info.dlpi_phdr, info.dlpi_phnum.into()),
                loads_so_far: info.dlpi_adds,
            }))
        }
    }
    let mut walk = Walk {
        visit,
        is_first: true,
    };
    // SAFETY: `step` gets the `Walk` that it expects, which outlives the call.
    unsafe { libc::dl_iterate_phdr(Some(step), (&raw mut walk).cast()) };
}

pub fn for_each(visit: &mut dyn FnMut(&Object)) {
    walk(&mut |object| {
        visit(object);
        false
    });
}

pub fn any(test: &dyn Fn(&Object) -> bool) -> bool {
    find(&mut |object| test(object).then_some(())).is_some()
}

pub(super) fn loads_so_far() -> u64 {
    find(&mut |object| Some(object.loads_so_far)).unwrap_or(0)
}

/// Visits the objects of these loads, and older ones in place of those that are gone again. Gives
/// false, and visits none, if there has been a later load.
pub(super) fn for_each_between(loads: Range<u64>, visit: &mut dyn FnMut(&Object)) -> bool {
    // The outer walk only holds the list still.
    let mut visit_newest = |first: &Object| {
        if first.loads_so_far != loads.end {
            return Some(false);
        }
        let mut left = 0;
        for_each(&mut |_| left += 1);
        for_each(&mut |object| {
            if left <= loads.end - loads.start {
                visit(object);
            }
            left -= 1;
        });
        Some(true)
    };
    find(&mut visit_newest) == Some(true)
}

/// Returns once the `dlopen` that another thread may be in has ended.
pub(super) fn wait_for_loader() {
    let mut unused = std::mem::MaybeUninit::uninit();
    // SAFETY: the address is only compared, and the answer is ours to write. The call takes the loader's lock.
    unsafe { libc::dladdr(wait_for_loader as *const c_void, unused.as_mut_ptr()) };
}

impl Object<'_> {
    /// Whether its file name starts with `stem`.
    pub fn is_named(&self, stem: &str) -> bool {
        self.file_name().starts_with(stem.as_bytes())
    }

    pub fn file_name(&self) -> &[u8] {
        let name = self.path.rsplit(|&byte| byte == b'/').next();
        name.unwrap_or_default()
    }

    /// The names of the libraries that it is linked with.
    pub fn needed(&self) -> impl Iterator<Item = &[u8]> {
        let strings = self.dynamic_address(elf::DT_STRTAB);
        // SAFETY: the value of `DT_NEEDED` is an offset into the string table.
        let name = move |offset| unsafe { self.string(strings, offset) }.to_bytes();
        self.dynamic(elf::DT_NEEDED).map(name)
    }

    /// Whether it imports a name that starts with `stem`.
    pub fn calls(&self, stem: &str) -> bool {
        (self.imports()).any(|(name, _)| name.to_bytes().starts_with(stem.as_bytes()))
    }

    pub fn holds(&self, address: usize) -> bool {
        self.extent().contains(&address)
    }

    /// Where a segment of this object lies.
    pub(super) fn range(&self, segment: &Elf64_Phdr) -> Range<usize> {
        let start = self.base.wrapping_add(segment.p_vaddr as usize);
        start..start + segment.p_memsz as usize
    }

    pub(super) fn segments_of(&self, kind: u32) -> impl Iterator<Item = &Elf64_Phdr> {
        self.segments
            .iter()
            .filter(move |segment| segment.p_type == kind)
    }

    pub fn extent(&self) -> Range<usize> {
        let loaded = self
            .segments_of(libc::PT_LOAD)
            .map(|segment| self.range(segment));
        loaded
            .reduce(|all, one| all.start.min(one.start)..all.end.max(one.end))
            .unwrap_or(0..0)
    }

    /// # Safety
    /// `range` must be a table that this object's headers describe, and that nobody is writing.
    unsafe fn table<Entry: Pod>(&self, range: Range<usize>) -> &[Entry] {
        // SAFETY: such a table is mapped for as long as the object is.
        let bytes = unsafe { std::slice::from_raw_parts(range.start as *const u8, range.len()) };
        let count = bytes.len() / size_of::<Entry>();
        object::slice_from_bytes(bytes, count).map_or(&[], |(entries, _)| entries)
    }

    /// # Safety
    /// `strings` must be this object's string table, and `offset` that of a name in it.
    unsafe fn string(&self, strings: Option<usize>, offset: usize) -> &CStr {
        // SAFETY: each name there is terminated, and mapped for as long as the object is.
        strings.map_or(c"", |start| unsafe {
            CStr::from_ptr((start + offset) as *const c_char)
        })
    }

    fn build_id(&self) -> Option<Vec<u8>> {
        self.segments_of(libc::PT_NOTE).find_map(|segment| {
            // SAFETY: the range is that of a note segment, which is read-only.
            let bytes = unsafe { self.table(self.range(segment)) };
            let notes = NoteIterator::<FileHeader64<_>>::new(NativeEndian, segment.p_align, bytes);
            let id = notes.ok()?.flatten().find(|note| {
                note.name() == elf::ELF_NOTE_GNU
                    && note.n_type(NativeEndian) == elf::NT_GNU_BUILD_ID
            });
            Some(id?.desc().to_vec())
        })
    }

    /// The values of the dynamic section's entries with this tag.
    fn dynamic(&self, wanted: DynamicTag) -> impl Iterator<Item = usize> {
        // SAFETY: the range is that of the dynamic segment, which the loader writes only before it
        // lists the object.
        let entries = |segment| unsafe { self.table::<Dyn64<NativeEndian>>(self.range(segment)) };
        (self.segments_of(libc::PT_DYNAMIC).flat_map(entries))
            .map(|entry| (entry.d_tag.get(NativeEndian), entry.d_val.get(NativeEndian)))
            .take_while(|&(tag, _)| tag != elf::DT_NULL)
            .filter_map(move |(tag, value)| (tag == wanted).then_some(value as usize))
    }

    /// glibc adds the object's base to these addresses in place. Where the dynamic section is
    /// read-only, as the vDSO's is, they stay offsets.
    fn dynamic_address(&self, tag: DynamicTag) -> Option<usize> {
        let value = self.dynamic(tag).next()?;
        Some(if value < self.base {
            self.base + value
        } else {
            value
        })
    }

    /// Leaves out the relative relocations, which come first, name no symbol and may be very many.
    fn symbol_relocations(&self) -> impl Iterator<Item = &Rela64<NativeEndian>> {
        let table = |address, size| -> &[Rela64<NativeEndian>] {
            let bounds = self.dynamic_address(address).zip(self.dynamic(size).next());
            // SAFETY: each pair of tags below bounds a table of relocations, which is read-only.
            bounds.map_or(&[], |(start, size)| unsafe {
                self.table(start..start + size)
            })
        };
        let relative = self.dynamic(elf::DT_RELACOUNT).next().unwrap_or(0);
        table(elf::DT_RELA, elf::DT_RELASZ)
            .iter()
            .skip(relative)
            .chain(table(elf::DT_JMPREL, elf::DT_PLTRELSZ))
    }

    /// Each name that it uses and does not define, with the address of its slot.
    pub(super) fn imports(&self) -> impl Iterator<Item = (&CStr, usize)> {
        let strings = self.dynamic_address(elf::DT_STRTAB);
        let symbols = self.dynamic_address(elf::DT_SYMTAB);
        self.symbol_relocations().filter_map(move |relocation| {
            let is_import = IMPORT_RELOCATIONS.contains(&relocation.r_type(NativeEndian, false));
            let symbols = symbols.filter(|_| is_import)? as *const Sym64<NativeEndian>;
            // SAFETY: a relocation gives an index into the object's symbol table, and a symbol an
            // offset into its string table.
            let name = unsafe {
                let symbol = &*symbols.add(relocation.r_sym(NativeEndian, false) as usize);
                if symbol.st_shndx.get(NativeEndian) != elf::SHN_UNDEF {
                    return None;
                }
                self.string(strings, symbol.st_name.get(NativeEndian) as usize)
            };
            let offset = relocation.r_offset.get(NativeEndian);
            Some((name, self.base.wrapping_add(offset as usize)))
        })
    }
}

/// What is kept of an [`Object`] after the visit.
#[derive(Default)]
pub struct Description {
    pub is_executable: bool,
    /// As the loader was given it. The executable has none.
    pub path: Vec<u8>,
    pub extent: Range<usize>,
    pub build_id: Option<Vec<u8>>,
}

impl Object<'_> {
    fn description(&self) -> Description {
        Description {
            is_executable: self.is_executable,
            path: self.path.to_vec(),
            extent: self.extent(),
            build_id: self.build_id(),
        }
    }
}

pub fn executable() -> Option<Description> {
    find(&mut |first| Some(first.description()))
}

pub fn object_holding(address: usize) -> Option<Description> {
    find(&mut |object| object.holds(address).then(|| object.description()))
}

pub fn is_in_executable(address: usize) -> bool {
    object_holding(address).is_some_and(|object| object.is_executable)
}

/// The path of the object around `address`, or without one, of the first whose name starts with `stem`.
pub(super) fn path_of(stem: &str, address: Option<usize>) -> Option<Vec<u8>> {
    find(&mut |object| {
        let is_wanted = match address {
            Some(address) => object.holds(address),
            None => object.is_named(stem),
        };
        is_wanted.then(|| object.path.to_vec())
    })
}

/// An address in each object whose name starts with `stem`.
pub fn addresses_of(stem: &str) -> Vec<usize> {
    let mut found = Vec::new();
    for_each(&mut |object| found.extend(object.is_named(stem).then(|| object.extent().start)));
    found
}

#[cfg(test)]
mod tests {
    use super::*;
    use object::Object as _;
    use object::read::elf::ElfFile64;

    #[test]
    fn the_executable_in_memory_is_as_its_file_says() {
        let bytes = std::fs::read("/proc/self/exe").unwrap();
        let file = ElfFile64::<NativeEndian>::parse(&*bytes).unwrap();
        let ours = object_holding((addresses_of as *const ()).addr()).unwrap();
        assert!(ours.is_executable);
        assert_eq!(ours.build_id.as_deref(), file.build_id().unwrap());

        let calls = |stem| any(&|object| object.is_executable && object.calls(stem));
        assert!(calls("dl_iterate_phdr") && !calls("cuInit"));
    }

    #[test]
    fn only_the_newest_objects_are_visited_and_none_after_a_later_load() {
        let mut all = Vec::new();
        for_each(&mut |object| all.push(object.base));
        let visited = |loads| {
            let mut bases = Vec::new();
            for_each_between(loads, &mut |object| bases.push(object.base)).then_some(bases)
        };
        let loads = loads_so_far();
        assert_eq!(visited(loads - 2..loads).unwrap(), all[all.len() - 2..]);
        assert_eq!(visited(0..loads), Some(all));
        assert_eq!(visited(0..loads - 1), None);
    }
}
