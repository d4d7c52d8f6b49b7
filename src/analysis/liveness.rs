//! Everything that is live anywhere in a function.

use std::rc::Rc;

use cranelift_entity::SecondaryMap;
use smallvec::SmallVec;

use super::calculator::read_slot;
use super::{Calculator, Code, Dominators, Interval, LiveRange, Segment, Slot, Slots, UseLists};
use crate::mir::{Block, Function, Inst, Mask, Operand, Reg, RegOperand, VirtReg};
use crate::target::{OpcodeFlags, RegUnit};

/// The half-open stretch in which one physical value is live.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Span {
    pub start: Slot,
    pub end: Slot,
}

#[derive(Clone, Debug, Default)]
pub struct Liveness {
    pub slots: Slots,
    /// The edges between blocks do not change while liveness is kept.
    pub dominators: Dominators,
    /// Shared, so that history and passes can hold an earlier version without copying it.
    pub intervals: SecondaryMap<VirtReg, Option<Rc<Interval>>>,
    /// Where each unit holds a value of a physical operand, sorted.
    pub fixed: SecondaryMap<RegUnit, Vec<Span>>,
    /// Each point at which a mask clobbers registers, sorted.
    pub masks: Vec<(Slot, Mask)>,
}

impl Liveness {
    /// Reads that no def reaches keep nothing alive.
    pub fn compute(function: &Function, uses: &UseLists) -> Self {
        let (slots, dominators) = (Slots::compute(function), Dominators::compute(function));
        let code = Code { function, uses, slots: &slots, dominators: &dominators };
        let mut calculator = Calculator::default();
        let mut intervals = SecondaryMap::new();
        intervals.resize(function.virt_regs.len());
        for reg in function.virt_regs.keys().filter(|&reg| !uses.is_unused(reg)) {
            intervals[reg] = Some(Rc::new(calculator.compute_interval(code, reg)));
        }
        let mut scan = PhysicalScan { code, fixed: SecondaryMap::new(), masks: Vec::new(), exposed: Vec::new() };
        scan.fixed.resize(function.target.unit_count());
        function.layout.iter().for_each(|&block| scan.block(block));
        scan.connect_blocks(&mut calculator);
        let PhysicalScan { fixed, masks, .. } = scan;
        Self { slots, dominators, intervals, fixed, masks }
    }

    pub fn interval(&self, reg: VirtReg) -> Option<&Interval> {
        self.intervals[reg].as_deref()
    }

    pub fn masks_between(&self, start: Slot, end: Slot) -> &[(Slot, Mask)] {
        let from = &self.masks[self.masks.partition_point(|&(slot, _)| slot < start)..];
        &from[..from.partition_point(|&(slot, _)| slot < end)]
    }

    pub fn code<'a>(&'a self, function: &'a Function, uses: &'a UseLists) -> Code<'a> {
        Code { function, uses, slots: &self.slots, dominators: &self.dominators }
    }
}

/// One walk over the code that finds the masks and the spans of all units.
struct PhysicalScan<'a> {
    code: Code<'a>,
    fixed: SecondaryMap<RegUnit, Vec<Span>>,
    masks: Vec<(Slot, Mask)>,
    /// Reads of values that come from another block.
    exposed: Vec<(RegUnit, Slot)>,
}

impl PhysicalScan<'_> {
    fn block(&mut self, block: Block) {
        let Code { function, slots, .. } = self.code;
        let (data, top) = (&function[block], slots.block_start(block));
        if data.is_landing_pad || block == function.layout[0] {
            let units = data.live_ins.iter().flat_map(|&(reg, _)| function.target.units(reg));
            units.for_each(|&unit| self.define(unit, top));
        }
        if data.is_funclet_entry {
            self.clobber_all(top);
        }
        if data.is_landing_pad {
            self.masks.extend(function.subtarget.landing_pad_mask().map(|mask| (top, Mask::Named(mask))));
        }
        let mut defs = SmallVec::<_, 32>::new();
        let mut last = None;
        for inst in function.insts(block).filter(|&inst| !function[inst].is_debug()) {
            let Some(slot) = slots.try_of(inst) else { continue };
            // The members of a bundle read before any of them writes.
            if last.replace((inst, slot)).is_some_and(|(_, above)| above != slot) {
                defs.drain(..).for_each(|(unit, def)| self.define(unit, def));
            }
            self.operands(inst, slot, top, &mut defs);
        }
        defs.into_iter().for_each(|(unit, def)| self.define(unit, def));
        // Only the return from a funclet has successors.
        if let Some((_, slot)) = last.filter(|&(inst, _)| function.has(inst, OpcodeFlags::RETURN))
            && !data.successors.is_empty()
        {
            self.clobber_all(slot.register());
        }
    }

    fn operands(&mut self, inst: Inst, slot: Slot, top: Slot, defs: &mut SmallVec<(RegUnit, Slot), 32>) {
        let function = self.code.function;
        for operand in &function[inst].operands {
            match *operand {
                Operand::Mask(mask) => self.masks.push((slot.register(), mask)),
                Operand::Reg(operand @ RegOperand { reg: Reg::Phys(reg), .. }) => {
                    let units = function.target.units(reg).iter().copied();
                    if operand.is_def() {
                        units.for_each(|unit| defs.push((unit, slot.for_def(operand.is_early_clobber()))));
                    } else if operand.reads() {
                        let end = read_slot(&function[inst], operand, slot);
                        for unit in units.filter(|&unit| !function.subtarget.is_unit_reserved(unit)) {
                            match self.fixed[unit].last_mut().filter(|span| span.start >= top) {
                                Some(span) => span.end = span.end.max(end),
                                None => self.exposed.push((unit, end)),
                            }
                        }
                    }
                }
                _ => {}
            }
        }
    }

    fn define(&mut self, unit: RegUnit, def: Slot) {
        let spans = &mut self.fixed[unit];
        match spans.last_mut() {
            Some(last) if last.start.same_instr(def) => last.start = last.start.min(def),
            last => {
                last.into_iter().for_each(|last| last.end = last.end.min(def));
                // A unit that is written at all is written often, by every call or comparison.
                spans.reserve(if spans.is_empty() { 16 } else { 1 });
                spans.push(Span { start: def, end: def.dead() });
            }
        }
    }

    fn clobber_all(&mut self, slot: Slot) {
        let target = self.code.function.target;
        let empty = target.masks().find(|&mask| target.mask_words(mask).iter().all(|&word| word == 0));
        self.masks.extend(empty.map(|mask| (slot, Mask::Named(mask))));
    }

    fn connect_blocks(&mut self, calculator: &mut Calculator) {
        self.exposed.sort_unstable();
        for reads in self.exposed.chunk_by(|one, other| one.0 == other.0) {
            let spans = &mut self.fixed[reads[0].0];
            let mut range = LiveRange::default();
            for &Span { start, end } in &*spans {
                let value = range.add_value(start);
                range.segments.push(Segment { start, end, value });
            }
            calculator.extend_to(self.code, &mut range, reads.iter().map(|&(_, slot)| slot), &[]);
            *spans = range.segments.iter().map(|&Segment { start, end, .. }| Span { start, end }).collect();
        }
    }
}
