//! PHI elimination, two-address lowering and copy chains.

use regscope::analysis::UseLists;
use regscope::analysis::chain::{BrokenChain, Chain, NoRoot};
use regscope::mir::Function;
use regscope::passes;
use regscope::timeline::{EventId, Intervention, Kind, PhiReuse, Plan, Timeline};

use crate::common::{case, code, events, function, run, run_with};

const PHIS: &str = "phi-node-elimination";
const TIES: &str = "phi-node-elimination,twoaddressinstruction";

fn x86(body: &str) -> Function {
    function("x86_64-unknown-linux-gnu", body)
}

/// The instructions of the block with this label, without classes and liveness flags.
fn block(timeline: &Timeline, label: u32) -> Vec<String> {
    let function = &timeline.state().function;
    let plain = |line: String| {
        let words = line.split(' ').filter(|word| !matches!(*word, "killed" | "dead"));
        words.map(|word| word.split(':').next().unwrap()).collect::<Vec<_>>().join(" ")
    };
    function.insts(function.block_by_label(label).unwrap()).map(|inst| plain(function.show(inst))).collect()
}

fn copies(timeline: &Timeline, label: u32) -> Vec<String> {
    block(timeline, label).into_iter().filter(|line| line.contains("COPY")).collect()
}

fn with_reuse(name: &str, setting: PhiReuse) -> Timeline {
    let plan = Plan { interventions: vec![(EventId(0), Intervention::PhiReuse(setting))], ..Plan::default() };
    run_with(case(name), PHIS, &plan)
}

fn failure(function: Function, list: &str) -> String {
    let timeline = passes::run(function, &passes::parse_passes(list).unwrap(), &Plan::default());
    timeline.failure().unwrap().headline(timeline.state())
}

#[test]
fn a_back_edge_is_not_split_and_the_old_value_survives() {
    let timeline = run(case("phi-lost-copy"), PHIS);
    assert!(events(&timeline, Kind::SPLIT_EDGE).is_empty());
    assert_eq!(copies(&timeline, 1), ["%2 = COPY %4", "%4 = COPY %3"]);
    assert_eq!(copies(&timeline, 2), ["$eax = COPY %2"]);
}

#[test]
fn swapped_phis_get_a_temporary_each() {
    let timeline = run(case("phi-swap"), PHIS);
    assert!(events(&timeline, Kind::SPLIT_EDGE).is_empty());
    assert_eq!(copies(&timeline, 1)[3..5], ["%7 = COPY %4", "%8 = COPY %3"]);
}

#[test]
fn coalescing_leaves_only_the_copies_that_the_loops_need() {
    for (name, count) in [("phi-lost-copy", 1), ("phi-swap", 3)] {
        assert_eq!(copies(&run(case(name), &format!("{TIES},register-coalescer")), 1).len(), count, "{name}");
    }
}

#[test]
fn identical_phis_share_a_temporary_unless_the_hook_refuses() {
    let shared = with_reuse("phi-reuse-same-class", PhiReuse::SameClass);
    assert_eq!(copies(&shared, 1), ["%5 = COPY %2"]);
    assert_eq!(copies(&shared, 2)[..2], ["%4 = COPY %5", "%3 = COPY %5"]);
    assert!(events(&shared, Kind::PHI_REUSE)[0].get("warning").text().is_none());

    let refused = with_reuse("phi-reuse-same-class", PhiReuse::Never);
    assert_eq!(copies(&refused, 1), ["%5 = COPY %2", "%6 = COPY %2"]);
}

#[test]
fn a_vector_temporary_for_a_scalar_result_is_pointed_out() {
    let shared = with_reuse("phi-reuse-scalar-vector", PhiReuse::Always);
    assert_eq!(copies(&shared, 2), ["%3 = COPY %5", "%4 = COPY %5"]);
    assert_eq!(
        events(&shared, Kind::PHI_REUSE)[0].headline(shared.state()),
        "reuse %5:vgpr_32 of %3:vgpr_32 for %4:sreg_32? yes; the temporary's class has no register that suits this result"
    );

    let refused = with_reuse("phi-reuse-scalar-vector", PhiReuse::SameClass);
    assert_eq!(copies(&refused, 2), ["%3 = COPY %5", "%4 = COPY %6"]);
    let function = &refused.state().function;
    assert_eq!(function.show(function.class(function.virt_reg_by_number(6).unwrap())), "sreg_32");
}

const CRITICAL_EDGE: &str = "
bb.0:
  liveins: $edi
  %0:gr32 = COPY $edi
  TEST32rr %0, %0, implicit-def $eflags
  JCC_1 %bb.2, 4, implicit $eflags
bb.1:
  %1:gr32 = NOT32r %0
bb.2:
  %2:gr32 = PHI %0, %bb.0, %1, %bb.1
  $eax = COPY %2
  RET 0, $eax";

