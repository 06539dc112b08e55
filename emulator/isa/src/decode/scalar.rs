//! The scalar formats: arithmetic, branches and system instructions.

use super::encoding::{Format, bits};
use super::reader::Reader;
use super::{known, refuse};
use crate::Cause;
use crate::chips::Feature;
use crate::families::{Value, scalar};
use crate::instruction::{
    Control, DISCARD, EXEC, HardwareField, Operation, SCC, Scalar, ScalarAlu, Sgpr, System, VCC,
};

const MODE_REGISTER: u32 = 1;

/// A source of a scalar formula before its type is known.
#[derive(Clone, Copy)]
enum Operand {
    Code(u32),
    Given(Scalar),
}

/// SOP1, SOP2 and SOPC.
pub fn alu(reader: &mut Reader, format: Format, name: &str) -> Result<Operation, Cause> {
    let word = reader.words[0];
    let (first, second) = (bits(word, 7, 0), bits(word, 15, 8));
    let destination = reader.destination(bits(word, 22, 16));
    let operation = match name {
        "getpc_b64" => return move_constant(reader, "mov_b64", destination, reader.next_address()),
        "setpc_b64" | "swappc_b64" => Operation::Control(Control::Jump {
            target: reader.scalar(first, u64::TYPE)?,
            link: if name == "swappc_b64" {
                destination
            } else {
                DISCARD
            },
        }),
        "movrels_b32" | "movrels_b64" | "movreld_b32" | "movreld_b64" => {
            let wide = name.ends_with("64");
            let source = reader.scalar(first, if wide { u64::TYPE } else { u32::TYPE })?;
            let index_destination = name.starts_with("movreld");
            Operation::System(System::MoveIndexed {
                destination,
                source,
                wide,
                index_destination,
            })
        }
        "set_gpr_idx_on" | "set_gpr_idx_idx" => {
            let starts = name.ends_with("on");
            Operation::System(System::Indexing {
                index: Some(reader.scalar(first, u32::TYPE)?),
                operands: starts.then_some(second as u8 & 15),
                enable: starts.then_some(true),
            })
        }
        "sendmsg_rtn_b32" | "sendmsg_rtn_b64" => {
            const GET_REAL_TIME: u32 = 0x83;
            refuse(first != GET_REAL_TIME, "this message")?;
            Operation::System(System::ReadClock {
                destination,
                wide: name.ends_with("64"),
                real_time: true,
            })
        }
        _ if name.contains("exec_") => return with_exec(reader, name, first, destination),
        _ => {
            // Where SOP1 has a second source, it is the destination's old value.
            let second = match format {
                Format::Sop1 => Operand::Given(Scalar::Register(destination)),
                _ => Operand::Code(second),
            };
            Operation::Scalar(formula(
                reader,
                name,
                [Operand::Code(first), second],
                destination,
            )?)
        }
    };
    Ok(operation)
}

/// `saveexec` and `wrexec`: logic between a source and EXEC, into EXEC.
fn with_exec(
    reader: &mut Reader,
    name: &str,
    source: u32,
    destination: Sgpr,
) -> Result<Operation, Cause> {
    let logic = name.replace("_saveexec", "").replace("_wrexec", "");
    let operands = [
        Operand::Code(source),
        Operand::Given(Scalar::Register(EXEC)),
    ];
    let copy = Some((destination, name.contains("wrexec")));
    Ok(Operation::Scalar(ScalarAlu {
        copy,
        ..formula(reader, &logic, operands, EXEC)?
    }))
}

fn move_constant(
    reader: &mut Reader,
    name: &str,
    destination: Sgpr,
    value: u64,
) -> Result<Operation, Cause> {
    let operands = [Scalar::Constant(value), Scalar::Register(destination)].map(Operand::Given);
    formula(reader, name, operands, destination).map(Operation::Scalar)
}

fn formula(
    reader: &mut Reader,
    name: &str,
    operands: [Operand; 2],
    destination: Sgpr,
) -> Result<ScalarAlu, Cause> {
    let formula = known(scalar::lookup(name))?;
    let mut sources = [Scalar::Register(SCC); 3];
    for ((source, operand), &of_type) in sources.iter_mut().zip(operands).zip(formula.sources) {
        *source = match operand {
            Operand::Code(code) => reader.scalar(code, of_type)?,
            Operand::Given(given) => given,
        };
    }
    Ok(ScalarAlu {
        formula,
        sources,
        destination,
        copy: None,
    })
}

