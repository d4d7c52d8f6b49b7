//! Every feature through every interface but the panes, on `$REGSCOPE_BENCH_FUNCTION` of `$REGSCOPE_BENCH_FILE`.
//! Without them the input is the built-in example.

mod common;

use std::path::{Path, PathBuf};
use std::time::Instant;

use common::{GREEDY, Usage, regscope};
use regscope::debugger::Session;
use regscope::debugger::input::OpenOptions;
use regscope::timeline::{EventId, Kind};

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

/// Each is tried at this many decisions, spread over the allocation. `%r` is the range that is being decided, `$r`
/// a register of its class, and `@` the slot of one of its instructions.
const SAMPLES: usize = 40;

const QUESTIONS: &str = "goto 0|goto end|step|next|back|finish|continue|why|why %r|why %r $r|why @|history %r|print %r|\
    print $r|list|list all|intervals|events|events all|events if weight > 1|queue|pressure|spills|bundles|chain %r|\
    analyze %r at @|functions|info event";

/// These take longer, and are tried once, from the middle of the allocation.
const TASKS: &str = "verify|goto end; verify|force %r $r|spill %r|split %r at @|weight %r 1000; diff|reserve $r|\
    set allocator basic|goto 0; watch %r; continue|goto 0; break assign if id < 0; continue|\
    goto 0; break assign if text == \"\"; continue|goto 0; attach count; continue|goto 0; attach trace; continue|\
    goto 0; attach flags %r; continue|goto 0; attach log /dev/null; continue|goto 0; attach keep; continue|\
    goto 0; attach verify; continue|goto 0; attach sessions/newcomers.rhai; continue|\
    goto 0; attach sessions/same-class.rhai; continue|goto 0; attach count; continue; back 1000|\
    write /dev/null|save /dev/null";

fn main() {
    let file = PathBuf::from(std::env::var("REGSCOPE_BENCH_FILE").unwrap_or("sessions/mix.mir".into()));
    let options = OpenOptions { function: std::env::var("REGSCOPE_BENCH_FUNCTION").ok(), ..OpenOptions::default() };
    let open = || Session::open(&file, options.clone()).unwrap();
    let mut session = open();
    println!("{}: {} events", session.function_name(), session.timeline().events().len());
    let decisions: Vec<_> = session.timeline().iter().filter(|(_, event)| event.kind == Kind::SELECT).collect();
    let decisions: Vec<_> = decisions.iter().step_by(decisions.len().div_ceil(SAMPLES)).map(|&(id, _)| id).collect();

    println!("{:>9} {:>9}  ms, with the answer as text and as JSON", "median", "slowest");
    for script in QUESTIONS.split('|') {
        let mut times: Vec<_> = decisions.iter().map(|&at| time(&mut session, at, script).0).collect();
        times.sort_by(f64::total_cmp);
        println!("{:9.1} {:9.1}  {script}", times[times.len() / 2], times[times.len() - 1]);
    }
    for script in TASKS.split('|') {
        let (time, is_done) = time(&mut open(), decisions[decisions.len() / 2], script);
        println!("{time:19.1}  {script}{}", if is_done { "" } else { " (refused)" });
    }
    processes(&file, session.function_name());
}

/// The milliseconds that a script takes at a decision, and whether it ran to its end.
fn time(session: &mut Session, at: EventId, script: &str) -> (f64, bool) {
    session.execute(&format!("goto {}", at.0)).unwrap();
    let (function, slots) = (&session.state().function, session.state().slots());
    let reg = session.timeline()[at].subject.virt().unwrap();
    let register = function.subtarget.order(function.class(reg)).last().unwrap();
    let slot = session.uses().insts(reg).last().map_or("0".into(), |inst| slots.number(slots.of(inst)).to_string());
    let script = script.replace("%r", &function.show(reg)).replace("$r", &function.show(*register)).replace('@', &slot);
    let start = Instant::now();
    let is_done = script.split("; ").all(|line| session.execute(line).map(|output| output.json()).is_ok());
    (start.elapsed().as_secs_f64() * 1e3, is_done)
}

/// Whole runs of the program. Those that do not apply to this sort of file are left out.
fn processes(file: &Path, function: &str) {
    let folder = tempfile::tempdir().unwrap();
    let steps = folder.path().join("steps");
    std::fs::write(&steps, "step\nwhy\n".repeat(500)).unwrap();
    println!("{:>9} {:>9}", "ms", "MB");
    for line in [
        "--batch -e step",
        "FILE --function NAME --batch -e continue -e rc",
        "FILE --function NAME --batch --json -x steps",
        "FILE --function NAME < steps",
        "FILE --function NAME --batch --record session -e continue",
        "session --batch -e why",
        "replay session",
        "run FILE --passes phi-node-elimination,twoaddressinstruction,register-coalescer -o before",
        &format!("run before --passes {GREEDY} -o after"),
        "check before after",
        "intervals before",
        "report FILE",
    ] {
        let (arguments, is_piped) = line.strip_suffix(" < steps").map_or((line, false), |rest| (rest, true));
        let mut command = regscope();
        command.current_dir(&folder).args(arguments.split(' ').map(|word| match word {
            "FILE" => std::path::absolute(file).unwrap().into_os_string(),
            "NAME" => function.into(),
            word => word.into(),
        }));
        if is_piped {
            command.stdin(std::fs::File::open(&steps).unwrap());
        }
        let usage = Usage::of_attempt(&mut command);
        if usage.succeeded {
            println!("{:9.0} {:9.0}  regscope {line}", usage.wall * 1e3, usage.peak);
        }
    }
}
