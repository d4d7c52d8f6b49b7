//! Splits around regions: choosing the cheapest, and cutting the range along its borders.

use cranelift_entity::EntitySet;
use smallvec::SmallVec;

use super::editor::{Border, Editor, Part, REMAINDER, Remainder};
use super::graph::{Bundle, Graph};
use super::interference::InterferenceCache;
use super::region::{Dropped, Region, Subject};
use super::summary::UseRecord;
use super::{Splitter, conclude, worth};
use crate::analysis::{LiveRange, Marks};
use crate::mir::{Block, Inst, VirtReg};
use crate::passes::allocator::Allocator;
use crate::target::PhysReg;
use crate::timeline::{Fact, Failure, Kind, Recorder, Stage, State};

/// What happens if no candidate wins.
pub enum Rival {
    /// No split, at a cost that a region must stay below.
    Cost(u64),
    /// A split around the compact region alone. Any candidate's region is a gain beside it.
    Compact(Region),
}

impl Splitter {
    /// Splits around the cheapest region of the candidates. The newest event must be the split.
    pub(super) fn split_around_best(
        &mut self,
        rec: &mut Recorder,
        allocator: &mut Allocator,
        reg: VirtReg,
        candidates: &[PhysReg],
        rival: Rival,
    ) -> Vec<VirtReg> {
        let relative = |frequency| allocator.flow.per_entry(frequency);
        let (mut lowest, compact) = match rival {
            Rival::Cost(bound) => {
                rec.fact("bound", relative(bound));
                (bound, None)
            }
            Rival::Compact(region) => {
                rec.fact("compact", true);
                (u64::MAX, Some(region))
            }
        };
        let mut winner = None;
        for &register in candidates {
            let subject = Subject { state: rec, graph: &self.graph, summary: &self.summary };
            self.interference.refresh(rec, &allocator.matrix, &self.graph, register);
            let obstacles = self.interference.of(rec, &allocator.matrix, &self.graph, register);
            let outcome = self.shaper.cost(subject, obstacles, lowest);
            let verdict = match outcome {
                Ok(cost) => Fact::new("cost", relative(cost), rec),
                Err(Dropped::TooCostly(cost)) => Fact::new("at_least", relative(cost), rec),
                Err(dropped) => Fact::new("dropped", dropped.name(), rec),
            };
            let candidate = vec![Fact::new("register", register, rec), verdict];
            rec.fact("candidate", candidate);
            if let Some(cost) = outcome.ok().filter(|&cost| cost < lowest) {
                (lowest, winner) = (cost, Some(self.shaper.region(Some(register))));
            }
        }
        if let Some(winner) = &winner {
            rec.fact("winner", winner.register).fact("cost", relative(lowest));
        }
        let regions: SmallVec<Region, 2> = winner.into_iter().chain(compact).collect();
        if regions.is_empty() {
            rec.fact("declined", "no register has a region that costs less than the bound");
            return Vec::new();
        }

        let event = rec.nest();
        let mut editor = Editor::new(rec, allocator, &self.graph, reg, Remainder::SpillsFast);
        let mut cut = Cut::new(&self.graph, &mut self.interference, &mut self.owners);
        let regions: SmallVec<Region, 2> =
            regions.into_iter().filter(|region| cut.claim(&mut editor, region)).collect();
        for record in &self.summary.records {
            if !cut.use_block(&mut editor, record) && worth::is_worth_isolating(editor.rec, reg, record) {
                editor.isolate(record);
            }
        }
        cut.through_blocks(&mut editor, regions.iter().flat_map(|region| &region.through));
        let products = editor.finish(&mut self.calculator);

        // A product that is split again must be smaller each time, or splitting might never end.
        let extent = |state: &State, range: &LiveRange| self.graph.live_blocks(state.slots(), range).count_ones(..);
        let whole = extent(rec, &self.summary.interval.main);
        conclude(rec, allocator, event, products, |rec, product, part| match part {
            REMAINDER => Stage::Spill,
            _ if part <= regions.len() && extent(rec, &rec.interval(product).main) >= whole => Stage::Split2,
            _ => Stage::New,
        })
    }

