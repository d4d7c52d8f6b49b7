//! What allocation asks of x86.

use std::iter::successors;

use smallvec::SmallVec;

use super::{X86, fold};
use crate::analysis::operands::PhysAccess;
use crate::mir::{Block, Function, Inst, Instr, Operand, Place, Reg, StackSlot};
use crate::rules::lowering::build;
use crate::rules::{AllocationRules, FoldResult, is_constant_reg, is_plainly_rematerializable, retarget};
use crate::target::{OpcodeFlags, PhysReg, RegClass, SubReg};

/// How many instructions are searched, each way, for proof that the flags are dead.
const NEIGHBORHOOD: usize = 10;

impl AllocationRules for X86 {
    fn move_source(&self, function: &Function, inst: Inst) -> Option<usize> {
        // A move into an `undef` part is there to clear the rest of the register.
        let extends = || function[inst].reg_at(0).is_some_and(|def| def.is_undef() && def.sub.is_some());
        (function.info(inst).has(OpcodeFlags::MOVE_REG) && !extends()).then_some(1)
    }

    fn can_recompute(&self, function: &Function, inst: Inst) -> bool {
        let is_absent = |operand: &Operand| operand.reg().is_some_and(|operand| operand.reg == Reg::None);
        let makes_constant = function.info(inst).operands.len() <= 2;
        let makes_fixed_address = match &function[inst].operands[..] {
            [_, base, _, index, ..] if matches!(function.opcode_name(&function[inst]), "LEA32r" | "LEA64r") => {
                is_absent(index) && (base.reg().is_none() || is_absent(base))
            }
            _ => false,
        };
        makes_constant || makes_fixed_address || is_plainly_rematerializable(self, function, inst)
    }

    fn is_constant_reg(&self, function: &Function, reg: PhysReg) -> bool {
        function.target.reg_name(reg) == "rip" || is_constant_reg(function, reg)
    }

    fn rematerialize(&self, function: &Function, def: Inst, place: Place, destination: Reg, sub: SubReg) -> Instr {
        let instr = &function[def];
        let value = match function.opcode_name(instr) {
            "MOV32r0" => Some(0),
            "MOV32r1" => Some(1),
            "MOV32r_1" => Some(-1),
            _ => None,
        };
        let keeping_flags = value
            .filter(|_| !are_flags_dead(function, place))
            .and_then(|value| build(function, "MOV32ri", [instr.operands[0], Operand::Imm(value)]))
            .map(|plain| plain.with_debug_location(instr.debug_location));
        retarget(function, keeping_flags.unwrap_or_else(|| instr.clone()), destination, sub)
    }

    fn slot_address(&self, slot: StackSlot) -> Option<SmallVec<Operand, 5>> {
        Some(fold::address(Operand::Stack(slot)).into())
    }

    fn fold_slot(&self, function: &Function, inst: Inst, operands: &[usize], slot: StackSlot) -> FoldResult {
        fold::fold_slot(function, &function[inst], operands, slot)
    }

    fn fold_address(&self, function: &Function, inst: Inst, operands: &[usize], load: Inst) -> FoldResult {
        fold::fold_load(function, &function[inst], operands, load)
    }

    fn class_filters(&self) -> &'static [&'static str] {
        &["tile"]
    }

    fn class_filter(&self, function: &Function, name: &str, class: RegClass) -> Option<bool> {
        (name == "tile").then(|| function.target.class_name(class) == "tile")
    }
}

/// Whether the code near a place proves that nothing there needs `$eflags`.
fn are_flags_dead(function: &Function, place: Place) -> bool {
    let Some(flags) = function.target.reg_by_name("eflags") else { return false };
    let is_live_into = |block: Block| function[block].live_ins.iter().any(|&(reg, _)| reg == flags);
    let counts = |&inst: &Inst| !function[inst].is_debug() && !function[inst].is_bundled_with_previous();
    let access = |inst| PhysAccess::of(function, inst, flags);

    let mut below = successors(place.before, |&inst| function.next(inst)).filter(counts);
    for access in below.by_ref().take(NEIGHBORHOOD).map(access) {
        if access.read || access.fully_defined || access.clobbered {
            return !access.read;
        }
    }
    if below.next().is_none() {
        return !function[place.block].successors.iter().copied().any(is_live_into);
    }
    let mut above = successors(function.above(place), |&inst| function.previous(inst)).filter(counts);
    for access in above.by_ref().take(NEIGHBORHOOD).map(access) {
        if access.defined || access.clobbered || access.read {
            return access.dead || (!access.defined && (access.killed || access.clobbered));
        }
    }
    above.next().is_none() && !is_live_into(place.block)
}
