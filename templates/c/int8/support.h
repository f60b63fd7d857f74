// Support code of the int8 kernels, from which a model's .c file gets paragraphs as from
// ../support.h. codegen/kernels/quantized describes the data and the forms of rescaling.

// Define ATEN_CODEGEN_DSP as 0 to keep the assembly for Arm's DSP instructions out of a build.
#ifndef ATEN_CODEGEN_DSP
#if defined(__GNUC__) && defined(__ARM_FEATURE_DSP) && defined(__ARM_FEATURE_UNALIGNED) && \
    defined(__ARM_ARCH_PROFILE) && !defined(__ARM_BIG_ENDIAN)
#define ATEN_CODEGEN_DSP (__ARM_ARCH_PROFILE == 'M')
#else
#define ATEN_CODEGEN_DSP 0
#endif
#endif
#define PY_DSP ATEN_CODEGEN_DSP
#if PY_DSP
#define PY_UNUSED __attribute__((unused))
#ifdef __clang__
#define PY_TILE static __attribute__((naked, no_instrument_function))
#else
#define PY_TILE static __attribute__((naked, no_instrument_function, optimize("no-stack-protector")))
#endif
typedef uint32_t py_word __attribute__((aligned(1), may_alias));
PY_HELPER int32_t py_smlad(uint32_t a, uint32_t b, int32_t sum) {
  __asm__("smlad %0, %1, %2, %3" : "=r"(sum) : "r"(a), "r"(b), "r"(sum));
  return sum;
}
#endif

// The compiler moves no access across this. That keeps loads together, which a Cortex-M4 overlaps,
// and keeps a loop from becoming a call of memcpy, which small C libraries do a byte at a time.
PY_HELPER void py_fence(void) {
#if PY_DSP
  __asm__ volatile("" : : : "memory");
#endif
}

PY_HELPER bool py_is_within(int32_t index, int32_t size) { return (uint32_t)index < (uint32_t)size; }

PY_HELPER int32_t py_clamp(int32_t value, int32_t zero_point, int32_t low, int32_t high) {
  value = (int32_t)((uint32_t)value + (uint32_t)zero_point);
#if PY_DSP
  if (low == -128 && high == 127) {
    __asm__("ssat %0, #8, %0" : "+r"(value));
    return value;
  }
#endif
#if defined(__GNUC__) && !defined(__clang__)
  __asm__("" : "+r"(value));  // In vectors, GCC 12 can drop bits of a value that is clamped.
#endif
  return py_min32(py_max32(value, low), high);
}

// Rounds halves to even. A NaN gives 0, as in PyTorch on x86.
PY_HELPER int32_t py_quantize(float scaled, int32_t zero_point, int32_t low, int32_t high) {
  const volatile float stored = scaled;  // Its multiplication must not be fused with the addition.
  const float value = stored, rounded = value + 12582912.0f;
  if (fabsf(value) < 4194304.0f) return py_clamp((int32_t)rounded, zero_point - 12582912, low, high);
  return value < 0 ? low : value > 0 ? high : 0;
}

PY_HELPER int32_t py_fitted(int32_t sum, int32_t bias, int32_t multiplier, int32_t factor, int shift) {
  sum = (int32_t)((uint32_t)sum * (uint32_t)factor + (uint32_t)bias);
  return (int32_t)((int64_t)sum * multiplier >> 32) >> shift;
}

PY_HELPER int32_t py_rounded(int32_t sum, int32_t bias, int32_t multiplier, int32_t places) {
  sum = (int32_t)((uint32_t)sum * 2 + (uint32_t)bias);
  sum = (int32_t)(((int64_t)sum * multiplier + 0x80000000) >> 32);
  return (((sum - (sum < 0)) >> places) + 1) >> 1;
}

// The value has at most 33 bits. The result wraps at 32.
PY_SHARED int32_t py_requantize(int64_t value, int32_t multiplier, int32_t shift) {
  const int64_t product = value * multiplier;
  if (shift >= 0) return (int32_t)((int64_t)(((uint64_t)product << shift) + 0x40000000) >> 31);
  const int64_t high = (product + 0x40000000) >> 31;
  return (int32_t)((((high - (high < 0)) >> (-1 - shift)) + 1) >> 1);
}

PY_HELPER int32_t py_plain(int32_t sum, int32_t bias, int32_t multiplier, int32_t shift) {
  return py_requantize((int32_t)((uint32_t)sum + (uint32_t)bias), multiplier, shift);
}

// The last two are the bits of floats.
PY_HELPER float py_scaled(int32_t sum, int32_t offset, int32_t scale, int32_t bias) {
  float factor, addend;
  memcpy(&factor, &scale, 4);
  memcpy(&addend, &bias, 4);
  return ((float)(int32_t)((uint32_t)sum + (uint32_t)offset) + addend) * factor;
}

