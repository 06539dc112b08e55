use super::*;
use crate::tests::LOOP;

fn error_of(text: &str) -> String {
    Module::read(text)
        .err()
        .unwrap_or_else(|| panic!("accepted: {text}"))
        .to_string()
}

#[test]
fn what_is_not_understood_in_detail_is_kept_as_it_is() {
    let text = r#"module asm "a: .long 0 ; }"
%"struct.a b" = type { i32, <2 x half> }
@alias = hidden alias void (), ptr @"f \22}"
@text = private constant [4 x i8] c"; }\0A"

define void @"f \22}"(ptr byval(%"struct.a b") %0) personality ptr @g !dbg !3 {
    #dbg_value(ptr %0, !4, !DIExpression(), !5)
  %new = operation_of_tomorrow fast <2 x half> zeroinitializer ; a comment
  invoke void @g()
          to label %2 unwind label %3

2:
  ret void

3:
  %4 = landingpad { ptr, i32 }
          cleanup
  unreachable
}

declare void @g()
^0 = module: (path: "", hash: (0, 0, 0, 0, 0))
"#;
    for text in [text, LOOP] {
        assert_eq!(Module::read(text).unwrap().to_string(), text);
        assert_eq!(Module::read_variables(text).unwrap().to_string(), text);
    }
}

#[test]
fn an_unnamed_entry_block_is_numbered_after_the_arguments() {
    let module = Module::read(LOOP).unwrap();
    let (_, kernel) = module.function_named("k").unwrap();
    let labels = Vec::from_iter(kernel.blocks.iter().map(|block| &*block.label));
    assert_eq!(labels, ["%2", "%loop", "%\"not zero\"", "%latch", "%end"]);
    // The switch is one instruction, for all its lines.
    assert_eq!(kernel.blocks[1].instructions.len(), 5);
}

#[test]
fn a_line_that_cannot_be_read_is_quoted() {
    for line in [
        "nonsense here",
        "@a = global",
        "attributes #x = { }",
        "define void @f()",
    ] {
        assert!(
            error_of(&format!("{LOOP}{line}\n")).ends_with(line),
            "{line}"
        );
    }
    let branch = "br label %nowhere";
    assert!(error_of(&LOOP.replace("br label %latch", branch)).ends_with(branch));
    assert!(error_of("define void @f() {\n  ret void\n").contains("the function to end"));
}

#[test]
fn endless_nesting_has_no_size_and_is_quoted_in_short() {
    let depth = 100_000;
    let line = format!(
        "@a = global {}i8{} zeroinitializer\n",
        "[1 x ".repeat(depth),
        "]".repeat(depth)
    );
    let module = Module::read(&line).unwrap();
    assert_eq!(module.variable_named("a").unwrap().1.ty.size(), None);
    assert!(error_of(&line.replace("@a =", "a =")).len() < 600);
}
