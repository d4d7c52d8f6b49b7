// Finds out how the answers depend on the situation, as a list of exceptions to the plain case.
//
// An exception applies when all its conditions hold, and one with more conditions overrides one
// with fewer. Whenever the list mispredicts a situation, that situation is pared down to the
// simplest that is still mispredicted, which becomes a new exception.
#pragma once

#include "situations.h"
#include <random>

class Learner {
  // A feature that differs from the plain case (axis -1), or a value of an axis.
  using Condition = std::pair<int, unsigned>;
  using Conditions = std::vector<Condition>;

  struct Exception {
    Conditions When;
    Answers Truth;
    std::vector<unsigned> Changed;
  };

  Laboratory &Lab;
  size_t RegisterCount;
  Answers PlainAnswers = *Lab.ask(Lab.Plain);
  std::vector<Exception> Exceptions;
  std::set<Condition> Relevant;
  std::mt19937 Random;

  Conditions conditions(const Situation &S) const {
    Conditions Result;
    for (unsigned F = 0; F < S.Features.size(); ++F)
      if (S.Features[F] != Lab.Plain.Features[F])
        Result.push_back({-1, F});
    for (auto [A, Choice] : enumerate(S.Choices))
      for (unsigned Value = 1; Value <= Choice; ++Value)
        if (Value == Choice || Lab.Axes[A].IsLadder)
          Result.push_back({A, Value});
    return Result;
  }

  static bool includes(const Conditions &All, const Conditions &Some) {
    return std::includes(All.begin(), All.end(), Some.begin(), Some.end());
  }

  Answers predict(const Conditions &Holding, ArrayRef<Exception> From) const {
    Answers Result = PlainAnswers;
    for (const Exception &E : From)
      if (includes(Holding, E.When))
        for (unsigned I : E.Changed)
          Result[I] = E.Truth[I];
    return Result;
  }

  // The true answers, if they are not the predicted ones.
  std::optional<Answers> surprise(const Situation &S) {
    Conditions Holding = conditions(S);
    if (any_of(Exceptions, [&](const Exception &E) { return E.When == Holding; }))
      return {};
    std::optional<Answers> Truth = Lab.ask(S);
    return Truth && *Truth != predict(Holding, Exceptions) ? Truth : std::nullopt;
  }

  void remember(const Conditions &When, Answers Truth) {
    auto Place = partition_point(Exceptions, [&](auto &E) { return E.When.size() <= When.size(); });
    size_t First = Place - Exceptions.begin();
    Exceptions.insert(Place, {When, std::move(Truth), {}});
    for (size_t Later = First; Later < Exceptions.size(); ++Later) {
      Exception &E = Exceptions[Later];
      if (!includes(E.When, When))
        continue;
      Answers Expected = predict(E.When, ArrayRef(Exceptions).take_front(Later));
      E.Changed.clear();
      for (unsigned I = 0; I < Expected.size(); ++I)
        if (Expected[I] != E.Truth[I])
          E.Changed.push_back(I);
    }
  }

  void learn(const Situation &Start) {
    while (std::optional<Answers> Truth = surprise(Start)) {
      Situation S = Start;
      auto TrySimpler = [&](const Situation &Simpler) {
        std::optional<Answers> Still = surprise(Simpler);
        if (Still)
          S = Simpler, Truth = std::move(Still);
        return Still.has_value();
      };
      for (size_t A = S.Choices.size(); A--;)
        for (unsigned Less = 0; Less < S.Choices[A] && (!Less || Lab.Axes[A].IsLadder); ++Less)
          TrySimpler(with(S, {A, Less}));
      Situation Known = Lab.Plain;
      Known.Choices = S.Choices;
      for (Condition C : conditions(S))
        if (C.first < 0 && Relevant.count(C))
          Known = with(Known, C);
      if (Known.Features != S.Features)
        TrySimpler(Known);
      for (auto [A, Feature] : conditions(S))
        if (A < 0 && S.Features[Feature] != Lab.Plain.Features[Feature])
          TrySimpler(Lab.toggled(S, Feature));
      remember(conditions(S), std::move(*Truth));
      noteRelevant(conditions(S));
    }
  }

