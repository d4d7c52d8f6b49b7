//! What a few instructions compute, for the value checker.
//!
//! An allocator may make these values with another opcode than the code had, and no table of the
//! description says so. These facts are kept apart from the rules that make such changes, so that a
//! mistake in one shows against the other.

use std::ops::Range;

use crate::mir::{Function, Instr, Operand, Reg};
use crate::target::{Opcode, Target};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Meaning {
    /// Operand 0 gets the register at `source`, so the allocator may treat it as a `COPY`.
    Copy { source: usize },
    /// Operand 0 gets `value`, sign-extended. With `stored_bits`, that operand is a stack slot.
    Constant { value: Operand, stored_bits: Option<u32> },
    /// Operand 0 gets the low bits of operand 1, extended. With `is_load`, operand 1 is a stack slot.
    Extension { bits: u32, is_signed: bool, is_load: bool },
}

pub fn of(function: &Function, instr: &Instr) -> Option<Meaning> {
    let name = function.opcode_name(instr);
    match function.target.name() {
        "x86_64" | "i386" => x86(name, &instr.operands),
        "riscv64" | "riscv32" => riscv(function.target, name, &instr.operands),
        "aarch64" => aarch64(function.target, name, &instr.operands),
        "arm" => arm(name, instr),
        _ => None,
    }
}

fn is_reg_named(target: &Target, operand: Option<&Operand>, name: &str) -> bool {
    operand.and_then(|operand| operand.reg()?.phys()).is_some_and(|reg| target.reg_name(reg) == name)
}

fn aarch64(target: &Target, name: &str, operands: &[Operand]) -> Option<Meaning> {
    let zero = match name {
        "ORRWrs" | "ORRWrr" => "wzr",
        "ORRXrs" | "ORRXrr" => "xzr",
        _ => return None,
    };
    let is_shifted = operands.get(3).and_then(Operand::imm).is_some_and(|shift| shift != 0);
    (is_reg_named(target, operands.get(1), zero) && !is_shifted).then_some(Meaning::Copy { source: 2 })
}

fn arm(name: &str, instr: &Instr) -> Option<Meaning> {
    let is_move = matches!(name, "MOVr" | "tMOVr" | "t2MOVr" | "VMOVS" | "VMOVD" | "VMOVRS" | "VMOVSR");
    // Any further explicit register is the flags, which it then reads as a condition or sets.
    let is_plain = instr.regs().skip(2).all(|(_, operand)| operand.reg == Reg::None || operand.is_implicit());
    (is_move && is_plain).then_some(Meaning::Copy { source: 1 })
}

fn x86(name: &str, operands: &[Operand]) -> Option<Meaning> {
    let stored = |bits| match operands {
        [Operand::Stack(_), Operand::Imm(1), index, Operand::Imm(0), _, value, ..] if index.reg()?.reg == Reg::None => {
            Some(Meaning::Constant { value: *value, stored_bits: Some(bits) })
        }
        _ => None,
    };
    let value = match name {
        "MOV8mi" => return stored(8),
        "MOV16mi" => return stored(16),
        "MOV32mi" => return stored(32),
        "MOV64mi32" => return stored(64),
        "MOV8ri" | "MOV16ri" | "MOV32ri" | "MOV64ri32" => *operands.get(1)?,
        "MOV32r1" => Operand::Imm(1),
        "MOV32r_1" | "V_SETALLONES" | "AVX1_SETALLONES" | "AVX2_SETALLONES" => Operand::Imm(-1),
        "MOV32r0" | "V_SET0" | "AVX_SET0" | "MMX_SET0" => Operand::Imm(0),
        _ if name.starts_with("AVX512_") && name.ends_with("_SETALLONES") => Operand::Imm(-1),
        _ if name.starts_with("AVX512_") && name.ends_with("_SET0") => Operand::Imm(0),
        _ if name.trim_start_matches("AVX512_").starts_with("FsFLD0") => Operand::Imm(0),
        _ => return None,
    };
    Some(Meaning::Constant { value, stored_bits: None })
}

