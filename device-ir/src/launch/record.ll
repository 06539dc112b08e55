; What the first thread of a launch does. The table's layout is in the contract.

define internal i1 @.is_first_column() #0 {
  %column = call i32 @$BLOCK_IDx()
  %is_first = icmp eq i32 %column, 0
  ret i1 %is_first
}

; In the first column of blocks.
define internal i1 @.is_first_thread() #0 {
  %x = call i32 @$THREAD_IDx()
  %y = call i32 @$THREAD_IDy()
  %z = call i32 @$THREAD_IDz()
  %row = call i32 @$BLOCK_IDy()
  %layer = call i32 @$BLOCK_IDz()
  %xy = or i32 %x, %y
  %thread = or i32 %xy, %z
  %block = or i32 %row, %layer
  %any = or i32 %thread, %block
  %is_first = icmp eq i32 %any, 0
  ret i1 %is_first
}

define internal void @.add_one(ptr addrspace(1) %word) #0 {
  %old = atomicrmw add ptr addrspace(1) %word, i64 1 $SCOPE monotonic
  ret void
}

define internal i64 @.pack(i32 %x, i32 %y, i32 %z) #0 {
  %x64 = zext i32 %x to i64
  %y64 = zext i32 %y to i64
  %z64 = zext i32 %z to i64
  %y_moved = shl i64 %y64, $Y_SHIFT
  %z_moved = shl i64 %z64, $Z_SHIFT
  %xy = or i64 %x64, %y_moved
  %xyz = or i64 %xy, %z_moved
  ret i64 %xyz
}

; An integer or a union may hold a pointer. Those lie from 2^32 up to 2^57, and few numbers do.
define internal i1 @.may_be_address(i64 %value) #0 {
  %above = icmp uge i64 %value, 4294967296
  %below = icmp ult i64 %value, 144115188075855872
  %between = and i1 %above, %below
  ret i1 %between
}

; Counts a value in the slots of its source. Other launches may do so at the same time.
define internal void @.note(ptr addrspace(1) %source, i64 %value) #0 {
entry:
  %values = getelementptr i8, ptr addrspace(1) %source, i64 $VALUES
  %weights = getelementptr i8, ptr addrspace(1) %source, i64 $WEIGHTS
  %inherited = getelementptr i8, ptr addrspace(1) %source, i64 $INHERITED
  br label %look
look:
  %slot = phi i32 [ 0, %entry ], [ %next, %compare ], [ 0, %take ]
  %lightest = phi i32 [ 0, %entry ], [ %new_lightest, %compare ], [ 0, %take ]
  %least = phi i64 [ -1, %entry ], [ %new_least, %compare ], [ -1, %take ]
  %loser = phi i64 [ 0, %entry ], [ %new_loser, %compare ], [ 0, %take ]
  %value_at = getelementptr i64, ptr addrspace(1) %values, i32 %slot
  %weight_at = getelementptr i64, ptr addrspace(1) %weights, i32 %slot
  %held = load volatile i64, ptr addrspace(1) %value_at
  %is_held = icmp eq i64 %held, %value
  br i1 %is_held, label %count, label %compare
compare:
  %weight = load volatile i64, ptr addrspace(1) %weight_at
  %is_lighter = icmp ult i64 %weight, %least
  %new_lightest = select i1 %is_lighter, i32 %slot, i32 %lightest
  %new_least = select i1 %is_lighter, i64 %weight, i64 %least
  %new_loser = select i1 %is_lighter, i64 %held, i64 %loser
  %next = add i32 %slot, 1
  %has_more = icmp ult i32 %next, $SLOTS
  br i1 %has_more, label %look, label %take, !llvm.loop !1
take:
  %taken_at = getelementptr i64, ptr addrspace(1) %values, i32 %new_lightest
  %exchange = cmpxchg ptr addrspace(1) %taken_at, i64 %new_loser, i64 %value $SCOPE monotonic monotonic
  %is_taken = extractvalue { i64, i1 } %exchange, 1
  br i1 %is_taken, label %inherit, label %look, !llvm.loop !1
inherit:
  %inherited_at = getelementptr i64, ptr addrspace(1) %inherited, i32 %new_lightest
  store volatile i64 %new_least, ptr addrspace(1) %inherited_at
  br label %count
count:
  %own = phi i32 [ %slot, %look ], [ %new_lightest, %inherit ]
  %own_weight = getelementptr i64, ptr addrspace(1) %weights, i32 %own
  call void @.add_one(ptr addrspace(1) %own_weight)
  ret void
}

declare i32 @$THREAD_IDx()
declare i32 @$THREAD_IDy()
declare i32 @$THREAD_IDz()
declare i32 @$BLOCK_IDx()
declare i32 @$BLOCK_IDy()
declare i32 @$BLOCK_IDz()

; For the branch that nearly all blocks take, and for loops that stay rolled.
!0 = !{!"branch_weights", i32 1, i32 2000}
!1 = distinct !{!1, !2}
!2 = !{!"llvm.loop.unroll.disable"}

attributes #0 = { alwaysinline convergent nounwind $TARGET }
