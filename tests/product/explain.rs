//! `why` tells the truth: when it names the one thing that blocked a register, removing that changes the decision.

use regscope::debugger::Session;
use regscope::debugger::input::OpenOptions;
use serde_json::Value;

use crate::allocator::five_in_four;
use crate::common::{case_path, file};

fn open(body: &str) -> Session {
    let options =
        OpenOptions { passes: regscope::passes::parse_passes("greedy,virtregrewriter").ok(), ..OpenOptions::default() };
    Session::from_mir("test.mir", &file("x86_64-unknown-linux-gnu", body), options).unwrap()
}

fn text(session: &mut Session, command: &str) -> String {
    session.execute(command).unwrap_or_else(|error| panic!("{command}: {error}")).text()
}

/// The last sentence of an answer, as data.
fn verdict(session: &mut Session, question: &str) -> Value {
    session.execute(question).unwrap().json()["sentences"].as_array().unwrap().last().unwrap().clone()
}

/// `%0` arrives in `$rcx`, and is live across `middle`.
fn across(middle: &str) -> Session {
    open(&format!(
        "bb.0:\n  liveins: $rcx\n  %0:gr64 = COPY $rcx\n  {middle}\n  MOV8mi %0, 1, $noreg, 0, $noreg, 0\n  RET 0"
    ))
}

#[test]
fn without_the_call_that_clobbers_it_the_range_gets_the_register() {
    let blocked = verdict(&mut across("CALL64pcrel32 @g, csr_64, implicit $rsp"), "why %0 $rcx");
    assert_eq!((&blocked["reason"], &blocked["facts"]["slot"]), (&"clobbered".into(), &"32r".into()));
    assert!(blocked["text"].as_str().unwrap().contains("the call to @g"));
    assert_eq!(verdict(&mut across("NOOP"), "why %0 $rcx")["reason"], "has-it");
}

#[test]
fn without_the_fixed_use_the_range_gets_the_register() {
    let blocked = verdict(&mut across("dead $cl = MOV8ri 1"), "why %0 $rcx");
    assert_eq!((&blocked["reason"], &blocked["facts"]["slot"]), (&"fixed".into(), &"32r".into()));
    assert_eq!(verdict(&mut across("dead $dl = MOV8ri 1"), "why %0 $rcx")["reason"], "has-it");
}

#[test]
fn with_a_lighter_holder_the_range_gets_the_register() {
    let mut session = open(&five_in_four());
    let blocked = verdict(&mut session, "why %1 $ecx");
    assert_eq!(blocked["reason"], "heavier");
    let (holder, decision) = (blocked["facts"]["holder"].as_str().unwrap(), blocked["event"].as_u64().unwrap());
    for command in [&format!("goto {}", decision - 1), &format!("weight {holder} 0.0001"), "break evict", "continue"] {
        text(&mut session, command);
    }
    assert_eq!(session.headline(session.cursor()), format!("evict {holder} from $ecx for %1"));
}

#[test]
fn without_the_earlier_register_the_range_gets_the_later_one() {
    let mut session = open("bb.0:\n  %0:gr64 = MOV64ri 1\n  MOV8mi %0, 1, $noreg, 0, $noreg, 0\n  RET 0");
    let passed = verdict(&mut session, "why %0 $rcx");
    assert_eq!(passed["text"], "$rcx is free for %0, but $rax comes earlier in the order: number 1 against 2.");
    text(&mut session, "reserve $rax");
    assert_eq!(verdict(&mut session, "why %0 $rcx")["reason"], "has-it");
    assert_eq!(verdict(&mut session, "why %0 $rax")["reason"], "reserved");
}

#[test]
fn a_victim_cannot_evict_its_evictor() {
    let mut session = open(&five_in_four());
    assert_eq!(verdict(&mut session, "why %1 $eax")["reason"], "cascade");
}

#[test]
fn classes_and_reserved_registers_are_told_apart() {
    let mut session = across("NOOP");
    assert_eq!(verdict(&mut session, "why %0 $xmm0")["reason"], "wrong-class");
    assert_eq!(verdict(&mut session, "why %0 $rsp")["reason"], "reserved");
}

#[test]
fn a_story_runs_from_the_weight_to_the_cost_and_leaves_the_cursor_alone() {
    let mut session = Session::example().unwrap();
    let story = session.execute("why %13").unwrap().json();
    let reasons: Vec<_> =
        story["sentences"].as_array().unwrap().iter().map(|sentence| sentence["reason"].as_str().unwrap()).collect();
    assert_eq!(
        reasons,
        ["input", "weight", "assign", "unassign", "none-free", "defer", "split", "ends", "none-free", "cost"]
    );
    assert_eq!(story["sentences"][1]["facts"]["use"].as_array().unwrap().len(), 5);
    assert_eq!(story["sentences"][6]["facts"]["winner"], "$rbp");
    assert_eq!(story["sentences"][9]["facts"]["loads"], 2);
    assert_eq!(session.cursor().0, 0);
}

