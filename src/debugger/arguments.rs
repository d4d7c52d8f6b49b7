//! The words after a command's name, and what they stand for at the cursor.

use std::path::PathBuf;

use super::text::suggestion;
use super::{Result, Session};
use crate::analysis::{Slot, SlotNumber};
use crate::mir::{Function, Inst, Reg, VirtReg};
use crate::target::PhysReg;
use crate::timeline::EventId;

/// What a command takes in one position, for completion and to refuse surplus words.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Argument {
    Virtual,
    Physical,
    /// Of either sort.
    Register,
    Function,
    File,
    Pass,
    /// A kind of event, a pass or a register.
    Filter,
    /// The name of an attached delegate.
    Delegate,
    Command,
    OneOf(&'static [&'static str]),
    /// A number, a slot, or another word with nothing to complete.
    Word,
    /// Any number of further words like the one before.
    More,
}

#[derive(Clone, Copy)]
pub struct Arguments<'a> {
    rest: &'a str,
    usage: &'a str,
}

impl<'a> Arguments<'a> {
    pub fn new(text: &'a str, usage: &'a str) -> Self {
        Self { rest: text.trim(), usage }
    }

    /// The next word, if there is one. Quotes hold one with spaces together.
    pub fn optional(&mut self) -> Option<&'a str> {
        let quote = self.rest.chars().next().filter(|first| matches!(first, '"' | '\''));
        let quoted = quote.and_then(|quote| self.rest[1..].split_once(quote));
        let plain = || self.rest.split_once(char::is_whitespace).unwrap_or((self.rest, ""));
        let (word, rest) = quoted.unwrap_or_else(plain);
        let was_empty = self.rest.is_empty();
        self.rest = rest.trim_start();
        (!was_empty).then_some(word)
    }

    /// The next word. `what` names it in the error, as in "a register".
    pub fn word(&mut self, what: &str) -> Result<&'a str> {
        self.optional().ok_or_else(|| self.misuse(&format!("expected {what}")))
    }

    /// Takes the next word if it is this one.
    pub fn keyword(&mut self, keyword: &str) -> bool {
        let mut ahead = *self;
        let is_there = ahead.optional() == Some(keyword);
        if is_there {
            *self = ahead;
        }
        is_there
    }

    /// All that is left, as it was typed.
    pub fn rest(&mut self) -> &'a str {
        std::mem::take(&mut self.rest)
    }

    pub fn path(&mut self) -> Result<PathBuf> {
        let word = self.word("a file name")?;
        let in_home = word.strip_prefix("~/").and_then(|rest| Some(dirs::home_dir()?.join(rest)));
        Ok(in_home.unwrap_or_else(|| word.into()))
    }

    /// The next word as a count, or `default` if there is none.
    pub fn count(&mut self, default: u32) -> Result<u32> {
        let Some(word) = self.optional() else { return Ok(default) };
        let count = word.parse::<u128>().map_err(|_| self.misuse(&format!("`{word}` is not a whole number")))?;
        Ok(count.try_into().unwrap_or(u32::MAX))
    }

    /// Refuses any further word.
    pub fn end(&mut self) -> Result<()> {
        self.optional().map_or(Ok(()), |word| Err(self.misuse(&format!("unexpected `{word}`"))))
    }

    pub fn misuse(&self, cause: &str) -> super::CommandError {
        format!("{cause}; usage: {}", self.usage).into()
    }
}

pub(super) fn physical_register(function: &Function, word: &str) -> Result<PhysReg, String> {
    let target = function.target;
    let name = word.trim_prefix('$').to_lowercase();
    target.reg_by_name(&name).filter(|_| name != "noreg").ok_or_else(|| {
        let names = target.regs().map(|reg| function.show(reg));
        format!("`{word}` is not a register of {}{}", target.name(), suggestion(&format!("${name}"), names))
    })
}

impl Session {
    /// `%5` or `%name`, which must exist at the cursor.
    #[doc(hidden)]
    pub fn parse_virtual(&self, word: &str) -> Result<VirtReg> {
        let function = &self.state().function;
        if !word.starts_with('%') {
            return Err(format!("`{word}` is not a virtual register; those are written like %5").into());
        }
        function.virt_reg_by_name(word).ok_or_else(|| match self.later_register(word) {
            Some((id, _)) => format!("{word} does not exist yet; it appears at event {}", id.0).into(),
            None => format!("there is no register {word} in {}", function.name).into(),
        })
    }

    /// As [`Session::parse_virtual`], but it may also be one that a later event creates.
    pub(crate) fn parse_any_virtual(&self, word: &str) -> Result<VirtReg> {
        self.parse_virtual(word).or_else(|error| self.later_register(word).map(|(_, reg)| reg).ok_or(error))
    }

    fn later_register(&self, word: &str) -> Option<(EventId, VirtReg)> {
        let function = &self.state().function;
        let unborn = (function.virt_regs.len() as u32..).map(VirtReg::from_u32);
        let reg =
            unborn.take_while(|&reg| function.virt_regs.get(reg).is_some()).find(|&reg| function.show(reg) == word)?;
        let mut later = self.timeline().iter().skip(self.cursor().index() + 1);
        later.find(|(_, event)| event.subject.virt() == Some(reg)).map(|(id, _)| (id, reg))
    }

    /// `$rbx`; the `$` may be left out.
    pub(crate) fn parse_physical(&self, word: &str) -> Result<PhysReg> {
        Ok(physical_register(&self.state().function, word)?)
    }

    pub(crate) fn parse_register(&self, word: &str) -> Result<Reg> {
        if word.starts_with('%') {
            self.parse_virtual(word).map(Reg::Virt)
        } else {
            self.parse_physical(word).map(Reg::Phys)
        }
    }

    /// `48` or `48r`, as a point of [`Session::liveness`].
    pub(crate) fn parse_slot(&self, word: &str) -> Result<Slot> {
        let number: SlotNumber = word.parse()?;
        let missing = || format!("there is no slot {number} at this event; `list` shows the slots").into();
        self.liveness().slots.find(number).ok_or_else(missing)
    }

    /// The instruction at a slot; for a bundle, its first.
    pub(crate) fn parse_instruction(&self, word: &str) -> Result<Inst> {
        let missing = || format!("no instruction stands at {word} at this event; `list` shows the slots").into();
        self.liveness().slots.inst_at(self.parse_slot(word)?).ok_or_else(missing)
    }

    /// An event's number, `start` or `end`.
    pub(crate) fn parse_event(&self, word: &str) -> Result<EventId> {
        let last = self.timeline().last();
        match (word, word.parse::<u128>()) {
            ("start", _) => Ok(EventId(0)),
            ("end", _) => Ok(last),
            (_, Ok(number)) if number <= last.0.into() => Ok(EventId(number as u32)),
            (_, Ok(number)) => Err(format!("there is no event {number}; the last is {}", last.0).into()),
            _ => Err(format!("`{word}` is not an event; give its number, `start` or `end`").into()),
        }
    }
}
