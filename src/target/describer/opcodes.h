// Opcodes: their descriptors, and how the target treats a sample instruction of each.
#pragma once

#include "modes.h"

#ifdef WITH_X86_FOLD_TABLES
#include "llvm/Support/X86FoldTablesUtils.h"

// LLVM installs the library that defines these, but not the header.
namespace llvm {
struct X86FoldTableEntry {
  unsigned KeyOp, DstOp;
  uint16_t Flags;
};
const X86FoldTableEntry *lookupTwoAddrFoldTable(unsigned RegOp);
const X86FoldTableEntry *lookupFoldTable(unsigned RegOp, unsigned OpNum);
const X86FoldTableEntry *lookupUnfoldTable(unsigned MemOp);
const X86FoldTableEntry *lookupBroadcastFoldTable(unsigned RegOp, unsigned OpNum);
bool matchBroadcastSize(const X86FoldTableEntry &Entry, unsigned Bits);
} // namespace llvm
#endif

inline Array describeFolds([[maybe_unused]] const MachineFunction &MF) {
  Array Folds;
#ifdef WITH_X86_FOLD_TABLES
  if (!MF.getTarget().getTargetTriple().isX86())
    return Folds;
  for (unsigned Opcode = 0; Opcode < OpcodeNumbers.size(); ++Opcode)
    for (int Operand = -1; Operand <= 4; ++Operand) {
      bool Both = Operand < 0;
      auto *Entry = Both ? lookupTwoAddrFoldTable(Opcode) : lookupFoldTable(Opcode, Operand);
      if (!Entry)
        continue;
      auto *Back = lookupUnfoldTable(Entry->DstOp);
      Folds.push_back(Object{{"register_opcode", OpcodeNumbers[Opcode]},
                             {"operand", Both ? Json(nullptr) : Json(Operand)},
                             {"memory_opcode", OpcodeNumbers[Entry->DstOp]},
                             {"loads", Operand != 0 || (Entry->Flags & TB_FOLDED_LOAD)},
                             {"stores", Both || (Entry->Flags & TB_FOLDED_STORE)},
                             {"min_align", 1 << ((Entry->Flags & TB_ALIGN_MASK) >> TB_ALIGN_SHIFT)},
                             {"reversible", Back && Back->DstOp == Opcode}});
      auto *Broadcast = Both ? nullptr : lookupBroadcastFoldTable(Opcode, Operand);
      for (unsigned Bits : {16, 32, 64})
        if (Broadcast && matchBroadcastSize(*Broadcast, Bits)) {
          Object Fold = *Folds.back().getAsObject();
          Fold["memory_opcode"] = OpcodeNumbers[Broadcast->DstOp];
          Fold["element_bits"] = Bits;
          Fold["reversible"] = false;
          Folds.push_back(std::move(Fold));
        }
    }
#endif
  return Folds;
}

// In the order of regscope's `OpcodeFlags`, whatever order LLVM keeps them in.
inline uint64_t opcodeFlags(const MCInstrDesc &Desc) {
  using namespace MCID;
  uint64_t Flags = 0, Bit = 0;
  for (unsigned F : {PreISelOpcode, Variadic, HasOptionalDef, Pseudo, Meta, Return, EHScopeReturn,
                     Call, Barrier, Terminator, Branch, IndirectBranch, Compare, MoveImm, MoveReg,
                     Bitcast, Select, DelaySlot, FoldableAsLoad, MayLoad, MayStore,
                     MayRaiseFPException, Predicable, NotDuplicable, UnmodeledSideEffects,
                     Commutable, ConvertibleTo3Addr, UsesCustomInserter, HasPostISelHook,
                     Rematerializable, CheapAsAMove, ExtraSrcRegAllocReq, ExtraDefRegAllocReq,
                     RegSequence, ExtractSubreg, InsertSubreg, Convergent, Add, Trap,
                     VariadicOpsAreDefs, Authenticated})
    Flags |= (Desc.getFlags() >> F & 1) << Bit++;
  return Flags;
}

class OpcodeProbe {
  MachineFunction &MF;
  const TargetInstrInfo &TII = *MF.getSubtarget().getInstrInfo();
  MachineBasicBlock &Block = MF.front();
  const MCInstrDesc &Desc;
  int Slot;
  std::vector<Register> Regs;

