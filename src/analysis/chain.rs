//! Looking through copies to where a value comes from.

use super::UseLists;
use crate::mir::{Function, Inst, Instr, Reg, VirtReg};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Hop {
    pub reg: VirtReg,
    pub def: Inst,
    /// The operands that read it, outside debug instructions.
    pub uses: usize,
}

/// The registers that one value passes through, from the one asked about up to its source.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Chain {
    /// Never empty.
    pub hops: Vec<Hop>,
    /// The last hop's register, or the physical register that it copies.
    pub source: Reg,
}

/// Why a register has no chain.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum BrokenChain {
    /// This register on the way has no def, or several.
    NoSingleDef { reg: VirtReg, defs: usize },
    /// The copies lead back to this register.
    Cycle(VirtReg),
}

/// Why a chain has no single-use root.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum NoRoot {
    /// This link has no use, or several.
    Fork(Hop),
    /// The chain ends at a physical register.
    Physical,
}

impl Chain {
    /// Follows COPY and SUBREG_TO_REG, whatever their sub-register indices and classes.
    pub fn of(function: &Function, uses: &UseLists, start: VirtReg) -> Result<Self, BrokenChain> {
        let (mut hops, mut reg) = (Vec::<Hop>::new(), start);
        loop {
            let def = uses.unique_def(reg).ok_or(BrokenChain::NoSingleDef { reg, defs: uses.defs(reg).len() })?;
            if hops.len() == function.virt_regs.len() {
                return Err(BrokenChain::Cycle(reg));
            }
            hops.push(Hop { reg, def, uses: uses.uses(reg).len() });
            match copied_reg(&function[def]) {
                Some(Reg::Virt(source)) => reg = source,
                Some(source @ Reg::Phys(_)) => return Ok(Self { hops, source }),
                _ => return Ok(Self { hops, source: reg.into() }),
            }
        }
    }

    /// The source, if every register above the start has exactly one use. A start that is its own source
    /// must have one itself.
    pub fn single_use_root(&self) -> Result<VirtReg, NoRoot> {
        let is_own_source = self.source == self.hops[0].reg;
        match self.hops[usize::from(!is_own_source)..].iter().find(|hop| hop.uses != 1) {
            Some(&fork) => Err(NoRoot::Fork(fork)),
            None => self.source.virt().ok_or(NoRoot::Physical),
        }
    }
}

fn copied_reg(instr: &Instr) -> Option<Reg> {
    Some(instr.reg(instr.copied_index()?).reg)
}
