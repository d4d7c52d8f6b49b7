//! Live-range splitting. A split assigns nothing: it cuts a range into products that each compete afresh.
//!
//! | Method | Cuts out |
//! | --- | --- |
//! | region | The blocks in which one register is worth having |
//! | block | The uses in each block |
//! | local | A run of uses in a range of one block |
//! | instruction | Each instruction that narrows the class |

mod editor;
mod global;
mod graph;
mod interference;
mod local;
mod placement;
mod region;
mod stack;
mod summary;
mod worth;

use self::editor::{Editor, Part, REMAINDER, Remainder};
use self::global::{Owners, Rival};
use self::graph::Graph;
use self::interference::InterferenceCache;
use self::region::{Shaper, Subject};
use self::summary::Summary;
use super::allocator::{Allocator, Order};
use crate::analysis::{Calculator, Flow};
use crate::mir::{Probability, Properties, VirtReg};
use crate::target::PhysReg;
use crate::timeline::{EventId, Kind, Recorder, Stage, State};

/// A split for a hint may cost this share of the copies that it saves.
const HINT_PERCENTAGE: u32 = 75;

/// Each way to split returns the new registers with their stages set, or none if it made no split.
pub struct Splitter {
    graph: Graph,
    summary: Summary,
    interference: InterferenceCache,
    shaper: Shaper,
    owners: Owners,
    calculator: Calculator,
}

impl Splitter {
    pub fn new(state: &State, flow: &Flow) -> Self {
        let graph = Graph::new(state, flow);
        Self {
            shaper: Shaper::new(&graph),
            graph,
            summary: Summary::default(),
            interference: InterferenceCache::default(),
            owners: Owners::default(),
            calculator: Calculator::default(),
        }
    }

    /// Splits a range that can get no register as it is.
    pub fn try_split(
        &mut self,
        rec: &mut Recorder,
        allocator: &mut Allocator,
        reg: VirtReg,
        order: &Order,
    ) -> Vec<VirtReg> {
        self.take_up(rec, reg);
        let is_local = is_local(rec, reg);
        let products = if is_local {
            self.split_locally(rec, allocator, reg, order)
        } else {
            self.split_region(rec, allocator, reg, order)
        };
        match products.is_empty() {
            true if is_local => self.split_instructions(rec, allocator, reg),
            true => self.split_blocks(rec, allocator, reg),
            false => products,
        }
    }

    /// Splits so that part of a range can have its hint, if the new copies run less often than those saved.
    pub fn split_around_hint(
        &mut self,
        rec: &mut Recorder,
        allocator: &mut Allocator,
        reg: VirtReg,
        hint: PhysReg,
    ) -> Vec<VirtReg> {
        let wants_small_code = rec.function.properties.intersects(Properties::OPT_SIZE | Properties::MIN_SIZE);
        if wants_small_code || rec.allocations[reg].stage >= Stage::Split2 || is_local(rec, reg) {
            return Vec::new();
        }
        let bound = Probability::of(HINT_PERCENTAGE, 100).scale(worth::hint_gain(rec, &self.graph, reg, hint));
        if bound == 0 {
            return Vec::new();
        }
        self.take_up(rec, reg);
        rec.event(Kind::SPLIT, reg).fact("method", "hint");
        self.split_around_best(rec, allocator, reg, &[hint], Rival::Cost(bound))
    }

    /// Splits if that costs less than `bound`, the price of saving one more callee-saved register.
    pub fn split_to_avoid_callee_saved(
        &mut self,
        rec: &mut Recorder,
        allocator: &mut Allocator,
        reg: VirtReg,
        order: &Order,
        bound: u64,
    ) -> Vec<VirtReg> {
        if is_local(rec, reg) {
            return Vec::new();
        }
        let is_paid_for =
            |&register: &PhysReg| !allocator.matrix.is_unused_callee_saved(&rec.function.subtarget, register);
        let candidates: Vec<_> = order.iter().filter(is_paid_for).collect();
        if candidates.is_empty() {
            return Vec::new();
        }
        self.take_up(rec, reg);
        rec.event(Kind::SPLIT, reg).fact("method", "callee-saved");
        self.split_around_best(rec, allocator, reg, &candidates, Rival::Cost(bound))
    }

    /// The frequency of the reloads and stores that spilling a range would need, at one of each a block.
    pub fn isolation_cost(&mut self, rec: &Recorder, reg: VirtReg) -> u64 {
        self.take_up(rec, reg);
        self.summary.isolation_cost(&self.graph)
    }

    /// Makes a range the subject of what follows.
    fn take_up(&mut self, rec: &Recorder, reg: VirtReg) {
        self.summary.analyze(rec, &self.graph, reg);
        self.shaper.begin();
    }

