//! Proposals to let an instruction work on memory in place of a register.

use smallvec::SmallVec;

use super::stack_map::{first_variable_operand, fold_inline_asm, fold_stack_map};
use super::{AllocationRules, SlotUse, reload, spill};
use crate::mir::{Function, Inst, Instr, Reg, StackSlot, VirtReg};
use crate::target::{Opcode, RegClass};

pub type FoldResult = Result<Folded, Declined>;

/// An instruction that accesses memory, and what else must change for it to stand in the code.
#[derive(Clone, Debug)]
pub struct Folded {
    pub instr: Instr,
    pub narrowings: SmallVec<(VirtReg, RegClass), 2>,
    pub slot_use: Option<SlotUse>,
    pub constant: Option<PoolConstant>,
}

impl Folded {
    pub fn new(instr: Instr) -> Self {
        Self { instr, narrowings: SmallVec::new(), slot_use: None, constant: None }
    }
}

/// An entry that the constant pool needs, and the operand that is to name it.
#[derive(Clone, Copy, Debug)]
pub struct PoolConstant {
    pub operand: usize,
    /// As IR writes it.
    pub value: &'static str,
    pub align: u32,
}

/// Why there is no fold, and the traces that the attempt leaves all the same.
#[derive(Clone, Copy, Debug)]
pub struct Declined {
    pub reason: &'static str,
    /// Two operands that were swapped and swapped back, which sends them to the ends of their use lists.
    pub commuted: Option<(usize, usize)>,
    pub narrowing: Option<(VirtReg, RegClass)>,
}

impl Declined {
    pub const NO_MEMORY_FORM: Self = Self::because("the opcode has no form with memory in that operand");
    pub const SEVERAL_OPERANDS: Self = Self::because("the instruction names the register more than once");
    pub const SUB_REGISTER: Self = Self::because("the operand is a sub-register");

    pub const fn because(reason: &'static str) -> Self {
        Self { reason, commuted: None, narrowing: None }
    }
}

/// A form of `inst` in which `slot` stands for the register of `operands`, which are in ascending order.
pub fn fold_stack(function: &Function, inst: Inst, operands: &[usize], slot: StackSlot) -> FoldResult {
    let (rules, instr) = (crate::rules::allocation(function), &function[inst]);
    let proposal = if first_variable_operand(instr).is_some() {
        fold_stack_map(function, inst, operands, slot)
    } else if instr.is_inline_asm() {
        fold_inline_asm(rules, function, inst, operands, slot)
    } else {
        rules.fold_slot(function, inst, operands, slot)
    };
    match proposal {
        Ok(mut folded) => {
            folded.instr.memory = instr.memory.clone();
            folded.instr.carried_attachments = instr.carried_attachments;
            folded.slot_use = folded.slot_use.or(Some(slot_use(function, instr, operands, slot)));
            Ok(folded)
        }
        Err(declined) => fold_copy(rules, function, inst, operands, slot).ok_or(declined),
    }
}

/// A form of `inst` that itself loads what `load` defines for `operands`.
pub fn fold_load(function: &Function, inst: Inst, operands: &[usize], load: Inst) -> FoldResult {
    let (rules, instr) = (crate::rules::allocation(function), &function[inst]);
    let slot = rules.stack_access(function, load).filter(|access| !access.is_store).map(|access| access.slot);
    let mut folded = match slot {
        Some(slot) if first_variable_operand(instr).is_some() => fold_stack_map(function, inst, operands, slot),
        Some(slot) if instr.is_inline_asm() => fold_inline_asm(rules, function, inst, operands, slot),
        _ => rules.fold_address(function, inst, operands, load),
    }?;
    folded.instr.memory = instr.memory.iter().chain(&function[load].memory).copied().collect();
    folded.instr.carried_attachments = instr.carried_attachments;
    Ok(folded)
}

fn slot_use(function: &Function, instr: &Instr, operands: &[usize], slot: StackSlot) -> SlotUse {
    let regs = || operands.iter().map(|&index| instr.reg(index));
    let (whole, stores) = (function.frame.objects[slot].size, regs().any(|operand| operand.is_def()));
    let read_bytes = regs().map(|operand| {
        let bits = function.target.sub_reg_size(operand.sub).filter(|bits| operand.sub.is_some() && bits % 8 == 0);
        bits.map_or(whole, |bits| u64::from(bits / 8))
    });
    let bytes = read_bytes.max().filter(|_| !stores).unwrap_or(whole);
    SlotUse { slot, loads: regs().any(|operand| operand.is_use()), stores, bytes, is_scalable: false }
}

/// A copy whose other side could have been the spilled register is a plain store or load of that side.
fn fold_copy(
    rules: &dyn AllocationRules,
    function: &Function,
    inst: Inst,
    operands: &[usize],
    slot: StackSlot,
) -> Option<Folded> {
    let (instr, target) = (&function[inst], function.target);
    let &[index] = operands else { return None };
    rules.copy_operands(function, inst).filter(|_| instr.operands.len() == 2)?;
    let (spilled, other) = (instr.reg(index), instr.reg(1 - index));
    let class = function.class(spilled.virt()?);
    let fits = match other.reg {
        Reg::Phys(reg) => target.class(class).contains(reg),
        Reg::Virt(reg) => target.has_sub_class_eq(class, function.class(reg)),
        Reg::None => false,
    };
    if !fits || spilled.sub.is_some() || other.sub.is_some() {
        None
    } else if spilled.is_use() {
        reload(function, other.reg, slot, class)
    } else if other.is_undef() {
        Some(Folded::new(Instr::new(Opcode::KILL, [other.into()]).with_debug_location(instr.debug_location)))
    } else {
        spill(function, other.reg, other.is_kill(), slot, class)
    }
}