#[test]
fn splitting_an_edge_reverses_the_branch_and_can_be_undone() {
    let mut timeline = run(x86(CRITICAL_EDGE), PHIS);
    assert_eq!(block(&timeline, 0).last().unwrap(), "JCC_1 %bb.1, 5, implicit $eflags");
    assert_eq!(block(&timeline, 3), ["%3 = COPY %0", "JMP_1 %bb.2"]);
    timeline.goto(EventId(0));
    assert_eq!(code(&timeline), code(&run(x86(CRITICAL_EDGE), "none")));
}

#[test]
fn a_floating_point_test_of_two_branches_is_reversed_as_one() {
    let body = CRITICAL_EDGE.replace("JCC_1 %bb.2, 4,", "JCC_1 %bb.2, 5, implicit $eflags\n  JCC_1 %bb.2, 10,");
    let timeline = run(x86(&body), PHIS);
    assert_eq!(block(&timeline, 0)[2..], ["JCC_1 %bb.3, 5, implicit $eflags", "JCC_1 %bb.1, 11, implicit $eflags"]);
}

#[test]
fn an_edge_out_of_an_indirect_branch_is_left_alone() {
    let body = CRITICAL_EDGE
        .replace("liveins: $edi", "successors: %bb.1, %bb.2\n  liveins: $edi, $rsi")
        .replace("JCC_1 %bb.2, 4, implicit $eflags", "JMP64r $rsi");
    let timeline = run(x86(&body), PHIS);
    assert_eq!(events(&timeline, Kind::KEEP_EDGE).len(), 1);
    assert_eq!(block(&timeline, 0)[2..], ["%3 = COPY %0", "JMP64r $rsi"]);
}

#[test]
fn an_unreachable_predecessor_takes_its_input_with_it() {
    let body = CRITICAL_EDGE.replace("JCC_1 %bb.2, 4, implicit $eflags", "JMP_1 %bb.2");
    let timeline = run(x86(&body), PHIS);
    assert_eq!(timeline.state().function.layout.len(), 2);
    assert_eq!(block(&timeline, 2), ["$eax = COPY %0", "RET 0, $eax"]);
}

#[test]
fn an_undefined_input_needs_no_copy() {
    let timeline = run(x86(&CRITICAL_EDGE.replace("NOT32r %0", "IMPLICIT_DEF")), PHIS);
    assert_eq!(block(&timeline, 1), ["%3 = IMPLICIT_DEF"]);
}

