// Loops, a jump table, floating-point tests and more live values than registers.
int step(int);

int dispatch(const unsigned char *code, int count) {
  int total = 0, last = 1;
  for (int at = 0; at < count; at++) {
    switch (code[at]) {
    case 0: total += last; break;
    case 1: total = step(total); break;
    case 2: last = total ^ at; break;
    case 3: total <<= 2; break;
    case 4: continue;
    case 5: last = step(last) - total; break;
    default: return total;
    }
    last += 3;
  }
  return total + last;
}

float settle(const float *values, int count, float goal) {
  float sum = goal;
  for (int at = 0; at < count && sum != values[at]; at++)
    sum = sum * values[at] + goal;
  return sum;
}

unsigned crowd(const unsigned *in, int rounds) {
  unsigned lanes[20];
#pragma clang loop unroll(full)
  for (int lane = 0; lane < 20; lane++)
    lanes[lane] = step(in[lane]);
  while (rounds--) {
#pragma clang loop unroll(full)
    for (int lane = 0; lane < 20; lane++)
      lanes[lane] += step(lanes[(lane + 7) % 20]) >> (lane & 3);
  }
  return lanes[0] ^ lanes[19];
}

unsigned short narrow(unsigned short *out, unsigned short a, unsigned short b) {
  while (a < b)
    *out++ = a += 3;
  return a + b;
}

void scale(int *values, int count) {
  for (int at = 0; at < count; at++)
    values[at] = values[at] * 3 + (values[at] >> 2);
}

long constrained(long a, long b) {
  long x = a, y = b;
  asm("" : "+r"(x), "+r"(y));
  if (y)
    asm goto("" : "+r"(x) : : : out);
  return x + a;
out:
  return x * b;
}
