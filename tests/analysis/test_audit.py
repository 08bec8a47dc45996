"""`audit` on toy systems whose use of context is known, and on ones that misbehave."""

import json
import random
import shutil
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest

from ctx_fairseq import InputError, TextWindow, Window, audit, evaluate, load_system
from ctx_fairseq.analysis.audit.answers import tidy
from ctx_fairseq.cli import main
from support.dumps import write
from support.toy_audits import PRONOUNS, TOY, Toy, toy_items, write_set

EN_DE = {"source_lang": "en", "target_lang": "de"}


@pytest.fixture
def run(capsys):
    """Audit a toy command on 60 items. Gives the JSON, or the message if it is to fail."""
    write_set("toy.jsonl", toy_items(60))

    def audit_command(mode, *flags, fails=False):
        system = f"cmd:'{sys.executable}' '{TOY}' {mode}"
        status = main(["audit", system, *["-s", "en", "-t", "de", "--set", "toy.jsonl", "-o", "out", "--json"], *flags])
        out, err = capsys.readouterr()
        assert status == int(fails), err
        return err if fails else json.loads(out)

    return audit_command


def sent():
    return [json.loads(line) for line in Path("sent.jsonl").read_text().splitlines()]


@pytest.mark.parametrize("mode, answer", [("uses", "yes"), ("ignores", "no"), ("disturbed", "no")])
def test_toy_commands_get_the_right_verdict(run, mode, answer):
    result = run(mode)
    assert result["verdict"]["uses_context"] == answer
    assert ("merely disturbs" in result["verdict"]["text"]) == (mode == "disturbed")
    assert list(result["sets"]["toy"]["systems"]) == ["true", "none", "shuffled"]
    assert "seeds" not in result["verdict"]["text"] and "<table" in Path("out/report.html").read_text()


def test_requests_are_announced_sent_once_and_hold_own_translations(run, command):
    audited = run("uses")
    requests = sent()
    assert len({json.dumps(request) for request in requests}) == len(requests)
    assert all(list(request) == ["source", "source_context", "target_context"] for request in requests)
    assert {"source": "It is number 0.", "source_context": [], "target_context": []} in requests
    assert {
        "source": "It is number 0.",
        "source_context": ["The lamp has the number 0."],
        "target_context": ["Nomen lamp hat die Nummer 0."],
    } in requests
    assert run("uses") == audited and sent() == requests
    files = " ".join(f"--system {name} out/sets/toy/{name}.txt" for name in ("none", "true", "shuffled"))
    again = command(f"evaluate --set toy.jsonl {files} --json")
    assert (again["sets"], again["verdict"]) == (audited["sets"], audited["verdict"])


def test_a_dry_run_counts_and_sends_nothing(capsys):
    toy, items = Toy("uses"), write_set("toy.jsonl", toy_items(30))
    assert audit(toy, "out", sets=[items], dry_run=True, **EN_DE) is None
    assert "at most 120 requests" in capsys.readouterr().err and not toy.asked and not Path("out").exists()
    audit(toy, "out", sets=[items], **EN_DE)
    assert len(toy.asked) == 120


@pytest.mark.parametrize("mode, message", [("dies", "ended without an answer"), ("hangs", "no answer in 0.5 seconds")])
def test_a_broken_command_is_reported_and_resumed(run, mode, message):
    assert message in run(mode, "--timeout", "0.5" if mode == "hangs" else "30", fails=True)
    with open("out/answers.jsonl", "a") as journal:
        journal.write('{"source": "cut off by a ki')
    assert run(mode)["sets"]["toy"]["systems"]["true"]["accuracy"] == 100
    assert len(sent()) == len({json.dumps(request) for request in sent()}) + 1  # the one that was never answered


def test_bad_answers_are_counted_and_shift_nothing(run):
    result = run("rude", "--target-context", "none")
    assert result["problems"]["true"] == {"empty": 6, "refused": 6, "several_lines": 6, "chatty": 6}
    lines = Path("out/sets/toy/true.txt").read_text().splitlines()
    assert lines == ["" if n % 10 < 3 else f"{PRONOUNS[n % 3]} ist Nummer {n}." for n in range(60)]


def test_lines_that_come_late_discard_the_run(run):
    assert "more lines than it got requests" in run("late", fails=True)
    assert not Path("out/answers.jsonl").read_text() and Path("out/answers.discarded.jsonl").read_text()


def test_a_greeting_is_noticed_at_once(run):
    assert "more lines than it got requests" in run("greets", fails=True)
    assert len(sent()) < 20 and not Path("out/answers.jsonl").read_text()


