; Records one launch of a kernel. Each source has a case in a loop, so that the code which counts a
; value is there once, and no value holds a register before its turn.
define internal void @$NAME($PARAMETERS) #0 {
entry:
  %is_first_column = call i1 @.is_first_column()
  br i1 %is_first_column, label %part, label %end, !prof !0
part:
  %lanes = call i32 @.lanes()
  %is_first_thread = call i1 @.is_first_thread()
  br i1 %is_first_thread, label %launch, label %rejoin
launch:
  call void @.add_one($LAUNCHES)
  br label %choose
choose:
  %index = phi i32 [ 0, %launch ], [ %next, %advance ]
  switch i32 %index, label %block [
    i32 1, label %grid
$CASES  ]
block:
  %block_sides = call i64 @.block()
  br label %chosen
grid:
  %grid_sides = call i64 @.grid()
  br label %chosen
$READS
chosen:
  %value = phi i64 [ %block_sides, %block ], [ %grid_sides, %grid ]$INCOMING
  %is_argument = icmp ugt i32 %index, 1
  %may_be_address = call i1 @.may_be_address(i64 %value)
  %is_private = and i1 %is_argument, %may_be_address
  br i1 %is_private, label %advance, label %note
note:
  %source = getelementptr [$SOURCE_SIZE x i8], $SOURCES, i32 %index
  call void @.note(ptr addrspace(1) %source, i64 %value)
  br label %advance
advance:
  %next = add i32 %index, 1
  %has_more = icmp ult i32 %next, $COUNT
  br i1 %has_more, label %choose, label %rejoin, !llvm.loop !1
rejoin:
  call void @.rejoin(i32 %lanes)
  br label %end
end:
  ret void
}
