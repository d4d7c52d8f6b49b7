//! Where the copies go in one block, given which products hold the value at its borders.

use super::{Editor, Part};
use crate::analysis::Slot;
use crate::mir::Block;
use crate::passes::split::summary::UseRecord;

/// The product that holds the value at a border.
#[derive(Clone, Copy)]
pub struct Border {
    pub part: Part,
    /// The interference in the block that is nearest to the border, for the register that the product is meant for.
    pub obstacle: Option<Slot>,
}

impl Editor<'_> {
    /// Gives the uses of a record a product of their own.
    pub fn isolate(&mut self, record: &UseRecord) {
        let part = self.open();
        let start = self.enter_before(part, record.first.min(self.last_split_point(record.block)));
        let end = self.leave_after_uses(part, record);
        self.give(part, start, end);
    }

    /// Gives a new product the instructions from `first` to `last`.
    pub fn isolate_instructions(&mut self, first: Slot, last: Slot) {
        let part = self.open();
        let start = self.enter_before(part, first);
        let end = self.leave_after(last);
        self.give(part, start, end);
    }

    /// Edits a block that the range is live into and out of. A missing border belongs to the remainder.
    pub fn cross(&mut self, block: Block, entry: Option<Border>, exit: Option<Border>) {
        let (top, bottom) = (self.graph[block].start, self.graph[block].end);
        let (entry, exit) = match (entry, exit) {
            (None, None) => return,
            (Some(entry), None) => return self.leave_at_top(entry.part, block),
            (None, Some(exit)) => {
                self.enter_at_end(exit.part, block);
                return;
            }
            (Some(entry), Some(exit)) => (entry, exit),
        };
        let left = match (entry.obstacle, exit.obstacle) {
            (Some(first), Some(last)) if entry.part == exit.part || !last.earlier_instr(first) => {
                let entered = self.enter_after(exit.part, last);
                self.give(exit.part, entered, bottom);
                self.leave_before(first)
            }
            _ if entry.part == exit.part => bottom,
            (Some(first), _) if first < self.last_split_point(block) => {
                let entered = self.enter_before(exit.part, first);
                self.give(exit.part, entered, bottom);
                entered
            }
            _ => self.enter_at_end(exit.part, block),
        };
        self.give(entry.part, top, left);
    }

    /// Edits a record that a product enters and none leaves.
    pub fn arrive(&mut self, record: &UseRecord, entry: Border) {
        let end = match entry.obstacle {
            _ if !record.live_out && entry.obstacle.is_none_or(|first| first >= record.last) => record.last,
            Some(first) if first <= record.last.dead() => {
                let local = self.open();
                let end = self.leave_after_uses(local, record);
                let start = self.enter_before(local, if self.is_used_late(record) { first.min(end) } else { first });
                self.give(local, start, end);
                start
            }
            _ => self.leave_after_uses(entry.part, record),
        };
        self.give(entry.part, self.graph[record.block].start, end);
    }

    /// Edits a record that a product leaves and none enters.
    pub fn depart(&mut self, record: &UseRecord, exit: Border) {
        let start = match exit.obstacle {
            _ if !record.live_in && exit.obstacle.is_none_or(|last| last <= record.first) => record.first,
            Some(last) if last >= record.first.base() => {
                let entered = self.enter_after(exit.part, last);
                let local = self.open();
                let start = self.enter_before(local, entered.min(record.first));
                self.give(local, start, entered);
                entered
            }
            _ => self.enter_before(exit.part, record.first.min(self.last_split_point(record.block))),
        };
        self.give(exit.part, start, self.graph[record.block].end);
    }

    pub fn leave_after_uses(&mut self, part: Part, record: &UseRecord) -> Slot {
        if self.is_used_late(record) {
            self.leave_early(part, record.block, record.last)
        } else {
            self.leave_after(record.last)
        }
    }

    /// Whether the value must be passed on before its last use.
    fn is_used_late(&self, record: &UseRecord) -> bool {
        record.live_out && record.last >= self.last_split_point(record.block)
    }
}
