// What a target answers about one function: its reserved registers, orders and spill forms.
#pragma once

#include "modes.h"

// The layout that regscope's `Hook` and `ClassHook` read: the function's answers, then those of
// each class, then one for each register that says whether it is reserved.
using Answers = std::vector<uint32_t>;

class Questioner {
  Pool<std::vector<MCPhysReg>> Lists;
  std::map<std::pair<const MCPhysReg *, size_t>, unsigned> KnownOrders;
  Pool<std::vector<uint8_t>> Costs;
  Pool<std::vector<int64_t>> Forms;

  unsigned addList(const std::vector<MCPhysReg> &List) {
    return Lists.add(List, [&] { return runs(List); });
  }

  unsigned addOrder(ArrayRef<MCPhysReg> Order) {
    auto [At, IsNew] = KnownOrders.try_emplace({Order.data(), Order.size()}, 0);
    if (IsNew)
      At->second = addList(Order);
    return At->second;
  }

  unsigned addRegsWhere(const TargetRegisterInfo &TRI, function_ref<bool(unsigned)> Holds) {
    std::vector<MCPhysReg> List;
    for (unsigned Reg = 1; Reg < TRI.getNumRegs(); ++Reg)
      if (Holds(Reg))
        List.push_back(Reg);
    return addList(List);
  }

  static Json formOperand(const MachineOperand &MO) {
    if (MO.isFI())
      return "Slot";
    if (MO.isImm())
      return Object{{"Imm", MO.getImm()}};
    if (!MO.getReg())
      return "NoReg";
    Object Flags{{"is_def", MO.isDef()},
                 {"is_implicit", MO.isImplicit()},
                 {"is_undef", MO.isUndef()},
                 {"is_dead", MO.isDead()}};
    if (MO.getReg().isVirtual())
      return Object{{"Value", Array{MO.getSubReg(), std::move(Flags)}}};
    return Object{{"Phys", Array{MO.getReg().id(), std::move(Flags)}}};
  }

  static Json stackId(unsigned Id) {
    const char *Names[] = {"", "sgpr-spill", "scalable-vector", "wasm-local",
                           "scalable-predicate-vector"};
    return Id && Id < std::size(Names) ? Json(Names[Id]) : Json(nullptr);
  }

  // Without assertions, a class that cannot be spilled gets the instruction of some other class.
  static bool isSound(const MachineInstr &MI, Register Value, bool IsStore) {
    const MachineFunction &MF = *MI.getMF();
    const TargetRegisterInfo &TRI = *MF.getSubtarget().getRegisterInfo();
    const TargetRegisterClass *Class = MF.getRegInfo().getRegClass(Value);
    bool HasValue = false, HasSlot = false;
    for (auto [I, MO] : enumerate(MI.operands())) {
      HasSlot |= MO.isFI();
      if (MO.isFI() || MO.isImm() || (MO.isReg() && !MO.getReg().isVirtual()))
        continue;
      if (!MO.isReg() || MO.getReg() != Value)
        return false;
      HasValue = true;
      const TargetRegisterClass *Wanted = operandClass(MF, MI.getDesc(), I);
      if (Wanted && !MO.getSubReg() && !TRI.getCommonSubClass(Class, Wanted))
        return false;
    }
    return HasValue && HasSlot && IsStore != MI.definesRegister(Value, nullptr);
  }

  // One more than the form's number, or 0 if there is none.
  unsigned addForm(MachineFunction &MF, const TargetRegisterClass *Class, bool IsStore) {
    const TargetSubtargetInfo &ST = MF.getSubtarget();
    const TargetRegisterInfo *TRI = ST.getRegisterInfo();
    const TargetInstrInfo &TII = *ST.getInstrInfo();
    if (!Class->isAllocatable() || !TRI->getSpillSize(*Class))
      return 0;
    Align Wanted(spillAlign(*TRI, Class)), Stack = ST.getFrameLowering()->getStackAlign();
    int Slot = MF.getFrameInfo().CreateSpillStackObject(
        TRI->getSpillSize(*Class), TRI->canRealignStack(MF) ? Wanted : std::min(Wanted, Stack));
    Register Value = MF.getRegInfo().createVirtualRegister(Class);
    MachineBasicBlock &Block = *MF.CreateMachineBasicBlock();
    MF.push_back(&Block);
    unsigned Number = 0;
    survives([&] {
#if LLVM_VERSION_MAJOR < 22
#define CLASS_ARGUMENTS Class, TRI, Register()
#else
#define CLASS_ARGUMENTS Class, Register()
#endif
      if (IsStore)
        TII.storeRegToStackSlot(Block, Block.end(), Value, false, Slot, CLASS_ARGUMENTS);
      else
        TII.loadRegFromStackSlot(Block, Block.end(), Value, Slot, CLASS_ARGUMENTS);
      if (Block.size() != 1 || Block.front().getOpcode() >= OpcodeNumbers.size() ||
          !isSound(Block.front(), Value, IsStore))
        return;
      const TargetRegisterClass *After = MF.getRegInfo().getRegClass(Value);
      Number = 1 + addForm(Block.front(), After == Class ? nullptr : After,
                           MF.getFrameInfo().getStackID(Slot));
    });
    return Number;
  }

