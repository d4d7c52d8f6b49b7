//! The built-in descriptions, and reading imported ones.

mod rules;

use std::path::Path;
use std::sync::Arc;

use regscope::target::{
    self, FormOperand, FrameFacts, FunctionFacts, LaneMask, Opcode, OpcodeFlags, PhysReg, SubReg, Subtarget, Target,
    TargetError,
};
use serde_json::{Value, json};

/// An import in the first format, which every later release must read.
const IMPORTED: &[u8] = include_bytes!("targets/avr.json.zst");

fn facts(triple: &str, cpu: &str, features: &str) -> FunctionFacts {
    FunctionFacts {
        triple: triple.into(),
        cpu: cpu.into(),
        features: features.into(),
        frame: FrameFacts { max_call_frame_size: Some(0), ..Default::default() },
        ..Default::default()
    }
}

fn x86(change: impl FnOnce(&mut FunctionFacts)) -> Arc<Subtarget> {
    let mut facts = facts("x86_64-linux-gnu", "", "");
    change(&mut facts);
    Subtarget::select(&facts).unwrap()
}

fn select(triple: &str, cpu: &str, features: &str) -> Arc<Subtarget> {
    Subtarget::select(&facts(triple, cpu, features)).unwrap()
}

fn names(target: &Target, regs: impl IntoIterator<Item = PhysReg>) -> String {
    regs.into_iter().map(|reg| target.reg_name(reg)).collect::<Vec<_>>().join(" ")
}

fn order(subtarget: &Subtarget, class: &str) -> String {
    let target = subtarget.target();
    names(target, subtarget.order(target.class_by_name(class).unwrap()).iter().copied())
}

fn count(subtarget: &Subtarget, class: &str) -> usize {
    order(subtarget, class).split_whitespace().count()
}

fn reserves(subtarget: &Subtarget, reg: &str) -> bool {
    subtarget.is_reserved(subtarget.target().reg_by_name(reg).unwrap())
}

fn spill_opcode<'a>(subtarget: &'a Subtarget, class: &str) -> &'a str {
    let target = subtarget.target();
    target.opcode_name(subtarget.spill_form(target.class_by_name(class).unwrap()).unwrap().opcode)
}

#[test]
fn every_built_in_target_can_spill_what_its_loads_load() {
    for listing in target::list().unwrap() {
        let subtarget = select(&listing.triple, "", "");
        let target = subtarget.target();
        assert_eq!(target.name(), listing.name);
        assert_eq!(target.opcode_by_name("COPY"), Some(Opcode::COPY));
        assert_eq!(target.opcode_by_name("UNKNOWN"), None);
        let reloads: Vec<_> = target.classes().filter_map(|class| subtarget.reload_form(class)).collect();
        assert!(!reloads.is_empty(), "{target:?}");
        assert!(reloads.iter().all(|form| form.operands.contains(&FormOperand::Slot)));
    }
}

#[test]
fn registers_know_their_parts() {
    let target = Target::for_triple("x86_64").unwrap();
    let reg = |name| target.reg_by_name(name).unwrap();
    let index = |name| target.sub_reg_by_name(name).unwrap();
    let units: Vec<_> = target.units(reg("rax")).iter().map(|&unit| target.unit_name(unit)).collect();
    assert_eq!(units, ["AH", "AL", "HAX"]);
    assert_eq!(target.sub_reg(reg("rbx"), index("sub_8bit_hi")), Some(reg("bh")));
    assert_eq!(target.sub_reg(reg("rsi"), index("sub_xmm")), None);
    assert_eq!(names(target, target.super_regs(reg("al"))), "ax eax rax");
    assert_eq!(names(target, target.aliases(reg("ax"))), "ah ax eax rax al");
    assert!(!target.overlap(reg("al"), reg("ah")));
    assert_eq!(target.compose(index("sub_32bit"), index("sub_8bit")), index("sub_8bit"));
    assert_eq!(target.sub_reg_offset(index("sub_8bit_hi")), Some(8));
    let mask = target.mask_by_name("csr_64").unwrap();
    assert!(target.mask_clobbers(mask, reg("eax")) && !target.mask_clobbers(mask, reg("ebx")));
}

