//! The executables that HSA has loaded, their code objects and their symbols.

use super::abi::*;
use super::library::{Agent, checked, gather, gathered, info};
use crate::failure::{Result, failure};
use std::ffi::{CString, c_void};
use std::ops::Range;

/// Far above any mangled name or path.
const LONGEST_NAME: u32 = 1 << 24;

/// The way to HSA's executables. To have one is to know that they stay loaded.
pub struct Loader {
    hsa: &'static Hsa,
    list_executables: unsafe extern "C" fn(Visit, *mut c_void) -> Status,
    list_code_objects: unsafe extern "C" fn(Handle, VisitPart, *mut c_void) -> Status,
    code_object_info: GetInfo,
}

/// What HSA loads and destroys as a whole. It has a code object for each of its GPUs.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Executable(Handle);

impl Executable {
    /// # Safety
    /// The result may be compared freely, but be given to a [`Loader`] only if it is one of HSA's executables.
    pub unsafe fn from_raw(handle: Handle) -> Self {
        Self(handle)
    }
}

/// An executable in the moment after its freeze, when the files of its code objects are still in memory.
pub struct JustFrozen(Executable);

impl JustFrozen {
    /// # Safety
    /// `hsa_executable_freeze` must have succeeded on `handle`, and not return to the program while
    /// the result lives.
    pub unsafe fn new(handle: Handle) -> Self {
        Self(Executable(handle))
    }

    pub fn executable(&self) -> Executable {
        self.0
    }

    /// The ELF file of one of its code objects, unless that was read from disk.
    pub fn file_of(&self, object: &CodeObject) -> Option<&[u8]> {
        let start = std::ptr::with_exposed_provenance(object.storage.start);
        // SAFETY: HSA requires the program to keep the file in memory while it is being loaded, and
        // the freeze is the last step of that.
        let file = || unsafe { std::slice::from_raw_parts(start, object.storage.len()) };
        (object.executable == self.0 && !object.storage.is_empty()).then(file)
    }
}

/// One ELF file, as it is loaded on one GPU.
#[derive(Clone)]
pub struct CodeObject {
    handle: Handle,
    executable: Executable,
    agent: Agent,
    extent: Range<u64>,
    storage: Range<usize>,
}

pub struct Symbol {
    handle: Handle,
    pub name: Vec<u8>,
}

unsafe extern "C" fn gather_part(_: Handle, part: Handle, list: *mut c_void) -> Status {
    // SAFETY: `list` is passed on as it came.
    unsafe { gather(part, list) }
}

unsafe extern "C" fn gather_symbol(
    _: Handle,
    _: Handle,
    symbol: Handle,
    list: *mut c_void,
) -> Status {
    // SAFETY: `list` is passed on as it came.
    unsafe { gather(symbol, list) }
}

/// # Safety
/// `get` must take `handle`, whose object must exist. The attributes must be a u32 length, and the
/// text of that length.
unsafe fn text(
    function: &str,
    get: GetInfo,
    handle: Handle,
    attributes: [u32; 2],
) -> Result<Vec<u8>> {
    // SAFETY: by the contract, the first attribute is a u32.
    let length: u32 = unsafe { info(function, get, handle, attributes[0]) }?;
    if length > LONGEST_NAME {
        return Err(failure!("{function} gave a name of {length} bytes"));
    }
    // ROCm 6.3 writes no terminator after a name. There is room for one in case a release does.
    let mut text = vec![0u8; length as usize + 1];
    // SAFETY: the buffer has the length that was just given.
    checked(function, unsafe {
        get(handle, attributes[1], text.as_mut_ptr().cast())
    })?;
    text.truncate(
        text.iter()
            .position(|&byte| byte == 0)
            .unwrap_or(length as usize),
    );
    Ok(text)
}

