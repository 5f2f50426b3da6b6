#!/usr/bin/env bash
# Judges the current branch against a base, and exits as `moot vote` does.
#   MOOT_MODEL=ollama:qwen3 path/to/judge.sh origin/main
set -euo pipefail
base=${1:-origin/main}
settings=$(dirname "${BASH_SOURCE[0]}")/gate.toml

git diff "$base"...HEAD | moot vote "Merge this?" --file - --gate --config "$settings"
