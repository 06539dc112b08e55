; Sums over a wave, with NVIDIA's `redux`. `exchanges.ll` says what the functions do that both have.

define internal i1 @.can_share(i64 %mask, i64 %small_lanes, i32 %fields) #0 {
  %lanes = call i32 @.lanes_in(i64 %mask)
  %enough = icmp uge i32 %lanes, %fields
  %all_small = icmp eq i64 %small_lanes, %mask
  %can = and i1 %enough, %all_small
  ret i1 %can
}

define internal i32 @.own_field(i64 %mask) #0 {
  %rank = call i32 @.lanes_before(i64 %mask)
  ret i32 %rank
}

; Each value is summed at once, so the steps only choose among the sums.
define internal i32 @.before_steps(i64 %mask, i32 %value) #0 {
  %mask32 = trunc i64 %mask to i32
  %sum = call i32 @llvm.nvvm.redux.sync.add(i32 %value, i32 %mask32) #2
  ret i32 %sum
}

define internal i32 @.step(i32 %bit, i64 %mask, i32 %kept, i32 %given) #0 {
  ret i32 %kept
}

define internal i1 @.all_have(i64 %mask, i32 %field, i32 %lanes) #0 {
  %all = icmp eq i32 %lanes, 32
  ret i1 %all
}

define internal i32 @.min(i64 %mask, i32 %value) #0 {
  %mask32 = trunc i64 %mask to i32
  %least = call i32 @llvm.nvvm.redux.sync.umin(i32 %value, i32 %mask32) #2
  ret i32 %least
}

define internal i32 @.common_bits(i64 %mask, i32 %value) #0 {
  %mask32 = trunc i64 %mask to i32
  %common = call i32 @llvm.nvvm.redux.sync.and(i32 %value, i32 %mask32) #2
  ret i32 %common
}

declare i32 @llvm.nvvm.redux.sync.and(i32, i32)
declare i32 @llvm.nvvm.redux.sync.add(i32, i32)
declare i32 @llvm.nvvm.redux.sync.umin(i32, i32)
