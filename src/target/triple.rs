//! What a target triple says.

/// The one name for all spellings of the triple's architecture.
pub(super) fn architecture(triple: &str) -> &str {
    let written = written_architecture(triple);
    let starts = |prefixes: &[&str]| prefixes.iter().any(|prefix| written.starts_with(prefix));
    match written {
        "x86_64" | "x86_64h" | "amd64" => "x86_64",
        "i386" | "i486" | "i586" | "i686" | "x86" => "i386",
        "systemz" => "s390x",
        _ if starts(&["aarch64", "arm64"]) => "aarch64",
        _ if starts(&["arm", "thumb"]) => "arm",
        _ if starts(&["powerpc64", "ppc64"]) => "powerpc64",
        _ => written,
    }
}

fn written_architecture(triple: &str) -> &str {
    triple.split('-').next().unwrap_or_default()
}

/// The family of operating systems, by the describer's name for it.
pub(super) fn system(triple: &str) -> &'static str {
    const FAMILIES: [(&str, &[&str]); 9] = [
        ("x32", &["gnux32", "muslx32"]),
        ("android", &["android", "ohos"]),
        ("linux", &["linux"]),
        ("darwin", &["darwin", "macos", "ios", "tvos", "watchos", "xros", "driverkit"]),
        ("windows", &["windows", "win32", "mingw", "cygwin", "uefi"]),
        ("fuchsia", &["fuchsia"]),
        ("aix", &["aix"]),
        ("zos", &["zos"]),
        ("amdpal", &["amdpal"]),
    ];
    let is_named = |name: &&str| triple.split('-').skip(1).any(|part| part.starts_with(name));
    let family = FAMILIES.iter().find(|(_, names)| names.iter().any(is_named));
    family.map_or("other", |(family, _)| family)
}

/// Whether the triple itself turns a feature on, as `thumbv7em` does `thumb-mode` and `armv7e-m`.
pub(super) fn implies_feature(triple: &str, feature: &str) -> bool {
    if architecture(triple) != "arm" {
        return false;
    }
    let written = written_architecture(triple);
    let version = written.find('v').map_or("", |at| written[at..].trim_end_matches("eb"));
    match feature.strip_prefix("arm") {
        Some(own) if own.starts_with('v') => {
            let own = own.replace('-', "");
            own == version || own.strip_suffix('a') == Some(version)
        }
        _ => feature == "thumb-mode" && (written.starts_with("thumb") || version.contains('m')),
    }
}
