// Registers, sub-register indexes, masks and classes: what no function can change.
#pragma once

#include "support.h"

// A map of lanes that distributes over union, as groups of lanes that rotate by the same amount.
inline Array laneMoves(function_ref<LaneBitmask(LaneBitmask)> Map) {
  std::map<unsigned, uint64_t> Groups;
  for (unsigned From = 0; From < 64; ++From) {
    uint64_t Image = Map(LaneBitmask::getLane(From)).getAsInteger();
    for (unsigned To = 0; To < 64; ++To)
      if (Image >> To & 1)
        Groups[(To - From) % 64] |= uint64_t(1) << From;
  }
  Array Moves;
  for (auto [Rotation, Lanes] : Groups)
    Moves.push_back(Array{Lanes, Rotation});
  return Moves;
}

inline Object describeSubReg(const TargetRegisterInfo &TRI, unsigned Index) {
  auto IfKnown = [](unsigned Bits) { return uint16_t(Bits) == 0xffff ? Json(nullptr) : Json(Bits); };
  Array Composed;
  for (unsigned Inner = 0; Inner < TRI.getNumSubRegIndices(); ++Inner)
    Composed.push_back(TRI.composeSubRegIndices(Index, Inner));
  auto Up = [&](LaneBitmask L) { return TRI.composeSubRegIndexLaneMask(Index, L); };
  auto Down = [&](LaneBitmask L) { return TRI.reverseComposeSubRegIndexLaneMask(Index, L); };
  return Object{
      {"lanes", Index ? TRI.getSubRegIndexLaneMask(Index).getAsInteger() : ~uint64_t(0)},
      {"size", Index ? IfKnown(TRI.getSubRegIdxSize(Index)) : nullptr},
      {"offset", Index ? IfKnown(TRI.getSubRegIdxOffset(Index)) : nullptr},
      {"composed", std::move(Composed)},
      {"lanes_up", laneMoves(Up)},
      {"lanes_down", laneMoves(Down)}};
}

inline Object describeRegister(const TargetRegisterInfo &TRI, unsigned Reg,
                               Pool<std::vector<int64_t>> &Shapes) {
  std::map<unsigned, int> Parts;
  std::vector<std::pair<unsigned, uint64_t>> Units;
  if (Reg) {
    for (MCSubRegIndexIterator Part(Reg, &TRI); Part.isValid(); ++Part)
      Parts[Part.getSubRegIndex()] = int(Part.getSubReg().id()) - int(Reg);
    for (MCRegUnitMaskIterator Unit(Reg, &TRI); Unit.isValid(); ++Unit)
      Units.push_back({unsigned((*Unit).first), (*Unit).second.getAsInteger()});
  }
  unsigned First = Units.empty() ? 0 : Units[0].first;
  std::vector<int64_t> Key{int64_t(Parts.size())};
  for (auto [Index, Distance] : Parts)
    Key.insert(Key.end(), {Index, Distance});
  for (auto [Unit, Lanes] : Units)
    Key.insert(Key.end(), {Unit - First, int64_t(Lanes)});
  unsigned Shape = Shapes.add(Key, [&] {
    Array SubRegs, Offsets, UnitLanes;
    for (auto [Index, Distance] : Parts)
      SubRegs.push_back(Array{Index, Distance});
    for (auto [Unit, Lanes] : Units) {
      Offsets.push_back(Unit - First);
      UnitLanes.push_back(Lanes);
    }
    return Object{{"sub_regs", std::move(SubRegs)},
                  {"units", std::move(Offsets)},
                  {"unit_lanes", std::move(UnitLanes)}};
  });
  return Object{{"shape", Shape},
                {"first_unit", First},
                {"encoding", TRI.getEncodingValue(Reg)},
                {"in_allocatable_class", Reg && TRI.isInAllocatableClass(Reg)}};
}

