//! Where, within each block, a physical register is not to be had.

use std::hint::select_unpredictable;

use rustc_hash::FxHashMap;

use super::graph::{BlockFacts, Graph};
use super::placement::Wish;
use crate::analysis::Slot;
use crate::passes::allocator::Matrix;
use crate::target::PhysReg;
use crate::timeline::State;

/// From the earliest start to the latest end of what overlaps a block. Either may lie outside it.
#[derive(Clone, Copy, Debug)]
pub struct Busy {
    pub first: Slot,
    pub last: Slot,
}

impl Busy {
    pub const NEVER: Self = Self { first: Slot::NONE, last: Slot(0) };

    pub fn is_some(self) -> bool {
        self.first != Slot::NONE
    }

    /// What is left to wish for to a range that only passes through the block.
    pub fn passage(self, top: Slot, last_split_point: Slot) -> Passage {
        let spill = |is_forced| select_unpredictable(is_forced, Wish::MustSpill, Wish::Spill);
        select_unpredictable(self.is_some(), [spill(self.first <= top), spill(self.last >= last_split_point)], FREE)
    }
}

/// The wishes of a block without uses. It has none if the register is free all through it.
pub type Passage = [Wish; 2];
pub const FREE: Passage = [Wish::Nothing; 2];

/// This many neighbouring blocks are looked up in one walk, which costs little more than a search for one of them.
const RUN: usize = 16;

struct Known {
    moves_seen: usize,
    fixed_count: usize,
    /// By position in the layout. Each run is worked out when it is first asked for.
    runs: Vec<[Busy; RUN]>,
    /// Most questions are about blocks without uses, and their answers take an eighth of the room.
    passages: Vec<[Passage; RUN]>,
    is_known: Vec<bool>,
}

/// Ranges that are split one after another mostly ask about the same blocks and registers.
#[derive(Default)]
pub struct InterferenceCache(FxHashMap<PhysReg, Known>);

impl InterferenceCache {
    /// Forgets what has changed for a register since it was last asked about.
    pub fn refresh(&mut self, state: &State, matrix: &Matrix, graph: &Graph, register: PhysReg) {
        let (target, moves) = (state.function.target, matrix.moves());
        let fixed_count = target.units(register).iter().map(|&unit| state.live.fixed[unit].len()).sum();
        let count = state.function.layout.len().div_ceil(RUN);
        let unknown = || Known {
            moves_seen: moves.len(),
            fixed_count,
            runs: vec![[Busy::NEVER; RUN]; count],
            passages: vec![[FREE; RUN]; count],
            is_known: vec![false; count],
        };
        let known = self.0.entry(register).or_insert_with(unknown);
        let unseen = &moves[std::mem::replace(&mut known.moves_seen, moves.len())..];
        // Following many moves would cost more than looking again.
        if std::mem::replace(&mut known.fixed_count, fixed_count) != fixed_count || unseen.len() > RUN * count {
            known.is_known.fill(false);
        } else {
            let run_of = |slot| graph.position(state.slots(), slot) / RUN;
            for (_, span) in unseen.iter().filter(|&&(other, _)| target.overlap(other, register)) {
                known.is_known[run_of(span.start)..=run_of(span.end)].fill(false);
            }
        }
    }

    /// Looks up a register that has been refreshed.
    pub fn of<'a>(
        &'a mut self,
        state: &'a State,
        matrix: &'a Matrix,
        graph: &'a Graph,
        register: PhysReg,
    ) -> Obstacles<'a> {
        let known = self.0.get_mut(&register).expect("the register has been refreshed");
        Obstacles { state, matrix, graph, register, known }
    }
}

/// What is in the way of one register, block by block.
pub struct Obstacles<'a> {
    state: &'a State,
    matrix: &'a Matrix,
    graph: &'a Graph,
    register: PhysReg,
    known: &'a mut Known,
}

impl Obstacles<'_> {
    #[inline(always)]
    pub fn busy(&mut self, block: &BlockFacts) -> Busy {
        let (run, place) = self.find(block);
        self.known.runs[run][place]
    }

    /// It holds for every range, unless the block exits early.
    #[inline(always)]
    pub fn passage(&mut self, block: &BlockFacts) -> Passage {
        let (run, place) = self.find(block);
        self.known.passages[run][place]
    }

    #[inline(always)]
    fn find(&mut self, block: &BlockFacts) -> (usize, usize) {
        let run = block.position as usize / RUN;
        if !self.known.is_known[run] {
            self.look_up(run);
        }
        (run, block.position as usize % RUN)
    }

    #[inline(never)]
    fn look_up(&mut self, index: usize) {
        let Self { state, matrix, graph, register, .. } = *self;
        let borders = &graph.borders[index * RUN..];
        let borders = &borders[..borders.len().min(RUN + 1)];
        let (start, end) = (borders[0], borders[borders.len() - 1]);
        let run = &mut self.known.runs[index];
        *run = [Busy::NEVER; RUN];
        for &unit in matrix.units(register) {
            cover(run, borders, matrix.occupants_from(unit, start).map(|occupant| (occupant.start, occupant.end)));
        }
        for &unit in state.function.target.units(register) {
            let spans = &state.live.fixed[unit];
            let spans = &spans[spans.partition_point(|span| span.end <= start)..];
            cover(run, borders, spans.iter().map(|span| (span.start, span.end)));
        }
        let masks = state.live.masks_between(start, end).iter();
        let clobbers = masks.filter(|&&(_, mask)| state.function.clobbers(mask, register));
        cover(run, borders, clobbers.map(|&(slot, _)| (slot, slot.dead())));
        let ends = borders.iter().zip(&graph.last_split_points[index * RUN..]);
        for ((passage, busy), (&top, &point)) in self.known.passages[index].iter_mut().zip(run).zip(ends) {
            *passage = busy.passage(top, point);
        }
        self.known.is_known[index] = true;
    }
}

/// Widens each block's entry by the spans that overlap the block. They are sorted, and none ends before the first.
fn cover(run: &mut [Busy], borders: &[Slot], spans: impl Iterator<Item = (Slot, Slot)>) {
    let (mut block, count) = (0, borders.len() - 1);
    for (first, last) in spans.take_while(|&(first, _)| first < borders[count]) {
        while borders[block + 1] <= first {
            block += 1;
        }
        for (busy, _) in run[block..count].iter_mut().zip(&borders[block..]).take_while(|&(_, &top)| top < last) {
            *busy = Busy { first: busy.first.min(first), last: busy.last.max(last) };
        }
    }
}