fn riscv(target: &Target, name: &str, operands: &[Operand]) -> Option<Meaning> {
    let immediate = operands.get(2).and_then(Operand::imm);
    let is_zero = |index| is_reg_named(target, operands.get(index), "x0");
    let register = |index: usize| operands.get(index)?.reg().map(|operand| (operand.reg, operand.sub));
    let copy_of = |source| Some(Meaning::Copy { source });
    let (bits, is_signed, is_load) = match (name, immediate) {
        ("ADDI", Some(0)) => return copy_of(1),
        ("ADD" | "OR" | "XOR" | "SUB", _) if is_zero(2) => return copy_of(1),
        ("ADD" | "OR" | "XOR", _) if is_zero(1) => return copy_of(2),
        _ if name.starts_with("SH") && name.trim_end_matches("_UW").ends_with("ADD") && is_zero(1) => {
            return copy_of(2);
        }
        _ if name.starts_with("FSGNJ_") && register(1) == register(2) => return copy_of(1),
        ("ADDIW", Some(0)) => (32, true, false),
        ("ADD_UW", _) if is_zero(2) => (32, false, false),
        ("SEXT_H", _) => (16, true, false),
        ("ZEXT_H_RV32" | "ZEXT_H_RV64", _) => (16, false, false),
        ("SEXT_B", _) => (8, true, false),
        ("ANDI", Some(255)) => (8, false, false),
        ("PseudoVMV_X_S", Some(width @ 3..=5)) => (1 << width, true, false),
        ("PseudoVMV_X_S", Some(6)) if target.name() == "riscv64" => (64, true, false),
        ("PseudoVFMV_FPR16_S", _) => (16, false, false),
        ("PseudoVFMV_FPR32_S", _) => (32, false, false),
        ("PseudoVFMV_FPR64_S", _) => (64, false, false),
        ("LW", Some(0)) => (32, true, true),
        ("LWU", Some(0)) => (32, false, true),
        ("LH", Some(0)) => (16, true, true),
        ("LHU", Some(0)) => (16, false, true),
        ("LB", Some(0)) => (8, true, true),
        ("LBU", Some(0)) => (8, false, true),
        _ => return None,
    };
    Some(Meaning::Extension { bits, is_signed, is_load })
}

/// Whether `folded` compares memory with 0 as `opcode` tests a register against itself.
pub fn is_self_test_folded(target: &Target, opcode: Opcode, folded: &Instr) -> bool {
    let width = target.opcode_name(opcode).strip_circumfix("TEST", "rr");
    let compared = target.opcode_name(folded.opcode).strip_prefix("CMP").and_then(|name| name.split_once("mi"));
    width.is_some() && width == compared.map(|(width, _)| width) && folded.operands.get(5) == Some(&Operand::Imm(0))
}

/// For a load that fills a vector with copies of one element, the size of that.
pub fn element_bits(target: &Target, load: Opcode) -> Option<u8> {
    let (_, element) = target.opcode_name(load).strip_suffix("rm")?.split_once("BROADCAST")?;
    let sizes = [("B", 8), ("W", 16), ("D", 32), ("SS", 32), ("Q", 64), ("SD", 64), ("", 128)];
    sizes.into_iter().find(|(name, _)| element.starts_with(name)).map(|(_, bits)| bits)
}

/// The bits that `old` reads of its second source, if `folded` does the same with just those in memory.
pub fn narrowed_source(target: &Target, old: &Instr, folded: &Instr) -> Option<Range<u32>> {
    let [from, to] = [old, folded].map(|instr| target.opcode_name(instr.opcode).trim_start_matches('V'));
    match (from, to) {
        ("MOVHLPSrr", "MOVLPSrm") | ("MOVHLPSZrr", "MOVLPSZ128rm") => Some(64..128),
        ("UNPCKLPDrr", "MOVHPDrm") => Some(0..64),
        ("INSERTPSrri", "INSERTPSrmi") | ("INSERTPSZrri", "INSERTPSZrmi") => {
            // The top two bits of the selector choose the element, and mean nothing to the memory form.
            let selector = old.operands.get(3)?.imm()? as u8;
            let start = u32::from(selector / 64) * 32;
            (folded.operands.get(7)?.imm()? as u8 % 64 == selector % 64).then_some(start..start + 32)
        }
        _ => None,
    }
}
