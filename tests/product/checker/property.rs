//! Whatever the function and whatever the user does to the allocator, the result keeps every value.

use regscope::check::{Outcome, structure, values};
use regscope::mir::{Function, VirtReg};
use regscope::passes::{self, Pass};
use regscope::timeline::{Edit, EventId, Intervention, Plan, State, Timeline};

use super::generator::{MACHINES, Machine, generate};
use crate::reading::function;
use crate::reading::random::Random;

fn random_edit(state: &State, random: &mut Random) -> Option<Edit> {
    let function = &state.function;
    let insts: Vec<_> = function.all_insts().collect();
    let mentioned: Vec<VirtReg> =
        insts.iter().flat_map(|&inst| &function[inst].operands).filter_map(|operand| operand.virt()).collect();
    let reg = *mentioned.get(random.below(mentioned.len().max(1)))?;
    Some(match random.below(5) {
        0 => Edit::Force(reg, *random.pick(function.subtarget.order(function.class(reg)))),
        1 => Edit::Spill(reg),
        2 => Edit::Split(reg, *random.pick(&insts)),
        3 => Edit::Weight(reg, random.below(1000) as f32 / 100.0),
        _ => Edit::Greedy(random.below(2) == 0),
    })
}

/// Reserves most of the machine's spare registers from the start.
fn scarce_plan(machine: &Machine, function: &Function, random: &mut Random) -> Plan {
    let spare = machine.spare.split_whitespace().filter(|_| random.below(8) > 0);
    let reserve = |name| (EventId(0), Intervention::Edit(Edit::Reserve(function.target.reg_by_name(name).unwrap())));
    Plan { interventions: spare.map(reserve).collect(), event_budget: 200_000, ..Plan::default() }
}

fn fault(before: &Function, timeline: &Timeline) -> Option<String> {
    let after = &timeline.state().function;
    let failure = timeline.failure().map(|failure| failure.headline(timeline.state()));
    failure.or_else(|| structure(after).first().map(|fault| fault.describe(after))).or_else(|| {
        Some(values(before, after)).filter(|verdict| verdict.outcome != Outcome::Ok).map(|verdict| verdict.reason)
    })
}

/// Allocates one function again and again, each time with one more edit, and says what went wrong first.
fn trial(seed: u64) -> Option<String> {
    let mut random = Random::new(seed);
    let machine = &MACHINES[seed as usize % MACHINES.len()];
    let text = generate(machine, &mut random);
    let before = function(&text);
    let passes = [if random.below(5) == 0 { Pass::Basic } else { Pass::Greedy(None) }, Pass::Rewriter];
    let mut plan = scarce_plan(machine, &before, &mut random);
    let mut edits = Vec::new();
    for _ in 0..5 {
        let mut timeline = passes::run(before.clone(), &passes, &plan);
        let is_refused = timeline.failure().is_some_and(|failure| failure.get("refused").flag().is_some());
        if is_refused && edits.pop().is_some() {
            plan.interventions.pop();
        } else if let Some(fault) = fault(&before, &timeline) {
            return Some(format!("seed {seed}, {}, edits {edits:?}: {fault}\n{text}", passes[0]));
        }
        // Each edit comes after the one before, so that it is chosen in the run that it applies to.
        let earliest = plan.interventions.last().map_or(0, |(event, _)| event.index());
        let event = EventId((earliest + random.below(timeline.last().index() - earliest + 1) / 2) as u32);
        timeline.goto(event);
        if let Some(edit) = random_edit(timeline.state(), &mut random) {
            edits.push((event, edit));
            plan.interventions.push((event, Intervention::Edit(edit)));
        }
    }
    None
}

#[test]
fn random_allocations_keep_every_value() {
    let failures: Vec<String> = Random::seeds(0..80).filter_map(trial).take(20).collect();
    assert!(failures.is_empty(), "{}", failures.join("\n"));
}
