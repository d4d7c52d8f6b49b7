//! The split editor, which carries out a split that has been decided.
//!
//! A split opens products, inserts copies that define them, and says which stretches of the code each one owns.
//! Every copy reads the parent at first. Finishing hands each operand to the product that owns its position.

mod blocks;
mod copies;
mod finish;
mod merge;

use std::rc::Rc;

use rustc_hash::FxHashMap;

pub use self::blocks::Border;
use super::graph::Graph;
use crate::analysis::{Interval, LiveRange, Slot, ValueId, last_split_place};
use crate::mir::{Block, Inst, Place, VirtReg};
use crate::passes::allocator::Allocator;
use crate::passes::edit::RangeEdit;
use crate::rules;
use crate::timeline::Recorder;

/// A product of a split, by the order in which it was opened.
pub type Part = usize;

/// The product that owns whatever no other one does.
pub const REMAINDER: Part = 0;

/// What is to become of the remainder, which decides how the copies into it are arranged.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Remainder {
    /// It competes for a register, so it must not overlap the other products.
    Competes,
    /// It will be spilled, and its stores should be few.
    SpillsSmall,
    /// It will be spilled, and its stores should run seldom.
    SpillsFast,
}

/// How a product comes by its liveness for one value of the parent.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Mapping {
    /// It has one def, whose value takes over the parent's segments.
    Single(ValueId),
    /// It takes over the parent's segments, with merges where its defs meet.
    Several,
    /// It is rebuilt from the uses.
    Rebuilt,
}

#[derive(Clone, Copy)]
struct Stretch {
    start: Slot,
    end: Slot,
    part: Part,
}

pub struct Editor<'a> {
    pub rec: &'a mut Recorder,
    pub allocator: &'a mut Allocator,
    graph: &'a Graph,
    edit: RangeEdit,
    remainder: Remainder,
    parent: Rc<Interval>,
    /// Each product, with its range so far.
    products: Vec<(VirtReg, LiveRange)>,
    stretches: Vec<Stretch>,
    mappings: FxHashMap<(Part, ValueId), Mapping>,
    /// The defs of the remainder as they were made, each with the parent's value that it holds.
    remainder_defs: Vec<(Slot, ValueId)>,
}

impl<'a> Editor<'a> {
    pub fn new(
        rec: &'a mut Recorder,
        allocator: &'a mut Allocator,
        graph: &'a Graph,
        reg: VirtReg,
        remainder: Remainder,
    ) -> Self {
        let mut editor = Self {
            edit: RangeEdit::begin(rec, Some(reg)),
            parent: rec.interval(reg).clone(),
            rec,
            allocator,
            graph,
            remainder,
            products: Vec::new(),
            stretches: Vec::new(),
            mappings: FxHashMap::default(),
            remainder_defs: Vec::new(),
        };
        editor.open();
        editor
    }

    pub fn open(&mut self) -> Part {
        self.products.push((self.edit.create_empty_interval(self.rec), LiveRange::default()));
        self.products.len() - 1
    }

    /// Gives `[start, end)` to a product.
    pub fn give(&mut self, part: Part, start: Slot, end: Slot) {
        if start < end {
            self.stretches.push(Stretch { start, end, part });
        }
    }

    /// Copies into a product before an instruction, if the parent is live there. Returns where it may start.
    pub fn enter_before(&mut self, part: Part, slot: Slot) -> Slot {
        self.copy_if_live(part, slot.base(), self.place_before(slot)).unwrap_or(slot.base())
    }

    fn enter_after(&mut self, part: Part, slot: Slot) -> Slot {
        self.copy_if_live(part, slot.dead(), self.place_after(slot)).unwrap_or(slot.dead())
    }

    /// Copies into a product as late in a block as can be, and gives it the rest.
    fn enter_at_end(&mut self, part: Part, block: Block) -> Slot {
        let end = self.graph[block].end;
        let last = self.rec.slots().previous_slot(end);
        if !self.parent.main.live_at(last) {
            return end;
        }
        let point = last.min(self.last_split_point(block));
        let start = self.copy_if_live(part, point, self.last_split_place(block)).unwrap_or(end);
        self.give(part, start, end);
        start
    }

