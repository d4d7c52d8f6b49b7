//! Dominators, loops, block frequency and liveness. The frequencies and intervals are those that llc 22 prints.

use regscope::analysis::{Calculator, Flow, Liveness, UseLists, print_intervals};
use regscope::mir::{Block, Function};

use crate::common::{self, function};

/// A function of empty blocks with these lists of successors.
fn graph(successors: &[&str]) -> Function {
    let block = |(number, list): (usize, &&str)| match *list {
        "" => format!("bb.{number}:\n  RET64\n"),
        _ => format!("bb.{number}:\n  successors: {list}\n  JMP64r undef $rax\n"),
    };
    function("x86_64", &successors.iter().enumerate().map(block).collect::<String>())
}

fn frequencies(function: &Function) -> Vec<u64> {
    let flow = Flow::compute(function);
    function.layout.iter().map(|&block| flow.frequency(block)).collect()
}

fn intervals(function: &Function) -> Vec<String> {
    let mut text = String::new();
    print_intervals(function, &mut text);
    text.lines().skip(1).map(String::from).collect()
}

const NESTED_LOOPS: [&str; 6] = ["%bb.1", "%bb.2", "%bb.2(7), %bb.3(1)", "%bb.1(2), %bb.4(1)", "", "%bb.4"];

#[test]
fn loops_nest_and_ignore_unreachable_blocks() {
    let Flow { dominators, loops, .. } = Flow::compute(&graph(&NESTED_LOOPS));
    let blocks = [0, 1, 2, 3, 4, 5].map(Block::from_u32);
    assert_eq!(blocks.map(|block| loops.depth(block)), [0, 1, 2, 1, 0, 0]);
    assert_eq!(blocks.map(|block| loops.is_latch(block)), [false, false, true, true, false, false]);
    assert_eq!(dominators.idom(blocks[4]), Some(blocks[3]));
    assert_eq!(dominators.idom(blocks[2]), Some(blocks[1]));
    assert!(dominators.dominates(blocks[1], blocks[4]) && !dominators.dominates(blocks[5], blocks[4]));
}

#[test]
fn frequencies_of_nested_loops_are_exact() {
    assert_eq!(
        frequencies(&graph(&NESTED_LOOPS)),
        [750599938244608, 2251799813685248, 18014398509481984, 2251799813685248, 750599938244608, 0]
    );
}

#[test]
fn frequencies_of_an_irreducible_cycle_are_exact() {
    let function = graph(&["%bb.1, %bb.2", "%bb.2(31), %bb.3(1)", "%bb.1(31), %bb.3(1)", ""]);
    assert_eq!(frequencies(&function)[..3], [1 << 50, (1 << 54) - 1, 1 << 54]);
}

#[test]
fn the_order_of_very_many_exits_shows_in_the_low_bits() {
    // A loop of 150 blocks, each of which can leave for one of three exits.
    let mut lists = vec!["%bb.1".to_owned()];
    lists.extend((1..=150).map(|block| format!("%bb.{}(90), %bb.{}(1)", block % 150 + 1, 151 + block % 3)));
    lists.extend([""; 3].map(String::from));
    let function = graph(&lists.iter().map(String::as_str).collect::<Vec<_>>());
    assert_eq!(frequencies(&function)[151..], [4806562895975330, 4913968810253573, 4859969156977006]);
}

const DIAMOND: &str = "\
bb.0:
  successors: %bb.1, %bb.2
  liveins: $edi
  %0:gr32 = COPY $edi
  TEST32rr %0, %0, implicit-def $eflags
  JCC_1 %bb.2, 4, implicit $eflags
bb.1:
  %0:gr32 = MOV32ri 1
bb.2:
  $eax = COPY %0
  RET64 $eax
";

#[test]
fn values_that_meet_get_a_merge() {
    let expected = "%0 [16r,64B:1)[80r,96B:0)[96B,112r:2) 0@80r 1@16r 2@96B-phi";
    assert_eq!(intervals(&function("x86_64", DIAMOND))[0], expected);
}

#[test]
fn extending_to_the_ends_of_a_pruned_value_restores_it() {
    let function = function("x86_64", DIAMOND);
    let uses = UseLists::compute(&function);
    let live = Liveness::compute(&function, &uses);
    let (code, whole) =
        (live.code(&function, &uses), &live.interval(function.virt_reg_by_number(0).unwrap()).unwrap().main);
    let (mut range, mut ends, mut calculator) = (whole.clone(), Vec::new(), Calculator::default());
    calculator.prune_value(code, &mut range, live.slots.find("32r".parse().unwrap()).unwrap(), &mut ends);
    assert!(range.show(&live.slots).to_string().starts_with("[16r,32r:1)[80r"));
    calculator.extend_to(code, &mut range, ends, &[]);
    assert_eq!(range, *whole);
}

#[test]
fn a_dead_value_gets_a_register_of_its_own() {
    let function = function("x86_64", "bb.0:\n  %0:gr32 = MOV32ri 1\n  %0 = MOV32ri 2\n  $eax = COPY %0\n  RET64 $eax");
    assert_eq!(intervals(&function)[..2], ["%0 [32r,48r:0) 0@32r", "%1 [16r,16d:0) 0@16r ; part of %0"]);
    assert_eq!(common::code(&common::run(function, "greedy"))[0], "dead %1:gr32 = MOV32ri 1");
}

#[test]
fn a_read_without_a_def_keeps_nothing_alive() {
    let function = function("x86_64", "bb.0:\n  successors: %bb.1\nbb.1:\n  $eax = COPY %0:gr32\n  RET64 $eax, $ecx");
    assert_eq!(intervals(&function)[0], "%0 EMPTY");
}

#[test]
fn a_physical_value_is_followed_across_blocks() {
    let function = function("x86_64", "bb.0:\n  $eax = MOV32ri 1\nbb.1:\n  liveins: $eax\n  RET64 $eax");
    let live = Liveness::compute(&function, &UseLists::compute(&function));
    let unit = function.target.units(function.target.reg_by_name("al").unwrap())[0];
    let spans =
        live.fixed[unit].iter().map(|span| [span.start, span.end].map(|slot| live.slots.number(slot).to_string()));
    assert_eq!(spans.collect::<Vec<_>>(), [["16r", "48r"]]);
}
