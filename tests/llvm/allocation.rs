//! Programs that regscope allocated from SSA pass llc's verifier, and print what they do when LLVM compiles them.

use std::path::{Path, PathBuf};
use std::process::Command;

use rayon::prelude::*;

const LOWERING: &str = "phi-node-elimination,twoaddressinstruction,register-coalescer";
const ARCHITECTURES: [&str; 3] = ["x86_64", "aarch64", "riscv64"];

/// Runs a command line, whose words hold no spaces, in a folder. Returns what it printed, or why it failed.
fn attempt(folder: &Path, line: &str) -> Result<String, String> {
    let mut words = line.split_whitespace();
    let program = words.next().map(|word| if word == "regscope" { env!("CARGO_BIN_EXE_regscope") } else { word });
    let output = Command::new(program.unwrap()).args(words).current_dir(folder).output();
    let output = output.map_err(|error| format!("{line}: {error}"))?;
    let text = |bytes: &[u8]| String::from_utf8_lossy(bytes).into_owned();
    if output.status.success() {
        Ok(text(&output.stdout))
    } else {
        Err(format!("{line}: {}\n{:.2000}", output.status, text(&output.stderr)))
    }
}

/// `program.c` in a folder of its own, compiled as far as SSA.
struct Program {
    folder: tempfile::TempDir,
    architecture: &'static str,
}

impl Program {
    /// MIR does not record that an x86 function pushes its arguments.
    const LLC: &str = "llc-22 -O2 -relocation-model=pic -no-x86-call-frame-opt";

    fn new(source: &str, architecture: &'static str, flags: &str) -> Result<Self, String> {
        let program = Self { folder: tempfile::tempdir().unwrap(), architecture };
        std::fs::write(program.path("program.c"), source).unwrap();
        program.clang(&format!("-O2 -ffp-contract=off {flags} -S -emit-llvm program.c -o program.ll"))?;
        program.run(&format!("{} -stop-before=phi-node-elimination program.ll -o ssa.mir", Self::LLC))?;
        Ok(program)
    }

    fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    fn run(&self, line: &str) -> Result<String, String> {
        attempt(self.folder.path(), line)
    }

    fn clang(&self, arguments: &str) -> Result<String, String> {
        self.run(&format!("clang-22 -w --target={}-linux-gnu {arguments}", self.architecture))
    }

    fn build(&self, llc_arguments: &str) -> Result<String, String> {
        self.run(&format!("{} {llc_arguments} -o program.s", Self::LLC))?;
        self.clang("-static -fuse-ld=lld program.s -o program")
    }

    fn output(&self, seconds: u32) -> Result<String, String> {
        self.run(&format!("timeout {seconds} qemu-{} program", self.architecture))
    }

    fn expect_output(&self, allocator: &str, expected: &str) -> Result<(), String> {
        self.run(&format!("regscope run ssa.mir --passes {LOWERING},{allocator},virtregrewriter -o allocated.mir"))?;
        self.build("-verify-machineinstrs -start-after=stack-slot-coloring allocated.mir")?;
        let printed = self.output(60)?;
        if printed == expected { Ok(()) } else { Err(format!("printed {printed:?} and not {expected:?}")) }
    }
}

#[test]
fn a_program_under_pressure_runs_after_either_allocator() {
    for architecture in ARCHITECTURES {
        let program = Program::new(include_str!("../programs/pressure.c"), architecture, "-g").unwrap();
        let expected = program.build("program.ll").and_then(|_| program.output(60)).unwrap();
        for allocator in ["greedy", "regallocbasic"] {
            program
                .expect_output(allocator, &expected)
                .unwrap_or_else(|why| panic!("{architecture}, {allocator}: {why}"));
            assert!(std::fs::read_to_string(program.path("allocated.mir")).unwrap().contains("spill-slot"));
        }
    }
}

#[test]
fn llc_accepts_a_spill_around_a_bundle() {
    let folder = tempfile::tempdir().unwrap();
    std::fs::copy(crate::common::case_path("spill-in-bundle"), folder.path().join("case.mir")).unwrap();
    attempt(folder.path(), "regscope run case.mir --passes greedy,virtregrewriter -o allocated.mir").unwrap();
    let verified = attempt(folder.path(), "llc-22 -run-pass=none -verify-machineinstrs allocated.mir -o -");
    assert!(verified.unwrap().contains("spill-slot"));
}

/// Nothing, if the program runs too long to be of use.
fn try_random_program(seed: u32, architecture: &'static str) -> Result<Option<()>, String> {
    // csmith leaves a file in its working folder.
    let folder = tempfile::tempdir().unwrap();
    let source = attempt(folder.path(), &format!("csmith --seed {seed} --max-funcs 5"))?;
    let program = Program::new(&source, architecture, "-I/usr/include/csmith")?;
    program.build("program.ll")?;
    program.output(1).ok().map(|expected| program.expect_output("greedy", &expected)).transpose()
}

/// `CSMITH_SEEDS=250` makes this a longer campaign.
#[test]
fn random_programs_run() {
    let seeds = std::env::var("CSMITH_SEEDS").map_or(3, |count| count.parse().unwrap());
    let mut failures = Vec::new();
    for architecture in ARCHITECTURES {
        let outcomes: Vec<_> =
            (1..=seeds).into_par_iter().map(|seed| (seed, try_random_program(seed, architecture))).collect();
        let right = outcomes.iter().filter(|(_, outcome)| *outcome == Ok(Some(()))).count();
        println!("{architecture}: {right} of {seeds} programs ended in time and printed the right checksum");
        assert!(right > 0);
        let failed = outcomes.into_iter().filter_map(|(seed, outcome)| Some((seed, outcome.err()?)));
        failures.extend(failed.map(|(seed, why)| format!("{architecture}, seed {seed}: {why}")));
    }
    assert!(failures.is_empty(), "{}", failures.join("\n"));
}
