"""An English sentence in other syntactic shapes, by moving the parts of its dependency parse."""

from collections.abc import Iterable, Iterator, Sequence

from aaa.text.document import Node

# A rewrite is a sequence of the sentence's own tokens, by index, and of new words.
Parts = Sequence[int | str]

_SUBJECTS = ("nsubj", "nsubjpass", "expl", "csubj")
# These take their meaning from where they stand.
_FIXED = frozenset(
    "too so as well enough only just even more most less very much either ever there here up down out off "  # noqa: SIM905
    "away back about of like than to".split()
)
_AS_OBJECT = {"i": "me", "we": "us", "he": "him", "she": "her", "they": "them"}
_AS_SUBJECT = {"me": "I", "us": "we", "him": "he", "her": "she", "them": "they"}
_NO_PASSIVE = frozenset({"have", "get", "lack", "cost", "resemble", "mean", "become", "fit", "suit"})
_CLOSE = ("advmod", "amod", "compound", "npadvmod", "punct")
_PRESENT = {"i": "am", "we": "are", "you": "are", "they": "are"}


def rewrites(text: str, nodes: Sequence[Node]) -> Iterator[tuple[int, int, str]]:
    """The start and end of a sentence, and what could stand there."""
    children: list[list[int]] = [[] for _ in nodes]
    for index, node in enumerate(nodes):
        if node.head != index:
            children[node.head].append(index)
    for root, node in enumerate(nodes):
        if node.head == root and (sentence := _Sentence(text, nodes, children, root)).body:
            start, end = nodes[sentence.body[0]].start, nodes[sentence.body[-1]].end
            yield from ((start, end, sentence.render(parts)) for parts in sentence.shapes())


