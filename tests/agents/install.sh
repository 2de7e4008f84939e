#!/bin/sh
# Installs the agent programs that `make test-agents` drives into .rig/agents (Linux, Node.js 20 or newer).
set -eu

PACKAGES="@anthropic-ai/claude-code@2.1.358 @openai/codex@0.177.4 @google/gemini-cli@0.72.0
@github/copilot@1.0.102 opencode-ai@1.19.5"
AIDER="aider-chat==0.86.2"

rig="$(cd "$(dirname "$0")/../.." && pwd)/.rig/agents"
if [ "$(cat "$rig/installed" 2>/dev/null)" = "$PACKAGES $AIDER" ]; then
    exit 0
fi
mkdir -p "$rig/bin"
cd "$rig"

# shellcheck disable=SC2086
npm install --prefix . --ignore-scripts --no-audit --no-fund --loglevel=error $PACKAGES
for program in codex gemini copilot; do
    ln -sf "../node_modules/.bin/$program" bin/
done
# Without their install scripts, these two launchers are placeholders for the platform's binary.
arch="$(node -p process.arch)"
ln -sf "../node_modules/@anthropic-ai/claude-code-linux-$arch/claude" bin/
ln -sf "../node_modules/opencode-linux-$arch/bin/opencode" bin/

"${PYTHON:-python3}" -m venv aider
aider/bin/pip install -q --disable-pip-version-check "$AIDER"
ln -sf ../aider/bin/aider bin/

printf '%s' "$PACKAGES $AIDER" > installed
