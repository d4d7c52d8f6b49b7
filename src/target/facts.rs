//! What must be known of a function to tell which registers it may use.

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct FunctionFacts {
    pub triple: String,
    /// Empty for the default. A `target-cpu` attribute overrides it.
    pub cpu: String,
    /// Such as `+avx2,-sse4a`. A `target-features` attribute overrides it.
    pub features: String,
    /// The module's `target-abi` flag or llc's `-target-abi`; empty for the default.
    pub abi: String,
    /// As IR spells it, such as `fastcc` or `cc 10`; empty for C.
    pub calling_convention: String,
    /// The function's IR attributes, without quotes. One like `minsize` has an empty value.
    /// `swifterror` on a parameter counts as one.
    pub attributes: Vec<(String, String)>,
    pub is_variadic: bool,
    pub frame: FrameFacts,
    /// The keys of `machineFunctionInfo`, with their values as written.
    pub machine_info: Vec<(String, String)>,
    /// The names under `calleeSavedRegisters`, with or without `$`.
    pub callee_saved: Option<Vec<String>>,
}

/// From `frameInfo`, the stack objects and the function's own keys.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct FrameFacts {
    /// Some stack object is `variable-sized`.
    pub has_dynamic_allocas: bool,
    /// In bytes: `maxAlignment`, or the largest alignment of a stack object if that is more.
    pub max_align: u64,
    pub frame_address_taken: bool,
    pub has_calls: bool,
    pub adjusts_stack: bool,
    pub has_stack_objects: bool,
    pub has_stack_map: bool,
    pub has_patch_point: bool,
    pub has_opaque_sp_adjustment: bool,
    pub has_funclets: bool,
    pub calls_eh_return: bool,
    pub calls_unwind_init: bool,
    /// `maxCallFrameSize`, unless it is absent or 4294967295, which mean not computed.
    pub max_call_frame_size: Option<u64>,
    pub local_frame_size: u64,
}

impl FunctionFacts {
    /// The CPU that the function is compiled for; empty for the default.
    pub fn effective_cpu(&self) -> &str {
        self.attribute("target-cpu").unwrap_or(&self.cpu)
    }

    pub fn attribute(&self, key: &str) -> Option<&str> {
        let found = self.attributes.iter().find(|(name, _)| name == key);
        found.map(|(_, value)| value.as_str())
    }
}
