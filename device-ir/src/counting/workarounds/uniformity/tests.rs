use crate::counting::lower;
use crate::ir::Module;
use crate::settings::Settings;
use crate::tests::{LOOP, settings};
use gpu_pgo_contract::counting::Mode;
use gpu_pgo_contract::vendor::Vendor;

/// The kernel `@f`, with one line put in its loop and one after it.
fn kernel(inside: &str, after: &str) -> String {
    format!(
        "define amdgpu_kernel void @f(ptr addrspace(1) %out, i32 %n) {{
entry:
  %lane = call i32 @llvm.amdgcn.workitem.id.x()
  %block = call i32 @llvm.amdgcn.workgroup.id.x()
  %by_block = getelementptr i32, ptr addrspace(1) %out, i32 %block
  br label %loop
loop:
  %i = phi i32 [ 0, %entry ], [ %next, %latch ]
  %by_round = getelementptr i32, ptr addrspace(1) %out, i32 %i
  {inside}
  %is_over = icmp eq i32 %i, %n
  br i1 %is_over, label %end, label %latch
latch:
  %next = add i32 %i, 1
  %is_mine = icmp eq i32 %i, %lane
  br i1 %is_mine, label %end, label %loop
end:
  %why = phi i32 [ 1, %loop ], [ 2, %latch ]
  %by_exit = getelementptr i32, ptr addrspace(1) %out, i32 %why
  {after}
  ret void
}}
"
    )
}

/// What becomes of the line that defines `%it`, with `?` for each value of ours.
fn shielded(function: &str, vendor: Vendor) -> String {
    let mut module = Module::read(&format!("{LOOP}{function}")).unwrap();
    lower(
        &mut module,
        &Settings {
            vendor,
            ..settings(Mode::Wave, "1")
        },
    )
    .unwrap();
    let ir = module.to_string();
    let (_, line) = ir.split_once("%it = ").unwrap();
    let mut pieces = line.lines().next().unwrap().split("%gpu_pgo.");
    let first = pieces.next().unwrap().to_owned();
    pieces.fold(first, |line, rest| {
        line + "?" + rest.trim_start_matches(char::is_numeric)
    })
}

fn on_amd(function: &str) -> String {
    shielded(function, Vendor::Amd)
}

fn add(address: &str, amount: &str) -> String {
    format!("atomicrmw add ptr addrspace(1) {address}, {amount} monotonic")
}

#[test]
fn an_atomic_update_keeps_the_operands_that_are_surely_uniform() {
    for (address, amount, expected) in [
        ("%by_block", "i32 %n", add("%by_block", "i32 %n")),
        ("%out", "i32 %why", add("%out", "i32 ?")),
        ("%by_exit", "i32 %why", add("?", "i32 %why")),
    ] {
        let line = format!("%it = {}", add(address, amount));
        assert_eq!(on_amd(&kernel("", &line)), expected);
    }
}

#[test]
fn a_loops_variable_is_uniform_only_inside_the_loop() {
    let line = format!("%it = {}", add("%by_round", "i32 1"));
    assert_eq!(on_amd(&kernel(&line, "")), add("%by_round", "i32 1"));
    assert_eq!(on_amd(&kernel("", &line)), add("?", "i32 1"));
}

#[test]
fn only_a_kernels_arguments_are_uniform() {
    let function = kernel("", &format!("%it = {}", add("%out", "i32 1")));
    assert_eq!(
        on_amd(&function.replace("amdgpu_kernel", "")),
        add("?", "i32 1")
    );
}

#[test]
fn an_amount_that_cannot_be_hidden_hides_the_address() {
    let lines = format!(
        "%byte = trunc i32 %why to i8\n%it = {}",
        add("%out", "i8 %byte")
    );
    assert_eq!(on_amd(&kernel("", &lines)), add("?", "i8 %byte"));
}

#[test]
fn an_update_of_a_buffer_keeps_its_scalar_offset() {
    let call = "call i32 @llvm.amdgcn.raw.buffer.atomic.add.i32(i32 1, <4 x i32> poison";
    let line = format!("%it = {call}, i32 noundef %why, i32 %why, i32 0)");
    assert_eq!(
        on_amd(&kernel("", &line)),
        format!("{call}, i32 noundef ?, i32 %why, i32 0)")
    );
}

#[test]
fn nvidia_code_is_left_alone() {
    let update = add("%by_exit", "i32 1");
    let function = kernel("", &format!("%it = {update}"));
    assert_eq!(shielded(&function, Vendor::Nvidia), update);
}
