//! Slot indexes: the list of entries, their LLVM numbers, and who occupies them.

use std::iter::successors;
use std::mem::swap;

use cranelift_entity::SecondaryMap;
use rustc_hash::FxHashMap;

use super::{Slot, SlotNumber};
use crate::mir::{Block, Function, Inst, SLOT_SPACING};

/// A slot's key is the original entry at or above it, then a fraction of the way to the next, then B, e, r or d.
const FRACTION_BITS: u32 = 40;
const ORIGINAL_SHIFT: u32 = FRACTION_BITS + 2;

/// Where a new instruction's entry goes among the empty entries between its neighbours.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Placement {
    Early,
    Late,
}

/// Each change holds the value that is not in force, so applying it twice undoes it.
#[derive(Clone, Debug, PartialEq)]
pub enum SlotChange {
    /// Adds an entry directly after `after`, or takes it away again.
    Entry {
        after: Slot,
        present: bool,
    },
    Number {
        entry: Slot,
        number: u32,
    },
    Occupant {
        entry: Slot,
        inst: Option<Inst>,
    },
    SlotOf {
        inst: Inst,
        slot: Slot,
    },
}

#[derive(Clone, Debug, PartialEq)]
struct Entry {
    slot: Slot,
    number: u32,
    inst: Option<Inst>,
    previous: u32,
    next: u32,
    /// A new entry takes the mediant of its neighbours' fractions, which leaves room for a million
    /// insertions at one point where halving would leave room for forty.
    fraction: (u32, u32),
}

#[derive(Clone, Debug, Default)]
pub struct Slots {
    entries: Vec<Entry>,
    inserted: FxHashMap<Slot, u32>,
    /// The block of each original entry. Walks over the control flow read only this, so it is kept small.
    owners: Vec<Block>,
    insts: SecondaryMap<Inst, Slot>,
    blocks: SecondaryMap<Block, (Slot, Slot)>,
    end: Slot,
}

fn is_original(slot: Slot) -> bool {
    slot.base().0 << (64 - ORIGINAL_SHIFT) == 0
}

impl Slots {
    /// Numbers a function as LLVM does. Numbers given by a dump are kept, with empty entries in their gaps.
    pub fn compute(function: &Function) -> Self {
        let count = function.instrs.len() + function.layout.len() + 1;
        // Allocation adds entries.
        let entries = Vec::with_capacity(count + count / 4);
        let mut slots = Self { entries, owners: Vec::with_capacity(count), ..Self::default() };
        slots.insts.resize(function.instrs.len());
        slots.blocks.resize(function.blocks.len());
        let given = function.given_slots.as_ref();
        let mut above: Option<Block> = None;
        for &block in &function.layout {
            let start = slots.append(block, None, given.map(|given| given.blocks[block]));
            slots.blocks[block].0 = start;
            if let Some(above) = above.replace(block) {
                slots.blocks[above].1 = start;
            }
            let mut slot = Slot::NONE;
            for inst in function.insts(block) {
                if !function[inst].is_bundled_with_previous() {
                    let number = given.map(|given| given.insts[inst]);
                    slot = if function[inst].is_debug() { Slot::NONE } else { slots.append(block, Some(inst), number) };
                }
                slots.insts[inst] = slot;
            }
        }
        if let Some(last) = above {
            slots.end = slots.append(last, None, given.map(|given| given.end));
            slots.blocks[last].1 = slots.end;
        }
        slots
    }

    fn append(&mut self, block: Block, inst: Option<Inst>, given: Option<u32>) -> Slot {
        let Some((mut number, &above)) = self.entries.last().map(|last| last.number).zip(self.owners.last()) else {
            return self.push(block, inst, 0);
        };
        let wanted = given.filter(|&given| given > number).unwrap_or(number + SLOT_SPACING);
        while number + SLOT_SPACING < wanted {
            number += SLOT_SPACING;
            self.push(above, None, number);
        }
        self.push(block, inst, wanted)
    }

    fn push(&mut self, block: Block, inst: Option<Inst>, number: u32) -> Slot {
        let index = self.entries.len() as u32;
        assert!(index < 1 << (64 - ORIGINAL_SHIFT), "the function has more than four million slots");
        let slot = Slot(u64::from(index) << ORIGINAL_SHIFT);
        let previous = index.saturating_sub(1);
        self.entries.push(Entry { slot, number, inst, previous, next: index + 1, fraction: (0, 1) });
        self.owners.push(block);
        slot
    }

