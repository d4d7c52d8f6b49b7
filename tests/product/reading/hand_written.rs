//! MIR as people write it.

use regscope::mir::{Inst, LoadOptions, Module, Probability, Properties, UnknownKind};

use super::{code, file, function, module, print, reprint, x86};

#[test]
fn the_run_line_names_the_target_and_the_passes() {
    let text = "# RUN: not llc -mtriple riscv64 -mattr=+c \\\n# RUN:   -mattr='+v' -run-pass=greedy,virtregrewriter %s | \
                FileCheck -mcpu=no\n# RUN: llc -mtriple=x86_64\n---\nname: f\n...\n";
    let module = module(text);
    assert_eq!(module.run_line_passes().unwrap(), ["greedy", "virtregrewriter"]);
    let function = module.function(0).unwrap();
    let facts = function.subtarget.facts();
    assert_eq!((&*facts.triple, &*facts.cpu, &*facts.features), ("riscv64", "", "+c,+v"));

    let options = LoadOptions { triple: Some("aarch64".into()), ..Default::default() };
    assert_eq!(Module::parse("f.mir", text.into(), &options).unwrap().triple(), "aarch64");
}

#[test]
fn the_ir_gives_the_convention_and_the_attributes() {
    let text = "--- |\n  target triple = \"x86_64-linux-gnu\"\n  define internal fastcc i32 @\"caf\\C3\\A9 1\"(i32 %a,\n    ...) \
                nounwind #1 { unreachable }\n  attributes #1 = { minsize \"frame-pointer\"=\"all\" }\n...\n---\nname: 'café 1'\n...\n";
    let function = function(text);
    let facts = function.subtarget.facts();
    assert_eq!(function.name, "café 1");
    assert_eq!((&*facts.calling_convention, facts.is_variadic), ("fastcc", true));
    assert_eq!(facts.attribute("frame-pointer"), Some("all"));
    assert!(function.properties.contains(Properties::OPT_SIZE | Properties::MIN_SIZE));
}

#[test]
fn registers_are_numbered_as_llc_meets_them_and_keep_their_names() {
    let header = "registers:\n- id: 7\n  class: gr32\n  preferred-register: '%2'\n";
    let body = "bb.0:\n%größe:gr32 = MOV32ri 1 ; One.\n%2:gr32 = COPY %größe\n%7 = COPY /* Two. */ %2";
    let function = function(&file("x86_64", header, body));
    let names: Vec<_> = function.virt_regs.keys().map(|reg| function.show(reg)).collect();
    assert_eq!(names, ["%7", "%2", "%größe"]);
    assert_eq!(function.next_virt_number, 8);
    assert_eq!(code(&function), ["%größe:gr32 = MOV32ri 1", "%2:gr32 = COPY %größe", "%7:gr32 = COPY %2"]);
}

#[test]
fn missing_successors_are_the_branch_targets_and_the_next_block() {
    let function = x86("bb.5.entry:\nJCC_1 %bb.1.exit, 4, implicit undef $eflags\nbb.9:\nRET 0\nbb.1.exit:\nRET 0");
    let [entry, next, exit] = function.layout[..] else { panic!() };
    assert_eq!(function[entry].successors[..], [exit, next]);
    assert_eq!(function[entry].probabilities[..], [Probability::of(1, 2); 2]);
    assert!(function[next].successors.is_empty());
    assert_eq!(function.block_by_label(9), Some(next));
}

#[test]
fn ties_come_from_the_opcode_or_the_text() {
    let function =
        x86("bb.0:\n%1:gr32 = NOT32r undef %0:gr32\nINLINEASM &\"\", 0, 10, def %2:gr32, 2147483657, %1(tied-def 3)");
    let ties = |inst: Inst| function[inst].regs().filter_map(|(_, operand)| operand.tied_to()).collect::<Vec<_>>();
    assert_eq!(function.all_insts().map(ties).collect::<Vec<_>>(), [[1, 0], [5, 3]]);
    assert!(print(&function).contains("def %2:gr32, 2147483657, %1(tied-def 3)\n"));
}

#[test]
fn what_is_not_interpreted_is_carried_through() {
    let lines = [
        "frame-setup CFI_INSTRUCTION register $rbx, $rax, debug-location !4",
        "%0:gr32 = nsw nofpexcept lr-split COPY $edi, pre-instr-symbol <mcsymbol a,b>, pcsections !1, debug-instr-number 2",
        "CALL64pcrel32 target-flags(x86-plt) @\"a, b\" + 4, CustomRegMask($bl,$rbx) :: (\"odd\" volatile load (s8) from `ptr null`)",
        "DBG_VALUE %0, $noreg, !3, !DIExpression(DW_OP_plus_uconst, 8)",
    ];
    let header = "fromTheFuture: { a: [1] }\nregisters:\n  - { id: 0, class: gr32, split-from: '%4' }\n";
    let function = function(&file("x86_64", header, &format!("bb.0:\n{}", lines.join("\n"))));
    assert_eq!(code(&function), lines);
    let printed = print(&function);
    assert!(printed.contains("fromTheFuture: { a: [1] }\n") && printed.contains("split-from: '%4' }"), "{printed}");
}

