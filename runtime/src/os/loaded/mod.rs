//! The executable and the shared libraries that the process has loaded.

pub mod callers;

use libc::{Elf64_Phdr, Elf64_Sym, dl_phdr_info};
use libloading::os::unix::Library;
use std::ffi::{CStr, OsStr, c_char, c_int, c_void};
use std::ops::Range;
use std::os::unix::ffi::OsStrExt;
use std::sync::atomic::{AtomicUsize, Ordering};

const DT_NEEDED: u64 = 1;
const DT_PLTRELSZ: u64 = 2;
const DT_STRTAB: u64 = 5;
const DT_SYMTAB: u64 = 6;
const DT_RELA: u64 = 7;
const DT_RELASZ: u64 = 8;
const DT_JMPREL: u64 = 23;
const DT_RELACOUNT: u64 = 0x6fff_fff9;
const NT_GNU_BUILD_ID: usize = 3;

/// `GLOB_DAT` and `JUMP_SLOT`: the relocations that fill a slot with an imported function.
#[cfg(target_arch = "x86_64")]
const IMPORT_RELOCATIONS: [u32; 2] = [6, 7];
#[cfg(target_arch = "aarch64")]
const IMPORT_RELOCATIONS: [u32; 2] = [1025, 1026];

/// Valid during a visit, for which the dynamic loader keeps the object mapped.
struct Object<'a> {
    base: usize,
    path: &'a [u8],
    segments: &'a [Elf64_Phdr],
}

fn for_each(mut visit: &mut dyn FnMut(&Object)) {
    unsafe extern "C" fn step(info: *mut dl_phdr_info, _size: usize, visit: *mut c_void) -> c_int {
        // SAFETY: the loader passes a valid description, and `visit` is the closure below.
        unsafe {
            let info = &*info;
            let name = if info.dlpi_name.is_null() {
                c""
            } else {
                CStr::from_ptr(info.dlpi_name)
            };
            (*visit.cast::<&mut dyn FnMut(&Object)>())(&Object {
                base: info.dlpi_addr as usize,
                path: name.to_bytes(),
                segments: std::slice::from_raw_parts(info.dlpi_phdr, info.dlpi_phnum.into()),
            });
        }
        0
    }
    // SAFETY: `step` gets the closure that it expects, which outlives the call.
    unsafe { libc::dl_iterate_phdr(Some(step), (&raw mut visit).cast()) };
}

impl Object<'_> {
    fn range(&self, segment: &Elf64_Phdr) -> Range<usize> {
        let start = self.base.wrapping_add(segment.p_vaddr as usize);
        start..start + segment.p_memsz as usize
    }

    fn segments_of(&self, kind: u32) -> impl Iterator<Item = &Elf64_Phdr> {
        self.segments
            .iter()
            .filter(move |segment| segment.p_type == kind)
    }

    fn extent(&self) -> Range<usize> {
        let loaded = self
            .segments_of(libc::PT_LOAD)
            .map(|segment| self.range(segment));
        loaded
            .reduce(|all, one| all.start.min(one.start)..all.end.max(one.end))
            .unwrap_or(0..0)
    }

    fn contents<T>(&self, range: Range<usize>) -> &[T] {
        // SAFETY: callers pass ranges that the object's own headers describe, which are mapped and
        // aligned for the plain integers that they are read as.
        unsafe { std::slice::from_raw_parts(range.start as *const T, range.len() / size_of::<T>()) }
    }

    fn build_id(&self) -> Option<Vec<u8>> {
        self.segments_of(libc::PT_NOTE).find_map(|segment| {
            let mut notes: &[u8] = self.contents(self.range(segment));
            let align = |size: usize| size.next_multiple_of(segment.p_align.max(4) as usize);
            loop {
                let header = notes.get(..12)?.as_chunks().0;
                let [name, size, kind] =
                    [0, 1, 2].map(|index| u32::from_ne_bytes(header[index]) as usize);
                let start = align(12 + name);
                if kind == NT_GNU_BUILD_ID && notes.get(12..12 + name)? == b"GNU\0" {
                    return notes.get(start..start + size).map(<[u8]>::to_vec);
                }
                notes = notes.get(align(start + size)..)?;
            }
        })
    }

    fn dynamic(&self, wanted: u64) -> impl Iterator<Item = usize> {
        let section = self
            .segments_of(libc::PT_DYNAMIC)
            .map(|segment| self.range(segment));
        let entries = section.flat_map(|range| self.contents::<[u64; 2]>(range));
        (entries.take_while(|[tag, _]| *tag != 0))
            .filter_map(move |&[tag, value]| (tag == wanted).then_some(value as usize))
    }

    /// The loader makes these addresses absolute only where the dynamic section is writable.
    fn dynamic_address(&self, tag: u64) -> Option<usize> {
        let value = self.dynamic(tag).next()?;
        Some(if value < self.base {
            self.base + value
        } else {
            value
        })
    }

    /// The relocations that name a symbol: `[offset, info, addend]`.
    fn symbol_relocations(&self) -> impl Iterator<Item = &[u64; 3]> {
        let table = |address, size| -> &[[u64; 3]] {
            let bounds = self.dynamic_address(address).zip(self.dynamic(size).next());
            bounds.map_or(&[], |(start, size)| self.contents(start..start + size))
        };
        let relative = self.dynamic(DT_RELACOUNT).next().unwrap_or(0);
        table(DT_RELA, DT_RELASZ)
            .iter()
            .skip(relative)
            .chain(table(DT_JMPREL, DT_PLTRELSZ))
    }

    fn file_name(&self) -> &[u8] {
        self.path
            .rsplit(|&byte| byte == b'/')
            .next()
            .unwrap_or_default()
    }

    /// Reads the names that the object's tables refer to.
    fn strings<'a>(&'a self) -> impl Fn(usize) -> &'a CStr {
        let table = self.dynamic_address(DT_STRTAB);
        move |offset| {
            // SAFETY: the object's tables give offsets of C strings in its string table.
            table.map_or(c"", |table| unsafe {
                CStr::from_ptr((table + offset) as *const c_char)
            })
        }
    }

    fn needs(&self, stem: &str) -> bool {
        let string = self.strings();
        self.dynamic(DT_NEEDED)
            .any(|needed| string(needed).to_bytes().starts_with(stem.as_bytes()))
    }

    /// Each imported name, with the address of its slot.
    fn imports(&self) -> impl Iterator<Item = (&CStr, usize)> {
        let (string, symbols) = (self.strings(), self.dynamic_address(DT_SYMTAB));
        self.symbol_relocations()
            .filter_map(move |&[offset, info, _]| {
                let symbols = symbols.filter(|_| IMPORT_RELOCATIONS.contains(&(info as u32)))?;
                // SAFETY: a relocation names an entry of the object's symbol table.
                let symbol = unsafe { &*(symbols as *const Elf64_Sym).add((info >> 32) as usize) };
                Some((
                    string(symbol.st_name as usize),
                    self.base.wrapping_add(offset as usize),
                ))
            })
    }

    fn fill_slot(&self, address: usize, function: usize) {
        // SAFETY: the slot is an aligned pointer in the object's offset table, which other threads
        // only read. Its page is made writable first if the loader has made it read-only.
        unsafe {
            let slot = AtomicUsize::from_ptr(address as *mut usize);
            let page_size = libc::sysconf(libc::_SC_PAGESIZE) as usize;
            let page = |address: usize| address & !(page_size - 1);
            let is_sealed = (self
                .segments_of(libc::PT_GNU_RELRO)
                .map(|segment| self.range(segment)))
            .any(|range| (page(range.start)..page(range.end)).contains(&address));
            let protect =
                |access| !is_sealed || libc::mprotect(page(address) as _, page_size, access) == 0;
            if slot.load(Ordering::Relaxed) != function
                && protect(libc::PROT_READ | libc::PROT_WRITE)
            {
                slot.store(function, Ordering::Release);
                protect(libc::PROT_READ);
            }
        }
    }
}

