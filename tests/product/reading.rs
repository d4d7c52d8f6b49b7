//! Reading and printing MIR.

mod dumps;
mod errors;
mod fuzz;
mod hand_written;
pub mod random;

use regscope::mir::{Function, LoadOptions, Module, Properties, StackObject};

/// What llc 22 wrote before greedy for a C function with a switch, inline assembly and calls.
pub const PICK: &str = include_str!("../fixtures/mir/pick.mir");
pub const PICK_ALLOCATED: &str = include_str!("../fixtures/mir/pick-allocated.mir");
/// The same function as `-print-before=greedy` shows it.
pub const PICK_DUMP: &str = include_str!("../fixtures/mir/pick.dump");

pub fn module(text: &str) -> Module {
    Module::parse("test.mir", text.into(), &LoadOptions::default()).unwrap_or_else(|error| panic!("{error}"))
}

pub fn function(text: &str) -> Function {
    module(text).function(0).unwrap_or_else(|error| panic!("{error}"))
}

/// A file with one function, from the keys of its header and its blocks.
pub fn file(triple: &str, header: &str, body: &str) -> String {
    let body: String = body.lines().map(|line| format!("  {}\n", line.trim())).collect();
    format!("# RUN: llc -mtriple={triple} %s\n---\nname: f\ntracksRegLiveness: true\n{header}body: |\n{body}...\n")
}

pub fn x86(body: &str) -> Function {
    function(&file("x86_64", "", body))
}

fn print(function: &Function) -> String {
    let mut text = String::new();
    function.print(&mut text);
    text
}

fn reprint(module: &Module) -> String {
    let mut bytes = Vec::new();
    module.write(&mut bytes, (0..module.len()).map(|index| print(&module.function(index).unwrap()))).unwrap();
    String::from_utf8(bytes).unwrap()
}

fn code(function: &Function) -> Vec<String> {
    function.all_insts().map(|inst| function.show(inst)).collect()
}

#[test]
fn what_llc_wrote_comes_back_byte_for_byte() {
    for text in [PICK, PICK_ALLOCATED] {
        assert_eq!(reprint(&module(text)), text);
    }
}

#[test]
fn line_ends_no_break_spaces_and_a_byte_order_mark_make_no_difference() {
    for variant in
        [PICK.replace('\n', "\r\n"), PICK.replace('\n', "\r"), format!("\u{feff}{PICK}"), PICK.replace(", ", ",\u{a0}")]
    {
        assert_eq!(reprint(&module(&variant)), PICK);
    }
}

#[test]
fn each_instruction_reads_back_from_its_own_text() {
    let mut function = function(PICK);
    for inst in function.all_insts().collect::<Vec<_>>() {
        let text = function.show(inst);
        let instr = function.parse_instr(&text).unwrap();
        assert_eq!(function.show(&instr), text);
        assert!(instr.regs().eq(function[inst].regs()), "{text}");
    }
    assert_eq!(function.parse_instr("$eax = COPY %999").unwrap_err().cause, "there is no register %999");
}

#[test]
fn the_header_follows_the_model_in_any_yaml_style() {
    for stack in [
        "",
        "stack: []\n",
        "stack: [{id: 0, size: 4}]\n",
        "stack:\n- id: 0\n  size: 4\n# A comment.\n",
        "stack:\n    - { id: 0, size: 4 }\n",
    ] {
        let header = format!("isSSA: true\nframeInfo: {{ maxAlignment: 4 }}\n{stack}");
        let mut changed = function(&file("x86_64", &header, "bb.0:\nRET 0"));
        let number = changed.frame.next_number;
        changed.frame.objects.push(StackObject {
            number,
            size: 16,
            align: 16,
            is_spill_slot: true,
            ..Default::default()
        });
        changed.added_entries.push(("constants", "{ id: 0, value: 'i32 7', alignment: 4 }".into()));
        changed.properties.remove(Properties::SSA);

        let text = format!("# RUN: llc -mtriple=x86_64\n{}", print(&changed));
        let read = function(&text);
        assert!(read.frame.objects.iter().eq(changed.frame.objects.iter()), "{text}");
        assert_eq!(read.constant_value(0), Some("i32 7"));
        assert!(text.contains("isSSA: false\nframeInfo: { maxAlignment: 16 }\n"), "{text}");
    }
}

#[test]
fn call_sites_follow_their_calls() {
    let header = "callSites:\n  - { bb: 0, offset: 1, fwdArgRegs: \n      - { arg: 0, reg: '$edi' } }\n";
    let mut function = function(&file("x86_64", header, "bb.0:\nNOOP\nCALL64pcrel32 &g, csr_64\nRET 0"));
    let [padding, call, _] = function.all_insts().collect::<Vec<_>>()[..] else { panic!() };
    function.unplace(padding);
    assert!(print(&function).contains("  - { bb: 0, offset: 0, fwdArgRegs: \n      - { arg: 0, reg: '$edi' } }\n"));
    function.unplace(call);
    assert!(print(&function).contains("callSites:\nbody:"));
}

#[test]
fn an_excerpt_of_a_large_file_is_small_and_gives_the_same_function() {
    let padding = "  @unused = global i32 0\n".repeat(5000);
    let whole = module(&PICK.replacen("  define", &format!("{padding}  define"), 1));
    let excerpt = whole.excerpt(0);
    assert!(!excerpt.contains("@unused"));
    let (original, copy) = (whole.function(0).unwrap(), function(&excerpt));
    assert_eq!(copy.subtarget.facts(), original.subtarget.facts());
    assert_eq!(print(&copy), print(&original));
}

#[test]
fn fixed_objects_can_be_numbered_as_llc_would() {
    let text = |[first, second]: [u32; 2], used: u32| {
        let header = format!("fixedStack:\n  - {{ id: 0, offset: {first} }}\n  - {{ id: 1, offset: {second} }}\n");
        file("x86_64", &header, &format!("bb.0:\nRET 0, %fixed-stack.{used} :: (load (s8) from %fixed-stack.{used})"))
    };
    let mut printed = String::new();
    function(&text([0, 8], 0)).print_like_llc(&mut printed);
    assert_eq!(printed, print(&function(&text([8, 0], 1))));
}
