//! What the walk down a block has learnt: the order of its instructions, and guesses at the physical
//! register that each value comes from (its origin) and is bound for (its goal).

use std::cell::OnceCell;

use cranelift_entity::{EntitySet, SecondaryMap};
use smallvec::SmallVec;

use super::{copied, tied_def};
use crate::analysis::Marks;
use crate::mir::{Block, Function, Inst, Reg, VirtReg};
use crate::rules;
use crate::target::{OpcodeFlags, PhysReg};
use crate::timeline::Recorder;

#[derive(Default)]
pub struct Trail {
    block: Option<Block>,
    /// Positions count on from block to block, so those up to this one belong to earlier blocks.
    block_start: u32,
    last_position: u32,
    positions: SecondaryMap<Inst, u32>,
    /// The position of an instruction that was converted away. LLVM reuses its memory for the next one that it
    /// creates, which thereby inherits the position, and that decides some commutations.
    vacated: Option<u32>,
    origins: Links,
    goals: Links,
    /// The registers whose link is directly to a physical origin.
    direct_origins: Vec<VirtReg>,
    traced_copies: EntitySet<Inst>,
    /// The registers from which the way forward is known, so that a long chain of ties is not walked from each link.
    traced_regs: Marks<VirtReg>,
    physical_reads: OnceCell<SecondaryMap<PhysReg, u32>>,
}

/// Each register's link to another, which may lead on to a physical one.
#[derive(Default)]
struct Links {
    next: SecondaryMap<VirtReg, Reg>,
    linked: Vec<VirtReg>,
}

impl Links {
    fn set(&mut self, reg: Reg, to: Reg) {
        if let Reg::Virt(reg) = reg
            && std::mem::replace(&mut self.next[reg], to) == Reg::None
        {
            self.linked.push(reg);
        }
    }

    fn set_if_unset(&mut self, reg: Reg, to: Reg) {
        if reg.virt().is_some_and(|reg| self.next[reg] == Reg::None) {
            self.set(reg, to);
        }
    }

    fn end(&self, reg: Reg) -> Option<PhysReg> {
        // Code that is not SSA can link registers in a ring.
        let path = std::iter::successors(Some(reg), |reg| Some(self.next[reg.virt()?]));
        path.take(self.linked.len() + 1).find_map(Reg::phys)
    }

    fn clear(&mut self) {
        self.linked.drain(..).for_each(|reg| self.next[reg] = Reg::None);
    }
}

impl Trail {
    pub fn enter(&mut self, block: Block) {
        (self.block, self.block_start, self.vacated) = (Some(block), self.last_position, None);
        self.origins.clear();
        self.goals.clear();
        self.direct_origins.clear();
        self.traced_regs.clear();
    }

    /// How far down the block an instruction is, if the walk has passed it.
    pub fn position(&self, inst: Inst) -> Option<u32> {
        Some(self.positions[inst]).filter(|&position| position > self.block_start)
    }

    fn count(&mut self, inst: Inst) {
        self.last_position += 1;
        self.positions[inst] = self.last_position;
    }

    /// The walk will come to the instruction again.
    pub fn uncount(&mut self, inst: Inst) {
        self.positions[inst] = 0;
        self.traced_regs.clear();
    }

    /// Counts new instructions from the position of the one that they stand before or replace.
    pub fn recount(&mut self, insts: &[Inst]) {
        self.last_position -= 1;
        insts.iter().for_each(|&inst| self.count(inst));
        if let Some(position) = self.vacated.take() {
            self.positions[insts[0]] = position;
        }
    }

    /// Counts an instruction, and learns from it if it copies to or from a physical register.
    pub fn pass(&mut self, rec: &Recorder, inst: Inst) {
        self.count(inst);
        let Some(ends) = copied(&rec.function[inst]).filter(|_| !self.traced_copies.contains(inst)) else { return };
        match ends {
            (goal @ Reg::Phys(_), source) => self.goals.set_if_unset(source, goal),
            (Reg::Virt(reg), origin @ Reg::Phys(_)) => {
                self.origins.set_if_unset(reg.into(), origin);
                self.direct_origins.push(reg);
                self.trace_forward(rec, reg);
            }
            _ => {}
        }
        self.traced_copies.insert(inst);
    }

