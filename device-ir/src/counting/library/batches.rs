//! The part of the library that is written for each number of values, N.
//!
//! The values of a *batch* are flushed together. Their cells are neighbours, and start at `%cell`.

use std::collections::BTreeMap;

/// Registers of halves that one instruction can add to the cells, with a lane for each half.
pub(crate) const MOST_SUMMED_HALVES: usize = 16;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Batch {
    /// `add_or_flush.N(watched, tops, counter, cell, (register, lower, upper)…)` adds counts to the halves
    /// of registers. If `watched` has a bit of `tops` or a count is long, the lane flushes all that alone
    /// instead, and clears the counter too.
    AddOrFlush,
    /// `next_bit.N(bit, cell, registers…)` moves on to the bit of a new iteration. If there is none, it
    /// flushes the histories in the registers, and starts again.
    NextBit,
    /// `add_halves.N(cell, fields, values…)` adds the sums of so many halves over the active lanes.
    Halves,
    /// `add_flags.N(cell, fields, voted, values…)` does the same for flags, each in a byte of the values.
    /// `voted` has the bit of each that a vote has shown to be a whole wave's.
    Flags,
    /// `add_few_flags.N(cell, voted, flags…)` takes a vote on each flag, and one lane adds all the results.
    FewFlags,
}

impl Batch {
    /// The N of a call with so many values.
    pub(super) fn size(self, values: usize) -> usize {
        if self == Self::AddOrFlush {
            values / 3
        } else {
            values
        }
    }

    pub(super) fn name(self, count: usize) -> String {
        let stem = match self {
            Self::AddOrFlush => "add_or_flush",
            Self::NextBit => "next_bit",
            Self::Halves => "add_halves",
            Self::Flags => "add_flags",
            Self::FewFlags => "add_few_flags",
        };
        format!("{stem}.{count}")
    }

    pub(super) fn source(self, count: usize) -> String {
        let definition = match self {
            Self::AddOrFlush => add_or_flush(count),
            Self::NextBit => next_bit(count),
            Self::Halves => add_sums(count, 16),
            Self::Flags => add_sums(count, 8),
            Self::FewFlags => add_few_flags(count),
        };
        format!("define internal void @.{}{definition}\n", self.name(count))
    }
}

fn add_or_flush(count: usize) -> String {
    let each = |lines: fn(usize) -> String| each(count, lines);
    let parameters =
        each(|this| format!(", $SLOT %slot{this}, i64 %lower{this}, i64 %upper{this}"));
    let additions = each(|this| {
        format!(
            "%old{this} = load i32, $SLOT %slot{this}
             %new{this} = call i32 @.add_to_halves(i32 %old{this}, i64 %lower{this}, i64 %upper{this})
             store i32 %new{this}, $SLOT %slot{this}
             %risky{} = call i1 @.or_is_long(i1 %risky{this}, i64 %lower{this}, i64 %upper{this})",
            this + 1
        )
    });
    let flushes = each(|this| {
        format!(
            "store i32 0, $SLOT %slot{this}
             call void @.flush_alone(i32 %old{this}, i64 %lower{this}, i64 %upper{this}, i32 %start, i32 %cell, i32 {})",
            2 * this
        )
    });
    format!(
        "(i32 %watched, i32 %tops, $SLOT %counter, i32 %cell{}) #0 {{
         entry:
           %top_bits = and i32 %watched, %tops
           %risky0 = icmp ne i32 %top_bits, 0
           {additions}
           %flushes = call i1 @.rarely(i1 %risky{count})
           br i1 %flushes, label %alone, label %end, $RARELY
         alone:
           %start = call i32 @.common_start()
           {flushes}
           store i32 0, $SLOT %counter
           br label %end
         end:
           ret void
         }}",
        parameters.replace('\n', "")
    )
}

