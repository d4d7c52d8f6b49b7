// The situations that a function can be in: its features, platform, attributes and frame.
#pragma once

#include "answers.h"
#include <set>

// One respect in which functions differ. Value 0 is the plain case. regscope's `conditions.rs`
// reads the same names from a function.
struct Axis {
  std::string Name;
  std::vector<std::string> Values;
  // Whether each value is a threshold that includes those before it.
  bool IsLadder = false;
  std::function<void(Function &, unsigned, const std::string &)> OnFunction;
  std::function<void(MachineFunction &, uint64_t)> OnFrame;
};

// These come first, and are the ones that need a subtarget of their own.
enum { CpuAxis, SystemAxis, AbiAxis, FirstFunctionAxis };

struct Situation {
  FeatureBitset Features;
  std::vector<unsigned> Choices;

  bool operator<(const Situation &Other) const {
    return std::tie(Features, Choices) < std::tie(Other.Features, Other.Choices);
  }
};

inline const std::pair<const char *, const char *> Systems[] = {
    {"linux", "unknown-linux-gnu"},     {"other", "unknown-unknown"},
    {"darwin", "apple-macosx"},         {"windows", "pc-windows-msvc"},
    {"android", "unknown-linux-android"}, {"fuchsia", "unknown-fuchsia"},
    {"aix", "ibm-aix"},                 {"zos", "ibm-zos"},
    {"amdpal", "amd-amdpal"},           {"x32", "unknown-linux-gnux32"}};

inline std::vector<std::string> abiNames(const Triple &T) {
  if (T.isRISCV64() || T.isLoongArch64())
    return {"", "lp64", "lp64f", "lp64d", T.isRISCV() ? "lp64e" : "lp64s"};
  if (T.isRISCV32() || T.isLoongArch32())
    return {"", "ilp32", "ilp32f", "ilp32d", T.isRISCV() ? "ilp32e" : "ilp32s"};
  if (T.isPPC64())
    return {"", "elfv1", "elfv2"};
  if (T.isARM())
    return {"", "aapcs", "apcs-gnu"};
  return {""};
}

// IR's spelling of each calling convention, by number.
inline std::vector<std::string> conventionNames(Machine &M) {
  std::vector<std::string> Names{""};
  Function *F = M.newFunction();
  for (unsigned Number = 1; Number < 128; ++Number) {
    F->setCallingConv(Number);
    std::string Text;
    raw_string_ostream Stream(Text);
    F->print(Stream);
    Names.push_back(StringRef(Text).split("declare ").second.split(" void").first.str());
  }
  return Names;
}

inline void addAttributeAxes(std::vector<Axis> &Axes) {
  auto Add = [&](std::string Key, std::vector<std::string> Values) {
    Values.insert(Values.begin(), "");
    Axes.push_back({"attribute " + Key, Values, false, [Key](Function &F, unsigned, auto &Value) {
                      Attribute::AttrKind Kind = Attribute::getAttrKindFromName(Key);
                      if (Kind == Attribute::SwiftError)
                        F.addParamAttr(0, Kind);
                      else if (Kind == Attribute::StackAlignment)
                        F.addFnAttr(Attribute::getWithStackAlignment(F.getContext(), Align(4)));
                      else if (Kind != Attribute::None)
                        F.addFnAttr(Kind);
                      else
                        F.addFnAttr(Key, Value == "yes" ? "" : Value);
                    }});
  };
  Add("frame-pointer", {"all", "non-leaf", "non-leaf-no-reserve", "reserved"});
  Add("interrupt", {"yes", "FIQ"});
  Add("use-soft-float", {"true"});
  for (const char *Key :
       {"minsize", "optsize", "naked", "alignstack", "stackrealign", "no-realign-stack", "swifterror",
        "signal", "save-fp", "backchain", "no_caller_saved_registers", "no_callee_saved_registers",
        "speculative_load_hardening", "aarch64_pstate_sm_enabled"})
    Add(Key, {"yes"});
}

