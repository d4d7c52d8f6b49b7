//! Whether an instruction's operands are what its opcode asks for.

use crate::mir::{Function, Inst, Instr, Operand, Reg, RegOperand};
use crate::target::{Opcode, OpcodeFlags, OperandType};

/// The first thing wrong with the instruction on its own.
pub(super) fn fault(function: &Function, inst: Inst) -> Option<String> {
    let instr = &function[inst];
    if instr.opcode == Opcode::UNKNOWN || function.has_unknown_names() && instr.operands.iter().any(is_carried) {
        return None;
    }
    shape_fault(instr).or_else(|| count_fault(function, inst)).or_else(|| {
        instr
            .regs()
            .find_map(|(index, _)| class_fault(function, inst, index).or_else(|| tie_fault(function, instr, index)))
    })
}

fn is_carried(operand: &Operand) -> bool {
    matches!(operand, Operand::Verbatim(..))
}

/// The pseudo-instructions that passes take apart have forms that their descriptions do not tell.
fn shape_fault(instr: &Instr) -> Option<String> {
    let explicit = instr.operands.iter().take_while(|operand| !operand.reg().is_some_and(RegOperand::is_implicit));
    let operands = &instr.operands[..explicit.count()];
    let is_def = |operand: &Operand| operand.reg().is_some_and(|def| def.is_def() && def.reg != Reg::None);
    let is_use = |operand: &Operand| operand.reg().is_some_and(RegOperand::is_use);
    let is_virtual = |operand: &Operand| operand.virt().is_some();
    let is_index = |operand: &Operand| matches!(operand, Operand::SubRegIndex(_));
    let (fits, form) = match instr.opcode {
        Opcode::COPY => {
            (matches!(operands, [def, source] if is_def(def) && is_use(source)), "REGISTER = COPY REGISTER")
        }
        Opcode::IMPLICIT_DEF => (operands.first().is_some_and(is_def), "REGISTER = IMPLICIT_DEF"),
        Opcode::PHI | Opcode::G_PHI => (
            operands.len() == instr.operands.len()
                && matches!(operands, [def, inputs @ ..] if is_def(def) && is_virtual(def) && inputs.chunks(2).all(
                    |pair| matches!(pair, [value, Operand::Block(_)] if is_use(value) && is_virtual(value)))),
            "%result = PHI %value, %bb.N, ...",
        ),
        Opcode::REG_SEQUENCE => (
            matches!(operands, [def, inputs @ ..] if is_def(def) && is_virtual(def) && inputs.chunks(2).all(
                |pair| matches!(pair, [value, index] if is_use(value) && is_index(index)))),
            "%result = REG_SEQUENCE %part, %subreg.INDEX, ...",
        ),
        Opcode::INSERT_SUBREG => (
            matches!(operands, [def, whole, part, index] if is_def(def) && is_use(whole) && is_use(part) && is_index(index)),
            "%result = INSERT_SUBREG %whole, %part, %subreg.INDEX",
        ),
        Opcode::SUBREG_TO_REG => (
            matches!(operands, [def, Operand::Imm(_), part, index] | [def, part, index] if is_def(def) && is_use(part) && is_index(index)),
            "%result = SUBREG_TO_REG 0, %part, %subreg.INDEX",
        ),
        Opcode::EXTRACT_SUBREG => (
            matches!(operands, [def, whole, index] if is_def(def) && is_use(whole) && is_index(index)),
            "%result = EXTRACT_SUBREG %whole, %subreg.INDEX",
        ),
        Opcode::INLINEASM | Opcode::INLINEASM_BR => (
            matches!(instr.operands[..], [Operand::Verbatim(..), Operand::Imm(_), ..])
                && instr.asm_groups().all(|group| group.operands().end <= instr.operands.len()),
            "INLINEASM &\"text\", EFFECTS, and then each flag word with as many operands as it counts",
        ),
        _ => return None,
    };
    (!fits).then(|| format!("the form of this instruction is `{form}`"))
}

