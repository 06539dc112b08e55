target triple = "nvptx64-nvidia-cuda"

@__profc_k = private global [2 x i64] zeroinitializer, section "__llvm_prf_cnts", align 8
@__llvm_prf_nm = private constant [3 x i8] c"\01\00k", section "__llvm_prf_names", align 1

define ptx_kernel void @k(i1 %0) #0 {
  %2 = atomicrmw add ptr @__profc_k, i64 1 monotonic, align 8
  br i1 %0, label %3, label %5

3:
  %4 = atomicrmw add ptr getelementptr inbounds (i8, ptr @__profc_k, i64 8), i64 1 monotonic, align 8
  br label %5

5:
  ret void
}

attributes #0 = { nounwind "target-cpu"="sm_90" }
