//! The command language, on the built-in example and the small cases.

use proptest::prelude::*;
use regscope::debugger::input::OpenOptions;
use regscope::debugger::{Command, CommandError, Moved, Session, commands};
use regscope::passes::parse_passes;
use regscope::timeline::{EventId, Kind};

use crate::common::case_path;

pub fn example() -> Session {
    Session::example().unwrap()
}

pub fn case(name: &str, passes: &str) -> Session {
    let options = OpenOptions { passes: Some(parse_passes(passes).unwrap()), ..OpenOptions::default() };
    Session::open(&case_path(name), options).unwrap()
}

/// Runs lines that must succeed, and gives the last one's text.
pub fn say(session: &mut Session, lines: &str) -> String {
    let run = |line| session.execute(line).unwrap_or_else(|error| panic!("`{line}`: {error}")).text();
    lines.split('\n').map(run).last().unwrap()
}

pub fn refusal(session: &mut Session, line: &str) -> String {
    let before = snapshot(session);
    let error = session.execute(line).expect_err(line).to_string();
    assert_eq!(snapshot(session), before, "`{line}` failed, and changed the session");
    error
}

#[track_caller]
pub fn assert_holds(text: &str, wanted: &str) {
    assert!(text.contains(wanted), "expected `{wanted}` in:\n{text}");
}

/// All that a user can see of the session.
pub fn snapshot(session: &Session) -> String {
    let mut text = String::new();
    let state = session.state();
    state.function.print(&mut text);
    for reg in state.function.virt_regs.keys() {
        let interval = state.live.interval(reg).map(|interval| interval.show(state.slots()).to_string());
        text.push_str(&format!("{:?} {interval:?}\n", state.allocations[reg]));
    }
    let breakpoints: Vec<_> = session.breakpoints().iter().map(ToString::to_string).collect();
    let place = (session.branch_number(), session.branches().len(), session.event_view(session.cursor()));
    format!("{text}{place:?} {breakpoints:?} {:?}", session.delegates())
}

pub fn ids(session: &Session, kind: Kind) -> Vec<EventId> {
    session.timeline().iter().filter(|(_, event)| event.kind == kind).map(|(id, _)| id).collect()
}

/// The register that the event at the cursor is about.
fn subject(session: &Session) -> String {
    session.event_view(session.cursor()).subject.as_str().unwrap().into()
}

#[test]
fn a_branch_that_fails_has_no_cost() {
    let session = &mut case("out-of-registers", "greedy");
    let text = say(session, "diff 0 0");
    assert_holds(&text, "both fail");
    assert!(!text.contains(" -> "), "{text}");

    let session = &mut example();
    say(session, "break seed\ncontinue");
    for name in "rax rbx rcx rdx rsi rdi rbp r8 r9 r10 r11 r12 r13 r14 r15".split(' ') {
        say(session, &format!("reserve ${name}"));
    }
    for line in ["diff 0", "diff 15 0"] {
        let text = say(session, line);
        assert_holds(&text, "branch 15 fails, so it has no cost");
        assert!(!text.contains("\ncost "), "{text}");
    }
}

#[test]
fn writing_from_a_dump_says_that_llc_needs_the_ir() {
    let folder = tempfile::TempDir::new().unwrap();
    let (dump, write) = (folder.path().join("pick.txt"), format!("write {}", folder.path().join("out.mir").display()));
    std::fs::write(&dump, crate::reading::PICK_DUMP).unwrap();
    let mut options = OpenOptions::default();
    options.target.triple = Some("x86_64".into());
    assert_holds(&say(&mut Session::open(&dump, options).unwrap(), &write), "a dump lacks the IR");
    assert!(!say(&mut example(), &write).contains("llc"));
}

#[test]
fn names_and_keys_in_the_table_are_unique() {
    for command in commands() {
        for name in command.aliases.iter().chain([&command.name]) {
            assert_eq!(Command::find(name).unwrap().usage, command.usage);
        }
        assert!(command.keys.iter().all(|&key| Command::for_key(key).unwrap().name == command.name));
        assert!(command.usage.starts_with(command.name) && !command.summary.is_empty());
    }
}

