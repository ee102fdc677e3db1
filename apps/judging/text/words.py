"""Text as comparable words, with numbers in one form. In Chinese and Japanese, each character is a word."""

import re

import regex

from apps.judging.text.search import UNSPACED, fold

CHINESE_NUMERALS = "零〇一二两三四五六七八九十百千万亿"

_COUNTING = (
    "zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen sixteen "
    "seventeen eighteen nineteen twenty",
    "null eins zwei drei vier fünf sechs sieben acht neun zehn elf zwölf dreizehn vierzehn fünfzehn",
    # Spanish eleven is English "once".
    "cero uno dos tres cuatro cinco seis siete ocho nueve diez - doce trece catorce quince",
    "零 一 二 三 四 五 六 七 八 九 十",
)
_TENS = (
    "twenty thirty forty fifty sixty seventy eighty ninety hundred",
    "zwanzig dreissig vierzig fünfzig sechzig siebzig achtzig neunzig hundert",
    "veinte treinta cuarenta cincuenta sesenta setenta ochenta noventa cien",
    "二十 三十 四十 五十 六十 七十 八十 九十 一百",
)
_NAMED = {
    **{word: n for row in _COUNTING for n, word in enumerate(row.split()) if word != "-"},
    **{word: 20 + 10 * n for row in _TENS for n, word in enumerate(row.split())},
    **{f"十{digit}": 11 + n for n, digit in enumerate("一二三四五六七八九")},
    **dict.fromkeys(("thousand", "tausend", "mil"), 1000),
    **dict.fromkeys(("million", "millionen", "millones"), 10**6),
    "billion": 10**9,
    "两": 2,
}
_GROUPED = re.compile(r"([1-9]\d{0,2}(?:([.,])\d{3})(?>(?:\2\d{3})*))(?:(?!\2)[.,](\d+))?")
_DECIMAL = re.compile(r"(\d++)[.,](\d++)")


def canonical(word: str) -> str:
    """A lower-case word or numeral as digits, if it is a number; otherwise the word."""
    if word in _NAMED:
        return str(_NAMED[word])
    if not word[:1].isdigit():
        return word
    # A lone full stop is a decimal point in English and groups thousands in German, so 2.500 stays as it is.
    if grouped := _GROUPED.fullmatch(word):
        if grouped[2] == "." and word.count(".") == 1 and not grouped[3]:
            return word
        whole, fraction = grouped[1].replace(grouped[2], ""), grouped[3] or ""
    elif decimal := _DECIMAL.fullmatch(word):
        whole, fraction = decimal.groups()
    else:
        return word
    return f"{whole}.{fraction}".rstrip("0").rstrip(".")


def is_number(word: str) -> bool:
    """For a word that `canonical` gave."""
    return word[:1].isdigit() or (bool(word) and word[0] in CHINESE_NUMERALS)


_LETTERS = rf"[[\p{{L}}\p{{M}}]--[{UNSPACED}]]++"
WORD = regex.compile(
    rf"(?V1)\d++(?>(?:[.,:/]\d++)*)|[{CHINESE_NUMERALS}]++|[{UNSPACED}]|{_LETTERS}(?>(?:['’]{_LETTERS})*)"
    r"|[\p{Sc}%<≤≥+]|(?<=\w)#|>(?= ?\d)|(?<![\w%])[-−](?=\d)"
)
_COUNTED = re.compile(f"[{UNSPACED}]|[^\\s{UNSPACED}]+")

_ENGLISH = (
    "the of and to in is are was were be been it its that this these for with you your we our i my me he "
    "she they his her their not can cannot can't don't i'm it's will would do does did have has had what "
    "who how when where which why from by on at or an a if as but there here within yes no please sorry "
    "hello thanks thank about any much many long take takes after days get need should so also am"
)
_GERMAN = (
    "der die das den dem des und ist sind ein eine einen nicht kein keine ich sie wir es ihr ihre mein "
    "meine mit von für auf zu im in an am wie was wann wo wer kann können wird werden haben hat innerhalb "
    "bitte ja nein oder aber auch bei nach dass lange tage tagen hallo danke so also will man du er gibt"
)
_SPANISH = (
    "el la los las un una de del y en es son que qué por para con no se su sus mi tu al lo cómo cuánto "
    "cuándo dónde cuál puedo puede pueden está están hay pero sí más muy días hola gracias a o me te le "
    "dentro tiene tengo este esta como si"
)
# Stop words: too common to say what a text is about.
FUNCTION_WORDS = frozenset(f"{_ENGLISH} {_GERMAN} {_SPANISH}".split())


def words(text: str) -> list[str]:
    """Lower-case words, with numbers in one form. Signs that change a number's meaning count as words."""
    return [canonical(word) for word in WORD.findall(fold(text))]


def count_words(text: str) -> int:
    """As a word processor counts, but without punctuation that stands alone."""
    return sum(any(map(str.isalnum, word)) for word in _COUNTED.findall(text))
