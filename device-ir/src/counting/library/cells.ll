; Counting in cells, for `fast` and `hit`.
;
; A "pair" is the two cells of a tally with uniform counts: for whole waves, and for partial ones.

; ---- Adding to cells

; Where this wave's copy starts, in bytes.
define internal i32 @.own_start() #0 {
  %chosen = call i32 @.$COPY()
  %copy = and i32 %chosen, $COPY_MASK
  %cells = mul nuw i32 %copy, $STRIDE
  %start = shl nuw i32 %cells, 3
  ret i32 %start
}

; The same, for cells that all lanes agree on.
define internal i32 @.common_start() #0 {
  %own = call i32 @.own_start()
  %start = call i32 @.per_lane(i32 %own)
  ret i32 %start
}

; Adds to cell `%first + %cell` of the copy at `%start`. The cells of one flush share `%first`, a constant.
define internal void @.add_to_cell(i1 %condition, i32 %start, i32 %first, i32 %cell, i64 %amount) #0 {
  %base = getelementptr i64, ptr addrspace(1) @$CELLS, i32 %first
  call void @.add_if(i1 %condition, ptr addrspace(1) %base, i32 %start, i32 %cell, i64 %amount)
  ret void
}

; The cell for a tick of tally number `%tally`, both counted from the first of their flush.
define internal i32 @.cell_of_tick(i32 %tally, i1 %is_whole) #0 {
  %first = shl i32 %tally, 1
  %second = or i32 %first, 1
  %in_pair = select i1 %is_whole, i32 %first, i32 %second
  %cell = select i1 $HAS_PAIRS, i32 %in_pair, i32 %tally
  ret i32 %cell
}

; A tick with no register. The first of the lanes that tick adds for them all. `%mask` is the result of the vote.
define internal void @.tick_in_cells(i64 %mask, i1 %ticks, i32 %first) #0 {
  %ticking = call i64 @.active_if(i1 %ticks)
  %is_first = call i1 @.is_first_lane(i64 %ticking)
  %adds = and i1 %is_first, %ticks
  %whole = call i1 @.is_whole(i64 %mask)
  %amount = call i64 @llvm.ctpop.i64(i64 %ticking)
  %cell = call i32 @.cell_of_tick(i32 0, i1 %whole)
  %start = call i32 @.common_start()
  call void @.add_to_cell(i1 %adds, i32 %start, i32 %first, i32 %cell, i64 %amount)
  ret void
}

; ---- Registers of halves. `batches.rs` has their flushes.

; At a select, only some lanes of a whole wave may tick. The selects of a block share their unit.
define internal i32 @.tick_of_select(i32 %register, i64 %mask, i1 %ticks) #0 {
  %whole = call i1 @.is_whole(i64 %mask)
  %unit = select i1 %whole, i32 65537, i32 65536
  %new = call i32 @.add_now(i32 %register, i32 %unit, i1 %ticks)
  ret i32 %new
}

; The halves for a row or a history, with one reduction. A lane has a bit for each tick that it had, and
; the wave was whole for those that all lanes have.
define internal i32 @.count_bits(i64 %mask, i32 %bits) #0 {
  %whole = call i1 @.is_whole(i64 %mask)
  %common = call i32 @.common_bits(i64 %mask, i32 %bits)
  %together = select i1 %whole, i32 %common, i32 0
  %ticks = call i32 @llvm.ctpop.i32(i32 %bits)
  %whole_ticks = call i32 @llvm.ctpop.i32(i32 %together)
  %above = shl i32 %ticks, 16
  %halves = or i32 %above, %whole_ticks
  ret i32 %halves
}

define internal i32 @.add_to_halves(i32 %register, i64 %lower, i64 %upper) #0 {
  %lower32 = trunc i64 %lower to i32
  %upper32 = trunc i64 %upper to i32
  %is_known = call i1 @llvm.is.constant.i32(i32 %upper32)
  %hidden = call i32 @.after_loop(i32 %upper32)
  %count = select i1 %is_known, i32 %upper32, i32 %hidden
  %above = shl i32 %count, 16
  %increase = add i32 %above, %lower32
  %new = add i32 %register, %increase
  ret i32 %new
}

