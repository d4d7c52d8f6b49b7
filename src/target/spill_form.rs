//! The instruction that stores a register to a stack slot or loads it, as a template.

use serde::{Deserialize, Serialize};

use super::description::Counts;
use super::{Opcode, PhysReg, RegClass, SubReg};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct SpillForm {
    pub opcode: Opcode,
    /// Every operand in order, implicit ones too.
    pub operands: Vec<FormOperand>,
    /// The class that a virtual register must be narrowed to, if its own is too wide.
    pub narrowed_class: Option<RegClass>,
    /// The slot's `stack-id` as MIR spells it, unless that is `default`.
    pub stack_id: Option<String>,
    /// Whether the size of the access is a multiple of `vscale`.
    pub scalable: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum FormOperand {
    /// The register that is spilled or reloaded.
    Value(SubReg, FormReg),
    /// The stack slot.
    Slot,
    Imm(i64),
    Phys(PhysReg, FormReg),
    /// `$noreg`.
    NoReg,
}

/// The flags of a register operand.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct FormReg {
    pub is_def: bool,
    pub is_implicit: bool,
    pub is_undef: bool,
    pub is_dead: bool,
}

impl SpillForm {
    pub(super) fn is_consistent(&self, counts: &Counts) -> bool {
        let operand_fits = |operand: &FormOperand| match *operand {
            FormOperand::Value(index, _) => counts.has_sub_reg(index),
            FormOperand::Phys(reg, _) => counts.has_reg(reg),
            _ => true,
        };
        counts.has_opcode(self.opcode)
            && self.narrowed_class.is_none_or(|class| counts.has_class(class))
            && self.operands.iter().all(operand_fits)
    }
}
