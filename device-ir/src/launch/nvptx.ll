; What NVIDIA has its own way. `amdgcn.ll` says what each function is for.

define internal i64 @.block() #0 {
  %x = call i32 @llvm.nvvm.read.ptx.sreg.ntid.x()
  %y = call i32 @llvm.nvvm.read.ptx.sreg.ntid.y()
  %z = call i32 @llvm.nvvm.read.ptx.sreg.ntid.z()
  %sides = call i64 @.pack(i32 %x, i32 %y, i32 %z)
  ret i64 %sides
}

define internal i64 @.grid() #0 {
  %x = call i32 @llvm.nvvm.read.ptx.sreg.nctaid.x()
  %y = call i32 @llvm.nvvm.read.ptx.sreg.nctaid.y()
  %z = call i32 @llvm.nvvm.read.ptx.sreg.nctaid.z()
  %sides = call i64 @.pack(i32 %x, i32 %y, i32 %z)
  ret i64 %sides
}

define internal i32 @.lanes() #0 {
  %lanes = call i32 @llvm.nvvm.activemask()
  ret i32 %lanes
}

define internal void @.rejoin(i32 %lanes) #0 {
  call void @llvm.nvvm.bar.warp.sync(i32 %lanes)
  ret void
}

declare i32 @llvm.nvvm.read.ptx.sreg.ntid.x()
declare i32 @llvm.nvvm.read.ptx.sreg.ntid.y()
declare i32 @llvm.nvvm.read.ptx.sreg.ntid.z()
declare i32 @llvm.nvvm.read.ptx.sreg.nctaid.x()
declare i32 @llvm.nvvm.read.ptx.sreg.nctaid.y()
declare i32 @llvm.nvvm.read.ptx.sreg.nctaid.z()
declare i32 @llvm.nvvm.activemask()
declare void @llvm.nvvm.bar.warp.sync(i32)