// Copies a few bytes, whose number is a constant.
PY_HELPER void py_move(int8_t* to, const int8_t* from, int32_t size) {
#if PY_DSP
  int32_t i = 0;
#pragma GCC unroll 4
  for (; i + 4 <= size; i += 4) *(py_word*)(void*)(to + i) = *(const py_word*)(const void*)(from + i);
  if (size & 1) to[size - 1] = from[size - 1];
  if (size & 2) to[i] = from[i], to[i + 1] = from[i + 1];
#else
  memcpy(to, from, (size_t)size);
#endif
}

// Copies the inputs under a kernel whose corner may be in the padding. Steps are in elements.
typedef struct {
  int32_t rows, columns, row_gap, column_gap, height, width, row_step, column_step;
  int32_t channels, channel_step, zero_point;
} py_geometry;
PY_SHARED void py_gather(int8_t* to, const int8_t* x, int32_t corner, int32_t top, int32_t left,
                         const py_geometry* g) {
  const int32_t row_size = g->columns * g->channels;
#if PY_DSP
  const uint32_t four = (uint8_t)g->zero_point * 0x01010101u;
  for (int8_t *at = to, *end = to + g->rows * row_size; at < end; at += 4, py_fence()) *(py_word*)(void*)at = four;
#else
  memset(to, g->zero_point, (size_t)(g->rows * row_size));
#endif
  int32_t first = 0, stop = g->columns;
  while (first < stop && left + first * g->column_gap < 0) ++first;
  while (first < stop && left + (stop - 1) * g->column_gap >= g->width) --stop;
  // Adjacent taps are copied as one.
  const bool is_one = g->column_step == g->channels && (g->channel_step == 1 || g->channels == 1);
  const int32_t taps = is_one ? 1 : stop - first, size = is_one ? (stop - first) * g->channels : g->channels;
  const int32_t step = is_one ? 1 : g->channel_step;
  to += first * g->channels, corner += first * g->column_step;
  for (int32_t rows = g->rows; rows; --rows, top += g->row_gap, to += row_size, corner += g->row_step) {
    if (!py_is_within(top, g->height)) continue;
    for (int32_t tap = 0; tap < taps; ++tap) {
      int32_t from = corner + tap * g->column_step, i = tap * size;
      const int32_t end = i + size;
#if PY_DSP
      for (; step == 1 && i + 4 <= end; i += 4, from += 4, py_fence()) {
        *(py_word*)(void*)(to + i) = *(const py_word*)(const void*)(x + from);
      }
#endif
      for (; i < end; ++i, from += step, py_fence()) to[i] = x[from];
    }
  }
}

#if !PY_DSP
// The portable tile multiplies each byte of the weights by itself. So its columns have, for each
// input, 128 - a, b, 128 - c or d of each pixel. A Cortex-M0 loads unsigned numbers faster.
PY_SHARED void py_widen(int16_t* columns, uint32_t* starts, const int8_t* const* runs, int32_t pixels,
                        int32_t steps, int32_t all_steps) {
  for (; all_steps; all_steps -= steps, columns += 4 * pixels * steps) {
    for (int32_t p = 0; p < pixels; ++p) {
      const int8_t *from = *runs++, *end = from + 4 * steps;
      int32_t at = p;
      uint32_t sum = 0;
      for (; from != end; from += 2, at += 2 * pixels) {
        const int32_t even = from[0], odd = from[1];
        columns[at] = (int16_t)(128 - even), columns[at + pixels] = (int16_t)odd;
        sum += (uint32_t)odd;
      }
      starts[p] -= 128 * sum;
    }
  }
}
#endif

