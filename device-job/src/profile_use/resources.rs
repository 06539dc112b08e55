//! Reads what AMD's back end says of each kernel's registers.

use std::collections::HashMap;

use gpu_pgo_device_ir::specialise::Resources;

pub(super) const REMARKS: &str = "-Rpass-analysis=kernel-resource-usage";

/// A kernel is left out if it calls another unit, and its figures are formulas for the linker.
pub(super) fn in_remarks(remarks: &str) -> HashMap<String, Resources> {
    let read = |text: &str| {
        let number = |name: &str| -> Option<u32> {
            let (_, rest) = text.split_once(&format!(" {name}: "))?;
            rest.split_whitespace().next()?.parse().ok()
        };
        let resources = Resources {
            registers: number("VGPRs")? + number("AGPRs").unwrap_or(0),
            waves: number("Occupancy [waves/SIMD]")?,
            spills: number("SGPRs Spill")? + number("VGPRs Spill")?,
        };
        Some((text.split_whitespace().next()?.to_owned(), resources))
    };
    let kernels = remarks.split("Function Name: ").skip(1);
    kernels.filter_map(read).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_numbers_are_read() {
        let remarks = |name: &str, registers: &str| {
            let lines = [
                format!("Function Name: {name}"),
                "    TotalSGPRs: 20".into(),
                format!("    VGPRs: {registers}"),
                "    AGPRs: 4".into(),
                "    Occupancy [waves/SIMD]: 7".into(),
                "    SGPRs Spill: 2".into(),
                "    VGPRs Spill: 1".into(),
            ];
            String::from_iter(
                lines.map(|line| format!("remark: <unknown>:0:0: {line} [{REMARKS}]\n")),
            )
        };
        let resources = Resources {
            registers: 70,
            waves: 7,
            spills: 3,
        };
        let found = in_remarks(&(remarks("a", "max(32, f.num_vgpr)") + &remarks("b", "66")));
        assert_eq!(found, [("b".into(), resources)].into());
    }
}