  // Operands after `SlotAt` make up the rest of a plain address: no registers, and `Scale` first.
  MachineInstr &sample(int64_t Immediate, unsigned SlotAt = ~0u, int64_t Scale = 0) {
    Block.clear();
    MachineInstrBuilder Builder = BuildMI(Block, Block.end(), DebugLoc(), Desc);
    for (unsigned I = 0; I < Regs.size(); ++I) {
      bool InAddress = I > SlotAt && Desc.operands()[I].OperandType == MCOI::OPERAND_MEMORY;
      if (I == SlotAt)
        Builder.addFrameIndex(Slot);
      else if (!Regs[I])
        Builder.addImm(I > SlotAt && I - 1 == SlotAt ? Scale : Immediate);
      else
        Builder.addReg(InAddress ? Register() : Regs[I], getDefRegState(I < Desc.getNumDefs()));
    }
    return *Builder;
  }

  // The opcode after the swap, and whether an immediate changed.
  std::optional<std::pair<unsigned, bool>> swap(unsigned A, unsigned B, int64_t Immediate) {
    std::optional<std::pair<unsigned, bool>> Result;
    survives([&] {
      MachineInstr &MI = sample(Immediate);
      if (!TII.findCommutedOpIndices(MI, A, B) || !TII.commuteInstruction(MI, false, A, B))
        return;
      auto Changed = [&](MachineOperand &MO) { return MO.isImm() && MO.getImm() != Immediate; };
      Result = {MI.getOpcode(),
                MI.getNumExplicitOperands() != Regs.size() || any_of(MI.operands(), Changed)};
    });
    return Result;
  }

  // The pair that the target picks when left to choose comes first.
  Array commutations() {
    Array Found;
    if (!Desc.isCommutable())
      return Found;
    unsigned First = TargetInstrInfo::CommuteAnyOperandIndex, Second = First;
    std::vector<std::pair<unsigned, unsigned>> Pairs;
    survives([&] {
      if (TII.findCommutedOpIndices(sample(0), First, Second) && First < Regs.size() &&
          Second < Regs.size())
        Pairs.push_back({First, Second});
    });
    for (unsigned A = Desc.getNumDefs(); A < Regs.size(); ++A)
      for (unsigned B = A + 1; B < Regs.size(); ++B)
        if (Regs[A] && Regs[B] && (Pairs.empty() || std::minmax(A, B) != std::minmax(First, Second)))
          Pairs.push_back({A, B});
    for (auto [A, B] : Pairs)
      if (auto Swapped = swap(A, B, 0)) {
        auto [Opcode, Changed] = *Swapped;
        Found.push_back(Object{
            {"first", A},
            {"second", B},
            {"opcode", Opcode == Desc.getOpcode() ? Json(nullptr) : Json(OpcodeNumbers[Opcode])},
            {"involves_immediate", Changed || swap(A, B, 1) != Swapped || swap(A, B, 2) != Swapped}});
      }
    return Found;
  }

  Register accessed(const MachineInstr &MI, bool IsStore, unsigned *Bytes = nullptr) {
    Register Reg;
    int Found = -1;
    survives([&] {
#if LLVM_VERSION_MAJOR < 21
      unsigned Size = 0;
#else
      TypeSize Size = TypeSize::getZero();
#endif
      Reg = IsStore ? TII.isStoreToStackSlot(MI, Found, Size)
                    : TII.isLoadFromStackSlot(MI, Found, Size);
      if (Bytes)
#if LLVM_VERSION_MAJOR < 21
        *Bytes = Size;
#else
        *Bytes = Size.getKnownMinValue();
#endif
    });
    return Found == Slot ? Reg : Register();
  }

  // Changes one operand at a time, to see which of them the target insists on.
  Object accessShape(MachineInstr &MI, bool IsStore, unsigned ValueAt, unsigned SlotAt,
                     unsigned Bytes) {
    Array Immediates, AbsentRegs;
    for (unsigned I = 0; I < Regs.size(); ++I) {
      MachineOperand &MO = MI.getOperand(I);
      if (MO.isImm()) {
        int64_t Before = MO.getImm();
        MO.setImm(8);
        if (!accessed(MI, IsStore))
          Immediates.push_back(Array{I, Before});
        MO.setImm(Before);
      } else if (MO.isReg() && !MO.getReg()) {
        MO.setReg(Regs[I]);
        if (!accessed(MI, IsStore))
          AbsentRegs.push_back(I);
        MO.setReg(Register());
      }
    }
    MI.getOperand(ValueAt).setSubReg(1);
    return Object{{"is_store", IsStore},
                  {"value", ValueAt},
                  {"slot", SlotAt},
                  {"immediates", std::move(Immediates)},
                  {"absent_regs", std::move(AbsentRegs)},
                  {"allows_sub_reg", accessed(MI, IsStore).isValid()},
                  {"bytes", Bytes}};
  }

