//! The part of the counting code that depends on how many registers it handles.
//!
//! A batch's cells are neighbours and start at `%cell`. Where uniform counts are kept, a register
//! holds two 16-bit counts: above, all steps; below, those taken with the whole wave.

/// `guard.N(watched, danger, cell, registers…)` spills the registers once the watched one has a
/// bit of `danger`.
pub(super) fn guard(count: usize) -> String {
    let (slots, spills) = (slots(count), spills(count, "true"));
    format!(
        "define internal void @.guard.{count}($SLOT %watched, i32 %danger, i32 %cell{slots}) #0 {{
         entry:
           %clock = load i32, $SLOT %watched
           %bits = and i32 %clock, %danger
           %spills = icmp ne i32 %bits, 0
           br i1 %spills, label %spill, label %end, $RARELY
         spill:
           {spills}
           store i32 0, $SLOT %watched
           br label %end
         end:
           ret void
         }}
         "
    )
}

/// `add_sums.N(cell, step, width, fields, values…)` sums the values over the active lanes, cuts the
/// sums into fields of `width` bits, and has each lane add one field to every `step`th cell. With
/// fewer lanes than fields, as when one thread leaves a kernel alone, they take a sum each in rounds.
pub(super) fn add_sums(count: usize) -> String {
    let values = operands(count, |this| format!("i32 %value{this}"));
    let sums = each(count, |this, _| {
        format!("%sum{this} = call i32 @.sum(i64 %mask, i32 %value{this})")
    });
    let choices = operands(count, |this| format!("i32 %sum{this}"));
    format!(
        "{}
         define internal void @.add_sums.{count}(i32 %cell, i32 %step, i32 %width, i32 %fields{values}) #0 {{
         entry:
           %mask = call i64 @.active()
           {sums}
           %rank = call i32 @.lanes_before(i64 %mask)
           %lanes = call i32 @.lanes_in(i64 %mask)
           %per_value = udiv i32 32, %width
           %some = call i32 @llvm.umax.i32(i32 %lanes, i32 1)
           %few = icmp ult i32 %some, %fields
           br i1 %few, label %rounds, label %at_once, $RARELY
         at_once:
           %holder = udiv i32 %rank, %per_value
           %held = call i32 @.pick.{count}(i32 %holder{choices})
           call void @.add_field(i32 %held, i32 %rank, i32 %width, i32 %fields, i32 %cell, i32 %step)
           br label %end
         rounds:
           %cells = call ptr @.cell(i32 %cell, i32 0)
           br label %round
         round:
           %done = phi i32 [ 0, %rounds ], [ %now_done, %round ]
           %which = add nuw i32 %done, %rank
           %picked = call i32 @.pick.{count}(i32 %which{choices})
           %exists = icmp ult i32 %which, {count}
           %sum = select i1 %exists, i32 %picked, i32 0
           call void @.add_fields(i32 %sum, i32 %which, i32 %width, ptr %cells, i32 %step)
           %now_done = add nuw i32 %done, %lanes
           %again = icmp ult i32 %now_done, {count}
           br i1 %again, label %round, label %end, $ROLLED
         end:
           ret void
         }}
         ",
        pick(count)
    )
}

/// `pick.N(which, values…)` halves the choice by each bit of `which`.
fn pick(count: usize) -> String {
    let values = operands(count, |this| format!("i32 %value{this}"));
    let mut left = Vec::from_iter((0..count).map(|this| format!("%value{this}")));
    let (mut lines, mut bit) = (String::new(), 1);
    while left.len() > 1 {
        lines += &format!(
            "%bit{bit} = and i32 %which, {bit}
             %has{bit} = icmp ne i32 %bit{bit}, 0\n"
        );
        let choose = |pair: &[String]| {
            let (name, even, odd) = (
                format!("{}.{bit}", pair[0]),
                &pair[0],
                &pair[pair.len() - 1],
            );
            lines += &format!("{name} = select i1 %has{bit}, i32 {odd}, i32 {even}\n");
            name
        };
        left = left.chunks(2).map(choose).collect();
        bit *= 2;
    }
    format!(
        "define internal i32 @.pick.{count}(i32 %which{values}) #0 {{
           {lines}
           ret i32 {}
         }}
         ",
        left[0]
    )
}

