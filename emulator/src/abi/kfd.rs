//! The parts of `linux/kfd_ioctl.h` that the emulator uses, under the header's own names.

constants! {
    IOCTL_BASE: u8 = b'K' => AMDKFD_IOCTL_BASE;
    GET_VERSION: u8 = 0x01 => _IOC_NR(AMDKFD_IOC_GET_VERSION);
    CREATE_QUEUE: u8 = 0x02 => _IOC_NR(AMDKFD_IOC_CREATE_QUEUE);
    DESTROY_QUEUE: u8 = 0x03 => _IOC_NR(AMDKFD_IOC_DESTROY_QUEUE);
    SET_MEMORY_POLICY: u8 = 0x04 => _IOC_NR(AMDKFD_IOC_SET_MEMORY_POLICY);
    GET_CLOCK_COUNTERS: u8 = 0x05 => _IOC_NR(AMDKFD_IOC_GET_CLOCK_COUNTERS);
    UPDATE_QUEUE: u8 = 0x07 => _IOC_NR(AMDKFD_IOC_UPDATE_QUEUE);
    CREATE_EVENT: u8 = 0x08 => _IOC_NR(AMDKFD_IOC_CREATE_EVENT);
    DESTROY_EVENT: u8 = 0x09 => _IOC_NR(AMDKFD_IOC_DESTROY_EVENT);
    SET_EVENT: u8 = 0x0a => _IOC_NR(AMDKFD_IOC_SET_EVENT);
    RESET_EVENT: u8 = 0x0b => _IOC_NR(AMDKFD_IOC_RESET_EVENT);
    WAIT_EVENTS: u8 = 0x0c => _IOC_NR(AMDKFD_IOC_WAIT_EVENTS);
    SET_SCRATCH_BACKING_VA: u8 = 0x11 => _IOC_NR(AMDKFD_IOC_SET_SCRATCH_BACKING_VA);
    GET_TILE_CONFIG: u8 = 0x12 => _IOC_NR(AMDKFD_IOC_GET_TILE_CONFIG);
    SET_TRAP_HANDLER: u8 = 0x13 => _IOC_NR(AMDKFD_IOC_SET_TRAP_HANDLER);
    GET_PROCESS_APERTURES_NEW: u8 = 0x14 => _IOC_NR(AMDKFD_IOC_GET_PROCESS_APERTURES_NEW);
    ACQUIRE_VM: u8 = 0x15 => _IOC_NR(AMDKFD_IOC_ACQUIRE_VM);
    ALLOC_MEMORY_OF_GPU: u8 = 0x16 => _IOC_NR(AMDKFD_IOC_ALLOC_MEMORY_OF_GPU);
    FREE_MEMORY_OF_GPU: u8 = 0x17 => _IOC_NR(AMDKFD_IOC_FREE_MEMORY_OF_GPU);
    MAP_MEMORY_TO_GPU: u8 = 0x18 => _IOC_NR(AMDKFD_IOC_MAP_MEMORY_TO_GPU);
    UNMAP_MEMORY_FROM_GPU: u8 = 0x19 => _IOC_NR(AMDKFD_IOC_UNMAP_MEMORY_FROM_GPU);
    SET_CU_MASK: u8 = 0x1a => _IOC_NR(AMDKFD_IOC_SET_CU_MASK);
    ALLOC_QUEUE_GWS: u8 = 0x1e => _IOC_NR(AMDKFD_IOC_ALLOC_QUEUE_GWS);
    SVM: u8 = 0x20 => _IOC_NR(AMDKFD_IOC_SVM);
    SET_XNACK_MODE: u8 = 0x21 => _IOC_NR(AMDKFD_IOC_SET_XNACK_MODE);
    AVAILABLE_MEMORY: u8 = 0x23 => _IOC_NR(AMDKFD_IOC_AVAILABLE_MEMORY);
    EXPORT_DMABUF: u8 = 0x24 => _IOC_NR(AMDKFD_IOC_EXPORT_DMABUF);
    RUNTIME_ENABLE: u8 = 0x25 => _IOC_NR(AMDKFD_IOC_RUNTIME_ENABLE);

    QUEUE_TYPE_SDMA: u32 = 1 => KFD_IOC_QUEUE_TYPE_SDMA;
    QUEUE_TYPE_COMPUTE_AQL: u32 = 2 => KFD_IOC_QUEUE_TYPE_COMPUTE_AQL;
    QUEUE_TYPE_SDMA_XGMI: u32 = 3 => KFD_IOC_QUEUE_TYPE_SDMA_XGMI;

    EVENT_SIGNAL: u32 = 0 => KFD_IOC_EVENT_SIGNAL;
    EVENT_MEMORY: u32 = 8 => KFD_IOC_EVENT_MEMORY;
    EVENT_DEBUG: u32 = 5 => KFD_IOC_EVENT_DEBUG_EVENT;
    WAIT_RESULT_COMPLETE: u32 = 0 => KFD_IOC_WAIT_RESULT_COMPLETE;
    WAIT_RESULT_TIMEOUT: u32 = 1 => KFD_IOC_WAIT_RESULT_TIMEOUT;

    FAULT_NOT_PRESENT: usize = 0 => offsetof(kfd_memory_exception_failure, NotPresent);
    FAULT_READ_ONLY: usize = 4 => offsetof(kfd_memory_exception_failure, ReadOnly);
    FAULT_ADDRESS: usize = 16 => offsetof(kfd_hsa_memory_exception_data, va);
    FAULT_GPU: usize = 24 => offsetof(kfd_hsa_memory_exception_data, gpu_id);

    EXCEPTION_TRAP: u64 = 1 << 1 => KFD_EC_MASK(EC_QUEUE_WAVE_TRAP);
    EXCEPTION_APERTURE: u64 = 1 << 5 => KFD_EC_MASK(EC_QUEUE_WAVE_APERTURE_VIOLATION);
    EXCEPTION_LDS_SIZE: u64 = 1 << 16 => KFD_EC_MASK(EC_QUEUE_PACKET_DISPATCH_GROUP_SEGMENT_SIZE_INVALID);
    EXCEPTION_PACKET: u64 = 1 << 19 => KFD_EC_MASK(EC_QUEUE_PACKET_UNSUPPORTED);
    EXCEPTION_WORKGROUP_SIZE: u64 = 1 << 20 => KFD_EC_MASK(EC_QUEUE_PACKET_DISPATCH_WORK_GROUP_SIZE_INVALID);
    SAVE_AREA_HEADER_BYTES: u64 = 40 => sizeof(kfd_context_save_area_header);
    SAVE_AREA_ERRORS: u64 = 24 => offsetof(kfd_context_save_area_header, err_payload_addr);
    SAVE_AREA_EVENT: u64 = 32 => offsetof(kfd_context_save_area_header, err_event_id);

    MEMORY_VRAM: u32 = 1 => KFD_IOC_ALLOC_MEM_FLAGS_VRAM;
    MEMORY_USERPTR: u32 = 1 << 2 => KFD_IOC_ALLOC_MEM_FLAGS_USERPTR;
    MEMORY_PUBLIC: u32 = 1 << 29 => KFD_IOC_ALLOC_MEM_FLAGS_PUBLIC;
    MEMORY_WRITABLE: u32 = 1 << 31 => __u32(KFD_IOC_ALLOC_MEM_FLAGS_WRITABLE);

    SVM_SET: u32 = 0 => KFD_IOCTL_SVM_OP_SET_ATTR;
    SVM_GET: u32 = 1 => KFD_IOCTL_SVM_OP_GET_ATTR;
    SVM_PREFERRED_LOCATION: u32 = 0 => KFD_IOCTL_SVM_ATTR_PREFERRED_LOC;
    SVM_PREFETCH_LOCATION: u32 = 1 => KFD_IOCTL_SVM_ATTR_PREFETCH_LOC;
    SVM_ACCESS: u32 = 2 => KFD_IOCTL_SVM_ATTR_ACCESS;
    SVM_ACCESS_IN_PLACE: u32 = 3 => KFD_IOCTL_SVM_ATTR_ACCESS_IN_PLACE;
    SVM_NO_ACCESS: u32 = 4 => KFD_IOCTL_SVM_ATTR_NO_ACCESS;
    SVM_SET_FLAGS: u32 = 5 => KFD_IOCTL_SVM_ATTR_SET_FLAGS;
    SVM_CLEAR_FLAGS: u32 = 6 => KFD_IOCTL_SVM_ATTR_CLR_FLAGS;
    SVM_GRANULARITY: u32 = 7 => KFD_IOCTL_SVM_ATTR_GRANULARITY;
    SVM_LOCATION_SYSTEM: u32 = 0 => KFD_IOCTL_SVM_LOCATION_SYSMEM;
    SVM_LOCATION_UNDEFINED: u32 = u32::MAX => KFD_IOCTL_SVM_LOCATION_UNDEFINED;
    SVM_FLAG_HOST_ACCESS: u32 = 1 => KFD_IOCTL_SVM_FLAG_HOST_ACCESS;
    SVM_FLAG_COHERENT: u32 = 2 => KFD_IOCTL_SVM_FLAG_COHERENT;
    SVM_FLAG_GPU_RO: u32 = 8 => KFD_IOCTL_SVM_FLAG_GPU_RO;
}