#[test]
fn prefixes_work_and_slips_get_suggestions() {
    let session = &mut example();
    assert_holds(&say(session, "ste 2"), "event 2/");
    assert_holds(&refusal(session, "contineu"), "did you mean `continue`?");
    assert_holds(&refusal(session, "br"), "could be break, branches, branch");
    assert_holds(&refusal(session, "break asign"), "did you mean `assign`?");
    assert_holds(&refusal(session, "print $rbxx"), "did you mean `$rbx`?");
    assert_holds(&refusal(session, "function mux"), "did you mean `mix`?");
    assert_holds(&refusal(session, "step 1 2"), "unexpected `2`; usage: step [N]");
    assert_holds(&refusal(session, "step -1"), "not a whole number");
    assert_holds(&refusal(session, "goto 999999"), "the last is");
    assert_holds(&refusal(session, "print %30"), "does not exist yet");
}

#[test]
fn an_empty_line_repeats_only_a_move() {
    let session = &mut example();
    say(session, "step 2\n\n");
    assert_eq!(session.cursor(), EventId(6));
    assert_eq!(say(session, "list\n"), "");
    assert_eq!(session.cursor(), EventId(6));
}

#[test]
fn moves_follow_the_nesting() {
    let session = &mut example();
    let passes = ids(session, Kind::PASS);
    say(session, "step\nnext");
    assert_eq!(session.cursor(), passes[1]);
    say(session, "step\nfinish");
    assert!(session.cursor() < passes[2]);
    say(session, &format!("goto {}\nfinish", passes[1].0));
    assert_eq!(session.cursor().0, passes[2].0 - 1);
    say(session, "step\nreverse-next 2");
    assert_eq!(session.cursor(), passes[0]);
    assert_holds(&say(session, "continue"), "end of timeline");
    assert_holds(&say(session, "step"), "end of timeline");
    assert!(say(session, "back 99999999999").starts_with("event 0/"));
}

#[test]
fn breakpoints_stop_in_both_directions() {
    let session = &mut example();
    let assignments = ids(session, Kind::ASSIGN);
    assert_holds(&say(session, "break assign\ncontinue"), "breakpoint 1: break assign");
    say(session, "continue");
    assert_eq!(session.cursor(), assignments[1]);
    say(session, "reverse-continue");
    assert_eq!(session.cursor(), assignments[0]);
    assert_holds(&say(session, "delete\nbreak virtregrewriter\ncontinue"), ": virtregrewriter");
    assert_holds(&refusal(session, "delete 1 7"), "no breakpoint 7");
}

#[test]
fn conditions_see_facts_and_registers() {
    let session = &mut example();
    say(session, "break assign if register == $r12 && class.starts_with(\"gr64\") && id %1 == 0\ncontinue");
    assert_eq!(session.event_view(session.cursor()).facts["register"], "$r12");
    assert_holds(&refusal(session, "break assign if wieght > 1"), "did you mean `weight`?");
    assert_holds(&refusal(session, "break assign if weight >"), "in the condition");
    assert_holds(&say(session, "delete\ngoto 0\nbreak if id + 1\ncontinue"), "the condition failed");
}

#[test]
fn a_watch_waits_for_a_register_that_does_not_exist_yet() {
    let session = &mut example();
    assert_holds(&say(session, "watch %26\ncontinue"), "%26");
    let output = session
        .execute("delete")
        .and_then(|_| session.execute("watch $ebx"))
        .and_then(|_| session.execute("c"))
        .unwrap();
    assert_eq!(output.get::<Moved>().unwrap().stopped_by.as_deref(), Some("breakpoint 1: watch $ebx"));
}

#[test]
fn looking_shows_code_registers_and_events() {
    let session = &mut example();
    assert_holds(&say(session, "list bb.1"), "144B    %15:gr32 = MOV32r0");
    assert_holds(&say(session, "print %15"), "%15:gr32\ninterval [144r,160r:0)");
    assert_holds(&say(session, "print $rdi"), "fixed [0B,64r)");
    assert_eq!(say(session, "intervals %15"), "%15 [144r,160r:0) 0@144r");
    assert_eq!(say(session, "events pass").lines().count(), 5);
    assert_eq!(session.execute("events 1..3").unwrap().json().as_array().unwrap().len(), 3);
}

