//! The part of the library that is written for each number of registers, N.
//!
//! Registers that are flushed together are a *batch*. Its cells are neighbours, and start at `%cell`.

use std::collections::BTreeSet;

/// The most registers that are summed over the wave and then added with one instruction.
pub(crate) const BATCH_REGISTERS: usize = 8;

/// Every function for each N. That of `flush_if_full` may be larger, so it is one of `scope_sizes`.
pub(super) fn source(scope_sizes: &BTreeSet<usize>) -> String {
    let mut text = String::from_iter(scope_sizes.iter().copied().map(flush_if_full));
    for function in [add_sums, flush, add_totals] {
        text.extend((1..=BATCH_REGISTERS).map(function));
    }
    // A register has four groups of bit pairs.
    text.extend((1..=4).map(flush_bit_pairs));
    text
}

/// `flush_if_full.N(counted, limit_bits, cell, registers…)`: once `counted`, which holds a lane's
/// iterations, has one of the `limit_bits`, that lane flushes alone.
fn flush_if_full(count: usize) -> String {
    let (slots, alone) = (slots(count), flush_alone(count, "true"));
    format!(
        "define internal void @.flush_if_full.{count}($SLOT %counted, i32 %limit_bits, i32 %cell{slots}) #0 {{
         entry:
           %iterations = load i32, $SLOT %counted
           %bits = and i32 %iterations, %limit_bits
           %flushes = icmp ne i32 %bits, 0
           br i1 %flushes, label %alone, label %end, $RARELY
         alone:
           {alone}
           store i32 0, $SLOT %counted
           br label %end
         end:
           ret void
         }}
         "
    )
}

/// `add_sums.N(cell, spacing, width, fields, values…)` sums the values over the active lanes, and
/// cuts the sums into fields of `width` bits. Each lane adds one field to its cell, and the cells are
/// `spacing` apart. With fewer lanes than fields, as when one thread leaves a kernel alone, the lanes
/// take a sum each, in rounds.
fn add_sums(count: usize) -> String {
    let values = operands(count, |this| format!("i32 %value{this}"));
    let sums = each(count, |this, _| {
        format!("%sum{this} = call i32 @.sum(i64 %mask, i32 %value{this})")
    });
    let choices = operands(count, |this| format!("i32 %sum{this}"));
    format!(
        "{}
         define internal void @.add_sums.{count}(i32 %cell, i32 %spacing, i32 %width, i32 %fields{values}) #0 {{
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
           %kept = call i32 @.pick.{count}(i32 %holder{choices})
           call void @.add_field(i32 %kept, i32 %rank, i32 %width, i32 %fields, i32 %cell, i32 %spacing)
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
           call void @.add_fields(i32 %sum, i32 %which, i32 %width, ptr %cells, i32 %spacing)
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

/// `pick.N(which, values…)` returns value number `which`. Each bit of that halves the choice.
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

/// `flush.N(cell, registers…)` adds the sums of the registers to their pairs of cells, and clears
/// them. A lane whose counts could make a sum overflow first flushes alone.
fn flush(count: usize) -> String {
    let (slots, alone, halves) = (slots(count), flush_alone(count, "false"), 2 * count);
    let unions = each(count, |this, next| {
        format!(
            "%kept{this} = load i32, $SLOT %slot{this}
             %union{next} = or i32 %union{this}, %kept{this}"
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
           %flushes = call i1 @.cannot_sum(i32 %union{count})
           br i1 %flushes, label %alone, label %sum, $RARELY
         alone:
           {alone}
           br label %sum
         sum:
           {parts}
           call void @.add_sums.{count}(i32 %cell, i32 1, i32 16, i32 {halves}{values})
           ret void
         }}
         "
    )
}

/// `flush_bit_pairs.N(register, unanimous, is_all_unanimous, cell, tallies)` flushes a packed register
/// that has N groups of bits for partial waves, and N for whole ones. The `unanimous` bits need no sum,
/// and mostly no others are set. Only a tick with a condition sets another bit for a whole wave.
fn flush_bit_pairs(count: usize) -> String {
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
        "define internal void @.flush_bit_pairs.{count}(i32 %register, i32 %unanimous, i1 %is_all_unanimous, i32 %cell, i32 %tallies) #0 {{
         entry:
           %in_all = and i32 %register, %unanimous
           %own = xor i32 %register, %in_all
           call void @.add_unanimous(i32 %in_all, i32 %cell)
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

/// `add_totals.N(cell, totals…)` adds the sums of the totals to their cells. A lane whose totals could
/// make a sum overflow 32 bits adds them alone.
fn add_totals(count: usize) -> String {
    let totals = operands(count, |this| format!("i64 %total{this}"));
    let unions = each(count, |this, next| {
        format!("%union{next} = or i64 %union{this}, %total{this}")
    });
    let alone = each(count, |this, _| {
        format!(
            "%pointer{this} = getelementptr inbounds i64, ptr %cells, i64 {this}
             call void @.add_if(i1 true, ptr %pointer{this}, i64 %total{this})"
        )
    });
    let rests = each(count, |this, _| {
        format!("%rest{this} = phi i64 [ %total{this}, %entry ], [ 0, %alone ]")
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
           %flushes = icmp uge i64 %union{count}, u0x4000000
           br i1 %flushes, label %alone, label %sum, $RARELY
         alone:
           %cells = call ptr @.common_cell(i32 %cell)
           {alone}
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

/// The lines for each register, given its number and the next.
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

/// The registers as parameters, by their stack slots.
fn slots(count: usize) -> String {
    operands(count, |this| format!("$SLOT %slot{this}"))
}

/// Code with which one lane flushes all the registers by itself.
fn flush_alone(count: usize, even_zero: &str) -> String {
    let alone = each(count, |this, _| {
        format!(
            "%value{this} = load i32, $SLOT %slot{this}
             store i32 0, $SLOT %slot{this}
             call void @.flush_alone(i32 %value{this}, ptr %cells, i64 {}, i1 {even_zero})",
            2 * this
        )
    });
    format!("%cells = call ptr @.common_cell(i32 %cell)\n{alone}")
}
