; A kernel with one counter for its entry, one for its loop and one for a branch in the loop.
source_filename = "loop.hip"
target triple = "amdgcn-amd-amdhsa"

$__profc_k = comdat nodeduplicate

@__profc_k = protected addrspace(1) global [3 x i64] zeroinitializer, section "__llvm_prf_cnts", comdat, align 8
@__llvm_prf_nm = protected addrspace(1) constant [3 x i8] c"\01\00k", section "__llvm_prf_names", align 1
@llvm.used = appending addrspace(1) global [1 x ptr] [ptr addrspacecast (ptr addrspace(1) @__llvm_prf_nm to ptr)], section "llvm.metadata"

define protected amdgpu_kernel void @k(ptr addrspace(1) %0, i32 %1) #0 {
  %3 = atomicrmw add ptr addrspace(1) @__profc_k, i64 1 monotonic, align 8
  %4 = icmp sgt i32 %1, 0
  br i1 %4, label %loop, label %end

loop:                                             ; preds = %2, %latch
  %i = phi i32 [ %next, %latch ], [ 0, %2 ]
  %5 = atomicrmw add ptr addrspace(1) getelementptr inbounds (i8, ptr addrspace(1) @__profc_k, i64 8), i64 1 monotonic, align 8
  %element = getelementptr inbounds i32, ptr addrspace(1) %0, i32 %i
  %value = load i32, ptr addrspace(1) %element, align 4
  switch i32 %value, label %"not zero" [
    i32 0, label %latch
    i32 7, label %latch
  ]

"not zero":
  %6 = atomicrmw add ptr addrspace(1) getelementptr inbounds (i8, ptr addrspace(1) @__profc_k, i64 16), i64 1 monotonic, align 8
  %theirs = atomicrmw add ptr addrspace(1) %element, i32 2 monotonic, align 4
  br label %latch

latch:
  %next = add nuw nsw i32 %i, 1
  %done = icmp eq i32 %next, %1
  br i1 %done, label %end, label %loop, !llvm.loop !0

end:
  ret void
}

attributes #0 = { nounwind memory(readwrite) "amdgpu-no-workgroup-id-x" "amdgpu-no-workgroup-id-y" "target-cpu"="gfx942" }

!0 = distinct !{!0}
