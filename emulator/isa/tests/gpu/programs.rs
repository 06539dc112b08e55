//! Dispatch: grids, barriers, calls, kernels that wait for each other or the host, and faults.

use std::sync::LazyLock;
use std::sync::atomic::Ordering::SeqCst;
use std::thread;

use gpu_pgo_isa::rig::{Buffer, Gpu, words};
use gpu_pgo_isa::{Cause, Dispatch, Fault, Outcome};

use crate::compile::{CDNA2, Program, RDNA_WAVE64, Target, assemble, source};

static PROGRAMS: LazyLock<Vec<Program>> = LazyLock::new(|| {
    let usual = Target::every_chip()
        .into_iter()
        .flat_map(|target| [(target, "-O0"), (target, "-O2")]);
    let unusual = [
        (CDNA2, "-O3 -mllvm -amdgpu-kernarg-preload-count=6"),
        (RDNA_WAVE64, "-O1"),
    ];
    let compile = |(target, flags): (_, &str)| {
        Program::compile(
            target,
            &source("programs.hip"),
            &Vec::from_iter(flags.split(' ')),
        )
    };
    usual.chain(unusual).map(compile).collect()
});

/// What a kernel leaves in `size` words that start as zeros. Their address is its first argument.
fn output(
    program: &Program,
    kernel: &str,
    (grid, group): (u32, u16),
    size: usize,
    rest: &[u64],
) -> Vec<u64> {
    let out = program.gpu.buffer(&vec![0; size]);
    program.gpu.launch(
        program.kernel(kernel),
        grid,
        group,
        &[&[out.address], rest].concat(),
    );
    out.read()
}

fn fault(program: &Program, kernel: &str, arguments: &[u64]) -> Box<Fault> {
    program
        .gpu
        .run(
            &program
                .gpu
                .prepare(program.kernel(kernel), [256, 1, 1], [64, 1, 1], arguments),
        )
        .unwrap_err()
}

#[test]
fn every_item_of_a_ragged_grid_runs_once() {
    let expected: Vec<u64> = (0..9 * 7 * 13)
        .map(|at| 1 + at % 9 + 100 * (at / 9 % 7) + 10000 * (at / 63))
        .collect();
    for program @ Program { gpu, .. } in &*PROGRAMS {
        let out = gpu.buffer(&vec![0; expected.len()]);
        gpu.run(&gpu.prepare(
            program.kernel("coordinates"),
            [9, 7, 13],
            [4, 5, 6],
            &[out.address, 9, 7],
        ))
        .unwrap();
        assert_eq!(out.read(), expected);
    }
}

#[test]
fn barriers_order_shared_memory() {
    for program in &*PROGRAMS {
        assert_eq!(
            output(program, "tree_sum", (2048, 1024), 2, &[]),
            [(0..1024).sum::<u64>(), (1024..2048).sum()]
        );
    }
}

#[test]
fn recursive_and_indirect_calls() {
    let fibonacci = [0, 1, 1, 2, 3, 5, 8, 13, 21, 34, 55, 89, 144];
    let expected = (0..100)
        .map(|item| (item % 3, item % 13))
        .map(|(function, n)| [fibonacci[n], n * n, 3 * n][function] as u64);
    for program in &*PROGRAMS {
        assert_eq!(
            output(program, "calls", (100, 100), 100, &[]),
            expected.clone().collect::<Vec<_>>()
        );
    }
}

#[test]
fn atomics_hold_between_queues_and_the_cpu() {
    for program @ Program { gpu, .. } in &*PROGRAMS {
        let total = gpu.buffer(&[0]);
        thread::scope(|scope| {
            for _ in 0..2 {
                scope.spawn(|| gpu.launch(program.kernel("count"), 64 * 50, 64, &[total.address]));
            }
            (0..1_000_000).for_each(|_| _ = total.words[0].fetch_add(1, SeqCst));
        });
        assert_eq!(
            total.read(),
            [2 * 50 * 100 * (0..64).sum::<u64>() + 1_000_000]
        );
    }
}

#[test]
fn workgroups_wait_for_later_ones() {
    for program in &*PROGRAMS {
        for (kernel, expected) in [("meet", 128 * 20), ("meet_in_hardware", 128 * 20)] {
            let out = program.gpu.buffer(&[0; 20]);
            output(program, kernel, (128 * 20, 128), 1, &[out.address, 20]);
            assert_eq!(out.read(), [expected; 20], "{kernel}");
        }
        let sums: Vec<u64> = (0..100)
            .map(|group| 1 + (group..100).sum::<u64>())
            .collect();
        assert_eq!(output(program, "look_ahead", (100, 1), 100, &[100]), sums);
    }
}

#[test]
fn a_persistent_kernel_talks_to_the_host() {
    for program @ Program { gpu, .. } in &*PROGRAMS {
        let mailbox = gpu.buffer(&[0, 0]);
        thread::scope(|scope| {
            let kernel =
                scope.spawn(|| gpu.launch(program.kernel("serve"), 1, 1, &[mailbox.address]));
            for request in [5, 7] {
                mailbox.write(&[request]);
                while mailbox.read()[1] != 2 * request {
                    assert!(!kernel.is_finished());
                    thread::yield_now();
                }
            }
            mailbox.write(&[1]);
        });
        assert_eq!(*gpu.interrupts.lock().unwrap(), [42]);
    }
}

