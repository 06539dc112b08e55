; Counting in cells: `fast` and `hit`.

@$CELLS = external addrspace(1) global i64

define ptr @.cell(i32 %cell) #0 {
  %unit = call i32 @.$COPY()
  %copy = and i32 %unit, $COPY_MASK
  %first = mul nuw i32 %copy, $STRIDE
  %first64 = zext i32 %first to i64
  %cell64 = zext i32 %cell to i64
  %base = getelementptr inbounds i64, ptr addrspace(1) @$CELLS, i64 %first64
  %global = getelementptr inbounds i64, ptr addrspace(1) %base, i64 %cell64
  %pointer = addrspacecast ptr addrspace(1) %global to ptr
  ret ptr %pointer
}

define void @.add_to_cell(i1 %condition, i32 %cell, i64 %amount) #0 {
entry:
  %some = icmp ne i64 %amount, 0
  %wanted = and i1 %condition, %some
  br i1 %wanted, label %add, label %end
add:
  %pointer = call ptr @.cell(i32 %cell)
  call void @.add_if(i1 true, ptr %pointer, i64 %amount)
  br label %end
end:
  ret void
}

; `%mask` is the wave at a step, and `%counts` whether this lane takes that step.

define i32 @.add_either(i32 %register, i64 %mask, i1 %counts, i32 %if_whole, i32 %if_partial) #0 {
  %whole = call i1 @.is_whole(i64 %mask)
  %counts_whole = and i1 %counts, %whole
  %extra = sub i32 %if_whole, %if_partial
  %half = call i32 @.add_now(i32 %register, i32 %if_partial, i1 %counts)
  %new = call i32 @.add_now(i32 %half, i32 %extra, i1 %counts_whole)
  ret i32 %new
}

; A lane has a bit for each step of a row that it took. The whole wave took those that none lacks.
define i32 @.tally_row(i32 %register, i32 %bits) #0 {
entry:
  %mask = call i64 @.active()
  %whole = call i1 @.is_whole(i64 %mask)
  %lacks = xor i32 %bits, -1
  %lacking = call i32 @.union(i64 %mask, i32 %lacks)
  %common = xor i32 %lacking, -1
  %together = select i1 %whole, i32 %common, i32 0
  %steps = call i32 @llvm.ctpop.i32(i32 %bits)
  %whole_steps = call i32 @llvm.ctpop.i32(i32 %together)
  %above = shl i32 %steps, 16
  %step = or i32 %above, %whole_steps
  %new = add i32 %register, %step
  ret i32 %new
}

define void @.direct(i64 %mask, i1 %counts, i32 %first) #0 {
  %whole = call i1 @.is_whole(i64 %mask)
  %second = add i32 %first, 1
  %cell = select i1 %whole, i32 %first, i32 %second
  %counting = call i64 @.active_if(i1 %counts)
  %leads = call i1 @.leads(i64 %counting)
  %adds = and i1 %leads, %counts
  %amount = call i64 @llvm.ctpop.i64(i64 %counting)
  call void @.add_to_cell(i1 %adds, i32 %cell, i64 %amount)
  ret void
}

; Bit N of a lane's word is a count for cell `%first` + N. Lane N answers for a bit of
; `%unanimous`, so those need no vote, no lane waits, and one instruction adds them all.
define void @.flush_word(i32 %word, i32 %unanimous, i32 %first) #0 {
entry:
  %agreed = and i32 %word, %unanimous
  %own = xor i32 %word, %agreed
  %lane = call i32 @.lane()
  %agreed64 = zext i32 %agreed to i64
  %lane64 = zext i32 %lane to i64
  %shifted = lshr i64 %agreed64, %lane64
  %answers = trunc i64 %shifted to i1
  %cell = add nuw i32 %first, %lane
  %size = call i32 @.wave_size()
  %size64 = zext i32 %size to i64
  call void @.add_to_cell(i1 %answers, i32 %cell, i64 %size64)
  %has_own = icmp ne i32 %own, 0
  br i1 %has_own, label %gather, label %end