class _Sentence:
    def __init__(self, text: str, nodes: Sequence[Node], children: list[list[int]], root: int) -> None:
        self.text, self.nodes, self.children, self.root = text, nodes, children, root
        everything = self.subtree(root)
        self.body = self.trimmed(everything)
        self.is_question = any("?" in self.word(index) for index in everything)
        self.subject = self.child(root, *_SUBJECTS)

    def shapes(self) -> Iterator[Parts]:
        yield from self.swapped_conjuncts()
        if self.is_question or not any(self.word(index).isalpha() for index in self.body):
            return
        if self.subject is not None:
            yield from self.moved_adjuncts(self.subject)
            yield from self.conceded()
            if not self.render(self.body).lower().startswith("the fact is"):
                yield ["the fact is that", *self.body]
            if self.child(self.root, "aux", "auxpass", "neg", "conj", "ccomp") is None:
                yield from self.clefts(self.subject)
                yield from self.passive(self.subject)
        elif self.nodes[self.root].pos in ("NOUN", "ADJ"):
            yield ["it is", *self.body]
            yield ["what we have here is", *self.body]
        elif self.nodes[self.root].tag == "VBZ" and self.body[0] == self.root:
            yield ["it", *self.body]

    def moved_adjuncts(self, subject: int) -> Iterator[Parts]:
        """(S (SBAR) (,) (NP) (VP)) and its kin with a PP or an ADVP, and the way back from each."""
        for child in self.children[self.root]:
            part = self.trimmed(self.subtree(child))
            if (
                part
                and self.nodes[child].dep in ("advcl", "prep", "advmod")
                and self.word(part[0]) not in _FIXED
            ):
                rest = self.without(part)
                yield [*part, ",", *rest] if child > subject else [*rest, ",", *part]

    def conceded(self) -> Iterator[Parts]:
        """Two clauses joined by "but", as a subordinate clause and a main one."""
        second, link = self.child(self.root, "conj"), self.child(self.root, "cc")
        if (
            second is None
            or link is None
            or self.word(link) != "but"
            or self.child(second, *_SUBJECTS) is None
        ):
            return
        main = self.trimmed(self.subtree(second))
        first = self.trimmed(index for index in self.body if index < link)
        if first and main and main[-1] == self.body[-1]:
            yield ["although", *first, ",", *main]
            yield [*main, ",", "although", *first]

    def swapped_conjuncts(self) -> Iterator[Parts]:
        for head in self.body:
            second, link = self.child(head, "conj"), self.child(head, "cc")
            if (
                second is None
                or link is None
                or self.word(link) not in ("and", "or")
                or not head < link < second
            ):
                continue
            # Unless the two are whole clauses, what stands before the first belongs to both.
            whole = self.child(second, *_SUBJECTS, "det", "poss") is not None
            start = self.subtree(head)[0] if whole else head
            while not whole and start - 1 in self.subtree(head) and self.nodes[start - 1].dep in _CLOSE:
                start -= 1
            left = self.trimmed(index for index in self.body if start <= index < link)
            right = self.trimmed(self.subtree(second))
            if (
                left
                and right
                and right[0] > link
                and not (left[0] and self.word(left[0] - 1) in ("a", "an", "-"))
            ):
                between = (index for index in self.body if left[-1] < index < right[0])
                before, after = (
                    self.body[: self.body.index(left[0])],
                    self.body[self.body.index(right[-1]) + 1 :],
                )
                yield [*before, *right, *between, *left, *after]

    def clefts(self, subject: int) -> Iterator[Parts]:
        phrase, node = self.trimmed(self.subtree(subject)), self.nodes[subject]
        if not phrase or phrase[0] != self.body[0] or node.dep != "nsubj":
            return
        if node.pos != "PRON":
            yield ["it is", *phrase, "that", *self.without(phrase)]
        focus = self.child(self.root, "dobj", "attr", "acomp")
        # A contracted verb cannot end its clause.
        if (
            focus is not None
            and self.word(self.root).isalpha()
            and (part := self.trimmed(self.subtree(focus)))
        ):
            yield ["what", *self.without(part), "is", *part]
            yield [*part, "is what", *self.without(part)]

    def passive(self, subject: int) -> Iterator[Parts]:
        from lemminflect import getInflection

        verb, patient = self.nodes[self.root], self.child(self.root, "dobj")
        if patient is None or verb.tag not in ("VBZ", "VBP", "VBD") or verb.lemma in _NO_PASSIVE:
            return
        agent, first = (self.trimmed(self.subtree(index)) for index in (subject, patient))
        if not (agent and first and agent[0] == self.body[0] and first[0] == self.root + 1):
            return
        name = _AS_SUBJECT.get(self.word(patient), self.word(patient)).lower()
        be = _PRESENT.get(name, "are" if self.nodes[patient].tag in ("NNS", "NNPS") else "is")
        if verb.tag == "VBD":
            be = "were" if be == "are" else "was"
        yield [
            *self.recased(first, _AS_SUBJECT),
            be,
            *(index for index in self.body if agent[-1] < index < self.root),
            *getInflection(verb.lemma, "VBN")[:1],
            "by",
            *self.recased(agent, _AS_OBJECT),
            *(index for index in self.body if index > first[-1]),
        ]

    def render(self, parts: Parts) -> str:
        """The parts as text. Tokens that were neighbours keep their spacing, and the capital stays first."""
        text, nodes, first = self.text, self.nodes, self.body[0]
        capital = text[nodes[first].start].isupper()
        out, last = "", None
        for part in parts:
            word = part if isinstance(part, str) else text[nodes[part].start : nodes[part].end]
            if part == first and word.istitle() and word != "I" and nodes[first].pos != "PROPN":
                word = word.lower()
            if isinstance(part, int) and last == part - 1:
                gap = text[nodes[part - 1].end : nodes[part].start]
            else:
                gap = "" if not out or (word == "," and " ," not in text and " ." not in text) else " "
            out, last = out + gap + word, part
        return out[0].upper() + out[1:] if capital else out

    def recased(self, phrase: list[int], forms: dict[str, str]) -> Parts:
        return [forms.get(self.word(phrase[0]), phrase[0])] if len(phrase) == 1 else phrase

    def without(self, part: list[int]) -> list[int]:
        """The sentence less a part, and less the commas that set it off."""
        gone = {
            *part,
            *(at for at in (part[0] - 1, part[-1] + 1) if at in self.body and self.word(at) == ","),
        }
        return self.trimmed(index for index in self.body if index not in gone)

    def trimmed(self, indexes: Iterable[int]) -> list[int]:
        kept = list(indexes)
        for end in (0, -1):
            while kept and not self.word(kept[end]).strip(" .,;:!?-–—…"):
                kept.pop(end)
        return kept

    def subtree(self, head: int) -> list[int]:
        found = [head]
        for index in found:
            found += self.children[index]
        return sorted(found)

    def child(self, head: int, *deps: str) -> int | None:
        return next((index for index in self.children[head] if self.nodes[index].dep in deps), None)

    def word(self, index: int) -> str:
        return self.text[self.nodes[index].start : self.nodes[index].end].lower()
