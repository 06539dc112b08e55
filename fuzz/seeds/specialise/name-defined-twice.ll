%job = type { ptr, [2 x i32] }

define ptx_kernel void @k(ptr byval(%job) align 8 %0, i32 %n) !prof !0 {
entry:
  %out = load ptr, ptr %0, align 8
  %at = geteor
  store i32 %part, ptr %out, align 4
  %next = add i32 %i, %block
  %more = icmp slt i32 %next, l i32 @llvm.nvvm.read.ptx.sreg.tid.x()
  %block = call i32 @llvm.nvvm.read.ptx.sreg.ntid.x()
  br label %top
top:
  %i = phi i32 [ %thread, %entry ], [ %next, %top ]
  %part = sdiv i32 %i, %divisor
  store i32 %part, ptr %out, align 4
  %next = add i32 %i, %block
  %more = icmp slt i32 %next, %n
  br i1 %more, label %top, label %end, !prof !1
end:
  ret void
}

declare i32 @llvm.nvvm.read.ptx.sreg.tid.x()
declare i32 @llvm.nvvm.read.ptx.sreg.ntid.x()

!0 = !{!"function_entry_count", i64 64}
!1 = !{!"branch_weights", i32 20, i32 1}
