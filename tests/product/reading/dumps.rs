//! The text of `-print-before` and `-print-after`.

use regscope::mir::{Function, LoadOptions, Module};

use super::{PICK, PICK_DUMP, code, function, module, reprint};

fn dump(text: &str) -> Module {
    let options = LoadOptions { triple: Some("x86_64-linux-gnu".into()), ..Default::default() };
    Module::parse("bug.txt", text.into(), &options).unwrap()
}

/// Without the comments that only MIR has.
fn plain_code(function: &Function) -> Vec<String> {
    let plain = |line: String| line.split(" /*").map(|part| part.rsplit("*/").next().unwrap().to_owned()).collect();
    code(function).into_iter().map(plain).collect()
}

#[test]
fn a_dump_has_the_code_of_the_mir() {
    let (dumped, written) = (dump(PICK_DUMP).function(0).unwrap(), function(PICK));
    assert_eq!(plain_code(&dumped), plain_code(&written));
    let labels = |function: &Function| function.jump_tables[0].iter().map(|&it| function[it].label).collect::<Vec<_>>();
    assert_eq!(labels(&dumped), labels(&written));
    assert_eq!(dumped.live_ins.len(), written.live_ins.len());
    assert_eq!(plain_code(&function(&reprint(&dump(PICK_DUMP)))), plain_code(&written));
}

#[test]
fn a_dump_keeps_its_slot_numbers() {
    let function = module(PICK).function_from_dump("dump", PICK_DUMP.into()).unwrap();
    let slots = function.given_slots.as_ref().unwrap();
    let numbers = function.layout.iter().flat_map(|&block| {
        [slots.blocks[block]].into_iter().chain(function.insts(block).map(|inst| slots.insts[inst]))
    });
    let written: Vec<u32> = PICK_DUMP.lines().filter_map(|line| line.split_once("B\t")?.0.parse().ok()).collect();
    assert_eq!(numbers.collect::<Vec<_>>(), written);
    assert!(written.windows(2).any(|pair| pair[1] - pair[0] > 16), "the fixture has gaps");
    assert_eq!(function.subtarget.facts().attribute("target-cpu"), Some("x86-64"));
}

#[test]
fn dumps_are_found_in_a_bug_report() {
    let report =
        format!("It spills here:\n\n```\n{}```\n---\nAnd again:\n{PICK_DUMP}Thanks!", PICK_DUMP.replace('\t', "    "));
    let module = dump(&report);
    assert_eq!((module.len(), module.name(1)), (2, "pick"));
    assert_eq!(code(&module.function(0).unwrap()), code(&module.function(1).unwrap()));
}

#[test]
fn a_dumped_block_without_successors_does_not_fall_through() {
    let module = dump("# Machine code for function f: NoPHIs\n0B\tbb.0:\n16B\t  NOOP\n\n32B\tbb.1:\n48B\t  RET 0\n");
    for function in [module.function(0).unwrap(), function(&reprint(&module))] {
        assert!(function[function.layout[0]].successors.is_empty());
    }
}

#[test]
fn a_compile_keeps_the_order_of_block_numbers_and_a_mir_file_that_of_the_layout() {
    let text = "# RUN: llc -mtriple=x86_64\n---\nname: f\nbody: |\n  bb.0:\n  bb.7:\n  bb.1:\n    RET 0\n";
    let labels = |module: Module| {
        let function = module.function(0).unwrap();
        assert_eq!(function[function.layout[1]].successors[..], [function.layout[2]]);
        function.blocks.iter().map(|(_, block)| block.label).collect::<Vec<_>>()
    };
    assert_eq!(labels(module(text)), [0, 7, 1]);
    assert_eq!(labels(module(text).into_compiled()), [0, 1, 7]);
}
