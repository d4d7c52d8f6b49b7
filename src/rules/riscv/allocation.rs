//! What allocation asks of RISC-V.

use std::iter::successors;

use smallvec::SmallVec;

use super::RiscV;
use crate::analysis::UseLists;
use crate::mir::{Function, Inst, Instr, Operand, Reg, RegOperand, StackSlot, VirtReg};
use crate::rules::lowering::build;
use crate::rules::{AllocationRules, Declined, FoldResult, Folded, is_plainly_rematerializable};
use crate::target::{OpcodeFlags, PhysReg, RegClass};

/// The bit of a class's own flags that marks vector registers.
const IS_VECTOR_CLASS: u64 = 1;

impl AllocationRules for RiscV {
    fn move_source(&self, function: &Function, inst: Inst) -> Option<usize> {
        let instr = &function[inst];
        let is_zero = |index| is_zero_register(function, instr, index);
        match function.opcode_name(instr) {
            _ if function.info(inst).has(OpcodeFlags::MOVE_REG) => Some(1),
            "ADD" | "OR" | "XOR" if is_zero(1) => Some(2),
            "ADD" | "OR" | "XOR" | "SUB" => is_zero(2).then_some(1),
            "ADDI" => (immediate(instr) == Some(0)).then_some(1),
            "SH1ADD" | "SH2ADD" | "SH3ADD" | "SH1ADD_UW" | "SH2ADD_UW" | "SH3ADD_UW" => is_zero(1).then_some(2),
            name if name.starts_with("FSGNJ_") => (instr.reg_at(1)?.reg == instr.reg_at(2)?.reg).then_some(1),
            _ => None,
        }
    }

    fn can_recompute(&self, function: &Function, inst: Inst) -> bool {
        let instr = &function[inst];
        let splats = ["VMV_V_X", "VMV_V_I", "VMV_S_X", "VFMV_V_F", "VFMV_S_F", "VID_V"];
        match function.opcode_name(instr).strip_prefix("Pseudo") {
            Some(name) if splats.iter().any(|splat| name.starts_with(splat)) => {
                instr.reg_at(1).is_some_and(RegOperand::is_undef)
            }
            _ => is_plainly_rematerializable(self, function, inst),
        }
    }

    fn is_cheap_as_move(&self, function: &Function, inst: Inst) -> bool {
        let instr = &function[inst];
        match function.opcode_name(instr) {
            "ADDI" | "ORI" | "XORI" => is_zero_register(function, instr, 1) || immediate(instr) == Some(0),
            name if name.starts_with("FSGNJ_") => self.move_source(function, inst).is_some(),
            _ => function.info(inst).has(OpcodeFlags::CHEAP_AS_A_MOVE),
        }
    }

    fn fold_slot(&self, function: &Function, inst: Inst, operands: &[usize], slot: StackSlot) -> FoldResult {
        let instr = &function[inst];
        let name = load_for(function, instr).filter(|_| operands == [1]);
        let load =
            name.and_then(|name| build(function, name, [instr.operands[0], Operand::Stack(slot), Operand::Imm(0)]));
        let load = load.ok_or(Declined::because("only copies and extensions have a memory form"))?;
        Ok(Folded::new(load.with_debug_location(instr.debug_location)))
    }

    /// Aims at the compressed instructions, whose destination is also their first source.
    fn target_hints(
        &self,
        function: &Function,
        uses: &UseLists,
        reg: VirtReg,
        order: &[PhysReg],
        resolve: &dyn Fn(Reg) -> Option<PhysReg>,
        hints: &mut SmallVec<PhysReg, 8>,
    ) -> bool {
        let is_compact = |reg: PhysReg| (8..16).contains(&function.target.encoding(reg));
        let mut wanted = SmallVec::<PhysReg, 8>::new();
        for operand in uses.operands(reg).iter().filter(|operand| operand.get(function).sub.is_none()) {
            let (inst, instr) = (operand.inst, &function[operand.inst]);
            let placed = |index| instr.reg_at(index).filter(|other| other.sub.is_none()).and_then(|it| resolve(it.reg));
            // Telling instructions by name costs more than finding that no partner has a register yet.
            if instr.is_copy() || (0..3).all(|index| index == operand.index() || placed(index).is_none()) {
                continue;
            }
            let form = compressed_form(function, instr);
            let mut pair = |source: usize, form: Form| {
                let partner = match operand.index() {
                    0 => source,
                    index if index == source => 0,
                    _ => return,
                };
                let remaining = instr.reg_at(3 - source).filter(|_| form == Form::Compact || partner == 0);
                let fits = |reg: PhysReg| {
                    form == Form::Any
                        || (is_compact(reg) && remaining.is_none_or(|other| resolve(other.reg).is_some_and(is_compact)))
                };
                wanted.extend(placed(partner).filter(|&reg| fits(reg)));
            };
            if let Some(form) = form {
                pair(1, form);
                if function.info(inst).has(OpcodeFlags::COMMUTABLE) {
                    pair(2, form);
                }
            }
            if completes_upper_immediate(function, inst) {
                pair(1, Form::Any);
            }
        }
        wanted.retain(|reg| !hints.contains(reg));
        if !wanted.is_empty() {
            hints.extend(order.iter().copied().filter(|reg| wanted.contains(reg)));
        }
        false
    }

