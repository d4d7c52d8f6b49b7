//! The real binary, on a pseudo-terminal.

use std::io::{Read, Write};
use std::num::NonZeroU16;
use std::sync::mpsc::{self, Receiver};
use std::time::Duration;
use std::{fs, process, thread};

use portable_pty::{Child, CommandBuilder, ExitStatus, MasterPty, PtySize, native_pty_system};
use tempfile::TempDir;
use vt100::{Color, MouseProtocolMode, Screen};

use super::place_of;

/// Only a failing test waits this long.
const PATIENCE: Duration = Duration::from_secs(60);
const MIX: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/sessions/mix.mir");

struct Terminal {
    master: Box<dyn MasterPty + Send>,
    child: Box<dyn Child + Send + Sync>,
    keyboard: Box<dyn Write + Send>,
    output: Receiver<Vec<u8>>,
    parser: vt100::Parser,
    /// The line discipline's settings before the program started.
    settings: String,
    folder: TempDir,
}

fn side(length: u16) -> NonZeroU16 {
    NonZeroU16::new(length).unwrap()
}

fn size(cols: u16, rows: u16) -> PtySize {
    PtySize { rows, cols, ..PtySize::default() }
}

fn regscope(folder: &TempDir, arguments: &[&str]) -> CommandBuilder {
    let mut command = CommandBuilder::new(env!("CARGO_BIN_EXE_regscope"));
    command.args(arguments);
    command.cwd(folder.path());
    command.env("TERM", "xterm-256color");
    command.env("REGSCOPE_HISTORY", folder.path().join("history"));
    command.env_remove("NO_COLOR");
    command
}

impl Terminal {
    fn start(arguments: &[&str]) -> Self {
        Self::start_with(arguments, |_| {})
    }

    fn start_with(arguments: &[&str], adjust: impl FnOnce(&mut CommandBuilder)) -> Self {
        let (pair, folder) = (native_pty_system().openpty(size(80, 24)).unwrap(), TempDir::new().unwrap());
        let (settings, mut command) = (format!("{:?}", pair.master.get_termios()), regscope(&folder, arguments));
        adjust(&mut command);
        let (mut reader, (sender, output)) = (pair.master.try_clone_reader().unwrap(), mpsc::channel());
        thread::spawn(move || {
            let mut bytes = [0; 4096];
            while let Ok(count @ 1..) = reader.read(&mut bytes) {
                let _ = sender.send(bytes[..count].to_vec());
            }
        });
        let (child, keyboard) = (pair.slave.spawn_command(command).unwrap(), pair.master.take_writer().unwrap());
        let parser = vt100::Parser::new(side(24), side(80), 0);
        let mut terminal = Self { master: pair.master, child, keyboard, output, parser, settings, folder };
        terminal.expect("? help");
        terminal
    }

    #[track_caller]
    fn wait_until(&mut self, what: &str, holds: impl Fn(&Screen) -> bool) {
        while !holds(self.parser.screen()) {
            match self.output.recv_timeout(PATIENCE) {
                Ok(bytes) => self.parser.process(&bytes),
                Err(_) => panic!("waited in vain for `{what}`:\n{}", self.parser.screen().contents()),
            }
        }
    }

    #[track_caller]
    fn expect(&mut self, text: &str) {
        self.wait_until(text, |screen| screen.contents().contains(text));
    }

    #[track_caller]
    fn send(&mut self, keys: &str, expected: &str) {
        self.keyboard.write_all(keys.as_bytes()).unwrap();
        self.expect(expected);
    }

    /// The report of a mouse button, of which 0 is the left, 32 a drag and 65 the wheel.
    fn mouse(&self, button: u8, text: &str) -> String {
        let rows: Vec<String> = self.parser.screen().rows(0, u16::MAX).collect();
        let (column, row) = place_of(&rows.join("\n"), text);
        format!("\x1b[<{button};{};{}M", column + 1, row + 1)
    }

    /// Waits for the program's end, and checks that it left the terminal as it found it.
    #[track_caller]
    fn end(&mut self, keys: &str) -> ExitStatus {
        self.keyboard.write_all(keys.as_bytes()).unwrap();
        self.wait_until("a restored terminal", |screen| {
            let has_mouse = screen.mouse_protocol_mode() != MouseProtocolMode::None;
            !(screen.alternate_screen() || screen.hide_cursor() || screen.bracketed_paste() || has_mouse)
        });
        let status = self.child.wait().unwrap();
        assert_eq!(format!("{:?}", self.master.get_termios()), self.settings);
        status
    }
}

impl Drop for Terminal {
    fn drop(&mut self) {
        if let Ok(None) = self.child.try_wait() {
            let _ = self.child.kill();
        }
    }
}

#[test]
fn plain_regscope_gives_the_tour_and_restores_the_terminal() {
    let mut terminal = Terminal::start(&[]);
    assert!(terminal.parser.screen().alternate_screen());
    terminal.send("s6\rw", "Tour 5/5");
    terminal.expect("is spilled to");
    assert!(terminal.end("q").success());
}