    fn split_region(
        &mut self,
        rec: &mut Recorder,
        allocator: &mut Allocator,
        reg: VirtReg,
        order: &Order,
    ) -> Vec<VirtReg> {
        if rec.allocations[reg].stage >= Stage::Split2 || worth::is_huge_constant(rec, reg) {
            return Vec::new();
        }
        let subject = Subject { state: rec, graph: &self.graph, summary: &self.summary };
        let isolation_cost = self.summary.isolation_cost(&self.graph);
        let rival =
            self.shaper.compact(subject, &allocator.flow.loops).map_or(Rival::Cost(isolation_cost), Rival::Compact);
        rec.event(Kind::SPLIT, reg).fact("method", "region");
        rec.fact("isolation_cost", allocator.flow.per_entry(isolation_cost));
        self.split_around_best(rec, allocator, reg, &order.iter().collect::<Vec<_>>(), rival)
    }

    fn split_blocks(&mut self, rec: &mut Recorder, allocator: &mut Allocator, reg: VirtReg) -> Vec<VirtReg> {
        let records: Vec<_> =
            self.summary.records.iter().filter(|record| worth::is_worth_isolating(rec, reg, record)).collect();
        rec.event(Kind::SPLIT, reg).fact("method", "block");
        if records.is_empty() {
            rec.fact("declined", "no block has uses that would gain by a range of their own");
            return Vec::new();
        }
        let event = rec.nest();
        let mut editor = Editor::new(rec, allocator, &self.graph, reg, Remainder::SpillsFast);
        records.into_iter().for_each(|record| editor.isolate(record));
        let products = editor.finish(&mut self.calculator);
        conclude(
            rec,
            allocator,
            event,
            products,
            |_, _, part| if part == REMAINDER { Stage::Spill } else { Stage::New },
        )
    }

    fn split_locally(
        &mut self,
        rec: &mut Recorder,
        allocator: &mut Allocator,
        reg: VirtReg,
        order: &Order,
    ) -> Vec<VirtReg> {
        if self.summary.records.len() != 1 || self.summary.uses.len() < 3 {
            return Vec::new();
        }
        rec.event(Kind::SPLIT, reg).fact("method", "local");
        let Some(window) = local::best_window(rec, &allocator.matrix, &self.graph, &self.summary, reg, order) else {
            rec.fact("declined", "no run of its uses would outweigh what holds a register there");
            return Vec::new();
        };
        let (first, last) = (self.summary.uses[window.first], self.summary.uses[window.last]);
        rec.fact("winner", window.register).fact("from", first).fact("until", last);
        let event = rec.fact("estimate", window.estimate).fact("obstacle", window.obstacle).nest();
        let mut editor = Editor::new(rec, allocator, &self.graph, reg, Remainder::Competes);
        editor.isolate_instructions(first, last);
        let products = editor.finish(&mut self.calculator);
        let is_stuck = |part| part == REMAINDER + 1 && !window.makes_progress;
        conclude(rec, allocator, event, products, |_, _, part| if is_stuck(part) { Stage::Split2 } else { Stage::New })
    }

    fn split_instructions(&mut self, rec: &mut Recorder, allocator: &mut Allocator, reg: VirtReg) -> Vec<VirtReg> {
        let uses = &self.summary.uses;
        let chosen: Vec<_> = uses.iter().copied().filter(|&slot| worth::is_constraining(rec, reg, slot)).collect();
        if uses.len() < 2 || chosen.is_empty() {
            return Vec::new();
        }
        let event = rec.event(Kind::SPLIT, reg).fact("method", "instruction").nest();
        let mut editor = Editor::new(rec, allocator, &self.graph, reg, Remainder::SpillsSmall);
        chosen.into_iter().for_each(|slot| editor.isolate_instructions(slot, slot));
        let products = editor.finish(&mut self.calculator);
        // This was the last chance, even for what dead-code removal has staged.
        products.iter().for_each(|&(product, _)| allocator.set_stage(rec, product, Stage::Spill));
        conclude(rec, allocator, event, products, |_, _, _| Stage::Spill)
    }
}

/// A local range crosses no edge, and so has no region.
fn is_local(state: &State, reg: VirtReg) -> bool {
    state.interval(reg).main.local_block(state.slots()).is_some()
}

/// Stages the products that have no stage yet, and ends the split's event.
fn conclude(
    rec: &mut Recorder,
    allocator: &mut Allocator,
    event: EventId,
    products: Vec<(VirtReg, Part)>,
    stage_of: impl Fn(&State, VirtReg, Part) -> Stage,
) -> Vec<VirtReg> {
    for &(product, part) in &products {
        if rec.allocations[product].stage == Stage::New {
            let stage = stage_of(rec, product, part);
            allocator.set_stage(rec, product, stage);
        }
        rec.fact_on(event, "product", product);
    }
    rec.end(event);
    products.into_iter().map(|(product, _)| product).collect()
}
