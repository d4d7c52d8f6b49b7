//! How each kind of debug instruction says where a value is.

use crate::mir::{Instr, Operand, Reg, RegOperand, StackSlot, Verbatim, VirtReg};
use crate::target::Opcode;
use crate::timeline::Recorder;

#[derive(Clone, Copy)]
pub enum Location {
    Register(VirtReg),
    Slot(StackSlot),
}

/// The instruction with these operands moved, unless it cannot say that.
pub fn located(
    rec: &mut Recorder,
    described: &Instr,
    places: impl Iterator<Item = (usize, Location)>,
) -> Option<Instr> {
    let mut instr = described.clone();
    for (index, location) in places {
        match location {
            Location::Register(reg) => instr.operands[index].reg_mut()?.reg = reg.into(),
            Location::Slot(slot) => move_to_slot(rec, &mut instr, index, slot)?,
        }
    }
    Some(instr)
}

/// The instruction that says that the value is nowhere.
pub fn lost(described: &Instr) -> Instr {
    let mut instr = described.clone();
    for operand in instr.operands.iter_mut().filter_map(Operand::reg_mut) {
        *operand = RegOperand::read(Reg::None);
    }
    instr
}

fn move_to_slot(rec: &mut Recorder, instr: &mut Instr, index: usize, slot: StackSlot) -> Option<()> {
    let (target, sub) = (rec.function.target, instr.reg(index).sub);
    let offset = if sub.is_some() { target.sub_reg_offset(sub)? / 8 } else { 0 };
    let mut steps = if offset == 0 { Vec::new() } else { vec![format!("DW_OP_plus_uconst, {offset}")] };
    instr.operands[index] = Operand::Stack(slot);
    match instr.opcode {
        Opcode::DBG_PHI if offset == 0 => {
            let whole = rec.function.frame.objects[slot].size as i64 * 8;
            let part = target.sub_reg_size(sub).filter(|_| sub.is_some());
            instr.operands.push(Operand::Imm(part.map_or(whole, i64::from)));
            Some(())
        }
        Opcode::DBG_VALUE => {
            // An immediate says that the location is an address. If it was one already, the slot holds that.
            let was_address = std::mem::replace(instr.operands.get_mut(1)?, Operand::Imm(0)).imm().is_some();
            steps.extend(was_address.then(|| "DW_OP_deref".into()));
            extend_expression(rec, instr.operands.get_mut(3)?, None, &steps)
        }
        Opcode::DBG_VALUE_LIST => {
            steps.push("DW_OP_deref".into());
            extend_expression(rec, instr.operands.get_mut(1)?, Some(index.checked_sub(2)?), &steps)
        }
        _ => None,
    }
}

/// Adds steps at the start of an expression, or after each mention of one of its arguments.
fn extend_expression(
    rec: &mut Recorder,
    operand: &mut Operand,
    argument: Option<usize>,
    steps: &[String],
) -> Option<()> {
    if steps.is_empty() {
        return Some(());
    }
    let Operand::Verbatim(_, text) = *operand else { return None };
    let old = rec.function.texts[text].strip_circumfix("!DIExpression(", ')')?;
    let (steps, argument) = (steps.iter().map(String::as_str), argument.map(|number| number.to_string()));
    let mut new: Vec<&str> = steps.clone().filter(|_| argument.is_none()).collect();
    for word in old.split(',').map(str::trim).filter(|word| !word.is_empty()) {
        let is_mention = new.last() == Some(&"DW_OP_LLVM_arg") && argument.as_deref() == Some(word);
        new.push(word);
        new.extend(steps.clone().filter(|_| is_mention));
    }
    let new = format!("!DIExpression({})", new.join(", "));
    *operand = Operand::Verbatim(Verbatim::Metadata, rec.add_text(&new));
    Some(())
}
