; Counting in cells: `fast` and `hit`.

; `%first` is a constant, which becomes part of the instruction.
define internal ptr @.cell(i32 %first, i32 %offset) #0 {
  %unit = call i32 @.$COPY()
  %copy = and i32 %unit, $COPY_MASK
  %start = mul nuw i32 %copy, $STRIDE
  %moved = add i32 %start, %offset
  %moved64 = zext i32 %moved to i64
  %first64 = zext i32 %first to i64
  %base = getelementptr i64, ptr addrspace(1) @$CELLS, i64 %moved64
  %global = getelementptr i64, ptr addrspace(1) %base, i64 %first64
  %pointer = addrspacecast ptr addrspace(1) %global to ptr
  ret ptr %pointer
}

; For a cell that is the same in every lane.
define internal ptr @.shared_cell(i32 %cell) #0 {
  %zero = call i32 @.hidden_zero()
  %pointer = call ptr @.cell(i32 %cell, i32 %zero)
  ret ptr %pointer
}

define internal void @.add_to_cell(i1 %condition, i32 %first, i32 %offset, i32 %amount) #0 {
  %pointer = call ptr @.cell(i32 %first, i32 %offset)
  %amount64 = zext i32 %amount to i64
  call void @.add_if(i1 %condition, ptr %pointer, i64 %amount64)
  ret void
}

; `%mask` is the wave at a step, and `%counts` whether this lane takes that step.

define internal i32 @.add_either(i32 %register, i64 %mask, i1 %counts, i32 %if_whole, i32 %if_partial) #0 {
  %whole = call i1 @.is_whole(i64 %mask)
  %counts_whole = and i1 %counts, %whole
  %extra = sub i32 %if_whole, %if_partial
  %half = call i32 @.add_now(i32 %register, i32 %if_partial, i1 %counts)
  %new = call i32 @.add_now(i32 %half, i32 %extra, i1 %counts_whole)
  ret i32 %new
}

define internal void @.direct(i64 %mask, i1 %counts, i32 %first, i1 %has_pair) #0 {
  %counting = call i64 @.active_if(i1 %counts)
  %leads = call i1 @.leads(i64 %counting)
  %adds = and i1 %leads, %counts
  %whole = call i1 @.is_whole(i64 %mask)
  %is_second = icmp ugt i1 %has_pair, %whole
  %second = zext i1 %is_second to i32
  %zero = call i32 @.hidden_zero()
  %offset = add i32 %second, %zero
  %amount = call i32 @.lanes_in(i64 %counting)
  call void @.add_to_cell(i1 %adds, i32 %first, i32 %offset, i32 %amount)
  ret void
}

; Lane N answers for bit N of what all lanes agree on, so that needs no vote and no lane waits.
; Bit 8 * A + B + 4 is that of tally 4 * B + A.
define internal void @.add_agreed(i32 %agreed, i32 %first) #0 {
  %lane = call i32 @.lane()
  %agreed64 = zext i32 %agreed to i64
  %lane64 = zext i32 %lane to i64
  %shifted = lshr i64 %agreed64, %lane64
  %answers = trunc i64 %shifted to i1
  %a = lshr i32 %lane, 3
  %b = and i32 %lane, 3
  %four_b = shl i32 %b, 2
  %tally = add nuw i32 %four_b, %a
  %offset = shl nuw i32 %tally, 1
  %size = call i32 @.wave_size()
  call void @.add_to_cell(i1 %answers, i32 %first, i32 %offset, i32 %size)
  ret void
}

define internal i1 @.any_lane_has(i32 %word, i32 %bits) #0 {
  %held = and i32 %word, %bits
  %has = icmp ne i32 %held, 0
  %mask = call i64 @.active()
  %lanes = call i64 @.ballot(i64 %mask, i1 %has)
  %any = icmp ne i64 %lanes, 0
  ret i1 %any
}

define internal i32 @.group(i32 %word, i32 %lowest, i32 %mask) #0 {
  %shifted = lshr i32 %word, %lowest
  %group = and i32 %shifted, %mask
  ret i32 %group
}

; For the registers of `batches.rs`.

define internal void @.spill(i32 %register, ptr %cells, i64 %place, i1 %even_zero) #0 {
  %all = lshr i32 %register, 16
  %whole = and i32 %register, 65535
  %partial = sub i32 %all, %whole
  %whole64 = zext i32 %whole to i64
  %partial64 = zext i32 %partial to i64
  %pair = getelementptr inbounds i64, ptr %cells, i64 %place
  %some = icmp ne i32 %register, 0
  %wanted = or i1 %some, %even_zero
  call void @.add_pair(i1 %wanted, ptr %pair, i64 %whole64, i64 %partial64)
  ret void
}

define internal void @.add_pair(i1 %wanted, ptr %pair, i64 %whole, i64 %partial) #0 {
entry:
  br i1 %wanted, label %add, label %end
add:
  %second = getelementptr inbounds i64, ptr %pair, i64 1
  call void @.add_if(i1 true, ptr %pair, i64 %whole)
  call void @.add_if(i1 true, ptr %second, i64 %partial)
  br label %end
end:
  ret void
}

; 64 lanes can sum halves below 1024 without a carry between them.
define internal i1 @.cannot_sum(i32 %union) #0 {
  %high_bits = and i32 %union, u0xFC00FC00
  %large = icmp ne i32 %high_bits, 0
  ret i1 %large
}

; Subtracts the lower half from the upper.
define internal i32 @.partial_above_whole(i32 %register) #0 {
  %parts = mul i32 %register, -65535
  ret i32 %parts
}

