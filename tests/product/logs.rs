//! LLVM's debug log as a timeline. The fixture is LLVM 22.1's log for the C file beside it.

use std::io::Cursor;
use std::path::Path;

use proptest::prelude::*;
use regscope::debugger::Session;
use regscope::debugger::input::OpenOptions;
use regscope::llvm::log::{FunctionLog, Index, LogError, is_log};
use regscope::mir::{Block, LoadOptions};
use regscope::timeline::{EventId, Kind, Timeline};

use crate::commands::say;
use crate::common::{code, events};

const LOG: &str = include_str!("../fixtures/log/mix.log");

fn read(log: &str) -> Result<(FunctionLog, Timeline), LogError> {
    let index = Index::of(log.as_bytes()).unwrap();
    let text = index.excerpt(Cursor::new(log), 0).unwrap();
    let (log, start) = FunctionLog::read(&index.names()[0], text, "", &LoadOptions::default())?;
    let timeline = log.timeline(start);
    Ok((log, timeline))
}

fn timeline(log: &str) -> Timeline {
    read(log).unwrap().1
}

fn session() -> Session {
    Session::open(&Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/fixtures/log/mix.log"), OpenOptions::default())
        .unwrap()
}

fn headlines(timeline: &Timeline, kind: Kind) -> Vec<String> {
    events(timeline, kind).iter().map(|event| event.headline(timeline.state())).collect()
}

fn up_to(marker: &str) -> &'static str {
    &LOG[..LOG.find(marker).unwrap()]
}

#[test]
fn the_index_finds_each_function() {
    assert!(is_log(LOG.as_bytes()) && !is_log(b"# Machine code for function f: NoPHIs\n"));
    assert_eq!(Index::of(LOG.as_bytes()).unwrap().names(), ["mix", "twice"]);
    assert!(say(&mut session(), "function twice\ncontinue\nlist").contains("@tick"));
}

#[test]
fn the_decisions_alone_lead_to_the_register_map() {
    let timeline = timeline(up_to("********** REWRITE"));
    let (state, mut homes) = (timeline.state(), Vec::new());
    for reg in state.function.virt_regs.keys() {
        let (name, allocation) = (state.function.show(reg), state.allocations[reg]);
        homes.extend(allocation.assigned.map(|register| format!("[{name} -> {}", state.function.show(register))));
        homes.extend(
            allocation.stack.map(|slot| format!("[{name} -> fi#{}", state.function.frame.objects[slot].number)),
        );
    }
    let map = up_to("function twice").lines().filter(|line| line.starts_with("[%"));
    let mut map: Vec<_> = map.map(|line| line.split(']').next().unwrap()).collect();
    map.sort_unstable();
    homes.sort_unstable();
    assert!(map.len() > 15);
    assert_eq!(homes, map);
}

#[test]
fn the_code_follows_joins_splits_and_spills() {
    let code = code(&timeline(up_to("********** REWRITE")));
    let rewritten = up_to("function twice").lines().filter(|line| line.starts_with("> "));
    assert_eq!(code.len(), rewritten.count());
    assert!(code.iter().any(|line| line.starts_with("%40:gr32 = IMUL32rm %40, %stack.3")));
}

#[test]
fn decisions_become_the_engines_kinds_of_event() {
    let timeline = timeline(LOG);
    assert_eq!(headlines(&timeline, Kind::PASS), ["register-coalescer", "greedy", "virtregrewriter"]);
    assert_eq!(headlines(&timeline, Kind::JOIN)[0], "join %5 into %35");
    assert_eq!(headlines(&timeline, Kind::EVICT), ["evict %13 from $ebx for %22", "evict %22 from $ebx for %35"]);
    assert!(headlines(&timeline, Kind::SPLIT)[0].starts_with("block split of %22 into %36, %37"));
    assert_eq!((events(&timeline, Kind::SPILL).len(), events(&timeline, Kind::REMAT).len()), (4, 1));
}

#[test]
fn commands_work_on_a_log() {
    let mut session = session();
    assert!(say(&mut session, "break evict\ncontinue").contains("evict %13 from $ebx for %22"));
    assert!(say(&mut session, "intervals %22").contains("[144r,416r:0)[416r,448r:1)"));
    let story = say(&mut session, "why %2");
    assert!(story.contains("joins %2 into %22") && story.contains("%37 in $ebp, with %36 spilled"), "{story}");
    assert!(session.execute("force %22 $rbx").is_err());
}

#[test]
fn a_saved_log_opens_without_its_file() {
    let folder = tempfile::tempdir().unwrap();
    let (path, mut session) = (folder.path().join("log.session"), session());
    say(&mut session, &format!("continue\nsave {}", path.display()));
    let mut opened = Session::open(&path, OpenOptions::default()).unwrap();
    assert_eq!(say(&mut opened, "why %22"), say(&mut session, "why %22"));
}

#[test]
fn a_line_of_a_patched_allocator_stays_on_its_event() {
    let timeline = timeline(&LOG.replacen("wait for second round\n", "wait for second round\nfrobbing %13\n", 1));
    assert_eq!(events(&timeline, Kind::DEFER)[0].get("log").text(), Some("frobbing %13"));
}

