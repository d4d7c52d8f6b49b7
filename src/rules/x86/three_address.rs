//! Additions and small shifts as LEA, and masked moves as blends: forms that need not overwrite a source.

use crate::mir::{Function, Instr, Operand, Reg, RegFlags, RegOperand};
use crate::rules::Replacement;
use crate::rules::lowering::build;
use crate::target::Opcode;

/// What an address can compute from the tied source.
#[derive(Clone, Copy)]
enum Arithmetic {
    Scale(i64),
    /// An increment or decrement, by this much.
    Step(i64),
    Offset(Operand),
    Sum(RegOperand),
}

pub fn convert(function: &Function, instr: &Instr) -> Option<Replacement> {
    let sets_flags = instr.regs().any(|(_, it)| it.is_def() && it.is_implicit() && !it.is_dead());
    if sets_flags || [1, 2].into_iter().any(|index| instr.reg_at(index).is_some_and(RegOperand::is_undef)) {
        return None;
    }
    let name = function.opcode_name(instr);
    if name.starts_with("VMOV") {
        return blend(function, instr, name);
    }
    let (operation, rest) = name.trim_end_matches("_NF").trim_end_matches("_DB").split_at_checked(3)?;
    let (bits, form) = rest.split_at(rest.find('r')?);
    let (bits, second) = (bits.parse().ok()?, instr.operands.get(2));
    let arithmetic = match (operation, form) {
        ("SHL", "ri") => {
            let amount = second?.imm()? & if bits == 64 { 63 } else { 31 };
            (1..=3).contains(&amount).then(|| Arithmetic::Scale(1 << amount))?
        }
        ("INC", "r") => Arithmetic::Step(1),
        ("DEC", "r") => Arithmetic::Step(-1),
        ("ADD", "rr") => Arithmetic::Sum(second?.reg()?),
        ("ADD", "ri" | "ri32") => Arithmetic::Offset(*second?),
        ("SUB", "ri" | "ri32") if bits >= 32 => {
            Arithmetic::Offset(Operand::Imm(i32::try_from(second?.imm()?.checked_neg()?).ok()?.into()))
        }
        _ => return None,
    };
    let is_long_mode = function.target.name() == "x86_64";
    let lea = Lea { function, instr, bits, is_long_mode, replacement: Replacement::default() };
    (is_long_mode || bits == 32).then(|| lea.build(arithmetic))?
}

struct Lea<'a> {
    function: &'a Function,
    instr: &'a Instr,
    bits: u32,
    is_long_mode: bool,
    replacement: Replacement,
}

