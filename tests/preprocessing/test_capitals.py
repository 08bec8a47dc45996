import pytest

from ctx_preprocessing.capitals import in_capitals, normal_case


@pytest.mark.parametrize("text", ["JA!", "DIE STRAßE 5", "ГДЕ ТЫ?"])
def test_capitals(text):
    assert in_capitals(text)


@pytest.mark.parametrize("text", ["OK.", "A.", "1984", "Das FBI", "我有DVD", ""])
def test_normal_case(text):
    assert not in_capitals(text)


def test_each_sentence_starts_with_a_capital():
    assert normal_case("- „WO IST SIE?“ İYİ.") == "- „Wo ist sie?“ Iyi."
