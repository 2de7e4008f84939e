#!/usr/bin/env bash
# Installs this copy of Kelix where the project's toolchain cannot see it, and runs one stage.
# Nothing is cached: a job that runs an agent can write to the cache that a job with a token would read.
set -euo pipefail

source=$(cd "$(dirname "${BASH_SOURCE[0]}")/../../.." && pwd)
venv=$(mktemp -d "$RUNNER_TEMP/kelix-python.XXXXXX")

fail() {
    echo "::error title=Kelix::$1"
    printf '### Kelix %s\n\n%s\n' "$KELIX_STAGE" "$1" >>"$GITHUB_STEP_SUMMARY"
    exit 2
}

# The first python3 on PATH may be the project's, and too old.
find_python() {
    local usable='import sys, venv, pip; sys.exit(sys.version_info < (3, 11))' python
    for python in python3 /usr/bin/python3 "${RUNNER_TOOL_CACHE:-/opt/hostedtoolcache}"/Python/3.*/*/bin/python3; do
        if "$python" -I -c "$usable" 2>/dev/null; then
            echo "$python"
            return
        fi
    done
    return 1
}

# -I, here and below, keeps the repository's files from being imported.
install() {
    "$1" -I -m venv --without-pip "$venv" &&
        GITHUB_TOKEN='' "$1" -I -m pip --python "$venv/bin/python" install --quiet --no-compile --no-cache-dir \
            --disable-pip-version-check --root-user-action ignore \
            --no-deps --only-binary :all: --require-hashes --requirement "$source/requirements.lock"
}

python=$(find_python) || fail "The runner has no Python 3.11 or newer with pip; add actions/setup-python before this step."
(cd "$venv" && install "$python") || fail "Kelix's dependencies could not be installed; the step's log has pip's reason."
for folder in "$venv"/lib/python3*/site-packages; do
    echo "$source/src" >"$folder/kelix.pth"
done

options=()
[[ $KELIX_STAGE == pick ]] || options+=("--claims=$KELIX_CLAIMS" "--results=$RUNNER_TEMP/kelix-results")
[[ $KELIX_STAGE != land ]] || options+=("--verdicts=$KELIX_VERDICTS")
exec "$venv/bin/python" -I -m kelix_action stage "$KELIX_STAGE" ${options[@]+"${options[@]}"}
