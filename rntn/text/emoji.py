"""A word for each emoji and emoticon that has a clear sentiment. The table is model-labelled."""

import re

_EMOJI = {
    "happy": "😀😃😄😁😊☺🙂😇😸😺🤗😌😉😎😋😛😜😝🥳🎉🎊🌞",
    "funny": "😂🤣😆😹",
    "love": "❤♥♡💕💖💗💓💞💘💝💙💚💛💜🧡🤍🤎😍🥰😘😙😚😻💋🫶❣",
    "great": "👍👌👏🙌💪💯🔥⭐🌟✨🏆🥇🤩✅🤘",
    "sad": "😢😭😞😔😟🙁☹😥😿💔😪😓",
    "unhappy": "😩😫😣😖😰😨😧😦",
    "disappointed": "😕😒🙄😑🤦😬",
    "angry": "😠😡🤬😤👿😾💢",
    "terrible": "👎💩🖕❌",
    "disgusting": "🤢🤮",
    "boring": "😴🥱💤",
}
_BY_SYMBOL = {symbol: word for word, symbols in _EMOJI.items() for symbol in symbols}
_EMOTICONS = {
    "angry": re.compile(r">[:;=]-?[(\[]+"),
    "sad": re.compile(r"[:;=]'?[-^]?[(\[]+|\)-?[:;]|</3+|;_+;"),
    "happy": re.compile(r"[:;=]'?[-^]?[)\]dp]+|\(-?[:;]|\^[_.-]*\^"),
    "disappointed": re.compile(r"[:;=]-?[/\\|]|-_+-|>[_.]+<"),
    "love": re.compile(r"<3+|[:;]-?\*"),
}


def meaning(form: str) -> str | None:
    """`form` is in lower case. Skin tones and other modifiers make no difference.

    >>> meaning("👍🏽"), meaning(":-(("), meaning("film")
    ('great', 'sad', None)
    """
    if form.isalnum() or not form:
        return None
    found = (word for word, pattern in _EMOTICONS.items() if pattern.fullmatch(form))
    return _BY_SYMBOL.get(form[0]) or next(found, None)
