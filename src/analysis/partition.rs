//! Equivalence classes over small numbers.

/// A forest in which each number points at a lower one of its class.
pub struct Partition(Vec<usize>);

impl Partition {
    pub fn new(size: usize) -> Self {
        Self((0..size).collect())
    }

    pub fn join(&mut self, one: usize, other: usize) {
        let (one, other) = (self.root(one), self.root(other));
        self.0[one.max(other)] = one.min(other);
    }

    fn root(&mut self, mut member: usize) -> usize {
        while self.0[member] != member {
            self.0[member] = self.0[self.0[member]];
            member = self.0[member];
        }
        member
    }

    /// The class of each number, and how many classes there are. They are numbered by their lowest members.
    pub fn into_classes(self) -> (Vec<usize>, usize) {
        let (mut classes, mut count) = (self.0, 0);
        for member in 0..classes.len() {
            let is_root = classes[member] == member;
            classes[member] = if is_root { count } else { classes[classes[member]] };
            count += usize::from(is_root);
        }
        (classes, count)
    }
}
