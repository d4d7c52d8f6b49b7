//! Debug values follow their registers through splits and spills.
//!
//! Debug instructions stay in the code, naming the input's registers, and no decision looks at them. When allocation
//! is over, each is pointed at whatever holds its value, and repeated wherever the value moves within its block.

mod location;

use std::rc::Rc;

use cranelift_entity::SecondaryMap;
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use self::location::{Location, located};
use super::spill::Spiller;
use crate::analysis::{Interval, Slot};
use crate::mir::{Block, Inst, Instr, Operand, RegOperand, Text, VirtReg};
use crate::target::Opcode;
use crate::timeline::{Kind, Recorder, State};

/// The registers that debug instructions name, with the intervals that they had before allocation.
pub struct DebugValues {
    intervals: FxHashMap<VirtReg, Rc<Interval>>,
}

pub fn collect(rec: &Recorder) -> DebugValues {
    let named = rec.function.virt_regs.keys().filter(|&reg| !rec.uses().debug_uses(reg).is_empty());
    DebugValues { intervals: named.map(|reg| (reg, rec.interval(reg).clone())).collect() }
}

impl DebugValues {
    pub fn settle(self, rec: &mut Recorder, spiller: &Spiller) {
        if self.intervals.is_empty() {
            return;
        }
        let mut heirs = SecondaryMap::<VirtReg, Vec<VirtReg>>::new();
        for reg in rec.function.virt_regs.keys().filter(|&reg| !rec.uses().is_unused(reg)) {
            heirs[rec.original(reg)].push(reg);
        }
        let finder = Finder { before: self, heirs, spiller };
        for block in rec.function.layout.clone() {
            for (inst, limit) in descriptions(rec, block) {
                finder.follow(rec, inst, limit);
            }
        }
    }
}

/// A block's debug instructions that name virtual registers, each with the point at which another takes over.
fn descriptions(state: &State, block: Block) -> Vec<(Inst, Slot)> {
    let (function, end) = (&state.function, state.slots().block_end(block));
    let mut described = FxHashMap::<Text, Slot>::default();
    let mut found = Vec::new();
    for inst in function.insts_backward(block).filter(|&inst| function[inst].is_debug()) {
        let start = position(state, inst);
        let limit = variable(&function[inst]).map_or(start, |name| described.insert(name, start).unwrap_or(end));
        if function[inst].regs().any(|(_, operand)| operand.virt().is_some()) {
            found.push((inst, limit));
        }
    }
    found.reverse();
    found
}

/// The point just after the instruction above.
fn position(state: &State, inst: Inst) -> Slot {
    let above = state.slots().above(&state.function, inst);
    if state.slots().inst_at(above).is_some() { above.register() } else { above }
}

fn variable(instr: &Instr) -> Option<Text> {
    match instr.operands.get(if instr.opcode == Opcode::DBG_VALUE { 2 } else { 0 })? {
        Operand::Verbatim(_, text) => Some(*text),
        _ => None,
    }
}

struct Finder<'a> {
    before: DebugValues,
    /// By original, the registers that are left of it.
    heirs: SecondaryMap<VirtReg, Vec<VirtReg>>,
    spiller: &'a Spiller,
}

impl Finder<'_> {
    fn follow(&self, rec: &mut Recorder, inst: Inst, limit: Slot) {
        let (described, start) = (rec.function[inst].clone(), position(rec, inst));
        let named: SmallVec<_, 2> =
            described.regs().filter_map(|(index, operand)| Some((index, operand, operand.virt()?))).collect();
        let value_ends = named.iter().map(|&(_, _, reg)| {
            let interval = self.before.intervals.get(&rec.original(reg)).unwrap_or(rec.interval(reg));
            interval.main.segment_at(start).map_or(start, |segment| segment.end)
        });
        let limit = value_ends.fold(limit, Slot::min);
        let mut point = start;
        loop {
            let found =
                named.iter().map(|&(index, operand, reg)| Some((index, self.locate(rec, reg, operand, point)?)));
            let found: Option<SmallVec<_, 2>> = found.collect();
            let places = found.iter().flatten().map(|&(index, (location, _))| (index, location));
            let new = found.as_ref().and_then(|_| located(rec, &described, places));
            if point == start {
                describe(rec, inst, named[0].2, new);
            } else if let Some((new, above)) = new.zip(rec.slots().inst_at(point))
                && !rec.function.is_terminator(above)
            {
                let place = rec.function.after(above);
                let repeated = rec.event(Kind::LOCATE, named[0].2).insert(place, new);
                rec.fact("instruction", repeated);
            }
            match found.iter().flatten().map(|&(_, (_, end))| end).min() {
                Some(end) if end < limit => point = end,
                _ => return,
            }
        }
    }

    /// The place that holds a register's value at a point, and until where it does.
    fn locate(&self, state: &State, reg: VirtReg, operand: RegOperand, point: Slot) -> Option<(Location, Slot)> {
        let (original, lanes) = (state.original(reg), state.function.target.sub_reg_lanes(operand.sub));
        let in_registers = self.heirs[original].iter().filter_map(|&heir| {
            let interval = state.interval(heir);
            let parts = interval.subs.iter().filter(|sub| operand.sub.is_some() && sub.lanes.intersects(lanes));
            let mut ends = parts.map(|sub| &sub.range).chain([&interval.main]).map(|range| range.segment_at(point));
            Some((Location::Register(heir), ends.try_fold(Slot::NONE, |end, segment| Some(end.min(segment?.end)))?))
        });
        // Registers come first, as a def reaches the slot only with the store that follows it.
        in_registers.max_by_key(|&(_, end)| end).or_else(|| {
            Some((Location::Slot(state.allocations[original].stack?), self.spiller.on_stack_until(original, point)?))
        })
    }
}

/// Puts the new description in the place of the old, which without one says that the value is lost.
fn describe(rec: &mut Recorder, inst: Inst, reg: VirtReg, new: Option<Instr>) {
    let new = new.unwrap_or_else(|| location::lost(&rec.function[inst]));
    if new != rec.function[inst] {
        rec.event(Kind::LOCATE, reg).fact("instruction", inst).edit_instr(inst, |instr| *instr = new);
    }
}