#[derive(Default)]
pub struct Description {
    pub is_executable: bool,
    pub extent: Range<usize>,
    pub build_id: Option<Vec<u8>>,
}

pub fn object_holding(address: usize) -> Option<Description> {
    let (mut found, mut is_executable) = (None, true);
    for_each(&mut |object| {
        let extent = object.extent();
        if extent.contains(&address) {
            found = Some(Description {
                is_executable,
                extent,
                build_id: object.build_id(),
            });
        }
        is_executable = false;
    });
    found
}

pub fn is_in_executable(address: usize) -> bool {
    object_holding(address).is_some_and(|object| object.is_executable)
}

fn path_of(stem: &str, address: Option<usize>) -> Option<Vec<u8>> {
    let mut found = None;
    for_each(&mut |object| {
        let is_wanted = match address {
            Some(address) => object.extent().contains(&address),
            None => object.file_name().starts_with(stem.as_bytes()),
        };
        if is_wanted && found.is_none() {
            found = Some(object.path.to_vec());
        }
    });
    found
}

pub fn is_loaded(stem: &str) -> bool {
    path_of(stem, None).is_some()
}

/// Opens the loaded library whose file name starts with `stem` (the one around `address`, if that
/// is given). It loads nothing and searches no path, so it is the copy that the program uses,
/// however privately. This takes the loader's lock, so the caller must hold none of ours.
pub fn library(stem: &str, address: Option<usize>) -> Option<Library> {
    let path = path_of(stem, address)?;
    let flags = libc::RTLD_LAZY | libc::RTLD_NOLOAD;
    // SAFETY: the library is loaded already, so no initialiser runs.
    unsafe { Library::open(Some(OsStr::from_bytes(&path)), flags) }.ok()
}

/// Declares a table of C functions, and `bind`, which looks them all up in a library.
macro_rules! functions {
    ($visibility:vis struct $table:ident { $($name:ident: fn($($argument:ty),*) $(-> $result:ty)?,)* }) => {
        #[allow(non_snake_case)]
        $visibility struct $table {
            $($visibility $name: unsafe extern "C" fn($($argument),*) $(-> $result)?,)*
        }

        impl $table {
            /// The library stays open, so that the functions outlive any `dlclose`.
            $visibility fn bind(library: libloading::os::unix::Library) -> $crate::Result<Self> {
                let library = std::mem::ManuallyDrop::new(library);
                let missing = |name| failure!("the GPU runtime has no function {name}");
                Ok(Self {$(
                    // SAFETY: the signature is the one in the library's header.
                    $name: *unsafe { library.get(concat!(stringify!($name), "\0").as_bytes()) }
                        .map_err(|_| missing(stringify!($name)))?,
                )*})
            }
        }
    };
}
pub(crate) use functions;
