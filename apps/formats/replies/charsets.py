"""The character set that a reply declares in its Content-Type."""

import codecs
import re
from functools import lru_cache

_DECLARED = re.compile(r""";\s*charset\s*=\s*["']?([\w.:-]{1,40})""", re.I | re.A)
# Python also has codecs that are no character sets, such as zlib.
_CHARACTER_SET = re.compile(r"utf-(?:16|32)|iso|cp|gb|big5|euc|shift|koi8|mac|tis")
# Servers name the first and send the second, which has more characters. Browsers read them so too.
_SUPERSETS = {
    "iso8859-1": "cp1252",
    "iso8859-9": "cp1254",
    "gb2312": "gb18030",
    "gbk": "gb18030",
    "shift_jis": "cp932",
    "euc_kr": "cp949",
}


@lru_cache(maxsize=64)
def declared_charset(content_type: str) -> str:
    """Returns a codec's name. It is UTF-8 unless another known character set is named."""
    declared = _DECLARED.search(content_type)
    try:
        name = codecs.lookup(declared[1]).name if declared else ""
    except LookupError:
        name = ""
    return _SUPERSETS.get(name, name) if _CHARACTER_SET.match(name) else "utf-8"
