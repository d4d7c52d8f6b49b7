//! The `view` command, with which a script arranges the screen as keys would.

use super::keys::{Action, Way};
use super::screen::Screen;
use super::view::Pane;
use crate::debugger::text::by_prefix;
use crate::debugger::{Result, Session};

const USAGE: &str = "view show PANE | hide PANE | zoom | select %5|$rbx|SLOT|bb.N | pin %5 | open | whole | fold | in | out \
                     | filter [WORDS]";

const SWITCHES: [(&str, Action); 6] = [
    ("zoom", Action::Zoom),
    ("open", Action::OpenRange),
    ("whole", Action::WholeInstructions),
    ("fold", Action::FoldBundles),
    ("in", Action::Magnify(Way::Forward)),
    ("out", Action::Magnify(Way::Back)),
];

impl Screen {
    pub fn serve(&mut self, session: &Session, request: &str) -> Result<String> {
        let (verb, rest) = request.split_once(' ').map_or((request, ""), |(verb, rest)| (verb, rest.trim()));
        let pane = || by_prefix("pane", rest, Pane::ALL.map(|pane| (pane.name(), pane)));
        match (verb, SWITCHES.iter().find(|&&(name, _)| name == request)) {
            (_, Some(&(_, action))) => drop(self.act(session, action)),
            ("", _) => return Ok(USAGE.into()),
            ("show", _) => drop(self.act(session, Action::Focus(pane()?))),
            ("hide", _) => self.view.hide(pane()?),
            ("select", _) => self.select_word(session, rest)?,
            ("pin", _) => {
                self.select_range(session, session.parse_virtual(rest)?);
                self.pin(session);
            }
            ("filter", _) => self.filter(rest),
            _ => return Err(format!("unexpected `{request}`; usage: {USAGE}").into()),
        }
        Ok(String::new())
    }
}
