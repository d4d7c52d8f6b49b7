//! Taking the terminal, and giving it back whatever happens.

use std::io::{self, BufWriter, IsTerminal, Stdout};
use std::panic::{self, PanicHookInfo};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Mutex, Once};
use std::thread;
use std::time::Duration;

use ratatui::backend::CrosstermBackend;
use ratatui::crossterm::event::{
    self, DisableBracketedPaste, DisableMouseCapture, EnableBracketedPaste, EnableMouseCapture,
};
use ratatui::crossterm::terminal::{EnterAlternateScreen, LeaveAlternateScreen, disable_raw_mode, enable_raw_mode};
use ratatui::crossterm::{cursor, execute};
use signal_hook::consts::{SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGTSTP};
use signal_hook::iterator::Signals;
use signal_hook::low_level::{emulate_default_handler, raise};

use crate::debugger::text::harmless;

static IS_TAKEN: AtomicBool = AtomicBool::new(false);
/// What the latest panic said. Most are caught and become failure events, and must not be printed over the panes.
static PANIC: Mutex<String> = Mutex::new(String::new());

/// The terminal in the panes' mode, for as long as this lives.
pub struct Terminal(pub ratatui::Terminal<CrosstermBackend<BufWriter<Stdout>>>);

impl Terminal {
    pub fn take() -> io::Result<Self> {
        static WATCH: Once = Once::new();
        let signals = (!WATCH.is_completed()).then(|| Signals::new([SIGHUP, SIGINT, SIGQUIT, SIGTERM])).transpose()?;
        WATCH.call_once(|| signals.into_iter().for_each(keep_watch));
        let terminal =
            Self(ratatui::Terminal::new(CrosstermBackend::new(BufWriter::with_capacity(1 << 16, io::stdout())))?);
        enter()?;
        // crossterm listens for resizes only from its first poll on, and one may come right after the first drawing.
        event::poll(Duration::ZERO)?;
        Ok(terminal)
    }

    /// Stops the program as Ctrl-Z does elsewhere, and returns when it is resumed.
    pub fn suspend(&mut self) -> io::Result<()> {
        leave();
        raise(SIGTSTP)?;
        enter()?;
        self.repaint()
    }

    /// Makes the next drawing a whole one.
    pub fn repaint(&mut self) -> io::Result<()> {
        let size = self.0.size()?;
        self.0.resize(size.into())
    }
}

impl Drop for Terminal {
    fn drop(&mut self) {
        leave();
        if let (true, Ok(message)) = (thread::panicking(), PANIC.lock()) {
            eprintln!("{}", harmless(&message));
        }
    }
}

fn enter() -> io::Result<()> {
    IS_TAKEN.store(true, Ordering::SeqCst);
    enable_raw_mode()?;
    execute!(io::stdout(), EnterAlternateScreen, EnableMouseCapture, EnableBracketedPaste)
}

/// A terminal that is gone needs no restoring, so errors do not matter.
fn leave() {
    if IS_TAKEN.swap(false, Ordering::SeqCst) {
        let _ = execute!(io::stdout(), DisableBracketedPaste, DisableMouseCapture, LeaveAlternateScreen, cursor::Show);
        let _ = disable_raw_mode();
    }
}

/// Looks out for panics, signals and the end of the terminal, from now on.
fn keep_watch(mut signals: Signals) {
    let usual = panic::take_hook();
    panic::set_hook(Box::new(move |info: &PanicHookInfo| match PANIC.lock() {
        Ok(mut message) if IS_TAKEN.load(Ordering::SeqCst) => *message = info.to_string(),
        _ => usual(info),
    }));
    thread::spawn(move || {
        // In the REPL, SIGINT only interrupts a command.
        for signal in signals.forever().filter(|&signal| signal != SIGINT || IS_TAKEN.load(Ordering::SeqCst)) {
            let _no_more_drawing = io::stdout().lock();
            leave();
            let _ = emulate_default_handler(signal);
        }
    });
    // A terminal that is not the controlling one closes without a signal, and crossterm would read it for ever.
    thread::spawn(|| {
        while io::stdin().is_terminal() || io::stdout().is_terminal() {
            thread::sleep(Duration::from_millis(500));
        }
        let _ = raise(SIGHUP);
    });
}
