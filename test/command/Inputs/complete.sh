#!/usr/bin/env bash
# Prints what the completion script $1 offers at the end of each other argument.
# shellcheck source=utils/package/completion/gpufeat.sh
source "$1"
for line in "${@:2}"; do
  read -ra COMP_WORDS <<<"$line"
  COMP_CWORD=$((${#COMP_WORDS[@]} - 1))
  _gpufeat gpufeat
  echo "$line:" "${COMPREPLY[@]}"
done
