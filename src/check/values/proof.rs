//! Proves that two places hold the same bits, by following both backwards until they meet.
//!
//! A claim that reaches the start of a block becomes one at the end of each predecessor. Meeting a claim
//! again, as happens round a loop, proves it: that is induction on the length of the run.

use rustc_hash::FxHashSet;

use super::pairing::Readings;
use super::program::{Computation, Point, Position, Trace, Value};
use super::storage::{self, Span};
use super::{Checker, Outcome, Verdict};
use crate::check::structure::quote;
use crate::mir::{Block, Inst, Operand};

/// That bits of the code after are those that the code before has at `expected`.
#[derive(Clone, Copy)]
pub struct Claim {
    /// The block on each side.
    pub blocks: [Block; 2],
    pub expected: Point,
    pub found: Found,
    pub reader: Reader,
    /// Whether the reader may have had its inputs swapped in a way that cannot be followed.
    pub may_be_commuted: bool,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Found {
    At(Point),
    /// From `offset` on, the result of a load that is folded into its reader.
    Loaded {
        index: usize,
        offset: u32,
    },
}

/// The read after allocation for whose sake a claim is made.
#[derive(Clone, Copy)]
pub struct Reader {
    pub inst: Inst,
    pub place: Operand,
    /// The operand that it had before.
    pub expected: Operand,
}

/// A claim on its way back, with the earliest move that the bits found have passed so far.
#[derive(Clone, Copy)]
pub struct Goal {
    pub claim: Claim,
    pub moved_at: Option<Position>,
}

pub struct Prover<'c, 'a> {
    checker: &'c Checker<'a>,
    assumed: FxHashSet<(Point, Found)>,
    /// What the current attempt has added to `assumed`, to be withdrawn if it fails.
    attempt: Vec<(Point, Found)>,
    pending: Vec<Goal>,
}

impl<'c, 'a> Prover<'c, 'a> {
    pub fn new(checker: &'c Checker<'a>) -> Self {
        Self { checker, assumed: FxHashSet::default(), attempt: Vec::new(), pending: Vec::new() }
    }

    /// Fails with the verdict on the first reading, or with one that is not sure.
    pub fn prove_any(&mut self, readings: &Readings) -> Result<(), Verdict> {
        let mut failures = Vec::new();
        for claims in readings {
            self.attempt.clear();
            self.pending.clear();
            self.pending.extend(claims.iter().map(|&claim| Goal { claim, moved_at: None }));
            match self.discharge() {
                Ok(()) => return Ok(()),
                Err(verdict) => failures.push(verdict),
            }
            self.attempt.iter().for_each(|key| _ = self.assumed.remove(key));
        }
        failures.into_iter().min_by_key(|verdict| verdict.outcome == Outcome::Wrong).map_or(Ok(()), Err)
    }

    fn discharge(&mut self) -> Result<(), Verdict> {
        while let Some(goal) = self.pending.pop() {
            self.step(goal)?;
        }
        Ok(())
    }

    /// Whether this is the first time that the claim comes up.
    fn assume(&mut self, expected: Point, found: Found) -> bool {
        let is_new = self.assumed.insert((expected, found));
        self.attempt.extend(is_new.then_some((expected, found)));
        is_new
    }

    fn step(&mut self, mut goal: Goal) -> Result<(), Verdict> {
        let (Checker { before, after, .. }, claim) = (self.checker, goal.claim);
        let mut expected = before.trace(claim.blocks[0], claim.expected);
        let found = match claim.found {
            Found::At(point) => {
                after.trace(claim.blocks[1], Point { span: point.span.take(expected.span.bits), ..point })
            }
            Found::Loaded { index, offset } => Trace {
                value: Some((Value::Computed { index, result: 0 }, offset)),
                written_at: after.position(claim.reader.inst),
                moved_at: None,
                ..expected
            },
        };
        let bits = found.span.bits;
        expected.span = expected.span.take(bits);
        if bits < claim.expected.span.bits {
            let found = match claim.found {
                Found::At(point) => Found::At(Point { span: point.span.skip(bits), ..point }),
                Found::Loaded { index, offset } => Found::Loaded { index, offset: offset + bits },
            };
            let expected = Point { span: claim.expected.span.skip(bits), ..claim.expected };
            self.pending.push(Goal { claim: Claim { expected, found, ..claim }, ..goal });
        }
        goal.moved_at = found.moved_at.or(goal.moved_at);
        match (expected.value, found.value) {
            (Some((Value::Undefined, _)), _) => Ok(()),
            (None, None) => self.cross_into_predecessors(goal, expected.span, found.span),
            (Some(_), Some(_)) => {
                let inputs = self.compare(goal, expected, found)?;
                inputs.into_iter().for_each(|computations| self.claim_inputs(goal, computations, [None; 2]));
                Ok(())
            }
            _ => self.compare_with_older(goal, expected, found),
        }
    }

