//! The two registers of a copy, and how they would lie in one.

use crate::mir::{Function, Instr, Operand, Reg, VirtReg};
use crate::target::{PhysReg, RegClass, SubReg, Target};

/// A register, or a part of it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Part {
    pub reg: Reg,
    pub sub: SubReg,
}

/// What a COPY or a SUBREG_TO_REG moves, and where to.
#[derive(Clone, Copy, Debug)]
pub struct Move {
    pub from: Part,
    pub to: Part,
}

impl Move {
    pub fn of(target: &Target, instr: &Instr) -> Option<Self> {
        let source = instr.copied_index()?;
        let index = match instr.operands.get(source + 1) {
            _ if instr.is_copy() => SubReg::NONE,
            Some(&Operand::SubRegIndex(index)) => index,
            Some(&Operand::Imm(index)) => SubReg(index.try_into().ok()?),
            _ => return None,
        };
        let from = instr.reg(source);
        let to = instr.reg_at(0)?;
        let to = Part { reg: to.reg, sub: target.compose(to.sub, index) };
        Some(Self { from: Part { reg: from.reg, sub: from.sub }, to })
    }

    fn reversed(self) -> Self {
        Self { from: self.to, to: self.from }
    }
}

/// Why the two sides of a copy cannot be one register.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Mismatch {
    BothPhysical,
    /// Two different parts of one register.
    OwnParts,
    /// The physical register is not in the virtual one's class.
    OutsideClass,
    NoCommonClass,
}

/// A join in which `absorbed` would become a part of `survivor`.
#[derive(Clone, Copy, Debug)]
pub struct CopyPair {
    pub absorbed: VirtReg,
    pub survivor: Reg,
    /// Where each lies in the joined register. A physical survivor needs no index.
    pub absorbed_index: SubReg,
    pub survivor_index: SubReg,
    /// The class of the joined register, unless it is physical.
    pub class: Option<RegClass>,
    /// The copy has a sub-register index.
    pub is_partial: bool,
    /// The survivor is the copy's source.
    pub is_flipped: bool,
}

impl CopyPair {
    /// A virtual register, as if it were assigned.
    pub fn with_physical(absorbed: VirtReg, survivor: PhysReg) -> Self {
        Self::whole(absorbed, survivor.into())
    }

    fn whole(absorbed: VirtReg, survivor: Reg) -> Self {
        let (absorbed_index, survivor_index) = (SubReg::NONE, SubReg::NONE);
        Self { absorbed, survivor, absorbed_index, survivor_index, class: None, is_partial: false, is_flipped: false }
    }

    pub fn of(function: &Function, copy: Move) -> Result<Self, Mismatch> {
        let target = function.target;
        let is_flipped = copy.from.reg.virt().is_none();
        let Move { from, to } = if is_flipped { copy.reversed() } else { copy };
        let absorbed = from.reg.virt().ok_or(Mismatch::BothPhysical)?;
        let from_class = function.class(absorbed);
        let is_partial = from.sub.is_some() || to.sub.is_some();
        let mut pair = Self { is_flipped, is_partial, ..Self::whole(absorbed, to.reg) };
        let Reg::Virt(survivor) = to.reg else {
            let part = to.reg.phys().and_then(|reg| target.sub_reg(reg, to.sub));
            let whole = match from.sub {
                SubReg::NONE => part.filter(|&part| target.class(from_class).contains(part)),
                index => part.and_then(|part| target.matching_super_reg(part, index, from_class)),
            };
            return Ok(Self { survivor: whole.ok_or(Mismatch::OutsideClass)?.into(), ..pair });
        };
        let to_class = function.class(survivor);
        pair.class = match (from.sub.is_some(), to.sub.is_some()) {
            (true, true) if absorbed == survivor && from.sub != to.sub => return Err(Mismatch::OwnParts),
            (true, true) => target.common_super_class(from_class, from.sub, to_class, to.sub).map(|common| {
                (pair.absorbed_index, pair.survivor_index) = (common.first, common.second);
                common.class
            }),
            (false, true) => {
                pair.absorbed_index = to.sub;
                target.matching_super_class(to_class, from_class, to.sub)
            }
            (true, false) => {
                pair.survivor_index = from.sub;
                target.matching_super_class(from_class, to_class, from.sub)
            }
            (false, false) => target.common_sub_class(to_class, from_class),
        };
        pair.class.ok_or(Mismatch::NoCommonClass)?;
        // The wide register keeps its name.
        Ok(if pair.survivor_index.is_some() && pair.absorbed_index.is_none() { pair.flipped() } else { pair })
    }

    /// The same join under the other name. A physical survivor stays the survivor.
    pub fn flipped(self) -> Self {
        let Reg::Virt(survivor) = self.survivor else { return self };
        Self {
            absorbed: survivor,
            survivor: self.absorbed.into(),
            absorbed_index: self.survivor_index,
            survivor_index: self.absorbed_index,
            is_flipped: !self.is_flipped,
            ..self
        }
    }

    /// Where the copy's source and its destination lie in the joined register.
    pub fn indices(&self) -> (SubReg, SubReg) {
        let (absorbed, survivor) = (self.absorbed_index, self.survivor_index);
        if self.is_flipped { (survivor, absorbed) } else { (absorbed, survivor) }
    }

    /// Whether the join would make an instruction a copy of a register to itself.
    pub fn is_coalescable(&self, target: &Target, instr: &Instr) -> bool {
        let Some(copy) = Move::of(target, instr) else { return false };
        let Move { from, to } = if copy.to.reg == self.absorbed { copy.reversed() } else { copy };
        from.reg == self.absorbed
            && match (self.survivor, to.reg) {
                (Reg::Phys(survivor), Reg::Phys(other)) => {
                    target.sub_reg(survivor, from.sub).is_some_and(|part| Some(part) == target.sub_reg(other, to.sub))
                }
                (survivor, other) => {
                    survivor == other
                        && target.compose(self.absorbed_index, from.sub) == target.compose(self.survivor_index, to.sub)
                }
            }
    }
}