define internal i32 @.field(i32 %sum, i32 %lowest, i32 %width) #0 {
  %unused = sub i32 32, %width
  %ones = lshr i32 -1, %unused
  %field = call i32 @.group(i32 %sum, i32 %lowest, i32 %ones)
  ret i32 %field
}

define internal void @.add_field(i32 %sum, i32 %field, i32 %width, i32 %fields, i32 %first, i32 %step) #0 {
  %bits_before = mul i32 %field, %width
  %lowest = and i32 %bits_before, 31
  %amount = call i32 @.field(i32 %sum, i32 %lowest, i32 %width)
  %exists = icmp ult i32 %field, %fields
  %some = icmp ne i32 %amount, 0
  %adds = and i1 %exists, %some
  %offset = mul nuw i32 %field, %step
  call void @.add_to_cell(i1 %adds, i32 %first, i32 %offset, i32 %amount)
  ret void
}

; All the fields of sum number `%which`. The optimiser unrolls this.
define internal void @.add_fields(i32 %sum, i32 %which, i32 %width, ptr %cells, i32 %step) #0 {
entry:
  %per_value = udiv i32 32, %width
  %stride = mul i32 %per_value, %step
  %offset = mul i32 %which, %stride
  %offset64 = zext i32 %offset to i64
  %start = getelementptr i64, ptr %cells, i64 %offset64
  br label %add
add:
  %lowest = phi i32 [ 0, %entry ], [ %next_lowest, %add ]
  %pointer = phi ptr [ %start, %entry ], [ %next_pointer, %add ]
  %amount = call i32 @.field(i32 %sum, i32 %lowest, i32 %width)
  %amount64 = zext i32 %amount to i64
  %some = icmp ne i32 %amount, 0
  call void @.add_if(i1 %some, ptr %pointer, i64 %amount64)
  %next_pointer = getelementptr i64, ptr %pointer, i32 %step
  %next_lowest = add i32 %lowest, %width
  %again = icmp ult i32 %next_lowest, 32
  br i1 %again, label %add, label %end
end:
  ret void
}

; Takes in a steady loop's runs. `%entered` is the wave that went into the loop.
define internal i32 @.absorb(i32 %register, i64 %entered, i64 %runs, i1 %is_wide, i32 %cell) #0 {
entry:
  %whole = call i1 @.is_whole(i64 %entered)
  br i1 %whole, label %compare, label %add
compare:
  %shifted = lshr i64 %runs, 32
  %high = trunc i64 %shifted to i32
  %low = trunc i64 %runs to i32
  br i1 %is_wide, label %compare_high, label %compare_low
compare_high:
  %found_high = call i32 @.least(i32 %high)
  br label %compare_low
compare_low:
  %least_high = phi i32 [ 0, %compare ], [ %found_high, %compare_high ]
  %contends = icmp eq i32 %high, %least_high
  %contender = select i1 %contends, i32 %low, i32 -1
  %least_low = call i32 @.least(i32 %contender)
  %least_high64 = zext i32 %least_high to i64
  %least_low64 = zext i32 %least_low to i64
  %upper = shl i64 %least_high64, 32
  %least = or i64 %upper, %least_low64
  br label %add
add:
  %together = phi i64 [ 0, %entry ], [ %least, %compare_low ]
  %apart = sub i64 %runs, %together
  %together32 = trunc i64 %together to i32
  %runs32 = trunc i64 %runs to i32
  ; Or the loop gets a second variable, to count in steps of 65536.
  %low_runs = call i32 @.add_now(i32 0, i32 %runs32, i1 true)
  %above = shl i32 %low_runs, 16
  %step = add i32 %above, %together32
  %sum = add i32 %register, %step
  %top_bits = and i32 %register, u0x80008000
  %nearly_full = icmp ne i32 %top_bits, 0
  %long = icmp ugt i64 %runs, 32767
  %spills = or i1 %nearly_full, %long
  br i1 %spills, label %spill, label %end, $RARELY
spill:
  %held = lshr i32 %register, 16
  %held_together = and i32 %register, 65535
  %held_apart = sub i32 %held, %held_together
  %held_together64 = zext i32 %held_together to i64
  %held_apart64 = zext i32 %held_apart to i64
  %all_together = add i64 %together, %held_together64
  %all_apart = add i64 %apart, %held_apart64
  %pair = call ptr @.shared_cell(i32 %cell)
  call void @.add_pair(i1 true, ptr %pair, i64 %all_together, i64 %all_apart)
  br label %end
end:
  %new = phi i32 [ %sum, %add ], [ 0, %spill ]
  ret i32 %new
}

; Nearly always the bits are there already, and the cost is one cached load.
define internal void @.publish(i32 %bits, i32 %cell) #0 {
entry:
  %pointer = call ptr @.cell(i32 %cell, i32 0)
  %global = addrspacecast ptr %pointer to ptr addrspace(1)
  %seen = call i32 @.peek(ptr addrspace(1) %global)
  %unseen = xor i32 %seen, -1
  %new = and i32 %bits, %unseen
  %some = icmp ne i32 %new, 0
  %sampled = call i1 @.is_sampled()
  %wanted = and i1 %some, %sampled
  br i1 %wanted, label %set, label %end, $RARELY
set:
  call void @.set_bits(ptr addrspace(1) %global, i32 %new)
  br label %end
end:
  ret void
}

!3 = !{!"branch_weights", i32 1, i32 10000}
!4 = distinct !{!4, !5}
!5 = !{!"llvm.loop.unroll.disable"}
