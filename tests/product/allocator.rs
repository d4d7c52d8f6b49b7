//! The decisions of the basic and greedy allocators, and hand edits between them.

use regscope::mir::{Function, VirtReg};
use regscope::passes::{self, parse_passes};
use regscope::timeline::{Edit, EventId, Intervention, Kind, Plan, Timeline};

use crate::common::{case, code, events, function, run, run_with};

const GREEDY: &str = "greedy,virtregrewriter";

/// Five values for the four registers of `gr32_abcd`. `%1` is read once, last; the others are read twice.
pub fn five_in_four() -> String {
    let loads = (1..=5)
        .map(|reg| format!("  %{reg}:gr32_abcd = MOV32rm %0, 1, $noreg, {reg}, $noreg :: (volatile load (s32))\n"));
    let reads = [2, 3, 4, 5, 2, 3, 4, 5, 1].map(|reg| format!("  INLINEASM &\"\", 1, 3211273, %{reg}\n"));
    format!("bb.0:\n  liveins: $rdi\n  %0:gr64 = COPY $rdi\n{}{}  RET 0", loads.collect::<String>(), reads.concat())
}

fn crowded() -> Function {
    function("x86_64-unknown-linux-gnu", &five_in_four())
}

fn reg(number: u32) -> VirtReg {
    VirtReg::from_u32(number)
}

fn home(timeline: &Timeline, number: u32) -> Option<String> {
    timeline.state().assigned(reg(number)).map(|register| timeline.state().function.show(register))
}

fn with_edit(function: &Function, edit: impl Fn(&Function) -> Edit) -> Plan {
    Plan { interventions: vec![(EventId(0), Intervention::Edit(edit(function)))], ..Plan::default() }
}

fn failure(function: Function, passes: &str, plan: &Plan) -> String {
    let timeline = passes::run(function, &parse_passes(passes).unwrap(), plan);
    timeline.failure().expect("the run fails").headline(timeline.state())
}

#[test]
fn an_early_clobber_shares_no_register_with_the_inputs() {
    let mut timeline = run(case("early-clobber"), GREEDY);
    assert_eq!([0, 1, 2].map(|number| home(&timeline, number).unwrap()), ["$edi", "$esi", "$eax"]);
    assert_eq!(code(&timeline).iter().filter(|line| line.starts_with("$edi = COPY")).count(), 1);
    let seed = timeline.iter().find(|(_, event)| event.kind == Kind::SEED).unwrap().0;
    timeline.goto(seed);
    let (state, slots) = (timeline.state(), timeline.state().slots());
    let span = |number| {
        let range = &state.interval(reg(number)).main;
        format!("[{},{})", slots.number(range.start()), slots.number(range.end()))
    };
    assert_eq!([0, 1, 2].map(span), ["[16r,48r)", "[32r,48r)", "[48e,64r)"]);
}

#[test]
fn an_undefined_read_is_tied_to_nothing() {
    let timeline = run(case("tied-undef-twice"), "twoaddressinstruction,greedy,virtregrewriter");
    assert_eq!(
        code(&timeline)[0].replace("renamable ", ""),
        "$edx = XOR32rr undef $edx, undef $eax, implicit-def dead $eflags"
    );
}

#[test]
fn running_out_of_registers_is_proved_and_names_the_holders() {
    for allocator in ["greedy", "regallocbasic"] {
        let timeline = passes::run(case("out-of-registers"), &parse_passes(allocator).unwrap(), &Plan::default());
        let failure = timeline.failure().unwrap();
        let text = failure.headline(timeline.state());
        assert!(
            text.contains("gr32_abcd") && text.contains("INLINEASM") && text.contains("no allocation exists"),
            "{text}"
        );
        assert_eq!(failure.all("member").filter(|member| member.get("held_by").virt().is_some()).count(), 4);
    }
}

#[test]
fn a_weight_is_uses_over_size_with_a_bonus_for_hints() {
    let timeline = run(case("early-clobber"), "greedy");
    assert_eq!(timeline.state().allocations[reg(0)].weight, 2.0 * 1.01 / (32.0 + 400.0));
    assert_eq!(timeline.state().allocations[reg(1)].weight, f32::INFINITY);
}

#[test]
fn the_lightest_range_is_the_one_that_leaves() {
    for allocator in ["greedy", "regallocbasic"] {
        let timeline = run(crowded(), allocator);
        assert_eq!((1..=5).filter(|&number| home(&timeline, number).is_none()).collect::<Vec<_>>(), [1], "{allocator}");
    }
}

#[test]
fn a_forced_range_keeps_its_register() {
    let plan = with_edit(&crowded(), |function| Edit::Force(reg(1), function.target.reg_by_name("edx").unwrap()));
    let timeline = run_with(crowded(), GREEDY, &plan);
    assert_eq!(home(&timeline, 1).as_deref(), Some("$edx"));
    assert_eq!(events(&timeline, Kind::WHAT_IF).len(), 1);
}

#[test]
fn a_reserved_register_is_never_handed_out() {
    let plan = with_edit(&crowded(), |function| Edit::Reserve(function.target.reg_by_name("rax").unwrap()));
    assert!(code(&run(crowded(), GREEDY)).concat().contains("$eax"));
    assert!(!code(&run_with(crowded(), GREEDY, &plan)).concat().contains("ax"));
}

#[test]
fn an_impossible_edit_is_refused_with_its_reason() {
    let plan = with_edit(&crowded(), |function| Edit::Force(reg(1), function.target.reg_by_name("esi").unwrap()));
    assert_eq!(failure(crowded(), GREEDY, &plan), "failed: %1 cannot have $esi: it is not in the class gr32_abcd");
    let plan = with_edit(&crowded(), |_| Edit::Spill(reg(1)));
    assert!(failure(case("early-clobber"), GREEDY, &plan).contains("cannot be spilled"));
}

#[test]
fn an_unknown_class_filter_is_named() {
    assert!(failure(crowded(), "greedy<vgpr>", &Plan::default()).contains("no register classes called `vgpr`"));
}

#[test]
fn an_allocator_refuses_code_that_is_not_lowered() {
    let plan = Plan::default();
    assert!(failure(case("phi-swap"), GREEDY, &plan).contains("phi-node-elimination must run before greedy"));
    let refusal = failure(case("phi-swap"), "phi-node-elimination,regallocbasic", &plan);
    assert!(refusal.contains("twoaddressinstruction must run before regallocbasic"), "{refusal}");
}