  Json stackAccess() {
    if (!Desc.mayLoad() && !Desc.mayStore())
      return nullptr;
    for (unsigned SlotAt = Desc.getNumDefs(); SlotAt < Regs.size(); ++SlotAt)
      for (int64_t Scale : {0, 1}) {
        MachineInstr &MI = sample(0, SlotAt, Scale);
        for (bool IsStore : {false, true}) {
          unsigned Bytes = 0;
          Register Value = accessed(MI, IsStore, &Bytes);
          unsigned ValueAt = find(Regs, Value) - Regs.begin();
          if (Value && ValueAt < Regs.size() && IsStore == (ValueAt >= Desc.getNumDefs()))
            return accessShape(MI, IsStore, ValueAt, SlotAt, Bytes);
        }
      }
    return nullptr;
  }

public:
  OpcodeProbe(MachineFunction &MF, const MCInstrDesc &Desc, int Slot)
      : MF(MF), Desc(Desc), Slot(Slot) {}

  Object describe(OperandModes &Modes) {
    const TargetRegisterInfo &TRI = *MF.getSubtarget().getRegisterInfo();
    Array Operands;
    for (auto [I, Info] : enumerate(Desc.operands())) {
      const TargetRegisterClass *Class = operandClass(MF, Desc, I);
      int Tie = Desc.getOperandConstraint(I, MCOI::TIED_TO);
      Operands.push_back(
          Object{{"class", classOrNull(Class)},
                 {"variable_class", Modes.variableClass(Desc.getOpcode(), I)},
                 {"tied_to", Tie < 0 ? Json(nullptr) : Json(Tie)},
                 {"early_clobber", Desc.getOperandConstraint(I, MCOI::EARLY_CLOBBER) >= 0},
                 {"is_predicate", Info.isPredicate()},
                 {"is_optional_def", Info.isOptionalDef()},
                 {"kind", Info.OperandType}});
      const TargetRegisterClass *Usable = TRI.getAllocatableClass(Class);
      Regs.push_back(Usable  ? MF.getRegInfo().createVirtualRegister(Usable)
                     : Class ? Register(Class->getRegister(0))
                             : Register());
    }
    bool IsOwn = isTargetSpecificOpcode(Desc.getOpcode());
    unsigned Latency = 1;
    if (IsOwn)
      survives([&] {
        Latency = TII.getInstrLatency(MF.getSubtarget().getInstrItineraryData(), sample(0));
      });
    return Object{{"flags", opcodeFlags(Desc)},
                  {"def_count", Desc.getNumDefs()},
                  {"operands", std::move(Operands)},
                  {"implicit_defs", Array(Desc.implicit_defs())},
                  {"implicit_uses", Array(Desc.implicit_uses())},
                  {"ts_flags", Desc.TSFlags},
                  {"latency", Latency},
                  {"commutations", IsOwn ? commutations() : Array()},
                  {"stack_access", IsOwn ? stackAccess() : nullptr}};
  }
};

// `Names` starts as the opcodes whose numbers regscope fixes; this LLVM may lack some of them.
inline std::vector<std::string> numberOpcodes(const TargetInstrInfo &TII,
                                              std::vector<std::string> Names) {
  size_t FixedCount = Names.size();
  for (unsigned Opcode = 0; Opcode < TII.getNumOpcodes(); ++Opcode) {
    StringRef Name = TII.getName(Opcode);
    size_t Fixed = std::find(Names.begin() + 1, Names.begin() + FixedCount, Name) - Names.begin();
    OpcodeNumbers.push_back(Fixed < FixedCount ? Fixed : Names.size());
    if (Fixed == FixedCount)
      Names.push_back(Name.str());
  }
  return Names;
}

inline Object describeOpcodes(MachineFunction &MF, const std::vector<std::string> &Names,
                              OperandModes &Modes) {
  const TargetInstrInfo &TII = *MF.getSubtarget().getInstrInfo();
  int Slot = MF.getFrameInfo().CreateSpillStackObject(8, Align(8));
  Pool<std::string> Infos;
  MCInstrDesc Opaque = {};
  Opaque.Flags = 1ull << MCID::Variadic | 1ull << MCID::UnmodeledSideEffects;
  auto Describe = [&](const MCInstrDesc &Desc) {
    return addJson(Infos, OpcodeProbe(MF, Desc, Slot).describe(Modes));
  };
  std::vector<unsigned> InfoOf(Names.size(), Describe(Opaque));
  for (unsigned Opcode = 0; Opcode < TII.getNumOpcodes(); ++Opcode)
    InfoOf[OpcodeNumbers[Opcode]] = Describe(TII.get(Opcode));
  return Object{{"names", join(Names, " ")},
                {"info_of", Array(InfoOf)},
                {"infos", std::move(Infos.Values)},
                {"mode_count", Modes.size()},
                {"variable_classes", std::move(Modes.Variable.Values)},
                {"folds", describeFolds(MF)}};
}
