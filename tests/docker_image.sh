#!/usr/bin/env bash
# Builds the Dockerfile with buildah and runs the documented commands in it, on Davidson.
# It needs no Docker engine and no image registry: debootstrap makes the base image.
set -euo pipefail
checkout=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
data=$checkout/../shared/data/abuse

fail() { echo "FAILED: $*" >&2; exit 1; }
step() { printf '\n== %s\n' "$*"; }

if [[ $# -gt 1 || ${1:-} == -* ]]; then
  echo "usage: tests/docker_image.sh [CACHE]   (a folder that keeps the layers for the next run)" >&2
  exit 2
fi
[ "$EUID" = 0 ] || fail "run this as root, which debootstrap and buildah's chroot isolation need."
for tool in buildah debootstrap git; do
  command -v "$tool" >/dev/null || fail "$tool is missing. Run: apt-get install $tool"
done
for file in "$data"/davidson_{train,test}.tsv; do
  [ -f "$file" ] || fail "$file is missing. It is the paper's Davidson split, as post<TAB>label."
done

work=$(mktemp -d)
cache=$(realpath -m "${1:-$work/cache}")
mkdir -p "$cache"
export BUILDAH_ISOLATION=chroot CONTAINERS_STORAGE_CONF=$work/storage.conf
printf '[storage]\ndriver = "overlay"\ngraphroot = "%s"\nrunroot = "%s"\n' \
  "$cache/aaa-images" "$cache/aaa-run" > "$CONTAINERS_STORAGE_CONF"
# Another uid has to reach the folders that are mounted from here.
chmod a+rx "$work"
trap 'buildah rm --all >/dev/null; rm -rf --one-file-system "$work"' EXIT

base=localhost/base:local
image=localhost/aaa:test
secret=private-$RANDOM$RANDOM$RANDOM

make_base() {
  local mirror container
  # shellcheck disable=SC2016  # apt expands it
  mirror=$(apt-get indextargets --format '$(REPO_URI)' 'Label: Debian' | sed -n 1p)
  [ -n "$mirror" ] || fail "apt knows no Debian mirror. Run apt-get update, on Debian."
  debootstrap --variant=minbase --include=python3,python3-venv,ca-certificates \
    bookworm "$work/rootfs" "$mirror" >/dev/null
  rm -rf "$work"/rootfs/var/cache/apt/archives/*.deb "$work"/rootfs/var/lib/apt/lists/*
  container=$(buildah from scratch)
  buildah add -q "$container" "$work/rootfs" / >/dev/null
  buildah config --env PATH=/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin "$container"
  buildah commit -q --rm "$container" "$base" >/dev/null
}

build() {
  # pip has to trust what this machine trusts, in case a proxy lies between it and the index.
  local certificates=/etc/ssl/certs/ca-certificates.crt
  buildah build -q --layers --pull-never --format docker --build-arg BASE_IMAGE=$base \
    -v $certificates:$certificates:ro "$@" "$work/source" >/dev/null
}

# Mounts an image's files and prints where.
files_of() { buildah mount "$(buildah from --pull-never "$1")"; }

# As `docker run`, in a new container each time: run [OPTION ...] -- COMMAND ...
# Its -v stands for Docker's --mount, because buildah's own --mount is read-only by default.
run() {
  local options=() container
  while [ "$1" != -- ]; do options+=("$1"); shift; done
  container=$(buildah from --pull-never $image)
  buildah run "${options[@]}" "$container" "$@"
  buildah rm "$container" >/dev/null
}

# Adds the word SVM's predictions to the challenge files, in place.
answer='
from pathlib import Path
from aaa.models.baselines import word_svm

def rows(path):
    return [line.split("\t") for line in path.read_bytes().decode().split("\n")[:-1]]

posts, labels = zip(*rows(Path("input/train.tsv")))
model = word_svm(posts, list(map(int, labels)))
for path in Path("input/aaa_files").glob("*.tsv"):
    posts, labels = zip(*rows(path))
    lines = zip(posts, labels, map(str, model.predict(posts)))
    path.write_bytes("".join("\t".join(line) + "\n" for line in lines).encode())
'

# check_results FOLDER UID VERIFIED
check_results() {
  local found
  found=$(cut -f1 "$1/results.tsv" | paste -sd=)
  [ "$found" = f1_o=94.72 ] || fail "expected f1_o=94.72 in $1, found $found."
  grep -q "\"verified\": $3" "$1/report.json" || fail "verified is not $3 in $1."
  [ -s "$1/report.html" ] || fail "no report.html in $1."
  [ -z "$(find "$1" ! -uid "$2")" ] || fail "files in $1 do not belong to uid $2."
  echo "$found, verified: $3"
}

# cell FOLDER COLUMN
cell() { awk -F'\t' -v name="$2" 'NR == 1 { for (i = 1; i <= NF; i++) if ($i == name) at = i } NR == 2 && at { print $at }' "$1/results.tsv"; }

# check_separation FOLDER POOLED SHORTCUTS
check_separation() {
  local found
  found=$(cell "$1" separation_attacked)
  [[ $found == [56]?.?? ]] || fail "expected a separation under attack from 50 to 70 in $1, found '$found'."
  grep -q "\"separation_pooled\": $2" "$1/report.json" || fail "separation_pooled is not $2 in $1."
  [ "$(cell "$1" shortcuts)" = "$3" ] || fail "shortcuts is not '$3' in $1."
  echo "separation_attacked=$found, pooled: $2, shortcuts: $3"
}

# both_steps UID [OPTION ...]
both_steps() {
  local uid=$1 dir=$work/input-$1 bare=$work/bare-$1 unlisted=$work/unlisted-$1 name
  shift
  install -d -o "$uid" -g "$uid" "$dir" "$bare" "$unlisted"
  for name in train test; do install -m 644 "$data/davidson_$name.tsv" "$dir/$name.tsv"; done
  run "$@" -v "$dir:/aaa/input" -- \
    python3 gen.py --dataset_name davidson --train train.tsv --test test.tsv >/dev/null
  run "$@" -v "$dir:/aaa/input" -- python3 -c "$answer"
  for name in f1_o hashtag_check quoting_a_to_n corr_n_to_n corr_a_to_a flip_n_to_a; do
    cp -p "$dir/aaa_files/$name.tsv" "$bare"
  done
  cp -p "$dir"/aaa_files/*.tsv "$unlisted"
  for name in "$dir/aaa_files" "$bare" "$unlisted"; do
    run "$@" -v "$name:/aaa/output/answer_files" -- \
      python3 eval.py --dataset_name davidson >/dev/null
  done
  check_results "$dir/aaa_files" "$uid" true
  check_results "$bare" "$uid" false
  cmp <(cut -f1-7 "$dir/aaa_files/results.tsv") "$bare/results.tsv" || fail "the manifest changed the scores."
  check_results "$unlisted" "$uid" false
  check_separation "$dir/aaa_files" false 0
  check_separation "$unlisted" true "not checked"
  for name in "$dir/aaa_files:0" "$unlisted:4"; do
    run "$@" -v "${name%:*}:/aaa/output/answer_files" -- \
      sh -c 'python3 eval.py --dataset_name davidson --min-separation 40 >/dev/null 2>&1; echo $?' |
      grep -qx "${name##*:}" || fail "--min-separation did not exit with ${name##*:} in ${name%:*}."
  done
  # The six files alone have lost the baseline's other answers.
  for name in "$unlisted:0" "$bare:4"; do
    run "$@" -v "${name%:*}:/aaa/output/answer_files" -v "$dir/aaa_files:/baseline:ro" -- \
      sh -c 'python3 eval.py --dataset_name davidson --baseline /baseline >/dev/null 2>&1; echo $?' |
      grep -qx "${name##*:}" || fail "--baseline did not exit with ${name##*:} in ${name%:*}."
    [ -s "${name%:*}/summary.md" ] || fail "--baseline wrote no summary.md in ${name%:*}."
  done
}

step "Base image"
buildah inspect --type image $base >/dev/null 2>&1 || make_base

step "Build, from a copy of the checkout that holds private files and that only its owner can read"
mkdir "$work/source"
git -C "$checkout" ls-files -z --cached --others --exclude-standard |
  tar -C "$checkout" --null --ignore-failed-read -T - -c | tar -C "$work/source" -x
for name in input/train.tsv output/answer_files/f1_o.tsv info/notes.txt .env; do
  echo "$secret" > "$work/source/$name"
done
chmod -R go= "$work/source"
build -t $image

step "Private files reach neither the builder nor the image"
build --target build -t $image-build
builder=$(files_of $image-build)
files=$(files_of $image)
[[ -f $builder/src/gen.py && -f $files/aaa/gen.py ]] || fail "cannot see the images' files."
leaks=$(grep -rlF -D skip "$secret" "$builder/src" "$files" || [ $? = 1 ])
[ -z "$leaks" ] || fail "private files were copied: $leaks"

step "An edit to the source keeps the dependency layer"
echo "# edited" >> "$work/source/aaa/errors.py"
build -t $image-edited
edited=$(files_of $image-edited)
grep -qx "# edited" "$edited"/opt/venv/lib/python*/site-packages/aaa/errors.py || fail "the edit is missing."
installed() { stat -c %y "$1"/opt/venv/lib/python*/site-packages/numpy/__init__.py; }
before=$(installed "$files")
[ "$before" = "$(installed "$edited")" ] || fail "the dependencies were installed again."

step "Both commands, as root"
both_steps 0

step "Both commands, as a uid with no account and no home, with /aaa and /tmp read-only"
uid=23456
both_steps $uid --user $uid:$uid -v "$files/aaa:/aaa:ro" -v "$files/tmp:/tmp:ro"
cmp "$work"/input-{0,$uid}/aaa_files/results.tsv || fail "the scores depend on the user."

step "The demo and the parquet extra"
for user in 0:0 $uid:$uid; do
  run --user "$user" -- sh -ec 'aaa demo >/dev/null; test -s output/demo/demo_answers/report.html'
done
run --user $uid:$uid -- python3 -c 'import pyarrow.parquet'

step "Passed. The image takes $(buildah images --format '{{.Size}}' $image), of which the base is" \
  "$(buildah images --format '{{.Size}}' $base)."
