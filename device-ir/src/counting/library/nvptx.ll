; The primitives for NVIDIA. `amdgcn.ll` says what those do that both have. A mask has 64 bits here too.

define internal i32 @.wave_size() #0 {
  ret i32 32
}

define internal i64 @.active() #0 {
  %mask = call i32 @llvm.nvvm.activemask() #2
  %mask64 = zext i32 %mask to i64
  ret i64 %mask64
}

; One predicated instruction, where a ballot takes three. It is not convergent, so that its loop can be
; unrolled as in a plain build. The mask is still that of the lanes which run together.
define internal i64 @.active_if(i1 %takes_part) #0 {
  %mask = call i32 asm sideeffect "{ mov.b32 $0, 0; @$1 activemask.b32 $0; }", "=&r,b"(i1 %takes_part) #4
  %mask64 = zext i32 %mask to i64
  ret i64 %mask64
}

define internal i64 @.ballot(i64 %mask, i1 %condition) #0 {
  %mask32 = trunc i64 %mask to i32
  %ballot = call i32 @llvm.nvvm.vote.ballot.sync(i32 %mask32, i1 %condition) #2
  %ballot64 = zext i32 %ballot to i64
  ret i64 %ballot64
}

define internal i32 @.lane() #0 {
  %lane = call i32 @llvm.nvvm.read.ptx.sreg.laneid()
  ret i32 %lane
}

define internal i32 @.lanes_before(i64 %mask) #0 {
  %mask32 = trunc i64 %mask to i32
  %earlier = call i32 @llvm.nvvm.read.ptx.sreg.lanemask.lt()
  %ahead = and i32 %mask32, %earlier
  %lanes = call i32 @llvm.ctpop.i32(i32 %ahead)
  ret i32 %lanes
}

define internal i32 @.bits_at(i32 %value, i32 %lowest, i32 %width) #0 {
  %rotated = call i32 @llvm.fshr.i32(i32 %value, i32 %value, i32 %lowest)
  %unused = sub i32 32, %width
  %ones = lshr i32 -1, %unused
  %bits = and i32 %rotated, %ones
  ret i32 %bits
}

define internal i32 @.read_lane(i64 %mask, i32 %value, i32 %lane) #0 {
  %mask32 = trunc i64 %mask to i32
  %read = call i32 @llvm.nvvm.shfl.sync.idx.i32(i32 %mask32, i32 %value, i32 %lane, i32 31) #2
  ret i32 %read
}

define internal i32 @.exchange(i64 %mask, i32 %value, i32 %bit) #0 {
  %mask32 = trunc i64 %mask to i32
  %theirs = call i32 @llvm.nvvm.shfl.sync.bfly.i32(i32 %mask32, i32 %value, i32 %bit, i32 31) #2
  ret i32 %theirs
}

; The same count. LLVM 23 would otherwise move what is worked out from it into its loop, as a second variable.
define internal i32 @.after_loop(i32 %count) #0 {
  %same = call i32 asm "mov.b32 $0, $1;", "=r,r"(i32 %count) #3
  ret i32 %same
}

; Each lane adds its own, since the mask may be out of date by now.
define internal i32 @.part_to_add(i64 %mask, i32 %value) #0 {
  ret i32 %value
}

; An instruction that does nothing. If one of a function's two bodies starts with a loop, `ptxas` 13.0 may
; not bring the warp together after it, as in `workarounds/nested_loops.rs`. On an H200 a result was wrong.
define internal void @.start_body() #0 {
  call void asm sideeffect "pmevent.mask 0;", ""() #4
  ret void
}

define internal i1 @.rarely(i1 %needed) #0 {
  ret i1 %needed
}

define internal void @.rejoin() #0 {
  ret void
}

define internal i32 @.add_now(i32 %register, i32 %unit, i1 %ticks) #0 {
  %new = call i32 asm sideeffect "@$3 add.u32 $0, $0, $2;", "=r,0,r,b"(i32 %register, i32 %unit, i1 %ticks) #1
  ret i32 %new
}

; Only a whole warp's mask carries when 1 is added to it, and that carry goes to the lower half.
define internal i32 @.tick(i32 %register, i64 %mask, i1 %ticks) #0 {
  %mask32 = trunc i64 %mask to i32
  %new = call i32 asm sideeffect "{ .reg .b32 lost; add.cc.u32 lost, $2, 1; addc.u32 $0, $0, 65536; }", "=r,0,r"(i32 %register, i32 %mask32) #1
  ret i32 %new
}

