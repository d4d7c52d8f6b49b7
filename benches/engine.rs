//! The engine and the commands, on the built-in example or on the largest function of `$REGSCOPE_BENCH_FILE`.

use std::sync::LazyLock;

use divan::Bencher;
use regscope::debugger::Session;
use regscope::debugger::input::OpenOptions;
use regscope::mir::{LoadOptions, Module};
use regscope::passes::{self, default_passes};
use regscope::timeline::{Kind, Plan};

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

/// A file of the one function to time.
static INPUT: LazyLock<String> = LazyLock::new(|| {
    let path = std::env::var("REGSCOPE_BENCH_FILE").unwrap_or_else(|_| "sessions/mix.mir".into());
    let module = module(std::fs::read_to_string(path).expect("the input can be read"));
    module.excerpt((0..module.len()).max_by_key(|&index| module.source(index).len()).expect("it has a function"))
});

const TRIPLES: [&str; 9] = [
    "x86_64-linux-gnu",
    "aarch64-linux-gnu",
    "riscv32",
    "riscv64",
    "amdgcn-amd-amdhsa",
    "hexagon",
    "powerpc64le-linux-gnu",
    "thumbv7em-none-eabi",
    "avr",
];

fn main() {
    divan::main();
}

fn module(text: String) -> Module {
    Module::parse("bench.mir", text, &LoadOptions::default()).unwrap_or_else(|error| panic!("{error}"))
}

fn session() -> Session {
    Session::from_mir("bench.mir", &INPUT, OpenOptions::default()).unwrap()
}

fn run(session: &mut Session, script: &str) {
    script.split("; ").for_each(|command| drop(session.execute(command).unwrap().text()));
}

#[divan::bench(sample_count = 10)]
fn read(bencher: Bencher) {
    let module = module(INPUT.clone());
    bencher.bench_local(|| module.function(0));
}

#[divan::bench(sample_count = 10)]
fn record(bencher: Bencher) {
    let function = module(INPUT.clone()).function(0).unwrap();
    let passes = default_passes(&function);
    bencher
        .with_inputs(|| function.clone())
        .bench_local_values(|function| passes::run(function, &passes, &Plan::default()));
}

/// `SPILLED` stands for the register of the first spill.
#[divan::bench(sample_count = 10, args = [
    "goto end; goto 0",
    "why SPILLED",
    "history SPILLED",
    "spills",
    "pressure",
    "goto end; verify; goto 0",
    "break assign if id < 0; continue; delete; goto 0",
    "attach count; continue; goto 0; detach count",
    "weight SPILLED 1000; diff; branch 0",
])]
fn command(bencher: Bencher, script: &str) {
    let mut session = session();
    let (timeline, state) = (session.timeline(), session.state());
    let spill = timeline.events().iter().find(|event| {
        event.kind == Kind::SPILL && event.subject.virt().is_some_and(|reg| state.function.virt_regs.contains(reg))
    });
    let spilled = spill.map_or("%0".into(), |event| event.subject.show(state).to_string());
    let script = script.replace("SPILLED", &spilled);
    bencher.bench_local(|| run(&mut session, &script));
}

/// A whole process, since a target's description is decoded only once in each.
#[divan::bench(sample_count = 10, args = TRIPLES)]
fn open_small_file(bencher: Bencher, triple: &str) {
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, "---\nname: f\nbody: |\n  bb.0:\n    KILL\n...\n").unwrap();
    let mut command = std::process::Command::new(env!("CARGO_BIN_EXE_regscope"));
    command.arg(file.path()).args(["--triple", triple, "--batch", "-e", "list"]);
    bencher.bench_local(|| assert!(command.output().unwrap().status.success()));
}
