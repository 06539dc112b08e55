; Which blocks are counted.

; A block's number in its grid.
define internal i32 @.linear_block(i32 %x, i32 %y, i32 %z, i32 %columns, i32 %rows) #0 {
  %layers = mul i32 %z, %rows
  %row = add i32 %layers, %y
  %before = mul i32 %row, %columns
  %block = add i32 %before, %x
  ret i32 %block
}

; Whether this block is counted. Without sampling, the optimiser makes it `true`.
define internal i1 @.is_sampled() #0 {
  %block = call i32 @.$SAMPLED_BLOCK()
  %place = and i32 %block, $SAMPLE_MASK
  %sampled = icmp eq i32 %place, 0
  ret i1 %sampled
}

; Whether to make an addition. Where the function has chosen at its entry, there is no need to ask again.
define internal i1 @.counts_here() #0 {
entry:
  br i1 $CHECKS_BLOCK, label %check, label %end
check:
  %sampled = call i1 @.is_sampled()
  ret i1 %sampled
end:
  ret i1 true
}

define internal i32 @.zero() #0 {
  ret i32 0
}

; What clang 23 calls when it is asked to sample by itself: whether this block is one of 2^bits.
define internal i32 @.sampling_function(i32 %bits) #0 {
  %block = call i32 @.block()
  %block64 = zext i32 %block to i64
  %capped = call i32 @llvm.umin.i32(i32 %bits, i32 32)
  %bits64 = zext i32 %capped to i64
  %period = shl i64 1, %bits64
  %place = urem i64 %block64, %period
  %sampled = icmp eq i64 %place, 0
  %answer = zext i1 %sampled to i32
  ret i32 %answer
}