#[test]
fn a_running_kernel_notices_that_its_memory_is_freed() {
    let program @ Program { gpu, .. } = &PROGRAMS[1];
    let mailbox = gpu.buffer(&[3, 0]);
    let fault = thread::scope(|scope| {
        let kernel = scope.spawn(|| fault(program, "serve", &[mailbox.address]));
        while mailbox.read()[1] == 0 && !kernel.is_finished() {
            thread::yield_now();
        }
        gpu.free(&mailbox);
        kernel.join().unwrap()
    });
    assert!(
        matches!(fault.cause, Cause::BadAddress { address, .. } if address & !8 == mailbox.address),
        "{fault}"
    );
}

#[test]
fn faults_name_the_kernel_the_address_and_the_instruction() {
    for program in &*PROGRAMS {
        let short = program.gpu.buffer(&[0; 10]);
        let overrun = fault(program, "store_to", &[short.address]);
        let message = overrun.to_string();
        assert!(
            message.starts_with(&format!(
                "kernel store_to: write to bad device address {:#x}",
                short.address + 80
            )),
            "{message}"
        );
        assert!(
            message.contains("in the code object") && message.contains("_store_"),
            "{message}"
        );

        let trap = fault(program, "trap_in", &[2]);
        assert_eq!(
            (trap.cause, trap.location.unwrap().workgroup),
            (Cause::Trap(2), [2, 0, 0])
        );
        assert!(matches!(
            fault(program, "count", &[short.address + 4]).cause,
            Cause::MisalignedAtomic { .. }
        ));
        assert!(matches!(
            fault(program, "bottomless", &[program.gpu.zeroed(8).address]).cause,
            Cause::StackOverflow { .. }
        ));
    }
}

fn assembled(text: &str) -> (Gpu, Buffer, Dispatch) {
    let gpu = Gpu::new(CDNA2.chip);
    let code = gpu.buffer(&words(&assemble(CDNA2, &text.replace(';', "\n"))));
    let dispatch = gpu.prepare(
        gpu.descriptor(code.address, false),
        [64, 1, 1],
        [64, 1, 1],
        &[],
    );
    (gpu, code, dispatch)
}

#[test]
fn what_cannot_be_executed_is_named_when_it_is_reached() {
    for (text, expected) in [
        (
            "s_branch 1; s_sethalt 1; s_setkill 1",
            "unknown instruction, at 0x100000008 in workgroup (0, 0, 0): s_setkill (gfx90a encoding BF8B0001)",
        ),
        (".long -1", "no mnemonic (gfx90a encoding FFFFFFFF)"),
        (
            "image_load v0, v0, s[0:7] dmask:1",
            "images and typed buffers is not emulated",
        ),
        (
            "s_setreg_imm32_b32 hwreg(HW_REG_MODE, 0, 2), 3",
            "rounding other than to nearest",
        ),
        ("s_nop 0; s_nop 0", "read of bad device address 0x100000008"),
    ] {
        let (gpu, _, dispatch) = assembled(text);
        let message = gpu.run(&dispatch).unwrap_err().to_string();
        assert!(message.contains(expected), "{message}");
    }
}

#[test]
fn impossible_dispatches_are_refused_and_empty_ones_do_nothing() {
    let (gpu, _, good) = assembled("s_endpgm");
    for bad in [
        Dispatch {
            workgroup_size: [0, 1, 1],
            ..good
        },
        Dispatch {
            workgroup_size: [1024, 2, 1],
            ..good
        },
        Dispatch {
            group_segment_size: 65537,
            ..good
        },
    ] {
        assert!(matches!(
            gpu.run(&bad).unwrap_err().cause,
            Cause::WorkgroupSize { .. } | Cause::LdsSize { .. }
        ));
    }
    let nowhere = gpu
        .run(&Dispatch {
            kernel_object: 64,
            ..good
        })
        .unwrap_err();
    assert_eq!(
        nowhere.to_string(),
        "kernel 0x40: read of bad device address 0x40"
    );
    assert_eq!(
        gpu.run(&Dispatch {
            grid_size: [0, u32::MAX, u32::MAX],
            ..good
        }),
        Ok(Outcome::Finished {
            wave_instructions: 0,
            atomic_updates: 0
        })
    );
}

#[test]
fn an_endless_kernel_can_be_cancelled() {
    let (gpu, _, dispatch) = assembled("s_branch -1");
    thread::scope(|scope| {
        let kernel = scope.spawn(|| gpu.run(&dispatch));
        thread::sleep(std::time::Duration::from_millis(20));
        gpu.cancel.store(true, SeqCst);
        assert_eq!(kernel.join().unwrap(), Ok(Outcome::Cancelled));
    });
}

#[test]
fn replaced_code_runs_after_an_invalidation() {
    let (gpu, code, dispatch) = assembled("s_nop 0; s_endpgm");
    assert_eq!(
        gpu.run(&dispatch),
        Ok(Outcome::Finished {
            wave_instructions: 2,
            atomic_updates: 0
        })
    );
    code.write(&words(&assemble(CDNA2, "s_endpgm")));
    gpu.processor.invalidate_code();
    assert_eq!(
        gpu.run(&dispatch),
        Ok(Outcome::Finished {
            wave_instructions: 1,
            atomic_updates: 0
        })
    );
}
