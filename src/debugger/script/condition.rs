//! The condition after `if`: an expression over an event's facts.

use std::collections::BTreeSet;
use std::rc::Rc;

use rhai::{AST, Dynamic, Engine, Scope};

use super::{PROPERTIES, dynamic, engine, fact, property};
use crate::debugger::Result;
use crate::debugger::text::suggestion;
use crate::timeline::{Event, EventId, Kind, State, Timeline};

const OWN_NAMES: [&str; 5] = ["id", "kind", "subject", "text", "parent"];

#[derive(Clone)]
pub struct Condition(Rc<Compiled>);

struct Compiled {
    engine: Engine,
    expression: AST,
    /// Only these are looked up for each event.
    variables: BTreeSet<String>,
}

impl Condition {
    pub fn compile(text: &str) -> Result<Self> {
        if text.is_empty() {
            return Err("expected a condition after `if`, such as `weight > 0.5`".into());
        }
        let (engine, (source, variables)) = (engine(), prepare(text));
        let expression = engine.compile_expression(source).map_err(|error| format!("in the condition: {}", error.0))?;
        Ok(Self(Rc::new(Compiled { engine, expression, variables })))
    }

    /// Refuses a name that no event has, since it is a slip and would never match.
    pub fn check_names(&self, timeline: &Timeline) -> Result<()> {
        let mut known: BTreeSet<&str> = OWN_NAMES.into_iter().chain(PROPERTIES).collect();
        known.extend(
            Kind::all().flat_map(|kind| kind.info().headline.split(['{', '}', '?']).skip(1)).filter(|key| is_name(key)),
        );
        if !self.0.variables.iter().all(|name| known.contains(name.as_str())) {
            known.extend(timeline.events().iter().flat_map(|event| &event.facts).map(|fact| fact.key));
        }
        match self.0.variables.iter().find(|name| !known.contains(name.as_str())) {
            Some(name) => {
                Err(format!("no event has a `{name}` (text goes in double quotes){}", suggestion(name, known)).into())
            }
            None => Ok(()),
        }
    }

    pub fn holds(&self, state: &State, id: EventId, event: &Event) -> Result<bool, String> {
        let (mut scope, mut is_complete) = (Scope::new(), true);
        for name in &self.0.variables {
            let value = look_up(state, id, event, name);
            is_complete &= value.is_some();
            scope.push_dynamic(name.as_str(), value.unwrap_or_default());
        }
        match self.0.engine.eval_ast_with_scope::<bool>(&mut scope, &self.0.expression) {
            // An event that lacks the fact is simply not one of those meant.
            Err(_) if !is_complete => Ok(false),
            outcome => outcome.map_err(|error| format!("the condition failed: {error}")),
        }
    }
}

fn look_up(state: &State, id: EventId, event: &Event, name: &str) -> Option<Dynamic> {
    match name {
        "id" => Some(i64::from(id.0).into()),
        "kind" => Some(event.kind.name().into()),
        "subject" => Some(dynamic(&event.subject, state)),
        "text" => Some(event.headline(state).into()),
        "parent" => Some(i64::from(event.parent?.0).into()),
        key => fact(event.all(key), state).or_else(|| property(state, event.subject.virt()?, key)),
    }
}

fn is_name_part(character: char) -> bool {
    character.is_alphanumeric() || character == '_'
}

fn is_name(word: &str) -> bool {
    word.starts_with(char::is_alphabetic) && word.chars().all(is_name_part)
}

/// Puts quotes around `%5` and `$rax`, and finds the variables.
fn prepare(text: &str) -> (String, BTreeSet<String>) {
    let (mut source, mut variables, mut rest) = (String::new(), BTreeSet::new(), text);
    while let Some(first) = rest.chars().next() {
        let tail = &rest[first.len_utf8()..];
        let follows_value = source.trim_end().ends_with(|last| is_name_part(last) || last == ')');
        let is_register = matches!(first, '%' | '$') && !follows_value;
        let length = match first {
            '"' | '\'' => tail.find(first).map_or(tail.len(), |end| end + 1),
            _ if is_register || is_name_part(first) => tail.find(|next| !is_name_part(next)).unwrap_or(tail.len()),
            _ => 0,
        };
        let token;
        (token, rest) = rest.split_at(first.len_utf8() + length);
        let is_member_or_call = source.ends_with('.') || rest.trim_start().starts_with('(');
        if is_name(token) && !is_member_or_call && !matches!(token, "true" | "false" | "in" | "if" | "else") {
            variables.insert(token.into());
        }
        source += &if is_register { format!("{token:?}") } else { token.into() };
    }
    (source, variables)
}
