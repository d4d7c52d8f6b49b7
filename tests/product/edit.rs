//! The live-range edit: its callbacks and their order, refusals, parking and rematerialization.

use std::sync::Arc;

use regscope::mir::{Function, Inst, VirtReg};
use regscope::passes::analyze::ensure_liveness;
use regscope::passes::edit::{Owner, Position, RangeEdit, Remat, RematRefusal};
use regscope::timeline::{Context, Delegate, EventId, Intervention, Kind, Plan, Recorder, State, Timeline};

use crate::common::{case, case_path, code, events, function, parse, run, run_with};

const COALESCER: &str = "register-coalescer";

fn callbacks(timeline: &Timeline) -> Vec<String> {
    let kinds = [Kind::WILL_SHRINK, Kind::WILL_ERASE, Kind::CAN_ERASE, Kind::CLONE, Kind::DID_CLONE];
    let heard = timeline.events().iter().filter(|event| kinds.contains(&event.kind));
    heard.map(|event| event.headline(timeline.state())).collect()
}

/// Records `work` on a function with liveness, whose instructions it is given in order.
fn edited(function: Function, work: impl FnOnce(&mut Recorder, &[Inst])) -> Timeline {
    let timeline = Recorder::record(State::new(function), &Plan::default(), |rec| {
        ensure_liveness(rec);
        let insts: Vec<Inst> = rec.function.all_insts().collect();
        work(rec, &insts);
        Ok(())
    });
    assert_eq!(timeline.failure(), None);
    timeline
}

fn reg(number: u32) -> VirtReg {
    VirtReg::from_u32(number)
}

#[test]
fn a_dead_copy_leaves_two_components() {
    let timeline = run(case("dead-def-two-components"), COALESCER);
    let expected = [
        "will shrink %3",
        "will erase COPY at 208B",
        "can erase %3? yes",
        "will shrink %2",
        "clone %4 from %2",
        "did clone %4 from %2",
    ];
    assert_eq!(callbacks(&timeline), expected);
    let constants: Vec<_> = code(&timeline).into_iter().filter(|line| line.contains("MOV32ri")).collect();
    assert_eq!(constants, ["%2:gr32 = MOV32ri 11", "%4:gr32 = MOV32ri 22"]);
}

#[test]
fn will_shrink_and_will_erase_see_what_is_about_to_go() {
    let mut timeline = run(case("dead-def-two-components"), COALESCER);
    let warnings: Vec<EventId> = timeline
        .iter()
        .filter(|(_, it)| matches!(it.kind, Kind::WILL_SHRINK | Kind::WILL_ERASE))
        .map(|(id, _)| id)
        .collect();
    timeline.goto(warnings[0]);
    assert!(!timeline.state().interval(reg(3)).main.is_empty());
    timeline.goto(warnings[1]);
    assert!(timeline.state().function.is_placed(timeline[warnings[1]].subject.inst().unwrap().inst));
    timeline.goto(warnings[2]);
    assert_eq!(timeline.state().interval(reg(2)).main.values().count(), 3);
}

#[test]
fn an_invariant_load_folds_into_its_last_reader_and_delegates_hear_of_it() {
    let timeline = run(case("fold-as-load"), COALESCER);
    assert!(code(&timeline)[2].starts_with("%1:gr32 = SUB32rm %1, %0, 1, $noreg, 8, $noreg"));
    let erased: Vec<_> = events(&timeline, Kind::WILL_ERASE).iter().map(|it| it.headline(timeline.state())).collect();
    assert_eq!(erased, ["will erase COPY at 64B", "will erase SUB32rr at 80B", "will erase MOV32rm at 48B"]);
}

#[test]
fn a_load_of_memory_that_may_change_does_not_fold() {
    let text = std::fs::read_to_string(case_path("fold-as-load")).unwrap();
    let timeline = run(parse(&text.replace("(dereferenceable invariant load", "(load")), COALESCER);
    assert!(events(&timeline, Kind::FOLD_AS_LOAD).is_empty());
    assert!(code(&timeline)[3].contains("SUB32rr"));
}

struct Keeper;

