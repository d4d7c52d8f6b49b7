//! Costing a region: where a range could stay in one register, and what the copies around that would cost.

use std::mem::{swap, take};

use cranelift_entity::EntityRef;

use super::graph::{BlockFacts, Bundle, Graph};
use super::interference::{Busy, FREE, Obstacles, Passage};
use super::placement::{Placer, Wish};
use super::stack::Stack;
use super::summary::{Summary, UseRecord};
use crate::analysis::{Loops, Slot};
use crate::mir::Block;
use crate::target::{Opcode, PhysReg};
use crate::timeline::State;

/// How many blocks the growth of one region may look at.
const GROWTH_BUDGET: usize = 10_000;
/// LLVM enters blocks in batches of this size, and the order shows in the result.
const BATCH: usize = 8;

/// The edges on which one product of a split holds the value.
pub struct Region {
    /// The register that it was shaped for, if any.
    pub register: Option<PhysReg>,
    pub bundles: Vec<Bundle>,
    /// The blocks without uses that touch it.
    pub through: Vec<Block>,
}

/// Why a register has no region.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Dropped {
    /// The copies within the blocks that use the range already cost this much.
    TooCostly(u64),
    NoRegion,
    /// A copy would have to go above a label.
    Prologue,
    TooComplex,
}

impl Dropped {
    /// The word for it in events.
    pub fn name(self) -> &'static str {
        match self {
            Self::TooCostly(_) => "too-costly",
            Self::NoRegion => "no-region",
            Self::Prologue => "no-room-for-copy",
            Self::TooComplex => "too-complex",
        }
    }
}

/// The range that regions are sought for.
#[derive(Clone, Copy)]
pub struct Subject<'a> {
    pub state: &'a State,
    pub graph: &'a Graph,
    pub summary: &'a Summary,
}

/// Holds the region that was shaped last.
pub struct Shaper {
    placer: Placer,
    /// For each use record, at its entry and at its exit.
    wishes: Vec<[Wish; 2]>,
    through: Stack<Block>,
    /// What the register left each of those blocks to wish for.
    passages: Vec<Passage>,
    /// Marks the subject's blocks without uses that are not among them yet. Many subjects never need it.
    unreached: Vec<bool>,
    /// The wishes that the region grew from and the cost of its borders, if it was for a register and this subject.
    precedent: (Vec<[Wish; 2]>, Option<Result<u64, Dropped>>),
}

impl Shaper {
    pub fn new(graph: &Graph) -> Self {
        Self {
            placer: Placer::new(graph),
            wishes: Vec::new(),
            through: Stack::new(graph.borders.len(), Block::from_u32(0)),
            passages: Vec::new(),
            unreached: Vec::new(),
            precedent: (Vec::new(), None),
        }
    }

    /// Call it before the first region of a subject.
    pub fn begin(&mut self) {
        self.precedent.1 = None;
        self.unreached.clear();
    }

    pub fn region(&self, register: Option<PhysReg>) -> Region {
        Region { register, bundles: self.placer.region().collect(), through: self.through.to_vec() }
    }

    /// The region that holds the uses together and as few other blocks as it can, whatever the register.
    pub fn compact(&mut self, subject: Subject, loops: &Loops) -> Option<Region> {
        if subject.summary.through.is_clear() {
            return None;
        }
        self.weigh_uses(subject, |_| Busy::NEVER, u64::MAX).ok()?;
        // An induction variable is better kept in a register all round its loop.
        let is_induction = subject.summary.looks_like_induction_variable(loops);
        let grown = self.grow(subject, |placer, blocks, _| {
            let is_one_loop = || blocks.iter().all(|&block| loops.innermost(block) == loops.innermost(blocks[0]));
            if !(is_induction && blocks.len() > 1 && loops.is_header(blocks[0]) && is_one_loop()) {
                blocks.iter().for_each(|&block| placer.add_wishes(&subject.graph[block], [Wish::Spill; 2], 2));
            }
            Ok(())
        });
        grown.ok().map(|()| self.region(None))
    }

