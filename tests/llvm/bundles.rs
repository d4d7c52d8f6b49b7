//! Finalizing bundles against llc's, on generated blocks.

use proptest::prelude::*;
use proptest::strategy::ValueTree;
use proptest::test_runner::TestRunner;

use crate::common::{code, run};
use crate::lowering::{module, output_of};

const BLOCKS: usize = 500;

/// Listed, so that llc keeps their numbers.
const REGISTERS: &str = "registers: [ { id: 0, class: intregs }, { id: 1, class: intregs } ]";

/// Few registers, so that members often meet in one: four, their two pairs, and two virtual ones.
fn register(is_pair: bool) -> impl Strategy<Value = &'static str> {
    prop::sample::select(if is_pair {
        &["$d0", "$d1"][..]
    } else {
        &["$r0", "$r1", "$r2", "$r3", "%0:intregs", "%1:intregs"]
    })
}

fn member() -> impl Strategy<Value = String> {
    let operand = |flags: &'static [&str], is_pair| {
        (prop::sample::select(flags), register(is_pair)).prop_map(|(flag, reg)| format!("{flag}{reg}"))
    };
    let def = move |is_pair| operand(&["", "", "dead "], is_pair);
    let read = move |is_pair| operand(&["", "", "killed ", "undef "], is_pair);
    prop_oneof![
        (def(false), read(false), read(false)).prop_map(|(sum, a, b)| format!("{sum} = A2_add {a}, {b}")),
        (def(true), read(false), read(false)).prop_map(|(pair, a, b)| format!("{pair} = A2_combinew {a}, {b}")),
        (def(true), read(true)).prop_map(|(to, from)| format!("{to} = frame-setup A2_tfrp {from}")),
        (register(false), read(false)).prop_map(|(sum, a)| format!("{sum} = M2_maci {sum}, {a}, {a}")),
        (def(false), read(false)).prop_map(|(value, base)| format!("{value} = L2_loadri_io {base}, 0 :: (load (s32))")),
        (read(false), read(false)).prop_map(|(base, value)| format!("S2_storeri_io {base}, 0, {value}")),
    ]
}

#[test]
fn finalizing_gives_llcs_headers() {
    let (mut runner, members) = (TestRunner::deterministic(), prop::collection::vec(member(), 2..6));
    let function = |index| {
        let members = members.new_tree(&mut runner).unwrap().current();
        // llc cannot read a memory operand before the opening brace.
        let (first, rest) = (members[0].split(" ::").next().unwrap(), members[1..].join("\n      "));
        format!(
            "---\nname: f{index}\nisSSA: false\n{REGISTERS}\nbody: |\n  bb.0:\n    {first} {{\n      {rest}\n    }}\n...\n"
        )
    };
    let text = format!("# RUN: llc -mtriple=hexagon\n{}", (0..BLOCKS).map(function).collect::<String>());
    let arguments = ["-x", "mir", "-mtriple=hexagon", "-passes=finalizebundle-test", "-disable-verify"];
    let (theirs, input) = (module(output_of("llc-22", &arguments, &text)), module(text));
    for index in 0..BLOCKS {
        let ours = run(input.function(index).unwrap(), "finalize-mi-bundles");
        assert_eq!(code(&ours), code(&run(theirs.function(index).unwrap(), "none")), "{}", input.source(index));
    }
}
