//! The rows of the code pane: the function at the cursor, with what the current event did to it.

use std::collections::BTreeSet;

use cranelift_entity::SecondaryMap;
use rustc_hash::FxHashMap;

use super::view::View;
use crate::analysis::Slot;
use crate::debugger::Session;
use crate::mir::{Block, Function, Inst, Instr, Place};
use crate::timeline::Change;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Content {
    Block(Block),
    Inst(Inst),
    /// The first instruction of a folded bundle.
    Folded(Inst),
    /// An instruction that the current event took from here.
    Removed(Inst),
    /// The next row, as it was before the current event.
    Former(Inst),
}

#[derive(Clone, Copy)]
pub struct Row {
    pub content: Content,
    /// A row without an index entry has the dead slot of the row above it.
    pub slot: Slot,
}

impl Row {
    /// The instruction, if it is in the code.
    pub fn inst(self) -> Option<Inst> {
        if let Content::Inst(inst) | Content::Folded(inst) = self.content { Some(inst) } else { None }
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Edit {
    #[default]
    None,
    Inserted,
    Rewritten,
}

#[derive(Default)]
pub struct Listing {
    pub rows: Vec<Row>,
    /// The slot of each block and each numbered instruction, in order.
    pub entries: Vec<Slot>,
    pub edits: SecondaryMap<Inst, Edit>,
    /// The first row that the current event changed.
    pub first_change: Option<usize>,
    pub has_bundles: bool,
}

impl Listing {
    pub fn new(session: &Session, view: &View, toggled: &BTreeSet<Inst>) -> Self {
        let (function, slots) = (&session.state().function, &session.liveness().slots);
        let changes = session.timeline().changes(session.cursor());
        let mut listing = Self { edits: edits(changes), ..Self::default() };
        let removed = removals(function, changes);
        let removed_at =
            |block, before| removed.get(&(block, before)).into_iter().flatten().copied().map(Content::Removed);
        for &block in &function.layout {
            listing.push(Content::Block(block), Some(slots.block_start(block)));
            let mut is_folded = false;
            for inst in function.insts(block) {
                if !removed.is_empty() {
                    removed_at(block, Some(inst)).for_each(|content| listing.push(content, None));
                }
                // With debug information these would be half of the rows, and no decision looks at them.
                if function[inst].opcode.is_debug()
                    && !view.shows_whole_instructions
                    && listing.edits[inst] == Edit::None
                {
                    continue;
                }
                let is_member = function[inst].is_bundled_with_previous();
                listing.has_bundles |= is_member;
                if !is_member {
                    is_folded = view.folds_bundles != toggled.contains(&inst) && function.is_bundled(inst);
                } else if is_folded {
                    continue;
                }
                if listing.edits[inst] == Edit::Rewritten {
                    listing.push(Content::Former(inst), None);
                }
                listing.push(if is_folded { Content::Folded(inst) } else { Content::Inst(inst) }, slots.try_of(inst));
            }
            removed_at(block, None).for_each(|content| listing.push(content, None));
        }
        listing
    }

    fn push(&mut self, content: Content, slot: Option<Slot>) {
        let is_changed = match content {
            Content::Inst(inst) | Content::Folded(inst) => self.edits[inst] != Edit::None,
            other => matches!(other, Content::Removed(_)),
        };
        if is_changed {
            self.first_change.get_or_insert(self.rows.len());
        }
        let above = self.entries.last().copied();
        self.entries.extend(slot.filter(|&slot| Some(slot) != above));
        self.rows.push(Row { content, slot: slot.or(above.map(Slot::dead)).unwrap_or_default() });
    }

    /// The row of an instruction, or of the folded bundle that holds it.
    pub fn row_of(&self, function: &Function, inst: Inst) -> Option<usize> {
        let start = function.is_placed(inst).then(|| function.bundle_start(inst))?;
        self.rows.iter().position(|row| row.content == Content::Inst(inst) || row.content == Content::Folded(start))
    }

    /// The first row at a slot or after it.
    pub fn row_at(&self, slot: Slot) -> usize {
        self.rows.partition_point(|row| row.slot < slot.base()).min(self.rows.len().saturating_sub(1))
    }
}

fn edits(changes: &[Change]) -> SecondaryMap<Inst, Edit> {
    let mut edits = SecondaryMap::new();
    for change in changes {
        match *change {
            Change::Place(inst, None) => edits[inst] = Edit::Inserted,
            Change::Instr(inst, _) | Change::Operand(inst, ..) if edits[inst] == Edit::None => {
                edits[inst] = Edit::Rewritten
            }
            _ => {}
        }
    }
    edits
}

/// The instructions that were taken out, by the block and the surviving instruction that they stood before.
fn removals(function: &Function, changes: &[Change]) -> FxHashMap<(Block, Option<Inst>), Vec<Inst>> {
    let mut survivors: FxHashMap<Inst, Option<Inst>> = FxHashMap::default();
    let mut removed: FxHashMap<_, Vec<Inst>> = FxHashMap::default();
    for change in changes.iter().rev() {
        if let Change::Place(inst, Some(Place { block, before })) = *change {
            let survivor = |before| if function.is_placed(before) { Some(before) } else { *survivors.get(&before)? };
            let before = before.and_then(survivor);
            survivors.insert(inst, before);
            removed.entry((block, before)).or_default().push(inst);
        }
    }
    removed.values_mut().for_each(|insts| insts.reverse());
    removed
}

/// An instruction as it was before the current event.
pub fn former(session: &Session, inst: Inst) -> Instr {
    let mut instr = session.state().function[inst].clone();
    for change in session.timeline().changes(session.cursor()).iter().rev() {
        match change {
            Change::Instr(changed, old) if *changed == inst => instr.clone_from(old),
            Change::Operand(changed, index, old) if *changed == inst => instr.operands[*index as usize] = *old,
            _ => {}
        }
    }
    instr
}
