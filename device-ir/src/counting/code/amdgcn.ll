; A wave's primitives. A mask has 64 bits for both wave sizes.

define internal i32 @.wave_size() #0 {
  %size = call i32 @llvm.amdgcn.wavefrontsize()
  ret i32 %size
}

define internal i64 @.active() #0 {
  %mask = call i64 @llvm.amdgcn.ballot.i64(i1 true)
  ret i64 %mask
}

define internal i64 @.active_if(i1 %passes) #0 {
  %mask = call i64 @llvm.amdgcn.ballot.i64(i1 %passes)
  ret i64 %mask
}

define internal i64 @.ballot(i64 %mask, i1 %condition) #0 {
  %ballot = call i64 @llvm.amdgcn.ballot.i64(i1 %condition)
  ret i64 %ballot
}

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

define internal i32 @.add_now(i32 %register, i32 %unit, i1 %counts) #0 {
  %step = select i1 %counts, i32 %unit, i32 0
  %new = add i32 %register, %step
  ret i32 %new
}

define internal i32 @.tally(i32 %register, i64 %mask, i1 %counts) #0 {
  %whole = call i1 @.is_whole(i64 %mask)
  %unit = select i1 %whole, i32 65537, i32 65536
  %new = call i32 @.add_now(i32 %register, i32 %unit, i1 %counts)
  ret i32 %new
}

define internal i32 @.hidden_zero() #0 {
  ret i32 0
}

; Zero. LLVM takes the result of assembly to differ between lanes, which our own updates need as much
; as the program's: see `divergence.rs`. It stays in place, or every address would hold two registers.
define internal i64 @.hidden_offset() #0 {
  %zero = call i32 asm sideeffect "", "=v,0"(i32 0) #1
  %offset = zext i32 %zero to i64
  ret i64 %offset
}

; It makes no instruction, and the optimiser merges nothing that comes before it with another block's.
define internal void @.keep_apart() #0 {
  call void @llvm.sideeffect() #4
  ret void
}

; The barrier makes no instruction. Without it the optimiser merges the additions of two places, and
; the lane that adds then goes through the program apart from its wave.
define internal void @.add(i1 %wanted, ptr addrspace(1) %cell, i64 %amount) #0 {
entry:
  br i1 %wanted, label %add, label %end
add:
  %offset = call i64 @.hidden_offset()
  %own = getelementptr i8, ptr addrspace(1) %cell, i64 %offset
  %old = atomicrmw add ptr addrspace(1) %own, i64 %amount syncscope("agent") monotonic, !tbaa !0
  br label %end
end:
  call void @llvm.amdgcn.wave.barrier() #2
  ret void
}

define internal void @.set_bits(ptr addrspace(1) %cell, i32 %bits) #0 {
  %offset = call i64 @.hidden_offset()
  %own = getelementptr i8, ptr addrspace(1) %cell, i64 %offset
  %old = atomicrmw or ptr addrspace(1) %own, i32 %bits syncscope("agent") monotonic, !tbaa !0
  call void @llvm.amdgcn.wave.barrier() #2
  ret void
}

define internal i32 @.peek(ptr addrspace(1) %cell) #0 {
  %seen = load atomic i32, ptr addrspace(1) %cell unordered, align 4, !tbaa !0
  ret i32 %seen
}

define internal i32 @.read_lane(i64 %mask, i32 %value, i32 %lane) #0 {
  %read = call i32 @llvm.amdgcn.readlane(i32 %value, i32 %lane)
  ret i32 %read
}

; Picks the copy of the cells.
define internal i32 @.home() #0 {
  %x = call i32 @llvm.amdgcn.workgroup.id.x()
  ret i32 %x
}

define internal i32 @.block() #0 {
  %x = call i32 @llvm.amdgcn.workgroup.id.x()
  %y = call i32 @llvm.amdgcn.workgroup.id.y()
  %z = call i32 @llvm.amdgcn.workgroup.id.z()
  %columns = call i32 @.blocks_along(i64 4, i64 12)
  %rows = call i32 @.blocks_along(i64 6, i64 16)
  %block = call i32 @.linear(i32 %x, i32 %y, i32 %z, i32 %columns, i32 %rows)
  ret i32 %block
}

; The dispatch packet gives both sizes in threads, and the last block may be partial.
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
declare void @llvm.amdgcn.wave.barrier()
declare void @llvm.sideeffect()
; LLVM 18's name for it, which later releases still read.
declare i32 @llvm.amdgcn.readlane(i32, i32)
declare i32 @llvm.amdgcn.workgroup.id.x()
declare i32 @llvm.amdgcn.workgroup.id.y()
declare i32 @llvm.amdgcn.workgroup.id.z()
declare ptr addrspace(4) @llvm.amdgcn.dispatch.ptr()

attributes #3 = { nounwind willreturn memory(none) }
attributes #4 = { nomerge }
