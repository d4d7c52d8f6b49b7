//! AMDGPU's register budget, which is arithmetic on a function's attributes and so cannot be probed.

use cranelift_entity::EntityRef;
use fixedbitset::FixedBitSet;

use super::{FormOperand, PhysReg, SpillForm, Subtarget, TargetError};

/// The keys of `machineFunctionInfo` that set registers aside.
const SET_ASIDE: [&str; 8] = [
    "scratchRSrcReg",
    "frameOffsetReg",
    "stackPtrOffsetReg",
    "longBranchReservedReg",
    "sgprForEXECCopy",
    "vgprForAGPRCopy",
    "wwmReservedRegs",
    "spillPhysVGPRs",
];

/// Each register that is made of SGPRs, VGPRs or AGPRs, and whether it is reserved.
pub(super) fn budgeted_registers(subtarget: &Subtarget) -> Result<Vec<(PhysReg, bool)>, TargetError> {
    let target = subtarget.target();
    let gpu = Gpu::new(subtarget);
    let (vgprs, agprs) = gpu.vector_budget();
    let mut budgeted = FixedBitSet::with_capacity(target.unit_count());
    let mut withheld = budgeted.clone();
    let units = |reg| target.units(reg).iter().map(|unit| unit.index());
    for (bank, budget) in [("sgpr", gpu.scalar_budget()), ("vgpr", vgprs), ("agpr", agprs)] {
        let regs = (0..).map_while(|number| target.reg_by_name(&format!("{bank}{number}")));
        for (reg, number) in regs.zip(0..) {
            budgeted.extend(units(reg));
            if number >= budget {
                withheld.extend(units(reg));
            }
        }
    }
    let set_aside = SET_ASIDE.iter().filter_map(|key| gpu.info(key));
    let names = set_aside.flat_map(|value| value.split(|c: char| !c.is_alphanumeric() && c != '_'));
    for name in names.chain(gpu.base_pointer()).filter(|name| !["", "noreg"].contains(name)) {
        withheld.extend(units(target.named_reg(name)?));
    }
    let regs = target.regs().filter(|&reg| units(reg).all(|unit| budgeted[unit]));
    Ok(regs.map(|reg| (reg, units(reg).any(|unit| withheld[unit]))).collect())
}

/// The probed forms address the stack through the scratch function's stack pointer.
pub(super) fn use_own_stack_pointer(subtarget: &Subtarget, form: &mut SpillForm) {
    let target = subtarget.target();
    let name = Gpu::new(subtarget).info("stackPtrOffsetReg").unwrap_or("sp_reg");
    for operand in &mut form.operands {
        if let FormOperand::Phys(reg, _) = operand
            && ["sgpr32", "sp_reg"].contains(&target.reg_name(*reg))
        {
            *reg = target.named_reg(name).unwrap_or(*reg);
        }
    }
}

struct Gpu<'a> {
    subtarget: &'a Subtarget,
    generation: u32,
}

impl<'a> Gpu<'a> {
    fn new(subtarget: &'a Subtarget) -> Self {
        let later =
            [("gfx12", 12), ("gfx11", 11), ("gfx10", 10), ("gfx9", 9), ("volcanic-islands", 8), ("sea-islands", 7)];
        let found = later.iter().find(|(feature, _)| subtarget.has_feature(feature));
        Self { subtarget, generation: found.map_or(6, |&(_, generation)| generation) }
    }

    fn has(&self, feature: &str) -> bool {
        self.subtarget.has_feature(feature)
    }

