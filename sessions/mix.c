// The built-in example. More values live across the call than x86-64 has callee-saved registers.
unsigned long next(unsigned long word);

unsigned long mix(const unsigned long *words, unsigned long count, unsigned long key, unsigned long salt) {
  unsigned long sum = key, parity = salt;
  for (unsigned long i = 0; i < count; i++) {
    unsigned long word = next(words[i]);
    sum += word * key;
    parity ^= word + sum;
    if (__builtin_expect(word == 0, 0))
      parity = next(parity + salt);
  }
  return (sum ^ salt) + parity;
}
