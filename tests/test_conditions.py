import numpy as np
import pandas as pd
import pytest

from assembler import InputError
from assembler.blueprint.conditions import matches
from assembler.files.tables import read_table

TABLE = read_table(
    pd.DataFrame(
        {
            "id": ["007", "NA", "1E3", "7"],
            "depth": [1, 2, None, 3],
            "tags": ["p;q", "q", "", "it's"],
            "item type": ["MC", "CR", "MC", "MC"],
            "c": [0, 1, 1, 0],
        }
    ),
    ["id"],
)


@pytest.mark.parametrize(
    ("condition", "rows"),
    [
        ("true", [0, 1, 2, 3]),
        ("id == '007'", [0]),
        ("id in [7, 'NA', '1E3']", [1, 2, 3]),
        ("DEPTH == 1 | depth == 2 & tags == 'p'", [0]),
        ("depth != 1", [1, 3]),
        ("not depth >= 2", [0]),
        ("depth not in [1]", [1, 3]),
        ("!(depth %in% c(1))", [1, 2, 3]),
        ("depth %in% 2:3", [1, 3]),
        ("1 < depth <= 2", [1]),
        ("is.na(depth)", [2]),
        ("tags == 'q'", [0, 1]),
        ("tags != 'q'", [2, 3]),
        ("tags == ''", [2]),
        ('tags == "it\'s"', [3]),
        ("`item type` == 'CR' or ITEM.TYPE == 'none'", [1]),
        ("c and c %in% c(1)", [1, 2]),
        ("depth > c", [0, 1, 3]),
    ],
)
def test_matches(condition, rows):
    assert np.flatnonzero(matches(condition, TABLE)).tolist() == rows


@pytest.mark.parametrize(
    "condition", ["depth.to_csv('f')", "__import__('os')", "depth = 1", "depth ==", "tags > 1", "tags", "!" * 500 + "c"]
)
def test_anything_else_is_refused(condition):
    with pytest.raises(InputError):
        matches(condition, TABLE)