/// SOPK.
pub fn with_constant(reader: &mut Reader, name: &str) -> Result<Operation, Cause> {
    let word = reader.words[0];
    let register = reader.destination(bits(word, 22, 16));
    let constant = if name.ends_with("u32") {
        u64::from(word as u16)
    } else {
        word as i16 as u64
    };
    let field = HardwareField {
        register: bits(word, 5, 0),
        shift: bits(word, 10, 6),
        bits: bits(word, 15, 11) + 1,
    };
    Ok(match name {
        "movk_i32" => move_constant(reader, "mov_b32", register, constant)?,
        "cmovk_i32" => move_constant(reader, "cmov_b32", register, constant)?,
        "call_b64" => Operation::Control(Control::Jump {
            target: Scalar::Constant(branch_target(reader)),
            link: register,
        }),
        "getreg_b32" => Operation::System(System::GetRegister {
            destination: register,
            field,
        }),
        "setreg_b32" => Operation::System(System::SetRegister {
            source: Scalar::Register(register),
            field,
        }),
        "setreg_imm32_b32" => Operation::System(System::SetRegister {
            source: Scalar::Constant(reader.literal()?.into()),
            field,
        }),
        _ if name == "version" || name.starts_with("waitcnt") => Operation::Nothing,
        _ => {
            let operands =
                [Scalar::Register(register), Scalar::Constant(constant)].map(Operand::Given);
            Operation::Scalar(formula(
                reader,
                &name.replacen("k_", "_", 1),
                operands,
                register,
            )?)
        }
    })
}

fn branch_target(reader: &Reader) -> u64 {
    reader
        .next_address()
        .wrapping_add_signed(4 * i64::from(reader.words[0] as i16))
}

/// SOPP.
pub fn control(reader: &mut Reader, name: &str) -> Result<Operation, Cause> {
    const DEBUG_TRAP: u8 = 3;
    const INTERRUPT: u32 = 1;
    const FREE_REGISTERS: u32 = 3;
    let constant = bits(reader.words[0], 15, 0);
    let branch = |flag, when_set| {
        Operation::Control(Control::Branch {
            flag,
            when_set,
            target: branch_target(reader),
        })
    };
    let indexing = |operands, enable| {
        Operation::System(System::Indexing {
            index: None,
            operands,
            enable,
        })
    };
    let set_mode = |shift| {
        let field = HardwareField {
            register: MODE_REGISTER,
            shift,
            bits: 4,
        };
        Operation::System(System::SetRegister {
            source: Scalar::Constant(constant.into()),
            field,
        })
    };
    Ok(match name {
        "branch" => branch(Scalar::Constant(0), false),
        "cbranch_scc0" => branch(Scalar::Register(SCC), false),
        "cbranch_scc1" => branch(Scalar::Register(SCC), true),
        "cbranch_vccz" => branch(Scalar::Register(VCC), false),
        "cbranch_vccnz" => branch(Scalar::Register(VCC), true),
        "cbranch_execz" => branch(Scalar::Register(EXEC), false),
        "cbranch_execnz" => branch(Scalar::Register(EXEC), true),
        "endpgm" | "endpgm_saved" => Operation::Control(Control::End),
        "barrier" => Operation::Control(Control::Barrier),
        "sleep" => Operation::Control(Control::Sleep),
        // With no debugger attached, a debug trap does nothing.
        "trap" if constant as u8 == DEBUG_TRAP => Operation::Nothing,
        "trap" => Operation::Control(Control::Fault(Cause::Trap(constant as u8))),
        "sendmsg" if constant == INTERRUPT => Operation::System(System::Interrupt),
        "sendmsg" if constant == FREE_REGISTERS && reader.has(Feature::FreeRegistersMessage) => {
            Operation::Nothing
        }
        "sendmsg" => return Err(Cause::Unsupported("this message")),
        "round_mode" => set_mode(0),
        "denorm_mode" => set_mode(4),
        "set_gpr_idx_off" => indexing(None, Some(false)),
        "set_gpr_idx_mode" => indexing(Some(constant as u8 & 15), None),
        "nop"
        | "waitcnt"
        | "waitcnt_depctr"
        | "wait_idle"
        | "delay_alu"
        | "clause"
        | "setprio"
        | "wakeup"
        | "icache_inv"
        | "inst_prefetch"
        | "set_inst_prefetch_distance"
        | "incperflevel"
        | "decperflevel"
        | "ttracedata"
        | "ttracedata_imm" => Operation::Nothing,
        _ if name.starts_with("cbranch_cdbg") => Operation::Nothing,
        _ => return Err(Cause::UnknownInstruction),
    })
}