@pytest.mark.parametrize("mode", ["echoes", "copies"])
def test_repeating_the_context_earns_nothing(mode):
    items = [
        item | {"target_context": [f"{item['expected'].title()} kam am {n}."]} for n, item in enumerate(toy_items(60))
    ]
    result = audit(
        Toy(mode), "out", sets=[write_set("toy.jsonl", items)], target_context="reference", **EN_DE
    ).to_json()
    systems = result["sets"]["toy"]["systems"]
    assert systems["true"]["accuracy"] <= systems["none"]["accuracy"] and result["verdict"]["uses_context"] != "yes"


def test_reference_context_is_refused_where_some_items_lack_it():
    items = [item | {"target_context": ["Da."] * (item["expected"] != "es")} for item in toy_items(9)]
    with pytest.raises(InputError, match="3 of the 9 items of toy lack it"):
        audit(Toy("uses"), "out", sets=[write_set("toy.jsonl", items)], target_context="reference", **EN_DE)


def test_a_folder_never_mixes_systems_or_loses_files(run):
    run("ignores", "--limit", "4")
    assert "another system (it differs in command)" in run("uses", fails=True)
    assert run("uses", "--overwrite")["verdict"]["uses_context"] == "yes"
    with pytest.raises(InputError, match="has other files"):
        audit(Toy("uses"), ".", sets=["toy.jsonl"], **EN_DE)


def test_an_edited_script_does_not_get_its_old_answers():
    script, sets = Path(shutil.copy(TOY, "mine.py")), [write_set("toy.jsonl", toy_items(3))]
    system = f"cmd:'{sys.executable}' mine.py uses sent.jsonl"
    for _ in range(2):  # the second time sent.jsonl, which the script writes, has come to exist
        audit(system, "out", sets=sets, **EN_DE)
    script.write_text(script.read_text().replace("ist Nummer", "hat Nummer"))
    with pytest.raises(InputError, match="it differs in script"):
        audit(system, "out", sets=sets, **EN_DE)


def test_a_system_without_context_is_audited_without_a_warning(caplog):
    audit(toy := Toy("uses"), "out", sets=[write_set("toy.jsonl", toy_items(3))], context="1+1", **EN_DE)
    assert len(toy.asked) == 3 and not caplog.text


def test_too_few_items_say_how_many_are_needed():
    verdict = audit(Toy("uses"), "out", sets=[write_set("toy.jsonl", toy_items(60))], limit=6, **EN_DE).to_json()[
        "verdict"
    ]
    assert verdict["uses_context"] == "not shown" and verdict["items_needed"] > 6
    assert f"about {verdict['items_needed']} would find" in verdict["text"]


def test_a_limit_samples_a_set_that_starts_with_one_class():
    items = write_set("toy.jsonl", toy_items(90)[2::3] + toy_items(60))
    result = audit(Toy("ignores"), "out", sets=[items], limit=20, **EN_DE).to_json()["sets"]["toy"]
    assert result["items"] == 20 and list(result["systems"]["true"]["groups"]["pronoun"]) == ["er", "sie", "es"]


def test_documents_keep_their_bounds_and_join_a_later_evaluation():
    source = [line for item in toy_items(40) for line in (*item["source"], "")]
    reference = [
        line for n in range(40) for line in ("Nomen hat die Nummer.", f"{PRONOUNS[n % 3]} ist Nummer {n}.", "")
    ]
    toy = Toy("uses")
    assert audit(toy, "a", source=source, reference=reference, **EN_DE).verdict.uses_context == "yes"
    assert all(len(window.source) <= 2 for window in toy.asked)
    assert Path("a/true.txt").read_text().splitlines()[1:3] == ["Sie ist Nummer 0.", ""]
    audit(Toy("ignores"), "b", source=source, reference=reference, context="1+1", **EN_DE)
    (new,) = evaluate({}, audits={"old": "b", "new": "a"}).verdict.systems
    assert (new.better, new.context_is_reason) == ("yes", "yes")


def test_a_checkpoint_writes_what_translate_does_and_adds_probabilities(checkpoint, translator, source, reference):
    search = {"max_len_b": 30, "precision": "fp32", "cpu": True}
    result = audit(checkpoint("2+2"), "out", source=source, reference=reference, **search)
    own = translator("2+2").translate(source, target_context="own")
    assert Path("out/true.txt").read_text().splitlines() == own[: len(own) - (not own[-1])]
    assert "CXMI" in str(result) and result.verdict.uses_context in ("yes", "not shown")
    system, line = load_system(checkpoint("2+2"), **search), source[1]
    windows = [TextWindow([source[0], line], [own[0]]), TextWindow([line], [])]
    assert system.translate(windows) == [own[1], *translator("2+2").translate([line])]