fn count_fault(function: &Function, inst: Inst) -> Option<String> {
    let (instr, info) = (&function[inst], function.info(inst));
    let expected = info.operands.len();
    if instr.opcode.is_debug() || instr.is_inline_asm() {
        return None;
    }
    let is_extra = |operand: &&Operand| match operand {
        Operand::Reg(operand) => !operand.is_implicit() && operand.reg != Reg::None,
        _ => false,
    };
    let written = instr.operands.iter().filter(|operand| !operand.reg().is_some_and(RegOperand::is_implicit)).count();
    let is_variadic = info.has(OpcodeFlags::VARIADIC);
    if written < expected || (!is_variadic && instr.operands[expected..].iter().any(|operand| is_extra(&operand))) {
        let name = function.opcode_name(instr);
        return Some(format!("{name} takes {expected} explicit operands, results included, but has {written}"));
    }
    // These have as many results as they like, whatever their descriptions say.
    if matches!(instr.opcode, Opcode::STATEPOINT | Opcode::PATCHPOINT)
        || (is_variadic && info.has(OpcodeFlags::PRE_ISEL))
    {
        return None;
    }
    info.operands.iter().zip(&instr.operands).enumerate().find_map(|(index, (described, operand))| {
        let (is_result, is_def) = (index < info.def_count, operand.reg().is_some_and(RegOperand::is_def));
        let needed = match operand {
            Operand::Reg(_) if described.is_optional_def => return None,
            _ if is_variadic && !is_result && index + 1 == expected => return None,
            _ if is_result && !is_def => "a register that it defines",
            Operand::Reg(_) if is_def && !is_result && !is_variadic => "read, not defined",
            Operand::Reg(_) if described.kind == OperandType::IMMEDIATE => "an immediate",
            Operand::Imm(_) if described.kind == OperandType::REGISTER => "a register",
            _ => return None,
        };
        Some(format!("operand {index} must be {needed}"))
    })
}

pub(super) fn class_fault(function: &Function, inst: Inst, index: usize) -> Option<String> {
    let (target, instr) = (function.target, &function[inst]);
    let operand = instr.reg(index);
    // The flag word of inline assembly guides the allocator, but llc does not hold the result to it.
    let needed = function.operand_class(inst, index).filter(|_| !operand.is_implicit() && !instr.is_inline_asm());
    match operand.reg {
        _ if instr.opcode.is_debug() => None,
        Reg::None => None,
        // Beside a stack object, a register that is never allocated may be a placeholder until the frame is laid out.
        Reg::Phys(reg)
            if !function.subtarget.is_allocatable(reg)
                && instr.operands.iter().any(|other| other.stack().is_some()) =>
        {
            None
        }
        Reg::Phys(reg) => needed.filter(|&needed| !target.class(needed).contains(reg)).map(|needed| {
            format!(
                "operand {index} needs a register of the class {}, and {} is none",
                function.show(needed),
                function.show(reg)
            )
        }),
        Reg::Virt(reg) => {
            let class = function.try_class(reg)?;
            let has = || format!("{} has the class {}", function.show(reg), function.show(class));
            if operand.sub.is_some() && target.sub_class_with_sub_reg(class, operand.sub) != Some(class) {
                return Some(format!(
                    "{}, whose registers do not all have the part {}",
                    has(),
                    function.show(operand.sub)
                ));
            }
            let needed = needed?;
            let fits = match operand.sub.is_some() {
                true => target
                    .matching_super_class(class, needed, operand.sub)
                    .is_some_and(|whole| target.has_sub_class_eq(whole, class)),
                false => target.has_sub_class_eq(needed, class),
            };
            (!fits).then(|| format!("operand {index} needs the class {}, but {}", function.show(needed), has()))
        }
    }
}

fn tie_fault(function: &Function, instr: &Instr, index: usize) -> Option<String> {
    let operand = instr.reg(index);
    let def = instr.reg_at(operand.tied_to().filter(|_| operand.is_use())?)?;
    let (read, written) = (operand.phys()?, def.phys()?);
    (read != written).then(|| {
        format!("{} and {} are tied, so they must be one register", function.show(written), function.show(read))
    })
}