    /// The user's split: a new register holds the value from before `inst` on, in all the code that can only be
    /// reached through it.
    pub fn split_at(
        &mut self,
        rec: &mut Recorder,
        allocator: &mut Allocator,
        reg: VirtReg,
        inst: Inst,
    ) -> Result<Vec<VirtReg>, Failure> {
        let refuse = |reason| Failure::refusal(format!("{} cannot be split there: {reason}", rec.function.show(reg)));
        let point = rec.slots().try_of(inst).ok_or_else(|| refuse("the instruction has no slot"))?;
        let (home, range) = (rec.slots().block_of(point), &rec.interval(reg).main);
        if !range.live_at(point) {
            return Err(refuse("it is not live into that instruction"));
        }
        if point > self.graph.last_split_point(rec, range, home) {
            return Err(refuse("control may already have left the block"));
        }
        if self.graph.is_in_prologue(rec, home, point) {
            return Err(refuse("nothing may go above that instruction"));
        }
        self.summary.analyze(rec, &self.graph, reg);
        let dominators = &allocator.flow.dominators;
        let is_below = |block: Block| block != home && dominators.dominates(home, block);
        let is_enclosed = |&bundle: &Bundle| {
            self.graph.bundles[bundle].iter().all(|&block| self.graph[block].entry != bundle || is_below(block))
        };
        let block_at = |position: usize| rec.function.layout[position];
        let live = self.graph.live_blocks(rec.slots(), range);
        let region = Region {
            register: None,
            bundles: live.ones().map(|position| self.graph[block_at(position)].exit).filter(is_enclosed).collect(),
            through: self.summary.through.ones().map(block_at).filter(|&block| block != home).collect(),
        };
        let is_here = |record: &UseRecord| {
            record.block == home && (record.live_in || record.first < point) && (record.live_out || point < record.last)
        };
        let passing =
            UseRecord { block: home, first: point, last: point, live_in: true, live_out: true, has_def: false };
        let here = self.summary.records.iter().copied().find(is_here).unwrap_or(passing);

        let event = rec.event(Kind::SPLIT, reg).fact("method", "manual").fact("at", point).nest();
        let mut editor = Editor::new(rec, allocator, &self.graph, reg, Remainder::Competes);
        let mut cut = Cut::new(&self.graph, &mut self.interference, &mut self.owners);
        let part = if cut.claim(&mut editor, &region) { REMAINDER + 1 } else { editor.open() };
        let start = editor.enter_before(part, point);
        let end = match cut.borders(&editor, home) {
            [_, Some(_)] if here.live_out => self.graph[home].end,
            _ => editor.leave_after_uses(part, &UseRecord { last: here.last.max(point.register()), ..here }),
        };
        editor.give(part, start, end);
        for record in self.summary.records.iter().filter(|record| !is_here(record)) {
            cut.use_block(&mut editor, record);
        }
        cut.through_blocks(&mut editor, region.through.iter());
        let products = editor.finish(&mut self.calculator);
        Ok(conclude(rec, allocator, event, products, |_, _, _| Stage::New))
    }
}

/// The product that holds the value on a bundle, and the register that it is meant for.
pub type Owners = Marks<Bundle, (Part, Option<PhysReg>)>;

/// Tells the editor, block by block, which products meet there.
struct Cut<'a> {
    graph: &'a Graph,
    interference: &'a mut InterferenceCache,
    owners: &'a mut Owners,
}

impl<'a> Cut<'a> {
    fn new(graph: &'a Graph, interference: &'a mut InterferenceCache, owners: &'a mut Owners) -> Self {
        owners.clear();
        Self { graph, interference, owners }
    }

    /// Opens a product for the bundles of a region that no earlier one has, if there are any.
    fn claim(&mut self, editor: &mut Editor, region: &Region) -> bool {
        let mut part = None;
        for &bundle in &region.bundles {
            if !self.owners.contains(bundle) {
                self.owners.set(bundle, (*part.get_or_insert_with(|| editor.open()), region.register));
            }
        }
        part.is_some()
    }

    fn borders(&mut self, editor: &Editor, block: Block) -> [Option<Border>; 2] {
        let facts = &self.graph[block];
        [(facts.entry, true), (facts.exit, false)].map(|(bundle, is_entry)| {
            let (part, register) = self.owners.get(bundle)?;
            let busy = register
                .map(|register| {
                    self.interference.of(editor.rec, &editor.allocator.matrix, self.graph, register).busy(facts)
                })
                .filter(|busy| busy.is_some());
            Some(Border { part, obstacle: busy.map(|busy| if is_entry { busy.first } else { busy.last }) })
        })
    }

    /// Returns whether a region touches the record.
    fn use_block(&mut self, editor: &mut Editor, record: &UseRecord) -> bool {
        let [entry, exit] = self.borders(editor, record.block);
        match (entry.filter(|_| record.live_in), exit.filter(|_| record.live_out)) {
            (None, None) => return false,
            (Some(entry), None) => editor.arrive(record, entry),
            (None, Some(exit)) => editor.depart(record, exit),
            (entry, exit) => editor.cross(record.block, entry, exit),
        }
        true
    }

    /// Each block is edited once, though two regions may list it.
    fn through_blocks<'b>(&mut self, editor: &mut Editor, blocks: impl Iterator<Item = &'b Block>) {
        let mut edited = EntitySet::new();
        for &block in blocks.filter(|&&block| edited.insert(block)) {
            let [entry, exit] = self.borders(editor, block);
            editor.cross(block, entry, exit);
        }
    }
}
