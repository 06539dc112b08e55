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

; Adds the unit in the lanes that tick.
define internal i32 @.add_now(i32 %register, i32 %unit, i1 %ticks) #0 {
  %amount = select i1 %ticks, i32 %unit, i32 0
  %new = add i32 %register, %amount
  ret i32 %new
}

; A tick of a register in `OwnRegisters`: 1 to its upper half, and in a whole wave to its lower too.
define internal i32 @.tick(i32 %register, i64 %mask, i1 %ticks) #0 {
  %whole = call i1 @.is_whole(i64 %mask)
  %unit = select i1 %whole, i32 65537, i32 65536
  %new = call i32 @.add_now(i32 %register, i32 %unit, i1 %ticks)
  ret i32 %new
}

; Only `ptxas` needs it to be opaque.
define internal i32 @.opaque_zero() #0 {
  ret i32 0
}

; Zero, which LLVM takes for divergent since it comes from assembly. Our own atomic updates need that as
; much as the program's: `workarounds/uniformity` has the releases and the symptom. It stays in place,
; or every address would hold two registers. Its side effect also keeps the link from having all threads
; run an OpenMP kernel's sequential part and only one of them write, where our votes would count them all.
define internal i64 @.divergent_offset() #0 {
  %zero = call i32 asm sideeffect "", "=v,0"(i32 0) #1
  %offset = zext i32 %zero to i64
  ret i64 %offset
}

; Keeps the optimiser from merging what comes before it with another block's code. It makes no
; instruction. `workarounds/uniformity` says why.
define internal void @.keep_apart() #0 {
  call void @llvm.sideeffect() #4
  ret void
}

; Adds to memory, in the lanes that want to. The barrier makes no instruction. Without it LLVM 23 merges
; the additions of two places, and the lane that adds then goes through the program apart from its wave.
define internal void @.add(i1 %wanted, ptr addrspace(1) %cell, i64 %amount) #0 {
entry:
  br i1 %wanted, label %add, label %end
add:
  %offset = call i64 @.divergent_offset()
  %own = getelementptr i8, ptr addrspace(1) %cell, i64 %offset
  %old = atomicrmw add ptr addrspace(1) %own, i64 %amount syncscope("agent") monotonic, !tbaa !0
  br label %end
end:
  call void @llvm.amdgcn.wave.barrier() #2
  ret void
}

; An atomic `or`, with the same offset and barrier as `add`.
define internal void @.set_bits(ptr addrspace(1) %cell, i32 %bits) #0 {
  %offset = call i64 @.divergent_offset()
  %own = getelementptr i8, ptr addrspace(1) %cell, i64 %offset
  %old = atomicrmw or ptr addrspace(1) %own, i32 %bits syncscope("agent") monotonic, !tbaa !0
  call void @llvm.amdgcn.wave.barrier() #2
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

; A number whose low bits pick the copy of the cells.
define internal i32 @.own_copy() #0 {
  %x = call i32 @llvm.amdgcn.workgroup.id.x()
  ret i32 %x
}

; This block's number in its grid.
define internal i32 @.block() #0 {
  %x = call i32 @llvm.amdgcn.workgroup.id.x()
  %y = call i32 @llvm.amdgcn.workgroup.id.y()
  %z = call i32 @llvm.amdgcn.workgroup.id.z()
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
declare void @llvm.amdgcn.wave.barrier()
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

attributes #3 = { nounwind willreturn memory(none) }
attributes #4 = { nomerge }