inline void addFrameAxes(std::vector<Axis> &Axes) {
  auto Ladder = [&](const char *Name, std::vector<std::string> Steps, auto Apply) {
    Steps.insert(Steps.begin(), "");
    Axes.push_back({Name, Steps, true, nullptr, [=](MachineFunction &MF, uint64_t Amount) {
                      Apply(MF, MF.getFrameInfo(), Amount);
                    }});
  };
#define FLAG(Name, Action)                                                                         \
  Ladder(Name, {"1"}, [](MachineFunction &MF, MachineFrameInfo &Frame, uint64_t) { Action; })
#define AMOUNT(Name, Action, ...)                                                                  \
  Ladder(Name, {__VA_ARGS__}, [](MachineFunction &, MachineFrameInfo &Frame, uint64_t N) { Action; })
  AMOUNT("max-align", Frame.ensureMaxAlignment(Align(N)), "8", "16", "32", "64", "256");
  AMOUNT("call-frame-size", Frame.setMaxCallFrameSize(N), "1", "256", "510", "2047");
  AMOUNT("local-frame-size", Frame.setLocalFrameSize(N), "128", "256");
  FLAG("call-frame-unknown", Frame.setMaxCallFrameSize(~uint64_t(0)));
  FLAG("dynamic-allocas", Frame.CreateVariableSizedObject(Align(1), nullptr));
  FLAG("stack-objects", Frame.CreateStackObject(4, Align(1), false));
  FLAG("frame-address-taken", Frame.setFrameAddressIsTaken(true));
  FLAG("calls", Frame.setHasCalls(true));
  FLAG("adjusts-stack", Frame.setAdjustsStack(true));
  FLAG("stack-map", Frame.setHasStackMap(true));
  FLAG("patch-point", Frame.setHasPatchPoint(true));
  FLAG("opaque-sp-adjustment", Frame.setHasOpaqueSPAdjustment(true));
  FLAG("funclets", MF.setHasEHFunclets(true));
  FLAG("eh-return", MF.setCallsEHReturn(true));
  FLAG("unwind-init", MF.setCallsUnwindInit(true));
}

// Puts scratch functions into situations.
class Laboratory {
  std::string BaseTriple;
  std::map<std::pair<unsigned, unsigned>, Machine *> Machines;
  std::set<Situation> Subtargets;

  // A machine keeps every subtarget that it ever made, and those of some targets are huge.
  void limitMemory(const Situation &S) {
    Situation Subtarget = S;
    Subtarget.Choices.resize(FirstFunctionAxis);
    if (!Subtargets.insert(Subtarget).second || Subtargets.size() < 32)
      return;
    for (auto [Key, M] : Machines)
      if (M)
        survives([M = M] { delete M; });
    Machines.clear();
    Subtargets = {Subtarget};
  }

  Machine *machine(const Situation &S) {
    limitMemory(S);
    unsigned System = S.Choices[SystemAxis], Abi = S.Choices[AbiAxis];
    auto [At, IsNew] = Machines.try_emplace({System, Abi}, nullptr);
    Machine *&Found = At->second;
    if (IsNew) {
      std::string Arch = StringRef(BaseTriple).split('-').first.str();
      std::string Text = System ? Arch + "-" + Systems[System - 1].second : BaseTriple;
      survives([&] { Found = new Machine(Text, Axes[AbiAxis].Values[Abi]); });
    }
    return Found;
  }

  std::string featureString(const Situation &S) const {
    const FeatureBitset &Own = CpuFeatures[S.Choices[CpuAxis]];
    std::vector<std::string> Changes;
    for (bool On : {false, true})
      for (const SubtargetFeatureKV &F : Features)
        if (S.Features[F.Value] == On && Own[F.Value] != On)
          Changes.push_back((On ? "+" : "-") + std::string(F.Key));
    return join(Changes, ",");
  }

