#!/usr/bin/env bash
# A compiler launcher. For generated files it logs the name and writes the true dependencies,
# but an empty object: these tests are about what gets rebuilt.
source=${*: -1}
case $source in *UnboxingFunctions_* | *RegisterCodegen*) ;; *) exec "$@" ;; esac
object=${*: -3:1}
basename "$source" >>"$COMPILE_LOG"
"$@" -E -fdirectives-only && "$1" -x c++ -c /dev/null -o "$object"
