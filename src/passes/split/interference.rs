//! Where, within each block, a physical register is not to be had.

use rustc_hash::FxHashMap;

use super::graph::{BlockFacts, Graph};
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
}

/// This many neighbouring blocks are looked up in one walk, which costs little more than a search for one of them.
const RUN: usize = 16;

struct Known {
    moves_seen: usize,
    fixed_count: usize,
    /// By position in the layout. Each run is worked out when it is first asked for.
    runs: Vec<[Busy; RUN]>,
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
    ) -> impl FnMut(&BlockFacts) -> Busy {
        let known = self.0.get_mut(&register).expect("the register has been refreshed");
        #[inline(always)]
        move |block| {
            let position = block.position as usize;
            let run = position / RUN;
            if !known.is_known[run] {
                known.is_known[run] = true;
                let borders = &graph.borders[run * RUN..];
                look_up(state, matrix, register, &borders[..borders.len().min(RUN + 1)], &mut known.runs[run]);
            }
            known.runs[run][position % RUN]
        }
    }
}

/// Fills in the blocks that lie between `borders`.
#[inline(never)]
fn look_up(state: &State, matrix: &Matrix, register: PhysReg, borders: &[Slot], run: &mut [Busy; RUN]) {
    *run = [Busy::NEVER; RUN];
    let (start, end) = (borders[0], borders[borders.len() - 1]);
    for &unit in matrix.units(register) {
        cover(run, borders, matrix.occupants_from(unit, start).map(|occupant| (occupant.start, occupant.end)));
    }
    for &unit in state.function.target.units(register) {
        let spans = &state.live.fixed[unit];
        cover(
            run,
            borders,
            spans[spans.partition_point(|span| span.end <= start)..].iter().map(|span| (span.start, span.end)),
        );
    }
    let masks = state.live.masks_between(start, end).iter();
    cover(
        run,
        borders,
        masks.filter(|&&(_, mask)| state.function.clobbers(mask, register)).map(|&(slot, _)| (slot, slot.dead())),
    );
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
