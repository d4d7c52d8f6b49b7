//! How long a key takes, from the event to the drawn screen, at 200x60.
//!
//! `REGSCOPE_BENCH_FILE` and `REGSCOPE_BENCH_FUNCTION` name the input. Without them it is the built-in example.

use std::cell::RefCell;
use std::env;

use divan::Bencher;
use ratatui::crossterm::event::{Event, KeyCode};
use regscope::debugger::Session;
use regscope::debugger::input::OpenOptions;
use regscope::timeline::Kind;
use regscope::ui::Headless;

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

thread_local! {
    static SCREEN: RefCell<Headless> = RefCell::new(Headless::new(session(), 200, 60));
}

fn main() {
    divan::main();
}

fn session() -> Session {
    let options = OpenOptions { function: env::var("REGSCOPE_BENCH_FUNCTION").ok(), ..OpenOptions::default() };
    env::var_os("REGSCOPE_BENCH_FILE")
        .map_or_else(Session::example, |path| Session::open(path.as_ref(), options))
        .unwrap()
}

fn press(screen: &mut Headless, key: char) {
    screen.send(&Event::Key(if key == '\n' { KeyCode::Enter } else { KeyCode::Char(key) }.into()));
}

/// Times the last of `keys`. The others lead up to it, from the middle one of the events of a kind.
fn time(bencher: Bencher, kind: Kind, keys: &str) {
    let (earlier, last) = keys.split_at(keys.len() - 1);
    let prepare = |screen: &mut Headless| {
        let events: Vec<u32> =
            screen.session.timeline().iter().filter(|(_, event)| event.kind == kind).map(|(id, _)| id.0).collect();
        screen.session.execute(&format!("goto {}", events.get(events.len() / 2).unwrap_or(&0))).unwrap();
        screen.send(&Event::Key(KeyCode::Esc.into()));
        format!("1{earlier}").chars().for_each(|key| press(screen, key));
    };
    let timed = |screen: &mut Headless| last.chars().for_each(|key| press(screen, key));
    bencher.with_inputs(|| SCREEN.with_borrow_mut(prepare)).bench_local_values(|()| SCREEN.with_borrow_mut(timed));
}

/// Keys that only change the view.
#[divan::bench(args = ["j", "G", "l", "e", "x", "Z", "2j", "2l", "4j", "4+", "6j", "7j", "?"], sample_count = 10, sample_size = 1)]
fn looking(bencher: Bencher, keys: &str) {
    time(bencher, Kind::EVICT, keys);
}

#[divan::bench(args = ["s", "b", "n", "N", "f", "]", "w", "lw", "<", ">"], sample_count = 10, sample_size = 1)]
fn allocating(bencher: Bencher, keys: &str) {
    time(bencher, Kind::SPILL, keys);
}

/// A text that is nowhere, so that every row is looked at.
#[divan::bench(args = ["code", "events"], sample_count = 10, sample_size = 1)]
fn searching_in_vain(bencher: Bencher, pane: &str) {
    time(bencher, Kind::SPILL, if pane == "code" { "/nowhere\n" } else { "2/nowhere\n" });
}

/// The step that changes code, in each pass. Before the coalescer, liveness is computed for every position.
#[divan::bench(args = ["phi-input", "tied-copy", "join", "split", "reload", "rewrite"], sample_count = 10, sample_size = 1)]
fn stepping_back_over(bencher: Bencher, kind: &str) {
    time(bencher, Kind::by_name(kind).unwrap(), "b");
}
