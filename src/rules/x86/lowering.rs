//! What lowering asks of x86.

use super::{X86, commute, three_address};
use crate::analysis::UseLists;
use crate::mir::{Block, Function, Inst, Instr, Operand, Reg, RegFlags, RegOperand};
use crate::rules::lowering::{aimed_at, build, combined_branches, terminators};
use crate::rules::{Branches, LoweringRules, Replacement};

const EQUAL: i64 = 4;
const NOT_EQUAL: i64 = 5;
const PARITY: i64 = 10;
const NO_PARITY: i64 = 11;
/// The two outcomes of testing floating-point numbers for equality, which take two branches each.
/// Like the real codes, they differ in the lowest bit.
const NOT_EQUAL_OR_PARITY: i64 = 16;
const EQUAL_AND_NO_PARITY: i64 = 17;

/// Base, scale, index, displacement and segment.
const ADDRESS_OPERANDS: usize = 5;

impl LoweringRules for X86 {
    fn jump(&self, function: &Function, to: Block) -> Option<Instr> {
        build(function, "JMP_1", [Operand::Block(to)])
    }

    fn branches(&self, function: &Function, block: Block) -> Option<Branches> {
        let branches = combined_branches(function, block, |(first, first_target), (second, target)| {
            let code = match (code(&first)?, code(&second)?, first_target == target) {
                (NOT_EQUAL, PARITY, true) | (PARITY, NOT_EQUAL, true) => NOT_EQUAL_OR_PARITY,
                (NOT_EQUAL, NO_PARITY, false) | (PARITY, EQUAL, false) if function[block].successors.len() == 2 => {
                    EQUAL_AND_NO_PARITY
                }
                _ => return None,
            };
            Some((with_code(&second, code), target))
        })?;
        branches.conditional.iter().all(|(branch, _)| function.opcode_name(branch) == "JCC_1").then_some(branches)
    }

    fn branch(&self, _: &Function, condition: &Instr, taken: Block, not_taken: Block) -> Vec<Instr> {
        let (first_target, second) = match code(condition) {
            Some(NOT_EQUAL_OR_PARITY) => (taken, PARITY),
            Some(EQUAL_AND_NO_PARITY) => (not_taken, NO_PARITY),
            _ => return vec![aimed_at(condition, taken)],
        };
        let mut first = aimed_at(&with_code(condition, NOT_EQUAL), first_target);
        first.operands.iter_mut().filter_map(Operand::reg_mut).for_each(|flags| flags.flags.remove(RegFlags::KILL));
        vec![first, aimed_at(&with_code(condition, second), taken)]
    }

    fn reverse(&self, _: &Function, condition: &Instr) -> Option<Instr> {
        Some(with_code(condition, code(condition)? ^ 1))
    }

    fn jump_table(&self, function: &Function, uses: &UseLists, block: Block) -> Option<u32> {
        let table = |instr: &Instr| {
            instr.operands.iter().find_map(|it| if let Operand::JumpTable(table) = it { Some(*table) } else { None })
        };
        let def = |instr: &Instr, index: usize, names: &[&str]| {
            let def = &function[uses.unique_def(instr.operands.get(index)?.virt()?)?];
            names.contains(&function.opcode_name(def)).then_some(def)
        };
        let jump = &function[terminators(function, block).next()?];
        match function.opcode_name(jump).trim_end_matches("_NT") {
            "JMP64m" | "JMP32m" => table(jump),
            // Position-independent code adds the table's address to the entry.
            "JMP64r" | "JMP32r" => {
                let sum = def(jump, 0, &["ADD64rr", "ADD32rr"])?;
                [1, 2].into_iter().find_map(|index| table(def(sum, index, &["LEA64r", "LEA32r"])?))
            }
            _ => None,
        }
    }

    fn commute(&self, function: &Function, instr: &Instr, a: usize, b: usize) -> Option<Instr> {
        commute::commute(function, instr, a, b)
    }

    /// A plain LEA whose result is added, and not overwritten, can later be merged with that addition.
    fn prefers_commuted(&self, function: &Function, uses: &UseLists, inst: Inst) -> Option<bool> {
        let is_from_plain_lea = |index: usize| {
            function[inst].operands[index].virt().and_then(|reg| uses.unique_def(reg)).is_some_and(|def| {
                matches!(function.opcode_name(&function[def]), "LEA32r" | "LEA64r" | "LEA64_32r")
                    && function.block_of(def) == function.block_of(inst)
                    && matches!(function[def].operands[..], [_, _, Operand::Imm(..=1), _, Operand::Imm(0), Operand::Reg(segment)]
                        if segment.reg == Reg::None)
            })
        };
        let is_addition = matches!(function.opcode_name(&function[inst]), "ADD32rr" | "ADD64rr");
        [1, 2].into_iter().find(|&index| is_addition && is_from_plain_lea(index)).map(|index| index == 1)
    }

    fn three_address(&self, function: &Function, inst: Inst) -> Option<Replacement> {
        three_address::convert(function, &function[inst])
    }

    fn unfold_load(&self, function: &Function, inst: Inst) -> Option<Replacement> {
        let (target, instr) = (function.target, &function[inst]);
        let fold = target.unfold(instr.opcode).filter(|fold| fold.loads && !fold.stores)?;
        let (index, info) = (usize::from(fold.operand?), target.opcode(fold.register_opcode));
        let class = target.allocatable_class(info.operand_class(index).filter(|_| info.def_count == 1)?)?;
        let mut replacement = Replacement::default();
        let loaded = replacement.new_reg(function, class);

        let mut rest = Instr::new(fold.register_opcode, instr.operands.iter().copied());
        let mut address = instr.operands.get(index..index + ADDRESS_OPERANDS)?.to_vec();
        (1..ADDRESS_OPERANDS).for_each(|_| rest.remove_operand(index));
        rest.operands[index] = RegOperand::new(loaded, RegFlags::KILL).into();
        for part in address.iter_mut().filter_map(Operand::reg_mut).filter(|part| part.is_kill()) {
            // A register that the rest reads too ends there.
            if let Some(later) = rest.operands.iter_mut().filter_map(Operand::reg_mut).find(|it| it.reg == part.reg) {
                part.flags.remove(RegFlags::KILL);
                later.flags.insert(RegFlags::KILL);
            }
        }

        let mut name = target.opcode_name(function.subtarget.reload_form(class)?.opcode).to_owned();
        if !is_aligned(function, instr, target.class(class).spill_size.max(16)) {
            name = name.replace("MOVAPS", "MOVUPS");
        }
        let mut load = build(function, &name, [RegOperand::def(loaded).into()].into_iter().chain(address))?;
        load.memory = instr.memory.clone();
        replacement.instrs = vec![load, rest];
        Some(replacement)
    }
}

fn code(branch: &Instr) -> Option<i64> {
    branch.operands.get(1)?.imm()
}

fn with_code(branch: &Instr, code: i64) -> Instr {
    let mut branch = branch.clone();
    branch.operands[1] = Operand::Imm(code);
    branch
}

fn is_aligned(function: &Function, instr: &Instr, bytes: u32) -> bool {
    instr.memory.first().and_then(|access| super::fold::alignment(&function.texts[access.text])) >= Some(bytes)
}
