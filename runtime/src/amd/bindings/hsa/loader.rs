//! The executables that HSA has loaded, their code objects and their symbols.

use super::abi::*;
use super::{Agent, Hsa, checked, gather, gathered, info};
use crate::Result;
use std::ffi::{CStr, c_void};
use std::ops::Range;

/// Far above any mangled name or path.
const LONGEST_NAME: u32 = 1 << 24;

/// Its handles are pointers into the runtime. Whoever uses one keeps its executable from being
/// destroyed: `source::amd` by a lock that the destruction hook takes too.
pub struct Loader {
    pub hsa: &'static Hsa,
    list_executables: unsafe extern "C" fn(Visit, *mut c_void) -> Status,
    list_code_objects: unsafe extern "C" fn(Handle, VisitPart, *mut c_void) -> Status,
    code_object_info: GetInfo,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Executable(pub Handle);

#[derive(Clone)]
pub struct CodeObject {
    handle: Handle,
    pub executable: Executable,
    pub agent: Agent,
    /// Its one segment on the device.
    pub extent: Range<u64>,
    /// Where in the process its file lay when it was loaded. That memory may be gone.
    pub storage: Range<usize>,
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
/// `handle` must be alive, and the attributes must be a u32 length and the text of that length.
unsafe fn text(
    function: &str,
    get: GetInfo,
    handle: Handle,
    attributes: [u32; 2],
) -> Result<Vec<u8>> {
    // SAFETY: the caller vouches for the attribute.
    let length: u32 = unsafe { info(function, get, handle, attributes[0]) }?;
    if length > LONGEST_NAME {
        return Err(failure!("{function} gave a name of {length} bytes"));
    }
    // Releases differ in whether they write a terminator.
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
    pub fn new(hsa: &'static Hsa) -> Result<Self> {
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

    pub fn executables(&self) -> Result<Vec<Executable>> {
        // SAFETY: `gather` gets the list that it expects.
        let list = |list| unsafe { (self.list_executables)(gather, list) };
        let handles = gathered("hsa_ven_amd_loader_iterate_executables", list)?;
        Ok(handles.into_iter().map(Executable).collect())
    }

    /// None before the executable is frozen: until then its device memory is not filled.
    pub fn code_objects(&self, executable: Executable) -> Result<Vec<CodeObject>> {
        let get = self.hsa.hsa_executable_get_info;
        // SAFETY: the executable is alive, and its state is a u32.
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
        // SAFETY: `gather_part` gets the list that it expects.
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
        // SAFETY: the code object is alive, and these attributes are integers of at most 64 bits.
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
        // SAFETY: the code object is alive, and the attributes belong together.
        match unsafe { text("", self.code_object_info, object.handle, attributes) } {
            Ok(uri) if !uri.is_empty() => String::from_utf8_lossy(&uri).into(),
            _ => format!("at {:#x}", object.extent.start),
        }
    }

    /// The symbols of the executable on the code object's agent.
    pub fn symbols(&self, object: &CodeObject) -> Result<Vec<Symbol>> {
        let (executable, agent) = (object.executable.0, object.agent.0);
        let iterate = self.hsa.hsa_executable_iterate_agent_symbols;
        // SAFETY: the executable is alive, and `gather_symbol` gets the list that it expects.
        let list = |list| unsafe { iterate(executable, agent, gather_symbol, list) };
        let named = |handle| {
            let attributes = [
                HSA_EXECUTABLE_SYMBOL_INFO_NAME_LENGTH,
                HSA_EXECUTABLE_SYMBOL_INFO_NAME,
            ];
            let get = self.hsa.hsa_executable_symbol_get_info;
            // SAFETY: the symbol lives as long as its executable, and the attributes belong together.
            let name = unsafe { text("hsa_executable_symbol_get_info", get, handle, attributes) }?;
            Ok(Symbol { handle, name })
        };
        gathered("hsa_executable_iterate_agent_symbols", list)?
            .into_iter()
            .map(named)
            .collect()
    }

    pub fn symbol(&self, object: &CodeObject, name: &CStr) -> Result<Option<Symbol>> {
        let (find, mut handle) = (self.hsa.hsa_executable_get_symbol_by_name, 0);
        // SAFETY: the executable is alive, and all pointers outlive the call.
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
                    name: name.to_bytes().to_vec(),
                })
            }),
        }
    }

    /// Where a variable lies, if that is in this code object and not in another of its executable.
    pub fn variable(&self, object: &CodeObject, symbol: &Symbol) -> Result<Option<Range<u64>>> {
        const FUNCTION: &str = "hsa_executable_symbol_get_info";
        let get = self.hsa.hsa_executable_symbol_get_info;
        // SAFETY: the symbol lives as long as its executable, and these attributes are integers of
        // at most 64 bits.
        let number = |attribute| unsafe { info::<u64>(FUNCTION, get, symbol.handle, attribute) };
        let address = number(HSA_EXECUTABLE_SYMBOL_INFO_VARIABLE_ADDRESS)?;
        let end = address.saturating_add(number(HSA_EXECUTABLE_SYMBOL_INFO_VARIABLE_SIZE)?);
        Ok(object.extent.contains(&address).then_some(address..end))
    }

    pub fn read(&self, object: &CodeObject, address: u64, buffer: &mut [u8]) -> Result<()> {
        let (from, size) = (object.pointer(address, buffer.len())?, buffer.len());
        // SAFETY: both ranges are `size` bytes long.
        checked("hsa_memory_copy", unsafe {
            (self.hsa.hsa_memory_copy)(buffer.as_mut_ptr().cast(), from, size)
        })
    }

    pub fn write(&self, object: &CodeObject, address: u64, bytes: &[u8]) -> Result<()> {
        let (to, size) = (object.pointer(address, bytes.len())?, bytes.len());
        // SAFETY: both ranges are `size` bytes long.
        checked("hsa_memory_copy", unsafe {
            (self.hsa.hsa_memory_copy)(to, bytes.as_ptr().cast(), size)
        })
    }
}

/// The storage is left out: it is only a hint, and reads as empty when asking for it fails.
impl PartialEq for CodeObject {
    fn eq(&self, other: &Self) -> bool {
        (self.handle, self.agent, &self.extent) == (other.handle, other.agent, &other.extent)
    }
}

impl CodeObject {
    pub fn holds(&self, range: &Range<u64>) -> bool {
        self.extent.start <= range.start && range.end <= self.extent.end
    }

    /// HSA copies a range that is not wholly inside one allocation with the CPU, which would fault.
    pub(super) fn pointer(&self, address: u64, size: usize) -> Result<*mut c_void> {
        match self.holds(&(address..address.saturating_add(size as u64))) {
            true => Ok(address as *mut c_void),
            false => Err(failure!("{address:#x} is outside the image")),
        }
    }
}
