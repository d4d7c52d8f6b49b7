//! The slot numbers that the greedy allocator of a real compile works with.
//!
//! Erased instructions leave empty entries, and greedy begins by spacing all entries evenly, so their count
//! decides the size of each range. The dump before greedy shows them only as gaps, and where the scheduler
//! has crowded the entries, a gap may hide more than it seems to. The dump afterwards has the even numbers,
//! or slightly higher ones where greedy has crowded them in turn, and so settles the doubt.

use similar::{Algorithm, DiffTag, capture_diff_slices};

use crate::mir::{Block, Function, GivenSlots, Inst, Operand, SLOT_SPACING};
use crate::target::Opcode;

/// The spacing that LLVM gives entries when it has to make room.
const CROWDED_SPACING: u32 = 8;

#[derive(Clone, Copy)]
enum Entry {
    Start(Block),
    Inst(Inst),
}

fn entries(function: &Function, block: Block) -> impl Iterator<Item = Entry> {
    let has_slot = |&inst: &Inst| !function[inst].is_debug() && !function[inst].is_bundled_with_previous();
    [Entry::Start(block)].into_iter().chain(function.insts(block).filter(has_slot).map(Entry::Inst))
}

fn number(slots: &GivenSlots, entry: Entry) -> u32 {
    match entry {
        Entry::Start(block) => slots.blocks[block],
        Entry::Inst(inst) => slots.insts[inst],
    }
}

/// The evenly spaced numbers for `function`, whose code is that of the dump `before`.
pub fn recover(function: &Function, before: &Function, after: Option<&Function>) -> Option<GivenSlots> {
    let dumped = before.given_slots.as_ref()?;
    let numbers: Vec<u32> =
        before.layout.iter().flat_map(|&block| entries(before, block)).map(|it| number(dumped, it)).collect();
    let later = after.and_then(|after| numbers_afterwards(before, after)).unwrap_or_else(|| vec![None; numbers.len()]);
    let mut slots = GivenSlots::default();
    let own = function.layout.iter().flat_map(|&block| entries(function, block));
    for (entry, number) in own.zip(spaced_evenly(&numbers, &later)) {
        match entry {
            Entry::Start(block) => slots.blocks[block] = number,
            Entry::Inst(inst) => slots.insts[inst] = number,
        }
        slots.end = number + SLOT_SPACING;
    }
    Some(slots)
}

/// For each entry, its number after allocation, if it can be recognised there.
fn numbers_afterwards(before: &Function, after: &Function) -> Option<Vec<Option<u32>>> {
    let slots = after.given_slots.as_ref().filter(|_| before.layout.len() == after.layout.len())?;
    let key = |function: &Function, entry: &Entry| {
        let Entry::Inst(inst) = *entry else { return None };
        Some((function[inst].opcode, function[inst].operands.iter().filter_map(Operand::imm).collect::<Vec<_>>()))
    };
    let mut found = Vec::new();
    for (&block, &twin) in before.layout.iter().zip(&after.layout) {
        let old: Vec<_> = entries(before, block).map(|entry| key(before, &entry)).collect();
        // Allocation adds and deletes copies, and one looks like another.
        let is_copy = |entry: &Entry| key(after, entry).is_some_and(|(opcode, _)| opcode == Opcode::COPY);
        let twins: Vec<Entry> = entries(after, twin).filter(|entry| !is_copy(entry)).collect();
        let new: Vec<_> = twins.iter().map(|entry| key(after, entry)).collect();
        let start = found.len();
        found.resize(start + old.len(), None);
        for run in capture_diff_slices(Algorithm::Myers, &old, &new).iter().filter(|run| run.tag() == DiffTag::Equal) {
            run.old_range()
                .zip(run.new_range())
                .for_each(|(old, new)| found[start + old] = Some(number(slots, twins[new])));
        }
    }
    Some(found)
}

fn spaced_evenly(numbers: &[u32], later: &[Option<u32>]) -> Vec<u32> {
    // The fewest and the most entries that the step to each number can stand for.
    let step =
        |&[from, to]: &[u32; 2]| (1 + (to - 1) / SLOT_SPACING - from / SLOT_SPACING, (to - from) / CROWDED_SPACING);
    let steps: Vec<(u32, u32)> = [(0, 0)].into_iter().chain(numbers.array_windows().map(step)).collect();
    let add = |total: &mut u32, &(fewest, _): &(u32, u32)| {
        *total += fewest;
        Some(*total)
    };
    let least: Vec<u32> = steps.iter().scan(0, add).collect();

    // No more entries can be hidden above one than any later number leaves room for.
    let mut room = vec![None; numbers.len() + 1];
    for index in (0..least.len().min(later.len())).rev() {
        let own = later[index].and_then(|number| (number / SLOT_SPACING).checked_sub(least[index]));
        room[index] = own.into_iter().chain(room[index + 1]).min();
    }
    let mut hidden = 0;
    let place = |((&(fewest, most), least), room): ((&(u32, u32), u32), Option<u32>)| {
        hidden = room.unwrap_or(hidden).clamp(hidden, hidden + most.saturating_sub(fewest));
        (least + hidden) * SLOT_SPACING
    };
    steps.iter().zip(least).zip(room).map(place).collect()
}

#[cfg(test)]
mod tests {
    use super::spaced_evenly;

    #[test]
    fn a_gap_stands_for_the_entries_that_later_numbers_show() {
        let crowded = [0, 8, 16, 32, 64];
        assert_eq!(spaced_evenly(&crowded, &[None; 5]), [0, 16, 32, 48, 80]);
        assert_eq!(spaced_evenly(&crowded, &[Some(0), None, Some(40), Some(64), Some(96)]), [0, 16, 32, 64, 96]);
    }
}
