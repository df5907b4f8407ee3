import pyarrow as pa
from hypothesis import given
from hypothesis import strategies as st

from gapfit.data.guard import guarded, unguarded


def test_only_what_a_spreadsheet_would_run_gets_a_quote():
    run = ["=1+1", "@SUM(A1)", "+ve", "-ve", "-1+2", "--x", "\t=1", "'+ve", "''=1"]
    harmless = ["-1", "+1,5", "-1.5e-3", "-5%", "+", "--", "'a", "'-1", "a=b", "", None]
    assert guarded(pa.array(run)).to_pylist() == [f"'{cell}" for cell in run]
    assert guarded(pa.chunked_array([run, harmless])).to_pylist()[len(run) :] == harmless
    assert unguarded(pa.array(harmless)).to_pylist() == harmless


@given(st.lists(st.none() | st.text("'=+-@\t\n1.,eé", max_size=6)))
def test_the_guard_comes_off_exactly(cells):
    assert unguarded(guarded(pa.array(cells, pa.string()))).to_pylist() == cells
