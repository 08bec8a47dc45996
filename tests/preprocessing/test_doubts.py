import pytest

from ctx_preprocessing.doubts import find_faults, usual_growth, without_loops


@pytest.mark.parametrize(
    ("source", "output", "causes"),
    [
        ("It cost 1,250.50 at 5 p.m. on May 3.", "Es kostete am 3. Mai um 17.00 Uhr 1 250,50.", []),
        ("We have 12 hens and 120 eggs.", "Wir haben Hennen und 120 Eier.", ["number missing: 12"]),
        ("It is -4 outside.", "Es ist 4 draußen.", ["number missing: -4"]),
        ("Give me $5.", "Gib mir 5 €.", ["number missing: $"]),
        ("I met Okonkwo there.", "Ich traf ihn dort.", ["name missing: Okonkwo"]),
        ("I met Okonkwo there.", "Я встретил там Оконкво.", []),
        ("The ferry leaves at noon unless the wind turns.", "Die Fähre geht.", ["too short"]),
        ("The ferry leaves at noon unless the wind turns.", "除非风向变了，渡轮中午出发。", []),
        ("We wait for the ferry.", "We wait for the ferry.", ["not translated"]),
        ("We wait here now.", "Wir warten, warten, warten.", ["loop or too long"]),
        ("Pay 40,000 or 1000000.", "Zahl 40.000 oder 1.000.000.", []),
        ("See a.org/en 🙂", "Siehe a.org/de 🙂", ["protected text missing: a.org/en"]),
        ("Take 2.5 mg, 2 and 2.", "Nimm 25 mg, 2 und mehr.", ["number missing: 2.5", "number missing: 2"]),
        ("We lost $5m, or -$3.50.", "Wir verloren 5 Mio., also -3,5.", ["number missing: $"]),
        ("Plug it in.", "Plug it in.", ["not translated"]),
        ("No, no, no.", "Nein, nein, nein.", []),
        ("See www.a.org/2024 now.", "Siehe www.a.org/2024 jetzt.", []),
    ],
)
def test_faults(source, output, causes):
    assert list(map(str, find_faults(source, output, lambda word: word != "May"))) == causes


def test_a_loop_is_said_once_and_numbers_stay():
    assert without_loops("Es gab 100000000 und mehr und mehr und mehr und mehr.") == "Es gab 100000000 und mehr."


def test_a_language_is_known_by_its_code_and_not_by_how_that_starts():
    assert [usual_growth("eng_Latn", code) for code in ("spa", "pt-BR", "ger", "est", "fry")] == [1.15] * 3 + [1] * 2
