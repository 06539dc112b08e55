; Masks. A mask has a bit for each lane.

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

; Whether a lane that has come so far takes this side of a branch. In any other the condition may be poison.
define internal i1 @.goes_on(i1 %has_come, i1 %condition, i1 %taken_if) #0 {
  %takes = icmp eq i1 %condition, %taken_if
  %goes_on = select i1 %has_come, i1 %takes, i1 false
  ret i1 %goes_on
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

; Whether the condition holds in any lane of the mask.
define internal i1 @.any(i64 %mask, i1 %condition) #0 {
  %lanes = call i64 @.ballot(i64 %mask, i1 %condition)
  %any = icmp ne i64 %lanes, 0
  ret i1 %any
}
