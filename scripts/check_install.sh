#!/usr/bin/env bash
# Install into a clean environment outside the checkout, and use the product from there.
#   scripts/check_install.sh                           a wheel built from this checkout
#   scripts/check_install.sh "git+file://$PWD"         or anything else that pip can install
# PYTHON names the interpreter.
set -euo pipefail
checkout=$(cd "$(dirname "$0")/.." && pwd)
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
cd "$scratch"

"${PYTHON:-python$(cat "$checkout/.python-version")}" -m venv environment
if [ $# -eq 0 ]; then
    environment/bin/pip wheel --quiet --no-deps --wheel-dir wheels "$checkout"
    set -- wheels/*.whl
fi
environment/bin/pip install --quiet "$@"
PATH="$scratch/environment/bin:$PATH"

clusterrates init
test -s clusterrates.toml
# Each named Kepler config must be found and must ask for its data. Nothing is downloaded.
for name in bryson2020 kepler-dr25 eta-earth; do
    printf 'extends = "%s"\ndownloads.enabled = false\n' "$name" >offline.toml
    message=$(clusterrates run offline.toml --out kepler 2>&1) && exit 1
    grep -q "There is no file dr25_kois_archive.txt\|There is no file detection_tables" <<<"$message"
done
clusterrates run --out simulated --quiet
test -s simulated/report.html
test "$(wc -l <simulated/tables/rates.csv)" -eq 281
echo "Installed and ran from $*"
