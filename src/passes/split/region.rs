//! Costing a region: where a range could stay in one register, and what the copies around that would cost.

use super::graph::{Bundle, Graph};
use super::interference::Busy;
use super::placement::{Placer, Wish};
use super::summary::{Summary, UseRecord};
use crate::analysis::{Loops, Marks};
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
#[derive(Default)]
pub struct Shaper {
    placer: Placer,
    /// For each use record, at its entry and at its exit.
    wishes: Vec<[Wish; 2]>,
    through: Vec<Block>,
    collected: Marks<Block>,
}

impl Shaper {
    pub fn region(&self, register: Option<PhysReg>) -> Region {
        Region { register, bundles: self.placer.region().collect(), through: self.through.clone() }
    }

    /// The region that holds the uses together and as few other blocks as it can, whatever the register.
    pub fn compact(&mut self, subject: Subject, loops: &Loops) -> Option<Region> {
        if subject.summary.through_count == 0 {
            return None;
        }
        self.weigh_uses(subject, &mut |_| None, u64::MAX).ok()?;
        // An induction variable is better kept in a register all round its loop.
        let is_induction = subject.summary.looks_like_induction_variable(loops);
        let grown = self.grow(subject, |placer, blocks| {
            let is_one_loop = || blocks.iter().all(|&block| loops.innermost(block) == loops.innermost(blocks[0]));
            if !(is_induction && blocks.len() > 1 && loops.is_header(blocks[0]) && is_one_loop()) {
                blocks.iter().for_each(|&block| placer.add_wishes(subject.graph, block, [Wish::Spill; 2], 2));
            }
            Ok(())
        });
        grown.ok().map(|()| self.region(None))
    }

    /// Shapes the region of a register that is `busy` in places, and returns the frequency of its copies.
    pub fn cost(
        &mut self,
        subject: Subject,
        mut busy: impl FnMut(Block) -> Option<Busy>,
        bound: u64,
    ) -> Result<u64, Dropped> {
        let mut cost = self.weigh_uses(subject, &mut busy, bound)?;
        let mut are_busy = Vec::with_capacity(subject.summary.through_count);
        self.grow(subject, |placer, blocks| enter_through_blocks(subject, placer, blocks, &mut busy, &mut are_busy))?;
        let graph = subject.graph;
        let inside = |block: Block| {
            [self.placer.wants_register(graph[block].entry), self.placer.wants_register(graph[block].exit)]
        };
        let mut charge = |block: Block, copies: u64| cost = cost.saturating_add(copies * graph[block].frequency);
        for (record, wishes) in subject.summary.records.iter().zip(&self.wishes) {
            let (inside, live) = (inside(record.block), [record.live_in, record.live_out]);
            let disagrees = |&side: &usize| live[side] && inside[side] != (wishes[side] == Wish::Register);
            charge(record.block, (0..2).filter(disagrees).count() as u64);
        }
        for (&block, is_busy) in self.through.iter().zip(are_busy) {
            let [entry, exit] = inside(block);
            charge(block, u64::from(entry != exit) + 2 * u64::from(entry & exit & is_busy));
        }
        Ok(cost)
    }

    /// Finds the wishes of the use records, and the cost of the copies that no region can avoid.
    fn weigh_uses(
        &mut self,
        subject: Subject,
        busy: &mut impl FnMut(Block) -> Option<Busy>,
        bound: u64,
    ) -> Result<u64, Dropped> {
        self.wishes.clear();
        let mut cost = 0u64;
        for record in &subject.summary.records {
            let (wishes, copies) = wishes_of(subject, record, busy(record.block))?;
            self.wishes.push(wishes);
            cost = cost.saturating_add(copies * subject.graph[record.block].frequency);
            if cost >= bound {
                return Err(Dropped::TooCostly(cost));
            }
        }
        Ok(cost)
    }

