; A warp's primitives. A mask has 64 bits for both vendors.

define i32 @.wave_size() #0 {
  ret i32 32
}

define i64 @.active() #0 {
  %mask = call i32 @llvm.nvvm.activemask()
  %mask64 = zext i32 %mask to i64
  ret i64 %mask64
}

define i64 @.ballot(i64 %mask, i1 %condition) #0 {
  %mask32 = trunc i64 %mask to i32
  %ballot = call i32 @llvm.nvvm.vote.ballot.sync(i32 %mask32, i1 %condition)
  %ballot64 = zext i32 %ballot to i64
  ret i64 %ballot64
}

define i32 @.lane() #0 {
  %lane = call i32 @llvm.nvvm.read.ptx.sreg.laneid()
  ret i32 %lane
}

define i1 @.leads(i64 %mask) #0 {
  %mask32 = trunc i64 %mask to i32
  %earlier = call i32 @llvm.nvvm.read.ptx.sreg.lanemask.lt()
  %ahead = and i32 %mask32, %earlier
  %leads = icmp eq i32 %ahead, 0
  ret i1 %leads
}

define i32 @.read_lane(i32 %value, i32 %lane) #0 {
  %read = call i32 @llvm.nvvm.shfl.sync.idx.i32(i32 -1, i32 %value, i32 %lane, i32 31)
  ret i32 %read
}

define i32 @.sum_by_instruction(i64 %mask, i32 %value) #0 {
  %mask32 = trunc i64 %mask to i32
  %sum = call i32 @llvm.nvvm.redux.sync.add(i32 %value, i32 %mask32)
  ret i32 %sum
}

define i32 @.least_by_instruction(i32 %value) #0 {
  %least = call i32 @llvm.nvvm.redux.sync.umin(i32 %value, i32 -1)
  ret i32 %least
}

; Picks the copy of the cells.
define i32 @.home() #0 {
  %multiprocessor = call i32 @llvm.nvvm.read.ptx.sreg.smid()
  ret i32 %multiprocessor
}

define i32 @.block() #0 {
  %x = call i32 @llvm.nvvm.read.ptx.sreg.ctaid.x()
  %y = call i32 @llvm.nvvm.read.ptx.sreg.ctaid.y()
  %z = call i32 @llvm.nvvm.read.ptx.sreg.ctaid.z()
  %columns = call i32 @llvm.nvvm.read.ptx.sreg.nctaid.x()
  %rows = call i32 @llvm.nvvm.read.ptx.sreg.nctaid.y()
  %block = call i32 @.linear(i32 %x, i32 %y, i32 %z, i32 %columns, i32 %rows)
  ret i32 %block
}
