//! The one table of keys, which drives handling, hints and help. Keys that move are in the command table.

use ratatui::crossterm::event::{KeyCode, KeyEvent, KeyModifiers};

use super::view::Pane;
use crate::debugger::Command;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Action {
    Run(&'static str),
    /// Opens the prompt with a command in which `%`, `$` and `@` stand for the selected range, register and slot.
    Offer(&'static str),
    Why,
    /// Goes to the next or the previous event that mentions the selected register.
    Trace(Way),
    NextBranch,
    Play,
    Rows(Way),
    Pages(Way),
    End(Way),
    Sideways(Way),
    Enter,
    Escape,
    Focus(Pane),
    Cycle(Way),
    Zoom,
    Hide,
    Magnify(Way),
    Pin,
    OpenRange,
    WholeInstructions,
    FoldBundles,
    Search,
    SearchOn(Way),
    Filter,
    Functions,
    Help,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Way {
    Back,
    Forward,
}

/// Keys that belong together, each with its action.
pub struct Binding {
    pub keys: &'static [(&'static str, Action)],
    /// What the help shows in place of the keys, if they are too many.
    pub label: Option<&'static str>,
    pub help: &'static str,
}

const fn bind(keys: &'static [(&'static str, Action)], help: &'static str) -> Binding {
    Binding { keys, label: None, help }
}

use Action::*;
use Way::{Back, Forward};

#[rustfmt::skip]
pub const SECTIONS: [(&str, &[Binding]); 5] = [
    ("Travel", &[
        bind(&[("<", Run("goto start")), (">", Run("goto end"))], "Go to the start, the end"),
        bind(&[("[", Trace(Back)), ("]", Trace(Forward))], "Go to the selected register's previous, next event"),
        bind(&[("Space", Play)], "Play or pause"),
    ]),
    ("Ask", &[
        bind(&[("w", Why)], "Why? About the selected event, range, register or instruction"),
        bind(&[("y", Offer("history %"))], "List the selected range's history"),
        bind(&[("v", Run("verify"))], "Verify the code"),
        bind(&[("o", Functions)], "Open another function"),
        bind(&[(":", Offer(""))], "Type a command; :help lists them"),
    ]),
    ("What if", &[
        bind(&[("F", Offer("force % $"))], "Force the selected range into the selected register"),
        bind(&[("S", Offer("spill %"))], "Spill the selected range"),
        bind(&[("X", Offer("split % at @"))], "Split it at the selected instruction"),
        bind(&[("W", Offer("weight % "))], "Give it another weight"),
        bind(&[("R", Offer("reserve $"))], "Reserve the selected register"),
        bind(&[("d", Run("diff"))], "Compare this branch with the one it left"),
        bind(&[("B", NextBranch)], "Switch to the next branch"),
    ]),
    ("Select", &[
        bind(&[("↑", Rows(Back)), ("↓", Rows(Forward)), ("k", Rows(Back)), ("j", Rows(Forward))], "Select a row"),
        bind(&[("←", Sideways(Back)), ("→", Sideways(Forward)), ("h", Sideways(Back)), ("l", Sideways(Forward))],
            "Select an operand, open an event, move along a chart or a table"),
        Binding { label: Some("PgUp PgDn"), ..bind(
            &[("PgUp", Pages(Back)), ("PgDn", Pages(Forward)), ("^U", Pages(Back)), ("^D", Pages(Forward))],
            "Move by a page; also Ctrl-U, Ctrl-D") },
        Binding { label: Some("g G"), ..bind(
            &[("g", End(Back)), ("G", End(Forward)), ("Home", End(Back)), ("End", End(Forward))],
            "Select the first, the last row; also Home, End") },
        bind(&[("Enter", Enter)], "Go to the row's event or peak, or fold its bundle"),
        bind(&[("/", Search)], "Search the pane"),
        bind(&[(",", SearchOn(Back)), (";", SearchOn(Forward))], "Find the previous, next match"),
        bind(&[("&", Filter)], "Filter the events by kind, register or text"),
        bind(&[("Esc", Escape)], "Leave the tour, the answer, the zoom or the filter"),
    ]),
    ("Arrange", &[
        Binding { label: Some("1 to 8"), ..bind(
            &[("1", Focus(Pane::Code)), ("2", Focus(Pane::Events)), ("3", Focus(Pane::Why)), ("4", Focus(Pane::Registers)),
              ("5", Focus(Pane::Pressure)), ("6", Focus(Pane::Spills)), ("7", Focus(Pane::Queue)), ("8", Focus(Pane::Delegates))],
            "Show a pane") },
        Binding { label: Some("Tab"), ..bind(&[("Tab", Cycle(Forward)), ("BackTab", Cycle(Back))], "Focus the next pane") },
        bind(&[("z", Zoom), ("H", Hide)], "Zoom, hide the focused pane"),
        Binding { label: Some("+ -"), ..bind(&[("+", Magnify(Forward)), ("=", Magnify(Forward)), ("-", Magnify(Back))],
            "Zoom the registers and the pressure in, out") },
        bind(&[("p", Pin)], "Pin the selected range beside the code"),
        bind(&[("e", OpenRange)], "Open it into its lanes and its family"),
        bind(&[("x", WholeInstructions)], "Show instructions whole, and debug instructions"),
        bind(&[("Z", FoldBundles)], "Fold all bundles"),
        bind(&[("?", Help)], "Show this help"),
        bind(&[("r", Run("repl")), ("q", Run("quit"))], "Switch to the line REPL, quit"),
    ]),
];

