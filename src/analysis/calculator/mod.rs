//! Computing and repairing live ranges.

mod extend;
mod shrink;

use super::{Dominators, Interval, LiveRange, Marks, OperandRef, Segment, Slot, Slots, SubRange, UseLists, ValueId};
use crate::mir::{Block, Function, Instr, RegOperand, VirtReg};
use crate::target::{LaneMask, SubReg};

/// A function with the indexes that liveness is computed from.
#[derive(Clone, Copy)]
pub struct Code<'a> {
    pub function: &'a Function,
    pub uses: &'a UseLists,
    pub slots: &'a Slots,
    pub dominators: &'a Dominators,
}

impl Code<'_> {
    /// Every lane that the register has.
    pub fn lanes_of(self, reg: VirtReg) -> LaneMask {
        self.function.try_class(reg).map_or(LaneMask::ALL, |class| self.function.target.class(class).lanes)
    }

    pub fn tracks_lanes_of(self, reg: VirtReg) -> bool {
        self.function.try_class(reg).is_some_and(|class| self.function.subtarget.tracks_lanes_of(class))
    }

    /// The points at which an `undef` def of other lanes makes some of `lanes` undefined.
    pub fn undefined_points(self, reg: VirtReg, lanes: LaneMask) -> Vec<Slot> {
        let clears = |operand: RegOperand| {
            operand.is_undef() && (self.lanes_of(reg) & !self.lanes_at(operand.sub)).intersects(lanes)
        };
        let defs = self.uses.defs(reg).iter().filter(|def| clears(def.get(self.function)));
        defs.filter_map(|&def| self.def_slot(def)).collect()
    }

    fn lanes_at(self, sub: SubReg) -> LaneMask {
        if sub.is_some() { self.function.target.sub_reg_lanes(sub) } else { LaneMask::ALL }
    }

    fn def_slot(self, def: OperandRef) -> Option<Slot> {
        Some(self.slots.try_of(def.inst)?.for_def(def.get(self.function).is_early_clobber()))
    }

    /// The points up to which the operands of a register need some of `lanes` to be live.
    fn reads(self, reg: VirtReg, lanes: LaneMask) -> impl Iterator<Item = Slot> {
        self.uses.operands(reg).iter().filter_map(move |at| {
            let instr = &self.function[at.inst];
            let operand = instr.reg(at.index());
            let is_concerned = lanes == LaneMask::ALL || (!at.is_def && self.lanes_at(operand.sub).intersects(lanes));
            if !operand.reads() || !is_concerned {
                None
            } else if instr.is_phi() {
                let end = self.slots.block_end(instr.operands.get(at.index() + 1)?.block()?);
                (end != Slot::NONE).then_some(end)
            } else {
                Some(read_slot(instr, operand, self.slots.try_of(at.inst)?))
            }
        })
    }
}

/// Where the value that an operand reads may end.
pub fn read_slot(instr: &Instr, operand: RegOperand, slot: Slot) -> Slot {
    let def = if operand.is_def() { Some(operand) } else { operand.tied_to().and_then(|def| instr.reg_at(def)) };
    slot.for_def(def.is_some_and(RegOperand::is_early_clobber))
}

/// The scratch memory of liveness computations. Keep one for a whole pass.
#[derive(Default)]
pub struct Calculator {
    /// What leaves each block that was looked at for the current range.
    live_out: Marks<Block, extend::LiveOut>,
    live_in: Vec<extend::LiveIn>,
    blocks: Vec<Block>,
    visited: Marks<Block>,
    entered: Marks<Block>,
    /// Points that a value has yet to be made live up to.
    needs: Vec<(Slot, ValueId)>,
    segments: Vec<Segment>,
}

impl Calculator {
    /// The interval of a register, from its operands alone.
    pub fn compute_interval(&mut self, code: Code, reg: VirtReg) -> Interval {
        let mut interval = Interval::default();
        let has_part = |at: &OperandRef| {
            let operand = at.get(code.function);
            operand.sub.is_some() && (at.is_def || operand.reads())
        };
        if code.tracks_lanes_of(reg) && code.uses.operands(reg).iter().any(has_part) {
            self.compute_sub_ranges(code, reg, &mut interval);
        } else {
            interval.main = LiveRange::of_dead_defs(code.uses.defs(reg).iter().filter_map(|&def| code.def_slot(def)));
            self.extend_to_reads(code, reg, &mut interval.main, LaneMask::ALL, &[]);
        }
        interval
    }