  Function *function(Machine &M, const Situation &S) {
    Function *F = M.newFunction();
    if (unsigned Cpu = S.Choices[CpuAxis])
      F->addFnAttr("target-cpu", Axes[CpuAxis].Values[Cpu]);
    F->addFnAttr("target-features", featureString(S));
    // AMDGPU then has its whole register budget, which regscope cuts down by itself.
    F->addFnAttr("amdgpu-flat-work-group-size", "1,1");
    for (auto [A, Choice] : zip(Axes, S.Choices))
      if (Choice && A.OnFunction)
        A.OnFunction(*F, Choice, A.Values[Choice]);
    return F;
  }

public:
  std::vector<Axis> Axes;
  ArrayRef<SubtargetFeatureKV> Features;
  std::vector<FeatureBitset> CpuFeatures;
  std::vector<const SubtargetSubTypeKV *> Cpus{nullptr};
  Situation Plain;
  Questioner Questions;

  Laboratory(const std::string &TripleText, Machine &Base) : BaseTriple(TripleText) {
    const TargetSubtargetInfo &Default = *Base.TM->getSubtargetImpl(*Base.newFunction());
    Features = Default.getAllProcessorFeatures();
    Axes = {{"cpu", {""}},
            {"system", {""}},
            {"abi", abiNames(Triple(TripleText))},
            {"convention", conventionNames(Base), false,
             [](Function &F, unsigned Number, auto &) { F.setCallingConv(Number); }}};
    for (auto [Name, Suffix] : Systems)
      Axes[SystemAxis].Values.push_back(Name);
    addAttributeAxes(Axes);
    addFrameAxes(Axes);
    Plain = {Default.getFeatureBits(), std::vector<unsigned>(Axes.size())};
    CpuFeatures.push_back(Plain.Features);
    for (const SubtargetSubTypeKV &Cpu : Default.getAllProcessorDescriptions())
      survives([&] {
        Machine Own(TripleText, "");
        Function *F = Own.newFunction();
        F->addFnAttr("target-cpu", Cpu.Key);
        CpuFeatures.push_back(Own.TM->getSubtargetImpl(*F)->getFeatureBits());
        Axes[CpuAxis].Values.push_back(Cpu.Key);
        Cpus.push_back(&Cpu);
      });
  }

  FeatureBitset implied(FeatureBitset Set) const {
    for (FeatureBitset Before; Before != Set;) {
      Before = Set;
      for (const SubtargetFeatureKV &F : Features)
        if (Set[F.Value])
          Set |= F.Implies.getAsBitset();
    }
    return Set;
  }

  // Turns a feature on with all that it implies, or off with all that imply it.
  Situation toggled(Situation S, unsigned Feature) const {
    if (!S.Features[Feature]) {
      S.Features |= implied({Feature});
      return S;
    }
    FeatureBitset Gone{Feature};
    for (FeatureBitset Before; Before != Gone;) {
      Before = Gone;
      for (const SubtargetFeatureKV &F : Features)
        if ((F.Implies.getAsBitset() & Gone).any())
          Gone.set(F.Value);
    }
    S.Features &= ~Gone;
    return S;
  }

  size_t axis(StringRef Name) const {
    return find_if(Axes, [&](const Axis &A) { return A.Name == Name; }) - Axes.begin();
  }

  // Nothing, if the situation cannot arise or the target refuses it.
  std::optional<Answers> ask(const Situation &S) {
    Machine *M = machine(S);
    if (!M || (S.Choices[axis("call-frame-size")] && S.Choices[axis("call-frame-unknown")]))
      return {};
    Function *F = function(*M, S);
    std::optional<Answers> Result;
    survives([&] {
      MachineFunction &MF = M->Functions->getOrCreateMachineFunction(*F);
      MF.push_back(MF.CreateMachineBasicBlock());
      MF.getFrameInfo().setMaxCallFrameSize(0);
      for (auto [A, Choice] : zip(Axes, S.Choices))
        if (Choice && A.OnFrame)
          A.OnFrame(MF, std::stoull(A.Values[Choice]));
      Result = Questions.ask(MF);
    });
    survives([&] { M->Functions->deleteMachineFunctionFor(*F); });
    return Result;
  }
};