    pub fn origin(&self, reg: Reg) -> Option<PhysReg> {
        self.origins.end(reg)
    }

    pub fn goal(&self, reg: Reg) -> Option<PhysReg> {
        self.goals.end(reg)
    }

    pub fn set_origin(&mut self, reg: Reg, origin: Reg) {
        self.origins.set(reg, origin);
        self.direct_origins.extend(origin.phys().and(reg.virt()));
    }

    /// A converted instruction no longer ties its registers, so neither says anything about the other.
    pub fn untie(&mut self, converted: Inst, def: Reg, source: Reg) {
        self.vacated = self.position(converted);
        self.origins.set(def, Reg::None);
        self.goals.set(source, Reg::None);
    }

    /// Links the registers through which the value of `start` may pass without being moved.
    pub fn trace_forward(&mut self, rec: &Recorder, start: VirtReg) {
        let mut path = SmallVec::<Reg, 8>::from([start.into()]);
        let (mut reg, mut is_past_copy) = (start, false);
        while let Some((reader, heir)) = self.heir(rec, reg).filter(|_| path.len() <= rec.function.virt_regs.len()) {
            is_past_copy |= copied(&rec.function[reader]).is_some();
            if (is_past_copy && !self.traced_copies.insert(reader)) || self.position(reader).is_some() || heir == reg {
                break;
            }
            path.push(heir);
            let Reg::Virt(next) = heir else { break };
            self.origins.set(heir, reg.into());
            if !self.traced_regs.insert(next) && !is_past_copy {
                break;
            }
            reg = next;
        }
        path.array_windows().for_each(|&[from, to]| self.goals.set_if_unset(from, to));
    }

    /// The last reader of a register that only this block reads, and the def that could take its place.
    fn heir(&self, rec: &Recorder, reg: VirtReg) -> Option<(Inst, Reg)> {
        let function = &rec.function;
        let mut last = None;
        for read in rec.uses().uses(reg).iter().filter(|read| !read.get(function).is_undef()) {
            if Some(function.block_of(read.inst)) != self.block {
                return None;
            }
            last = function[read.inst].kills(reg.into()).then_some(read).or(last);
        }
        let last = last?;
        let instr = &function[last.inst];
        let after_commuting = || {
            let is_candidate =
                function.has(last.inst, OpcodeFlags::COMMUTABLE) && instr.regs().any(|it| it.1.is_tied());
            let other =
                is_candidate.then(|| rules::lowering(function).commutable_with(function, instr, last.index()))??;
            tied_def(instr, instr.reg(other).reg)
        };
        let heir =
            copied(instr).map(|(def, _)| def).or_else(|| tied_def(instr, reg.into())).or_else(after_commuting)?;
        Some((last.inst, heir))
    }

    /// A physical register that is overwritten is no longer where any value comes from.
    pub fn forget_clobbered(&mut self, function: &Function, inst: Inst) {
        let (instr, target) = (&function[inst], function.target);
        if self.direct_origins.is_empty() {
            return;
        }
        if let Some((Reg::Phys(def), source)) = copied(instr).filter(|_| instr.is_copy())
            && self.origin(source).is_some_and(|origin| target.overlap(origin, def))
        {
            return;
        }
        self.direct_origins.retain(|&reg| {
            let Reg::Phys(origin) = self.origins.next[reg] else { return false };
            let mut defs = instr.regs().filter(|(_, operand)| operand.is_def()).filter_map(|(_, def)| def.phys());
            let is_lost = defs.any(|def| target.overlap(def, origin))
                || instr.masks().any(|mask| function.clobbers(mask, origin));
            if is_lost {
                self.origins.next[reg] = Reg::None;
            }
            !is_lost
        });
    }

    pub fn is_read_once(&self, function: &Function, reg: PhysReg) -> bool {
        let counts = self.physical_reads.get_or_init(|| {
            let mut counts = SecondaryMap::new();
            let code = function.all_insts().map(|inst| &function[inst]).filter(|instr| !instr.is_debug());
            let reads = code.flat_map(|instr| instr.regs()).filter(|(_, operand)| operand.is_use());
            reads.filter_map(|(_, read)| read.phys()).for_each(|read| counts[read] += 1);
            counts
        });
        counts[reg] == 1
    }
}