#[test]
fn lanes_move_into_a_tuple_and_back() {
    let target = Target::for_triple("amdgcn").unwrap();
    let index = |name| target.sub_reg_by_name(name).unwrap();
    let lanes = |name| target.sub_reg_lanes(index(name));
    assert_eq!(target.compose_lanes(index("sub2_sub3"), lanes("sub1")), lanes("sub3"));
    assert_eq!(target.reverse_compose_lanes(index("sub2_sub3"), lanes("sub3")), lanes("sub1"));
    assert_eq!(target.compose_lanes(SubReg::NONE, LaneMask(6)), LaneMask(6));
}

#[test]
fn classes_combine() {
    let target = Target::for_triple("aarch64").unwrap();
    let class = |name| target.class_by_name(name).unwrap();
    let index = |name| target.sub_reg_by_name(name).unwrap();
    assert_eq!(target.common_sub_class(class("gpr64"), class("gpr64sp")), Some(class("gpr64common")));
    assert_eq!(target.common_sub_class(class("gpr64"), class("fpr64")), None);
    let matching = target.matching_super_class(class("gpr64all"), class("gpr32common"), index("sub_32"));
    assert_eq!(matching, Some(class("gpr64common")));
    let both = target.common_super_class(class("qq"), index("qsub1"), class("qqq"), index("qsub2")).unwrap();
    assert_eq!((both.class, both.first, both.second), (class("qqq"), index("qsub1_qsub2"), SubReg::NONE));
}

#[test]
fn opcodes_carry_what_was_probed() {
    let target = Target::for_triple("x86_64").unwrap();
    let opcode = |name| target.opcode_by_name(name).unwrap();
    let add = target.opcode(opcode("ADD32rr"));
    assert!(add.has(OpcodeFlags::COMMUTABLE) && !add.has(OpcodeFlags::MAY_LOAD));
    assert_eq!(add.operands[1].tied_to, Some(0));
    assert_eq!((add.commutations[0].first, add.commutations[0].second), (1, 2));
    assert!(target.opcode(opcode("CMOV32rr")).commutations[0].involves_immediate);
    assert_eq!(target.fold(opcode("ADD32rr"), 2).unwrap().memory_opcode, opcode("ADD32rm"));
    assert_eq!(target.read_modify_write_fold(opcode("ADD32rr")).unwrap().memory_opcode, opcode("ADD32mr"));
    assert_eq!(target.fold(opcode("ADDPSrr"), 2).unwrap().min_align, 16);
    assert_eq!(target.unfold(opcode("ADD32rm")).unwrap().register_opcode, opcode("ADD32rr"));
    let store = target.opcode(opcode("MOV64mr")).stack_access.as_ref().unwrap();
    assert_eq!((store.is_store, store.slot, store.value, store.bytes), (true, 0, 5, 8));
    assert_eq!(store.immediates, [(1, 1), (3, 0)]);
}

#[test]
fn operand_classes_follow_the_cpu() {
    let result_class = |cpu| {
        let target = select("amdgcn-amd-amdhsa", cpu, "").target();
        let load = target.opcode(target.opcode_by_name("GLOBAL_LOAD_DWORDX2").unwrap());
        target.class_name(load.operand_class(0).unwrap())
    };
    assert_eq!(result_class("gfx900"), "vreg_64");
    assert_eq!(result_class("gfx90a"), "av_64_align2");
}

