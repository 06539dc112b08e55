//! The part of the counting code that depends on how many registers it handles.
//!
//! Each register holds two 16-bit counts: above, all steps; below, those taken with the whole
//! wave. A batch's cells are neighbours and start at `%cell`.

/// `guard.N(watched, danger, cell, registers…)` spills the registers once the watched one has a
/// bit of `danger`.
pub(super) fn guard(count: usize) -> String {
    let (slots, spills) = (slots(count), spills(count, "true"));
    format!(
        "define void @.guard.{count}($SLOT %watched, i32 %danger, i32 %cell{slots}) #0 {{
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

/// `flush.N(cell, registers…)` sums the registers over the active lanes, gives each half of each
/// sum to a lane of its own, and has those lanes add together. A lane spills first if its counts
/// could make a sum overflow, or if there are too few lanes.
pub(super) fn flush(count: usize) -> String {
    let (slots, spills, halves) = (slots(count), spills(count, "false"), 2 * count);
    let unions = each(count, |this, next| {
        format!(
            "%held{this} = load i32, $SLOT %slot{this}
             %union{next} = or i32 %union{this}, %held{this}"
        )
    });
    let sums = each(count, |this, next| {
        format!(
            "%own{this} = load i32, $SLOT %slot{this}
             store i32 0, $SLOT %slot{this}
             %sum{this} = call i32 @.sum(i64 %mask, i32 %own{this})
             %is_mine{this} = icmp eq i32 %pair, {this}
             %mine{next} = select i1 %is_mine{this}, i32 %sum{this}, i32 %mine{this}"
        )
    });
    format!(
        "define void @.flush.{count}(i32 %cell{slots}) #0 {{
         entry:
           %mask = call i64 @.active()
           %union0 = add i32 0, 0
           {unions}
           %spills = call i1 @.cannot_sum(i64 %mask, i32 %union{count}, i32 {halves})
           br i1 %spills, label %spill, label %sum, $RARELY
         spill:
           {spills}
           br label %sum
         sum:
           %rank = call i32 @.lanes_before(i64 %mask)
           %pair = lshr i32 %rank, 1
           %mine0 = add i32 0, 0
           {sums}
           call void @.add_half(i32 %mine{count}, i32 %rank, i32 %cell)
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

fn slots(count: usize) -> String {
    each(count, |this, _| format!(", $SLOT %slot{this}"))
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
    format!("%cells = call ptr @.cell(i32 %cell)\n{spills}")
}
