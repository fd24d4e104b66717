// Each asks `muster __complete` for lines of a word, a tab and a description, and offers files when there are none.
// So a script that was saved once stays right as commands change.

const bash = `_muster() {
  local word
  COMPREPLY=()
  while IFS=$'\\t' read -r word _; do
    COMPREPLY+=("$(printf %q "$word")")
  done < <(muster __complete -- "\${COMP_WORDS[@]:1:COMP_CWORD}" 2>/dev/null)
}
complete -o default -F _muster muster`

const zsh = `#compdef muster
_muster() {
  local word description
  local -a found
  muster __complete -- "\${(@Q)words[2,CURRENT]}" 2>/dev/null | while IFS=$'\\t' read -r word description; do
    found+=("\${word//:/\\\\:}\${description:+:$description}")
  done
  if (( $#found )); then _describe muster found; else _files; fi
}
if [[ $funcstack[1] == _muster ]]; then _muster "$@"; else compdef _muster muster; fi`

const fish = `function __muster_complete
    set -l words (commandline -opc)
    set -l current (commandline -ct)
    set -e words[1]
    muster __complete -- $words "$current" 2>/dev/null | string match '*'
    or __fish_complete_path "$current"
end
complete -c muster -f -a '(__muster_complete)'`

export const SCRIPTS = { bash, zsh, fish } as const
export type Shell = keyof typeof SCRIPTS