; Whether either count needs more than 15 bits, or `%already` holds. In a pair the upper is the greater.
define internal i1 @.or_is_long(i1 %already, i64 %lower, i64 %upper) #0 {
  %other = select i1 $HAS_PAIRS, i64 0, i64 %lower
  %is_other_long = icmp ugt i64 %other, 32767
  %is_upper_long = icmp ugt i64 %upper, 32767
  %is_long = or i1 %is_other_long, %is_upper_long
  %either = or i1 %already, %is_long
  ret i1 %either
}

; One lane adds a register to its cells, with more for each half, and with no sum over the wave.
define internal void @.flush_alone(i32 %register, i64 %more_lower, i64 %more_upper, i32 %start, i32 %first, i32 %cell) #0 {
  %own_lower = and i32 %register, 65535
  %own_upper = lshr i32 %register, 16
  %own_lower64 = zext i32 %own_lower to i64
  %own_upper64 = zext i32 %own_upper to i64
  %lower = add i64 %own_lower64, %more_lower
  %upper = add i64 %own_upper64, %more_upper
  %partial = sub i64 %upper, %lower
  %second = select i1 $HAS_PAIRS, i64 %partial, i64 %upper
  %next_cell = add i32 %cell, 1
  call void @.add_to_cell(i1 true, i32 %start, i32 %first, i32 %cell, i64 %lower)
  call void @.add_to_cell(i1 true, i32 %start, i32 %first, i32 %next_cell, i64 %second)
  ret void
}

; ---- Local counts

; A tick of a local count of the ticks in a whole wave.
define internal i32 @.tick_if_whole(i32 %count, i64 %mask, i1 %ticks) #0 {
  %is_whole = call i1 @.is_whole(i64 %mask)
  %counts = select i1 %ticks, i1 %is_whole, i1 false
  %new = call i32 @.add_now(i32 %count, i32 1, i1 %counts)
  ret i32 %new
}

; The part of a local count that a whole wave made, for each kind of `Counts`.
define internal i64 @.whole_of_equal(i64 %count) #0 {
  %mask = call i64 @.active()
  %whole = call i64 @.if_whole(i64 %mask, i64 %count)
  ret i64 %whole
}

define internal i64 @.whole_of_equal_or_zero(i64 %count) #0 {
  %some = icmp ne i64 %count, 0
  %mask = call i64 @.active_if(i1 %some)
  %whole = call i64 @.if_whole(i64 %mask, i64 %count)
  ret i64 %whole
}

; It is the least of the lanes' counts. That nearly always fits 32 bits, and takes one reduction.
define internal i64 @.whole_of_unequal(i64 %count, i1 %is_wide) #0 {
entry:
  %mask = call i64 @.active()
  %shifted = lshr i64 %count, 32
  %high = trunc i64 %shifted to i32
  %low = trunc i64 %count to i32
  %fits = icmp eq i32 %high, 0
  %capped = select i1 %fits, i32 %low, i32 -1
  %least_capped = call i32 @.min(i64 %mask, i32 %capped)
  %short = zext i32 %least_capped to i64
  %is_capped = icmp eq i32 %least_capped, -1
  %is_whole = call i1 @.is_whole(i64 %mask)
  %matters = and i1 %is_wide, %is_whole
  %may_be_more = and i1 %matters, %is_capped
  br i1 %may_be_more, label %compare_fully, label %end, $RARELY
compare_fully:
  %least_high = call i32 @.min(i64 %mask, i32 %high)
  %contends = icmp eq i32 %high, %least_high
  %contender = select i1 %contends, i32 %low, i32 -1
  %least_low = call i32 @.min(i64 %mask, i32 %contender)
  %least_high64 = zext i32 %least_high to i64
  %least_low64 = zext i32 %least_low to i64
  %upper = shl i64 %least_high64, 32
  %long = or i64 %upper, %least_low64
  br label %end
end:
  %least = phi i64 [ %short, %entry ], [ %long, %compare_fully ]
  %whole = call i64 @.if_whole(i64 %mask, i64 %least)
  ret i64 %whole
}

; LLVM would not find out by itself that 32 bits will do.
define internal i64 @.only_if(i1 %condition, i64 %count, i1 %is_wide) #0 {
  %wide = select i1 %condition, i64 %count, i64 0
  %count32 = trunc i64 %count to i32
  %narrow32 = select i1 %condition, i32 %count32, i32 0
  %narrow = zext i32 %narrow32 to i64
  %chosen = select i1 %is_wide, i64 %wide, i64 %narrow
  ret i64 %chosen
}