; `ptxas` keeps a predicate only on a plain addition, and makes any other a choice between two results.
define internal i32 @.hoisted_tick(i32 %register, i64 %mask, i1 %ticks) #0 {
  %whole = call i1 @.is_whole(i64 %mask)
  %with_upper = call i32 @.add_now(i32 %register, i32 65536, i1 %ticks)
  %new = call i32 @.add_now(i32 %with_upper, i32 1, i1 %whole)
  ret i32 %new
}

; Adds 1 in one instruction, where a 64-bit integer takes two. It is exact for 2^53 ticks, which would
; take one thread years.
define internal double @.tick_double(double %register) #0 {
  %new = call double asm sideeffect "add.rn.f64 $0, $0, 0d3FF0000000000000;", "=d,0"(double %register) #1
  ret double %new
}

define internal i64 @.double_to_integer(double %register) #0 {
  %ticks = fptoui double %register to i64
  ret i64 %ticks
}

; `ptxas` 12.9 wraps a slower reduction of its own around an addition whose address it knows the lanes to share.
define internal i32 @.per_lane(i32 %offset) #0 {
  %zero = call i32 asm sideeffect "{ mov.u32 $0, %lanemask_lt; shr.u32 $0, $0, 31; }", "=r"() #1
  %bytes = shl nuw i32 %zero, 3
  %same = add nuw i32 %offset, %bytes
  ret i32 %same
}

; There that reduction is welcome: see `count_each`.
define internal i32 @.counter_offset() #0 {
  ret i32 0
}

; It is assembly because LLVM 23 has only `atom`, which `ptxas` 12.9 also wraps in a reduction.
define internal void @.add(i1 %wanted, ptr addrspace(1) %base, i32 %start, i32 %index, i64 %amount) #0 {
entry:
  br i1 %wanted, label %add, label %end
add:
  %skipped = lshr exact i32 %start, 3
  %number = add nuw i32 %skipped, %index
  %number64 = zext i32 %number to i64
  %cell = getelementptr i64, ptr addrspace(1) %base, i64 %number64
  call void asm sideeffect "red.global.add.u64 [$0], $1;", "l,l"(ptr addrspace(1) %cell, i64 %amount) #1
  br label %end
end:
  ret void
}

; This and the next are assembly because `ptxas` 12.9 expects a spin loop at an `atom` or an atomic load,
; and lets the warp fall apart ahead of it.
define internal void @.set_bits(ptr addrspace(1) %cell, i32 %bits) #0 {
  call void asm sideeffect "red.global.or.b32 [$0], $1;", "l,r"(ptr addrspace(1) %cell, i32 %bits) #1
  ret void
}

define internal i32 @.cached_load(ptr addrspace(1) %cell) #0 {
  %seen = call i32 asm sideeffect "ld.global.b32 $0, [$1];", "=r,l"(ptr addrspace(1) %cell) #1
  ret i32 %seen
}

; The multiprocessor's number. It is read where it is needed, so that it holds no register until then.
define internal i32 @.own_copy() #0 {
  %multiprocessor = call i32 asm sideeffect "mov.u32 $0, %smid;", "=r"() #1
  ret i32 %multiprocessor
}

define internal i32 @.block() #0 {
  %x = call i32 @llvm.nvvm.read.ptx.sreg.ctaid.x()
  %y = call i32 @llvm.nvvm.read.ptx.sreg.ctaid.y()
  %z = call i32 @llvm.nvvm.read.ptx.sreg.ctaid.z()
  %columns = call i32 @llvm.nvvm.read.ptx.sreg.nctaid.x()
  %rows = call i32 @llvm.nvvm.read.ptx.sreg.nctaid.y()
  %block = call i32 @.linear_block(i32 %x, i32 %y, i32 %z, i32 %columns, i32 %rows)
  ret i32 %block
}

declare i32 @llvm.fshr.i32(i32, i32, i32)
declare i32 @llvm.nvvm.activemask()
declare i32 @llvm.nvvm.vote.ballot.sync(i32, i1)
declare i32 @llvm.nvvm.shfl.sync.idx.i32(i32, i32, i32, i32)
declare i32 @llvm.nvvm.shfl.sync.bfly.i32(i32, i32, i32, i32)
declare i32 @llvm.nvvm.read.ptx.sreg.laneid()
declare i32 @llvm.nvvm.read.ptx.sreg.lanemask.lt()
declare i32 @llvm.nvvm.read.ptx.sreg.ctaid.x()
declare i32 @llvm.nvvm.read.ptx.sreg.ctaid.y()
declare i32 @llvm.nvvm.read.ptx.sreg.ctaid.z()
declare i32 @llvm.nvvm.read.ptx.sreg.nctaid.x()
declare i32 @llvm.nvvm.read.ptx.sreg.nctaid.y()

attributes #4 = { nomerge nounwind willreturn memory(inaccessiblemem: readwrite) }
