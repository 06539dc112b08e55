// FUNCTIONS instrumented functions of four counters each, with the sections and the symbols that
// clang 23 gives them. Compiling 100,000 real ones would take many minutes.
.macro function
  .section __llvm_prf_cnts, "aw", @progbits
  .p2align 3
  object __profc_f\@, 32
  .quad 1000, 400, 0, 7

  .section __llvm_prf_ucnts, "aw", @progbits
  .p2align 3
  object __llvm_prf_unifcnt_f\@, 32
  .quad 960, 0, 0, 0

  .section __llvm_prf_data, "aw", @progbits
  .p2align 3
  object __profd_f\@, 72
  .quad 0x1122334400000000 + \@, 1
  .quad __profc_f\@ - __profd_f\@, __llvm_prf_unifcnt_f\@ - __profd_f\@
  .quad 0, 0, 0
  .long 4
  .short 0, 0, 0, 64
  .long 0

  // About what a compressed name takes. Readers skip zeros here.
  .section __llvm_prf_names, "a", @progbits
  .zero 12
.endm

.macro object name, size
  .weak \name
  .protected \name
  .type \name, @object
  .size \name, \size
\name:
.endm

.rept FUNCTIONS
  function
.endr
