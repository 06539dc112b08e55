; The primitives for AMD. `nvptx.ll` has most of them too, and what they do is said only here.
; A mask has 64 bits for both wave sizes.

define internal i32 @.wave_size() #0 {
  %size = call i32 @llvm.amdgcn.wavefrontsize()
  ret i32 %size
}

; The mask of the lanes that run this together.
define internal i64 @.active() #0 {
  %mask = call i64 @llvm.amdgcn.ballot.i64(i1 true)
  ret i64 %mask
}

; The same, of those that take part. Only they may use it.
define internal i64 @.active_if(i1 %takes_part) #0 {
  %mask = call i64 @llvm.amdgcn.ballot.i64(i1 %takes_part)
  ret i64 %mask
}

; The lanes of the mask where the condition holds.
define internal i64 @.ballot(i64 %mask, i1 %condition) #0 {
  %ballot = call i64 @llvm.amdgcn.ballot.i64(i1 %condition)
  ret i64 %ballot
}

; How many lanes of the mask come before this one.
define internal i32 @.lanes_before(i64 %mask) #0 {
  %low = trunc i64 %mask to i32
  %shifted = lshr i64 %mask, 32
  %high = trunc i64 %shifted to i32
  %in_low = call i32 @llvm.amdgcn.mbcnt.lo(i32 %low, i32 0)
  %lanes = call i32 @llvm.amdgcn.mbcnt.hi(i32 %high, i32 %in_low)
  ret i32 %lanes
}

define internal i32 @.lane() #0 {
  %lane = call i32 @.lanes_before(i64 -1)
  ret i32 %lane
}

; So many bits of the value, from bit `%lowest` modulo 32 on.
define internal i32 @.bits_at(i32 %value, i32 %lowest, i32 %width) #0 {
  %bits = call i32 @llvm.amdgcn.ubfe.i32(i32 %value, i32 %lowest, i32 %width)
  ret i32 %bits
}

; Adds the unit in the lanes that tick. It stays in place: LLVM moves plain additions down to the flush,
; and keeps a mask in registers for each until then.
define internal i32 @.add_now(i32 %register, i32 %unit, i1 %ticks) #0 {
  %amount = select i1 %ticks, i32 %unit, i32 0
  %sum = add i32 %register, %amount
  %new = call i32 @.pinned(i32 %sum)
  ret i32 %new
}

; A tick with its vote: 1 to the register's upper half, and in a whole wave to its lower too.
define internal i32 @.tick(i32 %register, i64 %mask, i1 %ticks) #0 {
  %new = call i32 @.hoisted_tick(i32 %register, i64 %mask, i1 true)
  ret i32 %new
}

; The same where not every lane ticks. In a whole wave they all do.
define internal i32 @.hoisted_tick(i32 %register, i64 %mask, i1 %ticks) #0 {
  %whole = call i1 @.is_whole(i64 %mask)
  %lower = zext i1 %whole to i32
  %with_lower = add i32 %register, %lower
  %new = call i32 @.add_now(i32 %with_lower, i32 65536, i1 %ticks)
  ret i32 %new
}

; Only NVIDIA needs these two.
define internal void @.start_body() #0 {
  ret void
}

define internal i32 @.after_loop(i32 %count) #0 {
  ret i32 %count
}

; Whether this lane takes a way that is rare, and that does no harm to lanes which have no need of it.
; A branch is cheapest here if the whole wave takes it.
define internal i1 @.rarely(i1 %needed) #0 {
  %any = call i1 @.any(i64 -1, i1 %needed)
  ret i1 %any
}

; The same value, which LLVM takes for divergent since it comes from assembly. Our own atomic updates need
; that as much as the program's: `workarounds/uniformity` has the releases and the symptom. It stays in place,
; or every address would hold two registers. Its side effect also keeps the link from having all threads
; run an OpenMP kernel's sequential part and only one of them write, where our votes would count them all.
define internal i32 @.pinned(i32 %value) #0 {
  %same = call i32 asm sideeffect "", "=v,0"(i32 %value) #1
  ret i32 %same
}