/// `flush.N(cell, registers…)` empties the registers. A lane spills first if its counts could make
/// a sum overflow.
pub(super) fn flush(count: usize) -> String {
    let (slots, spills, halves) = (slots(count), spills(count, "false"), 2 * count);
    let unions = each(count, |this, next| {
        format!(
            "%held{this} = load i32, $SLOT %slot{this}
             %union{next} = or i32 %union{this}, %held{this}"
        )
    });
    let parts = each(count, |this, _| {
        format!(
            "%own{this} = load i32, $SLOT %slot{this}
             store i32 0, $SLOT %slot{this}
             %parts{this} = call i32 @.partial_above_whole(i32 %own{this})"
        )
    });
    let values = operands(count, |this| format!("i32 %parts{this}"));
    format!(
        "define internal void @.flush.{count}(i32 %cell{slots}) #0 {{
         entry:
           %union0 = add i32 0, 0
           {unions}
           %spills = call i1 @.cannot_sum(i32 %union{count})
           br i1 %spills, label %spill, label %sum, $RARELY
         spill:
           {spills}
           br label %sum
         sum:
           {parts}
           call void @.add_sums.{count}(i32 %cell, i32 1, i32 16, i32 {halves}{values})
           ret void
         }}
         "
    )
}

/// `flush_votes.N(word, unanimous, is_all_unanimous, cell, tallies)` empties a word that has N groups
/// of bits for partial waves, and N for whole ones. Mostly only unanimous bits are set.
pub(super) fn flush_votes(count: usize) -> String {
    let add = |name: &str, cell: &str, shift: usize| {
        let groups = each(count, |this, _| {
            let bit = this + shift;
            format!("%{name}{this} = call i32 @.group(i32 %own, i32 {bit}, i32 u0x01010101)")
        });
        let values = operands(count, |this| format!("i32 %{name}{this}"));
        format!(
            "{groups} call void @.add_sums.{count}(i32 {cell}, i32 2, i32 8, i32 %tallies{values})"
        )
    };
    let (partials, wholes) = (add("partial", "%second", 0), add("whole", "%cell", 4));
    format!(
        "define internal void @.flush_votes.{count}(i32 %word, i32 %unanimous, i1 %is_all_unanimous, i32 %cell, i32 %tallies) #0 {{
         entry:
           %agreed = and i32 %word, %unanimous
           %own = xor i32 %word, %agreed
           call void @.add_agreed(i32 %agreed, i32 %cell)
           %has_partials = call i1 @.any_lane_has(i32 %own, i32 u0x0F0F0F0F)
           br i1 %has_partials, label %partials, label %selects
         partials:
           %second = add i32 %cell, 1
           {partials}
           br label %selects
         selects:
           br i1 %is_all_unanimous, label %end, label %look
         look:
           %has_wholes = call i1 @.any_lane_has(i32 %own, i32 u0xF0F0F0F0)
           br i1 %has_wholes, label %wholes, label %end
         wholes:
           {wholes}
           br label %end
         end:
           ret void
         }}
         "
    )
}

/// `add_totals.N(cell, totals…)` adds each lane's totals, which it spills if their sums might not
/// fit 32 bits.
pub(super) fn add_totals(count: usize) -> String {
    let totals = operands(count, |this| format!("i64 %total{this}"));
    let unions = each(count, |this, next| {
        format!("%union{next} = or i64 %union{this}, %total{this}")
    });
    let spills = each(count, |this, _| {
        format!(
            "%pointer{this} = getelementptr inbounds i64, ptr %cells, i64 {this}
             call void @.add_if(i1 true, ptr %pointer{this}, i64 %total{this})"
        )
    });
    let rests = each(count, |this, _| {
        format!("%rest{this} = phi i64 [ %total{this}, %entry ], [ 0, %spill ]")
    });
    let lows = each(count, |this, _| {
        format!("%low{this} = trunc i64 %rest{this} to i32")
    });
    let values = operands(count, |this| format!("i32 %low{this}"));
    format!(
        "define internal void @.add_totals.{count}(i32 %cell{totals}) #0 {{
         entry:
           %union0 = add i64 0, 0
           {unions}
           %spills = icmp uge i64 %union{count}, u0x4000000
           br i1 %spills, label %spill, label %sum, $RARELY
         spill:
           %cells = call ptr @.shared_cell(i32 %cell)
           {spills}
           br label %sum
         sum:
           {rests}
           {lows}
           call void @.add_sums.{count}(i32 %cell, i32 1, i32 32, i32 {count}{values})
           ret void
         }}
         "
    )
}

fn each(count: usize, lines: impl Fn(usize, usize) -> String) -> String {
    (0..count)
        .map(|this| lines(this, this + 1) + "\n")
        .collect()
}

/// Further operands, each after its comma.
fn operands(count: usize, operand: impl Fn(usize) -> String) -> String {
    (0..count)
        .map(|this| ", ".to_owned() + &operand(this))
        .collect()
}

fn slots(count: usize) -> String {
    operands(count, |this| format!("$SLOT %slot{this}"))
}

fn spills(count: usize, even_zero: &str) -> String {
    let spills = each(count, |this, _| {
        format!(
            "%value{this} = load i32, $SLOT %slot{this}
             store i32 0, $SLOT %slot{this}
             call void @.spill(i32 %value{this}, ptr %cells, i64 {}, i1 {even_zero})",
            2 * this
        )
    });
    format!("%cells = call ptr @.shared_cell(i32 %cell)\n{spills}")
}