  unsigned addForm(const MachineInstr &MI, const TargetRegisterClass *Narrowed, unsigned StackId) {
    bool Scalable = MI.hasOneMemOperand() && MI.memoperands()[0]->getSize().isScalable();
    std::vector<int64_t> Key{MI.getOpcode(), Narrowed ? int64_t(Narrowed->getID()) : -1, StackId,
                             Scalable};
    for (const MachineOperand &MO : MI.operands())
      Key.push_back(MO.isImm()                ? MO.getImm()
                    : MO.isFI()               ? -1
                    : MO.getReg().isVirtual() ? MO.getSubReg()
                                              : MO.getReg().id());
    return Forms.add(Key, [&] {
      Array Operands;
      for (const MachineOperand &MO : MI.operands())
        Operands.push_back(formOperand(MO));
      return Object{{"opcode", OpcodeNumbers[MI.getOpcode()]},
                    {"operands", std::move(Operands)},
                    {"narrowed_class", classOrNull(Narrowed)},
                    {"stack_id", stackId(StackId)},
                    {"scalable", Scalable}};
    });
  }

public:
  OperandModes Modes;

  Answers ask(MachineFunction &MF) {
    const TargetSubtargetInfo &ST = MF.getSubtarget();
    const TargetRegisterInfo &TRI = *ST.getRegisterInfo();
    MachineRegisterInfo &MRI = MF.getRegInfo();
    MRI.freezeReservedRegs();
    // Asked to spill a class that the CPU lacks, a target may build an instruction from beyond its
    // opcode table. Whatever registers that names must not index past this list.
    MRI.PhysRegUseDefLists.reset(new MachineOperand *[1 << 16]());

    std::vector<MCPhysReg> Saved;
    for (const MCPhysReg *Reg = MRI.getCalleeSavedRegs(); Reg && *Reg; ++Reg)
      Saved.push_back(*Reg);
    std::vector<uint8_t> Cost = TRI.getRegisterCosts(MF);
    ArrayRef<const uint32_t *> Masks = TRI.getRegMasks();
    size_t PadMask = find(Masks, TRI.getCustomEHPadPreservedMask(MF)) - Masks.begin();
    const uint32_t *Own = nullptr;
    survives([&] { Own = TRI.getCallPreservedMask(MF, MF.getFunction().getCallingConv()); });
    size_t OwnMask = find(Masks, Own) - Masks.begin();
    Answers Result{
        addList(Saved),
        addRegsWhere(TRI, [&](unsigned Reg) { return ST.ignoreCSRForAllocationOrder(MF, Reg); }),
        addRegsWhere(TRI, [&](unsigned Reg) { return TRI.isConstantPhysReg(Reg); }),
        Costs.add(Cost, [&] { return Array(Cost); }),
        Modes.modeOf(MF),
        PadMask < Masks.size() ? unsigned(PadMask + 1) : 0,
        OwnMask < Masks.size() ? unsigned(OwnMask + 1) : 0,
        TRI.getCSRFirstUseCost(),
        MRI.subRegLivenessEnabled(),
        unsigned(ST.getFrameLowering()->getStackAlign().value()),
        TRI.canRealignStack(MF),
        ST.enableRALocalReassignment(CodeGenOptLevel::Default),
        TRI.reverseLocalAssignment(),
        TRI.regClassPriorityTrumpsGlobalness(MF),
        ST.getInstrInfo()->isSubregFoldable(),
        ST.enableJoinGlobalCopies()};

    for (const TargetRegisterClass *Class : TRI.regclasses()) {
      const TargetRegisterClass *Largest = nullptr;
      survives([&] { Largest = TRI.getLargestLegalSuperClass(Class, MF); });
#if LLVM_VERSION_MAJOR < 21
      float Scale = 1;
#else
      float Scale = TRI.getSpillWeightScaleFactor(Class);
#endif
      Result.insert(Result.end(),
                    {addOrder(Class->getRawAllocationOrder(MF)), (Largest ? Largest : Class)->getID(),
                     addForm(MF, Class, true), addForm(MF, Class, false), bit_cast<uint32_t>(Scale),
                     TRI.getSpillSize(*Class), spillAlign(TRI, Class)});
    }
    for (unsigned Reg = 0; Reg < TRI.getNumRegs(); ++Reg)
      Result.push_back(MRI.getReservedRegs()[Reg]);
    return Result;
  }

  void writePools(Object &Into) {
    Into["register_lists"] = std::move(Lists.Values);
    Into["costs"] = std::move(Costs.Values);
    Into["spill_forms"] = std::move(Forms.Values);
  }
};
