//! The rules of AMDGPU, where the mask of active lanes, `$exec`, is part of control flow.

use super::branches::plain_branches;
use super::lowering::{build, renamed_opposite};
use super::{AllocationRules, Branches, Declined, FoldResult, LoweringRules, is_plainly_rematerializable};
use crate::mir::{Block, Function, Inst, Instr, Operand, Place, Reg, RegOperand, StackSlot, VirtReg};
use crate::target::{Opcode, OpcodeFlags, RegClass};

pub struct Amdgpu;

/// Bits of an opcode's own flags.
const SCALAR_ALU: u64 = 1 << 0;
const VECTOR_ALU: u64 = 1 << 1;
/// The encodings VOP1, VOP2, VOP3 and SDWA.
const PLAIN_VECTOR: u64 = 1 << 7 | 1 << 8 | 1 << 10 | 1 << 14;
const SCALAR_MEMORY: u64 = 1 << 19;

/// Bits of a class's own flags.
const HAS_VECTOR_REGS: u64 = 1 << 2 | 1 << 3;
const HAS_SCALAR_REGS: u64 = 1 << 4;

const OPPOSITE_BRANCHES: &[[&str; 2]] = &[
    ["S_CBRANCH_SCC0", "S_CBRANCH_SCC1"],
    ["S_CBRANCH_VCCZ", "S_CBRANCH_VCCNZ"],
    ["S_CBRANCH_EXECZ", "S_CBRANCH_EXECNZ"],
];

impl LoweringRules for Amdgpu {
    fn jump(&self, function: &Function, to: Block) -> Option<Instr> {
        build(function, "S_BRANCH", [Operand::Block(to)])
    }

    /// The structured branches, such as `SI_LOOP`, also change the mask, and must stay as they are.
    fn branches(&self, function: &Function, block: Block) -> Option<Branches> {
        plain_branches(function, block, |name| name.starts_with("S_CBRANCH_"))
    }

    fn reverse(&self, function: &Function, condition: &Instr) -> Option<Instr> {
        renamed_opposite(function, condition, OPPOSITE_BRANCHES)
    }

    /// The copy goes below the code that restores the mask, unless that code reads it. As in LLVM, the
    /// last PHI of a block without such code is copied only just before its first reader.
    fn phi_result_place(&self, function: &Function, top: Place, result: VirtReg) -> Place {
        let is_last = function.insts(top.block).nth(1) == top.before;
        let mut searched = function.insts(top.block).take_while(|&inst| is_last || Some(inst) != top.before);
        let reads = |instr: &Instr| !instr.is_phi() && !instr.is_debug() && instr.reads_writes(result).0;
        searched.find(|&inst| reads(&function[inst])).map_or(top, |inst| function.before(inst))
    }

    /// A mask that a terminator saves can only be copied by another terminator.
    fn phi_input_copy(&self, function: &Function, usual: Place, input: VirtReg) -> (Place, Opcode) {
        let saver = usual.before.filter(|&inst| {
            matches!(function.opcode_name(&function[inst]), "SI_IF" | "SI_ELSE" | "SI_IF_BREAK")
                && function[inst].reads_writes(input).1
        });
        let is_wide = function.target.class(function.class(input)).bits == 64;
        let mover = function.target.opcode_by_name(if is_wide { "S_MOV_B64_term" } else { "S_MOV_B32_term" });
        saver.map(|inst| function.after(inst)).zip(mover).unwrap_or((usual, Opcode::COPY))
    }
}

impl AllocationRules for Amdgpu {
    fn move_source(&self, function: &Function, inst: Inst) -> Option<usize> {
        (function.opcode_name(&function[inst]) == "WWM_COPY").then_some(1)
    }

    /// Arithmetic may move although it reads the mask and the floating-point mode.
    fn can_recompute(&self, function: &Function, inst: Inst) -> bool {
        let (instr, info) = (&function[inst], function.info(inst));
        let is_pure = info.ts_flags & (SCALAR_ALU | PLAIN_VECTOR) != 0
            || (info.ts_flags & SCALAR_MEMORY != 0 && function.is_invariant_load(inst));
        let implicit = || instr.regs().filter(|(_, operand)| operand.is_implicit());
        let has_usual_operands =
            implicit().count() == info.implicit_uses.len() && implicit().all(|(_, operand)| operand.is_use());
        (is_pure && has_usual_operands && !function.may_raise_fp_exception(inst))
            || is_plainly_rematerializable(self, function, inst)
    }

