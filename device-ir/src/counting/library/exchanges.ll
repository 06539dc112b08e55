; Sums over a wave, for GPUs that have no instruction for them. Lanes exchange values within a *team*
; of 32, so a wave of 64 has two teams, and each adds its own sums to the cells.

; Whether the lanes of the mask can sum so many fields, and then take one each. All must have small values.
define internal i1 @.can_share(i64 %mask, i64 %small_lanes, i32 %fields) #0 {
  %second_team = lshr i64 %mask, 32
  %is_one_team = icmp eq i64 %second_team, 0
  %all = select i1 %is_one_team, i64 u0x0FFFFFFFF, i64 -1
  %can = icmp eq i64 %small_lanes, %all
  ret i1 %can
}

; The field that this lane takes.
define internal i32 @.own_field(i64 %mask) #0 {
  %lane = call i32 @.lane()
  %field = and i32 %lane, 31
  ret i32 %field
}

; A value on its way into the steps of `add_sums`.
define internal i32 @.before_steps(i64 %mask, i32 %value) #0 {
  ret i32 %value
}

; Of two values, a lane keeps one and gives its partner the other. It adds what the partner gives.
define internal i32 @.step(i32 %bit, i64 %mask, i32 %kept, i32 %given) #0 {
  %received = call i32 @.exchange(i64 %mask, i32 %given, i32 %bit)
  %sum = add i32 %received, %kept
  ret i32 %sum
}

; Whether a whole wave has the flag that this lane took. `%lanes` of its team have it.
define internal i1 @.all_have(i64 %mask, i32 %field, i32 %lanes) #0 {
  %team_has = icmp eq i32 %lanes, 32
  %teams = call i64 @.ballot(i64 %mask, i1 %team_has)
  %second_team = lshr i64 %teams, 32
  %both = and i64 %teams, %second_team
  %both32 = trunc i64 %both to i32
  %shifted = lshr i32 %both32, %field
  %both_have = trunc i32 %shifted to i1
  %size = call i32 @.wave_size()
  %has_two_teams = icmp eq i32 %size, 64
  %all = select i1 %has_two_teams, i1 %both_have, i1 %team_has
  ret i1 %all
}

; The minimum over a whole wave, and the bits that all its lanes have. For any other mask they mean nothing.
define internal i32 @.min(i64 %mask, i32 %value) #0 {
  %least = call i32 @.reduce(i1 true, i64 %mask, i32 %value)
  ret i32 %least
}

define internal i32 @.common_bits(i64 %mask, i32 %value) #0 {
  %common = call i32 @.reduce(i1 false, i64 %mask, i32 %value)
  ret i32 %common
}

define internal i32 @.reduce(i1 %is_min, i64 %mask, i32 %value) #0 {
  %from_4 = call i32 @.exchange(i64 %mask, i32 %value, i32 4)
  %of_2 = call i32 @.combine(i1 %is_min, i32 %from_4, i32 %value)
  %from_2 = call i32 @.exchange(i64 %mask, i32 %of_2, i32 2)
  %of_4 = call i32 @.combine(i1 %is_min, i32 %from_2, i32 %of_2)
  %from_1 = call i32 @.exchange(i64 %mask, i32 %of_4, i32 1)
  %of_8 = call i32 @.combine(i1 %is_min, i32 %from_1, i32 %of_4)
  %from_8 = call i32 @.exchange(i64 %mask, i32 %of_8, i32 8)
  %of_16 = call i32 @.combine(i1 %is_min, i32 %from_8, i32 %of_8)
  %from_16 = call i32 @.exchange(i64 %mask, i32 %of_16, i32 16)
  %of_32 = call i32 @.combine(i1 %is_min, i32 %from_16, i32 %of_16)
  %size = call i32 @.wave_size()
  %last_lane = sub i32 %size, 1
  %first = call i32 @.read_lane(i64 %mask, i32 %of_32, i32 0)
  %second = call i32 @.read_lane(i64 %mask, i32 %of_32, i32 %last_lane)
  %of_64 = call i32 @.combine(i1 %is_min, i32 %first, i32 %second)
  ret i32 %of_64
}

define internal i32 @.combine(i1 %is_min, i32 %one, i32 %other) #0 {
  %lesser = call i32 @llvm.umin.i32(i32 %one, i32 %other)
  %both = and i32 %one, %other
  %result = select i1 %is_min, i32 %lesser, i32 %both
  ret i32 %result
}
