# shellcheck shell=bash
# Completion for bash. gpufeat itself lists the words; without any, files are
# offered.
_gpufeat() {
  local word before=()
  COMPREPLY=()
  # Bash makes three words of --format=json.
  for word in "${COMP_WORDS[@]:1:COMP_CWORD-1}"; do
    [[ $word == -- ]] && return
    [[ $word == = ]] || before+=("$word")
  done
  word=${COMP_WORDS[COMP_CWORD]#=}
  mapfile -t COMPREPLY < <(GPUFEAT_COMPLETE=$word "$1" "${before[@]}" 2>/dev/null | cut -f 1)
}
complete -o default -F _gpufeat gpufeat
