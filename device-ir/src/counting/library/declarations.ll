; The intrinsics, metadata and attributes that the other files share.

declare i32 @llvm.ctpop.i32(i32)
declare i64 @llvm.ctpop.i64(i64)
declare i64 @llvm.cttz.i64(i64, i1)
declare i1 @llvm.is.constant.i32(i32)
declare i32 @llvm.umin.i32(i32, i32)

; Counters never alias the program's own data, so its loads may move past them.
!0 = !{!1, !1, i64 0}
!1 = !{!"gpu-pgo counter", !2, i64 0}
!2 = !{!"Simple C++ TBAA"}

; For every function. It names the unit's processor and wave size, or it would not be inlined.
attributes #0 = { alwaysinline convergent nounwind $TARGET }
; For calls that must stay in place but touch none of the program's memory. Without these, LLVM 23
; takes assembly, and even some of its own intrinsics, to write anywhere or not to return. The
; program's loads then no longer leave their loops.
attributes #1 = { nounwind willreturn memory(inaccessiblemem: readwrite) }
attributes #2 = { convergent nounwind willreturn memory(inaccessiblemem: readwrite) }
; For assembly that only hides where a value came from.
attributes #3 = { nounwind willreturn memory(none) }
