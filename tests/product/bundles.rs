//! Finalizing, unpacking and describing bundles, and analysing their operands.

use regscope::analysis::operands::{PhysAccess, VirtAccess};
use regscope::mir::{Function, Inst};
use regscope::passes::{self, Pass, bundles};
use regscope::timeline::{Edit, EventId, Intervention, Kind, Plan, Timeline};

use crate::common::{case, code, events, function, run};

fn hexagon(body: &str) -> Function {
    function("hexagon-unknown-elf", body)
}

fn nth(function: &Function, position: usize) -> Inst {
    function.all_insts().nth(position).unwrap()
}

fn headers(timeline: &Timeline) -> Vec<String> {
    code(timeline).into_iter().filter(|line| line.starts_with("BUNDLE")).collect()
}

fn edited(function: Function, edit: Edit, pass: Pass) -> Timeline {
    let plan = Plan { interventions: vec![(EventId(0), Intervention::Edit(edit))], ..Plan::default() };
    passes::run(function, &[pass], &plan)
}

#[test]
fn headers_summarise_their_members() {
    let timeline = run(case("bundles-unfinalized"), "finalize-mi-bundles");
    assert_eq!(
        headers(&timeline),
        [
            "BUNDLE implicit-def dead $r2, implicit-def $r3, implicit-def dead $r4, implicit killed $r0, implicit $r1",
            "BUNDLE implicit-def $r5, implicit-def $r6, implicit-def dead $r7, implicit killed $r3, implicit $r1",
            "BUNDLE implicit-def $d4, implicit-def $r0, implicit-def $r1, implicit-def $d5, implicit undef $r12, \
             implicit killed $r5, implicit killed $r6",
        ]
    );
    assert_eq!(code(&timeline)[2], "$r3 = A2_add internal killed $r2, $r1");
    assert_eq!(events(&timeline, Kind::FINALIZE_BUNDLE).len(), 3);
}

#[test]
fn unpacking_undoes_finalizing_but_spares_bundles_without_a_header() {
    let timeline = run(case("bundles-unfinalized"), "finalize-mi-bundles,finalize-mi-bundles,unpack-mi-bundles");
    assert_eq!(code(&timeline), code(&run(case("bundles-unfinalized"), "none")));
    let function = &timeline.state().function;
    assert!(function.all_insts().all(|inst| !function.is_bundled(inst)));
    assert!(events(&run(case("bundles-unfinalized"), "unpack-mi-bundles"), Kind::UNPACK_BUNDLE).is_empty());
}

#[test]
fn a_header_is_traced_to_its_members_and_held_against_them() {
    let function = hexagon(
        "bb.0:
  BUNDLE implicit-def dead $r2, implicit-def $r9, implicit $r0 {
    $r2 = A2_addi $r0, 1
    $r3 = A2_tfr internal $r4
  }",
    );
    let description = bundles::describe(&function, nth(&function, 2)).unwrap();
    let members: Vec<_> = description.operands.iter().map(|traced| traced.member).collect();
    assert_eq!(members, [Some(nth(&function, 1)), None, Some(nth(&function, 1))]);
    assert_eq!(
        description.disagreements,
        [
            "the def of $r2 is dead by the header but not by the members",
            "the def of $r9 comes from no member",
            "the header lacks the def of $r3",
            "the header lacks the read of $r4",
            "the read of $r4 is internal, but no earlier member defines it",
        ]
    );
}

const VIRTUAL: &str = "bb.0:
  liveins: $r0
  %0:intregs = COPY $r0
  %1:intregs = A2_addi %0, 1
  %2:intregs = A2_add %1, %0
  S2_storeri_io %2, 0, %0";

#[test]
fn instructions_can_be_bundled_by_hand() {
    let function = hexagon(VIRTUAL);
    let edit = Edit::Bundle(nth(&function, 1), nth(&function, 2));
    let timeline = edited(function, edit, Pass::FinalizeBundles);
    assert_eq!(headers(&timeline), ["BUNDLE implicit-def %1, implicit-def %2, implicit %0"]);
    assert_eq!(events(&timeline, Kind::WHAT_IF).len(), 1);

    let function = timeline.into_state().function;
    let access = |number| VirtAccess::of(&function, nth(&function, 3), function.virt_reg_by_number(number).unwrap());
    assert_eq!((access(0).reads, access(0).writes, access(0).operands.len()), (true, false, 3));
    assert_eq!((access(1).reads, access(1).writes, access(1).tied), (false, true, false));

    let edit = Edit::Unbundle(nth(&function, 2));
    assert!(headers(&edited(function, edit, Pass::FinalizeBundles)).is_empty());
}

#[test]
fn a_backward_bundle_is_refused() {
    let function = hexagon(VIRTUAL);
    let edit = Edit::Bundle(nth(&function, 2), nth(&function, 1));
    let timeline = edited(function, edit, Pass::FinalizeBundles);
    assert_eq!(timeline.failure().unwrap().get("refused").flag(), Some(true));
}

#[test]
fn unpacking_gives_each_member_a_slot_while_liveness_is_kept() {
    let body = VIRTUAL.replace("%0, 1", "%0, 1 {").replace("%1, %0", "internal %1, %0\n}");
    let timeline = run(hexagon(&body), "finalize-mi-bundles,register-coalescer,unpack-mi-bundles");
    let state = timeline.state();
    assert!(state.slots().of(nth(&state.function, 1)) < state.slots().of(nth(&state.function, 2)));
}

#[test]
fn physical_registers_are_judged_across_the_bundle() {
    let function = case("bundles-unfinalized");
    let access = |name| PhysAccess::of(&function, nth(&function, 1), function.target.reg_by_name(name).unwrap());
    let none = PhysAccess::default();
    assert_eq!(access("r0"), PhysAccess { read: true, fully_read: true, killed: true, ..none });
    assert_eq!(access("d0"), PhysAccess { read: true, ..none });
    assert_eq!(access("r4"), PhysAccess { defined: true, fully_defined: true, dead: true, ..none });
    assert_eq!(access("d2"), PhysAccess { defined: true, partly_dead: true, ..none });
}