  // A feature that is there only because another implies it does not count.
  void noteRelevant(const Conditions &When) {
    for (Condition C : When) {
      auto Implies = [&](Condition Other) {
        return Other != C && Other.first < 0 && includes(conditions(with(Lab.Plain, Other)), {C});
      };
      if (C.first != CpuAxis && (C.first >= 0 || none_of(When, Implies)))
        Relevant.insert(C);
    }
  }

  Situation with(Situation S, Condition C) const {
    auto [A, Value] = C;
    if (A >= 0)
      S.Choices[A] = Value;
    else if (S.Features[Value] == Lab.Plain.Features[Value])
      S = Lab.toggled(S, Value);
    return S;
  }

  Situation onCpu(Situation S, unsigned Cpu) const {
    S.Features = Lab.CpuFeatures[Cpu];
    return with(S, {CpuAxis, Cpu});
  }

  // The width of registers belongs to the triple, and so to another description.
  static bool selectsMode(StringRef Feature) {
    return Feature.ends_with("bit-mode") || Feature == "32bit" || Feature == "64bit";
  }

  // Such a condition acts alone, and mixing it with others would only hide what they do.
  bool reservesOneRegister(Condition C) const {
    auto IsIt = [&](auto &F) { return F.Value == C.second && StringRef(F.Key).starts_with("reserve-"); };
    return C.first < 0 && any_of(Lab.Features, IsIt);
  }

  Situation mixed(Situation S, const Conditions &From, unsigned Most) {
    for (unsigned Count = Random() % (Most + 1); Count-- && !From.empty();)
      S = with(S, From[Random() % From.size()]);
    return S;
  }

  Conditions relevant(bool OfFunction) const {
    Conditions Result;
    for (Condition C : Relevant)
      if ((C.first >= FirstFunctionAxis) == OfFunction && !reservesOneRegister(C))
        Result.push_back(C);
    return Result;
  }

  Situation with(Situation S, const Conditions &All) const {
    for (Condition C : All)
      S = with(S, C);
    return S;
  }

  // A wrong guess about a reserved register breaks code. So where one exception releases a
  // register and another reserves it, the two are tried together, until no such pair is left.
  void settleReservations() {
    size_t FirstRegister = PlainAnswers.size() - RegisterCount;
    auto Disagree = [&](const Exception &A, const Exception &B) {
      return any_of(A.Changed, [&](unsigned I) {
        return I >= FirstRegister && A.Truth[I] != B.Truth[I] && binary_search(B.Changed, I);
      });
    };
    std::set<Situation> Tried;
    for (bool Again = true; Again;) {
      std::set<Situation> Untried;
      for (auto A = Exceptions.begin(); A != Exceptions.end(); ++A)
        for (auto B = Exceptions.begin(); B != A; ++B)
          if (Disagree(*A, *B)) {
            Conditions Both;
            std::set_union(A->When.begin(), A->When.end(), B->When.begin(), B->When.end(),
                           std::back_inserter(Both));
            Situation S = with(Lab.Plain, Both);
            if (conditions(S) == Both && Tried.insert(S).second)
              Untried.insert(S);
          }
      for (const Situation &S : Untried)
        learn(S);
      Again = !Untried.empty();
    }
  }

  Json describe(Condition C) const {
    if (C.first < 0)
      return Object{{"Feature", Array{C.second, !Lab.Plain.Features[C.second]}}};
    const Axis &A = Lab.Axes[C.first];
    if (A.IsLadder)
      return Object{{"AtLeast", Array{A.Name, int64_t(std::stoll(A.Values[C.second]))}}};
    return Object{{"Is", Array{A.Name, A.Values[C.second]}}};
  }

public:
  Learner(Laboratory &Lab, size_t RegisterCount) : Lab(Lab), RegisterCount(RegisterCount) {}

