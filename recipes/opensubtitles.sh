#!/usr/bin/env bash
# Fetch OpenSubtitles2016 and split it by film, as the paper does. Run it again to resume.
#
# usage: opensubtitles.sh [FLAGS] FOLDER      writes FOLDER/{train,valid,test}.{de,en}
#   --seed N     of the draw (default: 1)
#   --films N    to hold out, half for valid and half for test (default: 400)
#   --units N    to keep in valid and in test (default: 5000)
#   --pair A-B   the languages, in OPUS's alphabetical order (default: de-en)
#   --zip FILE   the OPUS zip; downloaded if it is not there (default: FOLDER.A-B.zip)
#   --url URL    where to download it (default: OPUS's copy of the 2016 release)
set -euo pipefail

usage() { sed -n '2,/^set /s/^# \{0,1\}//p' "$0"; }
fail() { echo "opensubtitles.sh: error: $1" >&2; exit 1; }

pair=de-en seed=1 films=400 units=5000 zip='' url='' folder=''
while (($#)); do
    case $1 in
        -h | --help) usage; exit ;;
        --seed | --films | --units | --pair | --zip | --url)
            (($# > 1)) || fail "$1 needs a value"
            printf -v "${1#--}" %s "$2"
            shift ;;
        -*) fail "unknown flag $1; see --help" ;;
        *) [[ -z $folder ]] || fail "give one folder, not $folder and $1"; folder=${1%/} ;;
    esac
    shift
done
[[ -n $folder ]] || { usage >&2; exit 2; }
[[ $seed.$films.$units =~ ^[0-9]+\.[0-9]+\.[0-9]+$ ]] || fail "--seed, --films and --units take whole numbers"
[[ $pair =~ ^[a-z_]+-[a-z_]+$ ]] || fail "--pair $pair: expected two languages, as in de-en"
python -c 'import ctx_preprocessing' 2> /dev/null || fail "activate the environment that has ctx_fairseq installed"

zip=${zip:-$folder.$pair.zip}
url=${url:-https://object.pouta.csc.fi/OPUS-OpenSubtitles/v2016/moses/$pair.txt.zip}
if [[ ! -e $zip ]]; then
    curl --fail --location --create-dirs --continue-at - --output "$zip.partial" --url "$url" ||
        fail "cannot download $url; run this again to resume, or fetch the file yourself and pass --zip"
    mv -- "$zip.partial" "$zip"
fi
python -m ctx_preprocessing.opensubtitles --langs "${pair%-*}" "${pair#*-}" \
    --seed "$seed" --films "$films" --units "$units" -- "$zip" "$folder"