#[test]
fn keys_may_be_indented_and_the_first_marker_left_out() {
    let text = "# RUN: llc -mtriple=x86_64\n  name: f\n  body: |\n    bb.0:\n      RET 0";
    assert_eq!(code(&function(&reprint(&module(text)))), ["RET 0"]);
}

#[test]
fn generic_code_loads_and_says_why_it_cannot_be_allocated() {
    let lines = ["%0:gpr(s32) = COPY $w0", "%1:_(s32) = G_ADD %0, %0", "$w0 = COPY %1(s32)"];
    let function = function(&file("aarch64", "", &format!("bb.0:\n{}", lines.join("\n"))));
    assert_eq!(code(&function), lines);
    assert!(function.unknown_facts().is_empty());
    assert!(
        function.obstacle().unwrap().starts_with("`G_ADD` is not selected: the function is generic (GlobalISel) MIR")
    );
}

#[test]
fn unknown_names_are_shown_and_never_guessed_at() {
    let lines = ["%0:gr33 = MOV32rii 1", "dead $eaxx = COPY %0.sub_9bit", "CALL64pcrel32 &g, csr_65"];
    let function = x86(&format!("bb.0:\nliveins: $eaxx\n{}", lines.join("\n")));
    assert_eq!(code(&function), lines);
    assert!(print(&function).contains("liveins: $eaxx\n"));
    let nearest: Vec<_> = function.unknown_facts().iter().map(|fact| (fact.kind, fact.nearest().unwrap())).collect();
    let expected = [
        (UnknownKind::Register, "eax"),
        (UnknownKind::Opcode, "MOV32ri"),
        (UnknownKind::SubRegIndex, "sub_8bit"),
        (UnknownKind::Mask, "csr_64"),
        (UnknownKind::Class, "gr32"),
    ];
    assert_eq!(nearest, expected);
    assert!(function.obstacle().unwrap().contains("`regscope target import`"));
}

#[test]
fn inline_assembly_from_another_llvm_does_not_get_the_wrong_class() {
    let function = x86("bb.0:\nINLINEASM &\"\", 0, 131082 /* regdef:GR32 */, def %0:gr32");
    let asm = function.all_insts().next().unwrap();
    assert_eq!(function.show(function.operand_class(asm, 3).unwrap()), "gr32");
}

#[test]
fn a_tie_to_an_unknown_register_stops_the_passes_with_its_name() {
    let function = x86("bb.0:\nINLINEASM &\"\", 0, 10, def %0.sub_9bit:gr64, 2147483657, %1:gr64(tied-def 3)");
    let timeline = regscope::debugger::input::record(function, None);
    assert!(timeline.failure().unwrap().headline(timeline.state()).contains("sub_9bit"));
}

#[test]
fn inline_assembly_in_words_means_what_its_numbers_do() {
    let line = |[effects, def, tied, clobber]: [&str; 4]| {
        format!(
            "INLINEASM &\"\", {effects}, {def}, def %0:gr64, {tied}, %1:gr64(tied-def 3), {clobber}, implicit-def $df"
        )
    };
    let worded = line(["sideeffect mayload attdialect", "regdef-ec", "reguse tiedto:$0", "clobber"]);
    let [worded_code, numbered_code] =
        [&worded, &line(["9", "11", "2147483657", "12"])].map(|line| x86(&format!("bb.0:\n{line}")));
    let numbers = |function: &regscope::mir::Function| -> Vec<_> {
        function[function.all_insts().next().unwrap()].operands.iter().filter_map(|operand| operand.imm()).collect()
    };
    assert_eq!(numbers(&worded_code), numbers(&numbered_code));
    assert!(code(&worded_code)[0].starts_with(worded.split(" def ").next().unwrap()));
}

#[test]
fn a_stack_object_is_named_in_the_code_only_if_that_can_be_read_back() {
    let header = "stack: [{ id: 0, name: a.addr }, { id: 1, name: 'a, b' }]\n";
    let function = function(&file("x86_64", header, "bb.0:\nRET 0, %stack.0, %stack.1"));
    assert_eq!(code(&function), ["RET 0, %stack.0.a.addr, %stack.1"]);
}