    #[inline(always)]
    fn index(&self, slot: Slot) -> usize {
        if is_original(slot) { (slot.0 >> ORIGINAL_SHIFT) as usize } else { self.inserted_index(slot) }
    }

    #[inline(never)]
    fn inserted_index(&self, slot: Slot) -> usize {
        self.inserted[&slot.base()] as usize
    }

    #[inline(always)]
    fn entry(&self, slot: Slot) -> &Entry {
        &self.entries[self.index(slot)]
    }

    /// The B slot of an instruction, or of the bundle that holds it.
    pub fn of(&self, inst: Inst) -> Slot {
        debug_assert!(self.insts[inst] != Slot::NONE, "the instruction has a slot");
        self.insts[inst]
    }

    pub fn try_of(&self, inst: Inst) -> Option<Slot> {
        Some(self.insts[inst]).filter(|&slot| slot != Slot::NONE)
    }

    /// The instruction at a slot; for a bundle, its first.
    pub fn inst_at(&self, slot: Slot) -> Option<Inst> {
        self.entry(slot).inst
    }

    /// A block's end belongs to the next block, so ask for `end.just_before()` instead.
    pub fn block_of(&self, slot: Slot) -> Block {
        self.owners[(slot.0 >> ORIGINAL_SHIFT) as usize]
    }

    pub fn block_start(&self, block: Block) -> Slot {
        self.blocks[block].0
    }

    pub fn block_end(&self, block: Block) -> Slot {
        self.blocks[block].1
    }

    pub fn block_range(&self, block: Block) -> (Slot, Slot) {
        self.blocks[block]
    }

    /// The end of the last block.
    pub fn end(&self) -> Slot {
        self.end
    }

    pub fn number(&self, slot: Slot) -> SlotNumber {
        SlotNumber(self.entry(slot).number + (slot.0 & 3) as u32)
    }

    /// Whether the entry exists now. One that a later event inserts does not.
    pub fn contains(&self, slot: Slot) -> bool {
        slot.base() <= self.end && (is_original(slot) || self.inserted.contains_key(&slot.base()))
    }

    /// The difference of two slots' numbers.
    pub fn distance(&self, from: Slot, to: Slot) -> u32 {
        self.number(to).0.wrapping_sub(self.number(from).0)
    }

    /// The slot that has this number now.
    pub fn find(&self, number: SlotNumber) -> Option<Slot> {
        let originals = &self.entries[..self.owners.len()];
        let wanted = number.0 & !3;
        let from = originals[..originals.partition_point(|entry| entry.number <= wanted)].last()?.slot;
        let found = self.entries_from(from).find(|&slot| self.number(slot).0 >= wanted)?;
        Some(Slot(found.0 | u64::from(number.0 & 3))).filter(|&slot| self.number(slot) == number)
    }

    /// The B slot of the next entry, empty or not. The function's end has none after it and gives itself.
    pub fn next_entry(&self, slot: Slot) -> Slot {
        if slot >= self.end { self.end } else { self.entries[self.entry(slot).next as usize].slot }
    }

    pub fn previous_entry(&self, slot: Slot) -> Slot {
        self.entries[self.entry(slot).previous as usize].slot
    }

    pub fn previous_slot(&self, slot: Slot) -> Slot {
        if slot.is_block() { self.previous_entry(slot).dead() } else { Slot(slot.0 - 1) }
    }

    /// The entry of `slot` and all later ones, as B slots.
    pub fn entries_from(&self, slot: Slot) -> impl Iterator<Item = Slot> {
        successors(Some(slot.base()), |&slot| (slot < self.end).then(|| self.next_entry(slot)))
    }

    /// The first later entry that holds an instruction, or the function's end.
    pub fn next_occupied(&self, slot: Slot) -> Slot {
        self.entries_from(slot).skip(1).find(|&slot| self.inst_at(slot).is_some()).unwrap_or(self.end)
    }

    /// The slot of the nearest numbered instruction above `inst`, or its block's start.
    pub fn above(&self, function: &Function, inst: Inst) -> Slot {
        successors(function.previous(inst), |&inst| function.previous(inst))
            .find_map(|inst| self.try_of(inst))
            .unwrap_or_else(|| self.block_start(function.block_of(inst)))
    }

