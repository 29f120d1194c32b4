import json
import re
from pathlib import Path

import pytest

from unmurk import UnmurkError, evaluate
from unmurk.cli import main
from unmurk.evaluation import Evaluation

STORED = Path(__file__).with_name("stored")


def test_tables_for_a_paper_mark_the_best_and_keep_names_as_text(pairs, tmp_path):
    methods = {"none": "none", r"[a]_b & 5% \input{x}<i>": lambda image: image + 10}
    evaluate(pairs, methods, output=[tmp_path / "t.tex", tmp_path / "t.md"])
    tex = (tmp_path / "t.tex").read_text("utf-8")
    row = r"{[}a{]}\_b \& 5\% \textbackslash{}input\{x\}\textless{}i\textgreater{} & \textbf{41.23} $\pm$ 8.31 &"
    assert row in tex
    for columns, body in re.findall(r"(?s)\\begin\{tabular\}\{(\w+)\}(.*?)\\end\{tabular\}", tex):
        assert {line.count(" & ") + 1 for line in body.splitlines() if line.endswith(r"\\")} == {len(columns)}
    assert r"| \[a\]\_b \& 5% \\input{x}\<i\> |" in (tmp_path / "t.md").read_text("utf-8")


def test_a_saved_result_comes_back_equal(pairs, tmp_path):
    result = evaluate(pairs, ["none", "stretch"], output=tmp_path / "s.json")
    assert Evaluation.load(tmp_path / "s.json") == result


def test_a_version_1_result_opens_whole(tmp_path, capsys):
    assert main(["evaluate", str(STORED / "version-1.json"), "-o", str(tmp_path / "s.json")]) == 0
    assert capsys.readouterr().out == (STORED / "version-1.txt").read_text("utf-8")
    old, new = (json.loads(path.read_text()) for path in (STORED / "version-1.json", tmp_path / "s.json"))
    new["rows"] = {label: {name: row[name] for name in old["rows"][label]} for label, row in new["rows"].items()}
    assert new == old | {"version": 2}


@pytest.mark.parametrize(
    ("change", "cause"), [({"version": 3}, "newer unmurk"), ({"rows": {}}, "damaged"), ({"skipped": 1}, "damaged")]
)
def test_a_result_that_cannot_be_used_says_why(tmp_path, change, cause):
    (tmp_path / "s.json").write_text(json.dumps(json.loads((STORED / "version-1.json").read_text()) | change))
    with pytest.raises(UnmurkError, match=cause):
        Evaluation.load(tmp_path / "s.json")