    /// Fills in an empty interval, keeping at least the division into sub-ranges that it has.
    pub fn compute_sub_ranges(&mut self, code: Code, reg: VirtReg, interval: &mut Interval) {
        for &at in code.uses.operands(reg) {
            let operand = at.get(code.function);
            if at.is_def || operand.reads() {
                let lanes = if operand.sub.is_some() { code.lanes_at(operand.sub) } else { code.lanes_of(reg) };
                let def = code.def_slot(at).filter(|_| at.is_def);
                interval.refine_sub_ranges(code, reg, lanes, SubReg::NONE, |sub| {
                    def.map(|def| sub.range.add_dead_def(def));
                });
            }
        }
        interval.remove_empty_sub_ranges();
        for SubRange { lanes, range } in &mut interval.subs {
            self.extend_to_reads(code, reg, range, *lanes, &code.undefined_points(reg, *lanes));
        }
        self.main_from_sub_ranges(code, reg, interval);
    }

    /// Replaces the main range by one built from the sub-ranges' defs and the register's reads.
    pub fn main_from_sub_ranges(&mut self, code: Code, reg: VirtReg, interval: &mut Interval) {
        let defs = interval.subs.iter().flat_map(|sub| sub.range.values()).map(|(_, def)| def);
        interval.main = LiveRange::of_dead_defs(defs.filter(|def| !def.is_block()));
        let undefined = code.undefined_points(reg, LaneMask::ALL);
        self.extend_to_reads(code, reg, &mut interval.main, LaneMask::ALL, &undefined);
    }

    fn extend_to_reads(
        &mut self,
        code: Code,
        reg: VirtReg,
        range: &mut LiveRange,
        lanes: LaneMask,
        undefined: &[Slot],
    ) {
        if range.defs.len() == 1 && undefined.is_empty() {
            // A lone value needs no search for the def that reaches each read.
            self.needs.extend(code.reads(reg, lanes).map(|slot| (slot, ValueId(0))));
            self.rebuild_from_needs(code, range, |_, _| Some(ValueId(0)));
        } else {
            self.extend_to(code, range, code.reads(reg, lanes), undefined);
        }
    }
}

impl Interval {
    /// Cuts sub-ranges so that some of them hold exactly `lanes`, and calls `apply` on each of those.
    /// `within` is the index at which the operands of `reg` lie in the register that the lanes speak of.
    pub fn refine_sub_ranges(
        &mut self,
        code: Code,
        reg: VirtReg,
        lanes: LaneMask,
        within: SubReg,
        mut apply: impl FnMut(&mut SubRange),
    ) {
        let (mut missing, mut added) = (lanes, Vec::new());
        for sub in self.subs.iter_mut().filter(|sub| sub.lanes.intersects(lanes)) {
            missing &= !sub.lanes;
            if lanes.contains(sub.lanes) {
                apply(sub);
                continue;
            }
            let mut part = SubRange { lanes: sub.lanes & lanes, range: sub.range.clone() };
            sub.lanes &= !lanes;
            sub.drop_values_of_other_lanes(code, reg, within);
            part.drop_values_of_other_lanes(code, reg, within);
            apply(&mut part);
            added.push(part);
        }
        if missing.any() {
            let mut part = SubRange { lanes: missing, range: LiveRange::default() };
            apply(&mut part);
            added.push(part);
        }
        self.subs.splice(..0, added.into_iter().rev());
    }
}

impl SubRange {
    fn drop_values_of_other_lanes(&mut self, code: Code, reg: VirtReg, within: SubReg) {
        let function = code.function;
        let writes_lanes = |operand: RegOperand| {
            let lanes = code.lanes_at(operand.sub);
            let lanes = if within.is_some() { function.target.compose_lanes(within, lanes) } else { lanes };
            operand.is_def() && operand.reg == reg && lanes.intersects(self.lanes)
        };
        let is_foreign = |&(_, def): &(ValueId, Slot)| {
            let Some(inst) = code.slots.inst_at(def).filter(|_| !def.is_block()) else { return false };
            !function.bundle(inst).any(|member| function[member].regs().any(|(_, operand)| writes_lanes(operand)))
        };
        let foreign: Vec<_> = self.range.values().filter(is_foreign).collect();
        foreign.into_iter().for_each(|(value, _)| self.range.remove_value(value));
    }
}
