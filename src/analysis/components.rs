//! The parts of a live range between which no value flows.

use super::{Code, Interval, LiveRange, Partition, Segment, SubRange, ValueId};

/// Components are numbered in the order of their lowest values.
pub struct Components {
    of_value: Vec<usize>,
    count: usize,
}

impl Components {
    /// None if the range is all of one piece.
    pub fn of(code: Code, range: &LiveRange) -> Option<Self> {
        let last_used = range.values().last().filter(|_| range.defs.len() > 1)?.0;
        let mut partition = Partition::new(range.defs.len());
        let mut join = |one: ValueId, other: Option<ValueId>| {
            other.into_iter().for_each(|other| partition.join(one.index(), other.index()));
        };
        for (value, &def) in (0..).map(ValueId).zip(&range.defs) {
            if range.is_unused(value) {
                join(value, Some(last_used));
            } else if def.is_block() {
                for &predecessor in &code.function[code.slots.block_of(def)].predecessors {
                    join(value, range.value_before(code.slots.block_end(predecessor)));
                }
            } else {
                join(value, range.value_before(def));
            }
        }
        let (of_value, count) = partition.into_classes();
        (count > 1).then_some(Self { of_value, count })
    }

    pub fn count(&self) -> usize {
        self.count
    }

    pub fn of_value(&self, value: ValueId) -> usize {
        self.of_value[value.index()]
    }

    /// An interval for each component of `whole`.
    pub fn distribute(&self, whole: &Interval) -> Vec<Interval> {
        let mains = self.divide(&whole.main, |value| self.of_value(value));
        let mut parts: Vec<_> = mains.into_iter().map(|main| Interval { main, subs: Vec::new() }).collect();
        for SubRange { lanes, range } in &whole.subs {
            let component = |value| whole.main.value_at(range.def(value)).map_or(0, |value| self.of_value(value));
            for (part, range) in parts.iter_mut().zip(self.divide(range, component)) {
                part.subs.extend((!range.is_empty()).then_some(SubRange { lanes: *lanes, range }));
            }
        }
        // The other components are new intervals, where each sub-range goes to the front.
        parts[1..].iter_mut().for_each(|part| part.subs.reverse());
        parts
    }

    fn divide(&self, range: &LiveRange, component: impl Fn(ValueId) -> usize) -> Vec<LiveRange> {
        let mut parts = vec![LiveRange::default(); self.count];
        let components = (0..).map(ValueId).take(range.defs.len()).map(component);
        let homes: Vec<_> =
            components.zip(&range.defs).map(|(part, &def)| (part, parts[part].add_value(def))).collect();
        for &segment in &range.segments {
            let (part, value) = homes[segment.value.index()];
            parts[part].segments.push(Segment { value, ..segment });
        }
        parts
    }
}
