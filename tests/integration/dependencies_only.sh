#!/usr/bin/env bash
# A compiler launcher. For a generated file, it logs the name and writes the real depfile and an
# empty object file, because these tests check only what gets rebuilt.
source=${*: -1}
case $source in *UnboxingFunctions_* | *RegisterCodegen*) ;; *) exec "$@" ;; esac
object=${*: -3:1}
basename "$source" >>"$COMPILE_LOG"
"$@" -E -fdirectives-only && "$1" -x c++ -c /dev/null -o "$object"
