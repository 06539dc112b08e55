; What AMD has its own way. The dispatch packet has the sides of a block from byte 4 on, with 16 bits
; each, and those of the grid from byte 12 on, with 32 bits each and in threads.

; The sides of a block, packed.
define internal i64 @.block() #0 {
  %x = call i32 @.block_side(i32 0)
  %y = call i32 @.block_side(i32 1)
  %z = call i32 @.block_side(i32 2)
  %sides = call i64 @.pack(i32 %x, i32 %y, i32 %z)
  ret i64 %sides
}

; The sides of the grid in blocks, packed.
define internal i64 @.grid() #0 {
  %x = call i32 @.grid_side(i32 0)
  %y = call i32 @.grid_side(i32 1)
  %z = call i32 @.grid_side(i32 2)
  %sides = call i64 @.pack(i32 %x, i32 %y, i32 %z)
  ret i64 %sides
}

define internal i32 @.block_side(i32 %axis) #0 {
  %packet = call ptr addrspace(4) @llvm.amdgcn.dispatch.ptr()
  %sides = getelementptr i8, ptr addrspace(4) %packet, i32 4
  %side_at = getelementptr i16, ptr addrspace(4) %sides, i32 %axis
  %side = load i16, ptr addrspace(4) %side_at
  %threads = zext i16 %side to i32
  ret i32 %threads
}

define internal i32 @.grid_side(i32 %axis) #0 {
  %packet = call ptr addrspace(4) @llvm.amdgcn.dispatch.ptr()
  %sides = getelementptr i8, ptr addrspace(4) %packet, i32 12
  %side_at = getelementptr i32, ptr addrspace(4) %sides, i32 %axis
  %threads = load i32, ptr addrspace(4) %side_at
  %block = call i32 @.block_side(i32 %axis)
  %blocks = udiv i32 %threads, %block
  ret i32 %blocks
}

; The lanes that `rejoin` is to wait for.
define internal i32 @.lanes() #0 {
  ret i32 0
}

; Brings the first thread back to its wave, before the kernel's own code.
define internal void @.rejoin(i32 %lanes) #0 {
  call void @llvm.amdgcn.wave.barrier()
  ret void
}

declare ptr addrspace(4) @llvm.amdgcn.dispatch.ptr()
declare void @llvm.amdgcn.wave.barrier()
