//! Live-range splitting. The expected code is what llc 22 makes of the same input.

use regscope::check::{self, Outcome};
use regscope::mir::Function;
use regscope::passes::{self, parse_passes};
use regscope::timeline::{Edit, Event, EventId, Intervention, Kind, Plan, Timeline, Value};

use crate::common::{code, events, function, run};

const GREEDY: &str = "greedy,virtregrewriter";

const COLD_CALL_IN_LOOP: &str = "\
bb.0:
  liveins: $xmm0, $rdi
  %0:fr64 = COPY $xmm0
  %1:gr64 = COPY $rdi
bb.1:
  successors: %bb.2(1), %bb.3(31)
  MOVSDmr %1, 1, $noreg, 0, $noreg, %0
  CMP8mi %1, 1, $noreg, 8, $noreg, 0, implicit-def $eflags
  JCC_1 %bb.3, 4, implicit $eflags
bb.2:
  CALL64pcrel32 @g, csr_64, implicit $rsp, implicit $ssp
bb.3:
  successors: %bb.1(31), %bb.4(1)
  CMP8mi %1, 1, $noreg, 9, $noreg, 0, implicit-def $eflags
  JCC_1 %bb.1, 4, implicit $eflags
bb.4:
  RET64
";

const HINT_ACROSS_COLD_CALL: &str = "\
bb.0:
  successors: %bb.1(1), %bb.2(31)
  liveins: $rdi
  %0:gr64 = COPY $rdi
  TEST64rr %0, %0, implicit-def $eflags
  JCC_1 %bb.2, 4, implicit $eflags
bb.1:
  CALL64pcrel32 @g, csr_64, implicit $rsp, implicit $ssp
bb.2:
  $rdi = COPY %0
  CALL64pcrel32 @g, csr_64, implicit $rsp, implicit $ssp, implicit $rdi
  RET64
";

const USES_AROUND_CALL: &str = "\
bb.0:
  liveins: $xmm0, $rbx
  %0:fr64 = COPY $xmm0
  MOVSDmr $rbx, 1, $noreg, 0, $noreg, %0
  CALL64pcrel32 @g, csr_64, implicit $rsp, implicit $ssp
  MOVSDmr $rbx, 1, $noreg, 8, $noreg, %0
  MOVSDmr $rbx, 1, $noreg, 16, $noreg, %0
  MOVSDmr $rbx, 1, $noreg, 24, $noreg, %0
  RET64
";

/// Allocates, and proves the result.
fn allocate(body: &str) -> Timeline {
    let input = function("x86_64", body);
    let timeline = run(input.clone(), GREEDY);
    assert_proved(&input, &timeline);
    timeline
}

fn assert_proved(input: &Function, timeline: &Timeline) {
    let verdict = check::values(input, &timeline.state().function);
    assert_eq!(verdict.outcome, Outcome::Ok, "{}\n{}", verdict.reason, code(timeline).join("\n"));
}

fn opcodes(timeline: &Timeline) -> String {
    let function = &timeline.state().function;
    function.all_insts().map(|inst| function.opcode_name(&function[inst])).collect::<Vec<_>>().join(" ")
}

fn first_split(timeline: &Timeline) -> &Event {
    events(timeline, Kind::SPLIT)[0]
}

#[test]
fn a_region_split_keeps_spill_code_out_of_the_hot_path() {
    let timeline = allocate(COLD_CALL_IN_LOOP);
    let expected = "COPY MOVSDmr CMP8mi JCC_1 MOVSDmr CALL64pcrel32 MOVSDrm_alt CMP8mi JCC_1 RET64";
    assert_eq!(opcodes(&timeline), expected);
    let split = events(&timeline, Kind::SPLIT).pop().unwrap();
    assert_eq!(split.headline(timeline.state()), "region split of %0 around $xmm0 into %2, %3");
    // Two copies in a block that runs once in 32 turns of a loop that turns 32 times.
    assert!((split.get("cost").real().unwrap() - 2.0).abs() < 1e-6);
    assert_eq!(split.all("candidate").count(), 16);
}

#[test]
fn a_cheap_value_is_computed_again_instead_of_copied() {
    let timeline = allocate(&COLD_CALL_IN_LOOP.replace("COPY $xmm0", "FsFLD0SD"));
    assert_eq!(opcodes(&timeline), "FsFLD0SD COPY MOVSDmr CMP8mi JCC_1 CALL64pcrel32 FsFLD0SD CMP8mi JCC_1 RET64");
    assert!(events(&timeline, Kind::SPLIT_COPY).is_empty());
}

#[test]
fn a_hint_is_worth_a_split_only_if_the_call_is_cold() {
    let cold = allocate(HINT_ACROSS_COLD_CALL);
    assert_eq!(opcodes(&cold), "TEST64rr JCC_1 COPY CALL64pcrel32 COPY CALL64pcrel32 RET64");
    assert_eq!(first_split(&cold).headline(cold.state()), "hint split of %0 around $rdi into %1, %2");

    let hot = allocate(&HINT_ACROSS_COLD_CALL.replace("%bb.1(1), %bb.2(31)", "%bb.1(31), %bb.2(1)"));
    assert_eq!(first_split(&hot).headline(hot.state()), "hint split of %0 declined");
}

#[test]
fn a_local_split_lets_a_run_of_uses_share_one_reload() {
    let timeline = allocate(USES_AROUND_CALL);
    assert_eq!(opcodes(&timeline), "MOVSDmr MOVSDmr CALL64pcrel32 MOVSDrm_alt MOVSDmr MOVSDmr MOVSDmr RET64");
    assert_eq!(first_split(&timeline).get("method").text(), Some("local"));
}

#[test]
fn a_split_by_hand_anywhere_is_proved_right_or_refused() {
    let (mut made, mut refused) = (0, 0);
    for body in [COLD_CALL_IN_LOOP, HINT_ACROSS_COLD_CALL, USES_AROUND_CALL] {
        let input = function("x86_64", body);
        for (reg, inst) in input.virt_regs.keys().flat_map(|reg| input.all_insts().map(move |inst| (reg, inst))) {
            let interventions = vec![(EventId(0), Intervention::Edit(Edit::Split(reg, inst)))];
            let plan = Plan { interventions, ..Plan::default() };
            let timeline = passes::run(input.clone(), &parse_passes(GREEDY).unwrap(), &plan);
            if let Some(failure) = timeline.failure() {
                assert_eq!(*failure.get("refused"), Value::Flag(true), "{}", failure.headline(timeline.state()));
                refused += 1;
            } else {
                assert!(first_split(&timeline).all("product").count() >= 2);
                assert_proved(&input, &timeline);
                made += 1;
            }
        }
    }
    // A range can be split before exactly those instructions that it is live into.
    assert_eq!((made, refused), (22, 10));
}
