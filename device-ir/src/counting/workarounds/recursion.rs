//! Keeps a function of relocatable NVIDIA code from calling itself directly.
//!
//! Nowhere in such a function do `ptxas` 12.9 and 13.0 bring a divided warp together, and its parts
//! overwrite each other's uniform registers. On an H200, counts were lost and a kernel faulted. A call
//! by way of another function is compiled well. One through a pointer is too, but the linker would then
//! give its stack and registers to every indirect call of that type. `tests-gpu/cuda/recursion.cu` has
//! such functions.

use crate::error::Error;
use crate::ir::Module;
use crate::settings::Settings;

pub(crate) fn relay(module: &mut Module, settings: &Settings) -> Result<(), Error> {
    let attributes = format!("convergent noinline {}", settings.target_attributes());
    for symbol in module.definitions() {
        let function = module.function(symbol);
        let calls_itself =
            (function.instructions()).any(|each| each.called_name() == Some(&function.name));
        if calls_itself && !function.is_kernel() && !function.is_variadic() {
            module.relay_recursion(symbol, &attributes)?;
        }
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use crate::finish;
    use crate::settings::Settings;
    use crate::tests::settings;
    use gpu_pgo_contract::counting::Mode;
    use gpu_pgo_contract::vendor::Vendor;

    const UNIT: &str = r#"target triple = "nvptx64-nvidia-cuda"
define linkonce_odr dso_local noundef range(i32 0, 9) i32 @"a b"(ptr byval({ i8 }) %0, ptr %1) comdat {
  %3 = tail call i32 @"a b"(ptr byval({ i8 }) %0, ptr @"a b")
  call void @walk()
  ret i32 %3
}
define internal fastcc void @walk() {
  call fastcc void @walk()
  ret void
}
"#;

    fn finished(relocatable: bool) -> String {
        let settings = Settings {
            vendor: Vendor::Nvidia,
            relocatable,
            ..settings(Mode::Fast, "1")
        };
        finish(UNIT.into(), &settings).unwrap()
    }

    #[test]
    fn only_a_call_of_itself_in_relocatable_code_is_relayed() {
        assert_eq!(finished(false), UNIT);
        let ir = finished(true);
        for line in [
            r#"%3 = tail call i32 @"gpu_pgo.relay.a b"(ptr byval({ i8 }) %0, ptr @"a b")"#,
            r#"define internal noundef range(i32 0, 9) i32 @"gpu_pgo.relay.a b"(ptr byval({ i8 }) %0, ptr %1)"#,
            r#"= call noundef range(i32 0, 9) i32 @"a b"(ptr byval({ i8 }) %0, ptr %1)"#,
            "ret i32 %gpu_pgo.0",
            "  call void @walk()",
            r#"call fastcc void @"gpu_pgo.relay.walk"()"#,
            "call fastcc void @walk()\n  ret void",
        ] {
            assert_eq!(ir.matches(line).count(), 1, "{line} in {ir}");
        }
    }
}
