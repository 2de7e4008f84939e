#!/bin/sh
# Installs the real servers and tools that `make e2e` tests against into .rig/. Needs micromamba.
# A step that has already run with the same versions is skipped.
set -eu

RIG=${KELIX_RIG:-$(cd "$(dirname "$0")/../.." && pwd)/.rig}
mkdir -p "$RIG"

# once NAME COMMAND...: run the command unless it already succeeded with the same words.
once() {
    stamp="$RIG/$1.installed"
    shift
    if [ "$(cat "$stamp" 2>/dev/null)" != "$*" ]; then
        "$@"
        echo "$*" >"$stamp"
    fi
}

conda() {
    prefix="$RIG/$1"
    shift
    command -v micromamba >/dev/null || { echo "make e2e needs micromamba on PATH" >&2; exit 2; }
    rm -rf "$prefix"
    micromamba create --quiet --yes --prefix "$prefix" --override-channels --channel conda-forge "$@"
}

node_packages() {
    PATH="$RIG/node/bin:$PATH" npm install --prefix "$RIG/npm" --ignore-scripts --save-exact \
        --no-audit --no-fund --loglevel error "$@"
}

once node conda node nodejs=24
# emulate 1.x is an unrelated package.
once npm node_packages emulate@0.12.2 @octokit/openapi@24.0.0