impl Delegate for Keeper {
    fn can_erase(&mut self, _: &mut Context, _: VirtReg) -> bool {
        false
    }
}

#[test]
fn a_refusal_keeps_the_interval_and_changes_no_code() {
    let keep = Intervention::Attach("keeper".into(), Arc::new(|| Box::new(Keeper)));
    let plan = Plan { interventions: vec![(EventId(0), keep)], ..Plan::default() };
    let refused = run_with(case("dead-def-two-components"), COALESCER, &plan);
    assert_eq!(callbacks(&refused)[2], "can erase %3? no (keeper)");
    assert!(refused.state().has_interval(reg(3)));
    for name in ["dead-def-two-components", "fold-as-load", "remat-dead-chain"] {
        let passes = "register-coalescer,greedy,virtregrewriter";
        assert_eq!(code(&run_with(case(name), passes, &plan)), code(&run(case(name), passes)), "{name}");
    }
}

const CHAIN: &str = "bb.0:
  liveins: $rdi
  %0:gr64 = COPY $rdi
  %1:gr64 = LEA64r %0, 1, $noreg, 8, $noreg
  dead %2:gr64 = COPY %1
  RET 0";

#[test]
fn a_chain_dies_up_to_the_physical_register_that_it_reads() {
    let timeline = edited(function("x86_64-linux-gnu", CHAIN), |rec, insts| {
        let edit = RangeEdit::begin(rec, None);
        edit.eliminate_dead_defs(rec, &mut (), vec![insts[2]], &[]);
        assert!(edit.finish(rec).is_empty());
    });
    assert_eq!(code(&timeline), ["KILL $rdi", "RET 0"]);
}

#[derive(Default)]
struct Parker(Vec<Inst>);

impl Owner for Parker {
    fn parked(&mut self) -> Option<&mut Vec<Inst>> {
        Some(&mut self.0)
    }
}

#[test]
fn a_dead_original_def_is_parked_and_keeps_its_inputs_alive() {
    let timeline = edited(function("x86_64-linux-gnu", CHAIN), |rec, insts| {
        let (edit, mut owner) = (RangeEdit::begin(rec, Some(reg(1))), Parker::default());
        edit.eliminate_dead_defs(rec, &mut owner, vec![insts[2]], &[]);
        assert_eq!((edit.finish(rec), owner.0), (vec![], vec![insts[1]]));
    });
    assert_eq!(code(&timeline), ["%0:gr64 = COPY $rdi", "dead %3:gr64 = LEA64r %0, 1, $noreg, 8, $noreg", "RET 0"]);
}

#[test]
fn a_value_is_rematerialized_only_where_its_inputs_last() {
    let body = "bb.0:
  liveins: $rdi
  %0:gr64 = COPY $rdi
  %1:gr64 = LEA64r %0, 1, $noreg, 8, $noreg
  TEST64rr %1, %0, implicit-def $eflags
  %0:gr64 = NOT64r %0
  RET 0, implicit %0, implicit %1";
    let timeline = edited(function("x86_64-linux-gnu", body), |rec, insts| {
        let judge = |inst: Inst, cheap_only| Remat::of(rec, reg(1), rec.slots().of(inst), cheap_only);
        assert_eq!(judge(insts[4], false).unwrap_err(), RematRefusal::InputsChanged);
        assert_eq!(judge(insts[2], true).unwrap_err(), RematRefusal::NotCheap);
        let remat = judge(insts[2], false).unwrap();
        let value = rec.interval(reg(1)).main.value_at(rec.slots().of(insts[2])).unwrap();

        let mut edit = RangeEdit::begin(rec, Some(reg(1)));
        let product = edit.create_empty_interval(rec);
        assert!(!edit.did_rematerialize(value));
        edit.rematerialize(rec, remat, value, product, Position::Early(rec.function.before(insts[2])));
        assert!(edit.did_rematerialize(value));
        assert_eq!((edit.finish(rec), rec.original(product)), (vec![product], reg(1)));
    });
    assert_eq!(code(&timeline)[2], "%2:gr64 = LEA64r %0, 1, $noreg, 8, $noreg");
}