#[test]
fn the_frame_takes_its_registers() {
    let with_pointer = |policy: &'static str, has_calls| {
        x86(|facts| {
            facts.attributes.push(("frame-pointer".into(), policy.into()));
            facts.frame.has_calls = has_calls;
        })
    };
    assert_eq!(order(&x86(|_| ()), "gr64"), "rax rcx rdx rsi rdi r8 r9 r10 r11 rbx r14 r15 r12 r13 rbp");
    assert!(reserves(&with_pointer("all", false), "ebp"));
    assert!(!reserves(&with_pointer("non-leaf-no-reserve", false), "rbp"));
    assert!(reserves(&with_pointer("non-leaf-no-reserve", true), "rbp"));
    let dynamic = |max_align| {
        x86(|facts| {
            facts.frame.has_dynamic_allocas = true;
            facts.frame.max_align = max_align;
        })
    };
    assert!(reserves(&dynamic(16), "rbp") && !reserves(&dynamic(16), "rbx"));
    assert!(reserves(&dynamic(32), "rbx"));
}

#[test]
fn features_add_and_remove_registers() {
    assert_eq!(count(&select("x86_64", "haswell", ""), "vr128x"), 16);
    assert_eq!(count(&select("x86_64", "skylake-avx512", ""), "vr128x"), 32);
    assert_eq!(count(&select("x86_64", "skylake-avx512", "-avx2"), "vr128x"), 16);
    assert_eq!(count(&select("x86_64", "", "+egpr"), "gr64"), 31);
    assert_eq!(count(&select("riscv32", "", "+e"), "gpr"), 12);
    assert!(reserves(&select("aarch64", "", "+reserve-x20"), "w20"));
    assert_eq!(order(&select("thumbv6m-none-eabi", "", ""), "gpr"), "r0 r1 r2 r3 r4 r5 r6 r7");
    assert_eq!(count(&select("amdgcn-amd-amdhsa", "gfx900", ""), "vgpr_32"), 64);
    assert_eq!(count(&select("amdgcn-amd-amdhsa", "gfx900", ""), "agpr_32"), 0);
}

#[test]
fn platforms_and_conventions_differ() {
    assert!(reserves(&select("arm64-apple-ios", "", ""), "x18"));
    assert!(!reserves(&select("aarch64-linux-gnu", "", ""), "x18"));
    assert!(select("aarch64-linux-gnu", "", "").landing_pad_mask().is_some());
    assert!(select("aarch64-none-elf", "", "").landing_pad_mask().is_none());
    let saves_rsi =
        |subtarget: &Subtarget| subtarget.aliases_callee_saved(subtarget.target().reg_by_name("esi").unwrap());
    assert!(!saves_rsi(&x86(|_| ())));
    assert!(saves_rsi(&select("x86_64-pc-windows-msvc", "", "")));
    assert!(saves_rsi(&x86(|facts| facts.calling_convention = "preserve_mostcc".into())));
    assert!(saves_rsi(&x86(|facts| facts.calling_convention = "cc 79".into())));
    assert!(saves_rsi(&x86(|facts| facts.callee_saved = Some(vec!["$rsi".into()]))));
}

#[test]
fn spill_forms_follow_the_cpu_and_the_frame() {
    assert_eq!(spill_opcode(&select("x86_64", "", ""), "vr128"), "MOVAPSmr");
    assert_eq!(spill_opcode(&select("x86_64", "haswell", ""), "vr256"), "VMOVUPSYmr");
    let realigned = x86(|facts| {
        facts.cpu = "haswell".into();
        facts.frame.max_align = 32;
    });
    assert_eq!(spill_opcode(&realigned, "vr256"), "VMOVAPSYmr");
    let vector_bytes = |features| {
        let subtarget = select("hexagon", "hexagonv68", features);
        subtarget.spill_size(subtarget.target().class_by_name("hvxvr").unwrap())
    };
    assert_eq!(vector_bytes("+hvxv68,+hvx-length64b"), 64);
    assert_eq!(vector_bytes("+hvxv68,+hvx-length128b"), 128);
}

