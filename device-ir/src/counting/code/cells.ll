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

define void @.direct(i64 %mask, i32 %lanes, i32 %whole_cell, i32 %partial_cell) #0 {
  %whole = call i1 @.is_whole(i64 %mask)
  %cell = select i1 %whole, i32 %whole_cell, i32 %partial_cell
  %leads = call i1 @.leads(i64 %mask)
  %amount = zext i32 %lanes to i64
  call void @.add_to_cell(i1 %leads, i32 %cell, i64 %amount)
  ret void
}

; A whole wave hands its amount to one lane, which keeps it in `%bank`. In any other wave that
; lane may be missing, so the amount goes to `%cell` at once.
define i32 @.deposit(i32 %bank, i64 %mask, i32 %amount, i32 %keeper, i32 %shift, i32 %cell) #0 {
entry:
  %whole = call i1 @.is_whole(i64 %mask)
  %lane = call i32 @.lane()
  %is_keeper = icmp eq i32 %lane, %keeper
  %keeps = and i1 %whole, %is_keeper
  %shifted = shl i32 %amount, %shift
  %with = or i32 %bank, %shifted
  %new = select i1 %keeps, i32 %with, i32 %bank
  br i1 %whole, label %end, label %partial, !prof !3
partial:
  %leads = call i1 @.leads(i64 %mask)
  %amount64 = zext i32 %amount to i64
  call void @.add_to_cell(i1 %leads, i32 %cell, i64 %amount64)
  br label %end
end:
  ret i32 %new
}

; Each lane adds what it keeps to its own cell, all in one instruction.
define void @.withdraw(i32 %bank, i32 %shift, i32 %bits, i32 %first_cell) #0 {
  %shifted = lshr i32 %bank, %shift
  %amount = and i32 %shifted, %bits
  %amount64 = zext i32 %amount to i64
  %lane = call i32 @.lane()
  %cell = add nuw i32 %first_cell, %lane
  call void @.add_to_cell(i1 true, i32 %cell, i64 %amount64)
  ret void
}

; A loop's register holds two 16-bit counts: above, the runs with the whole wave; below, the rest.

define i32 @.unit() #0 {
  %mask = call i64 @.active()
  %whole = call i1 @.is_whole(i64 %mask)
  %unit = select i1 %whole, i32 65536, i32 1
  ret i32 %unit
}

define i32 @.unit_if(i32 %unit, i1 %condition) #0 {
  %step = select i1 %condition, i32 %unit, i32 0
  ret i32 %step
}

define void @.spill(i32 %register, i32 %cell) #0 {
  %whole = lshr i32 %register, 16
  %partial = and i32 %register, 65535
  %whole64 = zext i32 %whole to i64
  %partial64 = zext i32 %partial to i64
  call void @.spill_counts(i64 %whole64, i64 %partial64, i32 %cell)
  ret void
}

define void @.spill_counts(i64 %whole, i64 %partial, i32 %cell) #0 {
  %whole_pointer = call ptr @.cell(i32 %cell)
  %partial_pointer = getelementptr inbounds i64, ptr %whole_pointer, i64 1
  call void @.add_if(i1 true, ptr %whole_pointer, i64 %whole)
  call void @.add_if(i1 true, ptr %partial_pointer, i64 %partial)
  ret void
}

; Takes in a steady loop's runs. `%entered` is the wave that went into the loop.
define i32 @.absorb(i32 %register, i64 %entered, i64 %runs, i32 %cell) #0 {
entry:
  %whole = call i1 @.is_whole(i64 %entered)
  br i1 %whole, label %compare, label %add
compare:
  %shifted = lshr i64 %runs, 32
  %high = trunc i64 %shifted to i32
  %low = trunc i64 %runs to i32
  %least_high = call i32 @.least(i32 %high)
  %contends = icmp eq i32 %high, %least_high
  %contender = select i1 %contends, i32 %low, i32 -1
  %least_low = call i32 @.least(i32 %contender)
  %least_high64 = zext i32 %least_high to i64
  %least_low64 = zext i32 %least_low to i64
  %upper = shl i64 %least_high64, 32
  %least = or i64 %upper, %least_low64
  br label %add
add:
  %together = phi i64 [ 0, %entry ], [ %least, %compare ]
  %apart = sub i64 %runs, %together
  %together32 = trunc i64 %together to i32
  %apart32 = trunc i64 %apart to i32
  %above = shl i32 %together32, 16
  %step = add i32 %above, %apart32
  %sum = add i32 %register, %step
  %top_bits = and i32 %register, u0x80008000
  %nearly_full = icmp ne i32 %top_bits, 0
  %long = icmp ugt i64 %runs, 32767
  %spills = or i1 %nearly_full, %long
  br i1 %spills, label %spill, label %end, !prof !4
spill:
  %held_together = lshr i32 %register, 16
  %held_apart = and i32 %register, 65535
  %held_together64 = zext i32 %held_together to i64
  %held_apart64 = zext i32 %held_apart to i64
  %all_together = add i64 %together, %held_together64
  %all_apart = add i64 %apart, %held_apart64
  call void @.spill_counts(i64 %all_together, i64 %all_apart, i32 %cell)
  br label %end
end:
  %new = phi i32 [ %sum, %add ], [ 0, %spill ]
  ret i32 %new
}

; Sums a loop's register over the wave, for two neighbouring keepers.
define i32 @.collect(i32 %bank, i64 %mask, i32 %register, i32 %keeper, i32 %cell) #0 {
  %whole = lshr i32 %register, 16
  %partial = and i32 %register, 65535
  %whole_sum = call i32 @.sum(i64 %mask, i32 %whole)
  %partial_sum = call i32 @.sum(i64 %mask, i32 %partial)
  %next_keeper = add i32 %keeper, 1
  %next_cell = add i32 %cell, 1
  %half = call i32 @.deposit(i32 %bank, i64 %mask, i32 %whole_sum, i32 %keeper, i32 0, i32 %cell)
  %new = call i32 @.deposit(i32 %half, i64 %mask, i32 %partial_sum, i32 %next_keeper, i32 0, i32 %next_cell)
  ret i32 %new
}

define i32 @.bit_if(i32 %bit, i1 %condition) #0 {
  %bits = select i1 %condition, i32 %bit, i32 0
  ret i32 %bits
}

; Nearly always the bits are there already, and the cost is one cached load.
define void @.publish(i32 %bits, i32 %cell) #0 {
entry:
  %pointer = call ptr @.cell(i32 %cell)
  %global = addrspacecast ptr %pointer to ptr addrspace(1)
  %seen = load atomic i32, ptr addrspace(1) %global unordered, align 4, !tbaa !0
  %unseen = xor i32 %seen, -1
  %new = and i32 %bits, %unseen
  %some = icmp ne i32 %new, 0
  %sampled = call i1 @.is_sampled()
  %wanted = and i1 %some, %sampled
  br i1 %wanted, label %set, label %end, !prof !4
set:
  %old = atomicrmw or ptr addrspace(1) %global, i32 %new syncscope("$SCOPE") monotonic, !tbaa !0
  br label %end
end:
  ret void
}

!3 = !{!"branch_weights", i32 8, i32 1}
!4 = !{!"branch_weights", i32 1, i32 10000}