    fn info(&self, key: &str) -> Option<&'a str> {
        let found = self.subtarget.facts().machine_info.iter().find(|(name, _)| name == key);
        found.map(|(_, value)| value.as_str())
    }

    /// An attribute of the form `N` or `N,M`.
    fn pair(&self, key: &str) -> Option<(u32, Option<u32>)> {
        let mut numbers = self.subtarget.facts().attribute(key)?.split(',').map(|n| n.trim().parse().ok());
        Some((numbers.next()??, numbers.next().flatten()))
    }

    fn convention(&self) -> &str {
        &self.subtarget.facts().calling_convention
    }

    fn is_entry(&self) -> bool {
        self.convention().starts_with("amdgpu_") && !self.convention().starts_with("amdgpu_gfx")
    }

    fn is_wave32(&self) -> bool {
        self.has("wavefrontsize32") || (self.generation >= 10 && !self.has("wavefrontsize64"))
    }

    fn base_pointer(&self) -> Option<&'static str> {
        let facts = self.subtarget.facts();
        let realigns =
            facts.frame.max_align > self.subtarget.stack_align().into() || facts.attribute("stackrealign").is_some();
        (!self.is_entry() && realigns).then_some("sgpr34")
    }

    fn most_waves(&self) -> u32 {
        match self.generation {
            _ if self.has("gfx90a-insts") => 8,
            ..10 => 10,
            _ if self.has("gfx10-3-insts") => 16,
            _ => 20,
        }
    }

    /// The fewest and most waves that are to share an execution unit, and so its registers.
    fn waves(&self) -> (u32, u32) {
        let wave_size = if self.is_wave32() { 32 } else { 64 };
        let shaders = ["amdgpu_vs", "amdgpu_ls", "amdgpu_hs", "amdgpu_es", "amdgpu_gs", "amdgpu_ps"];
        let work_group = match self.pair("amdgpu-flat-work-group-size") {
            Some((least, Some(most))) if 1 <= least && least <= most && most <= 1024 => most,
            _ if shaders.contains(&self.convention()) => wave_size,
            _ => 1024,
        };
        let units = if self.generation >= 10 && self.has("cumode") && !self.has("gfx1250-insts") { 2 } else { 4 };
        let default = (work_group.div_ceil(wave_size).div_ceil(units), self.most_waves());
        let asked = self.pair("amdgpu-waves-per-eu").map(|(least, most)| (least, most.unwrap_or(default.1)));
        asked.filter(|&(least, most)| default.0 <= least && least <= most && most <= default.1).unwrap_or(default)
    }

    fn scalar_budget(&self) -> u32 {
        let (least, most) = self.waves();
        let facts = self.subtarget.facts();
        let trap = if self.has("trap-handler") && facts.triple.contains("amdhsa") { 16 } else { 0 };
        let share = |waves: u32| match self.generation {
            10.. => 108,
            8.. => ((800 / waves - trap) / 16 * 16).min(112),
            _ => ((512 / waves - trap) / 8 * 8).min(104),
        };
        let floor = if self.generation >= 10 || most == self.most_waves() { 0 } else { share(most + 1) + 1 };
        let special = self.special_scalars();
        let budget = match self.pair("amdgpu-num-sgpr") {
            _ if self.has("sgpr-init-bug") => 96,
            Some((asked, _)) if asked > special && (floor..=share(least)).contains(&asked) => asked,
            _ => share(least),
        };
        let addressable = if (8..10).contains(&self.generation) { 102 } else { 106 };
        (budget - special).min(addressable).min(share(least))
    }

    /// How much of the scalar budget goes to VCC, the flat scratch pointer and the XNACK mask.
    fn special_scalars(&self) -> u32 {
        let facts = self.subtarget.facts();
        let by_abi = facts.triple.contains("amdhsa") && facts.attribute("amdgpu-no-flat-scratch-init").is_none();
        let has_flat_scratch =
            self.has("architected-flat-scratch") || (self.is_entry() && (by_abi || self.has("enable-flat-scratch")));
        let features = facts.attribute("target-features").unwrap_or(&facts.features);
        match self.generation {
            10.. => 2,
            8.. if has_flat_scratch => 6,
            7 if has_flat_scratch => 4,
            _ if self.has("xnack-support") && !features.contains("-xnack") => 4,
            _ => 2,
        }
    }

    /// How many VGPRs and how many AGPRs the function may use.
    fn vector_budget(&self) -> (u32, u32) {
        let is_unified = self.has("gfx90a-insts");
        let width = if self.is_wave32() { 2 } else { 1 };
        let (total, granule) = match self.generation {
            _ if is_unified => (512, 8),
            ..10 => (256, 4),
            _ if self.has("allocate1_5xvgprs") => (768 * width, 12 * width),
            _ if self.has("gfx10-3-insts") => (512 * width, 8 * width),
            _ => (512 * width, 4 * width),
        };
        let addressable = match () {
            () if self.has("1024-addressable-vgprs") => 512 * width,
            () if is_unified => 512,
            () => 256,
        };
        let share = |waves: u32| (total / waves / granule * granule).min(addressable);
        let (least, most) = self.waves();
        let mut budget = share(least);
        if let Some((asked @ 1.., _)) = self.pair("amdgpu-num-vgpr") {
            let floor = match share(most) == share(self.most_waves()) {
                true => 0,
                false => share(most + 1).min(share(most) - granule) + 1,
            };
            budget = asked.saturating_mul(if is_unified { 2 } else { 1 }).max(floor).min(budget);
        }
        if !is_unified {
            // Copies between AGPRs go through a VGPR, which is the last unless the function names one.
            let takes_last = self.info("vgprForAGPRCopy").is_none_or(|name| !name.contains("vgpr"));
            return if self.has("mai-insts") { (budget - u32::from(takes_last), budget) } else { (budget, 0) };
        }
        let (least, most) = match self.pair("amdgpu-agpr-alloc") {
            Some((least, most)) => (least.min(256).next_multiple_of(4), most.unwrap_or(u32::MAX)),
            None => (budget / 2, budget / 2),
        };
        let most = most.max(least).min(budget);
        let vgprs = (budget - least.min(most)).min(256);
        (vgprs, (budget - vgprs).min(256).min(most))
    }
}
