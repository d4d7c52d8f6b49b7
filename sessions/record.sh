#!/bin/sh
# Records every session again from its script, and rewrites the command reference.
# A script's first line is `# regscope ARGS`: its input and options.
set -eu
cd "$(dirname "$0")/.."
cargo build --quiet
regscope=${CARGO_TARGET_DIR:-target}/debug/regscope

"$regscope" reference > docs/commands.md
for script in sessions/*.commands; do
  session=${script%.commands}.session
  rm -f "$session.new"
  sed -n '1s/^# regscope//p' "$script" | xargs "$regscope" --batch -x "$script" --record "$session.new" > /dev/null
  mv "$session.new" "$session"
  echo "$session"
done