  void explore() {
    Conditions OfSubtarget, OfFunction, OfFrame;
    for (const SubtargetFeatureKV &F : Lab.Features)
      if (!selectsMode(F.Key))
        OfSubtarget.push_back({-1, F.Value});
    for (size_t A = SystemAxis; A < Lab.Axes.size(); ++A)
      for (unsigned Value = 1; Value < Lab.Axes[A].Values.size(); ++Value) {
        (A < FirstFunctionAxis ? OfSubtarget : OfFunction).push_back({A, Value});
        if (Lab.Axes[A].OnFrame || Lab.Axes[A].Name == "attribute frame-pointer")
          OfFrame.push_back({A, Value});
      }
    for (Condition C : OfFunction)
      learn(with(Lab.Plain, C));
    for (Condition First : OfFrame)
      for (Condition Second : OfFrame)
        if (First.first < Second.first)
          learn(with(with(Lab.Plain, First), Second));

    // Some features matter only to a function with a frame pointer and a base pointer.
    Situation Framed = Lab.Plain;
    for (size_t A : {Lab.axis("max-align"), Lab.axis("dynamic-allocas")})
      Framed.Choices[A] = Lab.Axes[A].Values.size() - 1;
    for (Condition C : OfSubtarget) {
      learn(with(Lab.Plain, C));
      learn(with(Framed, C));
    }
    for (unsigned Cpu = 1; Cpu < Lab.Cpus.size(); ++Cpu)
      for (const Situation &S : {Lab.Plain, Framed})
        learn(onCpu(S, Cpu));

    for (Condition First : relevant(false))
      for (Condition Second : OfFunction)
        learn(with(with(Lab.Plain, First), Second));
    for (Condition First : relevant(false))
      for (Condition Second : relevant(false))
        if (First < Second)
          for (const Situation &S : {Lab.Plain, Framed})
            learn(with(with(S, First), Second));
    // Mixtures go on until they have long taught nothing, or have used up the effort allowed.
    size_t Rounds = std::min<size_t>(3000, 4'000'000 / PlainAnswers.size());
    for (unsigned Round = 0, Quiet = 0; Round < Rounds && Quiet < 300; ++Round, ++Quiet) {
      size_t Before = Exceptions.size();
      Situation Start = onCpu(Lab.Plain, Round % 2 ? Random() % Lab.Cpus.size() : 0);
      Situation Subtarget = mixed(Start, relevant(false), 4);
      for (unsigned Function = 0; Function < 30; ++Function)
        learn(mixed(mixed(Subtarget, relevant(true), 2), OfFrame, 5));
      if (Exceptions.size() != Before)
        Quiet = 0;
    }
    settleReservations();
  }

  void write(Object &Into) const {
    size_t HookCount = PlainAnswers.size() - RegisterCount;
    Pool<Condition> Used;
    Array Written;
    auto Write = [&](const Exception &E) {
      Array When, Changes;
      std::vector<unsigned> Reserved[2];
      for (Condition C : E.When)
        When.push_back(Used.add(C, [&] { return describe(C); }));
      for (unsigned I : E.Changed)
        if (I < HookCount)
          Changes.push_back(Array{I, E.Truth[I]});
        else
          Reserved[E.Truth[I]].push_back(I - HookCount);
      Written.push_back(Object{{"when", std::move(When)},
                               {"answers", std::move(Changes)},
                               {"releases", runs(Reserved[0])},
                               {"reserves", runs(Reserved[1])}});
    };
    Exception Always{{}, PlainAnswers, {}};
    for (unsigned I = 0; I < PlainAnswers.size(); ++I)
      if (PlainAnswers[I])
        Always.Changed.push_back(I);
    Write(Always);
    for (const Exception &E : Exceptions)
      if (!E.Changed.empty())
        Write(E);
    Into["conditions"] = std::move(Used.Values);
    Into["exceptions"] = std::move(Written);
  }
};
