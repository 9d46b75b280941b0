# Every agent's hook. It leaves the event in the spool, and `events.py` reads it in the supervisor.
#
#     hook.sh PYTHON claude [RUN [THE USER'S STATUS LINE]]
#     hook.sh PYTHON codex CODEX_HOME
#     hook.sh PYTHON AGENT [RUN]
#
# It runs on every turn, so it starts Python only for what is rare. It must never exit with 2,
# which makes an agent refuse the prompt.

python=$1 agent=$2 run=${3-} pid=${HEELER_AGENT_PID:-$PPID} folder= socket= token=
case $agent in
claude)
    pid=${CLAUDE_PID-} folder=${CLAUDE_CONFIG_DIR:-$HOME/.claude}
    socket=${CLAUDE_CODE_MESSAGING_SOCKET-} token=${CLAUDE_CODE_MESSAGING_TOKEN-}
    case $folder in /*) ;; *) folder=$PWD/$folder ;; esac
    ;;
codex) run= folder=$3 ;;
esac
status_line=${4+yes} own_status_line=${4-}
PATH=${PATH:+$PATH:}/usr/bin:/bin

in_python() {
    module=$1
    shift
    "$python" -P -m "heeler.supervisor.agents.$module" "$@"
}

# The fields that hold nothing of what was said, each on a line.
plain_fields() {
    names='session_id|transcript_path|hook_event_name|source|agent_id'
    names="$names|do|conversation|transcript|socket|outcome"
    LC_ALL=C grep -aoE "\"($names)\": ?\"([^\"\\\\]|\\\\.)*\""
}

has_delegated() {
    case $fields in
    *'"session_id":'*) conversation=${fields#*\"session_id\":*\"} ;;
    *'"conversation":'*) conversation=${fields#*\"conversation\":*\"} ;;
    *) return 1 ;;
    esac
    conversation=${conversation%%\"*}
    [ "$conversation" ] && [ -d "$state/artifacts/$conversation" ]
}

event() {
    printf '%s\000%s\000%s\000%s\000%s\000%s' "$agent" "$pid" "$folder" "$socket" "$token" "$input"
}

# Fails unless a supervisor listens. Holding the pipe open for a moment keeps this from blocking.
ring() {
    [ -p "$state/bell" ] && (
        exec 3<>"$state/bell" >"$state/bell"
        exec 3<&-
        echo
    ) 2>/dev/null
}

fields=
if [ "$run" ]; then
    input=$(cat)
    case $input in *'"SessionStart"'*) fields=$(printf %s "$input" | plain_fields) ;; esac
else
    # What the user and their own agent say to each other is not Heeler's to keep.
    fields=$(plain_fields)
    input=$fields
    # In a pane, this is the run's agent, which has hooks of its own, or an agent that it started.
    [ "${HEELER_RUN+set}" ] && exit 0
fi

case ${OSTYPE-} in
darwin*) state="$HOME/Library/Application Support/heeler" ;;
*) state=${XDG_STATE_HOME:-$HOME/.local/state}/heeler ;;
esac
state=${HEELER_HOME:-${HEELER_STATE_DIR:-$state}}
[ -d "${HEELER_SPOOL:-$state/spool}" ] || state=$(in_python hooks folder) || exit 1
spool=${HEELER_SPOOL:-$state/spool}

name=${run:-no-run}.$$
while [ -e "$spool/$name.hook" ]; do name=${name}0; done
waits=
if [ "${HEELER_HOOK_WAITS-}" ]; then
    # For the operator's answer to a permission dialog, which `waiting_hooks.py` gives.
    waits=${HEELER_SPOOL:-$state/runs/$run}/.${name##*.}
    rm -f "$waits.ask" "$waits.answer"
    if mkfifo -m 600 "$waits.ask" 2>/dev/null; then exec 4<>"$waits.ask"; else waits=; fi
fi
# The mask is for this file alone. A supervisor that is started below must get the user's.
if ! (umask 077 && event >"$spool/.$name" && exec mv -f "$spool/.$name" "$spool/$name.hook") 2>/dev/null; then
    rm -f "$spool/.$name"
    # The next status line says all that this one did.
    [ "$status_line" ] || event | in_python hooks keep "$spool/$name.hook"
fi

if [ -z "${HEELER_SPOOL-}" ] && ! ring && [ ! -e "$state/shut-down" ]; then
    if [ "$run" ] || has_delegated; then in_python hooks wake; fi
fi

if [ "$waits" ]; then
    [ "$agent" = claude ] || echo # Its next event may follow.
    read -r _ <&4
    cat "$waits.answer" 2>/dev/null
    rm -f "$waits.answer"
    exit 0
fi
if [ "$own_status_line" ]; then
    printf %s "$input" | /bin/sh -c "$own_status_line"
fi
case $fields in
*'"agent_id":'*) ;;
*'"SessionStart"'*) has_delegated && in_python hooks catalog "$conversation" ;;
esac
loaded=${HEELER_SPOOL:-$state/runs/$run}/tools-loaded
if [ "$run" ] && [ -e "$state/runs/$run/mcp.json" ] && [ ! -e "$loaded" ]; then
    case $input in *'"UserPromptSubmit"'*) in_python claude.first_prompt "$run" ;; esac
fi
exit 0