gather:
  %mask = call i64 @.active()
  %union = call i32 @.union(i64 %mask, i32 %own)
  %rank = call i32 @.lanes_before(i64 %mask)
  %lanes = call i32 @.lanes_in(i64 %mask)
  br label %round
; In each round the lanes take one bit each, and then add together.
round:
  %left = phi i32 [ %union, %gather ], [ %rest, %add ]
  br label %vote
vote:
  %pending = phi i32 [ %left, %round ], [ %rest, %vote ]
  %turn = phi i32 [ 0, %round ], [ %next_turn, %vote ]
  %my_bit = phi i32 [ 1, %round ], [ %next_my_bit, %vote ]
  %my_votes = phi i32 [ 0, %round ], [ %next_my_votes, %vote ]
  %negated = sub i32 0, %pending
  %bit = and i32 %pending, %negated
  %rest = xor i32 %pending, %bit
  %held = and i32 %own, %bit
  %holds = icmp ne i32 %held, 0
  %voters = call i64 @.ballot(i64 %mask, i1 %holds)
  %votes = call i32 @.lanes_in(i64 %voters)
  %is_mine = icmp eq i32 %turn, %rank
  %next_my_bit = select i1 %is_mine, i32 %bit, i32 %my_bit
  %next_my_votes = select i1 %is_mine, i32 %votes, i32 %my_votes
  %next_turn = add i32 %turn, 1
  %more = icmp ne i32 %rest, 0
  %has_room = icmp ne i32 %next_turn, %lanes
  %again = and i1 %more, %has_room
  br i1 %again, label %vote, label %add
add:
  %place = call i32 @llvm.cttz.i32(i32 %next_my_bit, i1 true)
  %my_cell = add nuw i32 %first, %place
  %amount = zext i32 %next_my_votes to i64
  call void @.add_to_cell(i1 true, i32 %my_cell, i64 %amount)
  br i1 %more, label %round, label %end
end:
  ret void
}

; For the registers of `batches.rs`.

define void @.spill(i32 %register, ptr %cells, i64 %place, i1 %even_zero) #0 {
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

define void @.add_pair(i1 %wanted, ptr %pair, i64 %whole, i64 %partial) #0 {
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
define i1 @.cannot_sum(i64 %mask, i32 %union, i32 %lanes_needed) #0 {
  %high_bits = and i32 %union, u0xFC00FC00
  %large = icmp ne i32 %high_bits, 0
  %lanes = call i32 @.lanes_in(i64 %mask)
  %few = icmp ult i32 %lanes, %lanes_needed
  %cannot = or i1 %large, %few
  ret i1 %cannot
}

define void @.add_half(i32 %sum, i32 %rank, i32 %first) #0 {
  %is_partial = trunc i32 %rank to i1
  %all = lshr i32 %sum, 16
  %whole = and i32 %sum, 65535
  %partial = sub i32 %all, %whole
  %amount = select i1 %is_partial, i32 %partial, i32 %whole
  %amount64 = zext i32 %amount to i64
  %cell = add nuw i32 %first, %rank
  call void @.add_to_cell(i1 true, i32 %cell, i64 %amount64)
  ret void
}

; Takes in a steady loop's runs. `%entered` is the wave that went into the loop.
define i32 @.absorb(i32 %register, i64 %entered, i64 %runs, i1 %is_wide, i32 %cell) #0 {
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
  %pair = call ptr @.cell(i32 %cell)
  call void @.add_pair(i1 true, ptr %pair, i64 %all_together, i64 %all_apart)
  br label %end
end:
  %new = phi i32 [ %sum, %add ], [ 0, %spill ]
  ret i32 %new
}

; Nearly always the bits are there already, and the cost is one cached load.
define void @.publish(i32 %bits, i32 %cell) #0 {
entry:
  %pointer = call ptr @.cell(i32 %cell)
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
