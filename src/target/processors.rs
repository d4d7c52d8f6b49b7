//! CPUs and their features.

use fixedbitset::FixedBitSet;
use serde::{Deserialize, Serialize};

use super::{FunctionFacts, triple};

#[derive(Serialize, Deserialize)]
pub(super) struct Processors {
    features: Vec<Feature>,
    /// The first is the default, and has no name.
    cpus: Vec<Cpu>,
}

#[derive(Serialize, Deserialize)]
struct Feature {
    name: String,
    /// Itself, and all that it implies at any remove.
    implies: Vec<u16>,
}

#[derive(Serialize, Deserialize)]
struct Cpu {
    name: String,
    features: Vec<u16>,
    /// The further features that it has when no CPU is named to tune for.
    default_tuning: Vec<u16>,
    /// The features that tuning for it gives.
    tuning: Vec<u16>,
}

/// AArch64 CPUs with their other names, which LLVM keeps apart from the table that the describer reads.
const AARCH64_ALIASES: [(&str, &[&str]); 9] = [
    ("apple-a7", &["cyclone", "apple-a8", "apple-a9"]),
    ("apple-a12", &["apple-s4", "apple-s5"]),
    ("apple-a13", &["apple-s6", "apple-s7", "apple-s8"]),
    ("apple-a14", &["apple-m1"]),
    ("apple-a15", &["apple-m2"]),
    ("apple-a16", &["apple-m3", "apple-s9", "apple-s10"]),
    ("apple-m4", &["apple-a18"]),
    ("apple-m5", &["apple-a19", "apple-latest"]),
    ("neoverse-n2", &["cobalt-100"]),
];

impl Processors {
    /// The name that the description has for a CPU: the given one, unless it is known only as an alias.
    pub fn described_name<'a>(&self, triple: &str, name: &'a str) -> &'a str {
        if triple::architecture(triple) != "aarch64" || self.cpus.iter().any(|cpu| cpu.name == name) {
            return name;
        }
        AARCH64_ALIASES.iter().find(|(_, aliases)| aliases.contains(&name)).map_or(name, |(described, _)| described)
    }

    pub fn is_consistent(&self) -> bool {
        let of_cpus = self.cpus.iter().flat_map(|cpu| [&cpu.features, &cpu.default_tuning, &cpu.tuning]);
        let mut named = of_cpus.chain(self.features.iter().map(|feature| &feature.implies)).flatten();
        !self.cpus.is_empty() && named.all(|&feature| usize::from(feature) < self.features.len())
    }

    /// The features that are on in a function. Like llc, this passes over names that it lacks.
    pub fn features_of(&self, facts: &FunctionFacts, notes: &mut Vec<String>) -> FixedBitSet {
        let find_cpu = |name: &str| {
            let name = self.described_name(&facts.triple, name);
            self.cpus.iter().find(|cpu| cpu.name == name)
        };
        let name = facts.effective_cpu();
        let cpu = find_cpu(name).unwrap_or_else(|| {
            if name != "generic" {
                notes.push(format!("the CPU `{name}` is unknown, so the default one is assumed"));
            }
            &self.cpus[0]
        });
        let tuned_for = facts.attribute("tune-cpu").and_then(find_cpu);
        let tuning = tuned_for.map_or(&cpu.default_tuning, |tuned_for| &tuned_for.tuning);
        let of_triple = self.features.iter().filter(|feature| triple::implies_feature(&facts.triple, &feature.name));
        let at_first = of_triple.flat_map(|feature| &feature.implies).chain(&cpu.features).chain(tuning);
        let mut on = FixedBitSet::with_capacity(self.features.len());
        on.extend(at_first.map(|&feature| feature.into()));

        let changes = facts.attribute("target-features").unwrap_or(&facts.features);
        for change in changes.split(',').filter(|change| !change.is_empty()) {
            let name = change.trim_start_matches(['+', '-']);
            let number = self.features.iter().position(|feature| feature.name == name);
            match (number, change.starts_with('-')) {
                (Some(number), true) => self.turn_off(number, &mut on),
                (Some(number), false) => on.extend(self.features[number].implies.iter().map(|&implied| implied.into())),
                (None, true) => {}
                (None, false) => notes.push(format!("the feature `{name}` is unknown, so it is left out")),
            }
        }
        on
    }

    fn turn_off(&self, number: usize, on: &mut FixedBitSet) {
        // Front ends list every feature that a CPU lacks, so this is the usual case.
        if !on.contains(number) {
            return;
        }
        for (other, feature) in self.features.iter().enumerate() {
            if feature.implies.contains(&(number as u16)) {
                on.remove(other);
            }
        }
    }

    /// In alphabetical order.
    pub fn names(&self, features: &FixedBitSet) -> Vec<&str> {
        let mut names: Vec<_> = features.ones().map(|feature| self.features[feature].name.as_str()).collect();
        names.sort_unstable();
        names
    }
}
