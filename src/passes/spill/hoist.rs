//! After allocation: several stores of one value become one, in a dominating block that runs less often.

use std::rc::Rc;

use cranelift_entity::SecondaryMap;
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::{Spiller, insert_store};
use crate::analysis::{Flow, Interval, Slot, last_split_place, last_split_point};
use crate::mir::{Block, Inst, Probability, VirtReg};
use crate::passes::allocator::Allocator;
use crate::passes::edit::{Owner, RangeEdit};
use crate::target::Opcode;
use crate::timeline::{Failure, Kind, Recorder, State};

/// The stores that the spiller made, by the value of the original that they store.
#[derive(Default)]
pub(super) struct Stores {
    groups: Vec<Group>,
    by_value: FxHashMap<(VirtReg, Slot), usize>,
    /// A spilled original loses its interval, so it is kept here.
    intervals: SecondaryMap<VirtReg, Option<Rc<Interval>>>,
}

struct Group {
    original: VirtReg,
    interval: Rc<Interval>,
    def: Slot,
    stores: SmallVec<Inst, 2>,
}

impl Stores {
    pub fn add(&mut self, state: &State, original: VirtReg, store: Inst) {
        let interval = self.intervals[original].get_or_insert_with(|| state.interval(original).clone());
        let Some(value) = interval.main.value_at(state.slots().of(store).register()) else { return };
        let def = interval.main.def(value);
        let index = *self.by_value.entry((original, def)).or_insert_with(|| {
            self.groups.push(Group { original, interval: interval.clone(), def, stores: SmallVec::new() });
            self.groups.len() - 1
        });
        self.groups[index].stores.push(store);
    }
}

/// Turns a store into an instruction without effect, which dead-def elimination is willing to erase.
pub(super) fn disarm(rec: &mut Recorder, store: Inst) {
    rec.edit_instr(store, |instr| {
        instr.opcode = Opcode::KILL;
        instr.memory.clear();
        instr.operands.retain(|operand| operand.reg().is_some_and(|operand| operand.is_use()));
    });
}

/// A store that exists, or that is planned.
#[derive(Clone, Copy)]
enum Store {
    Existing(Inst),
    Planned { block: Block, source: VirtReg, saved: u64 },
}

/// A block of the dominator tree, on the way from a value's def to its stores.
#[derive(Default)]
struct Node {
    parent: Option<usize>,
    has_own_store: bool,
    /// The stores at or beneath the block, and the sum of their frequencies.
    stores: SmallVec<Store, 2>,
    cost: u64,
}

/// Registers keep what they were given, and pass it on to their components.
struct Settled;

impl Owner for Settled {
    fn did_clone(&mut self, rec: &mut Recorder, new: VirtReg, old: VirtReg) {
        let inherited = rec.allocations[old];
        rec.edit_allocation(new, |allocation| *allocation = inherited);
    }
}

impl Spiller {
    pub fn hoist_spills(&mut self, rec: &mut Recorder, allocator: &mut Allocator) -> Result<(), Failure> {
        let groups = std::mem::take(&mut self.stores).groups;
        let mut siblings = SecondaryMap::<VirtReg, Vec<VirtReg>>::new();
        for reg in rec.function.virt_regs.keys().filter(|&reg| !groups.is_empty() && !rec.uses().defs(reg).is_empty()) {
            rec.allocations[reg].original.into_iter().for_each(|original| siblings[original].push(reg));
        }
        for group in groups {
            let (planned, needless) = group.plan(rec, &allocator.flow, &siblings[group.original]);
            if !needless.is_empty() {
                group.carry_out(rec, &allocator.flow, &planned, needless)?;
            }
        }
        Ok(())
    }
}

