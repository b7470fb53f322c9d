#!/usr/bin/env bash
# conforms.sh FOLDER gpu|cpu NAME...: builds each program of this folder, runs it
# on a real GPU or under `gpufeat run`, and compares what it prints with
# NAME.expected.
set -euo pipefail
here=$(dirname "$(readlink -f "$0")")
rm -rf "$1" && mkdir "$1" && cd "$1"
where=$2
shift 2
for name; do
  nvcc -std=c++20 -w -cudart shared "$here/$name.cu" -o "$name" \
    '-gencode=arch=compute_90a,code=[sm_90a,compute_90a]'
  launcher=()
  [[ $where == gpu ]] || launcher=(gpufeat run -o "$name.run" --)
  "${launcher[@]}" "./$name" | diff "$here/$name.expected" -
done