#[test]
fn a_copy_that_stays_names_the_values_that_overlap() {
    let mut session = Session::open(&case_path("phi-lost-copy"), OpenOptions::default()).unwrap();
    text(&mut session, "continue");
    let (function, slots) = (&session.state().function, session.state().slots());
    let copy = function.insts(function.layout[1]).find(|&inst| function[inst].is_copy()).unwrap();
    let question = format!("why {}", slots.number(slots.of(copy)));
    let answer = text(&mut session, &question);
    assert!(answer.contains("their values overlap") && answer.contains("The copy stays"), "{answer}");
}

#[test]
fn pressure_and_the_queue_count_what_is_there() {
    let mut session = open(&five_in_four());
    assert!(text(&mut session, "pressure").contains("peak 5 of 15"));
    text(&mut session, "break seed");
    text(&mut session, "continue");
    let queue = session.execute("queue").unwrap().json();
    assert_eq!(queue.as_array().unwrap().len(), 6);
    text(&mut session, "step");
    assert_eq!(session.event_view(session.cursor()).subject, queue[0]["register"]);
}

#[test]
fn every_event_register_and_instruction_of_the_example_has_an_answer() {
    let mut session = Session::example().unwrap();
    let mut questions: Vec<_> =
        (0..=session.timeline().last().0).flat_map(|event| [format!("goto {event}"), "why".into()]).collect();
    text(&mut session, "continue");
    let (function, slots) = (&session.state().function, session.state().slots());
    questions.extend(
        function
            .virt_regs
            .keys()
            .map(|reg| function.show(reg))
            .flat_map(|reg| [format!("why {reg}"), format!("why {reg} $rbx")]),
    );
    questions.extend(function.all_insts().map(|inst| format!("why {}", slots.number(slots.of(inst)))));
    for question in questions {
        let answer = text(&mut session, &question);
        assert!(
            !answer.is_empty() && !answer.contains("unknown") && !answer.contains("does not say"),
            "{question}: {answer}"
        );
    }
}

#[test]
fn a_what_if_is_part_of_the_story() {
    let mut session = Session::example().unwrap();
    for command in ["break seed", "continue", "force %13 $rbx", "weight %12 100"] {
        text(&mut session, command);
    }
    assert_eq!(verdict(&mut session, "why %13 $rbp")["text"], "A what-if asks to force %13 into $rbx.");
    assert_eq!(verdict(&mut session, "why %13 $rbx")["reason"], "has-it");
    assert!(text(&mut session, "why %12").contains("give %12 the weight 100"));
}

#[test]
fn a_register_can_be_asked_about_before_it_exists() {
    assert!(text(&mut Session::example().unwrap(), "why %33").contains("a product of the region split of %13"));
}

#[test]
fn slots_are_quoted_as_they_are_numbered_at_the_cursor() {
    // Four reloads crowd in at one point, and renumber one another.
    let defs =
        (0..10).map(|reg| format!("  %{reg}:gr64 = MOV64rm $rsp, 1, $noreg, 0, $noreg :: (volatile load (s64))\n"));
    let reads: String = (0..10).map(|reg| format!(", implicit %{reg}")).collect();
    let body = format!(
        "bb.0:\n{}  CALL64pcrel32 @g, csr_64, implicit $rsp\n  NOOP implicit $rsp{reads}\n  RET 0",
        defs.collect::<String>()
    );
    let mut session = open(&body);
    text(&mut session, "continue");
    let (function, slots) = (&session.state().function, session.state().slots());
    let reloads =
        function.all_insts().skip_while(|&inst| !function.is_call(inst)).filter(|&inst| function.may_load(inst));
    let numbers: Vec<_> = reloads.map(|inst| slots.number(slots.of(inst))).collect();
    assert!(numbers.len() >= 4);
    for number in numbers {
        let answer = text(&mut session, &format!("why {number}"));
        assert!(answer.starts_with(&format!("MOV64rm at {number} reloads")), "{answer}");
    }
}

#[test]
fn a_malformed_copy_can_be_asked_about() {
    let text = "# RUN: llc -mtriple=x86_64\n---\nname: f\nbody: |\n  bb.0:\n    %0:gr32 = COPY 1\n    COPY %0\n";
    let mut session = regscope::Session::from_mir("f", text, Default::default()).unwrap();
    for command in ["spills", "why 16", "why 32", "chain %0", "why %0"] {
        assert!(!session.execute(command).unwrap().text().is_empty(), "{command}");
    }
}
