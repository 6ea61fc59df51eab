# Written by byoh-hostagent. Bash reads this before each command of the bootstrap data. It hands the variables,
# functions, folder and umask of one command on to the next, as cloud-init's one script would.
unset BASH_ENV
declare -A __inherited
for __name in $(compgen -v); do __inherited[$__name]=${!__name}; done

__hand_on() {
  set +eu
  for __name in $(compgen -v); do
    case $__name in
      _ | __* | BASH* | EPOCH* | FUNCNAME | HISTCMD | LINENO | OLDPWD | PIPESTATUS | PWD | RANDOM | SECONDS | SRANDOM) ;;
      *) [[ ${__inherited[$__name]+set} && ${__inherited[$__name]} == "${!__name}" ]] || declare -p "$__name" ;;
    esac
  done
  declare -f
  printf 'cd %q\n' "$PWD"
  umask -p
}

# shellcheck source=/dev/null
source "${BASH_SOURCE[0]}.state"
# shellcheck disable=SC2064 # The path is to be fixed now.
trap "__hand_on >'${BASH_SOURCE[0]}.state'" EXIT
