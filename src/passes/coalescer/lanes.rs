//! The sub-ranges of a join.

use super::join::sides;
use super::values::{Fate, SURVIVOR, Scope, Verdict, Verdicts, judge};
use crate::analysis::{Calculator, CopyPair, Interval, LiveRange, Slot, SubRange};
use crate::target::{LaneMask, SubReg};
use crate::timeline::Recorder;

/// Where a joined interval may reach further than its readers need.
#[derive(Default)]
pub struct Slack {
    pub in_main: bool,
    pub lanes: LaneMask,
}

/// Gives `kept` the sub-ranges of the joined register, if it needs any. The main ranges are not yet joined.
pub fn join(
    rec: &Recorder,
    calculator: &mut Calculator,
    pair: CopyPair,
    kept: &mut Interval,
    added: &Interval,
    verdicts: &mut Verdicts,
) -> Slack {
    let (target, mut slack) = (rec.function.target, Slack::default());
    let Some(class) = pair.class else { return slack };
    let becomes_part = pair.survivor_index.is_none() && pair.absorbed_index.is_some();
    if kept.subs.is_empty() && added.subs.is_empty() && !(becomes_part && rec.function.subtarget.tracks_lanes_of(class))
    {
        return slack;
    }
    let placed = |interval: &Interval, index: SubReg| -> Vec<SubRange> {
        if interval.subs.is_empty() {
            let lanes = if index.is_some() { target.sub_reg_lanes(index) } else { target.class(class).lanes };
            return vec![SubRange { lanes, range: interval.main.clone() }];
        }
        let place = |sub: &SubRange| SubRange { lanes: target.compose_lanes(index, sub.lanes), ..sub.clone() };
        interval.subs.iter().map(place).collect()
    };
    kept.subs = placed(kept, pair.survivor_index);
    let survivor = pair.flipped().absorbed;
    for incoming in placed(added, pair.absorbed_index) {
        kept.refine_sub_ranges(rec.code(), survivor, incoming.lanes, pair.survivor_index, |sub| {
            join_sub_range(rec, calculator, pair, sub, incoming.range.clone());
        });
    }

    // A main value that no lane is defined by is an IMPLICIT_DEF that every lane has done away with.
    let is_defined_at =
        |def: Slot| kept.subs.iter().any(|sub| sub.range.value_at(def).is_some_and(|it| sub.range.def(it) == def));
    for verdict in &mut verdicts.sides[SURVIVOR] {
        if verdict.fate == Fate::Keep
            && verdict.def != Slot::NONE
            && !verdict.def.is_block()
            && !is_defined_at(verdict.def)
        {
            (verdict.is_cut, slack.in_main) = (true, true);
        }
    }
    for side in 0..2 {
        for verdict in verdicts.sides[side].iter().filter(|verdict| verdict.loses_its_def()) {
            let twin =
                verdict.other.filter(|_| verdict.is_twin).map(|other| verdicts.sides[1 - side][other.index()].def);
            for sub in &mut kept.subs {
                if forget_def(rec, calculator, &mut sub.range, verdict, twin) {
                    slack.lanes |= sub.lanes;
                }
            }
        }
    }
    kept.subs.retain(|sub| !sub.range.is_empty());
    slack
}

fn join_sub_range(
    rec: &Recorder,
    calculator: &mut Calculator,
    pair: CopyPair,
    sub: &mut SubRange,
    mut added: LiveRange,
) {
    if sub.range.is_empty() {
        sub.range = added;
        return;
    }
    let mut verdicts = judge(rec, pair, sides(pair, [&sub.range, &added]), Scope::Lanes(sub.lanes))
        .expect("lanes fit together wherever their whole registers do");
    let ends = verdicts.make_room(rec.code(), calculator, [&mut sub.range, &mut added]);
    for (side, range) in [&mut sub.range, &mut added].into_iter().enumerate() {
        verdicts.spent_placeholders(side).for_each(|value| range.remove_value(value));
    }
    sub.range = verdicts.unite([&sub.range, &added]);
    calculator.extend_to(rec.code(), &mut sub.range, ends, &[]);
}

/// Adjusts a sub-range for an instruction that will be erased, and returns whether it may then be too long.
/// `twin` is the def of the value that makes the instruction redundant.
fn forget_def(
    rec: &Recorder,
    calculator: &mut Calculator,
    range: &mut LiveRange,
    verdict: &Verdict,
    twin: Option<Slot>,
) -> bool {
    let query = range.query(verdict.def);
    let starts_here = |&value: &_| query.value_in.is_none() || (twin.is_some() && range.def(value) == verdict.def);
    if let Some(value) = query.value_out_or_dead.filter(starts_here) {
        let mut ends = Vec::new();
        calculator.prune_value(rec.code(), range, verdict.def, &mut ends);
        range.defs[value.index()] = Slot::NONE;
        if twin.is_some_and(|twin| range.query(twin).value_out_or_dead.is_some()) {
            calculator.extend_to(rec.code(), range, ends, &[]);
        }
        return true;
    }
    query.value_in.is_some_and(|value| {
        let passes_through = range.is_phi(value) && query.value_out() == Some(value);
        query.value_out().is_none() || (verdict.fate == Fate::Erase && passes_through)
    })
}
