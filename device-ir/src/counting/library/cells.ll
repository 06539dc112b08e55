; Counting in cells, for `fast` and `hit`.
;
; A register's upper half counts all ticks, and its lower half those in a whole wave, as in `OwnRegisters`.
; One that is called packed holds bits instead. A "pair" is the two cells of a tally.

; ---- Finding a cell

; The address of cell `%first + %offset` in this wave's copy. `%first` is a constant, which becomes part
; of the instruction.
define internal ptr @.cell(i32 %first, i32 %offset) #0 {
  %chosen = call i32 @.$COPY()
  %copy = and i32 %chosen, $COPY_MASK
  %start = mul nuw i32 %copy, $STRIDE
  %moved = add i32 %start, %offset
  %moved64 = zext i32 %moved to i64
  %first64 = zext i32 %first to i64
  %base = getelementptr i64, ptr addrspace(1) @$CELLS, i64 %moved64
  %global = getelementptr i64, ptr addrspace(1) %base, i64 %first64
  %pointer = addrspacecast ptr addrspace(1) %global to ptr
  ret ptr %pointer
}

; The address of a cell that is the same in every lane.
define internal ptr @.common_cell(i32 %cell) #0 {
  %zero = call i32 @.opaque_zero()
  %pointer = call ptr @.cell(i32 %cell, i32 %zero)
  ret ptr %pointer
}

define internal void @.add_to_cell(i1 %condition, i32 %first, i32 %offset, i32 %amount) #0 {
  %pointer = call ptr @.cell(i32 %first, i32 %offset)
  %amount64 = zext i32 %amount to i64
  call void @.add_if(i1 %condition, ptr %pointer, i64 %amount64)
  ret void
}

; ---- Ticks. `%mask` is the result of the vote, and `%ticks` whether this lane ticks.

; Adds one unit to the register if the wave is whole, and another if it is not.
define internal i32 @.tick_by(i32 %register, i64 %mask, i1 %ticks, i32 %if_whole, i32 %if_partial) #0 {
  %whole = call i1 @.is_whole(i64 %mask)
  %ticks_whole = and i1 %ticks, %whole
  %extra = sub i32 %if_whole, %if_partial
  %half = call i32 @.add_now(i32 %register, i32 %if_partial, i1 %ticks)
  %new = call i32 @.add_now(i32 %half, i32 %extra, i1 %ticks_whole)
  ret i32 %new
}

; A tick with no register. The first of the lanes that tick adds for them all: to the first cell, or
; to the second of a pair if the wave is partial.
define internal void @.tick_in_cells(i64 %mask, i1 %ticks, i32 %first, i1 %has_pair) #0 {
  %ticking = call i64 @.active_if(i1 %ticks)
  %is_first = call i1 @.is_first_lane(i64 %ticking)
  %adds = and i1 %is_first, %ticks
  %whole = call i1 @.is_whole(i64 %mask)
  %is_second = icmp ugt i1 %has_pair, %whole
  %second = zext i1 %is_second to i32
  %zero = call i32 @.opaque_zero()
  %offset = add i32 %second, %zero
  %amount = call i32 @.lanes_in(i64 %ticking)
  call void @.add_to_cell(i1 %adds, i32 %first, i32 %offset, i32 %amount)
  ret void
}

; ---- Flushes. `batches.rs` puts these together.

; Flushes the bits of a packed register that all lanes of a whole wave have. Lane N adds the wave's size
; for bit N, so no vote is needed and no lane waits. Bit 8 * A + B + 4 is that of tally 4 * B + A.
define internal void @.add_unanimous(i32 %unanimous, i32 %first) #0 {
  %lane = call i32 @.lane()
  %unanimous64 = zext i32 %unanimous to i64
  %lane64 = zext i32 %lane to i64
  %shifted = lshr i64 %unanimous64, %lane64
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

; Whether any active lane has one of these bits in its packed register.
define internal i1 @.any_lane_has(i32 %register, i32 %bits) #0 {
  %kept = and i32 %register, %bits
  %has = icmp ne i32 %kept, 0
  %mask = call i64 @.active()
  %lanes = call i64 @.ballot(i64 %mask, i1 %has)
  %any = icmp ne i64 %lanes, 0
  ret i1 %any
}

; The bits of `%mask`, counted from bit `%lowest`.
define internal i32 @.group(i32 %register, i32 %lowest, i32 %mask) #0 {
  %shifted = lshr i32 %register, %lowest
  %group = and i32 %shifted, %mask
  ret i32 %group
}

; One lane adds a register to the pair at `%place`, with no sum over the wave. It skips a register that
; holds zero, unless `%even_zero`.
define internal void @.flush_alone(i32 %register, ptr %cells, i64 %place, i1 %even_zero) #0 {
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

; Whether a half has 1024 or more. Below that, 64 lanes can sum both halves with no carry between them.
; `%union` is the `or` of some registers.
define internal i1 @.cannot_sum(i32 %union) #0 {
  %high_bits = and i32 %union, u0xFC00FC00
  %large = icmp ne i32 %high_bits, 0
  ret i1 %large
}

; Subtracts the lower half from the upper, which then counts the ticks in a partial wave. The halves are
; now what the pair takes.
define internal i32 @.partial_above_whole(i32 %register) #0 {
  %parts = mul i32 %register, -65535
  ret i32 %parts
}