    fn is_ignorable_use(&self, function: &Function, inst: Inst, operand: usize) -> bool {
        let (instr, info) = (&function[inst], function.info(inst));
        let sees_other_lanes = info.has(OpcodeFlags::COMPARE) || function.opcode_name(instr) == "V_READFIRSTLANE_B32";
        instr.reg_at(operand).is_some_and(|operand| operand.is_implicit() && is_mask(function, operand))
            && info.ts_flags & VECTOR_ALU != 0
            && !sees_other_lanes
    }

    /// A copy never folds into a spill of `$m0` or the mask, so the value is kept out of their classes.
    fn fold_slot(&self, function: &Function, inst: Inst, _: &[usize], _: StackSlot) -> FoldResult {
        Err(Declined { narrowing: spillable_side(function, &function[inst]), ..Declined::NO_MEMORY_FORM })
    }

    fn has_block_prologues(&self) -> bool {
        true
    }

    /// Vector code must come after the mask is restored, and after the reloads that restoring needs.
    fn is_block_prologue(&self, function: &Function, inst: Inst, reg: Option<VirtReg>) -> bool {
        if reg.is_some_and(|reg| is_scalar(function, function.class(reg))) {
            return false;
        }
        let instr = &function[inst];
        let name = function.opcode_name(instr);
        let sets_mask = instr.regs().any(|(_, operand)| operand.is_def() && is_mask(function, operand));
        let defines_whole_wave = || instr.reg(0).virt().is_some_and(|reg| is_whole_wave(function, reg));
        ["SI_SPILL_S", "SI_SPILL_WWM_", "SI_RESTORE_S32_FROM_VGPR"].iter().any(|spill| name.starts_with(spill))
            || (instr.opcode == Opcode::IMPLICIT_DEF && defines_whole_wave())
            || (sets_mask && !instr.is_copy() && !function.is_terminator(inst))
    }

    fn split_copy_opcode(&self, function: &Function, reg: VirtReg) -> Opcode {
        let whole_wave = is_whole_wave(function, reg).then(|| function.target.opcode_by_name("WWM_COPY"));
        whole_wave.flatten().unwrap_or(Opcode::COPY)
    }

    fn class_filters(&self) -> &'static [&'static str] {
        &["sgpr", "vgpr"]
    }

    fn class_filter(&self, function: &Function, name: &str, class: RegClass) -> Option<bool> {
        match name {
            "sgpr" => Some(is_scalar(function, class)),
            "vgpr" => Some(!is_scalar(function, class)),
            _ => None,
        }
    }
}

fn is_scalar(function: &Function, class: RegClass) -> bool {
    function.target.class(class).ts_flags & (HAS_SCALAR_REGS | HAS_VECTOR_REGS) == HAS_SCALAR_REGS
}

fn is_mask(function: &Function, operand: RegOperand) -> bool {
    operand.phys().is_some_and(|reg| function.target.reg_name(reg).starts_with("exec"))
}

/// Whether the register's inactive lanes hold values too.
fn is_whole_wave(function: &Function, reg: VirtReg) -> bool {
    function.texts[function.virt_regs[reg].carried].contains("WWM_REG")
}

/// The virtual side of a copy to or from a physical register, and the class that it can be spilled in.
fn spillable_side(function: &Function, instr: &Instr) -> Option<(VirtReg, RegClass)> {
    let target = function.target;
    let ((Reg::Virt(reg), Reg::Phys(_)) | (Reg::Phys(_), Reg::Virt(reg))) =
        instr.is_full_copy().then(|| (instr.reg(0).reg, instr.reg(1).reg))?
    else {
        return None;
    };
    [["sreg_32", "sreg_32_xm0_xexec"], ["sreg_64", "sreg_64_xexec"]].into_iter().find_map(|names| {
        let [wide, narrow] = names.map(|name| target.class_by_name(name));
        let class = function.class(reg);
        Some((
            reg,
            target
                .common_sub_class(class, narrow?)
                .filter(|_| wide.is_some_and(|wide| target.has_sub_class_eq(wide, class)))?,
        ))
    })
}
