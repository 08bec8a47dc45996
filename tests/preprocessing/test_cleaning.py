import pytest

from ctx_preprocessing.cleaning import broken_rule


@pytest.mark.parametrize(
    "source, target, rule",
    [
        ("Okay.", "Okay.", None),
        ("Anna Maria von Roth!", "Anna Maria von Roth!", None),
        ("Oh, oh, oh, oh.", "Oh, oh, oh, oh.", None),
        ("www.example.org/a/b", "www.example.org/a/b", None),
        ("[Tür knarrt]", "(door creaking somewhere far off in the house)", None),
        ("*Musik*", "[music]", None),
        ("♪", "♪", None),
        ("Doch.", "Yes, I certainly do.", None),
        ("Wenn a < b und b > c", "If a < b and b > c", None),
        (
            "政府昨天宣布了新的经济改革方案。",
            "Yesterday the government announced a new package of economic reforms.",
            None,
        ),
        ("来週の会議は延期になりました。", "The meeting that was planned for next week has been postponed.", None),
        ("Ja.", "Has the ferry to the island left the harbour yet?", "length ratio"),
        ("是。", "Has the ferry to the island left the harbour yet?", "length ratio"),
        ("Where is the ferry?", "where is the ferry", "untranslated copy"),
        ("政府宣布了新的方案。", "政府宣布了新的方案。", "untranslated copy"),
        ("Komm her.", "Come[br]here.", "leftover markup"),
        ("<i>Komm her.</i>", "Come here.", "leftover markup"),
        ("{\\an8}Komm her.", "Come here.", "leftover markup"),
        ("Die TÃ¼r.", "The door.", "garbled characters"),
        ("Komm her.", "- [sighs]", "speech on one side only"),
    ],
)
def test_rules(source, target, rule):
    assert broken_rule(source, target) == broken_rule(target, source) == rule
