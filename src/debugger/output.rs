//! What a command returns: a typed answer, of which text and JSON are views.

use std::any::Any;
use std::fmt;

use serde::Serialize;
use serde_json::{Value, json};

use super::Result;
use super::text::harmless;

/// What only the front end can do.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Request {
    Panes,
    Repl,
    Quit,
}

trait Answer: fmt::Display + Any {
    fn json(&self) -> Value;
}

impl<T: fmt::Display + Serialize + Any> Answer for T {
    fn json(&self) -> Value {
        serde_json::to_value(self).expect("answers have only strings as keys")
    }
}

/// A command's answer.
pub struct Output {
    answer: Box<dyn Answer>,
    #[doc(hidden)]
    pub request: Option<Request>,
}

#[derive(Serialize)]
struct Message {
    message: String,
}

impl fmt::Display for Message {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.write_str(&self.message)
    }
}

impl Output {
    pub(crate) fn new(answer: impl fmt::Display + Serialize + 'static) -> Self {
        Self { answer: Box::new(answer), request: None }
    }

    pub(crate) fn message(message: impl Into<String>) -> Self {
        Self::new(Message { message: message.into() })
    }

    pub(crate) fn nothing() -> Self {
        Self::message("")
    }

    pub(crate) fn requesting(request: Request) -> Self {
        Self { request: Some(request), ..Self::nothing() }
    }

    /// Safe for a terminal, and without a final line end.
    pub fn text(&self) -> String {
        harmless(self.answer.to_string().trim_end()).into_owned()
    }

    /// The `result` of `--json`.
    pub fn json(&self) -> Value {
        self.answer.json()
    }

    /// The answer, if it is of this type.
    #[doc(hidden)]
    pub fn get<T: 'static>(&self) -> Option<&T> {
        (self.answer.as_ref() as &dyn Any).downcast_ref()
    }

    /// The object that `--json` prints for a command.
    pub(crate) fn envelope(command: &str, outcome: &Result<Self>) -> Value {
        match outcome {
            Ok(output) => json!({"command": command, "ok": true, "result": output.json(), "text": output.text()}),
            Err(error) => json!({"command": command, "ok": false, "error": error.to_string()}),
        }
    }
}

impl fmt::Debug for Output {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.write_str(&self.text())
    }
}

/// An answer that is a list: a line an item, or a sentence if there is none.
#[derive(Serialize)]
#[serde(transparent)]
pub(super) struct List<T> {
    items: Vec<T>,
    #[serde(skip)]
    if_empty: &'static str,
}

impl<T: fmt::Display + Serialize + 'static> List<T> {
    pub fn output(items: impl IntoIterator<Item = T>, if_empty: &'static str) -> Result<Output> {
        Ok(Output::new(Self { items: items.into_iter().collect(), if_empty }))
    }
}

impl<T: fmt::Display> fmt::Display for List<T> {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        if self.items.is_empty() {
            return out.write_str(self.if_empty);
        }
        self.items.iter().try_for_each(|item| writeln!(out, "{item}"))
    }
}