    fn cross_into_predecessors(&mut self, goal: Goal, expected: Span, found: Span) -> Result<(), Verdict> {
        let (Checker { before, after, .. }, [old, new]) = (self.checker, goal.claim.blocks);
        if !self.assume(
            Point { span: expected, at: before.start(old) },
            Found::At(Point { span: found, at: after.start(new) }),
        ) {
            return Ok(());
        }
        if old == before.function.layout[0] {
            self.compare(goal, before.initial(expected), after.initial(found))?;
        }
        for &predecessor in &before.function[old].predecessors {
            let blocks = [predecessor, after.function.layout[before.keys.place(predecessor)]];
            let expected = Point { span: expected, at: before.exit(blocks[0], old) };
            let found = Found::At(Point { span: found, at: after.exit(blocks[1], new) });
            self.pending.push(Goal { claim: Claim { blocks, expected, found, ..goal.claim }, ..goal });
        }
        Ok(())
    }

    /// Compares two values. If they are computed alike, returns the computations, whose inputs remain to be compared.
    fn compare(&self, goal: Goal, expected: Trace, found: Trace) -> Result<Option<[&'c Computation<'a>; 2]>, Verdict> {
        let Checker { before, after, .. } = self.checker;
        match (expected.value, found.value) {
            (Some((Value::Undefined, _)), _) => return Ok(None),
            (
                Some((Value::Computed { index, result }, offset)),
                Some((Value::Computed { index: other, result: other_result }, other_offset)),
            ) => {
                let (old, new) = (&before.computations[index], &after.computations[other]);
                let bits = expected.span.bits.min(found.span.bits);
                if result == other_result && old.form.agrees(offset, &new.form, other_offset, bits) {
                    return Ok(Some([old, new]));
                }
            }
            (one, other) if one == other => return Ok(None),
            _ => {}
        }
        Err(self.checker.mismatch(goal, expected, found))
    }

    /// Each input is taken where its instruction reads it, unless `at` gives its side another position.
    fn claim_inputs(&mut self, goal: Goal, [old, new]: [&Computation; 2], at: [Option<Position>; 2]) {
        let Checker { before, after, .. } = self.checker;
        for ((expected, wanted), (place, held)) in old.inputs.iter().zip(&new.inputs) {
            let old_at = at[0].unwrap_or_else(|| before.read_position(old.inst, *expected));
            let new_at = at[1].unwrap_or_else(|| after.read_position(new.inst, *place));
            let reader = match place.phys().is_some() || place.virt().is_some() {
                true if expected.virt().is_some() || expected.phys().is_some() => {
                    Reader { inst: new.inst, place: (*place).into(), expected: (*expected).into() }
                }
                _ => goal.claim.reader,
            };
            for (wanted, held) in storage::zip(wanted, held) {
                let (expected, found) =
                    (Point { span: wanted, at: old_at }, Found::At(Point { span: held, at: new_at }));
                if self.assume(expected, found) {
                    self.pending.push(Goal { claim: Claim { expected, found, reader, ..goal.claim }, moved_at: None });
                }
            }
        }
    }

    /// One side makes the value in this block, and the other brings it in. That is right if it is
    /// rematerialised: made in the same way as every value that may come in, from inputs that have not changed.
    fn compare_with_older(&mut self, goal: Goal, expected: Trace, found: Trace) -> Result<(), Verdict> {
        let Checker { before, after, .. } = self.checker;
        let is_remade = found.value.is_some();
        let (program, block, older, newer) = match is_remade {
            true => (before, goal.claim.blocks[0], expected, found),
            false => (after, goal.claim.blocks[1], found, expected),
        };
        let reach = program.reach(block, older.span);
        for &(distance, origin) in &reach.origins {
            let newer = Trace { value: newer.value.map(|(value, offset)| (value, offset + distance)), ..newer };
            let (expected, found) = if is_remade { (origin, newer) } else { (newer, origin) };
            let computations = self.compare(goal, expected, found)?;
            // The same instruction on an earlier turn of a loop gave another value.
            if let Some((Value::Shared(_), _)) = expected.value {
                return Err(self.checker.mismatch(goal, expected, found));
            }
            let Some([old, new]) = computations else { continue };
            let original = if is_remade { old } else { new };
            let mut inputs = original.inputs.iter().flat_map(|(_, spans)| spans);
            if !old.inputs.is_empty()
                && inputs.any(|&input| reach.stretches.iter().any(|stretch| program.is_written(input, stretch)))
            {
                let (first, again) = (quote(before.function, old.inst), quote(after.function, new.inst));
                let reason =
                    format!("cannot tell whether {again} repeats {first}, since an input changes between them");
                return Err(Verdict::unknown(reason, Some(new.inst)));
            }
            let start = Some(program.start(block));
            self.claim_inputs(goal, [old, new], if is_remade { [start, None] } else { [None, start] });
        }
        Ok(())
    }
}
