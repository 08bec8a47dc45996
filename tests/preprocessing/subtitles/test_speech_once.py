"""The rule for subtitles, over generated files: all speech is translated once, and nothing else is."""

import html
import itertools
import random
import re

import pytest

SPEECH = re.compile(r"wort[a-z]+", re.I)  # every spoken word is unique; "tran" takes the place of "wort"
TAGS = {
    "srt": ["<i>{}</i>", '<font color="#ff0">{}</font>', "{{\\an8}}{}", "{{y:i}}{}", '<span class="a">{}</span>'],
    "vtt": ["<i>{}</i>", "<c.cyan>{}</c>", "<v Ida Berg>{}</v>", "&lrm;{}", "<00:00:01.000>{}", "<lang de>{}</lang>"],
    "ass": ["{{\\i1}}{}{{\\i0}}", "{{\\c&H00FFFF&}}{}", "{{a remark}}{}", "{{\\p1}}m 0 0 l 9 9{{\\p0}}{}"],
}
FRAMES = ["{}", "{}", "{}.", "{}?", "{},", "{}...", "...{}", "{} --", "- {}.", ">> {}", "♪ {} ♪", "[{}]", "* {} *"]
LABELS = ["OTTO: ", "DR. ROTH: ", "MANN 2 (leise): "]


def generate(format, rng):
    """A file, and the words spoken in it."""
    fresh = ("wort" + "".join(letters) for letters in itertools.product("aeiou", repeat=4))
    spoken = []

    def line():
        words = [next(fresh) for _ in range(rng.randint(1, 3))]
        spoken.extend(words)
        text = rng.choice(FRAMES).format(rng.choice([str, str.capitalize])(" ".join(words)))
        text = rng.choice(LABELS) + text if rng.random() < 0.2 else text
        return rng.choice(TAGS[format]).format(text) if rng.random() < 0.4 else text

    rolls, cues = rng.random() < 0.2, []
    for _ in range(rng.randint(1, 8)):
        cues.append([*cues[-1][-1:], line()] if rolls and cues else [line() for _ in range(rng.randint(1, 2))])
    if format == "ass":
        fields = rng.choice(["Layer, Start, End, Style, Name, Effect, Text", "Start,End,Style,Text"])
        rows = [
            "[Script Info]",
            "Title: Hafen ",
            "[V4+ Styles]",
            "Style: A, Arial, 20",
            "[Events]",
            f"Format: {fields}",
        ]
        for second, cue in enumerate(cues):
            values = {"Start": f"0:00:0{second}.00", "End": f" 0:00:0{second + 1}.00", "Text": r"\N".join(cue)}
            rows.append("Dialogue: " + ",".join(values.get(name, "0") for name in re.findall(r"\w+", fields)))
            rows += rng.choice([[], [""], ["; remark"], ["Comment: 0,0:00:01.00,0:00:02.00,A,,,check"]])
        return "\n".join(rows) + "\n", spoken
    time = rng.choice(["00:00:0{},000", "0:00:0{}.0", "00: 00: 0{},000", "00:0{}.000"])
    name = rng.choice(["{}\n", ""] + ["cue-{}\n"] * (format == "vtt"))
    gap = rng.choice(["\n\n", "\n", "\n\n\n"] + ["\n \n", "\n\nNOTE no speech\nhere\n\n"] * (format == "vtt"))
    lead = rng.choice(["", " \n" if format == "vtt" else "\n"])
    blocks = [
        f"{name.format(second + 1)}{time.format(second)} --> {time.format(second + 1)}\n{lead}" + "\n".join(cue)
        for second, cue in enumerate(cues)
    ]
    return "WEBVTT\n\n" * (format == "vtt") + gap.join(blocks) + "\n", spoken


def translate(text):
    return text.replace("wort", "tran").replace("Wort", "Tran")


def labels_and_tags(file):
    return re.findall(r"[\w<>{}♪]", re.sub(r"(?i:wort|tran)[a-z]+|\\N", "", html.unescape(file)))


def other_lines(file):
    return [line for line in file.split("\n") if not re.search("wort|tran|OTTO|ROTH|MANN", line, re.I)]


@pytest.mark.parametrize("format", ["srt", "vtt", "ass"])
def test_all_speech_is_translated_once_and_nothing_else(load, caplog, format):
    for seed in range(200):
        content, spoken = generate(format, random.Random(seed))
        film = load(content, f"film.{format}")
        assert sorted(re.findall(r"\w+", " ".join(film.units).lower())) == sorted(spoken), content
        assert len(film.speakers) == len(film.lines) == len(film.units)
        assert all(SPEECH.search(content.split("\n")[line - 1]) for line in film.lines), content

        output = film.render([translate(unit) for unit in film.units])
        assert not SPEECH.search(output), content
        assert set(re.findall("tran[a-z]+", output.lower())) == set(map(translate, spoken)), content
        assert labels_and_tags(output) == labels_and_tags(content), content
        assert other_lines(output) == other_lines(content), content

        other = random.Random(seed).choice(["srt", "vtt", "ass", "ssa"])
        converted = film.render([translate(unit) for unit in film.units], other)
        assert set(re.findall("tran[a-z]+", converted.lower())) == set(map(translate, spoken)), content
    assert not caplog.records
