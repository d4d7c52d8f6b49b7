//! The coalescer: what becomes of each kind of copy, and the reasons that it records.

use regscope::analysis::{Interval, Liveness, UseLists};
use regscope::mir::Function;
use regscope::timeline::{Event, Kind, Timeline};

use crate::common::{case, code, events, function, run};

const X86: &str = "x86_64-linux-gnu";
const FROM_SSA: &str = "phi-node-elimination,twoaddressinstruction,register-coalescer";

/// Runs passes, and checks that the intervals they kept cover exactly what fresh ones would.
fn checked(function: Function, passes: &str) -> Timeline {
    let timeline = run(function, passes);
    let state = timeline.state();
    let uses = UseLists::compute(&state.function);
    let fresh = Liveness::compute(&state.function, &uses);
    let lanes = |interval: &Interval, slot| {
        let subs = interval.subs.iter().filter(|sub| sub.range.live_at(slot));
        (interval.main.live_at(slot), subs.fold(0, |lanes, sub| lanes | sub.lanes.0))
    };
    for reg in state.function.virt_regs.keys().filter(|&reg| !uses.is_unused(reg)) {
        for inst in state.function.all_insts().filter(|&inst| !state.function[inst].is_debug()) {
            let (kept, wanted) = (state.interval(reg), fresh.interval(reg).unwrap());
            let at = format!("{} at {}", state.function.show(reg), state.function.show(inst));
            assert_eq!(lanes(kept, state.slots().of(inst)), lanes(wanted, fresh.slots.of(inst)), "{at}");
        }
    }
    timeline
}

fn coalesce(triple: &str, body: &str) -> Timeline {
    checked(function(triple, body), "register-coalescer")
}

/// The last attempt on the copy from `source` to `destination`.
fn attempt<'a>(timeline: &'a Timeline, source: &str, destination: &str) -> &'a Event {
    let is_it = |event: &&Event| facts(timeline, event, &["source", "destination"]) == [source, destination];
    events(timeline, Kind::COALESCE).into_iter().rfind(is_it).expect("the copy was tried")
}

fn facts(timeline: &Timeline, event: &Event, keys: &[&str]) -> Vec<String> {
    keys.iter().map(|key| event.get(key).show(timeline.state()).to_string()).collect()
}

fn outcome(timeline: &Timeline, source: &str, destination: &str) -> String {
    facts(timeline, attempt(timeline, source, destination), &["outcome"]).concat()
}

fn has(timeline: &Timeline, text: &str) -> bool {
    code(timeline).iter().any(|line| line.contains(text))
}

fn copies_in_loop(timeline: &Timeline) -> usize {
    let function = &timeline.state().function;
    function.insts(function.block_by_label(1).unwrap()).filter(|&inst| function[inst].is_copy()).count()
}

#[test]
fn the_lost_copy_stays_in_its_loop() {
    assert_eq!(copies_in_loop(&checked(case("phi-lost-copy"), FROM_SSA)), 1);
}

#[test]
fn a_swap_keeps_three_copies() {
    assert_eq!(copies_in_loop(&checked(case("phi-swap"), FROM_SSA)), 3);
}

const OVERLAP: &str = "bb.0:
  liveins: $edi
  %0:gr32 = COPY $edi
  %1:gr32 = COPY %0
  %1:gr32 = NOT32r %1
  $eax = COPY %1
  $edx = COPY %0
  RET 0, $eax, $edx";

#[test]
fn a_copy_that_stays_names_the_two_values() {
    let timeline = coalesce(X86, OVERLAP);
    let keys = ["outcome", "reason", "writer", "written_at", "holder", "held_from", "held_until", "no_remat"];
    let found = facts(&timeline, attempt(&timeline, "%0", "%1"), &keys);
    assert_eq!(found, ["stays", "overlap", "%1", "48r", "%0", "16r", "80r", "copied-value"]);
    assert_eq!(facts(&timeline, attempt(&timeline, "$edi", "%0"), &["reason"]), ["unreserved"]);
}

#[test]
fn without_the_named_overlap_the_copy_goes() {
    let timeline = coalesce(X86, &OVERLAP.replace("$edx = COPY %0", "$edx = MOV32ri 0"));
    assert_eq!(outcome(&timeline, "%0", "%1"), "joined");
    assert_eq!(events(&timeline, Kind::JOIN)[0].headline(timeline.state()), "join %0 into %1");
}

#[test]
fn a_copy_between_banks_names_the_classes() {
    let timeline = coalesce(
        X86,
        "bb.0:\n  liveins: $edi\n  %0:gr32 = COPY $edi\n  %1:fr32 = COPY %0\n  $xmm0 = COPY %1\n  RET 0, $xmm0",
    );
    let found = facts(&timeline, attempt(&timeline, "%0", "%1"), &["reason", "source_class", "destination_class"]);
    assert_eq!(found, ["no-common-class", "gr32", "fr32"]);
}

#[test]
fn a_constant_is_computed_again_in_a_narrower_physical_register() {
    let body = "bb.0:\n  %0:gr32 = MOV32r0 implicit-def dead $eflags\n  $al = COPY %0.sub_8bit\n  RET 0, $al";
    let expected = ["dead $eax = MOV32r0 implicit-def dead $eflags, implicit-def $al", "RET 0, $al"];
    assert_eq!(code(&coalesce(X86, body)), expected);
}