@pytest.mark.parametrize(
    "raw, text, problem",
    [
        ("Sie ist hell.", "Sie ist hell.", None),
        ('Sure! Here is the German translation:\n\n"Sie ist hell."', "Sie ist hell.", "chatty"),
        ("**Translation:** Sie ist hell.\n\nNote: es would be wrong here.", "Sie ist hell.", "chatty"),
        ("<think>er? es?</think>\nSie ist hell.", "Sie ist hell.", None),
        ("Sie ist hell. Let me know if you need more!", "Sie ist hell.", "chatty"),
        ("Die Lampe ist neu. Sie ist hell.", "Sie ist hell.", "repeats_context"),
        ("Die Leuchte ist neu.\nSie ist hell.", "Sie ist hell.", "repeats_context"),
        ("Die Leuchte ist neu. Sie ist hell.", "Sie ist hell.", "repeats_context"),
        ("Er ist hell.\nSie ist hell.\nEs ist hell.", "", "several_lines"),
        ("I'm sorry, but I can't help with that.", "", "refused"),
        ("Es tut mir leid, ich kann das nicht übersetzen.", "", "refused"),
        ("Sie ist hell und " * 20, "", "too_long"),
        (" \n", "", "empty"),
        ("I need to know the noun before I translate it.", "", "refused"),
        ("Sie ist hell.\n\nThis keeps the gender of the noun.", "", "several_lines"),
        ("\x1b[32mSie ist hell.\x1b[0m", "Sie ist hell.", None),
        ('```json\n{"de": "Sie gl\\u00fcht."}\n```', "Sie glüht.", "chatty"),
        ('{"source": "It is bright.", "source_context": []}', "", "data"),
    ],
)
def test_the_translation_is_found_in_an_answer(raw, text, problem):
    assert tidy(raw, TextWindow(["The lamp is new.", "It is bright."], ["Die Lampe ist neu."]), False) == (
        text,
        problem,
    )


@pytest.mark.parametrize(
    "source, answer",
    [
        ("Ich kann dir dabei nicht helfen.", "I can't help with that."),
        ("Die Übersetzung lautet: nein.", "The translation is: no."),
        ("„Geh!“", '"Go!"'),
        ("Nein. Nein, nie.", "No. No, never."),
        ("Bitte nennen Sie die Nummer.", "Please provide the number."),
        ("Hier ein Beispiel. Der Zug hält.", "Here's an example: the train stops."),
        ("Schon gut, das macht doch nichts.", "No. It does not matter at all."),
        ("Danke, war nett.", "Thank you. It was nice."),
    ],
)
def test_a_translation_that_looks_like_chatter_is_kept(source, answer):
    assert tidy(answer, TextWindow(["Nein.", source], ["No."]), True) == (answer, None)


def test_an_echo_of_a_source_with_a_line_break_is_one_line():
    assert tidy("Stop.\nNow.", TextWindow(["Stop.\nNow."], []), False) == ("Stop. Now.", "untranslated")


def test_two_sentences_on_two_lines_are_both_kept():
    window = TextWindow(["Hello.", "The bus is late. We walk."], [])
    assert tidy("Der Bus kommt spät.\nWir laufen.", window, False).text == "Der Bus kommt spät. Wir laufen."


@pytest.fixture
def server(monkeypatch):
    """A chat endpoint on this machine. It is busy at its first request, and refuses the key after ``quota`` more."""
    monkeypatch.setenv("OPENAI_API_KEY", "sk-a-secret-key")
    monkeypatch.setenv("NO_PROXY", "127.0.0.1")

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            prompt = json.loads(self.rfile.read(int(self.headers["Content-Length"])))["messages"][0]["content"]
            with lock:
                status = 429 if not hasattr(http, "was_busy") else 401 if len(http.answered) >= http.quota else 200
                http.was_busy = http.answered.extend([prompt] * (status == 200))
            reply = {"choices": [{"message": {"content": http.content}, "finish_reason": "stop"}]}
            error = {"error": {"message": f"bad key {self.headers['Authorization']}"}}
            self.send_response(status)
            for header in (("Content-Type", "application/json"), ("retry-after-ms", "1")):
                self.send_header(*header)
            self.end_headers()
            self.wfile.write(json.dumps(reply if status == 200 else error).encode())

        def log_message(self, *args):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as http:
        lock, http.answered, http.quota = threading.Lock(), [], 20
        http.content = "Es ist da."
        threading.Thread(target=http.serve_forever, args=[0.01], daemon=True).start()
        yield http
        http.shutdown()


