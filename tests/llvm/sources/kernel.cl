kernel void blend(global float *out, global const float *in, int rounds) {
  int id = __builtin_amdgcn_workitem_id_x();
  float sum = 0;
  for (int round = 0; round < rounds; round++)
    if (in[id + round] > sum)
      sum = sum * in[round] + in[id * round];
  out[id] = sum;
}
