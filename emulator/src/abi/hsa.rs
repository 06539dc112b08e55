//! What a GPU reads of HSA's queues, packets and signals.

constants! {
    PACKET_BYTES: u64 = 64 => sizeof(hsa_kernel_dispatch_packet_t);
    VENDOR_SPECIFIC: u8 = 0 => HSA_PACKET_TYPE_VENDOR_SPECIFIC;
    INVALID: u8 = 1 => HSA_PACKET_TYPE_INVALID;
    KERNEL_DISPATCH: u8 = 2 => HSA_PACKET_TYPE_KERNEL_DISPATCH;
    BARRIER_AND: u8 = 3 => HSA_PACKET_TYPE_BARRIER_AND;
    BARRIER_OR: u8 = 5 => HSA_PACKET_TYPE_BARRIER_OR;
    FORMAT_BARRIER_VALUE: u8 = 2 => HSA_AMD_PACKET_TYPE_BARRIER_VALUE;
    CONDITION_EQ: u32 = 0 => HSA_SIGNAL_CONDITION_EQ;
    CONDITION_NE: u32 = 1 => HSA_SIGNAL_CONDITION_NE;
    CONDITION_LT: u32 = 2 => HSA_SIGNAL_CONDITION_LT;
    CONDITION_GTE: u32 = 3 => HSA_SIGNAL_CONDITION_GTE;

    PACKET_FORMAT: usize = 2 => offsetof(hsa_amd_packet_header_s, AmdFormat);
    PACKET_COMPLETION: usize = 56 => offsetof(hsa_kernel_dispatch_packet_t, completion_signal);
    DISPATCH_WORKGROUP_SIZE: usize = 4 => offsetof(hsa_kernel_dispatch_packet_t, workgroup_size_x);
    DISPATCH_GRID_SIZE: usize = 12 => offsetof(hsa_kernel_dispatch_packet_t, grid_size_x);
    DISPATCH_PRIVATE_SIZE: usize = 24 => offsetof(hsa_kernel_dispatch_packet_t, private_segment_size);
    DISPATCH_GROUP_SIZE: usize = 28 => offsetof(hsa_kernel_dispatch_packet_t, group_segment_size);
    DISPATCH_KERNEL: usize = 32 => offsetof(hsa_kernel_dispatch_packet_t, kernel_object);
    DISPATCH_ARGUMENTS: usize = 40 => offsetof(hsa_kernel_dispatch_packet_t, kernarg_address);
    BARRIER_SIGNALS: usize = 8 => offsetof(hsa_barrier_and_packet_t, dep_signal);
    BARRIER_SIGNAL_COUNT: usize = 5 => sizeof(hsa_barrier_and_packet_t::dep_signal) / 8;
    BARRIER_VALUE_SIGNAL: usize = 8 => offsetof(hsa_amd_barrier_value_packet_t, signal);
    BARRIER_VALUE_REFERENCE: usize = 16 => offsetof(hsa_amd_barrier_value_packet_t, value);
    BARRIER_VALUE_MASK: usize = 24 => offsetof(hsa_amd_barrier_value_packet_t, mask);
    BARRIER_VALUE_CONDITION: usize = 32 => offsetof(hsa_amd_barrier_value_packet_t, cond);

    QUEUE_WRITE_POINTER: u64 = 56 => offsetof(amd_queue_t, write_dispatch_id);

    SIGNAL_BYTES: u64 = 64 => sizeof(amd_signal_t);
    SIGNAL_VALUE: u64 = 8 => offsetof(amd_signal_t, value);
    SIGNAL_MAILBOX: u64 = 16 => offsetof(amd_signal_t, event_mailbox_ptr);
    SIGNAL_EVENT_ID: u64 = 24 => offsetof(amd_signal_t, event_id);
    SIGNAL_START_TIME: u64 = 32 => offsetof(amd_signal_t, start_ts);
    SIGNAL_END_TIME: u64 = 40 => offsetof(amd_signal_t, end_ts);
}