; An offset that all lanes share, in a form that the compiler takes to differ between them.
define internal i32 @.per_lane(i32 %offset) #0 {
  %same = call i32 @.pinned(i32 %offset)
  ret i32 %same
}

; Zero, for the address of one of LLVM's counters.
define internal i32 @.counter_offset() #0 {
  %zero = call i32 @.per_lane(i32 0)
  ret i32 %zero
}

define internal i64 @.divergent_offset() #0 {
  %zero = call i32 @.pinned(i32 0)
  %offset = zext i32 %zero to i64
  ret i64 %offset
}

; Keeps the optimiser from merging what comes before it with another block's code. It makes no
; instruction. `workarounds/uniformity` says why.
define internal void @.keep_apart() #0 {
  call void @llvm.sideeffect() #4
  ret void
}

; Ends a branch that only some lanes take. It makes no instruction. Without it LLVM 23 merges the
; additions of two places, and the lane that adds then goes through the program apart from its wave.
define internal void @.rejoin() #0 {
  call void @llvm.amdgcn.wave.barrier() #2
  ret void
}

; Adds to number `%index` of those that lie `%start` bytes on, in the lanes that want to. LLVM must take one
; of the two for divergent.
define internal void @.add(i1 %wanted, ptr addrspace(1) %base, i32 %start, i32 %index, i64 %amount) #0 {
entry:
  br i1 %wanted, label %add, label %end
add:
  %offset = shl i32 %index, 3
  %bytes = add i32 %start, %offset
  %bytes64 = zext i32 %bytes to i64
  %own = getelementptr i8, ptr addrspace(1) %base, i64 %bytes64
  %old = atomicrmw add ptr addrspace(1) %own, i64 %amount syncscope("agent") monotonic, !tbaa !0
  br label %end
end:
  call void @.rejoin()
  ret void
}

; An atomic `or`, with the same precautions as `add`.
define internal void @.set_bits(ptr addrspace(1) %cell, i32 %bits) #0 {
  %offset = call i64 @.divergent_offset()
  %own = getelementptr i8, ptr addrspace(1) %cell, i64 %offset
  %old = atomicrmw or ptr addrspace(1) %own, i32 %bits syncscope("agent") monotonic, !tbaa !0
  call void @.rejoin()
  ret void
}

; It may give an old value.
define internal i32 @.cached_load(ptr addrspace(1) %cell) #0 {
  %seen = load atomic i32, ptr addrspace(1) %cell unordered, align 4, !tbaa !0
  ret i32 %seen
}

define internal i32 @.read_lane(i64 %mask, i32 %value, i32 %lane) #0 {
  %read = call i32 @llvm.amdgcn.readlane(i32 %value, i32 %lane)
  ret i32 %read
}

; The value of the lane whose number differs in `%bit`, which is a constant. For 4 it differs in the lower
; bits too, as gfx9 has no better instruction, so that exchange must come before theirs.
define internal i32 @.exchange(i64 %mask, i32 %value, i32 %bit) #0 {
entry:
  switch i32 %bit, label %by_16 [
    i32 1, label %by_1
    i32 2, label %by_2
    i32 4, label %by_4
    i32 8, label %by_8
  ]
by_1:
  %from_1 = call i32 @llvm.amdgcn.update.dpp.i32(i32 0, i32 %value, i32 u0x0B1, i32 15, i32 15, i1 true)
  ret i32 %from_1
by_2:
  %from_2 = call i32 @llvm.amdgcn.update.dpp.i32(i32 0, i32 %value, i32 u0x04E, i32 15, i32 15, i1 true)
  ret i32 %from_2
by_4:
  %from_4 = call i32 @llvm.amdgcn.update.dpp.i32(i32 0, i32 %value, i32 u0x141, i32 15, i32 15, i1 true)
  ret i32 %from_4
by_8:
  %from_8 = call i32 @llvm.amdgcn.update.dpp.i32(i32 0, i32 %value, i32 u0x128, i32 15, i32 15, i1 true)
  ret i32 %from_8
by_16:
  %from_16 = call i32 @llvm.amdgcn.ds.swizzle(i32 %value, i32 u0x401F)
  ret i32 %from_16
}

