; The counting code that both vendors share. Every function is inlined.
; `@.name` stands for `@gpu_pgo.name`, and a word after `$` is filled in by `library.rs`.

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

define internal i1 @.same(i1 %left, i1 %right) #0 {
  %same = icmp eq i1 %left, %right
  ret i1 %same
}

define internal i1 @.is_one(i64 %amount) #0 {
  %is_one = icmp eq i64 %amount, 1
  ret i1 %is_one
}

define internal i1 @.leads(i64 %mask) #0 {
  %rank = call i32 @.lanes_before(i64 %mask)
  %leads = icmp eq i32 %rank, 0
  ret i1 %leads
}

; The sum over the active lanes, for GPUs without an instruction for it: a round for each bit that
; some lane has.
define internal i32 @.sum_by_votes(i64 %mask, i32 %value) #0 {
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
  %held = and i32 %rest, %bit
  %holds = icmp ne i32 %held, 0
  %with_bit = call i64 @.ballot(i64 %mask, i1 %holds)
  %lanes = call i32 @.lanes_in(i64 %with_bit)
  %worth = mul i32 %lanes, %bit
  %next_sum = add i32 %sum, %worth
  %next_rest = xor i32 %rest, %held
  br label %look
end:
  ret i32 %sum
}

; The minimum over a whole wave, likewise.
define internal i32 @.least_by_votes(i32 %value) #0 {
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

define internal i32 @.least(i32 %value) #0 {
  %least = call i32 @.least_by_$REDUCTION(i32 %value)
  ret i32 %least
}

define internal i32 @.linear(i32 %x, i32 %y, i32 %z, i32 %columns, i32 %rows) #0 {
  %layers = mul i32 %z, %rows
  %row = add i32 %layers, %y
  %before = mul i32 %row, %columns
  %block = add i32 %before, %x
  ret i32 %block
}

define internal i1 @.is_sampled() #0 {
  %block = call i32 @.$SAMPLED_BLOCK()
  %place = and i32 %block, $SAMPLE_MASK
  %sampled = icmp eq i32 %place, 0
  ret i1 %sampled
}

define internal i32 @.zero() #0 {
  ret i32 0
}

define internal void @.add_if(i1 %condition, ptr %pointer, i64 %amount) #0 {
  %sampled = call i1 @.is_sampled()
  %wanted = and i1 %condition, %sampled
  %global = addrspacecast ptr %pointer to ptr addrspace(1)
  call void @.add(i1 %wanted, ptr addrspace(1) %global, i64 %amount)
  ret void
}

; The standard counters: `wave`.

define internal void @.count_lanes(i64 %mask, i1 %counts, ptr %counter, ptr %uniform) #0 {
  %counting = call i64 @.active_if(i1 %counts)
  %amount = call i64 @llvm.ctpop.i64(i64 %counting)
  %leads = call i1 @.leads(i64 %counting)
  %adds = and i1 %leads, %counts
  call void @.count(i1 %adds, i64 %mask, i64 %amount, ptr %counter, ptr %uniform)
  ret void
}

define internal void @.count_each(i64 %step, ptr %counter, ptr %uniform) #0 {
  %mask = call i64 @.active()
  ; Back ends join a wave's additions of a constant into one, and nearly every step is 0 or 1.
  %is_one = icmp eq i64 %step, 1
  %is_more = icmp ugt i64 %step, 1
  call void @.count(i1 %is_one, i64 %mask, i64 1, ptr %counter, ptr %uniform)
  call void @.count(i1 %is_more, i64 %mask, i64 %step, ptr %counter, ptr %uniform)
  ret void
}

; LLVM is not known to make such a step, but its interface allows one, and the total stays exact.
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

define internal void @.count(i1 %adds, i64 %mask, i64 %amount, ptr %counter, ptr %uniform) #0 {
  %some = icmp ne i64 %amount, 0
  %adds_some = and i1 %adds, %some
  call void @.add_if(i1 %adds_some, ptr %counter, i64 %amount)
  %whole = call i1 @.is_whole(i64 %mask)
  %present = icmp ne ptr %uniform, null
  %is_uniform = and i1 %whole, %present
  %adds_uniform = and i1 %adds_some, %is_uniform
  call void @.add_if(i1 %adds_uniform, ptr %uniform, i64 %amount)
  ret void
}

; What clang calls when it is asked to sample by itself.
define internal i32 @.clang_samples(i32 %bits) #0 {
  %block = call i32 @.block()
  %block64 = zext i32 %block to i64
  %capped = call i32 @llvm.umin.i32(i32 %bits, i32 32)
  %bits64 = zext i32 %capped to i64
  %period = shl i64 1, %bits64
  %place = urem i64 %block64, %period
  %sampled = icmp eq i64 %place, 0
  %answer = zext i1 %sampled to i32
  ret i32 %answer
}

declare i64 @llvm.ctpop.i64(i64)
declare i64 @llvm.cttz.i64(i64, i1)
declare i32 @llvm.umin.i32(i32, i32)
declare i32 @llvm.umax.i32(i32, i32)

; Counters never alias the program's own data, so its loads may move past them.
!0 = !{!1, !1, i64 0}
!1 = !{!"gpu-pgo counter", !2, i64 0}
!2 = !{!"Simple C++ TBAA"}

; A function for another processor, or another wave size, would not be inlined.
attributes #0 = { alwaysinline convergent nounwind $TARGET }
; For what must stay in place. Without these, LLVM takes even some of its own intrinsics to write
; anywhere or not to return, and the program's loads no longer leave their loops.
attributes #1 = { nounwind willreturn memory(inaccessiblemem: readwrite) }
attributes #2 = { convergent nounwind willreturn memory(inaccessiblemem: readwrite) }