    /// Copies into the remainder after an instruction. Returns where the product that was left may end.
    pub fn leave_after(&mut self, slot: Slot) -> Slot {
        let Some(value) = self.parent.main.value_at(slot.dead()) else {
            return self.rec.slots().next_entry(slot);
        };
        let reads = |inst: Inst| self.rec.function[inst].reads_writes(self.edit.parent()).0;
        // A store can as well go before the last read, which keeps the product short.
        if self.remainder != Remainder::Competes
            && !self.parent.main.def(value).same_instr(slot)
            && self.rec.slots().inst_at(slot).is_some_and(reads)
        {
            self.rebuild(REMAINDER, value);
            self.copy(REMAINDER, value, slot, self.place_before(slot));
            return slot;
        }
        self.copy(REMAINDER, value, slot.dead(), self.place_after(slot))
    }

    fn leave_before(&mut self, slot: Slot) -> Slot {
        self.copy_if_live(REMAINDER, slot.base(), self.place_before(slot)).unwrap_or(slot.early())
    }

    /// Copies into the remainder as early in a block as can be, and gives a product what is above.
    fn leave_at_top(&mut self, part: Part, block: Block) {
        let (function, start) = (&self.rec.function, self.graph[block].start);
        let top = rules::allocation(function).block_top(function, block, Some(self.products[REMAINDER].0));
        if let Some(end) = self.copy_if_live(REMAINDER, start, top) {
            self.give(part, start, end);
        }
    }

    /// Leaves a product at the last split point, and keeps it beside the remainder for the uses up to `last`.
    fn leave_early(&mut self, part: Part, block: Block, last: Slot) -> Slot {
        let left = self.leave_before(self.last_split_point(block));
        if let Some(value) = self.parent.main.value_at(left) {
            self.rebuild(REMAINDER, value);
        }
        // A tied use must be in the register of its def, which is the remainder.
        let is_tied = |inst: Inst| {
            let mut operands = self.rec.function[inst].regs();
            operands.any(|(_, operand)| operand.is_def() && operand.is_tied() && operand.reg == self.edit.parent())
        };
        if !self.rec.slots().inst_at(last).is_some_and(is_tied) {
            self.give(part, left, last);
        }
        left
    }

    fn copy_if_live(&mut self, part: Part, point: Slot, place: Place) -> Option<Slot> {
        self.parent.main.value_at(point).map(|value| self.copy(part, value, point, place))
    }

    /// Notes that a product holds a value of the parent from `def` on.
    fn define(&mut self, part: Part, value: ValueId, def: Slot) {
        let own = self.products[part].1.add_dead_def(def);
        let mapping = self.mappings.entry((part, value)).or_insert(Mapping::Single(own));
        if matches!(*mapping, Mapping::Single(earlier) if earlier != own) {
            *mapping = Mapping::Several;
        }
        if part == REMAINDER {
            self.remainder_defs.push((def, value));
        }
    }

    fn rebuild(&mut self, part: Part, value: ValueId) {
        self.mappings.insert((part, value), Mapping::Rebuilt);
    }

    pub fn last_split_point(&self, block: Block) -> Slot {
        self.graph.last_split_point(self.rec, &self.parent.main, block)
    }

    fn last_split_place(&self, block: Block) -> Place {
        last_split_place(&self.rec.function, self.rec.slots(), &self.parent.main, block)
    }

    /// Before the instruction at a slot or, if the entry is empty, the next one of the block.
    fn place_before(&self, slot: Slot) -> Place {
        let (slots, block) = (self.rec.slots(), self.rec.slots().block_of(slot));
        let mut entries = slots.entries_from(slot).take_while(|&entry| entry < self.graph[block].end);
        Place { block, before: entries.find_map(|entry| slots.inst_at(entry)) }
    }

    fn place_after(&self, slot: Slot) -> Place {
        self.rec.slots().inst_at(slot).map_or_else(|| self.place_before(slot), |inst| self.rec.function.after(inst))
    }
}