impl Lea<'_> {
    fn build(mut self, arithmetic: Arithmetic) -> Option<Replacement> {
        let (def, source) = (untied(self.instr.reg(0)), self.instr.reg(1));
        let (absent, zero) = (RegOperand::default(), Operand::Imm(0));
        let mut narrow_result = None;
        let mut first = |lea: &mut Self, may_be_stack_pointer| {
            let reg = lea.address_reg(source, may_be_stack_pointer)?;
            if lea.bits < 32 {
                narrow_result = Some(lea.replacement.new_reg(lea.function, lea.function.target.class_by_name("gr32")?));
            }
            Some(reg)
        };
        let (base, scale, index, offset) = match arithmetic {
            Arithmetic::Scale(scale) => (absent, scale, first(&mut self, false)?, zero),
            Arithmetic::Step(step) => (first(&mut self, false)?, 1, absent, Operand::Imm(step)),
            Arithmetic::Offset(offset) => (first(&mut self, true)?, 1, absent, offset),
            Arithmetic::Sum(other) if (other.reg, other.sub) == (source.reg, source.sub) => {
                let both = first(&mut self, false)?;
                (both, 1, both, zero)
            }
            Arithmetic::Sum(other) if self.bits < 32 => {
                (first(&mut self, true)?, 1, self.address_reg(other, false)?, zero)
            }
            Arithmetic::Sum(other) => {
                let index = self.address_reg(other, false)?;
                (first(&mut self, true)?, 1, index, zero)
            }
        };
        let name = match (self.bits, self.is_long_mode) {
            (64, _) => "LEA64r",
            (_, true) => "LEA64_32r",
            (_, false) => "LEA32r",
        };
        let result = narrow_result.map_or(def, RegOperand::def);
        let operands = [result.into(), base.into(), Operand::Imm(scale), index.into(), offset, absent.into()];
        self.replacement.instrs.push(build(self.function, name, operands)?);
        if let Some(wide) = narrow_result {
            let low_part = self.low_part(RegOperand::new(wide, RegFlags::KILL))?;
            self.replacement.instrs.push(Instr::copy(def, low_part));
        }
        self.keep_only_last_kills();
        Some(self.replacement)
    }

    /// A source as an address takes it: in a register of full width.
    fn address_reg(&mut self, source: RegOperand, may_be_stack_pointer: bool) -> Option<RegOperand> {
        let (function, target) = (self.function, self.function.target);
        let class = target.class_by_name(match (self.is_long_mode, may_be_stack_pointer && self.bits >= 32) {
            (true, true) => "gr64",
            (true, false) => "gr64_nosp",
            (false, true) => "gr32",
            (false, false) => "gr32_nosp",
        })?;
        let is_killed = self.instr.regs().any(|(_, operand)| operand.reg == source.reg && operand.is_kill());
        let (reg, source) = (source.virt()?, untied(source).with_flag(RegFlags::KILL, is_killed));
        if self.bits == 64 || !self.is_long_mode {
            let narrowed = target.matching_super_class(function.class(reg), class, source.sub)?;
            self.replacement.narrowed.push((reg, narrowed));
            return Some(source);
        }
        let wide = self.replacement.new_reg(function, class);
        if self.bits < 32 {
            self.replacement.instrs.push(Instr::new(Opcode::IMPLICIT_DEF, [RegOperand::def(wide).into()]));
        }
        let low_part = self.low_part(RegOperand::def(wide).with_flag(RegFlags::UNDEF, self.bits == 32))?;
        self.replacement.instrs.push(Instr::copy(low_part, source));
        Some(RegOperand::new(wide, RegFlags::KILL))
    }

    fn low_part(&self, operand: RegOperand) -> Option<RegOperand> {
        let name = match self.bits {
            8 => "sub_8bit",
            16 => "sub_16bit",
            _ => "sub_32bit",
        };
        Some(operand.with_sub(self.function.target.sub_reg_by_name(name)?))
    }

    /// Two parts of one register may be copied one after the other.
    fn keep_only_last_kills(&mut self) {
        let mut read_later = Vec::<Reg>::new();
        for instr in self.replacement.instrs.iter_mut().rev() {
            let reads = instr.operands.iter_mut().filter_map(Operand::reg_mut);
            reads.filter(|read| read_later.contains(&read.reg)).for_each(|read| read.flags.remove(RegFlags::KILL));
            read_later.extend(instr.regs().map(|(_, operand)| operand.reg));
        }
    }
}

/// A move under a mask that keeps the other elements is a blend of its two sources.
fn blend(function: &Function, instr: &Instr, name: &str) -> Option<Replacement> {
    let (elements, form) = name.strip_prefix("VMOV")?.split_once('Z')?;
    let blend = match elements {
        "DQU8" => "VPBLENDMB",
        "DQU16" => "VPBLENDMW",
        "DQU32" | "DQA32" => "VPBLENDMD",
        "DQU64" | "DQA64" => "VPBLENDMQ",
        "UPS" | "APS" => "VBLENDMPS",
        "UPD" | "APD" => "VBLENDMPD",
        _ => return None,
    };
    let front = [0, 2, 1].map(|index| instr.reg_at(index).map(|operand| untied(operand).into()));
    let operands = front.into_iter().flatten().chain(instr.operands.get(3..)?.iter().copied());
    let blend = Instr { memory: instr.memory.clone(), ..build(function, &format!("{blend}Z{form}"), operands)? };
    Some(Replacement { instrs: vec![blend], ..Replacement::default() })
}

fn untied(mut operand: RegOperand) -> RegOperand {
    operand.set_tied_to(None);
    operand
}
