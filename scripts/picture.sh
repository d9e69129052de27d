#!/usr/bin/env bash
# Makes the README's picture from the demo's report. It needs Chromium.
set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/.."

aaa demo >/dev/null
chromium --headless --no-sandbox --disable-gpu --disable-background-networking --hide-scrollbars \
  --window-size=980,595 --screenshot=docs/report.png output/demo/demo_answers/report.html