#[test]
fn an_alias_means_the_cpu_that_it_stands_for() {
    let arm64 = |cpu| select("arm64-apple-macosx", cpu, "");
    for (alias, cpu) in [("apple-m1", "apple-a14"), ("apple-latest", "apple-m5"), ("cobalt-100", "neoverse-n2")] {
        assert!(arm64(alias).notes().is_empty(), "{alias}");
        for feature in ["lse", "bf16", "sve2", "sme"] {
            assert_eq!(arm64(alias).has_feature(feature), arm64(cpu).has_feature(feature), "{alias} {feature}");
        }
        assert!(arm64(alias).has_feature("lse"));
    }
    assert!(select("x86_64", "apple-m1", "").notes()[0].contains("`apple-m1`"));
}

#[test]
fn assumptions_are_noted() {
    assert!(x86(|_| ()).notes().is_empty());
    assert!(select("x86_64", "z80", "").notes()[0].contains("`z80`"));
    let old_power = select("powerpc64le-linux-gnu", "pwr8", "");
    assert!(reserves(&old_power, "r2") && old_power.notes()[0].contains("$x2"));
}

#[test]
fn a_triple_must_name_a_known_architecture() {
    std::assert_matches!(Target::for_triple("vax-dec-vms"), Err(TargetError::UnknownTriple(_)));
    std::assert_matches!(Target::for_triple("../x86_64"), Err(TargetError::BadTriple(_)));
}

fn read(packed: &[u8]) -> Result<&'static Target, TargetError> {
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, packed).unwrap();
    Target::from_file(file.path())
}

fn read_changed(pointer: &str, value: Value) -> String {
    let mut description: Value = serde_json::from_slice(&zstd::decode_all(IMPORTED).unwrap()).unwrap();
    *description.pointer_mut(pointer).unwrap() = value;
    read(&zstd::bulk::compress(description.to_string().as_bytes(), 1).unwrap()).unwrap_err().to_string()
}

#[test]
fn an_import_travels_as_text() {
    let target = target::register(&read(IMPORTED).unwrap().exported().unwrap()).unwrap();
    assert!(std::ptr::eq(target, Target::for_triple("avr").unwrap()));
    assert_eq!(spill_opcode(&select("avr", "atmega2560", ""), "dregs"), "STDWPtrQRr");
    assert_eq!(Target::for_triple("x86_64").unwrap().exported(), None);
}

#[test]
fn a_damaged_import_is_an_error() {
    assert!(read(&IMPORTED[..IMPORTED.len() / 2]).unwrap_err().to_string().contains("damaged"));
    std::assert_matches!(target::register("not a description"), Err(TargetError::Damaged(_)));
    assert!(read_changed("/format", json!(2)).contains("needs a later regscope"));
    for (pointer, part) in [
        ("/registers/rows/3/first_unit", "registers"),
        ("/classes/infos/0/projecting/0", "classes"),
        ("/opcodes/info_of/5", "opcodes"),
        ("/processors/cpus/0/features/0", "processors"),
        ("/variations/exceptions/0/answers/0/0", "variations"),
    ] {
        assert!(read_changed(pointer, json!(60000)).contains(part), "{pointer}");
    }
}

#[test]
fn an_import_without_llvm_says_what_to_install() {
    let folder = tempfile::tempdir().unwrap();
    let error = target::import(Path::new("/nonexistent/llvm-config"), "s390x", folder.path()).unwrap_err();
    assert!(error.to_string().contains("llvm-N-dev"), "{error}");
}

#[test]
fn an_import_from_too_old_an_llvm_says_so() {
    let folder = tempfile::tempdir().unwrap();
    let config = folder.path().join("llvm-config");
    // Written by a child, so that no test thread holds it open while it runs.
    let script = "printf '#!/bin/sh\\necho 14.0.6\\n' > \"$0\" && chmod +x \"$0\"";
    assert!(std::process::Command::new("sh").args(["-c", script]).arg(&config).status().unwrap().success());
    let error = target::import(&config, "s390x", folder.path()).unwrap_err();
    assert!(error.to_string().contains("is of LLVM 14, and importing needs 19 or later"), "{error}");
}
