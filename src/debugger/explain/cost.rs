//! What an allocation costs: its spill code, remats and copies, weighted by how often each runs.

use cranelift_entity::SecondaryMap;
use rustc_hash::FxHashMap;
use serde::Serialize;

use crate::analysis::Flow;
use crate::mir::{Block, Inst, MemoryFlags, RegOperand, VirtReg};
use crate::rules;
use crate::timeline::{Kind, State, Timeline};

/// The sorts of instruction that allocation adds or fails to remove.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Overhead {
    Load,
    Store,
    Copy,
    CheapRemat,
    Remat,
}

impl Overhead {
    /// LLVM's own weights, from its scoring of allocations.
    pub fn weight(self) -> f64 {
        match self {
            Self::Load => 4.0,
            Self::Store | Self::Remat => 1.0,
            Self::Copy | Self::CheapRemat => 0.2,
        }
    }
}

/// An instruction that both loads and stores a slot makes two items.
#[derive(Clone, Copy, Debug)]
pub struct Item {
    pub inst: Inst,
    pub block: Block,
    pub overhead: Overhead,
    pub cost: f64,
    /// The input register on whose account it is there, if that is known.
    pub reg: Option<VirtReg>,
}

/// Counts of instructions, and their cost for each run of the function.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize)]
pub struct Tally {
    pub loads: u32,
    pub stores: u32,
    pub remats: u32,
    pub copies: u32,
    /// Of the loads and stores alone.
    pub spill_cost: f64,
    pub cost: f64,
}

impl Tally {
    pub fn add(&mut self, item: &Item) {
        *match item.overhead {
            Overhead::Load => &mut self.loads,
            Overhead::Store => &mut self.stores,
            Overhead::Copy => &mut self.copies,
            Overhead::CheapRemat | Overhead::Remat => &mut self.remats,
        } += 1;
        self.spill_cost += if matches!(item.overhead, Overhead::Load | Overhead::Store) { item.cost } else { 0.0 };
        self.cost += item.cost;
    }

    /// Such as "2 loads, 1 store".
    pub fn counts(&self) -> String {
        let counts = [
            (self.loads, "load", "loads"),
            (self.stores, "store", "stores"),
            (self.remats, "remat", "remats"),
            (self.copies, "copy", "copies"),
        ];
        let words: Vec<_> = counts
            .iter()
            .filter(|count| count.0 > 0)
            .map(|&(count, one, many)| format!("{count} {}", if count == 1 { one } else { many }))
            .collect();
        if words.is_empty() { "no added instructions".into() } else { words.join(", ") }
    }
}

#[derive(Clone, Debug, Default)]
pub struct Cost {
    /// In the order of the code.
    pub items: Vec<Item>,
}

impl Cost {
    /// The cost of the code at the cursor.
    pub fn at_cursor(timeline: &Timeline, flow: &Flow) -> Self {
        let state = timeline.state();
        let past = timeline.iter().take(timeline.cursor().index() + 1);
        // The coalescer's remats replace copies, and are no cost of allocation.
        let allocating =
            past.skip_while(|(_, event)| event.kind != Kind::SELECT).filter(|(_, event)| event.kind == Kind::REMAT);
        let remats =
            allocating.filter_map(|(_, event)| Some((event.get("instruction").inst()?.inst, event.subject.virt()?)));
        let (function, remats) = (&state.function, remats.collect::<FxHashMap<Inst, VirtReg>>());
        let mut owners = SecondaryMap::new();
        for reg in function.virt_regs.keys() {
            if let Some(slot) = state.allocations[reg].stack {
                owners[slot] = Some(state.original(reg));
            }
        }
        let mut items = Vec::new();
        for inst in function.all_insts() {
            let (instr, block) = (&function[inst], function.block_of(inst));
            let mut add = |overhead: Overhead, reg| {
                items.push(Item { inst, block, overhead, cost: overhead.weight() * flow.relative(block), reg })
            };
            for (access, overhead) in [(MemoryFlags::LOAD, Overhead::Load), (MemoryFlags::STORE, Overhead::Store)] {
                let mut slots = instr
                    .memory
                    .iter()
                    .filter(|memory| memory.flags.contains(access))
                    .filter_map(|memory| memory.stack);
                if let Some(slot) = slots.find(|&slot| function.frame.objects[slot].is_spill_slot) {
                    add(overhead, owners[slot]);
                }
            }
            if let Some(&reg) = remats.get(&inst) {
                let is_cheap = rules::allocation(function).is_cheap_as_move(function, inst);
                add(if is_cheap { Overhead::CheapRemat } else { Overhead::Remat }, Some(state.original(reg)));
            } else if instr.is_copy() && !is_vanishing(state, instr.reg(0), instr.reg(1)) {
                add(Overhead::Copy, None);
            }
        }
        Self { items }
    }

    pub fn total(&self) -> Tally {
        self.tally(|_| true)
    }

    pub fn tally(&self, counts: impl Fn(&Item) -> bool) -> Tally {
        let mut tally = Tally::default();
        self.items.iter().filter(|item| counts(item)).for_each(|item| tally.add(item));
        tally
    }

    /// Each input register that was spilled or rematerialised, costliest first.
    pub fn by_register(&self) -> Vec<(VirtReg, Tally)> {
        self.ranked(|item| item.reg)
    }

    /// Each loop by its header, costliest first. A loop's tally leaves out the loops within it.
    pub fn by_loop(&self, flow: &Flow) -> Vec<(Block, Tally)> {
        self.ranked(|item| flow.loops.innermost(item.block).map(|inner| flow.loops.header(inner)))
    }

    fn ranked<K: Ord + Copy>(&self, key: impl Fn(&Item) -> Option<K>) -> Vec<(K, Tally)> {
        let mut groups = std::collections::BTreeMap::<K, Tally>::new();
        for item in &self.items {
            key(item).into_iter().for_each(|key| groups.entry(key).or_default().add(item));
        }
        let mut ranked: Vec<_> = groups.into_iter().collect();
        ranked.sort_by(|a, b| b.1.cost.total_cmp(&a.1.cost));
        ranked
    }
}

/// Whether both ends of a copy are in one register, so that the rewriter will delete it.
pub fn is_vanishing(state: &State, destination: RegOperand, source: RegOperand) -> bool {
    let place = |operand: RegOperand| {
        let whole = state.resolve(operand.reg)?;
        if operand.sub.is_none() { Some(whole) } else { state.function.target.sub_reg(whole, operand.sub) }
    };
    place(destination).is_some_and(|register| place(source) == Some(register))
}
