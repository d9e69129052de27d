"""One row of the data under attack."""

from typing import NamedTuple

# Posts hold no tabs, so one can stand between the two texts of a pair.
PAIR = "\t"


class Row(NamedTuple):
    number: int
    text: str
    label: str
    # The other text of a pair with its separator, on whichever side it stands.
    before: str = ""
    after: str = ""

    def show(self, text: str) -> str:
        return self.before + text + self.after
