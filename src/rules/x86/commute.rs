//! Swapping the sources of x86 instructions, with the change of immediate or opcode that some need.

use crate::mir::{Function, Instr, Operand};
use crate::rules::lowering::{commute_as_described, renamed, renamed_opposite, swapped};
use crate::target::OpcodeFlags;

pub fn commute(function: &Function, instr: &Instr, a: usize, b: usize) -> Option<Instr> {
    let (name, info) = (function.opcode_name(instr), function.target.opcode(instr.opcode));
    if !info.has(OpcodeFlags::COMMUTABLE) || (a.min(b), a.max(b)) != (1, 2) {
        return commute_as_described(function, instr, a, b);
    }
    let immediate = || instr.operands.get(3)?.imm();
    let with_immediate = |mut instr: Instr, value: i64| {
        let is_there = instr.operands.get(3).is_some_and(|operand| operand.imm().is_some());
        instr.operands.splice(3..3 + usize::from(is_there), [Operand::Imm(value)]);
        Some(instr)
    };
    let swapped = swapped(instr, a, b)?;
    let has = |feature| function.subtarget.has_feature(feature);
    let vex = if name.starts_with('V') { "V" } else { "" };
    match name.trim_start_matches('V').trim_end_matches("_ND") {
        "CMOV16rr" | "CMOV32rr" | "CMOV64rr" => with_immediate(swapped, immediate()? ^ 1),
        "SHLD16rri8" | "SHLD32rri8" | "SHLD64rri8" | "SHRD16rri8" | "SHRD32rri8" | "SHRD64rri8" => {
            let opposite = format!("SH{}{}", if name.starts_with("SHL") { 'R' } else { 'L' }, &name[3..]);
            let amount = immediate().filter(|&amount| amount != 0)?;
            with_immediate(renamed(function, &swapped, &opposite)?, name[4..6].parse::<i64>().ok()? - amount)
        }
        "BLENDPDrri" => with_immediate(swapped, !immediate()? & 3),
        "BLENDPSrri" | "BLENDPDYrri" | "PBLENDDrri" => with_immediate(swapped, !immediate()? & 15),
        "PBLENDWrri" | "BLENDPSYrri" | "PBLENDWYrri" | "PBLENDDYrri" => {
            with_immediate(swapped, (!immediate()? as i8).into())
        }
        // Only equality, inequality and the tests for order are symmetric.
        "CMPPSrri" | "CMPPDrri" | "CMPSSrri" | "CMPSDrri" | "CMPPSYrri" | "CMPPDYrri" => {
            matches!(immediate()? & 3, 0 | 3).then_some(swapped)
        }
        "PCLMULQDQrri" => with_immediate(swapped, (immediate()? & 1) << 4 | (immediate()? >> 4 & 1)),
        "MOVSSrr" if has("sse4.1") => with_immediate(renamed(function, &swapped, &format!("{vex}BLENDPSrri"))?, 14),
        "MOVSDrr" if has("sse4.1") => with_immediate(renamed(function, &swapped, &format!("{vex}BLENDPDrri"))?, 2),
        "MOVSDrr" => with_immediate(renamed(function, &swapped, "SHUFPDrri")?, 2),
        "SHUFPDrri" if vex.is_empty() && immediate() == Some(2) => {
            let mut moved = renamed(function, &swapped, "MOVSDrr")?;
            moved.remove_operand(3);
            Some(moved)
        }
        "MOVHLPSrr" | "UNPCKHPDrr" if vex.is_empty() && has("sse2") => {
            renamed_opposite(function, &swapped, &[["MOVHLPSrr", "UNPCKHPDrr"]])
        }
        "MOVSSrr" | "SHUFPDrri" => None,
        _ => commute_as_described(function, instr, a, b),
    }
}
