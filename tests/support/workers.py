"""The scripts that a `Workload` runs as its steps and agents. `note` writes in its ledger."""

# A step or a subagent: it leaves an ignored file and a commit, once the disk has room.
_COMMIT = """
commit() {
  until git add -A && git commit -q --allow-empty -m $HEELER_RUN; do sleep 0.1; done
  note committed $(git rev-parse HEAD)
}
"""
_FILES = f"""{_COMMIT}
until echo $HEELER_RUN >.env; do sleep 0.1; done; note ignored
until echo $HEELER_RUN >$HEELER_RUN; do sleep 0.1; done; note wrote
sleep $PAUSE
commit
"""
SCRIPT = f"note began; note found $(git rev-parse HEAD)\n{_FILES}"
_ANSWER = """
if [ "$HEELER_STEP" ]; then
  until heeler step done; do :; done
fi
until heeler report --result "answer of $HEELER_RUN"; do :; done; note answered
exec sleep 9999
"""
WORKER = SCRIPT + _ANSWER

# The rest take messages, which are added to the file $1.
_LISTENS = """
note began
transcript=$1
touch "$1"
# So that a full disk does not cut a message short.
while fallocate --keep-size --length 64K "$1" 2>&1 | grep -q "No space"; do sleep 0.1; done
# A call whose answer was lost may be refused when it is made again.
say() { until heeler "$@" || [ $? = 3 ]; do :; done; }
each_turn() {
  while :; do
    size=$(wc -c <"$transcript")
    if [ "$size" != "$seen" ]; then
      say report --state working; "$@"; say report --result Noted.
    fi
    seen=$size
    sleep 0.1
  done
}
"""
# It starts its subagents once, also across revivals. Each one's name ends with its host.
LEAD = f"""{_LISTENS}
for child in $CHILDREN; do
  until [ -e "$1.$child" ]; do
    if known=$(heeler status --all --json); then
      case $known in
        *'"'$child'"'*) touch "$1.$child";;
        *) heeler start --agent worker --name $child --host ${{child##*-}} Work. || sleep 0.5;;
      esac
    fi
  done
done
each_turn :
"""
# The critic rejects work until its author has mended it, which that does only when it is told to.
_MENDED = "mended=mended-$(git branch --show-current | tr / -)"
AUTHOR = f"""{_LISTENS}{_FILES}{_MENDED}
turn() {{
  if grep -q "Mend it" "$transcript" && [ ! -e $mended ]; then
    until echo >$mended; do sleep 0.1; done
  fi
  [ -z "$(git status --porcelain)" ] || commit
  say step done
}}
each_turn turn
"""
CRITIC = f"""{_LISTENS}{_MENDED}
turn() {{
  head=$(git rev-parse HEAD)
  if git cat-file -e $head:$mended; then
    note accepted $head
    say step verdict accept --note Fine.
  else
    say step verdict reject --note "Mend it."
  fi
}}
each_turn turn
"""
# It meets a usage limit once in each conversation, and works only when it is told of the reset.
RATIONED = f"""{_LISTENS}
if [ ! -e "$1.limited" ]; then
  until touch "$1.limited"; do sleep 0.1; done
  note limited ${{reset:=$(($(date +%s) + 3))}}
  say report --state limited --until $reset
  until grep -q "limit has reset" "$1"; do sleep 0.1; done
  note resumed $(date +%s)
  say report --state working
fi
{_FILES}{_ANSWER}"""

VERIFY = "note verified $(git rev-parse HEAD^{tree})"
BROKEN = "broken"
"""No plan passes its own check while this file is on its base."""
LANDING_CHECK = f"test ! -e {BROKEN} && sleep 0.2 && note passed $(git rev-parse HEAD^{{tree}})"
