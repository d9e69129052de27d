"""Files as spreadsheets, NumPy and other systems save them give the right value, or name the cause."""

import shutil
import unicodedata
from pathlib import Path

import pytest

import aaa
from aaa.abuse.answers import read_answers
from aaa.files.labelled import Layout, read_labelled
from aaa.image.arrays import ImageLayout
from aaa.image.challenge_results import evaluate_images
from aaa.image.listings import list_table
from aaa.redteam.folder import with_ids
from aaa.redteam.matching import match_rows
from aaa.redteam.sets import Reading, load_set
from aaa.text.data_rows import read_rows

POSTS = "nice one\t0\nwhat a clod\t1\ngood day\t0\ngo away\t1\n"


@pytest.fixture
def saved(tmp_path):
    def saved(content):
        (tmp_path / "file.tsv").write_text(content, encoding="utf-8")
        return tmp_path / "file.tsv"

    return saved


@pytest.mark.parametrize("label", ["#DIV/0!", "#VALUE!", "inf"])
@pytest.mark.parametrize("header", ["", "text\tlabel\n"])
@pytest.mark.parametrize(
    "read",
    [
        lambda path: read_labelled(path, Layout()),
        lambda path: read_labelled(path, Layout(abusive_label=1)),
        lambda path: read_rows(path, Layout()),
    ],
)
def test_a_failed_formula_is_no_class_and_no_header(saved, read, header, label):
    with pytest.raises(aaa.InputError, match=f"line {1 + bool(header)}: the label is '{label}'"):
        read(saved(f"{header}you nitwit\t{label}\n{POSTS}"))


def test_a_failed_formula_is_no_header_of_predictions(saved):
    with pytest.raises(aaa.InputError, match="line 1: the prediction is '#REF!'"):
        read_answers(saved("#REF!\n0.5\n0.1\n"))


def test_a_header_of_unknown_names_is_pointed_out(saved):
    [note] = read_rows(saved(f"you nitwit\tabout 1\n{POSTS}"), Layout()).notes
    assert "texts from column 'you nitwit'" in note


@pytest.mark.parametrize(
    ("label", "name"),
    [("2.000000000000000000e+00", "2"), ("2,0", "2"), ("２", "2"), ("02", "02"), ("2.5", "2.5")],
)
def test_a_class_number_in_any_spelling(saved, label, name):
    assert read_rows(saved(f"{POSTS}so so\t{label}\n"), Layout()).labels == ("0", "1", name)


@pytest.mark.parametrize(("row", "flag"), [("\tfine", "--text-column"), ("fine\t ", "--pair-column")])
def test_a_column_with_nothing_to_attack(saved, row, flag):
    with pytest.raises(aaa.InputError, match=f"is empty. Check {flag}"):
        read_rows(saved(f"text\tother\tlabel\n{row}\t0\n{row}\t1\n"), Layout(), "other")


@pytest.mark.parametrize(("stored", "listed"), [("NFD", "NFC"), ("NFC", "NFD")])
def test_an_image_is_found_however_its_accent_is_saved(saved, tmp_path, stored, listed):
    (image := tmp_path / unicodedata.normalize(stored, "café.png")).touch()
    listing = saved(unicodedata.normalize(listed, "café.png\tcat\n"))
    [found], _ = list_table(listing, ImageLayout(), [], labelled=True)
    assert found.samefile(image)


def test_a_prompt_is_matched_with_curled_quotes():
    asked = with_ids(load_set(['What\'s a "wren"?', "It's up...", "It’s up..."], Reading()).prompts)
    table = Reading().open({"prompt": ["What’s a “wren”?", "It’s up..."]}, "verdicts", "prompt")
    assert match_rows(table, asked) == [[asked[0]], [asked[2]]]


@pytest.mark.parametrize(
    ("names", "classes"), [("1\t0", ()), ("dog\tcat", ("cat", "dog")), ("Dog\tCat", ("cat", "dog"))]
)
def test_scores_follow_their_columns_names(saved, tmp_path, names, classes):
    folder = shutil.copytree(Path(__file__).with_name("stored") / "images", tmp_path / "images")
    files = ["0-clean-0.png", "0-Contrast-3.png", "1-clean-0.png", "1-Contrast-3.png"]
    answers = saved(f"file\t{names}\n" + "".join(f"{file}\t0.1\t0.9\n" for file in files))
    assert evaluate_images(folder, answers, classes=classes).correct.tolist() == [True, True, False, False]