    fn class_filters(&self) -> &'static [&'static str] {
        &["rvv"]
    }

    fn class_filter(&self, function: &Function, name: &str, class: RegClass) -> Option<bool> {
        (name == "rvv").then(|| function.target.class(class).ts_flags & IS_VECTOR_CLASS != 0)
    }
}

/// Which registers a compressed instruction can name.
#[derive(Clone, Copy, PartialEq)]
enum Form {
    Any,
    /// Only x8 to x15.
    Compact,
    /// The same, but the second source is not encoded.
    CompactUnary,
}

fn compressed_form(function: &Function, instr: &Instr) -> Option<Form> {
    let is_small = || immediate(instr).is_some_and(|value| (-32..32).contains(&value));
    let in_zcb = |form| function.subtarget.has_feature("zcb").then_some(form);
    match function.opcode_name(instr) {
        "ADD" | "SLLI" => Some(Form::Any),
        "ADDI" | "ADDIW" if is_small() => Some(Form::Any),
        "AND" | "OR" | "XOR" | "SUB" | "ADDW" | "SUBW" | "SRAI" | "SRLI" => Some(Form::Compact),
        "ANDI" if is_small() => Some(Form::Compact),
        "MUL" | "SEXT_B" | "SEXT_H" | "ZEXT_H_RV32" | "ZEXT_H_RV64" => in_zcb(Form::Compact),
        "ANDI" if immediate(instr) == Some(255) => in_zcb(Form::Compact),
        "XORI" if immediate(instr) == Some(-1) => in_zcb(Form::Compact),
        "ADD_UW" if is_zero_register(function, instr, 2) => in_zcb(Form::CompactUnary),
        _ => None,
    }
}

/// Whether it adds to the result of an upper immediate directly above, a pair that CPUs fuse.
fn completes_upper_immediate(function: &Function, inst: Inst) -> bool {
    let instr = &function[inst];
    let mut above = successors(function.previous(inst), |&inst| function.previous(inst)).map(|inst| &function[inst]);
    matches!(function.opcode_name(instr), "ADDI" | "ADDIW")
        && above.find(|upper| !upper.is_debug()).is_some_and(|upper| {
            matches!(function.opcode_name(upper), "LUI" | "AUIPC")
                && instr.reg_at(1).is_some_and(|input| input.reg == upper.reg(0).reg)
        })
}

/// The load that does to memory what the instruction does to its operand 1.
fn load_for(function: &Function, instr: &Instr) -> Option<&'static str> {
    Some(match (function.opcode_name(instr), immediate(instr)) {
        ("ADDIW", Some(0)) => "LW",
        ("ADD_UW", _) if is_zero_register(function, instr, 2) => "LWU",
        ("ANDI", Some(255)) => "LBU",
        ("SEXT_B", _) | ("PseudoVMV_X_S", Some(3)) => "LB",
        ("SEXT_H", _) | ("PseudoVMV_X_S", Some(4)) => "LH",
        ("ZEXT_H_RV32" | "ZEXT_H_RV64", _) => "LHU",
        ("PseudoVMV_X_S", Some(5)) => "LW",
        ("PseudoVMV_X_S", Some(6)) if function.target.name() == "riscv64" => "LD",
        ("PseudoVFMV_FPR16_S", _) => "FLH",
        ("PseudoVFMV_FPR32_S", _) => "FLW",
        ("PseudoVFMV_FPR64_S", _) => "FLD",
        _ => return None,
    })
}

fn immediate(instr: &Instr) -> Option<i64> {
    instr.operands.get(2)?.imm()
}

fn is_zero_register(function: &Function, instr: &Instr, index: usize) -> bool {
    instr.reg_at(index).and_then(RegOperand::phys).is_some_and(|reg| function.target.reg_name(reg) == "x0")
}