#[test]
fn a_crash_is_the_last_event() {
    let crash = "llc: Greedy.cpp:7: void f(): Assertion `Reg' failed.";
    let timeline = timeline(&format!("{}{crash}\nStack dump:\n", up_to("spillAroundUses %36")));
    let failure = timeline.failure().unwrap();
    assert_eq!((failure.get("message").text(), failure.get("log").text()), (Some(crash), Some("Stack dump:")));
    assert_eq!(timeline[failure.parent.unwrap()].kind, Kind::SPILL);
}

#[test]
fn an_excerpt_opens_without_code_and_says_so() {
    let (log, timeline) = read(&up_to("Trying to reconcile")[LOG.find("selectOrSplit GR32:%22").unwrap()..]).unwrap();
    assert!(log.notes().iter().any(|note| note.contains("code is unknown")));
    assert_eq!(headlines(&timeline, Kind::EVICT).len(), 2);
    assert!(headlines(&timeline, Kind::SPLIT)[0].contains("into %36, %37"));
    assert!(log.compare(&timeline).to_string().contains("not compared"));
    assert!(matches!(read("selectOrSplit \n"), Err(LogError::NoTarget)));
}

#[test]
fn a_log_that_stops_before_any_decision_shows_its_code() {
    assert_eq!(code(&timeline(up_to("********** REGISTER COALESCER")))[0], "%13:gr32 = COPY $r9d");
}

#[test]
fn the_engine_agrees_with_the_log_until_the_log_is_changed() {
    let (log, timeline) = read(LOG).unwrap();
    let comparison = log.compare(&timeline);
    assert!(comparison.difference.is_none() && comparison.skipped.is_empty() && comparison.same == 70, "{comparison}");

    let (log, timeline) = read(&LOG.replacen("assigning %12 to $ebp", "assigning %12 to $r13d", 1)).unwrap();
    let difference = log.compare(&timeline).difference.unwrap();
    assert_eq!(timeline[EventId(difference.event)].headline(timeline.state()), "assign %12 to $r13d");
    assert!(difference.engine.unwrap().starts_with("assign %12 to $ebp"));
}

#[test]
fn a_last_decision_that_only_the_engine_makes_is_a_difference() {
    let (start, end) = (LOG.find("\tConsidering merging to GR32 with %30 in %27"), LOG.find("\tResult = %27 [528r"));
    let (log, timeline) = read(&format!("{}{}", &LOG[..start.unwrap()], &LOG[end.unwrap()..])).unwrap();
    assert_eq!(log.compare(&timeline).difference.unwrap().engine.unwrap(), "join %30 into %27");
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 24, rng_seed: prop::test_runner::RngSeed::Fixed(7), ..ProptestConfig::default() })]

    #[test]
    fn a_damaged_log_opens_and_rewinds(cuts in prop::collection::vec((0..LOG.len(), 0..200_usize), 1..20)) {
        let mut damaged = LOG.to_owned();
        for (at, length) in cuts {
            damaged.replace_range(at.min(damaged.len())..(at + length).min(damaged.len()), "");
        }
        if let Ok((_, mut timeline)) = read(&damaged) {
            prop_assert_eq!(timeline.failure(), None);
            timeline.goto(EventId(0));
        }
    }
}

#[test]
fn blocks_keep_the_numbers_and_the_predecessors_that_break_ties() {
    let text = up_to("********** REGISTER COALESCER").replace("bb.1", "bb.9");
    let timeline = timeline(&text);
    let function = &timeline.state().function;
    let labels = |blocks: &[_]| blocks.iter().map(|&block: &Block| function[block].label).collect::<Vec<_>>();
    assert_eq!(labels(&function.layout), [0, 9, 2, 3, 4]);
    assert_eq!(labels(&function.blocks.keys().collect::<Vec<_>>()), [0, 2, 3, 4, 9]);
    assert_eq!(labels(&function[function.layout[4]].predecessors), [2, 4]);
    assert_eq!(labels(&function[function.layout[3]].predecessors), [4, 9]);
}

#[test]
fn a_later_dump_forgets_the_stack_slots_that_it_lacks() {
    let second_run = &up_to("Enqueuing %8")[LOG.find("********** GREEDY").unwrap()..];
    let timeline = timeline(&format!("{}{second_run}", up_to("********** REWRITE")));
    let state = timeline.state();
    let allocation = |name| state.allocations[state.function.virt_reg_by_name(name).unwrap()];
    assert_eq!(allocation("%36").stack, None);
    assert_eq!(state.function.show(allocation("%37").assigned.unwrap()), "$ebp");
}

#[test]
fn an_unknown_class_or_a_huge_slot_in_one_dump_does_not_spoil_the_next() {
    let first_end = LOG.find("# End machine code").unwrap();
    let misspelt = format!("{}{}", LOG[..first_end].replace(":gr32 = ", ":nosuch = "), &LOG[first_end..]);
    for log in [misspelt, LOG.replacen("r,", "r,4000000000r [16r,", 3)] {
        let timeline = timeline(&log);
        let mut printed = String::new();
        timeline.state().function.print(&mut printed);
        assert!(timeline.failure().is_none() && printed.contains("bb.0"));
    }
}
