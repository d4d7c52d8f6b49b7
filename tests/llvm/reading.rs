//! The reader and the printer against what llc writes on each target.

use std::fmt::Write as _;
use std::io::{Seek, Write as _};
use std::process::Command;

use regscope::check::structure;
use regscope::mir::{Function, LoadOptions, Module};

/// A triple and a CPU for each built-in architecture.
pub const MACHINES: [(&str, &str); 8] = [
    ("x86_64-linux-gnu", "skylake"),
    ("aarch64-linux-gnu", "generic"),
    ("riscv64-linux-gnu", "sifive-u74"),
    ("amdgcn-amd-amdhsa", "gfx90a"),
    ("hexagon-unknown-elf", "hexagonv68"),
    ("powerpc64le-linux-gnu", "pwr10"),
    ("thumbv7em-none-eabi", "cortex-m4"),
    ("avr", "atmega2560"),
];

/// A loop that keeps more values across a call than any target has registers for.
pub fn crowded_loop() -> String {
    let (mut loads, mut phis, mut updates, mut stores) = Default::default();
    for n in 0..150 {
        let add = |text: &mut String, line: String| writeln!(text, "  {line}").unwrap();
        add(&mut loads, format!("%a{n} = load volatile i16, ptr %p"));
        add(&mut phis, format!("%b{n} = phi i16 [ %a{n}, %entry ], [ %c{n}, %loop ]"));
        add(&mut updates, format!("%c{n} = xor i16 %b{n}, %b{}", (n + 1) % 150));
        add(&mut stores, format!("store volatile i16 %c{n}, ptr %p"));
    }
    format!(
        "declare i1 @g()\ndefine void @f(ptr %p) {{\nentry:\n{loads}  br label %loop\nloop:\n{phis}{updates}  \
         %again = call i1 @g()\n  br i1 %again, label %loop, label %exit\nexit:\n{stores}  ret void\n}}\n"
    )
}

/// What llc writes to its standard output and to its standard error.
pub fn llc((triple, cpu): (&str, &str), options: &str, input: &str) -> (String, String) {
    let mut file = tempfile::tempfile().unwrap();
    file.write_all(input.as_bytes()).and_then(|()| file.rewind()).unwrap();
    let mut command = Command::new("llc-22");
    command.args(["-mtriple", triple, "-mcpu", cpu, "-o", "-"]).args(options.split(' ')).stdin(file);
    let output = command.output().expect("llc-22 is installed");
    let [out, errors] = [output.stdout, output.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
    assert!(output.status.success(), "{errors}");
    (out, errors)
}

pub fn read(text: &str) -> Function {
    Module::parse("f.mir", text.into(), &LoadOptions::default()).and_then(|module| module.function(0)).unwrap()
}

#[test]
fn every_stage_is_valid_and_comes_back_byte_for_byte() {
    for machine in MACHINES {
        for stage in ["-stop-before=phi-node-elimination", "-stop-before=greedy", "-stop-after=prologepilog"] {
            let (text, _) = llc(machine, stage, &crowded_loop());
            let (function, mut printed) = (read(&text), String::new());
            function.print(&mut printed);
            assert!(printed.starts_with("---\nname:") && text.ends_with(&printed), "{machine:?} {stage}");
            assert_eq!(structure(&function), [], "{machine:?} {stage}");
        }
    }
}

#[test]
fn a_dump_has_the_instructions_of_the_mir() {
    for machine in MACHINES {
        let (text, _) = llc(machine, "-stop-before=greedy", &crowded_loop());
        let (_, dump) = llc(machine, "-print-before=greedy", &crowded_loop());
        let module = Module::parse("f.mir", text, &LoadOptions::default()).unwrap();
        let (written, dumped) = (module.function(0).unwrap(), module.function_from_dump("dump", dump).unwrap());
        let code = |function: &Function| -> Vec<_> {
            let regs =
                |inst| function.instrs[inst].regs().map(|(_, operand)| function.show(operand)).collect::<Vec<_>>();
            function.all_insts().map(|inst| (function[inst].opcode, regs(inst))).collect()
        };
        assert!(dumped.given_slots.is_some() && dumped.obstacle().is_none(), "{machine:?}");
        assert!(code(&dumped) == code(&written), "{machine:?}");
    }
}