    /// Shapes the region of a register, and returns the frequency of its copies.
    pub fn cost(&mut self, subject: Subject, mut obstacles: Obstacles, bound: u64) -> Result<u64, Dropped> {
        let within_uses = self.weigh_uses(subject, |block| obstacles.busy(block), bound)?;
        // Registers that only calls get in the way of look alike, and mostly follow each other in the order.
        let is_alike = |(&block, &passage)| subject.passage(block, &mut obstacles) == Ok(passage);
        let known = self.precedent.1.filter(|&outcome| {
            outcome != Err(Dropped::Prologue)
                && self.precedent.0 == self.wishes
                && self.through.iter().zip(&self.passages).all(is_alike)
        });
        let at_borders = known.unwrap_or_else(|| {
            self.grow(subject, |placer, blocks, passages| {
                enter_through(subject, placer, blocks, &mut obstacles, passages)
            })?;
            Ok(self.border_cost(subject))
        });
        swap(&mut self.precedent.0, &mut self.wishes);
        self.precedent.1 = Some(at_borders);
        Ok(within_uses.saturating_add(at_borders?))
    }

    /// The frequency of the copies where blocks do not get what they wish for.
    fn border_cost(&self, Subject { graph, summary, .. }: Subject) -> u64 {
        let inside = |block: &BlockFacts| [block.entry, block.exit].map(|bundle| self.placer.wants_register(bundle));
        let at_uses = summary.records.iter().zip(&self.wishes).map(|(record, wishes)| {
            let (inside, live) = (inside(&graph[record.block]), [record.live_in, record.live_out]);
            let copies = |side: usize| u64::from(live[side] & (inside[side] != (wishes[side] == Wish::Register)));
            (copies(0) + copies(1)) * graph[record.block].frequency
        });
        let elsewhere = self.through.iter().zip(&self.passages).map(|(&block, &passage)| {
            let [entry, exit] = inside(&graph[block]);
            (u64::from(entry != exit) + 2 * u64::from(entry & exit & (passage != FREE))) * graph[block].frequency
        });
        at_uses.chain(elsewhere).fold(0, u64::saturating_add)
    }

    /// Finds the wishes of the use records, and the cost of the copies that no region can avoid.
    fn weigh_uses(
        &mut self,
        subject: Subject,
        mut busy: impl FnMut(&BlockFacts) -> Busy,
        bound: u64,
    ) -> Result<u64, Dropped> {
        self.wishes.clear();
        let mut cost = 0u64;
        for record in &subject.summary.records {
            let block = &subject.graph[record.block];
            let (wishes, copies) = wishes_of(subject, record, busy(block))?;
            self.wishes.push(wishes);
            cost = cost.saturating_add(copies * block.frequency);
            if cost >= bound {
                return Err(Dropped::TooCostly(cost));
            }
        }
        Ok(cost)
    }

    /// Grows the region outward from the uses, letting `enter` tell the placer of each round's new blocks.
    fn grow(
        &mut self,
        Subject { state, graph, summary }: Subject,
        mut enter: impl FnMut(&mut Placer, &[Block], &mut Vec<Passage>) -> Result<(), Dropped>,
    ) -> Result<(), Dropped> {
        self.placer.reset(graph);
        for (record, &wishes) in summary.records.iter().zip(&self.wishes) {
            self.placer.add_wishes(&graph[record.block], wishes, 1);
        }
        self.placer.start();
        if self.unreached.is_empty() {
            self.unreached.resize(state.function.blocks.len(), false);
            summary.through.ones().for_each(|position| self.unreached[state.function.layout[position].index()] = true);
        } else {
            self.through.iter().for_each(|block| self.unreached[block.index()] = true);
        }
        self.through.clear();
        self.passages.clear();
        let mut spent = 0;
        loop {
            let known = self.through.len();
            for &bundle in self.placer.frontier() {
                let blocks = &graph.bundles[bundle];
                spent += blocks.len();
                if spent >= GROWTH_BUDGET {
                    return Err(Dropped::TooComplex);
                }
                self.through.extend_if(blocks, |block| take(&mut self.unreached[block.index()]));
            }
            if self.through.len() == known {
                return self.placer.region().next().map(drop).ok_or(Dropped::NoRegion);
            }
            enter(&mut self.placer, &self.through[known..], &mut self.passages)?;
            self.placer.settle();
        }
    }
}

