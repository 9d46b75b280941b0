# Installs Heeler in the virtual environment $venv, from the zip of wheels on standard input.
# $same_python names the sender's Python, which its compiled libraries fit.
set -eu

is_new_enough() { "$1" -c 'import sys; sys.exit(sys.version_info < (3, 11))' 2>/dev/null; }
run_pip() { "$venv/bin/python" -m pip --disable-pip-version-check --quiet --no-input "$@"; }
# The user's settings for pip, such as `user` or `constraint`, are meant for other things.
install_sent() {
    (
        export PIP_CONFIG_FILE=/dev/null
        run_pip --isolated install --no-compile --no-index --find-links . "$@"
    )
}

if ! is_new_enough "$venv/bin/python"; then
    PATH=$PATH:$HOME/.local/bin:/usr/local/bin:/opt/homebrew/bin
    for python in "$same_python" python3 python3.14 python3.13 python3.12 python3.11 ""; do
        [ -n "$python" ] || { echo "It has no Python 3.11 or later."; exit 1; }
        is_new_enough "$python" && break
    done
    "$python" -m venv --clear --without-pip "$venv"
fi

sent=$(mktemp -d "$venv/sent.XXXXXX")
trap 'rm -rf "$sent"' EXIT
trap 'exit 1' HUP PIPE TERM
cd "$sent"
cat > all.zip
"$venv/bin/python" -m zipfile -e all.zip .

# Debian's Python comes without pip, and an old pip does not run on a new Python.
for wheel in pip-*.whl; do
    [ ! -e "$wheel" ] || "$venv/bin/python" -m zipfile -e "$wheel" sent-pip
done
export PYTHONPATH="$sent/sent-pip"
if ! run_pip install --help >/dev/null 2>&1; then
    unset PYTHONPATH
    "$venv/bin/python" -m ensurepip >/dev/null
fi

# The libraries go first, so that a failure leaves the earlier Heeler in place.
install_sent -r requirements.txt 2>/dev/null || run_pip install --no-user -f . -r requirements.txt
install_sent --force-reinstall --no-deps heeler-*.whl