/// `kfd_ioctl_svm_attribute`, whose `type` is a keyword here.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct SvmAttribute {
    pub kind: u32,
    pub value: u32,
}

impl super::Plain for SvmAttribute {}

mirror! {
    struct GetVersion = kfd_ioctl_get_version_args {
        major_version: u32, minor_version: u32,
    }
    struct CreateQueue = kfd_ioctl_create_queue_args {
        ring_base_address: u64, write_pointer_address: u64, read_pointer_address: u64,
        doorbell_offset: u64, ring_size: u32, gpu_id: u32, queue_type: u32, queue_percentage: u32,
        queue_priority: u32, queue_id: u32, eop_buffer_address: u64, eop_buffer_size: u64,
        ctx_save_restore_address: u64, ctx_save_restore_size: u32, ctl_stack_size: u32,
    }
    struct DestroyQueue = kfd_ioctl_destroy_queue_args {
        queue_id: u32, pad: u32,
    }
    struct AllocQueueGws = kfd_ioctl_alloc_queue_gws_args {
        queue_id: u32, num_gws: u32, first_gws: u32, pad: u32,
    }
    struct GetClockCounters = kfd_ioctl_get_clock_counters_args {
        gpu_clock_counter: u64, cpu_clock_counter: u64, system_clock_counter: u64,
        system_clock_freq: u64, gpu_id: u32, pad: u32,
    }
    struct GetProcessApertures = kfd_ioctl_get_process_apertures_new_args {
        kfd_process_device_apertures_ptr: u64, num_of_nodes: u32, pad: u32,
    }
    struct Apertures = kfd_process_device_apertures {
        lds_base: u64, lds_limit: u64, scratch_base: u64, scratch_limit: u64, gpuvm_base: u64,
        gpuvm_limit: u64, gpu_id: u32, pad: u32,
    }
    struct GetTileConfig = kfd_ioctl_get_tile_config_args {
        tile_config_ptr: u64, macro_tile_config_ptr: u64, num_tile_configs: u32,
        num_macro_tile_configs: u32, gpu_id: u32, gb_addr_config: u32, num_banks: u32, num_ranks: u32,
    }
    struct SetXnackMode = kfd_ioctl_set_xnack_mode_args {
        xnack_enabled: i32,
    }
    struct CreateEvent = kfd_ioctl_create_event_args {
        event_page_offset: u64, event_trigger_data: u32, event_type: u32, auto_reset: u32,
        node_id: u32, event_id: u32, event_slot_index: u32,
    }
    struct OneEvent = kfd_ioctl_set_event_args {
        event_id: u32, pad: u32,
    }
    struct WaitEvents = kfd_ioctl_wait_events_args {
        events_ptr: u64, num_events: u32, wait_for_all: u32, timeout: u32, wait_result: u32,
    }
    // The first field is a union. For a signal event, it starts with the event's age.
    struct EventData = kfd_event_data {
        memory_exception_data: [u8; 32], kfd_event_data_ext: u64, event_id: u32, pad: u32,
    }
    struct AllocMemory = kfd_ioctl_alloc_memory_of_gpu_args {
        va_addr: u64, size: u64, handle: u64, mmap_offset: u64, gpu_id: u32, flags: u32,
    }
    struct FreeMemory = kfd_ioctl_free_memory_of_gpu_args {
        handle: u64,
    }
    struct MapMemory = kfd_ioctl_map_memory_to_gpu_args {
        handle: u64, device_ids_array_ptr: u64, n_devices: u32, n_success: u32,
    }
    struct ExportDmabuf = kfd_ioctl_export_dmabuf_args {
        handle: u64, flags: u32, dmabuf_fd: u32,
    }
    // The attributes follow.
    struct Svm = kfd_ioctl_svm_args {
        start_addr: u64, size: u64, op: u32, nattr: u32,
    }
    struct AvailableMemory = kfd_ioctl_get_available_memory_args {
        available: u64, gpu_id: u32, pad: u32,
    }
}
