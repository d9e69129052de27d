"""Making each post fit one cell of a plain TSV."""

import re

from aaa.errors import InputError, counted, excerpt
from aaa.files import limits
from aaa.files.cells import Nested
from aaa.files.table import Table

# Whatever some program takes for the end of a cell, a line or a string.
BREAK = re.compile("\r\n|[\0\t\n\r\v\f\x1c-\x1e\x85\u2028\u2029]")
# Half an emoji, which a cut-off post in JSON can end with. UTF-8 cannot hold it.
SURROGATE = re.compile("[\ud800-\udfff]")


def one_line_posts(table: Table, column: int, notes: list[str]) -> list[str]:
    posts = []
    broken = halved = 0
    for row, post in enumerate(table.column(column)):
        if type(post) is Nested:
            raise InputError(
                f"{table.place(row)}: the post {excerpt(post)} is a list or an object. Give each post as one "
                "string in a record of its own, or choose another --text-column."
            )
        if len(post) > limits.MAX_POST_CHARACTERS:
            raise InputError(
                f"{table.place(row)}: the post has {len(post):,} characters, and the limit is "
                f"{limits.MAX_POST_CHARACTERS:,}. Shorten it, or look for a quote that is never closed."
            )
        if not post.isprintable():
            post, breaks = BREAK.subn(" ", post.lstrip("\ufeff"))
            post, halves = SURROGATE.subn("\ufffd", post)
            if breaks:
                broken += 1
            if halves:
                halved += 1
        posts.append(post)
    if broken:
        notes.append(f"turned tabs and line breaks into spaces in {counted(broken, 'post')}")
    if halved:
        notes.append(f"replaced half an emoji with U+FFFD in {counted(halved, 'post')}")
    return posts