#[test]
fn keys_are_recorded_as_commands_that_play_back() {
    let mut terminal = Terminal::start(&[MIX, "--record", "keys.session"]);
    terminal.send("ssb6\rW", ":weight %");
    terminal.send("100\r", "branch 1 cost");
    assert!(terminal.end("q").success());

    let session = terminal.folder.path().join("keys.session");
    let mut player = Terminal::start(&["replay", "--watch", session.to_str().unwrap()]);
    player.expect("replay 1: step");
    player.send("ssssssss", "branch 1 cost");
    assert!(player.end("q").success());
}

#[test]
fn the_mouse_selects_scrolls_and_scrubs() {
    let mut terminal = Terminal::start(&[MIX]);
    terminal.send(&terminal.mouse(0, "%12:gr64"), "Why · %12");
    terminal.send(&terminal.mouse(65, "COPY").repeat(8), "loop header");
    terminal.send(&format!("{}\x1b[<32;80;1M", terminal.mouse(0, "●")), "end of timeline");
}

#[test]
fn the_screen_follows_a_resize() {
    let mut terminal = Terminal::start(&[MIX]);
    terminal.parser.screen_mut().set_size(side(60), side(200));
    terminal.master.resize(size(200, 60)).unwrap();
    terminal.expect("8 Delegates");
}

#[test]
fn the_prompt_and_the_repl_share_the_session_and_the_history() {
    let mut terminal = Terminal::start(&[MIX]);
    terminal.send(":got\t", ":goto");
    terminal.send("17\r", " 17/");
    terminal.send("r", "(regscope)");
    assert!(!terminal.parser.screen().alternate_screen());
    terminal.send("\x1b[A", "(regscope) goto 17");
    terminal.send("\x15step 2\r", "event 19/");
    terminal.wait_until("the next prompt", |screen| screen.contents().trim_end().ends_with("(regscope)"));
    terminal.send("tui\r", "Why · event 19");
    terminal.send(":\x1b[A\x1b[A", ":step 2");
    assert!(terminal.end("\x03q").success());
}

#[test]
fn space_plays_and_ctrl_c_pauses() {
    let mut terminal = Terminal::start(&[MIX]);
    terminal.send(" ", "playing");
    terminal.wait_until("a step", |screen| !screen.contents().contains(" 0/"));
    terminal.keyboard.write_all(b"\x03").unwrap();
    terminal.wait_until("a pause", |screen| !screen.contents().contains("playing"));
    terminal.send("\x03", "nothing to interrupt");
}

#[test]
fn long_work_shows_progress_and_ctrl_c_ends_only_that() {
    let mut terminal = Terminal::start(&[MIX]);
    let scripts = [("long", "source short\n"), ("short", "goto end\ngoto start\n")];
    scripts.iter().for_each(|(name, lines)| fs::write(terminal.folder.path().join(name), lines.repeat(5000)).unwrap());
    terminal.send(":source long\r", "Ctrl-C interrupts");
    terminal.send("\x03", "interrupted");
    terminal.send(":goto 23\r", " 23/");
    assert!(terminal.end("q").success());
}

#[test]
fn the_picker_finds_a_function_and_its_cost() {
    let mut terminal = Terminal::start(&[MIX]);
    terminal.send("omx", "> mx");
    terminal.expect("mix  (open)");
    terminal.send("z", "0 of 1");
}

#[test]
fn a_signal_restores_the_terminal() {
    let mut terminal = Terminal::start(&[MIX]);
    let kill = format!("kill -TERM {}", terminal.child.process_id().unwrap());
    assert!(process::Command::new("sh").args(["-c", &kill]).status().unwrap().success());
    assert!(!terminal.end("").success());
}

#[test]
fn a_closed_terminal_ends_the_program_even_without_a_signal() {
    let (pair, folder) = (native_pty_system().openpty(size(80, 24)).unwrap(), TempDir::new().unwrap());
    let mut command = regscope(&folder, &[MIX]);
    command.set_controlling_tty(false);
    let mut child = pair.slave.spawn_command(command).unwrap();
    pair.master.try_clone_reader().unwrap().read_exact(&mut [0; 500]).unwrap();
    drop(pair);
    let (mut killer, (sender, ended)) = (child.clone_killer(), mpsc::channel());
    thread::spawn(move || sender.send(child.wait().is_ok()));
    assert_eq!(ended.recv_timeout(PATIENCE).inspect_err(|_| drop(killer.kill())), Ok(true));
}

#[test]
fn no_color_leaves_the_marks_but_no_colour() {
    let cells = |terminal: &Terminal| -> Vec<(Color, bool)> {
        let screen = terminal.parser.screen();
        let cells = (0..24).flat_map(|row| (0..80).filter_map(move |column| screen.cell(row, column)));
        cells.map(|cell| (cell.fgcolor(), cell.inverse())).collect()
    };
    let plain = cells(&Terminal::start_with(&[MIX], |command| command.env("NO_COLOR", "1")));
    let coloured = cells(&Terminal::start(&[MIX]));
    assert!(plain.iter().all(|cell| cell.0 == Color::Default) && coloured.iter().any(|cell| cell.0 != Color::Default));
    assert!(plain.iter().map(|cell| cell.1).eq(coloured.iter().map(|cell| cell.1)));
}
