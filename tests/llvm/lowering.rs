//! PHI elimination and two-address lowering against llc's.

use std::io::Write;
use std::process::{Command, Stdio};

use regscope::llvm::Listing;
use regscope::mir::{LoadOptions, Module};

use crate::common::run;

pub const SAMPLE: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/llvm/sources/sample.c");

/// What a program prints when it is given this input.
pub fn output_of(program: &str, arguments: &[&str], input: &str) -> String {
    let mut child = Command::new(program).args(arguments).stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
    child.stdin.take().unwrap().write_all(input.as_bytes()).unwrap();
    let output = child.wait_with_output().unwrap();
    assert!(output.status.success(), "{program} failed");
    String::from_utf8(output.stdout).unwrap()
}

pub fn module(text: String) -> Module {
    Module::parse("llc's output", text, &LoadOptions::default()).unwrap()
}

#[test]
fn lowering_gives_llcs_code() {
    let targets = [
        ["x86_64-linux-gnu", "-march=x86-64"],
        ["x86_64-linux-gnu", "-march=x86-64-v3"],
        ["i686-linux-gnu", "-msse2"],
        ["aarch64-linux-gnu", "-march=armv8-a"],
        ["riscv64-linux-gnu", "-march=rv64gc"],
        ["riscv64-linux-gnu", "-march=rv64gcv"],
    ];
    for [triple, cpu] in targets {
        let arguments = ["-target", triple, cpu, "-O2", "-S", "-mllvm", "-stop-before=livevars", SAMPLE, "-o", "-"];
        let ssa = output_of("clang-22", &arguments, "");
        let input = module(ssa.clone());
        for passes in ["phi-node-elimination", "phi-node-elimination,twoaddressinstruction"] {
            let option = format!("-run-pass=livevars,machine-loops,{passes}");
            let theirs = module(output_of("llc-22", &["-x", "mir", &option], &ssa));
            for index in 0..input.len() {
                let ours = Listing::of(&run(input.function(index).unwrap(), passes).state().function);
                let diff = Listing::of(&theirs.function(index).unwrap()).diff(&ours);
                assert!(
                    diff.is_empty(),
                    "{} for {triple} {cpu} after {passes}:\n{}",
                    input.name(index),
                    diff.join("\n")
                );
            }
        }
    }
}
