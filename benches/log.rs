//! Opening one function of an LLVM log: `$REGSCOPE_BENCH_FUNCTION` of `$REGSCOPE_BENCH_LOG`, or a small example.

use regscope::debugger::Session;
use regscope::debugger::input::OpenOptions;

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() {
    divan::main();
    let status = std::fs::read_to_string("/proc/self/status").unwrap_or_default();
    if let Some(peak) = status.lines().find_map(|line| line.strip_prefix("VmHWM:")) {
        println!("peak memory: {}", peak.trim());
    }
}

/// Indexes the whole log, then reads the function and records its timeline.
#[divan::bench(sample_count = 5)]
fn open() {
    let path = std::env::var("REGSCOPE_BENCH_LOG").unwrap_or_else(|_| "tests/fixtures/log/mix.log".into());
    let options = OpenOptions { function: std::env::var("REGSCOPE_BENCH_FUNCTION").ok(), ..OpenOptions::default() };
    Session::open(path.as_ref(), options).unwrap().execute("continue").unwrap();
}
