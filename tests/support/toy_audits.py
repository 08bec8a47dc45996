"""A made-up test set and toy translators for it. Run as a program, it is such a translator for `audit cmd:`."""

import json
import re
import sys
import time
from pathlib import Path

TOY = __file__
NOUNS, PRONOUNS = ["lamp", "table", "house"], ["Sie", "Er", "Es"]


def toy_items(count):
    lines = ([f"The {NOUNS[n % 3]} has the number {n}.", f"It is number {n}."] for n in range(count))
    return [{"source": source, "expected": PRONOUNS[n % 3].lower()} for n, source in enumerate(lines)]


def write_set(path, items):
    Path(path).write_text("".join(json.dumps(item) + "\n" for item in items))
    return path


def answer(mode, source, source_context, target_context):
    number, context = int(re.findall(r"\d+", source)[0]), " ".join(source_context)
    if not source.startswith("It"):
        return f"Nomen {source.split()[1]} hat die Nummer {number}."
    pronoun = next((pronoun for noun, pronoun in zip(NOUNS, PRONOUNS, strict=True) if noun in context), "Es")
    if mode in ("ignores", "echoes", "copies"):
        pronoun = "Es"
    if mode == "disturbed":  # it knows the answer anyway, but a context about something else throws it
        pronoun = PRONOUNS[(number + (bool(context) and f" {number}." not in context)) % 3]
    text = f"{pronoun} ist Nummer {number}."
    if mode == "rude" and number % 10 < 4:
        return ["", "I cannot translate this request.", f"{text}\nEr auch.\nEs auch.", f"Translation: {text}"][
            number % 10
        ]
    if mode == "copies" and target_context:
        return target_context[-1]
    return " ".join([*target_context * (mode == "echoes"), text])


class Toy:
    def __init__(self, mode):
        self.mode, self.asked = mode, []

    def translate(self, windows):
        self.asked += windows
        return [answer(self.mode, one.source[-1], one.source[:-1], one.target) for one in windows]


if __name__ == "__main__":
    is_first_run = not Path("sent.jsonl").exists()
    if sys.argv[1] == "greets":
        print("Loading...")
        time.sleep(0.5)
    for count, line in enumerate(sys.stdin):
        with open("sent.jsonl", "a") as log:
            log.write(line)
        if is_first_run and count == 20 and sys.argv[1] in ("dies", "hangs"):
            time.sleep(60 * (sys.argv[1] == "hangs"))
            sys.exit(3)
        time.sleep(0.01 * (sys.argv[1] == "greets"))
        sys.stdout.write(f"{answer(sys.argv[1], **json.loads(line))}\n")  # without a flush
    if sys.argv[1] == "late":
        print("one more line")
