// Asks LLVM about one target and writes the answers as JSON, in the shape of regscope's
// `Description`.
//
// Usage: describer TRIPLE OPCODE...
// The opcodes are those whose numbers regscope fixes, in order.

#include "learner.h"
#include "opcodes.h"
#include "registers.h"
#include "llvm/Support/TargetSelect.h"

static Array featureNumbers(const FeatureBitset &Set) {
  Array Numbers;
  for (unsigned F = 0; F < Set.size(); ++F)
    if (Set[F])
      Numbers.push_back(F);
  return Numbers;
}

static Object describeProcessors(const Laboratory &Lab) {
  unsigned Count = 0;
  for (const SubtargetFeatureKV &F : Lab.Features)
    Count = std::max(Count, F.Value + 1);
  std::vector<Json> Features(Count, Object{{"name", ""}, {"implies", Array()}});
  for (const SubtargetFeatureKV &F : Lab.Features)
    Features[F.Value] = Object{{"name", F.Key}, {"implies", featureNumbers(Lab.implied({F.Value}))}};
  FeatureBitset AnyTuning;
  for (const SubtargetSubTypeKV *Cpu : drop_begin(Lab.Cpus))
    AnyTuning |= Cpu->TuneImplies.getAsBitset();
  Array Cpus;
  for (auto [Cpu, Set] : zip(Lab.Cpus, Lab.CpuFeatures)) {
    FeatureBitset Own = Cpu ? Lab.implied(Cpu->Implies.getAsBitset()) : FeatureBitset();
    FeatureBitset Tuning = Cpu ? Lab.implied(Cpu->TuneImplies.getAsBitset()) : FeatureBitset();
    Cpus.push_back(Object{{"name", Cpu ? Cpu->Key : ""},
                          {"features", featureNumbers(Set & (Own | ~AnyTuning))},
                          {"default_tuning", featureNumbers(Set & AnyTuning & ~Own)},
                          {"tuning", featureNumbers(Tuning)}});
  }
  return Object{{"features", Array(Features)}, {"cpus", std::move(Cpus)}};
}

int main(int Count, char **Arguments) {
  if (Count < 3) {
    errs() << "usage: describer TRIPLE OPCODE...\n";
    return 2;
  }
  InitializeAllTargetInfos();
  InitializeAllTargets();
  InitializeAllTargetMCs();
  std::string TripleText = Triple::normalize(Arguments[1]);
  Machine &Base = *new Machine(TripleText, "");
  if (!Base.TM) {
    errs() << "this LLVM has no back end for `" << Arguments[1] << "`\n";
    return 2;
  }
  catchCrashes();
  MachineFunction &MF = Base.Functions->getOrCreateMachineFunction(*Base.newFunction());
  MF.push_back(MF.CreateMachineBasicBlock());
  MF.getRegInfo().freezeReservedRegs();
  const TargetRegisterInfo &TRI = *MF.getSubtarget().getRegisterInfo();
  Object Description{{"format", 1},
                     {"triple", TripleText},
                     {"llvm_version", LLVM_VERSION_STRING},
                     {"registers", describeRegisters(TRI)},
                     {"classes", describeClasses(TRI)}};
  std::vector<std::string> OpcodeNames =
      numberOpcodes(*MF.getSubtarget().getInstrInfo(), {Arguments + 2, Arguments + Count});

  Laboratory Lab(TripleText, Base);
  Learner Student(Lab, TRI.getNumRegs());
  Student.explore();
  Object Variations{{"conventions", Array(Lab.Axes[FirstFunctionAxis].Values)}};
  Student.write(Variations);
  Lab.Questions.writePools(Variations);
  Description["opcodes"] = describeOpcodes(MF, OpcodeNames, Lab.Questions.Modes);
  Description["processors"] = describeProcessors(Lab);
  Description["variations"] = std::move(Variations);
  outs() << Json(std::move(Description)) << "\n";
  outs().flush();
  // Objects that a crash left half built must not be destroyed.
  _Exit(0);
}