define internal i64 @.if_whole(i64 %mask, i64 %count) #0 {
  %is_whole = call i1 @.is_whole(i64 %mask)
  %whole = select i1 %is_whole, i64 %count, i64 0
  ret i64 %whole
}

; ---- Fields, which are halves or the bytes that flags are summed in

; Every eighth bit of the flags, from bit `%lowest` on, each in a byte of its own.
define internal i32 @.spread_flags(i32 %flags, i32 %lowest) #0 {
  %shifted = lshr i32 %flags, %lowest
  %bytes = and i32 %shifted, u0x01010101
  ret i32 %bytes
}

; Field number `%field`, which lies in the value, as its cell takes it. So the upper half of a pair loses the
; ticks that the lower has.
define internal i32 @.field(i32 %value, i32 %field, i1 %is_flag) #0 {
  %parted = mul i32 %value, -65535
  %halves = select i1 $HAS_PAIRS, i32 %parted, i32 %value
  %fields = select i1 %is_flag, i32 %value, i32 %halves
  %width = select i1 %is_flag, i32 8, i32 16
  %bits_before = mul i32 %field, %width
  %bits = call i32 @.bits_at(i32 %fields, i32 %bits_before, i32 %width)
  ret i32 %bits
}

; Sets the bits if the vote found a whole wave.
define internal i32 @.set_if_whole(i32 %voted, i64 %mask, i32 %bits) #0 {
  %is_whole = call i1 @.is_whole(i64 %mask)
  %added = select i1 %is_whole, i32 %bits, i32 0
  %new = or i32 %voted, %added
  ret i32 %new
}

; A half has a cell, and a flag has the cells of a tally. It is a whole wave's if all lanes have it, or
; if `%voted` has its bit.
define internal i32 @.cell_of_field(i32 %field, i1 %is_flag, i1 %all_have, i32 %voted) #0 {
  %shifted = lshr i32 %voted, %field
  %by_vote = trunc i32 %shifted to i1
  %is_whole = or i1 %all_have, %by_vote
  %of_flag = call i32 @.cell_of_tick(i32 %field, i1 %is_whole)
  %cell = select i1 %is_flag, i32 %of_flag, i32 %field
  ret i32 %cell
}

define internal void @.add_sum(i32 %start, i32 %first, i32 %cell, i32 %sum) #0 {
  %some = icmp ne i32 %sum, 0
  %amount = zext i32 %sum to i64
  call void @.add_to_cell(i1 %some, i32 %start, i32 %first, i32 %cell, i64 %amount)
  ret void
}

; Whether a whole wave has the flag that this lane took. Only pairs need to know.
define internal i1 @.all_have_flag(i1 %is_flag, i64 %mask, i32 %field, i32 %lanes) #0 {
entry:
  %matters = and i1 %is_flag, $HAS_PAIRS
  br i1 %matters, label %ask, label %end
ask:
  %all = call i1 @.all_have(i64 %mask, i32 %field, i32 %lanes)
  ret i1 %all
end:
  ret i1 false
}

; ---- Covers, whose cells have one copy

; Sets those of the bits that the cell lacks. Nearly always it has them all, and the cost is one cached load.
define internal void @.set_new_bits(i32 %bits, i32 %cell) #0 {
entry:
  %global = getelementptr i64, ptr addrspace(1) @$CELLS, i32 %cell
  %seen = call i32 @.cached_load(ptr addrspace(1) %global)
  %unseen = xor i32 %seen, -1
  %new = and i32 %bits, %unseen
  %some = icmp ne i32 %new, 0
  %sampled = call i1 @.counts_here()
  %wanted = and i1 %some, %sampled
  br i1 %wanted, label %set, label %end, $RARELY
set:
  call void @.set_bits(ptr addrspace(1) %global, i32 %new)
  br label %end
end:
  ret void
}

; `library/mod.rs` has names for these: a branch that is rarely taken, a loop that stays rolled, and a branch
; that is mostly taken.
!3 = !{!"branch_weights", i32 1, i32 10000}
!4 = distinct !{!4, !5}
!5 = !{!"llvm.loop.unroll.disable"}
!6 = !{!"branch_weights", i32 10000, i32 1}
