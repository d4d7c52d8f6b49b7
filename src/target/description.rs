//! A target's description as it is stored.
//!
//! The describer writes JSON. An import keeps that, compressed, because it has to stay readable
//! in later releases. The built-in descriptions are remade with the code, so they are kept in a
//! binary form that decodes much faster.

use std::sync::OnceLock;

use cranelift_entity::EntityRef;
use serde::{Deserialize, Serialize};

use super::classes::StoredClasses;
use super::opcodes::StoredOpcodes;
use super::processors::Processors;
use super::registers::StoredRegisters;
use super::variations::Variations;
use super::{Opcode, PhysReg, RegClass, SubReg, Tables, Target, TargetError};

/// The latest format of the JSON, as the describer writes it.
const FORMAT: u32 = 1;
/// Several times the JSON of the largest target.
const MAX_BYTES: usize = 1 << 29;

/// What can be read of a description of any format.
#[derive(Deserialize)]
pub(super) struct Heading {
    format: u32,
    pub triple: String,
    pub llvm_version: String,
}

#[derive(Serialize, Deserialize)]
pub(super) struct Description {
    format: u32,
    triple: String,
    llvm_version: String,
    registers: StoredRegisters,
    classes: StoredClasses,
    opcodes: StoredOpcodes,
    processors: Processors,
    variations: Variations,
}

impl Description {
    pub fn from_json(json: &[u8]) -> Result<Self, TargetError> {
        let parsed = serde_json::from_slice::<Self>(json);
        let format = match &parsed {
            Ok(description) => description.format,
            Err(_) => Heading::from_json(json)?.format,
        };
        if format > FORMAT {
            return Err(TargetError::LaterFormat(format));
        }
        let description = parsed.map_err(TargetError::damaged)?;
        description.check()?;
        Ok(description)
    }

    pub fn from_built_in(packed: &[u8]) -> Result<Self, TargetError> {
        postcard::from_bytes(&decompress(packed)?).map_err(TargetError::damaged)
    }

    pub fn to_built_in(&self) -> Result<Vec<u8>, TargetError> {
        compress(&postcard::to_stdvec(self).map_err(TargetError::damaged)?, 19)
    }

    /// Makes sure that every number names something, so that no later lookup can fail.
    fn check(&self) -> Result<(), TargetError> {
        let counts = Counts {
            regs: self.registers.count(),
            sub_regs: self.registers.sub_reg_count(),
            masks: self.registers.mask_count(),
            classes: self.classes.count(),
            opcodes: self.opcodes.count(),
            modes: self.opcodes.mode_count(),
        };
        let fits_ids = [counts.regs, counts.sub_regs, counts.classes].iter().all(|count| (1..1 << 16).contains(count));
        let parts = [
            ("registers", fits_ids && self.registers.is_consistent(&counts)),
            ("classes", self.classes.is_consistent(&counts)),
            ("opcodes", self.opcodes.is_consistent(&counts)),
            ("processors", self.processors.is_consistent()),
            ("variations", self.variations.is_consistent(&counts)),
        ];
        match parts.iter().find(|(_, consistent)| !consistent) {
            Some((part, _)) => Err(TargetError::damaged(format!("its {part} refer to things that it lacks"))),
            None => Ok(()),
        }
    }

    pub fn load(self, imported: Option<Vec<u8>>) -> &'static Target {
        let tables = Tables {
            triple: self.triple,
            llvm_version: self.llvm_version,
            registers: self.registers.load(),
            classes: self.classes.load(),
            modes: (0..self.opcodes.mode_count()).map(|_| OnceLock::new()).collect(),
            opcodes: self.opcodes.load(),
            processors: self.processors,
            variations: self.variations,
            imported,
        };
        Box::leak(Box::new(tables)).target(0)
    }
}

impl Heading {
    pub fn from_json(json: &[u8]) -> Result<Self, TargetError> {
        serde_json::from_slice(json).map_err(TargetError::damaged)
    }

    pub fn from_built_in(packed: &[u8]) -> Result<Self, TargetError> {
        postcard::from_bytes(&decompress(packed)?).map_err(TargetError::damaged)
    }
}

pub(super) fn compress(bytes: &[u8], level: i32) -> Result<Vec<u8>, TargetError> {
    let mut compressor = zstd::bulk::Compressor::new(level).map_err(TargetError::damaged)?;
    compressor.include_checksum(true).map_err(TargetError::damaged)?;
    compressor.compress(bytes).map_err(TargetError::damaged)
}

pub(super) fn decompress(packed: &[u8]) -> Result<Vec<u8>, TargetError> {
    let size = zstd::zstd_safe::get_frame_content_size(packed).ok().flatten();
    let capacity = size.map_or(MAX_BYTES, |size| size.min(MAX_BYTES as u64) as usize);
    zstd::bulk::decompress(packed, capacity).map_err(TargetError::damaged)
}

/// How many of each thing a description has.
pub(super) struct Counts {
    pub regs: usize,
    pub sub_regs: usize,
    pub masks: usize,
    pub classes: usize,
    pub opcodes: usize,
    pub modes: usize,
}

impl Counts {
    pub fn has_reg(&self, reg: PhysReg) -> bool {
        reg.index() < self.regs
    }

    pub fn has_sub_reg(&self, index: SubReg) -> bool {
        index.index() < self.sub_regs
    }

    pub fn has_class(&self, class: RegClass) -> bool {
        class.index() < self.classes
    }

    pub fn has_opcode(&self, opcode: Opcode) -> bool {
        opcode.index() < self.opcodes
    }
}

pub(super) fn name_count(joined: &str) -> usize {
    joined.split(' ').count()
}
