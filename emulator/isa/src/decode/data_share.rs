//! The DS format: LDS, and the instructions that borrow its paths between lanes.

use super::encoding::bits;
use super::memory::{Data, read_modify_write, single, size, transfer};
use super::reader::Reader;
use super::{known, refuse};
use crate::Cause;
use crate::instruction::{Address, Control, CrossLane, Delivery, Operation, Pattern, VectorMemory};

pub fn access(reader: &mut Reader, name: &str) -> Result<Operation, Cause> {
    let [word, operands, _] = reader.words;
    let file = reader.register_file(25);
    let [first, second, result] = [8, 16, 24].map(|at| file + bits(operands, at + 7, at));
    let (index, offset) = (reader.vgprs(bits(operands, 7, 0), 1), bits(word, 15, 0));
    let mut gather = |source, pattern| {
        let (destination, source) = (reader.vgprs(result, 1), reader.vgprs(source, 1));
        Ok(Operation::CrossLane(CrossLane::Gather {
            destination,
            source,
            pattern,
            reads_inactive: false,
            zero_fill: true,
        }))
    };
    match name {
        // `gws_init` sets how many waves a barrier waits for. Each `gws_barrier` repeats that number.
        "nop" | "gws_init" => return Ok(Operation::Nothing),
        "gws_barrier" => return Ok(Operation::Control(Control::GlobalBarrier { waves: index })),
        "swizzle_b32" => return gather(index.into(), Pattern::Swizzle(offset as u16)),
        "bpermute_b32" => {
            return gather(
                first,
                Pattern::ByteAddress {
                    address: index,
                    offset,
                },
            );
        }
        "permute_b32" => {
            let (destination, source) = (reader.vgprs(result, 1), reader.vgprs(first, 1));
            return Ok(Operation::CrossLane(CrossLane::Scatter {
                destination,
                source,
                address: index,
                offset,
            }));
        }
        _ => refuse(
            reader.flag(reader.layout.global_data_share),
            "the global data share",
        )?,
    }
    let common = common_spelling(name);
    let mut data = Data {
        first,
        second: Some(second),
        result,
        returns: name.contains("_rtn"),
        fresh: false,
    };
    if let Some(element) = name.strip_prefix("read_b64_tr_b") {
        let load = VectorMemory {
            address: Address::Lds { index, offset },
            access: transfer(reader, false, "b64", data)?,
            second: None,
            polls: false,
        };
        let element_bits = known(element.parse().ok())?;
        return Ok(Operation::LoadAndDeliver(
            load,
            Delivery::Transposed { element_bits },
        ));
    }
    if name.starts_with("cmpst_") {
        // A compare-and-swap has the new value first, except in this form of gfx9.
        (data.first, data.second) = (second, Some(first));
    }
    let Some((before, after)) = common.split_once("_2addr") else {
        return single(reader, Address::Lds { index, offset }, &common, data);
    };
    let (stride, of_type) = after
        .strip_prefix("_stride64")
        .map_or((1, after), |of_type| (64, of_type));
    let bytes = u32::from(known(size(&of_type[1..]))?);
    let [offset, other_offset] =
        [bits(word, 7, 0), bits(word, 15, 8)].map(|offset| offset * stride * bytes);
    let mut part = |data| match before {
        "load" | "store" => transfer(reader, before == "store", &of_type[1..], data),
        "atomic_swap" => read_modify_write(reader, &format!("swap{of_type}"), data),
        _ => Err(Cause::UnknownInstruction),
    };
    let (access, other) = (
        part(data)?,
        part(Data {
            first: second,
            result: result + bytes / 4,
            ..data
        })?,
    );
    let second = Some((other_offset as i32 - offset as i32, other));
    Ok(Operation::VectorMemory(VectorMemory {
        address: Address::Lds { index, offset },
        access,
        second,
        polls: false,
    }))
}

/// Spells a DS mnemonic of either family as gfx11's other memory formats would.
fn common_spelling(name: &str) -> String {
    const RESPELLINGS: [(&str, &str); 9] = [
        ("_rtn", ""),
        ("2st64_", "_2addr_stride64_"),
        ("2_b", "_2addr_b"),
        ("read", "load"),
        ("write", "store"),
        ("wrxchg", "swap"),
        ("storexchg", "swap"),
        ("cmpstore_", "cmpswap_"),
        ("cmpst_", "cmpswap_"),
    ];
    let name = RESPELLINGS
        .iter()
        .fold(name.to_owned(), |name, (from, to)| name.replace(from, to));
    if name.starts_with("load") || name.starts_with("store") {
        name
    } else {
        format!("atomic_{name}")
    }
}
