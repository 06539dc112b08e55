; Adding to LLVM's own counters, which is all that `wave` does. `%uniform` is the uniform counter, or null.

; Adds to number `%index` of those that lie `%start` bytes on, in the lanes where the condition holds and
; if the block is counted.
define internal void @.add_if(i1 %condition, ptr addrspace(1) %base, i32 %start, i32 %index, i64 %amount) #0 {
  %sampled = call i1 @.counts_here()
  %wanted = and i1 %condition, %sampled
  call void @.add(i1 %wanted, ptr addrspace(1) %base, i32 %start, i32 %index, i64 %amount)
  ret void
}

define internal void @.add_to_counter(i1 %condition, ptr %counter, i64 %amount) #0 {
  %global = addrspacecast ptr %counter to ptr addrspace(1)
  %zero = call i32 @.counter_offset()
  call void @.add_if(i1 %condition, ptr addrspace(1) %global, i32 %zero, i32 0, i64 %amount)
  ret void
}

; The first of the lanes that count adds for them all. `%mask` has the lanes that got here.
define internal void @.count_lanes(i64 %mask, i1 %counts, ptr %counter, ptr %uniform) #0 {
  %counting = call i64 @.active_if(i1 %counts)
  %amount = call i64 @llvm.ctpop.i64(i64 %counting)
  %leads = call i1 @.is_first_lane(i64 %counting)
  %adds = and i1 %leads, %counts
  call void @.count(i1 %adds, i64 %mask, i64 %amount, ptr %counter, ptr %uniform)
  ret void
}

; Each lane adds its own step.
define internal void @.count_each(i64 %step, ptr %counter, ptr %uniform) #0 {
  %mask = call i64 @.active()
  ; Nearly every step is 0 or 1, so 1 is added as a constant. `ptxas` 13.0 joins a warp's additions of
  ; a constant into one, but not those of a register: a kernel was seven times slower for that.
  %is_one = icmp eq i64 %step, 1
  %is_more = icmp ugt i64 %step, 1
  call void @.count(i1 %is_one, i64 %mask, i64 1, ptr %counter, ptr %uniform)
  call void @.count(i1 %is_more, i64 %mask, i64 %step, ptr %counter, ptr %uniform)
  ret void
}

; Counts a step only if it is more than 1. LLVM is not known to make one, but its interface allows it.
define internal void @.count_above_one(i64 %step, ptr %counter, ptr %uniform) #0 {
entry:
  %is_above = icmp ugt i64 %step, 1
  br i1 %is_above, label %count, label %end
count:
  call void @.count_each(i64 %step, ptr %counter, ptr %uniform)
  br label %end
end:
  ret void
}

; Adds to the counter, and to the uniform counter too if `%mask` is a whole wave.
define internal void @.count(i1 %adds, i64 %mask, i64 %amount, ptr %counter, ptr %uniform) #0 {
  %some = icmp ne i64 %amount, 0
  %adds_some = and i1 %adds, %some
  call void @.add_to_counter(i1 %adds_some, ptr %counter, i64 %amount)
  %whole = call i1 @.is_whole(i64 %mask)
  %present = icmp ne ptr %uniform, null
  %is_uniform = and i1 %whole, %present
  %adds_uniform = and i1 %adds_some, %is_uniform
  call void @.add_to_counter(i1 %adds_uniform, ptr %uniform, i64 %amount)
  ret void
}
