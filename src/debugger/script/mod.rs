//! Conditions and scripted delegates, in Rhai. They can reach no file, and their time and memory are capped.

mod condition;
mod delegate;

pub(super) use condition::Condition;
pub(super) use delegate::Script;
use rhai::{Array, Dynamic, Engine, EvalAltResult, ImmutableString, Map};
use serde_json::Value as Json;

use crate::mir::VirtReg;
use crate::timeline::{State, Value};

/// For one call.
const MAX_OPERATIONS: u64 = 100_000;
/// For all the strings within one value.
const MAX_BYTES: usize = 1 << 20;
/// For all the lists within one value, and likewise its maps.
const MAX_ELEMENTS: usize = 1 << 14;

/// What a script can ask of a virtual register.
const PROPERTIES: [&str; 7] = ["name", "class", "weight", "stage", "assigned", "original", "stack"];

fn engine() -> Engine {
    let mut engine = Engine::new();
    engine.set_max_operations(MAX_OPERATIONS).set_max_call_levels(16).set_max_expr_depths(48, 32);
    engine.set_max_string_size(MAX_BYTES).set_max_array_size(MAX_ELEMENTS).set_max_map_size(MAX_ELEMENTS);
    engine.set_max_variables(256).disable_symbol("eval").on_print(|_| {}).on_debug(|_, _, _| {});
    // What a function value has captured does not count towards the caps.
    engine.set_allow_anonymous_fn(false).disable_symbol("curry");
    let refuse = || Err::<(), Box<EvalAltResult>>("a script may not sleep".into());
    engine.register_fn("sleep", move |_: i64| refuse()).register_fn("sleep", move |_: f64| refuse());
    // A fact may have one value or several, and `victim == "%5"` should serve for both.
    let holds = |values: &mut Array, wanted: ImmutableString| {
        values.iter().any(|value| value.as_immutable_string_ref().is_ok_and(|text| *text == wanted))
    };
    engine.register_fn("==", holds).register_fn("!=", move |values: &mut Array, wanted| !holds(values, wanted));
    engine.set_fast_operators(false);
    engine
}

fn dynamic(value: &Value, state: &State) -> Dynamic {
    match value {
        Value::Real(number) => (*number).into(),
        Value::Record(facts) => {
            facts.iter().map(|fact| (fact.key.into(), dynamic(&fact.value, state))).collect::<Map>().into()
        }
        other => match super::event_view::plain(other, state) {
            Json::Bool(flag) => flag.into(),
            Json::Number(number) => number.as_i64().unwrap_or_default().into(),
            Json::String(text) => text.into(),
            _ => Dynamic::UNIT,
        },
    }
}

/// The one value under a key, a list of several, or nothing.
fn fact<'a>(values: impl Iterator<Item = &'a Value>, state: &State) -> Option<Dynamic> {
    let mut values: Array = values.map(|value| dynamic(value, state)).collect();
    if values.len() > 1 { Some(values.into()) } else { values.pop() }
}

fn property(state: &State, reg: VirtReg, name: &str) -> Option<Dynamic> {
    let allocation = state.allocations[reg];
    let value = match name {
        "name" => Value::Virt(reg),
        "class" => Value::Class(state.function.try_class(reg)?),
        "weight" => Value::Real(allocation.weight.into()),
        "stage" => Value::Word(allocation.stage.name()),
        "assigned" => Value::Phys(allocation.assigned?),
        "original" => Value::Virt(state.original(reg)),
        "stack" => Value::Stack(allocation.stack?),
        _ => return None,
    };
    Some(dynamic(&value, state))
}
