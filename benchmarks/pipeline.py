"""gen and eval against T, the time that importing pandas and scikit-learn takes."""

from itertools import cycle, islice
from pathlib import Path
from statistics import median
from zlib import crc32

from benchmarks.measure import ROOT, Bench, interleaved, run, target

BASELINE = ("-c", "import pandas, sklearn.linear_model")
EVAL = ROOT / "eval.py", "--answers"
ROUNDS = 5
TELLING = """
import csv, sys, time
import aaa.abuse.generation
from aaa.text.languages import choose_language

path, column, name = sys.argv[1:]
with open(path, encoding="utf-8", newline="") as file:
    posts = [row[column] for row in csv.DictReader(file)] if column else file.readlines()
start = time.perf_counter()
assert choose_language(None, posts).name == name
print(time.perf_counter() - start, file=open(name + ".seconds", "a"))
"""


def enlarge(source: Path, copy: Path, rows: int) -> None:
    """Each copy of a post gets a word of its own, so that the vocabulary grows as real data's does."""
    with source.open(encoding="utf-8") as lines, copy.open("w", encoding="utf-8") as out:
        for number, line in enumerate(islice(cycle(lines), rows)):
            word = f"{number:x}".translate(str.maketrans("0123456789", "ghijklmnop"))
            out.write(line.replace("\t", f" {word}\t"))


def answer(folder: Path, out: Path, *, scores: bool = False) -> None:
    """Predictions that are wrong on about a fifth of the rows: labels, or probabilities in full."""

    def prediction(line: str) -> float:
        label = int(line[-2]) ^ (len(line) % 5 == 0)
        return (label + crc32(line.encode()) / 2**32) / 2 if scores else label

    out.mkdir(exist_ok=True)
    for path in folder.glob("*.tsv"):
        with path.open(encoding="utf-8") as lines, (out / path.name).open("w", encoding="utf-8") as file:
            file.writelines(f"{line[:-1]}\t{prediction(line)}\n" for line in lines)


def davidson(bench: Bench, *, times: int = 1, rows: int = 0) -> tuple[object, ...]:
    """gen.py's command for the corpus, or for that many times its rows, or for this many in each file."""
    command: list[object] = [ROOT / "gen.py"]
    for part in ("train", "test"):
        path = source = bench.data / f"abuse/davidson_{part}.tsv"
        if rows or times > 1:
            path = bench.folder / f"{part}-large.tsv"
            enlarge(source, path, rows or times * source.read_bytes().count(b"\n"))
        command += f"--{part}", path
    return tuple(command)


def start(bench: Bench) -> None:
    [cost] = interleaved({"": ("-m", "aaa", "--help")}, bench.folder, 11).values()
    target("aaa --help", cost.seconds, "s", most=0.3)


def pipeline(bench: Bench) -> None:
    gen, tenfold = davidson(bench), (*davidson(bench, times=10), "--out", "large")
    run(gen, bench.folder)
    answer(bench.folder / "input/aaa_files", bench.folder / "answers")
    answer(bench.folder / "input/aaa_files", bench.folder / "scores", scores=True)
    jobs = {
        "gen --attack none": ((*gen, "--attack", "none", "--out", "plain"), 1.5, 250),
        "gen": (gen, 1.8, None),
        "gen, ten times the rows": (tenfold, 5, 600),
        "eval": ((*EVAL, "answers"), 0.4, None),
        "eval, probabilities": ((*EVAL, "scores"), 0.4, None),
        "eval --no-manifest": ((*EVAL, "answers", "--no-manifest"), 0.4, None),
        "eval --fpr 0.05": ((*EVAL, "scores", "--fpr", 0.05), 1.5, None),
    }
    costs = interleaved({"T": BASELINE} | {name: job[0] for name, job in jobs.items()}, bench.folder, ROUNDS)
    print(
        *(f"{title}: {cost.seconds:.2f} s, {cost.megabytes:.0f} MB" for title, cost in costs.items()),
        sep="\n",
    )
    for title, (_, times, megabytes) in jobs.items():
        target(title, costs[title].seconds / costs["T"].seconds, "T", most=times)
        if megabytes:
            target(title, costs[title].megabytes, "MB", most=megabytes)


def language(bench: Bench) -> None:
    """What telling the language adds to gen: the whole call in a fresh process, with its imports."""
    files = {
        "English": ("abuse/olid_train.tsv", ""),
        "Portuguese": ("abuse/told_br.csv", "text"),
        "Arabic": ("abuse/hatecheck_more/hatecheck_cases_final_arabic.csv", "test_case"),
        "Chinese": ("text/waimai_train.tsv", ""),
    }
    jobs: dict[str, tuple[object, ...]] = {"T": BASELINE}
    for name, (path, column) in files.items():
        jobs[name] = ("-c", TELLING, bench.data / path, column, name)
    seconds = interleaved(jobs, bench.folder, ROUNDS)["T"].seconds
    for name in files:
        spent = median(map(float, (bench.folder / f"{name}.seconds").read_text().split()))
        target(f"telling that the posts are {name}", spent / seconds, "T", most=0.2)


def million(bench: Bench) -> None:
    costs = {"gen": run(davidson(bench, rows=1_000_000), bench.folder)}
    answer(bench.folder / "input/aaa_files", bench.folder / "answers")
    costs["eval"] = run((*EVAL, "answers"), bench.folder)
    costs["eval --no-manifest"] = run((*EVAL, "answers", "--no-manifest"), bench.folder)
    for title, cost in costs.items():
        target(f"{title}, a million rows, in {cost.seconds:.0f} s", cost.megabytes, "MB", most=4_000)
