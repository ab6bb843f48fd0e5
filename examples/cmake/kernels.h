#pragma once

constexpr int block_size = 256;

// Replaces each value x by 1 / (1 + exp(-2x)). The pointers are to device memory.
void squash(float *values, int count);
// Adds the values to *total.
void sum(const float *values, int count, float *total);
