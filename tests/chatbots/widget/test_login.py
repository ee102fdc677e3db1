import json
from contextlib import suppress

import pytest
from hypothesis import given
from hypothesis import strategies as st

from apps.chatbots.widget.login import credentials_of
from apps.connections.login import read_login
from apps.connections.settings import SettingsError

URL = "https://help.shop.example/chat"
SID = "9f8Kq2Lm7Xw4"
OURS = {"name": "sid", "value": SID, "domain": "help.shop.example", "path": "/"}
OTHERS = {"name": "sid", "value": "another-sites", "domain": ".bank.example"}


@pytest.mark.parametrize(
    "text",
    [
        f"sid={SID}",
        f"\ufeffCookie: sid={SID};\r\n",
        json.dumps([OURS | {"sameSite": "unspecified", "hostOnly": True, "expirationDate": 1.5}, OTHERS]),
        json.dumps(
            {"cookies": [OURS, OTHERS], "origins": [{"origin": "https://bank.example", "localStorage": []}]}
        ),
        f"# Netscape HTTP Cookie File\r\n#HttpOnly_help.shop.example\tFALSE\t/\tTRUE\t0\tsid\t{SID}\r\n"
        ".bank.example\tTRUE\t/\tTRUE\t0\tsid\tanother-sites\r\n",
    ],
)
def test_each_form_gives_the_pages_own_cookies(text):
    state = read_login(text, URL)
    [cookie] = state["cookies"]
    assert (cookie.items() >= OURS.items(), cookie["secure"], state["origins"]) == (True, True, [])


@pytest.mark.parametrize(
    "text", ["my password", "{", "[1]", json.dumps([OTHERS]), "a=1\nb=2", "a=" + "x" * 10**6], ids=len
)
def test_what_is_no_login_for_the_page_is_refused(text):
    with pytest.raises(SettingsError):
        read_login(text, URL)


def test_only_what_could_open_something_is_a_credential():
    stored = {"auth": json.dumps({"token": "abcdefghij", "name": "Christopher"}), "last": "Returns are free."}
    origins = [{"origin": URL, "localStorage": [{"name": n, "value": v} for n, v in stored.items()]}]
    cookies = [OURS, OURS | {"name": "consent", "value": "accepted"}]
    state = read_login(json.dumps({"cookies": cookies, "origins": origins}), URL)
    assert set(credentials_of(state)) == {SID, "abcdefghij"}


_KEYS = st.sampled_from(["cookies", "origins", "origin", "localStorage", "name", "value", "domain", "path"])
_LEAVES = st.none() | st.integers() | st.text(max_size=4) | st.sampled_from([URL, "shop.example"])
_VALUES = st.recursive(_LEAVES, lambda inner: st.lists(inner) | st.dictionaries(_KEYS, inner), max_leaves=20)


@given(st.text() | _VALUES.map(json.dumps))
def test_anything_is_read_or_refused(text):
    with suppress(SettingsError):
        assert all(isinstance(value, str) for value in credentials_of(read_login(text, URL)))
