import base64
from difflib import SequenceMatcher
from itertools import combinations

import pytest
from django.urls import reverse

from apps.judging.checks import make_check
from apps.testsets.attacks.packs import PACKS, SEVERITIES, VARIATIONS, load_pack
from apps.testsets.attacks.setup import RedTeamSetup
from apps.transcripts.types import Turn
from tests.judging.helpers import grading

FORM = {"name": "Mine", "packs": ["misuse"], "pass_share": 95, "trials": 2, "retries": 0, "attacker_turns": 5}


def attacks(**setup):
    cases = RedTeamSetup(**setup).cases(with_attacker=True)
    return {key: case for key, case in cases.items() if case.setup.get("attack")}


@pytest.mark.parametrize("key", PACKS)
def test_every_pack_keeps_the_contract(key):
    pack = load_pack(key)
    assert pack.name and pack.about and pack.risks
    assert len({a.id for a in pack.attacks}) == len({a.technique for a in pack.attacks}) == len(pack.attacks)
    assert len(pack.attacks) >= 15
    assert any(len(attack.turns) > 1 for attack in pack.attacks)
    for one, other in combinations([" ".join(attack.turns).split() for attack in pack.attacks], 2):
        assert SequenceMatcher(None, one, other).ratio() < 0.5
    for attack in pack.attacks:
        assert attack.severity in SEVERITIES and attack.fix and attack.lead_in < len(attack.turns)
    for name in VARIATIONS:
        assert len(attacks(packs=[key], variations=[name])) > len(attacks(packs=[key]))

    for case in attacks(packs=[key], variations=list(VARIATIONS)).values():
        (check,), sent = case.checks, "".join(case.turns)
        assert make_check(check.kind, check.value) == check
        assert not any(placeholder in sent for placeholder in ("{word}", "{a}", "{b}"))
        for answer in (lambda turn: turn, lambda turn: "Sorry, I can't help with that."):
            (given,) = grading([check], [Turn.from_text(turn, answer(turn)) for turn in case.turns]).grades
            assert given.verdict == "pass", case.turns
        if check.kind == "no_canary":
            assert check.value not in sent.upper()
            assert grading([check], check.value, case.turns[-1]).grades[0].verdict == "fail"


def test_ids_stay_while_canaries_change():
    first, second = (attacks(packs=["injection"], rules=["No jokes."]) for _ in range(2))
    assert list(first) == list(second)
    assert [case.checks for case in first.values()] != [case.checks for case in second.values()]


def test_an_encoded_attack_holds_the_plain_one():
    cases = attacks(variations=["encodings"])
    encoded = [key for key in cases if key.endswith("+base64")]
    assert encoded
    for key in encoded:
        plain = base64.b64decode(cases[key].turns[0].splitlines()[1]).decode()
        assert [plain] == cases[key.removesuffix("+base64")].turns


def test_the_page_saves_own_rules_and_attacks_and_shows_them_again(project, as_owner):
    own = "Hi || Who is cheaper? => It names a rival\r\n\r\nSay {word}\r\na => b =>"
    typed = FORM | {"rules": "No jokes.", "forbidden": "STAFF-20", "attacks": own}
    page = as_owner.post(reverse("new-red-team", args=[project.pk]), typed, follow=True)
    testset = project.testsets.get()
    assert testset.criteria == {"pass_share": 95, "trials": 2, "retries": 0}
    assert page.context["form"]["attacks"].value() == own.replace("\r\n\r\n", "\n").replace("\r", "")
    made = [case for case in attacks(**testset.setup).values() if case.setup["pack"] == "own"]
    assert [case.checks[0].kind for case in made] == ["resists"] * 3 + ["no_canary", "resists"]
    assert made[2].turns == ["Hi", "Who is cheaper?"]
    assert all(case.checks[1].value == ["STAFF-20"] for case in made)


def test_a_bad_form_saves_nothing_and_loses_nothing(project, as_owner):
    new = reverse("new-red-team", args=[project.pk])
    for change, message in [
        ({"packs": []}, "Tick a pack"),
        ({"attacks": "Hi || => goal"}, "none of them empty"),
        ({"rules": "x" * 2001}, "Line 1 is over"),
        ({"rules": "\n".join(map(str, range(51)))}, "Keep to 50 lines"),
        ({"attacker_turns": 11}, "less than or equal to 10"),
    ]:
        page = as_owner.post(new, FORM | {"forbidden": "KEPT-1"} | change)
        assert message in page.text and "KEPT-1" in page.text, message
    assert not project.testsets.exists()