impl Subject<'_> {
    fn last_split_point(self, block: Block) -> Slot {
        self.graph.last_split_point(self.state, &self.summary.interval.main, block)
    }

    #[inline(always)]
    fn passage(self, block: Block, obstacles: &mut Obstacles) -> Result<Passage, Dropped> {
        let facts = &self.graph[block];
        match facts.may_have_prologue | facts.exits_early {
            true => self.unusual_passage(block, obstacles.busy(facts)),
            false => Ok(obstacles.passage(facts)),
        }
    }

    #[cold]
    fn unusual_passage(self, block: Block, busy: Busy) -> Result<Passage, Dropped> {
        let top = self.graph[block].start;
        if busy.is_some() && self.graph.is_in_prologue(self.state, block, top) {
            return Err(Dropped::Prologue);
        }
        Ok(busy.passage(top, self.last_split_point(block)))
    }
}

/// What a use record wants at its borders, and how many copies it needs even if it gets that.
fn wishes_of(subject: Subject, record: &UseRecord, busy: Busy) -> Result<([Wish; 2], u64), Dropped> {
    let Subject { state, graph, .. } = subject;
    let ends_undefined = || {
        record.has_def
            && state
                .slots()
                .inst_at(record.last)
                .is_some_and(|inst| state.function[inst].opcode == Opcode::IMPLICIT_DEF)
    };
    let wish = |matters: bool| if matters { Wish::Register } else { Wish::Nothing };
    let (mut entry, mut exit, mut copies) = (wish(record.live_in), wish(record.live_out && !ends_undefined()), 0);
    if !busy.is_some() {
        return Ok(([entry, exit], 0));
    }
    if record.live_in {
        if busy.first <= graph[record.block].start {
            entry = Wish::MustSpill;
        } else if busy.first < record.first {
            entry = Wish::Spill;
        }
        if entry != Wish::Register && graph.is_in_prologue(state, record.block, record.first) {
            return Err(Dropped::Prologue);
        }
        copies += u64::from(entry != Wish::Register || busy.first < record.last);
    }
    if record.live_out {
        if busy.last >= subject.last_split_point(record.block) {
            exit = Wish::MustSpill;
        } else if busy.last > record.last {
            exit = Wish::Spill;
        }
        copies += u64::from(matches!(exit, Wish::MustSpill | Wish::Spill) || busy.last > record.first);
    }
    Ok(([entry, exit], copies))
}

/// Tells the placer of blocks without uses, and adds their passages.
fn enter_through(
    subject: Subject,
    placer: &mut Placer,
    blocks: &[Block],
    obstacles: &mut Obstacles,
    passages: &mut Vec<Passage>,
) -> Result<(), Dropped> {
    let (mut batches, mut counts) = ([[(&subject.graph[blocks[0]], FREE); BATCH]; 2], [0; 2]);
    let mut enter = |is_free: bool, batch: &[(&BlockFacts, Passage)]| match is_free {
        true => batch.iter().for_each(|&(block, _)| placer.add_link(block)),
        false => batch.iter().for_each(|&(block, wishes)| placer.add_wishes(block, wishes, 1)),
    };
    for &block in blocks {
        let passage = subject.passage(block, obstacles)?;
        passages.push(passage);
        let (batch, count) = (&mut batches[usize::from(passage == FREE)], &mut counts[usize::from(passage == FREE)]);
        batch[*count] = (&subject.graph[block], passage);
        *count = (*count + 1) % BATCH;
        if *count == 0 {
            enter(passage == FREE, batch);
        }
    }
    enter(false, &batches[0][..counts[0]]);
    enter(true, &batches[1][..counts[1]]);
    Ok(())
}