inline Object describeRegisters(const TargetRegisterInfo &TRI) {
  std::vector<std::string> Names, SubRegNames, MaskNames;
  Pool<std::vector<int64_t>> Shapes;
  Array Rows, Roots, SubRegs, Masks;
  for (unsigned Reg = 0; Reg < TRI.getNumRegs(); ++Reg) {
    Names.push_back(Reg ? TRI.getName(Reg) : "noreg");
    Rows.push_back(describeRegister(TRI, Reg, Shapes));
  }
  for (unsigned Unit = 0; Unit < TRI.getNumRegUnits(); ++Unit) {
    Array Own;
    for (MCRegUnitRootIterator Root(MCRegUnit(Unit), &TRI); Root.isValid(); ++Root)
      Own.push_back(unsigned(*Root));
    Roots.push_back(std::move(Own));
  }
  for (unsigned Index = 0; Index < TRI.getNumSubRegIndices(); ++Index) {
    SubRegNames.push_back(Index ? TRI.getSubRegIndexName(Index) : "");
    SubRegs.push_back(describeSubReg(TRI, Index));
  }
  for (auto [Name, Mask] : zip(TRI.getRegMaskNames(), TRI.getRegMasks())) {
    MaskNames.push_back(StringRef(Name).lower());
    Masks.push_back(Array(ArrayRef<uint32_t>(Mask, (TRI.getNumRegs() + 31) / 32)));
  }
  return Object{{"names", join(Names, " ")},
                {"rows", std::move(Rows)},
                {"shapes", std::move(Shapes.Values)},
                {"unit_roots", std::move(Roots)},
                {"sub_reg_names", join(SubRegNames, " ")},
                {"sub_regs", std::move(SubRegs)},
                {"covering_lanes", TRI.getCoveringLanes().getAsInteger()},
                {"mask_names", join(MaskNames, " ")},
                {"masks", std::move(Masks)}};
}

inline Object describeClasses(const TargetRegisterInfo &TRI) {
  Pool<std::vector<uint32_t>> Sets;
  auto AddSet = [&](std::vector<uint32_t> Words) {
    while (!Words.empty() && !Words.back())
      Words.pop_back();
    return Sets.add(Words, [&] { return Array(Words); });
  };
  AddSet({});
  auto OneMore = [](const TargetRegisterClass *C) { return C ? C->getID() + 1 : 0; };
  unsigned WordCount = (TRI.getNumRegClasses() + 31) / 32;
  Array Infos;
  std::vector<std::string> Names;
  for (const TargetRegisterClass *Class : TRI.regclasses()) {
    Names.push_back(StringRef(TRI.getRegClassName(Class)).lower());
    std::vector<unsigned> Projecting(TRI.getNumSubRegIndices());
    for (SuperRegClassIterator It(Class, &TRI, true); It.isValid(); ++It)
      Projecting[It.getSubReg()] = AddSet({It.getMask(), It.getMask() + WordCount});
    std::vector<unsigned> WithSubReg{OneMore(Class)}, OfSubReg{OneMore(Class)};
    for (unsigned Index = 1; Index < TRI.getNumSubRegIndices(); ++Index) {
      WithSubReg.push_back(OneMore(TRI.getSubClassWithSubReg(Class, Index)));
      OfSubReg.push_back(OneMore(TRI.getSubRegisterClass(Class, Index)));
    }
    Infos.push_back(Object{{"llvm_name", TRI.getRegClassName(Class)},
                           {"lanes", Class->getLaneMask().getAsInteger()},
                           {"has_disjoint_parts", Class->HasDisjunctSubRegs},
                           {"is_covered_by_parts", Class->CoveredBySubRegs},
                           {"spill_size", TRI.getSpillSize(*Class)},
                           {"spill_align", spillAlign(TRI, Class)},
                           {"bits", TRI.getRegSizeInBits(*Class).getKnownMinValue()},
                           {"priority", Class->AllocationPriority},
                           {"global_priority", Class->GlobalPriority},
                           {"weight", TRI.getRegClassWeight(Class).RegWeight},
                           {"allocatable", Class->isAllocatable()},
                           {"copy_cost", int8_t(Class->getCopyCost())},
                           {"ts_flags", Class->TSFlags},
                           {"member_runs", runs(*Class)},
                           {"projecting", Array(Projecting)},
                           {"with_sub_reg", Array(WithSubReg)},
                           {"of_sub_reg", Array(OfSubReg)}});
  }
  return Object{
      {"names", join(Names, " ")}, {"infos", std::move(Infos)}, {"sets", std::move(Sets.Values)}};
}
