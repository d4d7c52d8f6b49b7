// The classes that opcodes want their operands in, which can differ from one CPU to another.
#pragma once

#include "support.h"

// A mode is one answer for every operand of every opcode.
class OperandModes {
  using Classes = std::vector<int16_t>;
  std::vector<Classes> Modes;
  std::map<std::pair<std::string, FeatureBitset>, unsigned> Known;
  // Where each opcode's operands start in a mode.
  std::vector<size_t> Starts;

public:
  // For each operand whose class varies, that class in each mode.
  Pool<Classes> Variable;

  unsigned modeOf(const MachineFunction &MF) {
    const TargetSubtargetInfo &ST = MF.getSubtarget();
    std::pair Key{ST.getTargetTriple().str(), ST.getFeatureBits()};
    if (auto At = Known.find(Key); At != Known.end())
      return At->second;
    const TargetInstrInfo &TII = *ST.getInstrInfo();
    Classes Mode;
    Starts.resize(TII.getNumOpcodes());
    for (unsigned Opcode = 0; Opcode < TII.getNumOpcodes(); ++Opcode) {
      Starts[Opcode] = Mode.size();
      for (unsigned I = 0; I < TII.get(Opcode).getNumOperands(); ++I) {
        const TargetRegisterClass *Class = operandClass(MF, TII.get(Opcode), I);
        Mode.push_back(Class ? Class->getID() : -1);
      }
    }
    size_t Number = find(Modes, Mode) - Modes.begin();
    if (Number == Modes.size())
      Modes.push_back(std::move(Mode));
    return Known[Key] = Number;
  }

  size_t size() const { return Modes.size(); }

  // The operand's place in `Variable`, or null if its class is always the same.
  Json variableClass(unsigned Opcode, unsigned Operand) {
    Classes ByMode;
    for (const Classes &Mode : Modes)
      ByMode.push_back(Mode[Starts[Opcode] + Operand]);
    if (all_equal(ByMode))
      return nullptr;
    return Variable.add(ByMode, [&] {
      Array Written;
      for (int Class : ByMode)
        Written.push_back(Class < 0 ? Json(nullptr) : Json(Class));
      return Written;
    });
  }
};
