#!/bin/sh
# usage: embed.sh FILE
# Prints C source that holds the file, with a NUL after it, as `const char embedded_NAME_EXT[]`.
set -eu
name=embedded_$(basename "$1" | tr -c 'A-Za-z0-9\n' _)
echo "extern const char ${name}[];"
echo "const char ${name}[] = {"
od -An -v -to1 "$1" | sed "s/ \([0-7]\{3\}\)/'\\\\\1',/g"
echo "0};"
