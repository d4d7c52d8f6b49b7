//! Instructions and their operands as MIR text.

use fixedbitset::FixedBitSet;

use super::Printer;
use crate::mir::{Instr, InstrFlags, Mask, Operand, Reg, RegFlags, RegKind, RegOperand, Verbatim, VirtReg};
use crate::target::{Opcode, PhysReg};

/// The flags that are written as a word of their own, in the order that llc writes them.
const REG_FLAG_WORDS: [(RegFlags, &str); 6] = [
    (RegFlags::INTERNAL, "internal"),
    (RegFlags::DEAD, "dead"),
    (RegFlags::KILL, "killed"),
    (RegFlags::UNDEF, "undef"),
    (RegFlags::EARLY_CLOBBER, "early-clobber"),
    (RegFlags::RENAMABLE, "renamable"),
];

impl Printer<'_> {
    /// A class follows each register left of the `=`, and the registers of `annotated` anywhere.
    pub(super) fn instr(&mut self, instr: &Instr, annotated: &FixedBitSet) {
        let is_result = |operand: &&Operand| match operand {
            Operand::Reg(operand) => operand.is_def() && !operand.is_implicit(),
            _ => matches!(operand, Operand::Verbatim(Verbatim::UnknownResult, _)),
        };
        let results = instr.operands.iter().take_while(is_result).count();
        for (index, operand) in instr.operands[..results].iter().enumerate() {
            self.push(if index == 0 { "" } else { ", " });
            match *operand {
                Operand::Reg(operand) => _ = self.reg_operand(operand, true),
                _ => self.operand(instr, index),
            }
        }
        self.push(if results == 0 { "" } else { " = " });
        self.instr_flags(instr);
        self.push(self.function.opcode_name(instr));

        let spells_ties = self.has_unusual_ties(instr);
        let mut separator = " ";
        for (index, operand) in instr.operands.iter().enumerate().skip(results) {
            self.push(std::mem::replace(&mut separator, ", "));
            let Operand::Reg(operand) = *operand else {
                self.operand(instr, index);
                continue;
            };
            self.push(match (operand.is_implicit(), operand.is_def()) {
                (true, true) => "implicit-def ",
                (true, false) => "implicit ",
                (false, true) => "def ",
                (false, false) => "",
            });
            self.reg_name(operand, operand.virt().is_some_and(|reg| annotated.contains(reg.as_u32() as usize)));
            match operand.tied_to() {
                Some(def) if spells_ties && operand.is_use() => self.push("(tied-def ").number(def).push(")"),
                _ => self.low_level_type(operand),
            };
        }

        if !instr.carried_attachments.is_empty() {
            self.push(std::mem::replace(&mut separator, ", ")).text(instr.carried_attachments);
        }
        if instr.debug_number != 0 {
            self.push(std::mem::replace(&mut separator, ", ")).push("debug-instr-number ").number(instr.debug_number);
        }
        if !instr.debug_location.is_empty() {
            self.push(separator).push("debug-location ").text(instr.debug_location);
        }
        for (index, access) in instr.memory.iter().enumerate() {
            self.push(if index == 0 { " :: " } else { ", " }).text(access.text);
        }
    }

    fn instr_flags(&mut self, instr: &Instr) {
        if instr.flags.contains(InstrFlags::FRAME_SETUP) {
            self.push("frame-setup ");
        }
        if instr.flags.contains(InstrFlags::FRAME_DESTROY) {
            self.push("frame-destroy ");
        }
        // The carried words may hold `nofpexcept`, which keeps its place among them.
        let mut owes_no_fp_except = instr.flags.contains(InstrFlags::NO_FP_EXCEPT);
        for word in self.function.texts[instr.carried_flags].split_ascii_whitespace() {
            if !word.starts_with("frame-") && (word != "nofpexcept" || std::mem::take(&mut owes_no_fp_except)) {
                self.push(word).push(" ");
            }
        }
        if owes_no_fp_except {
            self.push("nofpexcept ");
        }
    }

    /// Whether the ties are not just those that the opcode implies.
    fn has_unusual_ties(&self, instr: &Instr) -> bool {
        let info = self.function.target.opcode(instr.opcode);
        let implied = |index: usize| info.operands.get(index).and_then(|operand| operand.tied_to).map(usize::from);
        instr.opcode == Opcode::STATEPOINT
            || instr.regs().any(|(index, operand)| operand.is_use() && operand.tied_to() != implied(index))
    }

    fn reg_operand(&mut self, operand: RegOperand, with_class: bool) -> &mut Self {
        self.reg_name(operand, with_class);
        self.low_level_type(operand)
    }

    fn reg_name(&mut self, mut operand: RegOperand, with_class: bool) {
        if operand.phys().is_none() {
            operand.flags.remove(RegFlags::RENAMABLE);
        }
        for (flag, word) in REG_FLAG_WORDS {
            if operand.flags.contains(flag) {
                self.push(word).push(" ");
            }
        }
        self.reg(operand.reg);
        if operand.sub.is_some() {
            let name = self.function.target.sub_reg_name(operand.sub);
            self.push(".").push(name);
        }
        if let Reg::Virt(reg) = operand.reg
            && with_class
            && self.function[reg].kind != RegKind::UNSTATED
        {
            self.push(":").kind(reg);
        }
    }

    pub(super) fn kind(&mut self, reg: VirtReg) -> &mut Self {
        match self.function[reg].kind {
            RegKind::Class(class) => self.push(self.function.target.class_name(class)),
            RegKind::Generic { bank: name } | RegKind::Unknown(name) if name.is_empty() => self.push("_"),
            RegKind::Generic { bank: name } | RegKind::Unknown(name) => self.text(name),
        }
    }

    fn low_level_type(&mut self, operand: RegOperand) -> &mut Self {
        if let Reg::Virt(reg) = operand.reg
            && let low_level_type = self.function[reg].low_level_type
            && !low_level_type.is_empty()
            && !operand.flags.contains(RegFlags::TYPE_OMITTED)
        {
            self.push("(").text(low_level_type).push(")");
        }
        self
    }

    /// An operand, as the file spells its like.
    fn operand(&mut self, instr: &Instr, index: usize) {
        let operand = instr.operands[index];
        match operand.imm().and_then(|value| self.function.document.spellings.get(&(instr.opcode, index, value))) {
            Some(&spelling) => _ = self.text(spelling),
            None => self.bare_operand(operand),
        }
    }

    pub(super) fn bare_operand(&mut self, operand: Operand) {
        let target = self.function.target;
        match operand {
            Operand::Reg(operand) => self.reg_operand(operand, false),
            Operand::Imm(value) => self.number(value),
            Operand::SubRegIndex(index) => self.push("%subreg.").push(target.sub_reg_name(index)),
            Operand::Block(block) => self.block_reference(block),
            Operand::Stack(slot) => self.stack_slot(slot),
            Operand::JumpTable(index) => self.push("%jump-table.").number(index),
            Operand::Mask(Mask::Named(mask)) => self.push(target.mask_name(mask)),
            Operand::Mask(Mask::Custom(index)) => {
                self.push("CustomRegMask(");
                for (position, reg) in self.function.custom_masks[index as usize].ones().enumerate() {
                    self.push(if position == 0 { "" } else { "," }).reg(PhysReg(reg as u16).into());
                }
                self.push(")")
            }
            Operand::Verbatim(_, text) => self.text(text),
        };
    }
}
