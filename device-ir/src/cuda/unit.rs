//! Packs a unit's records, names, launch values, bitmaps and counters into one variable.
//!
//! The separate variables go away, and with them the names that PTX rejects. A function that
//! several units define has counters in each. Every copy of its code counts into its own unit,
//! so the sum is right whichever copies the linker keeps.

use super::sections::{pad, remove_variables_in, variables_in};
use crate::error::Error;
use crate::ir::{Module, Type, Value, Variable};
use crate::names::{BITMAP_PREFIX, COUNTERS_PREFIX, RECORD_PREFIX, UNIFORM_COUNTERS_PREFIX};
use gpu_pgo_contract::cuda_unit::{HEADER_SIZE, UnitHeader};
use gpu_pgo_contract::launch_values::table;
use gpu_pgo_contract::llvm::{section, symbol};
use gpu_pgo_profraw::{Field, Record, Version};
use std::collections::BTreeMap;
use std::ops::Range;

const WARP_SIZE: u16 = 32;

/// The new variable.
pub(super) struct Packed {
    pub(super) bytes: Vec<u8>,
    /// By the name of each old one, where it lies in them and the type of its address.
    places: BTreeMap<String, (u64, Type)>,
}

/// Packs the variables, and removes those that no code uses. `None` if the unit has no records.
pub(super) fn pack(module: &mut Module, architecture: &str) -> Result<Option<Packed>, Error> {
    let records = variables_in(module, section::RECORDS);
    let packed = records
        .first()
        .map(|first| pack_records(module, &records, version(module, first)?, architecture));
    let packed = packed.transpose()?;
    remove_variables_in(module, section::NAMES);
    module.remove(symbol::RAW_VERSION);
    module.remove(symbol::FILE_NAME);
    Ok(packed)
}

fn pack_records(
    module: &Module,
    records: &[&Variable],
    version: Version,
    architecture: &str,
) -> Result<Packed, Error> {
    let file_name = module
        .variable_named(symbol::FILE_NAME)
        .map(|(_, variable)| variable);
    let mut packed = Packed {
        bytes: vec![0; HEADER_SIZE + records.len() * version.record_size()],
        places: BTreeMap::new(),
    };
    // Counters come last, because PTX leaves out the zeros that end an array.
    let header = UnitHeader {
        version: version.word(),
        architecture: architecture.into(),
        records: HEADER_SIZE as u64..packed.bytes.len() as u64,
        names: packed.append(&variables_in(module, section::NAMES))?,
        file_name: packed.append(file_name.as_slice())?,
        launch_values: packed.append(&variables_in(module, table::SECTION))?,
        bitmap: packed.append(&variables_in(module, section::BITMAPS))?,
        counters: packed.append(&variables_in(module, section::COUNTERS))?,
        uniform: packed.append(&variables_in(module, section::UNIFORM_COUNTERS))?,
    };
    pad(&mut packed.bytes);
    packed.bytes[..HEADER_SIZE].copy_from_slice(&header.encode());
    for (index, record) in records.iter().enumerate() {
        let place = HEADER_SIZE + index * version.record_size();
        let fields = packed.fields_of(record, place as u64, version);
        let bytes = fields
            .ok_or_else(|| record.error("a record of a known version"))?
            .encode(version);
        packed.bytes[place..][..bytes.len()].copy_from_slice(&bytes);
        packed.note(record, place);
    }
    Ok(packed)
}

/// The unit's version word. Front-end instrumentation with plain counters defines none, and then it
/// is the newest version whose records have as many fields as this one.
fn version(module: &Module, record: &Variable) -> Result<Version, Error> {
    let defined = module.variable_named(symbol::RAW_VERSION);
    if let Some((variable, word)) = defined.and_then(|(_, it)| Some((it, it.initializer.as_ref()?)))
    {
        let known = word.as_int().and_then(|word| Version::new(word).ok());
        return known.ok_or_else(|| variable.error("a known version"));
    }
    let fields = record.elements()?.len();
    let mut known = Version::SUPPORTED.filter_map(|number| Version::new(number.into()).ok());
    let fitting = known.rfind(|version| version.record_fields().len() == fields);
    fitting.ok_or_else(|| record.error("a record of a known version"))
}

impl Packed {
    /// Notes where an old variable now lies.
    fn note(&mut self, variable: &Variable, place: usize) {
        let place = (place as u64, variable.address.ty.clone());
        self.places.insert(variable.name().into(), place);
    }

    /// Adds the contents of the variables as one part, and returns its bounds.
    fn append(&mut self, variables: &[&Variable]) -> Result<Range<u64>, Error> {
        pad(&mut self.bytes);
        let start = self.bytes.len() as u64;
        for variable in variables {
            self.note(variable, self.bytes.len());
            self.bytes.extend(variable.bytes()?);
        }
        Ok(start..self.bytes.len() as u64)
    }

    /// The record as other targets have it, with pointers relative to itself. Their targets are found
    /// by name, since for NVPTX LLVM 23 leaves those to the uniform counters and the bitmap null.
    fn fields_of(&self, record: &Variable, place: u64, version: Version) -> Option<Record> {
        let function = record.name().strip_prefix(RECORD_PREFIX)?;
        let pointer = |prefix: &str| {
            let (target, _) = self.places.get(&format!("{prefix}{function}"))?;
            Some(target.wrapping_sub(place))
        };
        let (names, values) = (version.record_fields(), record.elements().ok()?);
        (names.len() == values.len()).then_some(())?;
        let number = |field| values[names.iter().position(|&name| name == field)?].as_int();
        Some(Record {
            name_ref: number(Field::NameRef)?,
            hash: number(Field::Hash)?,
            counter_pointer: pointer(COUNTERS_PREFIX)?,
            uniform_counter_pointer: pointer(UNIFORM_COUNTERS_PREFIX).unwrap_or(0),
            bitmap_pointer: pointer(BITMAP_PREFIX).unwrap_or(0),
            counter_count: number(Field::CounterCount)? as u32,
            wave_size: WARP_SIZE,
            bitmap_size: number(Field::BitmapSize)? as u32,
            ..Record::default()
        })
    }

    /// Puts places in the new variable, whose address is `unit`, wherever the old ones are used.
    pub(super) fn replace_variables(&self, module: &mut Module, unit: &Value) {
        for (name, (offset, ty)) in &self.places {
            module.substitute(name, unit.offset(*offset).cast(ty).text);
        }
    }
}