fn next_bit(count: usize) -> String {
    let (slots, values) = (
        operands(count, "$SLOT %slot"),
        operands(count, "i32 %value"),
    );
    let counts = each(count, |this| {
        format!(
            "%bits{this} = load i32, $SLOT %slot{this}
             %value{this} = call i32 @.count_bits(i64 %mask, i32 %bits{this})
             store i32 0, $SLOT %slot{this}"
        )
    });
    format!(
        "($SLOT %bit, i32 %cell{slots}) #0 {{
         entry:
           %last = load i32, $SLOT %bit
           %next = shl i32 %last, 1
           store i32 %next, $SLOT %bit
           %is_full = icmp eq i32 %next, 0
           br i1 %is_full, label %flush, label %end, $RARELY
         flush:
           %mask = call i64 @.active()
           {counts}
           call void @.{}(i32 %cell, i32 {}{values})
           store i32 1, $SLOT %bit
           br label %end
         end:
           ret void
         }}",
        Batch::Halves.name(count),
        2 * count
    )
}

/// The values are cut into fields of `width` bits. Mostly the lanes share the work: whole values are
/// summed, and each lane adds one field. If the lanes do not suit that, or a half has 2,048 or more
/// so that the sum of 32 could overflow, the fields are added in turn. Not all lanes of the wave then have
/// a flag, as a whole wave shares. The turns end in the shared addition too, with nothing to add: on AMD
/// a way around that would take more instructions.
///
/// No branch may come between the vote and the sums. The parts of a divided warp can join where one ends,
/// and `ptxas` 13.0 then sums over both with the mask of one: on an H200, totals came out too high.
fn add_sums(count: usize, width: usize) -> String {
    let (values, per_value, is_flag) = (operands(count, "i32 %value"), 32 / width, width == 8);
    let unions = each(count, |this| {
        format!("%union{} = or i32 %union{this}, %value{this}", this + 1)
    });
    let (voted_parameter, voted, small_lanes) = match is_flag {
        true => (", i32 %voted", "%voted", "or i64 %mask, 0"),
        false => ("", "0", "call i64 @.ballot(i64 %mask, i1 %is_small)"),
    };
    let (steps, sum) = steps(count, per_value);
    let picks = each(count, |this| {
        format!(
            "%is{this} = icmp eq i32 %holder, {this}
             %picked{} = select i1 %is{this}, i32 %value{this}, i32 %picked{this}",
            this + 1
        )
    });
    format!(
        "(i32 %cell, i32 %fields{voted_parameter}{values}) #0 {{
         entry:
           %mask = call i64 @.active()
           %union0 = add i32 0, 0
           {unions}
           %high_bits = and i32 %union{count}, u0xF800F800
           %is_small = icmp eq i32 %high_bits, 0
           %small_lanes = {small_lanes}
           %own = call i32 @.own_field(i64 %mask)
           {steps}
           %summed = call i32 @.field(i32 {sum}, i32 %own, i1 {is_flag})
           %exists = icmp ult i32 %own, %fields
           %own_sum = select i1 %exists, i32 %summed, i32 0
           %all_have = call i1 @.all_have_flag(i1 {is_flag}, i64 %mask, i32 %own, i32 %summed)
           %own_cell = call i32 @.cell_of_field(i32 %own, i1 {is_flag}, i1 %all_have, i32 {voted})
           %is_usual = call i1 @.is_whole(i64 %small_lanes)
           br i1 %is_usual, label %share, label %unusual, $MOSTLY
         unusual:
           %shares = call i1 @.can_share(i64 %mask, i64 %small_lanes, i32 %fields)
           br i1 %shares, label %share, label %turn
         turn:
           %field = phi i32 [ 0, %unusual ], [ %next, %turn ]
           %holder = udiv i32 %field, {per_value}
           %picked0 = add i32 %value0, 0
           {picks}
           %part = call i32 @.field(i32 %picked{count}, i32 %field, i1 {is_flag})
           %added = call i32 @.part_to_add(i64 %mask, i32 %part)
           %common = call i32 @.common_start()
           %its_cell = call i32 @.cell_of_field(i32 %field, i1 {is_flag}, i1 false, i32 {voted})
           call void @.add_sum(i32 %common, i32 %cell, i32 %its_cell, i32 %added)
           %next = add nuw i32 %field, 1
           %again = icmp ult i32 %next, %fields
           br i1 %again, label %turn, label %share, $ROLLED
         share:
           %amount = phi i32 [ %own_sum, %entry ], [ %own_sum, %unusual ], [ 0, %turn ]
           %target = phi i32 [ %own_cell, %entry ], [ %own_cell, %unusual ], [ 0, %turn ]
           %start = call i32 @.own_start()
           call void @.add_sum(i32 %start, i32 %cell, i32 %target, i32 %amount)
           ret void
         }}"
    )
}

