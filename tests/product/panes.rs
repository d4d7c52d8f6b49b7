//! The panes: what they show, what keys and clicks do, and the real binary on a terminal.

mod handling;
mod screens;
mod terminal;

use ratatui::crossterm::event::{Event, KeyCode};
use regscope::debugger::Session;
use regscope::ui::Headless;

fn example(columns: u16, rows: u16) -> Headless {
    Headless::new(Session::example().unwrap(), columns, rows)
}

/// A line end is Enter.
fn press(screen: &mut Headless, keys: &str) {
    for key in keys.chars() {
        let code = match key {
            '\n' => KeyCode::Enter,
            '\t' => KeyCode::Tab,
            '\x1b' => KeyCode::Esc,
            key => KeyCode::Char(key),
        };
        screen.send(&Event::Key(code.into()));
    }
}

/// Runs commands and draws. The prompt would also write them to the user's history.
fn run(screen: &mut Headless, commands: &[&str]) {
    commands.iter().for_each(|command| drop(screen.session.execute(command).unwrap()));
    screen.send(&Event::FocusGained);
}

#[track_caller]
fn assert_shows(screen: &Headless, text: &str) {
    assert!(screen.text().contains(text), "`{text}` is not on the screen:\n{}", screen.text());
}

/// The column and the row at which a text first stands.
#[track_caller]
fn place_of(screen: &str, text: &str) -> (u16, u16) {
    let find = |(row, line): (usize, &str)| Some((line[..line.find(text)?].chars().count() as u16, row as u16));
    screen.lines().enumerate().find_map(find).unwrap_or_else(|| panic!("`{text}` is not on the screen:\n{screen}"))
}
