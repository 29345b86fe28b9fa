import csv

from hwr import Recognizer
from hwr.models.model import Model

FORMS = {
    "trainset": ("a01-000u", ["the cat is here", "we sat in a park", "go home now", "a long day"]),
    "testset_v": ("a01-001", ["the sun is up", "hello to you"]),
    "testset_t": ("b02-010z", ["one more line"]),
    "testset_f": ("c03-100", ["go home now", "the water is cold"]),
    "unlisted": ("d04-000", ["left out"]),
}


def test_lines_in_the_corpus_s_layout_become_a_model(root, run, write, tmp_path):
    corpus, work = tmp_path / "iam", tmp_path / "work"
    for name, (form, lines) in FORMS.items():
        folder = f"{form[:3]}/{form[:7]}"
        files = {
            f"{name}.txt": f" {form}\r\n",
            f"ascii/{folder}/{form}.txt": "OCR:\n\nx\n\nCSR:\n\n" + "\n".join(lines),
        }
        for number, line in enumerate(lines, 1):
            points = ("".join(f'<Point x="{x:.0f}" y="{y:.0f}" time="1.0"/>' for x, y in each) for each in write(line))
            strokes = "".join(f"<Stroke>{each}</Stroke>" for each in points)
            files[f"lineStrokes/{folder}/{form}-{number:02}.xml"] = (
                f"<WhiteboardCaptureSession><StrokeSet>{strokes}</StrokeSet></WhiteboardCaptureSession>"
            )
        for path, text in files.items():
            (corpus / path).parent.mkdir(parents=True, exist_ok=True)
            (corpus / path).write_text(text)
    fast = "--from", "english", "--set", "ctc.epochs=1", "--set", "ctc.rate=0.0001", "--nj", 1, "--sets", "test"
    run(root / "recipes/iam/run.sh", "--corpus", corpus, "--work", work, *fast)
    assert (work / "data/left_out.tsv").read_text() == "d04-000-01\tits form is in no list\n"
    assert (work / "exp/ctc/lm/held_out.txt").read_text() == "go home now\n"
    with (work / "results.tsv").open() as file:
        row = next(row for row in csv.DictReader(file, delimiter="\t") if row["lexicon"] == "open")
    assert (row["samples"], row["unseen"]) == ("2", "1") and float(row["exact_cer"]) < 20
    assert Model.load(work / "exp/ctc").network["second_look"]  # as in the model that it started from
    assert Recognizer(work / "exp/ctc").recognize(write("a long day"))[0].text == "a long day"
