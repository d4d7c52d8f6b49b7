//! Finds the description of a triple: a session's own, else an imported one, else a built-in one.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, MutexGuard};
use std::{env, fs};

use super::description::{Description, Heading, decompress};
use super::{Target, TargetError, triple};

macro_rules! built_in {
    ($($name:literal $triple:literal)*) => {
        &[$(($triple, include_bytes!(concat!("descriptions/", $name, ".zst")))),*]
    };
}

/// Each description, with the triple that it is made from.
pub(super) const BUILT_IN: &[(&str, &[u8])] = built_in! {
    "aarch64" "aarch64-unknown-linux-gnu"
    "amdgcn" "amdgcn-amd-amdhsa"
    "arm" "arm-unknown-linux-gnueabi"
    "avr" "avr-unknown-unknown"
    "hexagon" "hexagon-unknown-linux-musl"
    "i386" "i386-unknown-linux-gnu"
    "powerpc64" "powerpc64le-unknown-linux-gnu"
    "riscv32" "riscv32-unknown-linux-gnu"
    "riscv64" "riscv64-unknown-linux-gnu"
    "x86_64" "x86_64-unknown-linux-gnu"
};

const IMPORT_SUFFIX: &str = ".json.zst";

/// One description that regscope can use.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Listing {
    pub name: String,
    /// The triple that was described. The others of its architecture are served too.
    pub triple: String,
    pub llvm_version: String,
    /// The file of an imported description.
    pub path: Option<PathBuf>,
}

impl Listing {
    pub(super) fn new(heading: Heading, path: Option<PathBuf>) -> Self {
        let name = triple::architecture(&heading.triple).into();
        Self { name, triple: heading.triple, llvm_version: heading.llvm_version, path }
    }
}

fn in_use() -> MutexGuard<'static, BTreeMap<String, &'static Target>> {
    static IN_USE: Mutex<BTreeMap<String, &'static Target>> = Mutex::new(BTreeMap::new());
    IN_USE.lock().expect("nothing panics under this lock")
}

impl Target {
    /// The description that serves a triple.
    pub fn for_triple(triple: &str) -> Result<&'static Target, TargetError> {
        let name = checked_architecture(triple)?;
        let mut in_use = in_use();
        if let Some(target) = in_use.get(name) {
            return Ok(target);
        }
        let imported = import_folder().ok().map(|folder| import_path(&folder, name));
        let target = match imported.filter(|path| path.exists()) {
            Some(path) => Self::from_file(&path)?,
            None => {
                let found = BUILT_IN.iter().find(|(own, _)| triple::architecture(own) == name);
                let (_, packed) = found.ok_or_else(|| TargetError::UnknownTriple(triple.into()))?;
                Description::from_built_in(packed)?.load(None)
            }
        };
        in_use.insert(name.into(), target);
        Ok(target)
    }

    /// Reads a file that [`import`](super::import()) wrote.
    pub fn from_file(path: &Path) -> Result<&'static Target, TargetError> {
        let packed = fs::read(path).map_err(|cause| TargetError::file(path, cause))?;
        Self::from_imported(packed).map_err(|cause| TargetError::file(path, cause))
    }

    fn from_imported(packed: Vec<u8>) -> Result<&'static Target, TargetError> {
        Ok(Description::from_json(&decompress(&packed)?)?.load(Some(packed)))
    }

    /// An imported description as one line of text, for [`register`] to read on another machine.
    pub fn exported(&self) -> Option<String> {
        Some(self.tables.imported.as_ref()?.iter().map(|byte| format!("{byte:02x}")).collect())
    }
}

/// Makes an [exported](Target::exported) description serve its architecture in this process.
pub fn register(exported: &str) -> Result<&'static Target, TargetError> {
    let byte = |digits| u8::from_str_radix(str::from_utf8(digits).ok()?, 16).ok();
    let packed: Option<_> = exported.as_bytes().chunks(2).map(byte).collect();
    let target = Target::from_imported(packed.ok_or_else(|| TargetError::damaged("it is not hexadecimal"))?)?;
    in_use().insert(target.name().into(), target);
    Ok(target)
}

/// Where imported descriptions are kept.
pub fn import_folder() -> Result<PathBuf, TargetError> {
    let chosen = env::var_os("REGSCOPE_TARGETS").map(PathBuf::from);
    chosen.or_else(|| Some(dirs::data_dir()?.join("regscope/targets"))).ok_or(TargetError::NoFolder)
}

pub(super) fn import_path(folder: &Path, name: &str) -> PathBuf {
    folder.join(format!("{name}{IMPORT_SUFFIX}"))
}

/// The architecture becomes a file name, so it must be a plain word.
pub(super) fn checked_architecture(triple: &str) -> Result<&str, TargetError> {
    let name = triple::architecture(triple);
    let is_plain = name.starts_with(|c: char| c.is_ascii_alphabetic())
        && name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_' || c == '.');
    is_plain.then_some(name).ok_or_else(|| TargetError::BadTriple(triple.into()))
}

/// The description that serves each architecture, by name.
pub fn list() -> Result<Vec<Listing>, TargetError> {
    let mut listings = Vec::new();
    let entries = import_folder().ok().and_then(|folder| fs::read_dir(folder).ok());
    for path in entries.into_iter().flatten().flatten().map(|entry| entry.path()) {
        if path.to_string_lossy().ends_with(IMPORT_SUFFIX) {
            let packed = fs::read(&path).map_err(|cause| TargetError::file(&path, cause))?;
            let heading = decompress(&packed).and_then(|json| Heading::from_json(&json));
            let heading = heading.map_err(|cause| TargetError::file(&path, cause))?;
            listings.push(Listing::new(heading, Some(path)));
        }
    }
    for (_, packed) in BUILT_IN {
        listings.push(Listing::new(Heading::from_built_in(packed)?, None));
    }
    listings.sort_by(|a, b| a.name.cmp(&b.name));
    listings.dedup_by(|later, earlier| later.name == earlier.name);
    Ok(listings)
}
