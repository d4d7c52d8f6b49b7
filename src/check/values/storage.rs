//! Registers and stack slots as runs of bits, so that a value can be followed between storage of any shape.

use std::cell::RefCell;
use std::rc::Rc;

use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use crate::mir::{Function, Reg, RegOperand, StackSlot, VirtReg};
use crate::target::{PhysReg, RegClass, RegUnit, Target};

/// Storage that overlaps no other.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Cell {
    Unit(RegUnit),
    /// A virtual register is laid out like one member of its class, and this is a unit of that member.
    Virt(VirtReg, RegUnit),
    Slot(StackSlot),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Span {
    pub cell: Cell,
    pub offset: u32,
    pub bits: u32,
}

/// The bits of an operand, lowest first.
pub type Spans = SmallVec<Span, 4>;

impl Span {
    pub fn end(self) -> u32 {
        self.offset + self.bits
    }

    pub fn take(self, bits: u32) -> Self {
        Self { bits: bits.min(self.bits), ..self }
    }

    pub fn skip(self, bits: u32) -> Self {
        Self { offset: self.offset + bits, bits: self.bits - bits, ..self }
    }
}

pub fn width(spans: &[Span]) -> u32 {
    spans.iter().map(|span| span.bits).sum()
}

/// The first `bits` bits, and the rest.
pub fn split(spans: &[Span], mut bits: u32) -> (Spans, Spans) {
    let (mut low, mut high) = (Spans::new(), Spans::new());
    for span in spans {
        let taken = span.take(bits);
        bits -= taken.bits;
        low.extend(Some(taken).filter(|part| part.bits > 0));
        high.extend(Some(span.skip(taken.bits)).filter(|part| part.bits > 0));
    }
    (low, high)
}

/// Pairs of equally long spans, until either operand ends.
pub fn zip<'a>(left: &'a [Span], right: &'a [Span]) -> impl Iterator<Item = (Span, Span)> + 'a {
    let (mut lefts, mut rights) = (left.iter().copied(), right.iter().copied());
    let mut rest: [Option<Span>; 2] = [None, None];
    std::iter::from_fn(move || {
        let (left, right) = (rest[0].or_else(|| lefts.next())?, rest[1].or_else(|| rights.next())?);
        let bits = left.bits.min(right.bits);
        rest = [left, right].map(|span| Some(span.skip(bits)).filter(|rest| rest.bits > 0));
        Some((left.take(bits), right.take(bits)))
    })
}

/// How many bits each unit of a register holds, lowest first.
type Layout = Rc<[(RegUnit, u32)]>;

pub struct Layouts {
    target: &'static Target,
    layouts: RefCell<FxHashMap<PhysReg, Layout>>,
    widths: RefCell<FxHashMap<PhysReg, Option<u32>>>,
    models: RefCell<FxHashMap<RegClass, Option<PhysReg>>>,
}

impl Layouts {
    pub fn new(target: &'static Target) -> Self {
        Self { target, layouts: RefCell::default(), widths: RefCell::default(), models: RefCell::default() }
    }

    /// The most bits that any class keeps in the register.
    pub fn reg_width(&self, reg: PhysReg) -> Option<u32> {
        *self.widths.borrow_mut().entry(reg).or_insert_with(|| {
            let classes = self.target.classes().map(|class| self.target.class(class));
            let holding = classes.filter(|class| class.bits > 0 && class.contains(reg));
            holding.map(|class| (class.allocatable, class.bits)).max().map(|(_, bits)| bits)
        })
    }

    pub fn layout(&self, reg: PhysReg) -> Layout {
        self.layouts.borrow_mut().entry(reg).or_insert_with(|| self.measure(reg)).clone()
    }

    /// Each part, smallest first, hands its bits to its units. Bits that no unit stands for, such as the top
    /// half of a register whose only part is its bottom half, go to the highest unit.
    fn measure(&self, reg: PhysReg) -> Layout {
        let target = self.target;
        let mut parts: Vec<(u32, Option<u32>, PhysReg)> = (target.sub_regs(reg))
            .map(|(index, part)| {
                let bits = self.reg_width(part).or(target.sub_reg_size(index)).unwrap_or(0);
                (bits, target.sub_reg_offset(index), part)
            })
            .collect();
        parts.sort_by_key(|&(bits, _, part)| (target.units(part).len(), bits));
        let offset = |unit| parts.iter().find(|(.., part)| target.units(*part).contains(unit)).and_then(|part| part.1);
        let mut order: Vec<_> = target.units(reg).iter().zip(target.unit_lanes(reg)).collect();
        order.sort_by_cached_key(|&(unit, lanes)| (offset(unit).unwrap_or(u32::MAX), lanes));

        let mut layout: Vec<(RegUnit, u32)> = order.iter().map(|&(&unit, _)| (unit, 0)).collect();
        let whole = (self.reg_width(reg).unwrap_or(layout.len() as u32), None, reg);
        for &(bits, _, part) in parts.iter().chain([&whole]) {
            let mut own: Vec<&mut u32> =
                layout.iter_mut().filter(|(unit, _)| target.units(part).contains(unit)).map(|(_, bits)| bits).collect();
            let spare = bits.saturating_sub(own.iter().map(|bits| **bits).sum());
            let empty = own.iter().filter(|bits| ***bits == 0).count() as u32;
            match (spare.checked_div(empty), own.last_mut()) {
                (Some(share), _) => own.into_iter().filter(|bits| **bits == 0).for_each(|bits| *bits = share),
                (None, Some(highest)) => **highest += spare,
                (None, None) => {}
            }
        }
        layout.into_iter().filter(|&(_, bits)| bits > 0).collect()
    }

    pub fn physical(&self, reg: PhysReg) -> Spans {
        self.layout(reg).iter().map(|&(unit, bits)| Span { cell: Cell::Unit(unit), offset: 0, bits }).collect()
    }

    /// Empty for `$noreg`.
    pub fn operand(&self, function: &Function, operand: RegOperand) -> Spans {
        let reg = match operand.reg {
            Reg::None => return Spans::new(),
            Reg::Phys(reg) => return self.physical(reg),
            Reg::Virt(reg) => reg,
        };
        let class = function.class(reg);
        let bits = self.target.class(class).bits.max(1);
        let Some(part) = self.model(class).and_then(|model| self.target.sub_reg(model, operand.sub)) else {
            return [Span { cell: Cell::Virt(reg, RegUnit(0)), offset: 0, bits }].into_iter().collect();
        };
        let spans: Spans = self
            .layout(part)
            .iter()
            .map(|&(unit, bits)| Span { cell: Cell::Virt(reg, unit), offset: 0, bits })
            .collect();
        if self.reg_width(part).is_some_and(|width| bits < width) { split(&spans, bits).0 } else { spans }
    }

    /// The first of the members with the most parts.
    fn model(&self, class: RegClass) -> Option<PhysReg> {
        *self.models.borrow_mut().entry(class).or_insert_with(|| {
            let members = self.target.class(class).members().iter().copied();
            members.rev().max_by_key(|&reg| self.target.sub_regs(reg).count())
        })
    }
}
