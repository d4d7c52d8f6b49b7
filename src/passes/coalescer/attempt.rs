//! What happens to one copy.

use super::obstacle::Obstacle;
use super::remat::{self, COPIED_VALUE};
use super::{Coalescer, erase_dead, fallbacks, reserved, trivial};
use crate::analysis::{CopyPair, Move};
use crate::mir::{Inst, Reg};
use crate::rules::{self, Join};
use crate::timeline::{EventId, Kind, Recorder};

pub enum Progress {
    Made,
    /// The copy stays for now, but other joins may change that.
    Possible,
    None,
}

/// One attempt, and the event that its findings go on.
#[derive(Clone, Copy)]
pub struct Attempt {
    pub copy: Inst,
    pub ends: Move,
    event: EventId,
}

impl Attempt {
    fn succeeds(self, rec: &mut Recorder, outcome: &'static str) -> Progress {
        rec.fact_on(self.event, "outcome", outcome);
        Progress::Made
    }

    fn fails(self, rec: &mut Recorder, progress: Progress) -> Progress {
        rec.fact_on(self.event, "outcome", "stays");
        progress
    }

    fn is_barred(self, rec: &mut Recorder, obstacle: Obstacle) -> Progress {
        obstacle.record(rec, self.event, self.ends);
        self.fails(rec, Progress::None)
    }
}

impl Coalescer {
    pub(super) fn attempt(&mut self, rec: &mut Recorder, copy: Inst) -> Progress {
        let function = &rec.function;
        let Some(ends) = Move::of(function.target, &function[copy]).filter(|_| function.is_placed(copy)) else {
            return Progress::None;
        };
        let event =
            rec.event(Kind::COALESCE, copy).fact("source", ends.from.reg).fact("destination", ends.to.reg).nest();
        let attempt = Attempt { copy, ends, event };
        let progress = match CopyPair::of(&rec.function, ends) {
            Err(mismatch) => attempt.is_barred(rec, Obstacle::Mismatch(mismatch)),
            Ok(pair) if pair.survivor.phys().is_some() => self.attempt_physical(rec, attempt, pair),
            Ok(pair) => self.attempt_virtual(rec, attempt, pair),
        };
        rec.end(event);
        progress
    }

    fn attempt_physical(&mut self, rec: &mut Recorder, attempt: Attempt, pair: CopyPair) -> Progress {
        let Err(obstacle) = reserved::join(rec, &mut self.intervals, pair) else {
            return attempt.succeeds(rec, "joined");
        };
        obstacle.record(rec, attempt.event, attempt.ends);
        match self.rematerialize(rec, attempt, pair) {
            Ok(()) => attempt.succeeds(rec, "rematerialized"),
            Err(refusal) if refusal == COPIED_VALUE || obstacle.may_pass() => attempt.fails(rec, Progress::Possible),
            Err(_) => attempt.fails(rec, Progress::None),
        }
    }

    fn attempt_virtual(&mut self, rec: &mut Recorder, attempt: Attempt, mut pair: CopyPair) -> Progress {
        let Attempt { copy, ends, event } = attempt;
        if let Some(obstacle) = objection(rec, attempt, pair) {
            return attempt.is_barred(rec, obstacle);
        }
        if rec.function[copy].regs().all(|(_, operand)| operand.is_use() || operand.is_dead()) {
            erase_dead(rec, vec![copy]);
            return attempt.succeeds(rec, "dead");
        }
        if trivial::drop_if_undefined(rec, &mut self.intervals, copy, ends) {
            attempt.succeeds(rec, "undefined");
            return Progress::None;
        }
        if pair.survivor == pair.absorbed {
            trivial::erase_identity(rec, &mut self.intervals, copy, pair.absorbed);
            return attempt.succeeds(rec, "identity");
        }
        let segments = |pair: CopyPair| rec.interval(pair.absorbed).main.segments.len();
        if !pair.is_partial && segments(pair) > segments(pair.flipped()) {
            pair = pair.flipped();
        }
        let Err(obstacle) = self.join(rec, pair) else { return attempt.succeeds(rec, "joined") };
        obstacle.record(rec, event, ends);
        if self.rematerialize(rec, attempt, pair).is_ok() {
            return attempt.succeeds(rec, "rematerialized");
        }
        if let (Reg::Virt(source), Reg::Virt(destination), false) = (ends.from.reg, ends.to.reg, pair.is_partial) {
            let copy = fallbacks::FullCopy { inst: copy, source, destination, slot: rec.slots().of(copy) };
            for fallback in fallbacks::ALL {
                match (fallback.apply)(rec, &mut self.intervals, copy) {
                    Ok(()) => return attempt.succeeds(rec, fallback.outcome),
                    Err(refusal) => _ = rec.fact_on(event, fallback.refusal_key, refusal),
                }
            }
        }
        attempt.fails(rec, Progress::Possible)
    }

    fn rematerialize(&mut self, rec: &mut Recorder, attempt: Attempt, pair: CopyPair) -> Result<(), &'static str> {
        let source = remat::replace_copy(rec, attempt, pair).inspect_err(|&refusal| {
            rec.fact_on(attempt.event, "no_remat", refusal);
        })?;
        self.shrink_remat_source(rec, source);
        Ok(())
    }
}

/// What forbids a join whatever the live ranges are.
fn objection(rec: &Recorder, Attempt { copy, ends, .. }: Attempt, pair: CopyPair) -> Option<Obstacle> {
    let function = &rec.function;
    let joined_class = pair.class?;
    if function.subtarget.order(joined_class).is_empty() {
        return Some(Obstacle::EmptyClass(joined_class));
    }
    let (source_index, destination_index) = pair.indices();
    let (source_class, destination_class) =
        (function.class(ends.from.reg.virt()?), function.class(ends.to.reg.virt()?));
    let join = Join { copy, source_class, source_index, destination_class, destination_index, joined_class };
    let allows = rules::lowering(function).should_coalesce(function, rec.uses(), &rec.live, &join);
    (!allows).then_some(Obstacle::Veto(joined_class))
}