#[test]
fn a_dear_constant_is_not() {
    let timeline = coalesce(X86, "bb.0:\n  %0:gr64 = MOV64ri 81985529216486895\n  $rax = COPY %0\n  RET 0, $rax");
    assert_eq!(facts(&timeline, attempt(&timeline, "%0", "$rax"), &["outcome", "no_remat"]), ["stays", "not-cheap"]);
}

#[test]
fn a_zero_register_takes_the_place_of_its_copy() {
    let body = "bb.0:\n  liveins: $x0\n  %0:gpr64 = COPY $xzr\n  STRXui %0, $x0, 0 :: (store (s64))\n  RET_ReallyLR";
    assert_eq!(code(&coalesce("aarch64-linux-gnu", body))[0], "STRXui $xzr, $x0, 0 :: (store (s64))");
}

#[test]
fn a_copy_of_nothing_becomes_an_implicit_def() {
    let timeline = coalesce(X86, "bb.0:\n  %1:gr32 = COPY undef %0:gr32\n  %1:gr32 = NOT32r %1\n  RET 0, implicit %1");
    assert_eq!(outcome(&timeline, "%0", "%1"), "undefined");
    assert!(!has(&timeline, "COPY"));
}

#[test]
fn a_def_is_commuted_to_write_the_destination() {
    let body = "bb.0:
  liveins: $edi, $esi
  %0:gr32 = COPY $edi
  %1:gr32 = COPY $esi
  %0:gr32 = ADD32rr %0, %1, implicit-def dead $eflags
  %1:gr32 = COPY %0
  RET 0, implicit %1";
    let timeline = coalesce(X86, body);
    assert_eq!(outcome(&timeline, "%0", "%1"), "commuted");
    assert!(has(&timeline, "%1:gr32 = ADD32rr %1, %0"));
}

#[test]
fn a_range_is_extended_back_over_a_round_trip() {
    let body = "bb.0:
  liveins: $edi
  %0:gr32 = COPY $edi
  %1:gr32 = COPY %0
  %0:gr32 = COPY %1
  %1:gr32 = NOT32r %1
  RET 0, implicit %0, implicit %1";
    let timeline = coalesce(X86, body);
    assert_eq!(outcome(&timeline, "%1", "%0"), "extended");
    assert_eq!(code(&timeline).len(), 4);
}

#[test]
fn a_copy_that_the_back_edge_makes_redundant_leaves_the_loop() {
    let body = "bb.0:
  successors: %bb.1
  liveins: $edi
  %0:gr32 = COPY $edi
bb.1:
  successors: %bb.1, %bb.2
  %1:gr32 = COPY %0
  %1:gr32 = NOT32r %1
  CMP32rr %0, %1, implicit-def $eflags
  %0:gr32 = COPY %1
  JCC_1 %bb.1, 5, implicit $eflags
bb.2:
  RET 0, implicit %1";
    let timeline = coalesce(X86, body);
    assert!(events(&timeline, Kind::COALESCE).iter().any(|event| event.get("outcome").text() == Some("hoisted")));
    assert_eq!(copies_in_loop(&timeline), 1);
}

#[test]
fn two_halves_join_a_pair_lane_by_lane() {
    let body = "bb.0:
  liveins: $vgpr0, $vgpr1
  %0:vgpr_32 = COPY $vgpr0
  %1:vgpr_32 = COPY $vgpr1
  undef %2.sub0:vreg_64 = COPY %0
  %2.sub1:vreg_64 = COPY %1
  S_NOP 0, implicit %2
  S_ENDPGM 0, implicit %1";
    let expected = [
        "undef %2.sub0:vreg_64 = COPY $vgpr0",
        "%2.sub1:vreg_64 = COPY $vgpr1",
        "S_NOP 0, implicit %2",
        "S_ENDPGM 0, implicit %2.sub1",
    ];
    assert_eq!(code(&coalesce("amdgcn-amd-amdhsa", body)), expected);
}

#[test]
fn reads_inside_a_bundle_follow_a_join() {
    let body = "bb.0:
  liveins: $edi
  %0:gr32 = COPY $edi
  %1:gr32 = COPY %0
  BUNDLE implicit-def $eflags, implicit %0 {
    TEST32rr %0, %0, implicit-def $eflags
  }
  RET 0, implicit %1";
    let timeline = coalesce(X86, body);
    assert!(has(&timeline, "TEST32rr %1, %1") && !has(&timeline, "%0"));
}

#[test]
fn a_register_is_not_inflated_past_those_that_have_a_low_byte() {
    let body = "bb.0:
  liveins: $eax
  %0:gr32 = COPY $eax
  %1:gr32_abcd = COPY %0
  TEST8ri %1.sub_8bit, 1, implicit-def $eflags
  RET 0";
    assert_eq!(code(&coalesce("i386-linux-gnu", body))[0], "%1:gr32_abcd = COPY $eax");
}

#[test]
fn subreg_to_reg_is_joined_with_or_without_its_immediate() {
    for operands in ["0, %0", "%0"] {
        let body = format!(
            "bb.0:\n%0:gr32 = MOV32ri 1\n%1:gr64 = SUBREG_TO_REG {operands}, %subreg.sub_32bit\n$rax = COPY %1\nRET 0, $rax"
        );
        assert_eq!(code(&checked(function(X86, &body), FROM_SSA))[0], "dead $eax = MOV32ri 1, implicit-def $rax");
    }
}
