// More live values than any target has registers, across calls and around loops.
#include <stdint.h>
#include <stdio.h>

#define EACH(f) f(0) f(1) f(2) f(3) f(4) f(5) f(6) f(7) f(8) f(9) f(10) f(11) f(12) f(13) f(14) f(15) f(16) f(17)

__attribute__((noinline)) uint64_t stir(uint64_t x) { return x * 0x9e3779b97f4a7c15 >> 7; }

__attribute__((noinline)) uint64_t integers(uint64_t seed, int rounds) {
#define DECLARE(n) uint64_t wide##n = stir(seed + n); uint32_t half##n = wide##n >> 9; uint8_t byte##n = wide##n;
  EACH(DECLARE)
  for (int round = 0; round < rounds; round++) {
#define MIX(n) wide##n += seed ^ half##n; half##n -= byte##n; byte##n ^= seed; seed = seed * 3 + wide##n;
    EACH(MIX)
    if (seed % 5 == 0) seed = stir(seed);
  }
#define SUM(n) seed = seed * 31 + wide##n + half##n + byte##n;
  EACH(SUM)
  return seed;
}

__attribute__((noinline)) double reals(double x, int rounds) {
#define DECLARE_REAL(n) double real##n = x + n; float single##n = x * n;
  EACH(DECLARE_REAL)
  for (int round = 0; round < rounds; round++) {
#define MIX_REAL(n) real##n = real##n * 0.5 + single##n; single##n = single##n * 0.25f + x; x = x > 9 ? 0.0 : x + 1.5;
    EACH(MIX_REAL)
    x += stir(round) & 3;
  }
#define SUM_REAL(n) x += real##n + single##n;
  EACH(SUM_REAL)
  return x;
}

// The operand may be memory, and the pressure makes it so.
__attribute__((noinline)) uint64_t assembly(uint64_t seed) {
  EACH(DECLARE)
#define TOUCH(n) __asm__ volatile("" : "+r"(wide##n) : "rm"(half##n));
  EACH(TOUCH)
  EACH(SUM)
  return seed;
}

int main(void) {
  printf("%llu %a %llu\n", (unsigned long long)integers(7, 100), reals(1.25, 50), (unsigned long long)assembly(3));
}
