#!/bin/sh
# The tests' default compiler: g++, with the shortcuts that quick_compiler.py describes.
case "$*" in
  *torch/include* | *torch_cpu*) exec python3 -IS "${0%/*}/quick_compiler.py" "$@" ;;
  *) exec g++ "$@" ;;
esac