#if !PY_DSP
// Returns weight i of a word, with 128 added if i is odd.
PY_HELPER uint32_t py_weight(const int32_t* word, int32_t i) {
  static const int32_t order = 3;  // Its last byte is 3 on a big-endian core, and otherwise 0.
  const int32_t byte = i ^ 1 ^ ((const int8_t*)&order)[3];
  return i % 2 ? ((const uint8_t*)word)[byte] : (uint32_t)((const int8_t*)word)[byte];
}
// Computes the sums of one or three pixels, for one or two channels. Those of the second start at 3.
PY_HELPER void py_sums(uint32_t* sums, const uint32_t* starts, const int16_t* x, const int32_t* weights,
                       int32_t steps, int32_t pixels, int32_t channels) {
  uint32_t a0 = starts[0], a1 = starts[pixels / 2], a2 = starts[pixels - 1], b0 = a0, b1 = a1, b2 = a2;
  const int16_t* end = x + 4 * pixels * steps;
#if defined(__GNUC__) && defined(__thumb__)
  // GCC would load a whole step first, and run out of registers.
#define PY_FENCE(a, b) \
  __asm__ volatile("" : "+r"(a) : : "memory"); \
  if (channels > 1) __asm__ volatile("" : "+r"(b))
#else
#define PY_FENCE(a, b)
#endif
#define PY_ADD(i, p)                                                                    \
  if (p < pixels) {                                                                     \
    const uint32_t value = i % 2 ? (uint32_t)x[i * pixels + p] : (uint16_t)x[i * pixels + p]; \
    a##p = i % 2 ? a##p + value * first : a##p - value * first;                         \
    b##p = i % 2 ? b##p + value * second : b##p - value * second;                       \
    PY_FENCE(a##p, b##p);                                                               \
  }
#define PY_INPUT(i)                                                                     \
  first = py_weight(weights, i), second = py_weight(weights + channels - 1, i);         \
  PY_ADD(i, 0) PY_ADD(i, 1) PY_ADD(i, 2)
  do {
    uint32_t first, second;
    PY_INPUT(0) PY_INPUT(1) PY_INPUT(2) PY_INPUT(3)
    x += 4 * pixels, weights += 2;
  } while (x != end);
  sums[0] = a0, sums[1] = a1, sums[2] = a2;
  if (channels > 1) sums[3] = b0, sums[4] = b1, sums[5] = b2;
}
#endif

#if !PY_DSP
PY_LAYER void py_sums1(uint32_t* sums, const uint32_t* starts, const int16_t* x, const int32_t* weights, int32_t steps) {
  py_sums(sums, starts, x, weights, steps, 1, 2);
}
#endif

#if !PY_DSP
PY_LAYER void py_sums3(uint32_t* sums, const uint32_t* starts, const int16_t* x, const int32_t* weights, int32_t steps) {
#if defined(__thumb__) && !defined(__thumb2__)  // A Cortex-M0 has registers for only three sums.
  for (int32_t c = 0; c < 2; ++c) py_sums(sums + 3 * c, starts, x, weights + c, steps, 3, 1);
#else
  py_sums(sums, starts, x, weights, steps, 3, 2);
#endif
}
#endif

#if PY_DSP
// Writes the two words for a run of up to three weights of a depthwise kernel.
PY_HELPER void py_pair_taps(int32_t* to, const int8_t* run, int32_t length, int32_t factor) {
  const int32_t a = run[0] * factor, b = run[length > 1] * factor, c = run[length - 1] * factor;
  int32_t first, last;
  __asm__("pkhbt %0, %1, %2, lsl #16" : "=r"(first) : "r"(a), "r"(b));
  __asm__("pkhbt %0, %1, %2, lsl #16" : "=r"(last) : "r"(b), "r"(c));
  to[0] = first, to[1] = last;
  py_fence();
}
#endif

// Sets an element of a plane. If it has 256 times the input, its low bytes are already 0.
PY_HELPER void py_put(int16_t* to, int8_t value, bool is_scaled) {
  if (is_scaled) {
    ((int8_t*)to)[1] = value;
  } else {
    *to = value;
  }
}

PY_SHARED void py_fill(int16_t* to, int16_t value, int32_t count) {
#if PY_DSP
  for (; count > 1; count -= 2, to += 2) *(py_word*)(void*)to = (uint16_t)value * 0x10001u;
#endif
  while (count--) *to++ = value;
}

// Moves pairs of elements to a lower address.
PY_SHARED void py_copy_words(int16_t* to, const int16_t* from, int32_t count) {
#if PY_DSP
  for (; count; --count, to += 2, from += 2, py_fence()) *(py_word*)(void*)to = *(const py_word*)(const void*)from;
#else
  memmove(to, from, 4 * (size_t)count);
#endif
}

// Sums (a + a_offset) * (b + b_offset) for two rows a and two rows b.
PY_SHARED void py_dot_products(int32_t* sums, const int8_t* const* a, int32_t a_offset,
                               const int8_t* const* b, int32_t b_offset, int32_t depth) {
  int32_t k = 0, s0 = 0, s1 = 0, s2 = 0, s3 = 0;
#if PY_DSP
  const uint32_t a_offsets = (uint16_t)a_offset * 0x10001u, b_offsets = (uint16_t)b_offset * 0x10001u;
#define PY_LOAD(name, row, offsets)                                                   \
  uint32_t name##_even, name##_odd = *(const py_word*)(const void*)(row + k);         \
  __asm__("sxtab16 %0, %1, %2" : "=r"(name##_even) : "r"(offsets), "r"(name##_odd));  \
  __asm__("sxtab16 %0, %1, %0, ror #8" : "+r"(name##_odd) : "r"(offsets))
  for (; k + 4 <= depth; k += 4) {
    PY_LOAD(a0, a[0], a_offsets);
    PY_LOAD(a1, a[1], a_offsets);
    PY_LOAD(b0, b[0], b_offsets);
    s0 = py_smlad(a0_odd, b0_odd, py_smlad(a0_even, b0_even, s0));
    s2 = py_smlad(a1_odd, b0_odd, py_smlad(a1_even, b0_even, s2));
    PY_LOAD(b1, b[1], b_offsets);
    s1 = py_smlad(a0_odd, b1_odd, py_smlad(a0_even, b1_even, s1));
    s3 = py_smlad(a1_odd, b1_odd, py_smlad(a1_even, b1_even, s3));
  }
#undef PY_LOAD
#endif
  uint32_t t0 = (uint32_t)s0, t1 = (uint32_t)s1, t2 = (uint32_t)s2, t3 = (uint32_t)s3;
  for (; k < depth; ++k) {
    const int32_t a0 = a[0][k] + a_offset, a1 = a[1][k] + a_offset;
    const int32_t b0 = b[0][k] + b_offset, b1 = b[1][k] + b_offset;
    t0 += (uint32_t)(a0 * b0), t1 += (uint32_t)(a0 * b1);
    t2 += (uint32_t)(a1 * b0), t3 += (uint32_t)(a1 * b1);
  }
  sums[0] = (int32_t)t0, sums[1] = (int32_t)t1, sums[2] = (int32_t)t2, sums[3] = (int32_t)t3;
}

// It is volatile so that it is rounded, whatever it is then added to.
PY_HELPER float py_dequantize(int32_t value, int32_t zero_point, float scale) {
  const volatile float product = (float)(value - zero_point) * scale;
  return product;
}

// cortex_m's average pool is defined in floats, whose rounding decides where a mean near a half goes.
// So within `margin` / (2 * count) of a half, this repeats that arithmetic.
typedef struct {
  const int8_t* first;
  int32_t rows, columns, row_step, column_step;
} py_window;
PY_HELPER int8_t py_average(py_window w, int32_t zero_point, float scale, uint32_t margin) {
  const uint32_t count = (uint32_t)(w.rows * w.columns);
  uint32_t sum = 0;
  for (int32_t row = 0; row < w.rows; ++row) {
#pragma GCC unroll 8
    for (int32_t i = 0; i < w.columns; ++i) sum += (uint32_t)w.first[row * w.row_step + i * w.column_step];
  }
  sum = 2 * sum + 257 * count;
  const uint32_t rest = sum % (2 * count);
  if (rest > margin && 2 * count - rest > margin) return (int8_t)((int32_t)(sum / (2 * count)) - 128);
  float total = 0;
  for (int32_t i = 0; i < (int32_t)count; ++i) {
    total += py_dequantize(w.first[i / w.columns * w.row_step + i % w.columns * w.column_step], zero_point, scale);
  }
  return (int8_t)py_quantize(total / (float)count / scale, zero_point, -128, 127);
}

// Returns 2**31 * exp(x) for x <= 0. Unlike libm's, it has the same bits everywhere.
PY_SHARED uint32_t py_exponential(float x) {
  if (!(x > -21.0f)) return 0;
  const uint64_t halvings = (uint64_t)(uint32_t)(x * -134217728.0f) * 3098164009u >> 26;
  const uint32_t rest = (uint32_t)((halvings & 0xffffffff) * 2977044472u >> 32);
  uint32_t power = 0x80000000;
  for (uint32_t n = 10; n; --n) power = 0x80000000 - (uint32_t)((uint64_t)power * rest >> 32) / n;
  return power >> (uint32_t)(halvings >> 32);
}

PY_SHARED void py_softmax(const int8_t* x, int32_t step, int8_t* out, int32_t out_step, int32_t count,
                          int32_t zero_point, float scale) {
  int32_t largest = -128;
  for (int32_t i = 0; i < count; ++i) largest = py_max32(largest, x[i * step]);
  const float top = py_dequantize(largest, zero_point, scale);
  uint64_t sum = 0;
  for (int32_t i = 0; i < count; ++i) sum += py_exponential(py_dequantize(x[i * step], zero_point, scale) - top);
  const float inverse = 256.0f / ((float)(uint32_t)(sum >> 24) * 16777216.0f + (float)(uint32_t)(sum & 0xffffff));
  for (int32_t i = 0; i < count; ++i) {
    const float power = (float)py_exponential(py_dequantize(x[i * step], zero_point, scale) - top);
    out[i * out_step] = (int8_t)py_quantize(power * inverse, -128, -128, 127);
  }
}
