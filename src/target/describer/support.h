// What every part of the describer uses: crash recovery, JSON helpers and a scratch function.
#pragma once

#include "llvm/ADT/StringExtras.h"
#include "llvm/CodeGen/MachineFrameInfo.h"
#include "llvm/CodeGen/MachineInstrBuilder.h"
#include "llvm/CodeGen/MachineModuleInfo.h"
#include "llvm/CodeGen/MachineRegisterInfo.h"
#include "llvm/CodeGen/TargetFrameLowering.h"
#include "llvm/CodeGen/TargetInstrInfo.h"
#include "llvm/CodeGen/TargetRegisterInfo.h"
#include "llvm/CodeGen/TargetSubtargetInfo.h"
#include "llvm/Config/llvm-config.h"
#include "llvm/IR/Module.h"
#include "llvm/MC/TargetRegistry.h"
#include "llvm/Support/FormatVariadic.h"
#include "llvm/Support/JSON.h"
#include "llvm/Target/TargetMachine.h"
#include <csetjmp>
#include <csignal>
#include <map>

#if LLVM_VERSION_MAJOR < 19
#error "regscope can describe LLVM 19 and later"
#endif

using namespace llvm;
using json::Array;
using json::Object;
using Json = json::Value;

// LLVM has no way to ask whether a question makes sense, and answers a wrong one by crashing.
inline sigjmp_buf *Recovery;

inline void giveUp(int) {
  if (!Recovery)
    _Exit(3);
  siglongjmp(*Recovery, 1);
}

inline void catchCrashes() {
  struct sigaction Action = {};
  Action.sa_handler = giveUp;
  Action.sa_flags = SA_NODEFER;
  for (int Signal : {SIGSEGV, SIGBUS, SIGILL, SIGTRAP, SIGABRT, SIGFPE})
    sigaction(Signal, &Action, nullptr);
  install_fatal_error_handler([](void *, const char *, bool) { giveUp(0); });
}

__attribute__((noinline)) inline bool survives(function_ref<void()> Question) {
  sigjmp_buf Here, *Outer = Recovery;
  Recovery = &Here;
  if (sigsetjmp(Here, 0)) {
    Recovery = Outer;
    return false;
  }
  Question();
  Recovery = Outer;
  return true;
}

// Numbers distinct values, so that each is written once.
template <class Key> struct Pool {
  std::map<Key, unsigned> Numbers;
  Array Values;

  unsigned add(const Key &K, function_ref<Json()> Make) {
    auto [At, IsNew] = Numbers.try_emplace(K, Values.size());
    if (IsNew)
      Values.push_back(Make());
    return At->second;
  }
};

inline unsigned addJson(Pool<std::string> &P, Json Value) {
  return P.add(formatv("{0}", Value).str(), [&] { return std::move(Value); });
}

// A list of numbers as pairs of the first and last of each ascending run.
template <class Range> Array runs(const Range &Numbers) {
  std::vector<std::pair<unsigned, unsigned>> Found;
  for (unsigned N : Numbers)
    if (!Found.empty() && Found.back().second + 1 == N)
      Found.back().second = N;
    else
      Found.push_back({N, N});
  Array Result;
  for (auto [First, Last] : Found)
    Result.push_back(Array{First, Last});
  return Result;
}

// A class that is never spilled may declare an alignment of less than a byte.
inline unsigned spillAlign(const TargetRegisterInfo &TRI, const TargetRegisterClass *Class) {
  unsigned Bytes = 0;
  survives([&] { Bytes = TRI.getSpillAlign(*Class).value(); });
  return Bytes && Bytes < 1 << 16 ? Bytes : 1;
}

inline Json classOrNull(const TargetRegisterClass *Class) {
  return Class ? Json(Class->getID()) : Json(nullptr);
}

// regscope's number for each of LLVM's opcodes.
inline std::vector<unsigned> OpcodeNumbers;

#if LLVM_VERSION_MAJOR < 20
using CodeGenMachine = LLVMTargetMachine;
#else
using CodeGenMachine = TargetMachine;
#endif

// A target machine with a module to make scratch functions in.
struct Machine {
  LLVMContext Context;
  Module Scratch{"scratch", Context};
  std::unique_ptr<CodeGenMachine> TM;
  std::unique_ptr<MachineModuleInfo> Functions;

  Machine(const std::string &TripleText, const std::string &Abi) {
#if LLVM_VERSION_MAJOR < 21
    std::string T = TripleText;
#else
    Triple T(TripleText);
#endif
    std::string Error;
    const Target *Found = TargetRegistry::lookupTarget(T, Error);
    if (!Found)
      return;
    TargetOptions Options;
    Options.MCOptions.ABIName = Abi;
    Context.setDiagnosticHandlerCallBack([](const DiagnosticInfo *, void *) {});
    TM.reset(static_cast<CodeGenMachine *>(Found->createTargetMachine(T, "", "", Options, {})));
    Scratch.setTargetTriple(T);
    Scratch.setDataLayout(TM->createDataLayout());
    Functions = std::make_unique<MachineModuleInfo>(TM.get());
  }

  Function *newFunction() {
    auto *Signature =
        FunctionType::get(Type::getVoidTy(Context), {PointerType::get(Context, 0)}, false);
    return Function::Create(Signature, Function::ExternalLinkage, "", Scratch);
  }
};

inline const TargetRegisterClass *operandClass(const MachineFunction &MF, const MCInstrDesc &Desc,
                                               unsigned Operand) {
  const TargetSubtargetInfo &ST = MF.getSubtarget();
#if LLVM_VERSION_MAJOR < 22
  return ST.getInstrInfo()->getRegClass(Desc, Operand, ST.getRegisterInfo(), MF);
#else
  return ST.getInstrInfo()->getRegClass(Desc, Operand);
#endif
}