#[test]
fn the_copy_for_a_landing_pad_precedes_the_call() {
    let timeline = run(
        x86("
bb.0:
  successors: %bb.1, %bb.2
  %0:gr32 = MOV32ri 1
  CALL64pcrel32 @g, csr_64, implicit $rsp, implicit $ssp
bb.1:
  successors: %bb.3, %bb.2
  CALL64pcrel32 @g, csr_64, implicit $rsp, implicit $ssp
  %1:gr32 = MOV32ri 2
  JMP_1 %bb.3
bb.2 (landing-pad):
  %2:gr32 = PHI %0, %bb.0, %1, %bb.1
  EH_LABEL <mcsymbol .Lpad>
  RET 0, implicit %2
bb.3:
  RET 0"),
        PHIS,
    );
    assert_eq!(block(&timeline, 0)[1], "%3 = COPY %0");
    assert_eq!(block(&timeline, 1)[2], "%3 = COPY %1");
    assert_eq!(block(&timeline, 2)[1], "%2 = COPY %3");
}

#[test]
fn a_phi_below_other_code_is_refused() {
    let body = CRITICAL_EDGE.replace("bb.2:", "bb.2:\n  NOOP");
    assert!(failure(x86(&body), PHIS).ends_with("in bb.2 is not at the top of its block"));
}

#[test]
fn an_undefined_tied_source_is_only_renamed() {
    let timeline = run(case("tied-undef-twice"), "twoaddressinstruction");
    assert_eq!(block(&timeline, 0)[0], "%0 = XOR32rr undef %0, undef %1, implicit-def $eflags");
    assert!(events(&timeline, Kind::TIED_COPY).is_empty());
}

#[test]
fn an_absent_tied_source_is_left_alone() {
    let body = "bb.0:\n$v8 = PseudoVADD_VV_M1 $noreg, undef $v9, undef $v9, 4, 3, 3";
    let timeline = run(function("riscv64-linux-gnu", body), "twoaddressinstruction");
    assert_eq!(block(&timeline, 0), ["$v8 = PseudoVADD_VV_M1 $noreg, undef $v9, undef $v9, 4, 3, 3"]);
}

/// Lowers one block with the arguments `%0` and `%1`, and returns what follows their copies.
fn lowered(lines: &str) -> Vec<String> {
    let body = format!("bb.0:\nliveins: $rdi, $rsi\n%0:gr64 = COPY $rdi\n%1:gr64 = COPY $rsi\n{lines}");
    let all = block(&run(x86(&body), TIES), 0);
    all[2..all.len() - 1].iter().map(|line| line.replace(", implicit-def $eflags", "")).collect()
}

#[test]
fn the_source_that_dies_is_the_one_tied() {
    let code = lowered("%2:gr64 = AND64rr %0, %1, implicit-def $eflags\nRET 0, implicit %0, implicit %2");
    assert_eq!(code, ["%2 = COPY %1", "%2 = AND64rr %2, %0"]);
}

#[test]
fn an_addition_becomes_lea_only_while_its_flags_are_dead() {
    let add = "%2:gr64 = ADD64ri32 %0, 7, implicit-def $eflags\nRET 0, implicit %0, implicit %2";
    assert_eq!(lowered(add), ["%2 = LEA64r %0, 1, $noreg, 7, $noreg"]);
    assert_eq!(lowered(&format!("{add}, implicit $eflags")), ["%2 = COPY %0", "%2 = ADD64ri32 %2, 7"]);
}

#[test]
fn a_tied_instruction_sinks_below_the_last_reader_of_its_source() {
    let code = lowered("%2:gr64 = NOT64r %0\nMOV64mr %1, 1, $noreg, 0, $noreg, %0\nRET 0, implicit %2");
    assert_eq!(code, ["MOV64mr %1, 1, $noreg, 0, $noreg, %0", "%2 = COPY %0", "%2 = NOT64r %2"]);
}

#[test]
fn the_last_reader_is_hoisted_if_the_result_is_needed_first() {
    let code = lowered(
        "%2:gr64 = NOT64r %0\nMOV64mr %1, 1, $noreg, 0, $noreg, %2\n%3:gr64 = LEA64r %0, 1, $noreg, 8, $noreg\nRET 0, implicit %3",
    );
    assert_eq!(code[..2], ["%3 = LEA64r %0, 1, $noreg, 8, $noreg", "%2 = COPY %0"]);
}

#[test]
fn a_load_is_unfolded_to_be_tied_instead() {
    let code = lowered(
        "%2:gr64 = AND64rm %0, %1, 1, $noreg, 0, $noreg, implicit-def $eflags\nRET 0, implicit %0, implicit %2",
    );
    assert_eq!(code, ["%3 = MOV64rm %1, 1, $noreg, 0, $noreg", "%2 = COPY %3", "%2 = AND64rr %2, %0"]);
}

#[test]
fn registers_built_from_parts_become_copies() {
    let code = lowered(
        "%2:gr64 = INSERT_SUBREG %0, %1.sub_32bit, %subreg.sub_32bit\n\
         %3:gr64 = REG_SEQUENCE %1.sub_32bit, %subreg.sub_32bit\nRET 0, implicit %2, implicit %3",
    );
    assert_eq!(code, ["%2 = COPY %0", "%2.sub_32bit = COPY %1.sub_32bit", "undef %3.sub_32bit = COPY %1.sub_32bit"]);
}

#[test]
fn a_copy_that_stays_says_what_was_tried() {
    let body = "bb.0:\nliveins: $edi\n%0:gr32 = COPY $edi\n%1:gr32 = NOT32r %0\nRET 0, implicit %0, implicit %1";
    let timeline = run(x86(body), TIES);
    let event = events(&timeline, Kind::TIED_COPY)[0];
    assert_eq!(event.headline(timeline.state()), "%1 = %0 for the tie of NOT32r: %0 lives on");
    assert_eq!(event.get("not_converted").text(), Some("it has no three-address form"));
    assert!(event.get("copy").inst().is_some());
}

/// Both answers for a register of a case: its source, and its single-use root.
fn chain(function: &Function, number: u32) -> (String, Result<String, NoRoot>) {
    let start = function.virt_reg_by_number(number).unwrap();
    let chain = Chain::of(function, &UseLists::compute(function), start).unwrap();
    (function.show(chain.source), chain.single_use_root().map(|root| function.show(root)))
}

#[test]
fn a_chain_of_single_uses_has_a_root() {
    let function = case("copy-chain-single");
    for start in 1..=4 {
        assert_eq!(chain(&function, start), ("%1".into(), Ok("%1".into())));
    }
    assert_eq!(chain(&function, 0), ("$f1".into(), Err(NoRoot::Physical)));
}

#[test]
fn a_fork_counts_only_above_the_start() {
    let function = case("copy-chain-fork");
    assert_eq!(chain(&function, 3), ("%1".into(), Ok("%1".into())));
    for start in [4, 6] {
        let (source, Err(NoRoot::Fork(hop))) = chain(&function, start) else { panic!("%{start} has a root") };
        assert_eq!((source.as_str(), function.show(hop.reg).as_str(), hop.uses), ("%1", "%3", 2));
    }
}

#[test]
fn a_chain_needs_single_defs_and_an_end() {
    let function = x86("bb.0:\n%0:gr32 = COPY %1\n%1:gr32 = COPY %0\n%2:gr32 = MOV32ri 1\n%2:gr32 = MOV32ri 2");
    let chain =
        |number| Chain::of(&function, &UseLists::compute(&function), function.virt_reg_by_number(number).unwrap());
    std::assert_matches!(chain(0), Err(BrokenChain::Cycle(_)));
    std::assert_matches!(chain(2), Err(BrokenChain::NoSingleDef { defs: 2, .. }));
}
