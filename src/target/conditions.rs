//! The conditions on a function that a target's answers depend on.
//!
//! The names of the axes are those of `describer/situations.h`.

use fixedbitset::FixedBitSet;
use serde::{Deserialize, Serialize};

use super::{FunctionFacts, Target, triple};

#[derive(Serialize, Deserialize)]
pub(super) enum Condition {
    /// A feature is on, or off.
    Feature(u16, bool),
    Is(String, String),
    AtLeast(String, u64),
}

/// A function's facts in the describer's terms.
pub(super) struct Situation<'a> {
    facts: &'a FunctionFacts,
    pub features: FixedBitSet,
    /// Empty if it is the system that the target was described for.
    cpu: &'a str,
    system: &'a str,
    convention: &'a str,
}

impl<'a> Situation<'a> {
    pub fn new(target: &'a Target, facts: &'a FunctionFacts, notes: &mut Vec<String>) -> Self {
        let system = triple::system(&facts.triple);
        let written = &facts.calling_convention;
        let convention = target.tables.variations.convention(written).unwrap_or_else(|| {
            notes.push(format!("the calling convention `{written}` is unknown, so that of C is assumed"));
            ""
        });
        Self {
            cpu: target.tables.processors.described_name(&facts.triple, facts.effective_cpu()),
            facts,
            features: target.tables.processors.features_of(facts, notes),
            system: if system == triple::system(&target.tables.triple) { "" } else { system },
            convention,
        }
    }

    pub fn meets(&self, condition: &Condition) -> bool {
        match condition {
            Condition::Feature(feature, on) => self.features.contains(usize::from(*feature)) == *on,
            Condition::Is(axis, value) => self.value(axis) == value,
            Condition::AtLeast(axis, least) => self.amount(axis) >= *least,
        }
    }

    fn value(&self, axis: &str) -> &str {
        match axis {
            "cpu" => self.cpu,
            "system" => self.system,
            "abi" => &self.facts.abi,
            "convention" => self.convention,
            _ => {
                let key = axis.trim_start_matches("attribute ");
                match (key, self.facts.attribute(key)) {
                    (_, None) => "",
                    ("frame-pointer" | "use-soft-float", Some(value)) | ("interrupt", Some(value @ "FIQ")) => value,
                    _ => "yes",
                }
            }
        }
    }

    fn amount(&self, axis: &str) -> u64 {
        let frame = &self.facts.frame;
        match axis {
            "max-align" => frame.max_align,
            "call-frame-size" => frame.max_call_frame_size.unwrap_or(0),
            "local-frame-size" => frame.local_frame_size,
            "call-frame-unknown" => frame.max_call_frame_size.is_none().into(),
            "dynamic-allocas" => frame.has_dynamic_allocas.into(),
            "stack-objects" => frame.has_stack_objects.into(),
            "frame-address-taken" => frame.frame_address_taken.into(),
            "calls" => frame.has_calls.into(),
            "adjusts-stack" => frame.adjusts_stack.into(),
            "stack-map" => frame.has_stack_map.into(),
            "patch-point" => frame.has_patch_point.into(),
            "opaque-sp-adjustment" => frame.has_opaque_sp_adjustment.into(),
            "funclets" => frame.has_funclets.into(),
            "eh-return" => frame.calls_eh_return.into(),
            "unwind-init" => frame.calls_unwind_init.into(),
            _ => 0,
        }
    }
}