    /// The slot of the nearest numbered instruction below `inst`, or its block's end.
    pub fn below(&self, function: &Function, inst: Inst) -> Slot {
        successors(function.next(inst), |&inst| function.next(inst))
            .find_map(|inst| self.try_of(inst))
            .unwrap_or_else(|| self.block_end(function.block_of(inst)))
    }

    /// Gives a placed instruction a new entry, and logs each change made.
    pub fn insert(
        &mut self,
        function: &Function,
        inst: Inst,
        placement: Placement,
        mut log: impl FnMut(SlotChange),
    ) -> Slot {
        let after = match placement {
            Placement::Early => self.above(function, inst),
            Placement::Late => self.previous_entry(self.below(function, inst)),
        };
        let slot = self.add_entry(after, &mut log);
        for mut change in [SlotChange::Occupant { entry: slot, inst: Some(inst) }, SlotChange::SlotOf { inst, slot }] {
            self.swap(&mut change);
            log(change);
        }
        slot
    }

    /// Adds an empty entry directly after another, and logs each change made.
    pub fn add_entry(&mut self, after: Slot, mut log: impl FnMut(SlotChange)) -> Slot {
        let (low, high) = (self.number(after).0, self.number(self.next_entry(after)).0);
        let mut apply = |slots: &mut Self, mut change| {
            slots.swap(&mut change);
            log(change);
        };
        apply(self, SlotChange::Entry { after, present: true });
        let slot = self.next_entry(after);

        let offset = ((high - low) / 2) & !3;
        let (mut entry, mut number) = (slot, low + if offset == 0 { SLOT_SPACING / 2 } else { offset });
        loop {
            apply(self, SlotChange::Number { entry, number });
            let next = self.next_entry(entry);
            if next == entry || self.number(next).0 > number {
                return slot;
            }
            (entry, number) = (next, number + SLOT_SPACING / 2);
        }
    }

    /// The changes that would restore even spacing, counting empty entries too.
    pub fn respacing(&self) -> Vec<SlotChange> {
        let last = self.entries.len().saturating_sub(1) as u32;
        // Gaps between given numbers are filled, so none is wider than the spacing.
        if self.inserted.is_empty() && self.entries.last().is_none_or(|end| end.number == last * SLOT_SPACING) {
            return Vec::new();
        }
        let numbers = (0..).map(|position| position * SLOT_SPACING);
        let entries = self.entries.first().into_iter().flat_map(|first| self.entries_from(first.slot)).zip(numbers);
        entries
            .filter(|&(entry, number)| self.number(entry).0 != number)
            .map(|(entry, number)| SlotChange::Number { entry, number })
            .collect()
    }

    pub fn swap(&mut self, change: &mut SlotChange) {
        match change {
            SlotChange::Entry { after, present } => {
                if *present {
                    self.link_after(*after)
                } else {
                    self.unlink_newest()
                }
                *present = !*present;
            }
            SlotChange::Number { entry, number } => {
                let index = self.index(*entry);
                swap(&mut self.entries[index].number, number);
            }
            SlotChange::Occupant { entry, inst } => {
                let index = self.index(*entry);
                swap(&mut self.entries[index].inst, inst);
            }
            SlotChange::SlotOf { inst, slot } => swap(&mut self.insts[*inst], slot),
        }
    }

    fn link_after(&mut self, after: Slot) {
        let (previous, index) = (self.index(after), self.entries.len() as u32);
        let Entry { next, number, fraction: low, .. } = self.entries[previous];
        let high = Some(self.entries[next as usize].fraction).filter(|fraction| fraction.0 != 0).unwrap_or((1, 1));
        let fraction = (low.0 + high.0, low.1 + high.1);
        assert!(fraction.1 <= 1 << (FRACTION_BITS / 2), "too many instructions were inserted at one point");
        let key = (u64::from(fraction.0) << FRACTION_BITS) / u64::from(fraction.1);
        let slot = Slot(after.0 >> ORIGINAL_SHIFT << ORIGINAL_SHIFT | key << 2);
        self.entries.push(Entry { slot, number, inst: None, previous: previous as u32, next, fraction });
        self.entries[previous].next = index;
        self.entries[next as usize].previous = index;
        self.inserted.insert(slot, index);
    }

    fn unlink_newest(&mut self) {
        let entry = self.entries.pop().expect("an entry was inserted");
        self.entries[entry.previous as usize].next = entry.next;
        self.entries[entry.next as usize].previous = entry.previous;
        self.inserted.remove(&entry.slot);
    }
}
