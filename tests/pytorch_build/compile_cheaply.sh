#!/bin/sh
# A compiler launcher. Our files keep PyTorch's real flags, and PyTorch's files get -O0.
case "$*" in
  */UnboxingFunctions_*.cpp | */RegisterCodegenUnboxedKernels_*.cpp) exec "$@" ;;
  */torch_cpu.dir/*)
    # A few files clash with what the precompiled header declares.
    [ -f common.pch ] && "$@" -O0 -w -include-pch common.pch 2>/dev/null && exit ;;
esac
exec "$@" -O0 -w
