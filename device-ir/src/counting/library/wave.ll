; Masks, and reductions over a wave. A mask has a bit for each lane.

; Whether the mask has every lane of a wave.
define internal i1 @.is_whole(i64 %mask) #0 {
  %size = call i32 @.wave_size()
  %size64 = zext i32 %size to i64
  %unused = sub i64 64, %size64
  %all = lshr i64 -1, %unused
  %whole = icmp eq i64 %mask, %all
  ret i1 %whole
}

define internal i32 @.lanes_in(i64 %mask) #0 {
  %lanes = call i64 @llvm.ctpop.i64(i64 %mask)
  %lanes32 = trunc i64 %lanes to i32
  ret i32 %lanes32
}

define internal i1 @.equal(i1 %left, i1 %right) #0 {
  %equal = icmp eq i1 %left, %right
  ret i1 %equal
}

define internal i1 @.is_one(i64 %step) #0 {
  %is_one = icmp eq i64 %step, 1
  ret i1 %is_one
}

; Whether no lane of the mask comes before this one.
define internal i1 @.is_first_lane(i64 %mask) #0 {
  %rank = call i32 @.lanes_before(i64 %mask)
  %leads = icmp eq i32 %rank, 0
  ret i1 %leads
}

; The sum over the lanes of the mask, for GPUs without `redux`. It takes a round for each bit that
; some lane has.
define internal i32 @.sum_by_ballots(i64 %mask, i32 %value) #0 {
entry:
  br label %look
look:
  %sum = phi i32 [ 0, %entry ], [ %next_sum, %count ]
  %rest = phi i32 [ %value, %entry ], [ %next_rest, %count ]
  %left = icmp ne i32 %rest, 0
  %with_more = call i64 @.ballot(i64 %mask, i1 %left)
  %done = icmp eq i64 %with_more, 0
  br i1 %done, label %end, label %count
count:
  %first = call i64 @llvm.cttz.i64(i64 %with_more, i1 true)
  %lane = trunc i64 %first to i32
  %theirs = call i32 @.read_lane(i64 %mask, i32 %rest, i32 %lane)
  %negated = sub i32 0, %theirs
  %bit = and i32 %theirs, %negated
  %own_bit = and i32 %rest, %bit
  %holds = icmp ne i32 %own_bit, 0
  %with_bit = call i64 @.ballot(i64 %mask, i1 %holds)
  %lanes = call i32 @.lanes_in(i64 %with_bit)
  %worth = mul i32 %lanes, %bit
  %next_sum = add i32 %sum, %worth
  %next_rest = xor i32 %rest, %own_bit
  br label %look
end:
  ret i32 %sum
}

; The minimum over a whole wave, likewise. Each round moves on to a lane with a lesser value.
define internal i32 @.min_by_ballots(i32 %value) #0 {
entry:
  br label %next
next:
  %lane = phi i32 [ 0, %entry ], [ %next_lane, %next ]
  %least = call i32 @.read_lane(i64 -1, i32 %value, i32 %lane)
  %less = icmp ult i32 %value, %least
  %lesser = call i64 @.ballot(i64 -1, i1 %less)
  %first = call i64 @llvm.cttz.i64(i64 %lesser, i1 false)
  %next_lane = trunc i64 %first to i32
  %done = icmp eq i64 %lesser, 0
  br i1 %done, label %end, label %next
end:
  ret i32 %least
}

define internal i32 @.sum(i64 %mask, i32 %value) #0 {
  %sum = call i32 @.sum_by_$REDUCTION(i64 %mask, i32 %value)
  ret i32 %sum
}

define internal i32 @.min(i32 %value) #0 {
  %least = call i32 @.min_by_$REDUCTION(i32 %value)
  ret i32 %least
}