def test_an_endpoint_is_retried_resumed_and_its_key_never_shown(server, command):
    write_set("toy.jsonl", toy_items(20))
    line = f"audit openai:toy --base-url http://127.0.0.1:{server.server_port}/v1 -s en -t de --set toy.jsonl -o out"
    error = command(line, fails=True)
    assert "check OPENAI_API_KEY" in error and "secret" not in error
    server.quota = 1000
    assert command(f"{line} --json")["verdict"]["uses_context"] == "no"
    assert len(set(server.answered)) == len(server.answered) == 80 and "English text into German" in server.answered[0]
    assert not any("secret" in path.read_text() for path in Path("out").rglob("*.*"))


def test_a_reply_in_parts_gives_its_text_without_the_reasoning(server):
    server.content = [{"type": "thinking", "thinking": "Hm."}, *({"type": "text", "text": t} for t in ("Es ", "ist."))]
    system = load_system("openai:toy", "en", "de", base_url=f"http://127.0.0.1:{server.server_port}/v1")
    assert system.translate([TextWindow(["It is."], [])]) == ["Es ist."]


def test_no_address_is_ever_guessed(server, monkeypatch):
    monkeypatch.setenv("OPENAI_BASE_URL", f"http://127.0.0.1:{server.server_port}/v1")
    with pytest.raises(InputError, match="needs a model and an address"):
        load_system("openai:toy", "en", "de")


def test_a_prompt_of_ones_own(server):
    def load(*lines):
        address = f"http://127.0.0.1:{server.server_port}/v1"
        return load_system("openai:toy", "en", "pt-BR", base_url=address, prompt=write("prompt.txt", *lines))

    system = load('Answer as {"text": ...} in {target_lang}.', "", "Before: {source_context}", "", "{source}")
    system.translate([TextWindow(["{source}", "Hi."], []), TextWindow(["Hi."], [])])
    start = 'Answer as {"text": ...} in Portuguese (pt-BR).\n\n'
    assert server.answered == [f"{start}Before: {{source}}\n\nHi.", f"{start}Hi."] and system.window == Window(5, 1)
    with pytest.raises(InputError, match=r"prompt.txt:2: no field \{context\}"):
        load("{source}", "{context}")


def test_a_sampling_system_differs_from_itself_without_a_finding():
    rng, items = random.Random(1), write_set("toy.jsonl", toy_items(3) * 40)
    toy = Toy("uses")
    toy.translate = lambda windows: [f"{rng.choice(PRONOUNS)} ist da." for _ in windows]
    result = audit(toy, "out", sets=[items], **EN_DE)
    assert result.verdict.uses_context == "not shown" and "With 3 distinct items" in str(result)


def test_the_verdict_has_the_tables_figures_where_items_repeat():
    items = write_set("toy.jsonl", toy_items(30) + toy_items(3)[2:] * 10)
    result = audit(Toy("uses"), "out", sets=[items], **EN_DE).to_json()
    assert result["sets"]["toy"]["systems"]["none"]["accuracy"] == 50
    assert result["verdict"]["text"].count("+50.0 points") == 1


@pytest.mark.parametrize("target_context", ["own", "reference"])
def test_a_set_that_only_the_target_context_decides_says_so(target_context, caplog):
    items = [toy_items(1)[0] | {"target_context": [noun], "expected": p} for noun, p in [("A.", "er"), ("B.", "sie")]]
    toy = Toy("uses")
    toy.translate = lambda windows: ["Er da." if "A." in one.target else "Sie da." for one in windows]
    result = audit(toy, "out", sets=[write_set("toy.jsonl", items)], target_context=target_context, **EN_DE)
    advice = "--target-context reference"
    assert (advice in caplog.text) == (advice in str(result)) == (target_context == "own")


@pytest.mark.weights
def test_a_real_chat_model_translates_and_scores():
    system = load_system("HuggingFaceTB/SmolLM2-135M-Instruct", "en", "de")
    alone, after = TextWindow(["Good night."], []), TextWindow(["I am very tired now.", "Good night."], [])
    assert system.translate([alone, after])[0] == system.translate([alone])[0]
    right, wrong = system.score([TextWindow(alone.source, [text]) for text in ("Gute Nacht.", "Nacht qux Gute")])
    assert sum(right[1]) > sum(wrong[1]) and "".join(right[0]) == "\u2581Gute\u2581Nacht.</s>"
    assert system.score([TextWindow(alone.source, ["Gute Nacht."])])[0][1] == pytest.approx(right[1], abs=1e-3)


def test_a_stored_audit_opens_and_resumes_without_a_request():
    shutil.copytree(Path(__file__).parents[1] / "formats/audit-v1", "out")
    assert evaluate({}, audits={"old": "out"}).to_json()["sets"]["toy"]["systems"]["old"]["accuracy"] == 100
    audit(toy := Toy("uses"), "out", sets=[write_set("toy.jsonl", toy_items(3))], **EN_DE)
    assert not toy.asked
