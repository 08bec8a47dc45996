"""A made-up test set, and toy systems whose skill and use of context are known."""

import json
import random

from support.dumps import write

_rng = random.Random(0)
WORDS = ["".join(_rng.choices("abdefgiklmnoprstu", k=5)) for _ in range(300)]
PRONOUNS = ["he", "she", "they"]
# Each line ends in a pronoun that only the context settles. A document has five lines.
UNITS = [[*_rng.sample(WORDS, 4), _rng.choice(PRONOUNS)] for _ in range(150)]


def write_units(path, units):
    return write(path, *(" ".join(unit) + "\n" * (i % 5 == 4) for i, unit in enumerate(units)))


def translations(seed, skill, knows_pronoun):
    """Each word is right with the chance ``skill``. The same seed makes the same mistakes."""
    rng, guesses = random.Random(seed), random.Random(f"{seed} {knows_pronoun}")
    return [
        [
            *(word if rng.random() < skill else "zzzzz" for word in words),
            pronoun if knows_pronoun else guesses.choice(PRONOUNS),
        ]
        for *words, pronoun in UNITS
    ]


def write_cxmi(path, seed, none, shuffled):
    """The pronoun gains about this many nats against each control."""
    rng = random.Random(seed)
    means = {"none": none, "shuffled": shuffled}
    units = [
        {"tokens": [*unit, "</s>"], "gains": {c: [0, 0, 0, 0, rng.gauss(mean, 0.02), 0] for c, mean in means.items()}}
        for unit in UNITS
    ]
    return write(path, json.dumps({"format_version": 1, "context": "2+2", "reference": units, "output": None}))


def toy_system(name, skill=0.7, uses_context=False, seeds=(1, 2), controls=True):
    """Write a system's files, and give the flags that name them."""
    runs, shuffled, cxmi = [], [], []
    for seed in seeds:
        runs.append(write_units(f"{name}{seed}.txt", translations(f"{name}{seed}", skill, uses_context)))
        shuffled.append(write_units(f"{name}{seed}.shuffled", translations(f"{name}{seed}", skill, None)))
        gain = 1.0 * uses_context
        cxmi.append(f"--cxmi {name}={write_cxmi(f'{name}{seed}.json', seed, gain, gain)}")
    flags = f"--system {name} {' '.join(runs)}"
    return f"{flags} --shuffled {name} {' '.join(shuffled)} {' '.join(cxmi)}" if controls else flags
