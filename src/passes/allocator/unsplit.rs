//! Stands in for the splitter until it lands.
use crate::{analysis::*, mir::*, passes::allocator::*, target::*, timeline::*};
pub struct Splitter;
impl Splitter {
    pub fn new(_: &State, _: &Flow) -> Self {
        Self
    }
    pub fn try_split(&mut self, _: &mut Recorder, _: &mut Allocator, _: VirtReg, _: &Order) -> Vec<VirtReg> {
        vec![]
    }
    pub fn split_around_hint(
        &mut self,
        _: &mut Recorder,
        _: &mut Allocator,
        _: VirtReg,
        _: PhysReg,
        _: &Order,
    ) -> Vec<VirtReg> {
        vec![]
    }
    pub fn split_to_avoid_callee_saved(
        &mut self,
        _: &mut Recorder,
        _: &mut Allocator,
        _: VirtReg,
        _: &Order,
        _: u64,
    ) -> Vec<VirtReg> {
        vec![]
    }
    pub fn isolation_cost(&mut self, _: &mut Recorder, _: &mut Allocator, _: VirtReg) -> u64 {
        u64::MAX
    }
    pub fn split_at(
        &mut self,
        _: &mut Recorder,
        _: &mut Allocator,
        _: VirtReg,
        _: Inst,
    ) -> Result<Vec<VirtReg>, Failure> {
        Ok(vec![])
    }
}