    /// Grows the region outward from the uses, letting `enter` tell the placer of each round's new blocks.
    fn grow(
        &mut self,
        Subject { graph, summary, .. }: Subject,
        mut enter: impl FnMut(&mut Placer, &[Block]) -> Result<(), Dropped>,
    ) -> Result<(), Dropped> {
        self.placer.reset(graph);
        for (record, &wishes) in summary.records.iter().zip(&self.wishes) {
            self.placer.add_wishes(graph, record.block, wishes, 1);
        }
        self.placer.start();
        self.through.clear();
        self.collected.clear();
        let mut spent = 0;
        loop {
            let known = self.through.len();
            for &bundle in self.placer.frontier() {
                let blocks = &graph.bundles[bundle];
                spent += blocks.len();
                if spent >= GROWTH_BUDGET {
                    return Err(Dropped::TooComplex);
                }
                for &block in blocks {
                    if summary.through.contains(block) && self.collected.insert(block) {
                        self.through.push(block);
                    }
                }
            }
            if self.through.len() == known {
                return self.placer.region().next().map(drop).ok_or(Dropped::NoRegion);
            }
            enter(&mut self.placer, &self.through[known..])?;
            self.placer.settle(graph);
        }
    }
}

impl Subject<'_> {
    /// Whether the register is still taken where the last copy of the block would have to go.
    fn blocks_exit(self, block: Block, busy: Busy) -> bool {
        busy.last >= self.graph.last_split_point(self.state, &self.summary.interval.main, block)
    }
}

/// What a use record wants at its borders, and how many copies it needs even if it gets that.
fn wishes_of(subject: Subject, record: &UseRecord, busy: Option<Busy>) -> Result<([Wish; 2], u64), Dropped> {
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
    let Some(busy) = busy else { return Ok(([entry, exit], 0)) };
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
        if subject.blocks_exit(record.block, busy) {
            exit = Wish::MustSpill;
        } else if busy.last > record.last {
            exit = Wish::Spill;
        }
        copies += u64::from(matches!(exit, Wish::MustSpill | Wish::Spill) || busy.last > record.first);
    }
    Ok(([entry, exit], copies))
}

/// Tells the placer of blocks without uses, and notes in `are_busy` which have interference.
fn enter_through_blocks(
    subject: Subject,
    placer: &mut Placer,
    blocks: &[Block],
    busy: &mut impl FnMut(Block) -> Option<Busy>,
    are_busy: &mut Vec<bool>,
) -> Result<(), Dropped> {
    let graph = subject.graph;
    let (mut free, mut free_count) = ([blocks[0]; BATCH], 0);
    let (mut taken, mut taken_count) = ([(blocks[0], [Wish::Nothing; 2]); BATCH], 0);
    let link = |placer: &mut Placer, batch: &[Block]| batch.iter().for_each(|&block| placer.add_link(graph, block));
    let wish = |placer: &mut Placer, batch: &[(Block, [Wish; 2])]| {
        batch.iter().for_each(|&(block, wishes)| placer.add_wishes(graph, block, wishes, 1));
    };
    for &block in blocks {
        let busy = busy(block);
        are_busy.push(busy.is_some());
        if let Some(busy) = busy {
            if graph.is_in_prologue(subject.state, block, graph[block].start) {
                return Err(Dropped::Prologue);
            }
            let spill = |is_forced| if is_forced { Wish::MustSpill } else { Wish::Spill };
            taken[taken_count] =
                (block, [spill(busy.first <= graph[block].start), spill(subject.blocks_exit(block, busy))]);
            taken_count = (taken_count + 1) % BATCH;
            if taken_count == 0 {
                wish(placer, &taken);
            }
        } else {
            free[free_count] = block;
            free_count = (free_count + 1) % BATCH;
            if free_count == 0 {
                link(placer, &free);
            }
        }
    }
    wish(placer, &taken[..taken_count]);
    link(placer, &free[..free_count]);
    Ok(())
}
