//! The part of the HSA headers that we use. `tests-host/tests/runtime_headers.rs` checks each line.

use crate::os::library::{constants, functions};
use std::ffi::{c_char, c_int, c_void};

pub type Status = u32;

/// Every HSA handle is a structure of one u64.
pub type Handle = u64;

constants! {
    HSA_STATUS_SUCCESS: Status = 0;
    HSA_STATUS_ERROR: Status = 0x1000;
    HSA_STATUS_ERROR_NOT_INITIALIZED: Status = 0x100b;
    HSA_STATUS_ERROR_INVALID_SYMBOL_NAME: Status = 0x1013;
    HSA_SYSTEM_INFO_VERSION_MAJOR: u32 = 0;
    HSA_AGENT_INFO_NAME: u32 = 0;
    HSA_AGENT_INFO_DEVICE: u32 = 17;
    HSA_AMD_AGENT_INFO_BDFID: u32 = 0xa006;
    HSA_AMD_AGENT_INFO_DOMAIN: u32 = 0xa00f;
    HSA_DEVICE_TYPE_CPU: u32 = 0;
    HSA_DEVICE_TYPE_GPU: u32 = 1;
    HSA_EXECUTABLE_INFO_STATE: u32 = 2;
    HSA_EXECUTABLE_STATE_FROZEN: u32 = 1;
    HSA_EXECUTABLE_SYMBOL_INFO_NAME_LENGTH: u32 = 1;
    HSA_EXECUTABLE_SYMBOL_INFO_NAME: u32 = 2;
    HSA_EXECUTABLE_SYMBOL_INFO_VARIABLE_SIZE: u32 = 9;
    HSA_EXECUTABLE_SYMBOL_INFO_VARIABLE_ADDRESS: u32 = 21;
    HSA_EXTENSION_AMD_LOADER: u16 = 0x201;
    HSA_VEN_AMD_LOADER_LOADED_CODE_OBJECT_INFO_KIND: u32 = 2;
    HSA_VEN_AMD_LOADER_LOADED_CODE_OBJECT_INFO_AGENT: u32 = 3;
    HSA_VEN_AMD_LOADER_LOADED_CODE_OBJECT_INFO_CODE_OBJECT_STORAGE_MEMORY_BASE: u32 = 5;
    HSA_VEN_AMD_LOADER_LOADED_CODE_OBJECT_INFO_CODE_OBJECT_STORAGE_MEMORY_SIZE: u32 = 6;
    HSA_VEN_AMD_LOADER_LOADED_CODE_OBJECT_INFO_LOAD_BASE: u32 = 9;
    HSA_VEN_AMD_LOADER_LOADED_CODE_OBJECT_INFO_LOAD_SIZE: u32 = 10;
    HSA_VEN_AMD_LOADER_LOADED_CODE_OBJECT_INFO_URI_LENGTH: u32 = 11;
    HSA_VEN_AMD_LOADER_LOADED_CODE_OBJECT_INFO_URI: u32 = 12;
    HSA_VEN_AMD_LOADER_LOADED_CODE_OBJECT_KIND_AGENT: u32 = 2;
    HSA_QUEUE_TYPE_SINGLE: u32 = 1;
    HSA_PACKET_TYPE_BARRIER_AND: u32 = 3;
    HSA_PACKET_HEADER_BARRIER: u32 = 8;
    HSA_PACKET_HEADER_SCACQUIRE_FENCE_SCOPE: u32 = 9;
    HSA_PACKET_HEADER_SCRELEASE_FENCE_SCOPE: u32 = 11;
    HSA_FENCE_SCOPE_SYSTEM: u32 = 2;
    HSA_AMD_GPU_MEMORY_FAULT_EVENT: u32 = 0;
    HSA_AMD_GPU_HW_EXCEPTION_EVENT: u32 = 1;
}

pub type Visit = unsafe extern "C" fn(Handle, *mut c_void) -> Status;
pub type VisitPart = unsafe extern "C" fn(Handle, Handle, *mut c_void) -> Status;
pub type VisitSymbol = unsafe extern "C" fn(Handle, Handle, Handle, *mut c_void) -> Status;
pub type HandleEvent = unsafe extern "C" fn(*const Event, *mut c_void) -> Status;
pub type GetInfo = unsafe extern "C" fn(Handle, u32, *mut c_void) -> Status;