#[test]
fn chains_name_their_source_or_their_fork() {
    let session = &mut case("copy-chain-fork", "none");
    assert!(say(session, "chain %4").ends_with("source: %1"));
    assert_holds(&say(session, "chain %4 single-use"), "forks at %3, which has 2 uses");
    assert!(say(session, "chain %3 single-use").ends_with("root: %1"));
    assert!(say(session, "chain %0").ends_with("source: $f1"));
    assert_holds(&refusal(&mut case("dead-def-two-components", "none"), "chain %2"), "no single def: it has 2");
}

#[test]
fn bundles_are_traced_analysed_and_edited() {
    let session = &mut case("bundles-unfinalized", "finalize-mi-bundles");
    assert_holds(&say(session, "bundles 16"), "no header yet");
    assert_holds(&say(session, "continue\nbundles 16"), "reads killed $r0, from member 1");
    assert_holds(&say(session, "analyze $r0 at 16"), "killed: yes");
    say(session, "unbundle 16\ncontinue");
    assert_eq!(say(session, "bundles 16"), "that instruction is in no bundle");
    assert_holds(&say(session, "bundle 16 32\ncontinue\nbundles 16"), "BUNDLE");
}

#[test]
fn a_what_if_keeps_the_past_and_the_old_future() {
    let session = &mut example();
    say(session, "break assign\ncontinue\ndelete");
    let (reg, cursor, old) = (subject(session), session.cursor(), say(session, "events all"));
    let past = say(session, &format!("events ..{}", cursor.0));
    assert_holds(&say(session, &format!("spill {reg}")), "it applies at event");
    assert_eq!((session.branch_number(), session.cursor()), (1, cursor));
    assert_eq!(say(session, &format!("events ..{}", cursor.0)), past);
    assert_holds(&say(session, "continue\nverify"), "values: ok");
    let difference = say(session, "diff");
    assert_holds(&difference, "first difference\n  branch 0: event");
    assert_holds(&difference, "\ncost ");
    assert_holds(&say(session, "branches"), &format!("* 1  spill {reg}, after event {}", cursor.0));
    assert_eq!(say(session, "branch 0\nevents all"), old);
}

#[test]
fn reserving_a_register_keeps_it_out_of_the_code() {
    let session = &mut example();
    assert_holds(&say(session, "continue\nlist all"), "$r15");
    assert!(!say(session, "goto 0\nreserve $r15\ncontinue\nlist all").contains("$r15"));
}

#[test]
fn an_impossible_what_if_is_refused_with_its_reason() {
    let session = &mut example();
    say(session, "break select\ncontinue");
    let reg = subject(session);
    assert_holds(&refusal(session, &format!("force {reg} $xmm0")), "cannot force");
    assert_holds(&refusal(session, &format!("weight {reg} nan")), "from 0 up");
    say(session, "goto end");
    assert_holds(&refusal(session, "reserve $r15"), "no decision after event");
    assert_holds(&refusal(session, "diff"), "only one branch");
}

#[test]
fn the_phi_hook_can_be_changed_after_going_back() {
    let session = &mut case("phi-reuse-scalar-vector", "phi-node-elimination");
    assert_eq!(ids(session, Kind::NEW).len(), 1);
    say(session, "break phi-reuse\ncontinue\nback\nset phi-reuse same-class");
    assert_eq!(ids(session, Kind::NEW).len(), 2);
}

#[test]
fn two_files_are_compared_by_what_their_events_say() {
    let folder = tempfile::tempdir().unwrap();
    let (same, other) = (folder.path().join("same.mir"), folder.path().join("other.mir"));
    std::fs::write(&same, regscope::debugger::EXAMPLE.1).unwrap();
    std::fs::write(&other, regscope::debugger::EXAMPLE.1.replace("IMUL64rr %17, %12", "IMUL64rr %17, %17")).unwrap();
    let session = &mut example();
    assert_holds(&say(session, &format!("diff {}", same.display())), "the final code is the same");
    assert_holds(&say(session, &format!("diff {} {}", same.display(), other.display())), "first difference");
}

