// Support code of aten-codegen: runs the body of a Python kernel once for each slice. A slice is
// one index into the batch dimensions, which a tensor's annotation writes as `...`.
// Every function that runs a body returns an error message, or null on success.
#pragma once

#include "KernelLoops.h"
#include "KernelTensors.h"
#include "KernelThreads.h"

namespace aten_codegen::py {

// A body's arguments are views and numbers, so the helpers in this file have an overload for each.
// A view is dense if its last stride is one.
template <class Number>
bool is_dense(const Number&) {
  return true;
}
template <class T, int Rank>
bool is_dense([[maybe_unused]] const View<T, Rank>& view) {
  constexpr int last = Rank ? Rank - 1 : 0;
  return view.sizes[last] <= 1 || view.strides[last] == 1;
}

template <class Number>
Number as_dense(const Number& number) {
  return number;
}
template <class T, int Rank>
View<T, Rank, true> as_dense(const View<T, Rank>& view) {
  return bits_as<View<T, Rank, true>>(view);
}

template <class Body, Path P>
struct Calling {
  template <class... Arguments>
  ATEN_CODEGEN_INLINE const char* operator()(Arguments... arguments) const {
    return Body::template run<P>(arguments...);
  }
};

// Runs the instantiation of a body that suits the tensors' strides and the processor.
template <bool Fastmath, class Body>
struct Bodies {
  template <class... Arguments>
  static const char* run(Part part, const Arguments&... arguments) {
#ifndef __OPTIMIZE_SIZE__
    if ((is_dense(arguments) && ...)) {
      return run_dense(part, as_dense(arguments)...);
    }
#endif
    return run_on<Path::kStrided>(part, arguments...);
  }

 private:
  template <class... Arguments>
  static const char* run_dense(const Arguments&... arguments) {
#ifdef ATEN_CODEGEN_VECTORS
    constexpr Vectors built = Vectors::ATEN_CODEGEN_VECTORS;
    constexpr Path widest = Fastmath && built != Vectors::kAvx2 ? Path::kAvx512 : Path::kAvx2;
    if constexpr (built == Vectors::kChosenAtRunTime) {
      if (available_vectors() == Vectors::kAvx512) {
        return run_on<widest>(arguments...);
      }
      return available_vectors() == Vectors::kAvx2 ? run_on<Path::kAvx2>(arguments...)
                                                   : run_on<Path::kPortable>(arguments...);
    } else if constexpr (built != Vectors::kPortable) {
      return run_on<widest>(arguments...);
    } else
#endif
      return run_on<Path::kPortable>(arguments...);
  }

  template <Path P, class... Arguments>
  static const char* run_on(const Arguments&... arguments) {
    return on_path<Fastmath, P>(Calling<Body, P>(), arguments...);
  }
};

// The batch dimensions, split in two. The trailing dimensions that every tensor can traverse with
// one stride are merged into a "run" of `length` slices, which one call of a body loops over. The
// first `outer` dimensions index the runs.
template <class Size>
struct Runs {
  const Size* sizes;
  int outer;
  int inner = -1; // The dimension that gives a run its stride, or -1 if a run has one slice.
  int64_t length = 1;
};

// The view of a tensor that has one element for each slice. Its stride does not affect vectorising,
// so it need not be dense: `is_dense` and `as_dense` use their overloads for numbers on this type.
template <class T, int Rank>
struct Loose : View<T, Rank> {};

// A tensor with batch dimensions. Its view has an extra first dimension, for the slices of a run.
template <class SomeView, class Stride>
struct Mapped {
  SomeView view;
  const Stride* strides;
};

template <class T, int Rank, bool IsLoose = false, class Tensor>
auto mapped(const Tensor* tensor) {
  using Stride = std::decay_t<decltype(tensor->strides()[0])>;
  using SomeView = std::conditional_t<IsLoose, Loose<T, Rank + 1>, View<T, Rank + 1>>;
  const Stride* strides = tensor ? tensor->strides().data() : nullptr;
  return Mapped<SomeView, Stride>{SomeView{view_of<T, Rank, 1>(tensor)}, strides};
}

// Returns whether an argument's strides allow `dimension` to be merged into the run.
template <class Other, class Size>
bool continues(const Other&, const Runs<Size>&, int) {
  return true;
}
template <class SomeView, class Stride, class Size>
bool continues(const Mapped<SomeView, Stride>& tensor, const Runs<Size>& runs, int dimension) {
  return !tensor.view.is_given ||
      tensor.strides[dimension] == tensor.strides[runs.inner] * runs.length;
}

// Returns the part of an argument that belongs to one run.
template <class Other, class Size>
const Other& in_run(const Other& other, const Runs<Size>&, int64_t) {
  return other;
}
template <class SomeView, class Stride, class Size>
SomeView in_run(const Mapped<SomeView, Stride>& tensor, const Runs<Size>& runs, int64_t run) {
  SomeView view = tensor.view;
  if (view.data) {
    view.sizes[0] = runs.length;
    view.strides[0] = runs.inner < 0 ? 0 : tensor.strides[runs.inner];
    for (int d = runs.outer - 1; d >= 0; run /= runs.sizes[d--]) {
      view.data += run % runs.sizes[d] * tensor.strides[d];
    }
  }
  return view;
}

// Runs a body for every slice. The batch dimensions are all but the last `rank` of `leader`.
// `cost` estimates the work of one slice, and is zero if the slices must run in order.
template <class Bodies, class Tensor, class... Arguments>
const char* run_slices(
    Threads threads, double cost, const Tensor& leader, int rank, const Arguments&... arguments) {
  Runs<std::decay_t<decltype(leader.sizes()[0])>> runs{
      leader.sizes().data(), int(leader.dim()) - rank};
  int64_t count = 1;
  for (int d = 0; d < runs.outer; ++d) {
    count = multiply(count, runs.sizes[d]);
  }
  if (count == 0) {
    return nullptr;
  }
  for (; runs.outer > 0; runs.length *= runs.sizes[--runs.outer]) {
    const int next = runs.outer - 1;
    if (runs.sizes[next] > 1 && runs.inner < 0) {
      runs.inner = next;
    } else if (runs.sizes[next] > 1 && !(continues(arguments, runs, next) && ...)) {
      break;
    }
  }
  const bool is_shared = threads && cost > 0 && count / 2 >= grain_of(cost);
  const auto slices = [&](int64_t from, int64_t to) {
    const char* failure = nullptr;
    for (int64_t run = from / runs.length; !failure && run * runs.length < to; ++run) {
      const int64_t start = run * runs.length;
      const Part part{
          is_shared ? nullptr : threads, nullptr, max<int64_t>(from - start, 0),
          min(to - start, runs.length)};
      failure = Bodies::run(part, in_run(arguments, runs, run)...);
    }
    return failure;
  };
  return is_shared ? threads(count, grain_of(cost), Work::of(slices)) : slices(0, count);
}

} // namespace aten_codegen::py
