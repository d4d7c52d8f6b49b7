//! Which operands name each virtual register, in the order that LLVM would visit them.

use cranelift_entity::SecondaryMap;
use smallvec::SmallVec;

use crate::mir::{Function, Inst, Instr, RegOperand, VirtReg};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct OperandRef {
    pub inst: Inst,
    position: u16,
    pub is_def: bool,
}

impl OperandRef {
    pub fn index(self) -> usize {
        self.position.into()
    }

    pub fn get(self, function: &Function) -> RegOperand {
        function[self.inst].reg(self.index())
    }
}

type List = SmallVec<OperandRef, 4>;

/// A def joins its list at the front and a use at the back. That order leaks into weights and ties.
#[derive(Clone, Debug, Default)]
pub struct UseLists {
    real: SecondaryMap<VirtReg, List>,
    debug: SecondaryMap<VirtReg, Vec<OperandRef>>,
}

impl UseLists {
    pub fn compute(function: &Function) -> Self {
        let mut lists = Self::default();
        lists.real.resize(function.virt_regs.len());
        for inst in function.all_insts() {
            lists.add_instr(inst, &function[inst]);
        }
        lists
    }

    /// The operands outside debug instructions: defs first, then uses.
    pub fn operands(&self, reg: VirtReg) -> &[OperandRef] {
        &self.real[reg]
    }

    pub fn defs(&self, reg: VirtReg) -> &[OperandRef] {
        let all = self.operands(reg);
        &all[..all.partition_point(|operand| operand.is_def)]
    }

    pub fn uses(&self, reg: VirtReg) -> &[OperandRef] {
        &self.operands(reg)[self.defs(reg).len()..]
    }

    pub fn debug_uses(&self, reg: VirtReg) -> &[OperandRef] {
        &self.debug[reg]
    }

    pub fn is_unused(&self, reg: VirtReg) -> bool {
        self.real[reg].is_empty()
    }

    /// The instructions in list order. Only adjacent repeats are skipped, so a tied one may come twice.
    pub fn insts(&self, reg: VirtReg) -> impl Iterator<Item = Inst> {
        self.operands(reg).chunk_by(|a, b| a.inst == b.inst).map(|run| run[0].inst)
    }

    /// The one instruction that defines the register, if there is just one.
    pub fn unique_def(&self, reg: VirtReg) -> Option<Inst> {
        let (first, rest) = self.defs(reg).split_first()?;
        rest.iter().all(|other| other.inst == first.inst).then_some(first.inst)
    }

    pub fn add_instr(&mut self, inst: Inst, instr: &Instr) {
        for (index, operand) in instr.regs() {
            self.add(inst, index, operand, instr.is_debug());
        }
    }

    pub fn remove_instr(&mut self, inst: Inst, instr: &Instr) {
        for (index, operand) in instr.regs() {
            self.remove(inst, index, operand, instr.is_debug());
        }
    }

    pub fn add(&mut self, inst: Inst, index: usize, operand: RegOperand, in_debug: bool) {
        let Some(reg) = operand.virt() else { return };
        let entry = OperandRef { inst, position: index as u16, is_def: operand.is_def() };
        match (in_debug, entry.is_def) {
            (true, _) => self.debug[reg].push(entry),
            (false, true) => self.real[reg].insert(0, entry),
            (false, false) => self.real[reg].push(entry),
        }
    }

    pub fn remove(&mut self, inst: Inst, index: usize, operand: RegOperand, in_debug: bool) {
        let Some(reg) = operand.virt() else { return };
        let is_it = |entry: &OperandRef| entry.inst == inst && entry.index() == index;
        if in_debug {
            self.debug[reg].retain(|entry| !is_it(entry));
        } else if let Some(position) = self.real[reg].iter().position(is_it) {
            self.real[reg].remove(position);
        }
    }

    /// Follows an edit of an instruction. Operands that only moved to another index keep their place.
    pub fn follow_edit(&mut self, inst: Inst, old: &Instr, new: &Instr) {
        let identity = |operand: RegOperand| (operand.reg, operand.is_def());
        let virtual_operands = |instr: &Instr| -> SmallVec<_, 8> {
            instr.regs().filter(|(_, operand)| operand.virt().is_some()).collect()
        };
        let may_shift = old.operands.len() != new.operands.len() && !old.is_debug();
        let (mut added, mut shifted) = (virtual_operands(new), SmallVec::<_, 8>::new());
        for (index, operand) in virtual_operands(old) {
            let survivor = added.iter().position(|&(new_index, new_operand)| {
                identity(new_operand) == identity(operand) && (may_shift || new_index == index)
            });
            match survivor.filter(|_| old.is_debug() == new.is_debug()).map(|position| added.remove(position).0) {
                Some(new_index) if new_index == index => {}
                Some(new_index) => shifted.push((operand, index, new_index)),
                None => self.remove(inst, index, operand, old.is_debug()),
            }
        }
        // Every entry is found before any is renumbered, because old and new indices can coincide.
        let places: SmallVec<_, 8> = shifted
            .iter()
            .filter_map(|&(operand, index, new_index)| {
                let reg = operand.virt()?;
                Some((
                    reg,
                    self.real[reg].iter().position(|entry| entry.inst == inst && entry.index() == index)?,
                    new_index,
                ))
            })
            .collect();
        for (reg, place, new_index) in places {
            self.real[reg][place].position = new_index as u16;
        }
        for (index, operand) in added {
            self.add(inst, index, operand, new.is_debug());
        }
    }
}