#[test]
fn verify_finds_no_fault_at_any_event_and_a_planted_one() {
    let session = &mut example();
    for id in 0..=session.timeline().last().0 {
        say(session, &format!("goto {id}\nverify"));
    }
    let broken = regscope::debugger::EXAMPLE.1.replace("%7:gr64 = COPY killed %21", "");
    let session = &mut Session::from_mir("broken", &broken, OpenOptions::default()).unwrap();
    assert!(matches!(session.execute("verify"), Err(CommandError::Failed(fault)) if fault.contains("%7")));
}

#[test]
fn expect_looks_at_the_last_output_even_an_error() {
    let session = &mut example();
    say(session, "step\nexpect event 1/\nexpect \"phi-node\"");
    assert_eq!(session.execute("expect nonsense").unwrap_err().exit_status(), 1);
    refusal(session, "print %999");
    say(session, "expect no register %999");
}

#[test]
fn completion_follows_the_table() {
    let session = example();
    let complete = |line: &str| session.complete(line, line.len()).1;
    assert_eq!(complete("rev"), ["reverse-next", "reverse-continue"]);
    assert_eq!(complete("function m"), ["mix"]);
    assert_eq!(complete("force %5 $r15")[0], "$r15");
    assert_eq!(complete("print %2")[..2], ["%2", "%20"]);
    assert_eq!(complete("break assign gree"), ["greedy"]);
    assert_eq!(session.complete("passes greedy,virt", 18), (14, vec!["virtregrewriter".into()]));
}

/// Lines that touch no file, with sound and unsound arguments.
pub fn random_line() -> impl Strategy<Value = String> {
    const SHAPES: &[&str] = &[
        "step N",
        "step N",
        "next",
        "finish",
        "continue",
        "back N",
        "reverse-next",
        "reverse-continue",
        "goto N",
        "goto N",
        "",
        "break evict",
        "break select if weight > 0.01",
        "watch V",
        "watch P",
        "delete",
        "list",
        "list S",
        "print V",
        "print P",
        "intervals",
        "events",
        "events V",
        "bundles",
        "analyze V at S",
        "analyze P at S",
        "chain V",
        "verify",
        "info event N",
        "attach count",
        "attach trace V",
        "attach flags V",
        "attach keep",
        "detach count",
        "detach keep",
        "delegates",
        "force V P",
        "spill V",
        "split V at S",
        "weight V N",
        "reserve P",
        "bundle S S",
        "unbundle S",
        "set phi-reuse never",
        "set allocator basic",
        "passes phi-node-elimination",
        "branches",
        "branch 0",
        "branch 1",
        "diff",
        "why",
        "why V",
        "why V P",
        "why S",
        "history V",
        "queue",
        "pressure",
    ];
    let physical = prop::sample::select(&["$rbx", "$r12", "$rax", "$ebp", "$rsp", "$xmm0"][..]);
    (prop::sample::select(SHAPES), 0..250u32, 0..45u32, physical, 0..60u32).prop_map(
        |(shape, number, reg, physical, slot)| {
            let fill = |(index, word): (usize, &str)| match word {
                "N" => number.to_string(),
                "V" => format!("%{reg}"),
                "P" => physical.into(),
                "S" => (16 * (slot + index as u32)).to_string(),
                word => word.into(),
            };
            shape.split(' ').enumerate().map(fill).collect::<Vec<_>>().join(" ")
        },
    )
}

/// The same cases on every run. `PROPTEST_CASES` asks for more.
pub fn seeded(cases: u32) -> ProptestConfig {
    let cases = std::env::var("PROPTEST_CASES").map_or(cases, |asked| asked.parse().unwrap());
    ProptestConfig {
        cases,
        rng_seed: prop::test_runner::RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    }
}

proptest! {
    #![proptest_config(seeded(24))]

    #[test]
    fn no_sequence_of_commands_panics_and_a_failed_one_changes_nothing(lines in prop::collection::vec(random_line(), 1..40)) {
        let session = &mut example();
        for line in lines {
            let before = snapshot(session);
            if let Err(error) = session.execute(&line) {
                prop_assert!(!error.to_string().contains("internal error"), "`{line}`: {error}");
                prop_assert_eq!(snapshot(session), before);
            }
        }
    }
}
