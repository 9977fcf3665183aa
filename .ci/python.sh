# Sourced, after install.sh, by the suites that are written in Python. They share one environment and one set of rules.

python3 -c 'import ensurepip' 2>/dev/null || install_packages python3-venv

target=$(realpath -m "${CARGO_TARGET_DIR:-target}")
venv=$target/interop/venv
if ! cmp -s tests/interop/requirements.txt "$venv/installed.txt"; then
    python3 -m venv --clear "$venv"
    "$venv/bin/pip" install --quiet --requirement tests/interop/requirements.txt
    cp tests/interop/requirements.txt "$venv/installed.txt"
fi

# check_python DIR
check_python() (
    rules=$PWD/tests/interop/pyproject.toml
    export RUFF_CACHE_DIR=$target/interop/ruff MYPY_CACHE_DIR=$target/interop/mypy
    cd "$1"
    "$venv/bin/ruff" format --config "$rules" --check --quiet
    "$venv/bin/ruff" check --config "$rules" --quiet
    "$venv/bin/mypy" --config-file "$rules" --no-error-summary .
)
