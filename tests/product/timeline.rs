//! The cursor restores state exactly, and a run that goes wrong still leaves a timeline.

use std::fmt::Write;

use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};
use regscope::analysis::Liveness;
use regscope::mir::{Instr, Place};
use regscope::passes::{self, default_passes};
use regscope::target::Opcode;
use regscope::timeline::{EventId, Kind, Plan, Recorder, State, Timeline};

use crate::common::{case, parse};

/// Everything that can be seen of a state.
fn picture(state: &State) -> String {
    let mut text = String::new();
    state.function.print(&mut text);
    for reg in state.function.virt_regs.keys() {
        writeln!(text, "{:?} {:?} {:?}", state.function[reg], state.allocations[reg], state.live.interval(reg))
            .unwrap();
    }
    let slots = state.slots();
    for inst in state.function.all_insts() {
        writeln!(text, "{:?}", slots.try_of(inst).map(|slot| (slot, slots.number(slot), slots.inst_at(slot)))).unwrap();
    }
    writeln!(text, "{:?}", state.live.fixed.iter().filter(|(_, spans)| !spans.is_empty()).collect::<Vec<_>>()).unwrap();
    text
}

fn inputs() -> Vec<regscope::mir::Function> {
    let names =
        ["phi-swap", "phi-reuse-same-class", "remat-dead-chain", "lanes-undef", "out-of-registers", "fold-as-load"];
    names.into_iter().map(case).chain([parse(include_str!("../../sessions/mix.mir"))]).collect()
}

/// Each timeline with the picture of every event, taken on the way back from the end that the passes left.
fn recorded() -> Vec<(Timeline, Vec<String>)> {
    let record = |function| {
        let passes = default_passes(&function);
        let mut timeline = passes::run(function, &passes, &Plan::default());
        let events = (0..=timeline.last().0).rev();
        let mut pictures: Vec<_> =
            events.map(|event| (timeline.goto(EventId(event)), picture(timeline.state())).1).collect();
        pictures.reverse();
        (timeline, pictures)
    };
    inputs().into_iter().map(record).collect()
}

thread_local!(static RECORDED: Vec<(Timeline, Vec<String>)> = recorded());

proptest! {
    #![proptest_config(Config { cases: 64, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() })]

    #[test]
    fn going_forward_and_back_restores_the_state(input: prop::sample::Index, start: prop::sample::Index, count in 1..400u32) {
        let mut timeline = RECORDED.with(|all| input.get(all).0.clone());
        let start = EventId(start.index(timeline.events().len()) as u32);
        timeline.goto(start);
        let before = picture(timeline.state());
        (1..=count).chain((0..count).rev()).for_each(|offset| timeline.goto(EventId(start.0 + offset)));
        prop_assert_eq!(picture(timeline.state()), before);
    }

    #[test]
    fn goto_gives_one_state_from_either_side(input: prop::sample::Index, stops: [prop::sample::Index; 6]) {
        let (mut timeline, pictures) = RECORDED.with(|all| input.get(all).clone());
        for stop in stops.map(|stop| stop.index(pictures.len())) {
            timeline.goto(EventId(stop as u32));
            prop_assert_eq!(&picture(timeline.state()), &pictures[stop]);
        }
    }
}

#[test]
fn event_zero_is_the_input() {
    for (function, (_, pictures)) in inputs().into_iter().zip(recorded()) {
        assert_eq!(picture(&State::new(function)), pictures[0]);
    }
}

#[test]
fn a_panic_leaves_a_timeline_that_ends_in_it() {
    let mut timeline = Recorder::record(State::new(case("phi-swap")), &Plan::default(), |rec| {
        let first = rec.function.all_insts().next().unwrap();
        rec.event(Kind::ERASE, first).erase(first);
        panic!("a pass broke");
    });
    assert_eq!(timeline.failure().unwrap().headline(timeline.state()), "failed: internal error: a pass broke");
    timeline.goto(EventId(0));
    assert_eq!(picture(timeline.state()), picture(&State::new(case("phi-swap"))));
}

#[test]
fn a_run_that_never_ends_stops_with_the_registers_that_cycle() {
    let plan = Plan { event_budget: 500, ..Plan::default() };
    let timeline = Recorder::record(State::new(case("phi-swap")), &plan, |rec| {
        let regs: Vec<_> = rec.function.virt_regs.keys().collect();
        regs.iter().chain(regs[3..5].iter().cycle().take(10_000)).for_each(|&reg| _ = rec.event(Kind::SELECT, reg));
        Ok(())
    });
    let message = timeline.failure().unwrap().headline(timeline.state());
    assert_eq!(message, "failed: more than 500 events were recorded; these registers keep coming back: %3, %4");
}

#[test]
fn a_generic_register_is_announced_as_new_with_its_type() {
    let timeline = Recorder::record(State::new(case("phi-swap")), &Plan::default(), |rec| {
        rec.new_generic_reg("s32");
        Ok(())
    });
    let event = &timeline[timeline.last()];
    assert_eq!((event.kind, event.get("type").text()), (Kind::NEW, Some("s32")));
}

#[test]
fn a_small_function_gets_a_small_budget_of_events() {
    let timeline = Recorder::record(State::new(case("phi-swap")), &Plan::default(), |rec| {
        regscope::passes::run_on(rec, &[])?;
        loop {
            rec.event(Kind::NOTE, ());
        }
    });
    assert!(timeline.failure().is_some() && timeline.events().len() < 300_000);
}

#[test]
fn slots_stay_ordered_after_thousands_of_insertions_at_one_point() {
    let timeline = Recorder::record(State::new(case("early-clobber")), &Plan::default(), |rec| {
        rec.set_liveness(Liveness::compute(&rec.function, rec.uses()));
        let block = rec.function.layout[0];
        for place in (0..3000).map(|round| round % 2 == 0) {
            let place = if place { Place::end_of(block) } else { rec.function.start_of(block) };
            rec.insert(place, Instr::new(Opcode::KILL, []));
        }
        Ok(())
    });
    let state = timeline.state();
    let slots: Vec<_> = state.function.all_insts().map(|inst| state.slots().of(inst)).collect();
    assert_eq!(slots.len(), 3005);
    assert!(slots.is_sorted_by(|a, b| a < b && state.slots().number(*a) < state.slots().number(*b)));
}
