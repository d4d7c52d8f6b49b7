//! Kill and dead flags, which are all that two-address lowering knows of liveness.

use cranelift_entity::packed_option::PackedOption;
use cranelift_entity::{EntityRef, SecondaryMap};
use fixedbitset::FixedBitSet;

use super::live_sets::LiveSets;
use crate::mir::{Block, Function, Inst, Properties, Reg, RegFlags, VirtReg};
use crate::target::PhysReg;
use crate::timeline::{Kind, Recorder};

/// Recomputes the flags of all but reserved registers.
pub fn mark(rec: &mut Recorder, sets: &LiveSets) {
    rec.event(Kind::MARK_LAST_USES, ());
    let function = &rec.function;
    let mut walk = Walk {
        function,
        live_in: SecondaryMap::with_capacity(function.virt_regs.len()),
        live_units: FixedBitSet::with_capacity(function.target.unit_count()),
        corrections: Vec::new(),
    };
    for &block in &function.layout {
        walk.start_below(block, sets);
        for inst in function.insts_backward(block).filter(|&inst| !function[inst].is_debug()) {
            if !function[inst].is_bundled_with_previous() {
                walk.step_over(inst, block);
            }
        }
    }
    for (inst, index, flag, on) in walk.corrections {
        rec.set_flag(inst, index, flag, on);
    }
}

/// A walk up each block.
struct Walk<'a> {
    function: &'a Function,
    /// A register is live here if this names the block being walked.
    live_in: SecondaryMap<VirtReg, PackedOption<Block>>,
    live_units: FixedBitSet,
    corrections: Vec<(Inst, usize, RegFlags, bool)>,
}

impl Walk<'_> {
    fn start_below(&mut self, block: Block, sets: &LiveSets) {
        for &reg in sets.leaving(block) {
            self.live_in[reg] = block.into();
        }
        self.live_units.clear();
        let successors = self.function[block].successors.iter().map(|&successor| &self.function[successor]);
        for &(reg, _) in successors.filter(|data| !data.is_landing_pad).flat_map(|data| &data.live_ins) {
            self.set_live(reg.into(), block, true);
        }
    }

    /// Steps over an instruction, or a bundle, whose reads all come before its writes.
    fn step_over(&mut self, first: Inst, block: Block) {
        let function = self.function;
        let operands = || {
            let all = function.bundle(first).flat_map(|inst| function[inst].regs().map(move |(at, it)| (inst, at, it)));
            all.filter(|(_, _, operand)| operand.reg != Reg::None)
        };
        let stands_alone = function.next_in_bundle(first).is_none();
        for (inst, index, def) in operands().filter(|(_, _, operand)| operand.is_def() && stands_alone) {
            let is_dead = !self.is_live(def.reg, block);
            if is_dead != def.is_dead()
                && self.is_tracked(def.reg)
                && (is_dead || !def.phys().is_some_and(|reg| self.has_live_alias_def(inst, reg)))
            {
                self.corrections.push((inst, index, RegFlags::DEAD, is_dead));
            }
        }
        for (_, _, def) in operands().filter(|(_, _, operand)| operand.is_def() && !operand.reads()) {
            self.set_live(def.reg, block, false);
        }
        if function[first].is_phi() {
            return;
        }
        for (inst, index, read) in operands().filter(|(_, _, operand)| operand.reads()) {
            let is_rewritten = read.is_tied() && read.phys().is_some();
            let is_last = !self.is_live(read.reg, block) && !is_rewritten;
            if read.is_use() && is_last != read.is_kill() && self.is_tracked(read.reg) {
                self.corrections.push((inst, index, RegFlags::KILL, is_last));
            }
            self.set_live(read.reg, block, true);
        }
    }

    fn is_tracked(&self, reg: Reg) -> bool {
        let function = self.function;
        reg.phys().is_none_or(|reg| {
            function.properties.contains(Properties::TRACKS_LIVENESS) && !function.subtarget.is_reserved(reg)
        })
    }

    /// A def may stay `dead` beside another operand that defines the part of it that is read.
    fn has_live_alias_def(&self, inst: Inst, reg: PhysReg) -> bool {
        let mut live_defs = self.function[inst].regs().filter(|(_, operand)| operand.is_def() && !operand.is_dead());
        live_defs.any(|(_, def)| def.phys().is_some_and(|other| self.function.target.overlap(other, reg)))
    }

    fn is_live(&self, reg: Reg, block: Block) -> bool {
        match reg {
            Reg::Virt(reg) => self.live_in[reg] == block.into(),
            Reg::Phys(reg) => self.function.target.units(reg).iter().any(|unit| self.live_units[unit.index()]),
            Reg::None => false,
        }
    }

    fn set_live(&mut self, reg: Reg, block: Block, is_live: bool) {
        match reg {
            Reg::Virt(reg) => self.live_in[reg] = is_live.then_some(block).into(),
            Reg::Phys(reg) => {
                self.function.target.units(reg).iter().for_each(|unit| self.live_units.set(unit.index(), is_live));
            }
            Reg::None => {}
        }
    }
}