; What this lane adds of a count that each lane of the mask has a part of: the first adds the sum, and
; the others nothing. That takes a round for each bit that some lane has.
define internal i32 @.part_to_add(i64 %mask, i32 %value) #0 {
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
  %leads = call i1 @.is_first_lane(i64 %mask)
  %added = select i1 %leads, i32 %sum, i32 0
  ret i32 %added
}

; A number whose low bits pick the copy of the cells.
define internal i32 @.own_copy() #0 {
  %x = call i32 @llvm.amdgcn.workgroup.id.x()
  ret i32 %x
}

; This block's number in its grid. In the first row that takes no division.
define internal i32 @.block() #0 {
entry:
  %x = call i32 @llvm.amdgcn.workgroup.id.x()
  %y = call i32 @llvm.amdgcn.workgroup.id.y()
  %z = call i32 @llvm.amdgcn.workgroup.id.z()
  %either = or i32 %y, %z
  %is_in_first_row = icmp eq i32 %either, 0
  br i1 %is_in_first_row, label %first_row, label %later_row
first_row:
  ret i32 %x
later_row:
  %columns = call i32 @.blocks_along(i64 4, i64 12)
  %rows = call i32 @.blocks_along(i64 6, i64 16)
  %block = call i32 @.linear_block(i32 %x, i32 %y, i32 %z, i32 %columns, i32 %rows)
  ret i32 %block
}

; The blocks along one side of the grid. The dispatch packet has the size of a block and of the grid at
; these offsets. Both are in threads, and the last block may be partial.
define internal i32 @.blocks_along(i64 %block_offset, i64 %grid_offset) #0 {
  %packet = call ptr addrspace(4) @llvm.amdgcn.dispatch.ptr()
  %block_field = getelementptr i8, ptr addrspace(4) %packet, i64 %block_offset
  %grid_field = getelementptr i8, ptr addrspace(4) %packet, i64 %grid_offset
  %block16 = load i16, ptr addrspace(4) %block_field, align 2
  %grid = load i32, ptr addrspace(4) %grid_field, align 4
  %block = zext i16 %block16 to i32
  %last_thread = sub i32 %grid, 1
  %last_block = udiv i32 %last_thread, %block
  %blocks = add i32 %last_block, 1
  ret i32 %blocks
}

declare i32 @llvm.amdgcn.wavefrontsize()
declare i64 @llvm.amdgcn.ballot.i64(i1)
declare i32 @llvm.amdgcn.mbcnt.lo(i32, i32)
declare i32 @llvm.amdgcn.mbcnt.hi(i32, i32)
declare i32 @llvm.amdgcn.ubfe.i32(i32, i32, i32)
declare void @llvm.amdgcn.wave.barrier()
declare i32 @llvm.amdgcn.update.dpp.i32(i32, i32, i32, i32, i32, i1)
declare i32 @llvm.amdgcn.ds.swizzle(i32, i32)
declare void @llvm.sideeffect()
; LLVM 18 knows only this name, without a type at its end. Later releases still read it.
declare i32 @llvm.amdgcn.readlane(i32, i32)
declare i32 @llvm.amdgcn.workgroup.id.x()
declare i32 @llvm.amdgcn.workgroup.id.y()
declare i32 @llvm.amdgcn.workgroup.id.z()
declare ptr addrspace(4) @llvm.amdgcn.dispatch.ptr()

; Each returns its value in a vector register, and makes no instruction: see `workarounds/uniformity`.
define internal i32 @.shield.i32(i32 %value) #0 {
  %same = call i32 asm "", "=v,0"(i32 %value) #3
  ret i32 %same
}

define internal i64 @.shield.i64(i64 %value) #0 {
  %same = call i64 asm "", "=v,0"(i64 %value) #3
  ret i64 %same
}

define internal float @.shield.float(float %value) #0 {
  %same = call float asm "", "=v,0"(float %value) #3
  ret float %same
}

define internal double @.shield.double(double %value) #0 {
  %same = call double asm "", "=v,0"(double %value) #3
  ret double %same
}

attributes #4 = { nomerge }