impl Group {
    /// Returns the stores that are to be, and those of the present ones that they make needless.
    fn plan(&self, state: &State, flow: &Flow, siblings: &[VirtReg]) -> (SmallVec<Store, 2>, Vec<Inst>) {
        let mut needless = Vec::new();
        let mut tree = self.tree(state, flow, &mut needless);
        while let Some((block, mut node)) = tree.pop() {
            // One store in place of several is worth a little extra time.
            let margin = if node.stores.len() > 1 { Probability::of(9, 10) } else { Probability::ONE };
            if !node.has_own_store
                && node.cost > margin.scale(flow.frequency(block))
                && let Some(source) = self.source_in(state, block, siblings)
            {
                needless.extend(node.stores.drain(..).filter_map(|store| match store {
                    Store::Existing(inst) => Some(inst),
                    Store::Planned { .. } => None,
                }));
                node.stores.push(Store::Planned { block, source, saved: node.cost });
                node.cost = flow.frequency(block);
            }
            let Some(parent) = node.parent else { return (node.stores, needless) };
            let parent = &mut tree[parent].1;
            parent.stores.append(&mut node.stores);
            parent.cost = parent.cost.saturating_add(node.cost);
        }
        (SmallVec::new(), needless)
    }

    /// The blocks from the def down to each store that no other precedes, parents first.
    fn tree(&self, state: &State, flow: &Flow, needless: &mut Vec<Inst>) -> Vec<(Block, Node)> {
        let (function, dominators) = (&state.function, &flow.dominators);
        let root = state.slots().block_of(self.def);
        let mut stores = self.stores.clone();
        stores.retain(|&store| function.is_placed(store) && function[store].opcode != Opcode::KILL);
        stores.retain(|&store| dominators.is_reachable(function.block_of(store)));
        stores.retain(|&store| dominators.dominates(root, function.block_of(store)));
        stores.sort_by_key(|&store| (dominators.rank(function.block_of(store)), state.slots().of(store)));

        let (mut tree, mut positions) = (Vec::<(Block, Node)>::new(), FxHashMap::<Block, usize>::default());
        for store in stores {
            let block = function.block_of(store);
            let above = std::iter::successors(Some(block), |&block| dominators.idom(block).filter(|_| block != root));
            let mut parent = None;
            let path: SmallVec<Block, 8> = above
                .take_while(|block| {
                    parent = positions.get(block).copied();
                    parent.is_none()
                })
                .collect();
            if parent.is_some_and(|parent| tree[parent].1.has_own_store) {
                needless.push(store);
                continue;
            }
            for &block in path.iter().rev() {
                positions.insert(block, tree.len());
                tree.push((block, Node { parent: parent.replace(tree.len()), ..Node::default() }));
            }
            let leaf = &mut tree[positions[&block]].1;
            (leaf.has_own_store, leaf.cost) = (true, flow.frequency(block));
            leaf.stores.push(Store::Existing(store));
        }
        tree
    }

    /// A sibling that holds all of the value where a store at the end of `block` would go.
    fn source_in(&self, state: &State, block: Block, siblings: &[VirtReg]) -> Option<VirtReg> {
        let point = last_split_point(&state.function, state.slots(), &self.interval.main, block);
        let holds_value = |&sibling: &VirtReg| {
            let interval = state.interval(sibling);
            interval.main.live_at(point) && interval.subs.iter().all(|sub| sub.range.live_at(point))
        };
        siblings.iter().copied().filter(|_| self.def <= point).find(holds_value)
    }

    fn carry_out(&self, rec: &mut Recorder, flow: &Flow, stores: &[Store], needless: Vec<Inst>) -> Result<(), Failure> {
        let Some(slot) = rec.allocations[self.original].stack else { return Ok(()) };
        let event = rec.event(Kind::HOIST_STORES, self.original).fact("slot", slot).fact("def", self.def).nest();
        for &store in stores {
            if let Store::Planned { block, source, saved } = store {
                let place = last_split_place(&rec.function, rec.slots(), &self.interval.main, block);
                insert_store(rec, source, source, slot, place)?;
                rec.fact("how", "hoisted to a block that runs less often");
                rec.fact("cost", flow.relative(block)).fact("replaced_cost", flow.per_entry(saved));
            }
        }
        for &store in &needless {
            rec.event(Kind::NEEDLESS, self.original).fact("instruction", store);
            disarm(rec.fact("reason", "a store of the same value always runs before it"), store);
        }
        let edit = RangeEdit::begin(rec, None);
        edit.eliminate_dead_defs(rec, &mut Settled, needless, &[]);
        edit.finish(rec);
        rec.end(event);
        Ok(())
    }
}