/// Code that leaves each lane with the sum of the value that holds its own field, and the name of that
/// sum. There is a step for each bit of the field's number. Where two values differ only in that bit,
/// the step makes one of them, so all N together cost little more than one.
fn steps(count: usize, per_value: usize) -> (String, String) {
    let mut lines = each(count, |this| {
        format!("%sum{this} = call i32 @.before_steps(i64 %mask, i32 %value{this})")
    });
    // By the number of their first field.
    let mut sums =
        BTreeMap::from_iter((0..count).map(|this| (this * per_value, format!("%sum{this}"))));
    for bit in [4, 2, 8, 1, 16] {
        lines += &format!(
            "%bit{bit} = and i32 %own, {bit}
             %has{bit} = icmp ne i32 %bit{bit}, 0\n"
        );
        let lower = sums.iter().filter(|&(field, _)| field & bit == 0);
        let step = |(&field, lower): (&usize, &String)| {
            let (upper, name) = (
                sums.get(&(field | bit)).unwrap_or(lower),
                format!("{lower}.{bit}"),
            );
            lines += &format!(
                "{name}.kept = select i1 %has{bit}, i32 {upper}, i32 {lower}
                 {name}.given = select i1 %has{bit}, i32 {lower}, i32 {upper}
                 {name} = call i32 @.step(i32 {bit}, i64 %mask, i32 {name}.kept, i32 {name}.given)\n"
            );
            (field, name)
        };
        sums = lower.map(step).collect();
    }
    (lines, sums[&0].clone())
}

fn add_few_flags(count: usize) -> String {
    let flags = operands(count, "i1 %flag");
    let votes = each(count, |this| {
        format!("%lanes{this} = call i64 @.ballot(i64 %mask, i1 %flag{this})")
    });
    let additions = each(count, |this| {
        format!(
            "%whole{this} = call i1 @.is_whole(i64 %lanes{this})
             %cell{this} = call i32 @.cell_of_field(i32 {this}, i1 true, i1 %whole{this}, i32 %voted)
             %amount{this} = call i64 @llvm.ctpop.i64(i64 %lanes{this})
             call void @.add_to_cell(i1 true, i32 %start, i32 %cell, i32 %cell{this}, i64 %amount{this})"
        )
    });
    format!(
        "(i32 %cell, i32 %voted{flags}) #0 {{
         entry:
           %mask = call i64 @.active()
           {votes}
           %leads = call i1 @.is_first_lane(i64 %mask)
           br i1 %leads, label %add, label %end
         add:
           %start = call i32 @.common_start()
           {additions}
           br label %end
         end:
           call void @.rejoin()
           ret void
         }}"
    )
}

/// The lines for each value, given its number.
fn each(count: usize, lines: impl Fn(usize) -> String) -> String {
    (0..count).map(|this| lines(this) + "\n").collect()
}

/// Further parameters, each after its comma and with its number at the end.
fn operands(count: usize, stem: &str) -> String {
    (0..count).map(|this| format!(", {stem}{this}")).collect()
}
