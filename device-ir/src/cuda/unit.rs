//! Packs a unit's records, names, bitmaps and counters into one variable.
//!
//! The separate variables go away, and with them the names that PTX rejects. A function that
//! several units define has counters in each. Every copy of its code counts into its own unit,
//! so the sum is right whichever copies the linker keeps.

use super::registration::discard;
use super::{NAMES_SECTION, contents, in_section, pad};
use crate::llvm::{Module, Value};
use gpu_pgo_profraw::cuda::{HEADER_SIZE, UnitHeader};
use std::collections::HashMap;
use std::ops::Range;

const RAW_VERSION: u64 = 11;
const RECORD_SIZE: usize = 72;
const WARP_SIZE: u16 = 32;

/// The bytes of the new variable, and where in it each old one lies.
struct Packing {
    module: Module,
    bytes: Vec<u8>,
    places: Vec<(Value, u64)>,
}

pub(super) fn pack(module: Module, architecture: &str) -> Result<Option<Value>, String> {
    let records = in_section(module, "__llvm_prf_data");
    let names = in_section(module, NAMES_SECTION);
    let file_name = Vec::from_iter(module.global("__llvm_profile_filename"));
    let version = take_version(module);
    if records.is_empty() {
        names.into_iter().chain(file_name).for_each(discard);
        return Ok(None);
    }
    let mut packing = Packing {
        module,
        bytes: vec![0; HEADER_SIZE + records.len() * RECORD_SIZE],
        places: Vec::new(),
    };
    // Counters come last, because PTX leaves out the zeros that end an array.
    let header = UnitHeader {
        version,
        architecture: architecture.into(),
        records: HEADER_SIZE as u64..packing.bytes.len() as u64,
        names: packing.append(&names)?,
        file_name: packing.append(&file_name)?,
        bitmap: packing.append(&in_section(module, "__llvm_prf_bits"))?,
        counters: packing.append(&in_section(module, "__llvm_prf_cnts"))?,
        uniform: packing.append(&in_section(module, "__llvm_prf_ucnts"))?,
    };
    pad(&mut packing.bytes);
    packing.bytes[..HEADER_SIZE].copy_from_slice(&header.encode());
    packing.fill_in(&records)?;

    let unit = module.add_global("", module.const_bytes(&packing.bytes));
    for (old, offset) in packing.places {
        old.replace_uses(module.const_offset(unit, offset).const_cast(old.ty()));
        old.erase();
    }
    Ok(Some(unit))
}

/// Front-end instrumentation with plain counters defines no version word.
fn take_version(module: Module) -> u64 {
    let variable = module.global("__llvm_profile_raw_version");
    let version = variable
        .and_then(Value::initializer)
        .and_then(Value::as_int);
    variable.into_iter().for_each(discard);
    version.unwrap_or(RAW_VERSION)
}

impl Packing {
    fn append(&mut self, variables: &[Value]) -> Result<Range<u64>, String> {
        pad(&mut self.bytes);
        let start = self.bytes.len() as u64;
        for &variable in variables {
            self.places.push((variable, self.bytes.len() as u64));
            self.bytes.extend(contents(self.module, variable)?);
        }
        Ok(start..self.bytes.len() as u64)
    }

    /// Writes the records as other targets have them, with pointers relative to themselves.
    /// LLVM leaves two of the three pointers null on NVPTX, so their targets are found by name.
    fn fill_in(&mut self, records: &[Value]) -> Result<(), String> {
        let offsets: HashMap<String, u64> = self
            .places
            .iter()
            .map(|(old, offset)| (old.name(), *offset))
            .collect();
        for (index, &record) in records.iter().enumerate() {
            let place = HEADER_SIZE + index * RECORD_SIZE;
            let name = record.name();
            let function = name.trim_start_matches("__profd_");
            let pointer = |prefix: &str| {
                let target = offsets.get(&format!("{prefix}{function}"))?;
                Some(target.wrapping_sub(place as u64))
            };
            let fields = record
                .initializer()
                .map(Value::elements)
                .unwrap_or_default();
            let bytes = encode_record(&fields, pointer)
                .ok_or_else(|| format!("{name} is not a record of clang 23's"))?;
            self.bytes[place..][..RECORD_SIZE].copy_from_slice(&bytes);
            self.places.push((record, place as u64));
        }
        Ok(())
    }
}

fn encode_record(fields: &[Value], pointer: impl Fn(&str) -> Option<u64>) -> Option<Vec<u8>> {
    let [name, hash, _, _, _, _, _, counters, _, _, bitmap_size] = fields else {
        return None;
    };
    let words = [
        name.as_int()?,
        hash.as_int()?,
        pointer("__profc_")?,
        pointer("__llvm_prf_unifcnt_").unwrap_or(0),
        pointer("__profbm_").unwrap_or(0),
        // Neither the function's address nor value profiles.
        0,
        0,
    ];
    let mut bytes = words.map(u64::to_le_bytes).concat();
    bytes.extend((counters.as_int()? as u32).to_le_bytes());
    bytes.extend([0, 0, 0, WARP_SIZE].map(u16::to_le_bytes).concat());
    bytes.extend((bitmap_size.as_int()? as u32).to_le_bytes());
    Some(bytes)
}