/// A key as the table spells it.
pub fn name_of(key: KeyEvent) -> String {
    match key.code {
        KeyCode::Char(letter) if key.modifiers.contains(KeyModifiers::CONTROL) => {
            format!("^{}", letter.to_ascii_uppercase())
        }
        KeyCode::Char(' ') => "Space".into(),
        KeyCode::Char(letter) => letter.into(),
        KeyCode::Up => "↑".into(),
        KeyCode::Down => "↓".into(),
        KeyCode::Left => "←".into(),
        KeyCode::Right => "→".into(),
        KeyCode::PageUp => "PgUp".into(),
        KeyCode::PageDown => "PgDn".into(),
        other => format!("{other:?}"),
    }
}

fn table() -> impl Iterator<Item = (&'static str, Action)> {
    SECTIONS.iter().flat_map(|(_, bindings)| *bindings).flat_map(|binding| binding.keys).copied()
}

pub fn action_of(key: &str) -> Option<Action> {
    let command = key.parse().ok().and_then(Command::for_key).map(|command| Run(command.name));
    command.or_else(|| table().find(|&(name, _)| name == key).map(|(_, action)| action))
}

/// The keys worth knowing in a pane, most useful first.
pub fn hints(pane: Pane) -> &'static [(&'static str, &'static str)] {
    match pane {
        Pane::Code => &[
            ("→", "operand"),
            ("/", "find"),
            ("p", "pin"),
            ("e", "family"),
            ("x", "whole"),
            ("]", "its next event"),
            ("X", "split"),
        ],
        Pane::Events => &[("Enter", "go"), ("→", "open"), ("&", "filter"), ("/", "find"), ("Space", "play")],
        Pane::Why => &[
            ("Enter", "go"),
            ("Esc", "close"),
            ("W", "weight"),
            ("d", "diff"),
            ("F", "force"),
            ("→", "pan"),
            ("z", "zoom"),
        ],
        Pane::Registers => &[("+", "zoom in"), ("-", "out"), ("F", "force"), ("→", "move"), ("R", "reserve")],
        Pane::Pressure => &[("Enter", "peak"), ("+", "zoom in"), ("-", "out"), ("→", "move")],
        Pane::Spills => &[("Enter", "go"), ("W", "weight"), ("d", "diff"), ("F", "force")],
        Pane::Queue => &[("Enter", "its turn"), ("S", "spill"), ("W", "weight"), ("p", "pin")],
        Pane::Delegates => &[("Enter", "go to event")],
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_key_has_one_meaning() {
        table().for_each(|(key, action)| assert_eq!(action_of(key), Some(action), "{key}"));
    }

    #[test]
    fn every_hint_names_a_key() {
        Pane::ALL.into_iter().flat_map(hints).for_each(|(key, _)| assert!(action_of(key).is_some(), "{key}"));
    }
}
