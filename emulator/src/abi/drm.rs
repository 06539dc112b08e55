//! libdrm's `struct amdgpu_gpu_info`, counted in 32-bit words.

constants! {
    HANDLE_KMS: u32 = 1 => amdgpu_bo_handle_type_kms;
    HANDLE_DMA_BUF: u32 = 2 => amdgpu_bo_handle_type_dma_buf_fd;
    VA_MAP: u32 = 1 => AMDGPU_VA_OP_MAP;
    VA_UNMAP: u32 = 2 => AMDGPU_VA_OP_UNMAP;
    GEM_MMAP: u64 = 1 => DRM_AMDGPU_GEM_MMAP;
    INFO_WORDS: usize = 104 => sizeof(amdgpu_gpu_info) / 4;
    INFO_ASIC_ID: usize = 0 => offsetof(amdgpu_gpu_info, asic_id) / 4;
    INFO_FAMILY_ID: usize = 3 => offsetof(amdgpu_gpu_info, family_id) / 4;
    INFO_COUNTER_FREQUENCY: usize = 18 => offsetof(amdgpu_gpu_info, gpu_counter_freq) / 4;

    FAMILY_VEGA: u32 = 141 => AMDGPU_FAMILY_AI;
    FAMILY_RDNA3: u32 = 145 => AMDGPU_FAMILY_GC_11_0_0;
}
