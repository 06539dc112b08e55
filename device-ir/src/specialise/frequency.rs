//! How often a wave runs each block of a kernel, by the profile.
//!
//! Weights count lanes, but a wave pays for an arm that any of its lanes takes. So an arm is as rare
//! as its weight says only if the uniform counters show that whole waves took it. Any other is
//! taken to be spread over as many waves as it can be.

use crate::counting::Cfg;
use crate::ir::{Function, Nodes};

/// Of lanes in a wave, at the most.
const WAVE_SIZE: f64 = 64.0;
/// For a loop that the profile never saw left.
const MOST_ROUNDS: f64 = 1e6;

pub(super) struct Frequency {
    /// For each block, in one run of the kernel.
    pub(super) blocks: Vec<f64>,
    /// For each loop, its rounds each time that it is entered.
    pub(super) rounds: Vec<f64>,
}

impl Frequency {
    pub(super) fn of(kernel: &Function, cfg: &Cfg, nodes: &Nodes) -> Self {
        let shares = Vec::from_iter((0..kernel.blocks.len()).map(|block| {
            let edges = cfg.graph.successors[block].len();
            let weights = nodes.branch_weights(kernel.blocks[block].terminator());
            let weights = weights.filter(|all| all.len() == edges && all.iter().any(|&it| it > 0));
            let weights = weights.unwrap_or_else(|| vec![1; edges]);
            let sum: f64 = weights.iter().map(|&weight| weight as f64).sum();
            Vec::from_iter(weights.iter().map(|&weight| weight as f64 / sum))
        }));
        let mut rounds = vec![1.0; cfg.loops.len()];
        let mut lanes = vec![0.0; kernel.blocks.len()];
        // Sends one lane into the first of `blocks`, and returns how much of it comes back there.
        let mut spread = |blocks: &[usize], rounds: &[f64]| {
            blocks.iter().for_each(|&block| lanes[block] = 0.0);
            lanes[blocks[0]] = 1.0;
            let mut returning = 0.0;
            for &block in blocks {
                let headed = cfg.innermost[block].filter(|&it| cfg.loops[it].header == block);
                lanes[block] *= headed.map_or(1.0, |index| rounds[index]);
                for (&next, share) in cfg.graph.successors[block].iter().zip(&shares[block]) {
                    if next == blocks[0] {
                        returning += lanes[block] * share;
                    } else if cfg.rpo_index[next] > cfg.rpo_index[block] {
                        lanes[next] += lanes[block] * share;
                    }
                }
            }
            returning
        };
        for (index, each) in cfg.loops.iter().enumerate().rev() {
            let leaving: f64 = 1.0 - spread(&each.blocks, &rounds);
            rounds[index] = 1.0 / leaving.max(1.0 / MOST_ROUNDS);
        }
        spread(&cfg.rpo, &rounds);

        let of_waves = |block: usize| match nodes.is_uniform(kernel.blocks[block].terminator()) {
            true => lanes[block],
            false => {
                let top = cfg.innermost[block].map_or(0, |index| cfg.loops[index].header);
                (lanes[block] * WAVE_SIZE).min(lanes[top])
            }
        };
        let blocks = (0..lanes.len()).map(of_waves).collect();
        Self { blocks, rounds }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::ir::Module;

    /// A loop of 10 rounds, with an arm that one lane in 1,000 takes.
    fn frequency(mark_of_arm: &str) -> Frequency {
        let module = Module::read(&format!(
            "define void @k(i1 %c) {{
entry:
  br label %top
top:
  br i1 %c, label %arm, label %latch, !prof !0
arm:
  br label %latch{mark_of_arm}
latch:
  br i1 %c, label %top, label %end, !prof !1
end:
  ret void
}}
!0 = !{{!\"branch_weights\", i32 1, i32 999}}
!1 = !{{!\"branch_weights\", i32 -694967296, i32 400000000}}
!2 = !{{i1 true}}
!3 = !{{i1 false}}
"
        ))
        .unwrap();
        let kernel = module.function_named("k").unwrap().1;
        let cfg = Cfg::with_loops_only(kernel.successors()).unwrap();
        Frequency::of(kernel, &cfg, &Nodes::of(&module))
    }

    #[test]
    fn a_rare_arm_is_rare_for_a_wave_only_if_it_is_uniform() {
        for (mark, arm) in [
            (", !block.uniformity.profile !2", 0.01),
            (", !block.uniformity.profile !3", 0.64),
            ("", 0.64),
        ] {
            let Frequency { blocks, rounds } = frequency(mark);
            let expected = [1.0, 10.0, arm, 10.0, 1.0, 10.0];
            for (found, expected) in blocks.iter().chain(&rounds).zip(expected) {
                assert!((found - expected).abs() < 1e-9, "{blocks:?} {rounds:?}");
            }
        }
    }
}
