import pytest

from hwr.errors import HwrError
from hwr.evaluation.decode import decode, write_scores
from hwr.jobs.pool import Pool
from hwr.settings import Decoding


def test_saved_scores_decode_as_the_model_does_and_must_have_its_width(work, tmp_path):
    pool, data, lexicons = Pool(None, 1), work / "data/test", [str(work / "lang/lexicons/1k.txt")]
    write_scores(work / "exp/dnn", data, tmp_path, pool)
    decode(work / "exp/dnn", data, lexicons, tmp_path, Decoding(), pool, tmp_path / "scores.scp")
    assert (tmp_path / "1k.nbest").read_text() == (work / "exp/dnn/decode_test/1k.nbest").read_text()
    with pytest.raises(HwrError, match=r"sample test00-000: the scores have shape.*27 states"):
        decode(work / "exp/ctc", data, lexicons, tmp_path, Decoding(), pool, tmp_path / "scores.scp")