functions! {
    pub struct Hsa {
        hsa_system_get_info: fn(u32, *mut c_void) -> Status,
        hsa_system_get_major_extension_table: fn(u16, u16, usize, *mut c_void) -> Status,
        hsa_init: fn() -> Status,
        hsa_shut_down: fn() -> Status,
        hsa_amd_register_system_event_handler: fn(HandleEvent, *mut c_void) -> Status,
        hsa_iterate_agents: fn(Visit, *mut c_void) -> Status,
        hsa_agent_get_info: fn(Handle, u32, *mut c_void) -> Status,
        hsa_memory_copy: fn(*mut c_void, *const c_void, usize) -> Status,
        hsa_amd_memory_lock: fn(*mut c_void, usize, *mut Handle, c_int, *mut *mut c_void) -> Status,
        hsa_amd_memory_unlock: fn(*mut c_void) -> Status,
        hsa_amd_memory_async_copy: fn(*mut c_void, Handle, *const c_void, Handle, usize, u32, *const Handle, Handle) -> Status,
        hsa_executable_freeze: fn(Handle, *const c_char) -> Status,
        hsa_executable_destroy: fn(Handle) -> Status,
        hsa_executable_get_info: fn(Handle, u32, *mut c_void) -> Status,
        hsa_executable_get_symbol_by_name: fn(Handle, *const c_char, *const Handle, *mut Handle) -> Status,
        hsa_executable_iterate_agent_symbols: fn(Handle, Handle, VisitSymbol, *mut c_void) -> Status,
        hsa_executable_symbol_get_info: fn(Handle, u32, *mut c_void) -> Status,
        hsa_queue_create: fn(Handle, u32, u32, usize, usize, u32, u32, *mut *mut Queue) -> Status,
        hsa_queue_destroy: fn(*mut Queue) -> Status,
        hsa_queue_load_read_index_scacquire: fn(*const Queue) -> u64,
        hsa_queue_load_write_index_scacquire: fn(*const Queue) -> u64,
        hsa_queue_cas_write_index_scacq_screl: fn(*const Queue, u64, u64) -> u64,
        hsa_signal_create: fn(i64, u32, *const Handle, *mut Handle) -> Status,
        hsa_signal_destroy: fn(Handle) -> Status,
        hsa_signal_load_scacquire: fn(Handle) -> i64,
        hsa_signal_store_screlease: fn(Handle, i64),
    }
}

/// `hsa_ven_amd_loader_1_03_pfn_t`
#[repr(C)]
#[derive(Default)]
pub struct LoaderTable {
    pub queries: [usize; 3],
    pub hsa_ven_amd_loader_executable_iterate_loaded_code_objects:
        Option<unsafe extern "C" fn(Handle, VisitPart, *mut c_void) -> Status>,
    pub hsa_ven_amd_loader_loaded_code_object_get_info: Option<GetInfo>,
    pub create_reader: usize,
    pub hsa_ven_amd_loader_iterate_executables:
        Option<unsafe extern "C" fn(Visit, *mut c_void) -> Status>,
}

/// `hsa_queue_t`
#[repr(C)]
pub struct Queue {
    pub r#type: u32,
    pub features: u32,
    pub base_address: *mut BarrierPacket,
    pub doorbell_signal: Handle,
    pub size: u32,
    pub reserved1: u32,
    pub id: u64,
}

/// `hsa_barrier_and_packet_t`, with its header and the reserved half that is stored with it.
#[repr(C)]
pub struct BarrierPacket {
    pub header: u32,
    pub reserved1: u32,
    pub dep_signal: [Handle; 5],
    pub reserved2: u64,
    pub completion_signal: Handle,
}

/// The start of `hsa_amd_event_t`, for a memory fault or a hardware exception.
#[repr(C)]
pub struct Event {
    pub event_type: u32,
    pub agent: Handle,
}

/// The start of `HsaApiTable`, which ROCr hands to tools.
#[repr(C)]
pub struct ApiTable {
    pub version: [u32; 4],
    pub core_: *mut CoreApiTable,
    /// Starts with a version, as the core's does.
    pub amd_ext_: *mut [u32; 4],
}

/// The start of `CoreApiTable`. Its `minor_id`, the second field of `version`, is its size.
#[repr(C)]
pub struct CoreApiTable {
    pub version: [u32; 4],
    pub hsa_init_fn: usize,
    pub hsa_shut_down_fn: usize,
    pub before_queue_create: [usize; 5],
    pub hsa_queue_create_fn: usize,
    pub hsa_soft_queue_create_fn: usize,
    pub hsa_queue_destroy_fn: usize,
    pub before_executable_destroy: [usize; 74],
    pub hsa_executable_destroy_fn: usize,
    pub hsa_executable_load_code_object_fn: usize,
    pub hsa_executable_freeze_fn: usize,
}