impl Loader {
    /// # Safety
    /// While the result lives, HSA must not be shut down and no executable be destroyed. It must be given
    /// no executable, code object or symbol that was destroyed earlier.
    pub unsafe fn new(hsa: &'static Hsa) -> Result<Self> {
        let mut table = LoaderTable::default();
        let (size, place) = (size_of::<LoaderTable>(), (&raw mut table).cast());
        // SAFETY: at most `size` bytes are written. An older, shorter table leaves the rest null.
        let status = unsafe {
            (hsa.hsa_system_get_major_extension_table)(HSA_EXTENSION_AMD_LOADER, 1, size, place)
        };
        checked("hsa_system_get_major_extension_table", status)?;
        let complete = || {
            Some(Self {
                hsa,
                list_executables: table.hsa_ven_amd_loader_iterate_executables?,
                list_code_objects: table
                    .hsa_ven_amd_loader_executable_iterate_loaded_code_objects?,
                code_object_info: table.hsa_ven_amd_loader_loaded_code_object_get_info?,
            })
        };
        complete().ok_or_else(|| failure!("this HSA library is older than ROCm 5"))
    }

    pub fn hsa(&self) -> &'static Hsa {
        self.hsa
    }

    pub fn executables(&self) -> Result<Vec<Executable>> {
        // SAFETY: `gather` gets the list that it expects.
        let list = |list| unsafe { (self.list_executables)(gather, list) };
        let handles = gathered("hsa_ven_amd_loader_iterate_executables", list)?;
        Ok(handles.into_iter().map(Executable).collect())
    }

    /// Those on its GPUs. It has none until it is frozen, which is when their memory is filled.
    pub fn code_objects(&self, executable: Executable) -> Result<Vec<CodeObject>> {
        let get = self.hsa.hsa_executable_get_info;
        // SAFETY: `self` keeps the executable loaded, and its state is a u32.
        let state: u32 = unsafe {
            info(
                "hsa_executable_get_info",
                get,
                executable.0,
                HSA_EXECUTABLE_INFO_STATE,
            )
        }?;
        if state != HSA_EXECUTABLE_STATE_FROZEN {
            return Ok(Vec::new());
        }
        // SAFETY: `self` keeps the executable loaded, and `gather_part` gets the list that it expects.
        let list = |list| unsafe { (self.list_code_objects)(executable.0, gather_part, list) };
        let handles = gathered(
            "hsa_ven_amd_loader_executable_iterate_loaded_code_objects",
            list,
        )?;
        let objects = handles
            .into_iter()
            .map(|handle| self.code_object(executable, handle));
        objects.filter_map(Result::transpose).collect()
    }

    fn code_object(&self, executable: Executable, handle: Handle) -> Result<Option<CodeObject>> {
        const FUNCTION: &str = "hsa_ven_amd_loader_loaded_code_object_get_info";
        // SAFETY: `self` keeps the code object loaded, and these attributes are integers of at most 64 bits.
        let number =
            |attribute| unsafe { info::<u64>(FUNCTION, self.code_object_info, handle, attribute) };
        let kind = number(HSA_VEN_AMD_LOADER_LOADED_CODE_OBJECT_INFO_KIND)?;
        if kind != HSA_VEN_AMD_LOADER_LOADED_CODE_OBJECT_KIND_AGENT.into() {
            return Ok(None);
        }
        let base = number(HSA_VEN_AMD_LOADER_LOADED_CODE_OBJECT_INFO_LOAD_BASE)?;
        let size = number(HSA_VEN_AMD_LOADER_LOADED_CODE_OBJECT_INFO_LOAD_SIZE)?;
        // A code object that was read from a file may have neither.
        let [storage, storage_size] = [
            HSA_VEN_AMD_LOADER_LOADED_CODE_OBJECT_INFO_CODE_OBJECT_STORAGE_MEMORY_BASE,
            HSA_VEN_AMD_LOADER_LOADED_CODE_OBJECT_INFO_CODE_OBJECT_STORAGE_MEMORY_SIZE,
        ]
        .map(|attribute| number(attribute).unwrap_or(0) as usize);
        Ok(Some(CodeObject {
            handle,
            executable,
            agent: Agent(number(HSA_VEN_AMD_LOADER_LOADED_CODE_OBJECT_INFO_AGENT)?),
            extent: base..base.saturating_add(size),
            storage: storage..storage.saturating_add(storage_size),
        }))
    }

    /// Where it came from, for messages.
    pub fn uri(&self, object: &CodeObject) -> String {
        let attributes = [
            HSA_VEN_AMD_LOADER_LOADED_CODE_OBJECT_INFO_URI_LENGTH,
            HSA_VEN_AMD_LOADER_LOADED_CODE_OBJECT_INFO_URI,
        ];
        // SAFETY: `self` keeps the code object loaded, and the attributes are a length and its text.
        match unsafe { text("", self.code_object_info, object.handle, attributes) } {
            Ok(uri) if !uri.is_empty() => String::from_utf8_lossy(&uri).into(),
            _ => format!("at {:#x}", object.extent.start),
        }
    }

    /// The symbols of the executable on the code object's agent.
    pub fn symbols(&self, object: &CodeObject) -> Result<Vec<Symbol>> {
        let (executable, agent) = (object.executable.0, object.agent.0);
        let iterate = self.hsa.hsa_executable_iterate_agent_symbols;
        // SAFETY: `self` keeps the executable loaded, and `gather_symbol` gets the list that it expects.
        let list = |list| unsafe { iterate(executable, agent, gather_symbol, list) };
        let named = |handle| {
            let attributes = [
                HSA_EXECUTABLE_SYMBOL_INFO_NAME_LENGTH,
                HSA_EXECUTABLE_SYMBOL_INFO_NAME,
            ];
            let get = self.hsa.hsa_executable_symbol_get_info;
            // SAFETY: `self` keeps the symbol's executable loaded, and the attributes are a length and its text.
            let name = unsafe { text("hsa_executable_symbol_get_info", get, handle, attributes) }?;
            Ok(Symbol { handle, name })
        };
        gathered("hsa_executable_iterate_agent_symbols", list)?
            .into_iter()
            .map(named)
            .collect()
    }

    pub fn symbol(&self, object: &CodeObject, name: &str) -> Result<Option<Symbol>> {
        let name = CString::new(name)?;
        let (find, mut handle) = (self.hsa.hsa_executable_get_symbol_by_name, 0);
        // SAFETY: `self` keeps the executable loaded, and all pointers outlive the call.
        match unsafe {
            find(
                object.executable.0,
                name.as_ptr(),
                &object.agent.0,
                &mut handle,
            )
        } {
            HSA_STATUS_ERROR_INVALID_SYMBOL_NAME => Ok(None),
            status => checked("hsa_executable_get_symbol_by_name", status).map(|()| {
                Some(Symbol {
                    handle,
                    name: name.into_bytes(),
                })
            }),
        }
    }

    /// Where a variable lies, if that is in this code object and not in another of its executable.
    pub fn variable(&self, object: &CodeObject, symbol: &Symbol) -> Result<Option<Range<u64>>> {
        const FUNCTION: &str = "hsa_executable_symbol_get_info";
        let get = self.hsa.hsa_executable_symbol_get_info;
        // SAFETY: `self` keeps the symbol's executable loaded, and these attributes are integers of
        // at most 64 bits.
        let number = |attribute| unsafe { info::<u64>(FUNCTION, get, symbol.handle, attribute) };
        let address = number(HSA_EXECUTABLE_SYMBOL_INFO_VARIABLE_ADDRESS)?;
        let end = address.saturating_add(number(HSA_EXECUTABLE_SYMBOL_INFO_VARIABLE_SIZE)?);
        Ok(object.extent.contains(&address).then_some(address..end))
    }
}

/// Whether two are the same load. The storage is left out, since it reads as empty when asking for it fails.
impl PartialEq for CodeObject {
    fn eq(&self, other: &Self) -> bool {
        (self.handle, self.agent, &self.extent) == (other.handle, other.agent, &other.extent)
    }
}

impl CodeObject {
    pub fn executable(&self) -> Executable {
        self.executable
    }

    pub fn agent(&self) -> Agent {
        self.agent
    }

    /// Its one segment on the device.
    pub fn extent(&self) -> &Range<u64> {
        &self.extent
    }

    /// Where in the process its file lay when it was loaded, or 0. That memory may be gone.
    pub fn file_address(&self) -> usize {
        self.storage.start
    }

    pub fn holds(&self, range: &Range<u64>) -> bool {
        self.extent.start <= range.start && range.end <= self.extent.end
    }

    /// A pointer for a copy, if all its bytes lie in this code object. HSA would copy any other range
    /// with the CPU, and fault.
    pub(super) fn pointer(&self, address: u64, size: usize) -> Result<*mut c_void> {
        match self.holds(&(address..address.saturating_add(size as u64))) {
            true => Ok(address as *mut c_void),
            false => Err(failure!("{address:#x} is outside the image")),
        }
    }
}