; The `%width` bits from bit `%lowest` on.
define internal i32 @.field(i32 %sum, i32 %lowest, i32 %width) #0 {
  %unused = sub i32 32, %width
  %ones = lshr i32 -1, %unused
  %field = call i32 @.group(i32 %sum, i32 %lowest, i32 %ones)
  ret i32 %field
}

; Adds field number `%field` of `%fields`, which lies in `%sum`, to its cell. The cells are `%spacing` apart.
define internal void @.add_field(i32 %sum, i32 %field, i32 %width, i32 %fields, i32 %first, i32 %spacing) #0 {
  %bits_before = mul i32 %field, %width
  %lowest = and i32 %bits_before, 31
  %amount = call i32 @.field(i32 %sum, i32 %lowest, i32 %width)
  %exists = icmp ult i32 %field, %fields
  %some = icmp ne i32 %amount, 0
  %adds = and i1 %exists, %some
  %offset = mul nuw i32 %field, %spacing
  call void @.add_to_cell(i1 %adds, i32 %first, i32 %offset, i32 %amount)
  ret void
}

; Adds all the fields of sum number `%which` to their cells. The optimiser unrolls this.
define internal void @.add_fields(i32 %sum, i32 %which, i32 %width, ptr %cells, i32 %spacing) #0 {
entry:
  %per_value = udiv i32 32, %width
  %stride = mul i32 %per_value, %spacing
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
  %next_pointer = getelementptr i64, ptr %pointer, i32 %spacing
  %next_lowest = add i32 %lowest, %width
  %again = icmp ult i32 %next_lowest, 32
  br i1 %again, label %add, label %end
end:
  ret void
}

; ---- Loops that count by their trip count

; Adds the iterations that this lane ran to its register. `%entered` is the mask of the lanes that went
; into the loop. If that was a whole wave, it stayed whole for the least trip count of its lanes. Where
; the register could overflow, the lane flushes alone instead.
define internal i32 @.add_trip_count(i32 %register, i64 %entered, i64 %trips, i1 %is_wide, i32 %cell) #0 {
entry:
  %whole = call i1 @.is_whole(i64 %entered)
  br i1 %whole, label %compare, label %add
compare:
  %shifted = lshr i64 %trips, 32
  %high = trunc i64 %shifted to i32
  %low = trunc i64 %trips to i32
  br i1 %is_wide, label %compare_high, label %compare_low
compare_high:
  %found_high = call i32 @.min(i32 %high)
  br label %compare_low
compare_low:
  %least_high = phi i32 [ 0, %compare ], [ %found_high, %compare_high ]
  %contends = icmp eq i32 %high, %least_high
  %contender = select i1 %contends, i32 %low, i32 -1
  %least_low = call i32 @.min(i32 %contender)
  %least_high64 = zext i32 %least_high to i64
  %least_low64 = zext i32 %least_low to i64
  %upper = shl i64 %least_high64, 32
  %least = or i64 %upper, %least_low64
  br label %add
add:
  %together = phi i64 [ 0, %entry ], [ %least, %compare_low ]
  %apart = sub i64 %trips, %together
  %together32 = trunc i64 %together to i32
  %trips32 = trunc i64 %trips to i32
  ; `add_now` hides where the value came from. LLVM 23 would otherwise move the shift into the loop,
  ; as a second induction variable.
  %low_trips = call i32 @.add_now(i32 0, i32 %trips32, i1 true)
  %above = shl i32 %low_trips, 16
  %increase = add i32 %above, %together32
  %sum = add i32 %register, %increase
  %top_bits = and i32 %register, u0x80008000
  %nearly_full = icmp ne i32 %top_bits, 0
  %long = icmp ugt i64 %trips, 32767
  %flushes = or i1 %nearly_full, %long
  br i1 %flushes, label %alone, label %end, $RARELY
alone:
  %kept = lshr i32 %register, 16
  %kept_together = and i32 %register, 65535
  %kept_apart = sub i32 %kept, %kept_together
  %kept_together64 = zext i32 %kept_together to i64
  %kept_apart64 = zext i32 %kept_apart to i64
  %all_together = add i64 %together, %kept_together64
  %all_apart = add i64 %apart, %kept_apart64
  %pair = call ptr @.common_cell(i32 %cell)
  call void @.add_pair(i1 true, ptr %pair, i64 %all_together, i64 %all_apart)
  br label %end
end:
  %new = phi i32 [ %sum, %add ], [ 0, %alone ]
  ret i32 %new
}

; ---- Covers

; Sets those of the bits that the cell lacks. Nearly always it has them all, and the cost is one cached load.
define internal void @.set_new_bits(i32 %bits, i32 %cell) #0 {
entry:
  %pointer = call ptr @.cell(i32 %cell, i32 0)
  %global = addrspacecast ptr %pointer to ptr addrspace(1)
  %seen = call i32 @.cached_load(ptr addrspace(1) %global)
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

; `library/mod.rs` has names for these two: a branch that is rarely taken, and a loop that stays rolled.
!3 = !{!"branch_weights", i32 1, i32 10000}
!4 = distinct !{!4, !5}
!5 = !{!"llvm.loop.unroll.disable"}
